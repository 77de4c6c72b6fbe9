"""Matching two GeoDataFrames as vintages of one layer."""

from os import PathLike
from typing import Any

from ..core.geometry.reprojector import PyprojReprojector
from ..core.vintage import job as vintage_job
from ..core.vintage.settings.rules import match_options
from .conversions import (
    Result,
    as_decisions,
    as_rules,
    as_settings,
    optional_table,
    refusals_with_results,
    write_rules,
)
from .dataframes import as_table


@refusals_with_results()
def match_vintages(
    previous: Any,
    current: Any,
    from_vintage: str | int,
    to_vintage: str | int,
    *,
    rules: str | PathLike[str] | None = None,
    rules_output: str | PathLike[str] | None = None,
    dataset_id: str = "layer",
    coverage: Any = None,
    decisions: Any = None,
    **options: Any,
) -> Result:
    """`options` are the other parameters of `matchvintages`, in lower case, such as `preset`.

    `match_fields` is a field's name, or a list of names and of votes as dictionaries. `rules` is
    the path of a rules file to read, and `rules_output` that of one to write.
    """
    layers = as_table(previous, "previous"), as_table(current, "current")
    given = as_settings(layers[1], **options)
    settings = match_options(str(from_vintage), str(to_vintage), given, as_rules(rules))
    area = optional_table(coverage, "coverage")
    decided = as_decisions(decisions)
    outcome = vintage_job.match_vintages(
        *layers, settings, PyprojReprojector(), dataset_id, decided, area
    )
    write_rules(rules_output, outcome)
    return Result(outcome)
