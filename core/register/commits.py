"""What a vintage adds to the history, and whether it may."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.arrays import Objects, objects
from ..data.digest import canonical_json, run_id
from ..data.errors import FeatureIdentityError
from ..data.progress import phase, warn
from ..data.table import Table
from ..data.text import apply, as_text
from ..geometry.delivery import prepare, require_identifier
from ..geometry.reprojector import Reprojector
from ..review.decisions import Decisions
from ..vintage.features import canonical_order
from ..vintage.keys import Key
from ..vintage.minting import IdMinter
from ..vintage.refusals import refuse_open_cases
from .absorbed_identifiers import Merges
from .history import Commit, History, Layer, Vintage, find_vintage, no_rows, records_seal
from .register_columns import ABSORBED, DECISIONS, IDENTIFIERS, LINKS, LIVE, MERGE_RECORDS, RETIRED

MAX_LABEL_LENGTH = 100


def vintage_label(text: str) -> str:
    """A label as it is stored, or `PARAMETER_INVALID`."""
    label = as_text(text)
    if not 0 < len(label) <= MAX_LABEL_LENGTH or not label.isprintable():
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f"A vintage's label is one line of 1 to {MAX_LABEL_LENGTH} characters. Give it one "
            "such as its year.",
        )
    return label


def first_commit(
    table: Table,
    mint: IdMinter,
    reprojector: Reprojector,
    id_field: str | None = None,
    key_fields: tuple[str, ...] = (),
    matches: Table | None = None,
) -> Commit:
    """The first vintage, with the identifiers in `id_field`, or else with new ones from `mint`.

    `key_fields` hold the source's codes. `matches` is the `MATCHES` table of the deduplication
    that `table` came from, or None.
    """
    label, named = vintage_label(mint.vintage), [*filter(None, [id_field]), *key_fields]
    table.require(named)
    refuse_open_cases(table)
    require_features(table)
    if id_field:
        require_identifier(
            table[id_field],
            "Name another ID_FIELD, or none to have identifiers issued. The source's own codes "
            "belong in KEY_FIELD.",
        )
    elif table.find("stable_id") is not None:
        warn("INPUT has a stable_id field, but gets new identifiers. To keep them, set ID_FIELD.")
    with phase(0.7):
        working_crs, (delivery,) = prepare([table], None, reprojector)
    if id_field:
        ids = table[id_field].text.values()
    else:
        ranks = np.argsort(canonical_order(delivery, Key.of(table, key_fields)))
        ids = mint.identifiers(ranks, len(table))
    merges = Merges.of(matches, label, (), set(ids) if id_field else (), {})
    digests = {"INPUT": delivery.digest(named)}
    parameters = {
        "VINTAGE": label,
        "ID_FIELD": id_field,
        "KEY_FIELD": key_fields,
        "ID_PATTERN": mint.pattern,
    }
    report = {
        "dataset_id": mint.dataset_id,
        "run_id": run_id(mint.dataset_id, digests, working_crs.crs, parameters),
        "to_vintage": label,
        "current_count": len(table),
        "input_digests": canonical_json(digests),
        "crs": working_crs.crs,
        "parameters": canonical_json(parameters),
    }
    vintage = Vintage(
        1, label, str(report["run_id"]), len(ids), len(ids), "", "", report, key_fields
    )
    return build_commit(
        vintage, None, Layer(table, ids), objects([]), no_rows(LINKS), merges, Decisions()
    )


def require_features(table: Table) -> None:
    if table.geometry is None:
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f'The layer "{table.name}" has no geometry. Give points, lines or polygons.',
        )
    status = table.find("dedup_status")
    if status is not None and (undecided := int(np.sum(status.text.values() == "review"))):
        warn(
            f"{undecided:,} records are still in a deduplication's review. The register takes each "
            "for a feature of its own. One that is merged later needs MERGE_RECORDS."
        )


def build_commit(
    vintage: Vintage,
    follows: Vintage | None,
    layer: Layer,
    were_live: Objects,
    links: Table,
    merges: Merges,
    decisions: Decisions,
) -> Commit:
    """Seal a vintage, and list the identifiers that begin and end with it."""
    said: dict[str, Any] = {
        field.name: [getattr(entry, field.name) or None for entry in decisions.entries]
        for field in DECISIONS.fields[1:]
    }
    decided = Table.of(DECISIONS.fields, {"vintage": vintage.label, **said}, len(decisions.entries))
    records = records_seal([links, merges.records, decided])
    vintage = replace(vintage, layer_seal=layer.seal(), ledger_seal=records)
    changes = _identifier_changes(vintage.label, set(were_live), set(layer.ids), merges.survivors)
    rows = {IDENTIFIERS: changes, LINKS: links, MERGE_RECORDS: merges.records, DECISIONS: decided}
    return Commit(vintage, follows, layer, rows)


def _identifier_changes(label: str, old: set[str], new: set[str], into: dict[str, str]) -> Table:
    """`issued_in` counts only for an identifier that the register does not have yet."""
    ended = sorted((old - new) | into.keys())
    ids = objects([*sorted(new - old), *ended])
    ends = np.arange(len(ids)) >= len(ids) - len(ended)
    survivors = apply(into.get, ids)
    status = np.select([survivors.astype(bool), ends], [ABSORBED, RETIRED], LIVE)
    values = {
        "stable_id": ids,
        "status": status.astype(object),
        "issued_in": label,
        "ended_in": np.where(ends, np.array(label, object), np.array(None)),
        "survivor_id": survivors,
    }
    return Table.of(IDENTIFIERS.fields, values, len(ids))


def is_repeat(history: History, commit: Commit) -> bool:
    """Whether the register has this very commit already. Ask it under the write lock.

    A commit that no longer fits the register is refused with `VINTAGE_CONFLICT`.
    """
    vintage, stored = commit.vintage, find_vintage(history, commit.vintage.label)
    if stored is not None:
        if (stored.layer_seal, stored.ledger_seal) != (vintage.layer_seal, vintage.ledger_seal):
            raise conflict(vintage.label, "which another run committed while this one was matching")
        return True
    if history.vintages[-1] != commit.follows:
        raise FeatureIdentityError(
            "VINTAGE_CONFLICT",
            f'Vintage "{history.vintages[-1].label}" was committed while this run was matching. '
            "Nothing was changed. Run again, to match against that vintage.",
        )
    return False


def conflict(label: str, what: str) -> FeatureIdentityError:
    return FeatureIdentityError(
        "VINTAGE_CONFLICT",
        f'The register already has a vintage "{label}", {what}. A vintage is never rewritten: '
        "give this delivery a label of its own.",
    )
