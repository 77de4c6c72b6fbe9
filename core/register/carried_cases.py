"""Cases that a commit left open, and that come up again with each delivery.

Their previous members are *held*: live, though the vintage does not show them. Their current
members *wait* in the vintage, without an identifier.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.arrays import Mask, objects
from ..data.digest import canonical_json
from ..data.table import Table
from ..geometry.reprojector import Reprojector
from ..review.cases import ADDED, MEMBER, OPEN, PREVIOUS
from ..vintage.cases.untouched import Carried, CarriedRow
from ..vintage.event_names import AMBIGUOUS, AS_COMMITTED, RETAINED, kept_event_ids
from ..vintage.keys import Key
from ..vintage.settings.options import AUTO, KEY, MatchOptions
from ..vintage.settings.rules import stored_options
from .columns import CARRIED_CASES, StoredTable, table_of
from .earlier_features import features_for
from .history import History, Layer, Vintage, among, joined, texts, up_to, with_values
from .open_cases import (
    OPEN_SINCE,
    case_links,
    case_records,
    open_cases,
    repeated,
    said_of,
    unchanged_cases,
)
from .stored_links import as_stored, usual_link

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class CarriedCases:
    """Those of one vintage, as the next delivery meets them."""

    _labels: list[str]  # of the vintages up to that one
    _options: MatchOptions  # of its match
    _rows: list[Row]
    _earlier: list[Layer]  # their previous features, as they were when the cases arose
    _cases: Table  # the same rows, as they are stored
    _links: Table  # their ambiguous links

    @classmethod
    def of(cls, history: History, vintage: Vintage) -> "CarriedCases":
        cases = open_cases(history, vintage)
        position, rows = {each.label: each.position for each in history.vintages}, cases.rows()
        before = (row for row in rows if row["side"] == PREVIOUS)
        compared = {row["member_id"]: position.get(row["compared_as"], 0) for row in before}
        earlier = features_for(history, compared, vintage)
        labels = [each.label for each in up_to(history, vintage)]
        return cls(
            labels, stored_options(vintage.report), rows, earlier, cases, case_links(history, cases)
        )

    def live(self, vintage: Layer, reprojector: Reprojector) -> Layer:
        """The vintage's features without those that wait, and with those that are held."""
        if not self._rows:
            return vintage
        named = vintage.take(vintage.ids.astype(bool))
        held = {row["member_id"] for row in self._rows if _is_held(row)} - set(named.ids)
        parts = [each.take(among(each.ids, held)).only(named.table.names) for each in self._earlier]
        return joined([named, *parts], reprojector)

    def as_compared(self, live: Layer, reprojector: Reprojector) -> Layer:
        """With the shapes that the cases' context had when they arose.

        A plot that gave up a piece has its new outline in the register. Against that one the
        piece would look new, and its case would be gone without anyone having decided it.
        """
        if not self._earlier:
            return live
        earlier = joined([live.take(slice(0)), *self._earlier], reprojector)
        shapes = dict(zip(earlier.ids, earlier.geometry.wkb, strict=True))
        wkb = objects(map(shapes.get, live.ids, live.geometry.wkb))
        return Layer(replace(live.table, geometry=replace(live.geometry, wkb=wkb)), live.ids)

    def for_match(self, vintage: Layer, current: Table, options: MatchOptions) -> Carried:
        """What lets a match show an untouched case as it was. Other settings judge all anew."""
        if not self._rows or not same_settings(self._options, options):
            return Carried()
        earlier = {
            name: wkb
            for layer in self._earlier
            for name, wkb in zip(layer.ids, layer.geometry.wkb, strict=True)
        }
        stored = vintage.take(~vintage.ids.astype(bool) | among(vintage.ids, earlier))
        names = defaultdict(list)  # by shape and key. None stands for a feature that waits
        for row, look in enumerate(_shapes_and_keys(stored.table, options.previous_key_fields)):
            if (name := stored.ids[row]) is None or earlier[name] != look[0]:
                names[look].append(name)
        twins = defaultdict(list)
        for row, look in enumerate(_shapes_and_keys(current, options.current_key_fields)):
            if look in names:
                twins[look].append(row)
        waiting = [row for look in twins if not any(names[look]) for row in twins[look]]
        once = (look for look in twins if len(twins[look]) == len(names[look]) == 1)
        reshaped = {names[look][0]: twins[look][0] for look in once if names[look][0]}
        rows = [
            CarriedRow(*(row[name] for name in CarriedRow._fields))
            for row in self._rows
            if row["case_role"] != ADDED  # the stored decisions add it again
        ]
        return Carried(rows, waiting, reshaped)

    def after(self, review: Table, label: str, outside: Collection[str]) -> Table:
        """The rows of `CARRIED_CASES` for the next vintage, from its `REVIEW`.

        `outside` holds the identifiers beyond its coverage, whose cases it cannot settle.
        """
        shown = Table(tuple(review.require([*_FROM_REVIEW, "case_status"]))).rows()
        rows = [row for row in shown if row["case_status"] == OPEN]
        origins = {mark: row["arose_in"] for row in self._rows for mark in _marks(row)}
        before = [row for row in self._rows if row["side"] == PREVIOUS]
        compared = {row["member_id"]: row["compared_as"] for row in before}
        arose: dict[str, list[str]] = defaultdict(list)
        for row in rows:
            arose[row["case_id"]] += filter(None, map(origins.get, _marks(row)))
        earliest = {
            case: min(labels, key=self._labels.index, default=label)
            for case, labels in arose.items()
        }
        for row in rows:
            shape_of = compared.get(row["member_id"], self._labels[-1])
            row["compared_as"] = shape_of if row["side"] == PREVIOUS else None
            row["arose_in"] = earliest[row["case_id"]]
        met = {row["member_id"] for row in shown}
        unseen = {row["case_id"] for row in before} - {
            row["case_id"]
            for row in before
            if row["member_id"] in met or row["member_id"] not in outside
        }
        rows += [row for row in self._rows if row["case_id"] in unseen]
        return table_of(CARRIED_CASES, [{**row, "vintage": label} for row in rows])

    def noted(
        self, crosswalk: Table, still_open: Table, reshaped: Collection[str], own: Mapping[str, Row]
    ) -> Table:
        """The next crosswalk, in which each link of these cases says where its case arose.

        `still_open` is from `after`. `reshaped` holds the identifiers that `as_compared` changed,
        and `own` the links of those that were then compared with their committed shapes.
        """
        if not self._rows:
            return crosswalk
        by_mark = {mark: row for row in self._rows for mark in _marks(row)}
        going_on = {mark for row in still_open.rows() for mark in _marks(row)}
        shown = {(row["case_id"], row["member_id"]) for row in self._rows}
        old, new, events = (
            crosswalk[name].values for name in ("predecessor_id", "successor_id", "event")
        )
        cases, notes = crosswalk["case_id"].values.copy(), texts(crosswalk, "note")
        known = among(old, {name for _, name in by_mark}) | among(cases, {c for _, c in by_mark})
        for link in np.flatnonzero(known).tolist():
            marks = (PREVIOUS, old[link]), ("case", cases[link])
            if row := next(filter(None, map(by_mark.get, marks)), None):
                is_open = events[link] == AMBIGUOUS or going_on.intersection(marks)
                if is_open and events[link] == RETAINED:  # it was linked to its case once
                    is_linked = cases[link] == row["case_id"] or (cases[link], old[link]) in shown
                    cases[link] = None if is_linked else cases[link]
                    continue
                words = OPEN_SINCE if is_open else "This settles a case of"
                notes[link] = said_of(words, row["arose_in"], notes[link])
                cases[link] = cases[link] or row["case_id"]
        changed = {"case_id": cases, "note": notes}
        for name in (*_MEASURES, "decided_by", "evidence"):
            changed[name] = objects(crosswalk[name].tolist())
        usual = usual_link(crosswalk) if own else {}
        for link in np.flatnonzero(among(old, reshaped) & (old == new)).tolist():
            # The ratios to the earlier shape are in the crosswalk of the year in which it changed.
            measured = own.get(old[link], {})
            for name in _MEASURES:
                changed[name][link] = measured.get(name)
            said = measured.get("note", "Compared as it was when its case arose.")
            notes[link] = f"{said or ''} {notes[link]}".strip()
            if changed["evidence"][link] == AS_COMMITTED and events[link] == RETAINED:
                for name in ("decided_by", "evidence"):  # as for any feature that stayed as it was
                    changed[name][link] = usual[name]
        return with_values(crosswalk, changed)

    def stored(
        self, crosswalk: Table, still_open: Table, label: str, run_id: str
    ) -> tuple[Table, Mask, dict[StoredTable, Table]]:
        """How the next vintage stores these cases, from `noted` and `after`.

        That is its crosswalk as it will be read back, which of its links need not be stored, and
        the rows of `CARRIED_CASES` and `CLOSED_CASES`.
        """
        unchanged: set[str] = set()
        rebuilt = np.zeros(len(crosswalk), bool)
        if self._rows:
            ambiguous, cases = texts(crosswalk, "event") == AMBIGUOUS, texts(crosswalk, "case_id")
            again = repeated(self._links, self._cases, self._labels[-1], label, run_id)
            now = still_open, as_stored(crosswalk.take(ambiguous))
            unchanged = unchanged_cases((self._cases, again), now)
            rebuilt = ambiguous & among(cases, unchanged)
            event_ids = crosswalk["event_id"].values.copy()
            event_ids[rebuilt] = kept_event_ids(cases[rebuilt], self._labels[-1], label)
            crosswalk = with_values(crosswalk, {"event_id": event_ids})
        return crosswalk, rebuilt, case_records(self._cases, still_open, unchanged, label)


