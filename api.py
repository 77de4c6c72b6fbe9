"""The plugin's jobs for GeoPandas users. It needs no QGIS; see `docs/python.md`."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from .api_conversions import (
    Result,
    as_decisions,
    as_match_options,
    as_names,
    as_rules,
    optional_table,
)
from .api_register import Register
from .core.crosswalk import build as build_job
from .core.crosswalk import job as apply_job
from .core.data.errors import FeatureIdentityError
from .core.data.outcome import Outcome
from .core.dedup import job as dedup_job
from .core.dedup.reference_layer import Reference
from .core.geometry.reprojector import PyprojReprojector
from .core.rules import presets
from .core.rules.manifest import parse_manifest
from .core.rules.rule import Manifest
from .core.rules.rule_values import field_mapping
from .core.vintage import job as vintage_job
from .core.vintage.match_rules import match_options
from .dataframes import as_table

__all__ = [
    "FeatureIdentityError",
    "Register",
    "Result",
    "apply_crosswalk",
    "build_crosswalk",
    "deduplicate",
    "match_vintages",
    "parse_manifest",
    "preset",
]


def preset(name: str, /, *, language: str = "en", **fields: str | None) -> Manifest:
    """A preset with its fields mapped to yours. None stands for a field that you lack."""
    return presets.with_fields(presets.preset(name, language), fields)


def deduplicate(
    layer: Any,
    manifest: Manifest | str | PathLike[str],
    *,
    dataset_id: str = "layer",
    layer_name: str | None = None,
    decisions: Any = None,
    reference: Any = None,
    reference_fields: Mapping[str, str | None] | str | None = None,
) -> Result:
    """`manifest` is a path, or comes from `preset` or `parse_manifest`.

    `reference` is the layer already held. `reference_fields` has its name for each field of
    `layer` where the two differ, or None where it lacks the field.
    """
    if not isinstance(manifest, Manifest):
        manifest = parse_manifest(Path(manifest).read_bytes())
    table, decided = as_table(layer, dataset_id), as_decisions(decisions)
    held = (
        Reference.of(
            as_table(reference, "reference"), field_mapping(reference_fields, "REFERENCE_FIELDS")
        )
        if reference is not None
        else None
    )
    return Result(
        dedup_job.deduplicate(
            table, manifest, PyprojReprojector(), dataset_id, decided, layer_name, held
        )
    )


def match_vintages(
    previous: Any,
    current: Any,
    from_vintage: str | int,
    to_vintage: str | int,
    *,
    previous_key_field: str | Sequence[str] = (),
    current_key_field: str | Sequence[str] = (),
    compare_fields: str | Sequence[str] = (),
    match_fields: Any = None,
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
    settings = as_match_options(
        partial(match_options, str(from_vintage), str(to_vintage)),
        layers[1],
        as_rules(rules),
        rules_output,
        previous_key_field=previous_key_field,
        current_key_field=current_key_field,
        compare_fields=compare_fields,
        match_fields=match_fields,
        **options,
    )
    area = optional_table(coverage, "coverage")
    decided = as_decisions(decisions)
    return Result(
        vintage_job.match_vintages(
            *layers, settings, PyprojReprojector(), dataset_id, decided, area
        )
    )


def build_crosswalk(
    source: Any,
    target: Any,
    source_id_field: str,
    target_id_field: str,
    *,
    weight_layer: Any = None,
    weight_field: str | None = None,
    min_share: float = 0.0,
    crs: str | None = None,
) -> Result:
    """The share of each `source` polygon in each `target` polygon, as `buildcrosswalk` gives it."""
    options = build_job.BuildOptions(
        source_id_field, target_id_field, crs and str(crs), weight_field, float(min_share)
    )
    layers = as_table(source, "source"), as_table(target, "target")
    weights = optional_table(weight_layer, "weight_layer")
    return Result(build_job.build_crosswalk(*layers, options, PyprojReprojector(), weights))


def apply_crosswalk(
    table: Any, crosswalk: Any, id_field: str, *, target: Any = None, **options: Any
) -> Result:
    """`options` are the other parameters of `applycrosswalk`, in lower case.

    `crosswalk` is a data frame, or a result that has one.
    """
    given: dict[str, Any] = {
        name: list(as_names(value)) if name.endswith("_fields") else value
        for name, value in options.items()
        if value is not None
    }
    links = crosswalk["CROSSWALK"] if isinstance(crosswalk, Result) else crosswalk
    applied = apply_job.apply_crosswalk(
        as_table(table, "table"),
        as_table(links, "crosswalk"),
        apply_job.ApplyOptions(id_field, **given),
        optional_table(target, "target"),
    )
    builders = {"OUTPUT": lambda: applied.moved, "UNRESOLVED": lambda: applied.unresolved}
    return Result(Outcome(applied.run_id, applied.counts, builders))
