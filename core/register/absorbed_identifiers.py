"""A deduplication's merge records, applied to the register's identifiers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import Objects, objects
from ..data.errors import FeatureIdentityError, some_of
from ..data.figures import numbers
from ..data.progress import warn
from ..data.table import Column, Table, stacked
from ..data.text import apply
from ..vintage.event_names import AMBIGUOUS, BY_ID, kept_event_ids
from .columns import ABSORBED, LINKS, MERGE_RECORDS, table_of
from .history import among, texts

_WHICH = (
    "The records must hold the register's identifiers: deduplicate with that field as the last "
    "survivor step, and name it as the identifier field here. If the delivery has only the "
    "source's own codes, leave MERGE_RECORDS out."
)


@dataclass(frozen=True, eq=False)
class Merges:
    """The rows for the table `merge_records`, and the identifiers that they end."""

    records: Table
    survivors: dict[str, str]  # by each identifier that ends now

    @classmethod
    def of(
        cls,
        matches: Table | None,
        label: str,
        live: Collection[str],
        delivered: Collection[str],
        ended: Mapping[str, str],
    ) -> "Merges":
        """`ended` gives the survivor, or "", of each identifier that had ended before.

        An absorbed record that the register never saw is recorded too, since it may be cited.
        """
        if matches is None:
            return cls(table_of(MERGE_RECORDS), {})
        matches.require(["survivor_id", "absorbed_id"])
        pairs = zip(texts(matches, "absorbed_id"), texts(matches, "survivor_id"), strict=True)
        rows = {pair: row for row, pair in enumerate(pairs) if any(pair)}
        _refuse(["".join(pair) for pair in rows if not all(pair)], "has a blank beside")
        survivors = dict(list(rows))
        _refuse([old for old, new in rows if survivors[old] != new], "gives two survivors to")
        _refuse(survivors.keys() & survivors.values(), "both absorbs and keeps")
        _refuse(
            {new for new in survivors.values() if new not in live and new not in delivered},
            "has survivors that are neither live in the register nor in the delivery:",
            _WHICH,
        )
        _refuse(
            [old for old in survivors if old in delivered],
            "absorbs identifiers that are still in the delivery:",
            "Give the deduplicated layer, with the merge records of the same run.",
        )
        # A source may send the same duplicate every year, which is no news.
        if other := sorted(old for old, new in survivors.items() if ended.get(old, new) != new):
            warn(
                f"MERGE_RECORDS absorbs identifiers that had ended before: {some_of(other)}. The "
                "records are kept, and these identifiers still lead where they did."
            )
        order = np.array([rows[pair] for pair in sorted(rows)], int)
        ending = {old: new for old, new in sorted(rows) if old not in ended}
        return cls(_records(matches, label).take(order), ending)

    def require_survivors(self, held: Collection[str]) -> None:
        """A new survivor's feature may have got an older identifier in review, or none yet."""
        _refuse(
            set(self.survivors.values()).difference(held),
            "has survivors whose features wait in a case, or got other identifiers in review:",
            "Decide their cases, put those identifiers into the delivery, and deduplicate again.",
        )

    def linked(self, crosswalk: Table, keys: Mapping[str, str], held: Collection[str]) -> Table:
        """The crosswalk, in which each identifier in `keys` goes wherever its survivor goes.

        A survivor that is `held` in a carried case goes nowhere yet, so the way ends at it.
        """
        if not keys:
            return crosswalk
        old, new = texts(crosswalk, "predecessor_id"), texts(crosswalk, "successor_id")
        wanted = {self.survivors[name] for name in keys}
        rows_of: dict[str, list[int]] = {}
        for row in np.flatnonzero(among(old, wanted)).tolist():
            rows_of.setdefault(old[row], []).append(row)
        were_live = set(rows_of).difference(held)
        rows_of |= {name: rows[:1] for name, rows in rows_of.items() if name in held}
        for row in np.flatnonzero(among(new, wanted)).tolist():
            rows_of.setdefault(new[row], [row])
        # A new survivor has no link yet while its case is open.
        pairs = [(name, row) for name in keys for row in rows_of.get(self.survivors[name], [-1])]
        ids, rows = objects(name for name, _ in pairs), np.array([row for _, row in pairs])
        theirs, survivors = crosswalk.take(rows), apply(self.survivors.get, ids)
        stays = among(survivors, held)
        ambiguous = ((rows < 0) | (texts(theirs, "event") == AMBIGUOUS)) & ~stays
        weight = np.where(theirs["weight"].null, np.nan, theirs["weight"].values)
        labels = [texts(theirs, name)[0] for name in ("from_vintage", "to_vintage")]
        values = {
            **{column.name: column.tolist() for column in theirs.columns},
            **dict.fromkeys(("old_to_new", "new_to_old", "area_delta", "case_id")),
            "event": _unless(ambiguous, ABSORBED, AMBIGUOUS),
            "predecessor_id": ids,
            "successor_id": _unless(ambiguous, np.where(stays, survivors, new[rows]), None),
            "decided_by": BY_ID,
            "event_id": kept_event_ids(ids, *labels),
            "weight": np.where(
                ambiguous, np.nan, np.where(among(survivors, were_live), weight, 1.0)
            ),
            "predecessor_key": apply(keys.get, ids),
            "successor_key": _unless(ambiguous | stays, texts(theirs, "successor_key"), ""),
            "changed_fields": "",
            "evidence": "A merge record.",
            "note": "Absorbed as a duplicate of " + survivors + ".",
        }
        return stacked([crosswalk, Table.of(LINKS.fields, values, len(ids))])


def _unless(ambiguous: np.ndarray, usual: Objects | str, otherwise: str | None) -> Objects:
    return np.where(ambiguous, np.array(otherwise, object), np.array(usual, object))


def _records(matches: Table, label: str) -> Table:
    columns = []
    for field in MERGE_RECORDS.fields:
        given = None if field.name == "vintage" else matches.find(field.name)
        if given is None:
            value = label if field.name == "vintage" else None
            columns.append(Column.filled(field, value, len(matches)))
        elif field.kind.numeric:
            columns.append(Column.of(field, numbers(given, "MERGE_RECORDS")))
        else:
            columns.append(Column.of(field, given.text.values(blank=None)))
    return replace(matches, columns=tuple(columns), geometry=None)


def _refuse(
    ids: Collection[str], fault: str, remedy: str = "Give the MATCHES of one run, unedited."
) -> None:
    if ids:
        raise FeatureIdentityError(
            "MERGE_RECORDS_UNFIT", f"MERGE_RECORDS {fault} {some_of(sorted(set(ids)))}. {remedy}"
        )
