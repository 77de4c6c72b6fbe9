"""Removing duplicates from a GeoDataFrame."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.dedup import job as dedup_job
from ..core.dedup.reference_layer import Reference
from ..core.geometry.reprojector import PyprojReprojector
from ..core.rules import presets
from ..core.rules.manifest import parse_manifest
from ..core.rules.rule import Manifest
from ..core.rules.rule_values import field_mapping
from .conversions import (
    Result,
    as_decisions,
)
from .dataframes import as_table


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
    `layer` where the two differ, or None where it lacks the field. With a reference the result
    also has `COMBINED`, which is both layers as one list.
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
