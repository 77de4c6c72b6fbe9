"""What a vintage adds to the history, and whether it may."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..data.arrays import Objects, objects
from ..data.digest import canonical_json, run_id
from ..data.errors import FeatureIdentityError
from ..data.progress import phase, warn
from ..data.table import Table
from ..data.text import apply, as_text
from ..geometry.delivery import prepare, require_identifier
from ..geometry.reprojector import Reprojector
from ..geometry.wkb import NO_GEOMETRY, type_codes
from ..vintage.features import canonical_order
from ..vintage.keys import Key
from ..vintage.outputs.columns import STABLE_ID
from ..vintage.outputs.minting import IdMinter
from ..vintage.refusals import refuse_open_cases
from .absorbed_identifiers import Merges
from .columns import (
    ABSORBED,
    IDENTIFIERS,
    LIVE,
    MERGE_RECORDS,
    RECORDS,
    RETIRED,
    StoredTable,
    table_of,
)
from .dates import stored_period, vintage_date
from .history import Commit, History, Layer, Vintage, find_vintage, vintage_records_seal

MAX_LABEL_LENGTH = 100
_DECLARABLE = {*range(1, 7), *range(8, 13)}  # points, lines and polygons, straight or curved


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
    date: str = "",
) -> Commit:
    """The first vintage, with the identifiers in `id_field`, or else with new ones from `mint`.

    `key_fields` hold the source's codes. `matches` is the `MATCHES` table of the deduplication
    that `table` came from, or None. A field `stable_id` is the `id_field` if none is named.
    Without a `date`, the label's is used.
    """
    if not id_field and table.find(STABLE_ID.name) is not None:
        id_field = STABLE_ID.name  # last year's result keeps its identifiers
    label, named = vintage_label(mint.vintage), [*filter(None, [id_field]), *key_fields]
    dated = vintage_date(label, date)
    table.require(named)
    refuse_open_cases(table)
    require_features(table)
    if id_field:
        require_identifier(
            table[id_field],
            "Name another ID_FIELD. Identifiers are issued to a layer that has no such field, and "
            "no field stable_id. The source's own codes belong in KEY_FIELD.",
        )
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
    vintage = replace(vintage, delivery_filter=table.left_out or None, vintage_date=dated)
    records = {MERGE_RECORDS: merges.records}
    return build_commit(vintage, None, Layer(table, ids), records, ids.tolist(), merges.survivors)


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
    follows: tuple[Vintage, Layer] | None,
    layer: Layer,
    records: Mapping[StoredTable, Table],
    began: Collection[str],
    ended: Mapping[str, str],
) -> Commit:
    """Seal a vintage with its rows of the tables in `RECORDS`, of which any may be left out.

    `follows` is the vintage before, with its features as they are stored.
    `began` holds the identifiers that become live. `ended` gives each that ends its survivor or "".
    """
    rows = {
        stored: records[stored] if stored in records else table_of(stored) for stored in RECORDS
    }
    previous = follows[0] if follows else None
    vintage = replace(
        vintage,
        layer_seal=layer.seal(),
        ledger_seal=vintage_records_seal(vintage, rows),
        shape_type=_shape_type(layer, previous),
    )
    ids = objects([*sorted(began), *sorted(ended)])
    ends = np.arange(len(ids)) >= len(began)
    survivors = apply(lambda name: ended.get(name) or None, ids)
    values = {
        "stable_id": ids,
        "status": np.select([survivors.astype(bool), ends], [ABSORBED, RETIRED], LIVE).astype(
            object
        ),
        "issued_in": vintage.label,  # counts only for one that the register does not have yet
        "ended_in": np.where(ends, np.array(vintage.label, object), np.array(None)),
        "survivor_id": survivors,
    }
    changes = Table.of(IDENTIFIERS.fields, values, len(ids))
    unchanged = np.full(len(layer.ids), -1)
    if follows and follows[0].shape_type == vintage.shape_type:
        unchanged = layer.rows_in(follows[1])
    return Commit(vintage, previous, layer, {IDENTIFIERS: changes, **rows}, unchanged)


def common_type(wkb: Objects) -> int:
    """The ISO type of all these shapes, if they have one that a layer can declare. Else 0."""
    codes = set(np.unique(type_codes(wkb)).tolist()) - {NO_GEOMETRY}
    code = codes.pop() if len(codes) == 1 else 0
    return code if code % 1000 in _DECLARABLE else 0


def _shape_type(layer: Layer, previous: Vintage | None) -> int:
    """A source that mixes types now and then stays with any, so that its shapes are stored once."""
    own = common_type(layer.geometry.wkb)
    was_mixed = previous is not None and previous.shape_type == 0
    return 0 if was_mixed and layer.geometry.wkb_type != own else own


def require_in_order(earlier: Sequence[Vintage], label: str, date: str | None) -> None:
    """Refuse a new vintage whose `date` lies wholly before that of the latest that has one."""
    for vintage in reversed(earlier) if date else ():
        if date and (period := vintage.period):
            if stored_period(date).last >= period.first:
                return
            raise FeatureIdentityError(
                "VINTAGE_OUT_OF_ORDER",
                f'Vintage "{label}" is of {date}, and the register has "{vintage.label}", of '
                f"{period.text}. Committed now, the older delivery would become the latest. If "
                "its label misleads, give VINTAGE_DATE. Else withdraw the later vintages, or load "
                'all the deliveries into a new register with "Add vintages".',
            )


def is_repeat(history: History, commit: Commit) -> bool:
    """Whether the register has this very commit already. Ask it under the write lock.

    A commit that no longer fits the register is refused with `VINTAGE_CONFLICT`.
    """
    vintage, stored = commit.vintage, find_vintage(history, commit.vintage.label)
    if stored is not None:
        if (stored.layer_seal, stored.ledger_seal) != (vintage.layer_seal, vintage.ledger_seal):
            raise conflict(vintage.label, "which another run committed while this one was matching")
        return True
    if history.withdrawal_count != vintage.withdrawal_count:
        raise FeatureIdentityError(
            "VINTAGE_CONFLICT",
            "A vintage was withdrawn while this run was matching. Nothing was changed. Run again.",
        )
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
        "give this delivery a label of its own, or withdraw that vintage first.",
    )
