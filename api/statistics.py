"""Building a crosswalk, and moving a data frame along one."""

from typing import Any

from ..core.crosswalk import build as build_job
from ..core.crosswalk import job as apply_job
from ..core.crosswalk import move_statistics as move_job
from ..core.crosswalk.options import ApplyOptions
from ..core.data.outcome import Outcome
from ..core.geometry.reprojector import PyprojReprojector
from .conversions import Result, as_crosswalk, as_names, optional_table
from .dataframes import as_table
from .grids import opened_grid


def build_crosswalk(
    source: Any,
    target: Any,
    source_id_field: str,
    target_id_field: str,
    *,
    weight_layer: Any = None,
    weight_field: str | None = None,
    weight_raster: Any = None,
    min_share: float | None = None,
    match_distance: float | None = None,
    crs: str | None = None,
) -> Result:
    """The share of each `source` polygon or line in each `target`, as `buildcrosswalk` gives it."""
    options = build_job.BuildOptions(
        source_id_field,
        target_id_field,
        crs and str(crs),
        weight_field,
        None if min_share is None else float(min_share),
        match_distance=None if match_distance is None else float(match_distance),
    )
    layers = as_table(source, "source"), as_table(target, "target")
    weights = optional_table(weight_layer, "weight_layer")
    with opened_grid(weight_raster) as grid:
        return Result(
            build_job.build_crosswalk(*layers, options, PyprojReprojector(), weights, grid)
        )


def apply_crosswalk(
    table: Any, crosswalk: Any, id_field: str, *, target: Any = None, **options: Any
) -> Result:
    """`options` are the other parameters of `applycrosswalk`, in lower case.

    `crosswalk` is a data frame, or a result that has one.
    """
    applied = apply_job.apply_crosswalk(
        as_table(table, "table"),
        as_crosswalk(crosswalk),
        _apply_options(id_field, options),
        optional_table(target, "target"),
    )
    builders = {"OUTPUT": lambda: applied.moved, "UNRESOLVED": lambda: applied.unresolved}
    return Result(Outcome(applied.run_id, applied.counts, builders))


def move_statistics(
    table: Any,
    target: Any,
    *,
    source: Any = None,
    id_field: str = "",
    source_id_field: str | None = None,
    weight_layer: Any = None,
    weight_field: str | None = None,
    weight_raster: Any = None,
    min_share: float | None = None,
    **options: Any,
) -> Result:
    """The `target` zones with the figures of `table`, as `movestatistics` gives them.

    `options` are its other parameters, such as `sum_fields`, in lower case.
    """
    with opened_grid(weight_raster) as grid:
        zoning = move_job.Zoning(
            as_table(target, "target"),
            optional_table(source, "source"),
            source_id_field,
            optional_table(weight_layer, "weight_layer"),
            weight_field,
            grid,
            None if min_share is None else float(min_share),
        )
        roles = _apply_options(id_field, options)
        outcome, _ = move_job.move_statistics(
            as_table(table, "table"), zoning, roles, PyprojReprojector()
        )
    return Result(outcome)


def _apply_options(id_field: str, options: dict[str, Any]) -> ApplyOptions:
    given: dict[str, Any] = {
        name: list(as_names(value)) if name.endswith(("_fields", "mean_weight_field")) else value
        for name, value in options.items()
        if value is not None
    }
    return ApplyOptions(id_field, **given)