_NO_BEARING = (
    *("FROM_VINTAGE", "TO_VINTAGE", "ID_PATTERN", "COMPARE_FIELDS", "MAX_RETIRED_SHARE"),
    *("ALLOW_OFFSET", "ON_OPEN_CASES", "ON_RETURN", "PREVIOUS_KEY_FIELD"),
    *("KEEP_FIELDS", "RENAMED_FIELDS", "CRS", "WORKED_OUT"),
)
_MEASURES = ("old_to_new", "new_to_old", "area_delta")
_FROM_REVIEW = ("case_id", "member_id", "side", "case_role", "reason", "cause")


def same_settings(stored: MatchOptions, options: MatchOptions) -> bool:
    """In all that bears on a case, and that the user has a say in. The layers decide the rest."""
    if options.preset not in (AUTO, stored.preset):
        return False
    empty = [name for name in ("tolerance", "search_distance") if getattr(options, name) is None]
    left = ("current_key_field" if name == KEY else name for name in (*options.worked_out, *empty))
    ignored = {*_NO_BEARING, *map(str.upper, left)}
    then, now = (
        canonical_json({name: each[name] for name in each.keys() - ignored})
        for each in (stored.parameters(), options.parameters())
    )
    return then == now


def _shapes_and_keys(table: Table, key_fields: tuple[str, ...]) -> Iterator[tuple[Any, str]]:
    keys = Key.of(table, key_fields).texts(np.arange(len(table)))
    shapes = [None] * len(table) if table.geometry is None else table.geometry.wkb
    return zip(shapes, keys, strict=True)


def _is_held(row: Row) -> bool:
    return bool(row["side"] == PREVIOUS and row["case_role"] == MEMBER)


def _marks(row: Row) -> list[tuple[str, str]]:
    """What a case is known by in a later year, when its `case_id` may have changed."""
    return [("case", row["case_id"]), (row["side"], row["member_id"])]
