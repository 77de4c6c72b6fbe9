"""The layer already held, as parameters of the deduplication algorithms and the dry run."""

from functools import partial

from ...core.data.errors import FeatureIdentityError
from ...core.dedup.reference_layer import Reference
from ...core.rules.rule_values import field_mapping
from ..common.base import Algorithm, tr
from ..common.run import Run
from .plain import add_string, add_table, entries


def add_reference(algorithm: Algorithm) -> None:
    add_table(
        algorithm,
        "REFERENCE",
        tr("Check against this layer (records already held)"),
        tr(
            "Its records always survive, are never compared with each other, and are written "
            "only into review cases. So the result is what is new, and the absorbed records are "
            "what was known. It may have another geometry type or CRS."
        ),
        optional=True,
    )
    add_string(
        algorithm,
        "REFERENCE_FIELDS",
        tr("The rule's fields in that layer"),
        tr(
            "Needed only where the names differ. In a script: street=ST_NAME; unit= where nothing "
            "after the sign means that the reference lacks the field. If the rule has no "
            "identifier, content_hash=FIELD names the reference's records."
        ),
        optional=True,
    )


def reference_of(run: Run) -> Reference | None:
    """None where no `REFERENCE` was given. Its rows are read later, and only those within reach."""
    fields = field_mapping(entries(run, "REFERENCE_FIELDS"), "REFERENCE_FIELDS")
    if not run.has("REFERENCE"):
        if fields:
            raise FeatureIdentityError("RULE_INVALID", "REFERENCE_FIELDS needs a REFERENCE.")
        return None
    read = partial(run.table, "REFERENCE", 0.5)
    source = run.sources.get("REFERENCE")
    if source is not None and source.sheet is None:
        return Reference(source.empty, read, fields)
    # Only reading a sheet shows its fields. A layer that QGIS could not open is refused here.
    whole = read(None)
    return Reference(whole.take(slice(0)), lambda _: whole, fields)
