"""Replaying a register's history, to show that it kept its promises."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any

import numpy as np

from ..data.errors import FeatureIdentityError
from ..data.progress import checkpoint
from ..data.table import Table
from ..data.text import apply
from ..vintage import event_names
from .columns import (
    ABSORBED,
    IDENTIFIERS,
    LINKS,
    LIVE,
    MERGE_RECORDS,
    RECORDS,
    RETIRED,
    VERSIONS,
    VIOLATION_FIELDS,
    WITHDRAWALS,
    WITHDRAWN,
    WITHDRAWN_IDENTIFIERS,
    StoredTable,
    table_of,
)
from .history import History, Vintage, among, records_seal, texts, vintage_records_seal

# With one of these, a commit could issue an identifier again, or a published link be wrong.
_GRAVE = {
    "MINTED_TWICE": "The identifier is issued again.",
    "RETIRED_TWICE": "The identifier ends again, after it had ended.",
    "LIVE_AGAIN": "The identifier is in a vintage after it had ended, and was not reinstated.",
    "NEVER_MINTED": "The identifier is used, and no event issued it.",
    "VANISHED": "The identifier is missing from the vintage, and no event ended it.",
    "HELD_TWICE": "Two features of the vintage have the identifier.",
    "STATUS_WRONG": "The identifier's row in the table identifiers disagrees with its history.",
    "RECORDS_ALTERED": "The vintage's links or other records are not those that were committed.",
    "VINTAGE_MISSING": "The register refers to a vintage that it does not list.",
    "WITHDRAWAL_ALTERED": "The record of a withdrawal is missing, or not as it was written.",
}
VIOLATIONS = {
    **_GRAVE,
    "FORWARDING_BROKEN": "The identifier was absorbed by one that was not live.",
    "LINK_INVALID": "A link does not fit its event, or its vintages.",
    "WEIGHTS_WRONG": "The weights of the identifier's links do not add up to 1.",
    "FEATURES_ALTERED": "The vintage's features are not those that were committed.",
    "VINTAGE_ALTERED": "The vintage's row in the table vintages is not as it was committed.",
    "LAYER_ALTERED": "The view that shows the vintage as a layer is missing, or was redefined.",
    "COLUMNS_ALTERED": "One of the register's own tables has gained or lost a column.",
    "INDEX_ALTERED": "An index is missing, or the spatial index does not list every shape.",
}
_KEPT = (event_names.RETAINED, event_names.CHANGED)
_BETWEEN_TWO = (
    event_names.SPLIT,
    event_names.MERGED,
    event_names.REORGANIZED,
    event_names.ANNEXED,
    event_names.DETACHED,
)


def audit(history: History) -> Table:
    """A row of `VIOLATION_FIELDS` for each violation, in order. A sound register has none."""
    found = set(history.faults())
    found |= _replayed(history, whole=True)
    for vintage in history.vintages:
        if not _as_committed(history, vintage):
            found.add(("FEATURES_ALTERED", vintage.label, ""))
        checkpoint(0.6 / len(history.vintages))
    rows = sorted(found)
    values = {
        "code": [code for code, _, _ in rows],
        "vintage": [label or None for _, label, _ in rows],
        "stable_id": [name or None for _, _, name in rows],
        "message": [VIOLATIONS[code] for code, _, _ in rows],
    }
    return Table.of(VIOLATION_FIELDS, values, len(rows))


def require_sound(history: History) -> None:
    """Refuse, with `REGISTER_DAMAGED`, a register whose identifiers, vintages or links were edited.

    These are the audit's cheap checks, which read no shape and no attribute. They are left out
    while nobody has edited the register since it last passed them.
    """
    if history.is_unedited():
        return
    if codes := sorted({code for code, _, _ in _replayed(history, whole=False)} & _GRAVE.keys()):
        raise FeatureIdentityError(
            "REGISTER_DAMAGED",
            f"The register's identifiers, vintages or links are missing or altered "
            f'({", ".join(codes)}). Nothing was changed. Run the audit, "Audit register" '
            "(auditregister), to see where, and restore the register from a backup.",
        )


def _replayed(history: History, whole: bool) -> set[tuple[str, str, str]]:
    """Unless `whole`, only the first and the last vintage are compared with their links."""
    replay = _Replay()
    replay.take_withdrawals(history)
    labels = {table: history.distinct(table, column) for table, column in RECORDS.items()}
    empty, previous = {table: table_of(table) for table in RECORDS}, None
    for position, vintage in enumerate(history.vintages, start=1):
        if vintage.position != position:
            replay.report("VINTAGE_MISSING", vintage.label)
        records = {
            table: history.rows(table, column, [vintage.label])
            if vintage.label in labels[table]
            else empty[table]
            for table, column in RECORDS.items()
        }
        sealed = vintage_records_seal(vintage, records) == vintage.ledger_seal
        if not sealed or (vintage.format_version == 1 and not _is_plain(vintage.plain_link)):
            replay.report("RECORDS_ALTERED", vintage.label)
        compared = whole or position in (1, len(history.vintages))
        replay.advance(
            vintage, previous, history.members(vintage).tolist() if compared else None, records
        )
        previous = vintage
        checkpoint(0.3 / len(history.vintages))
    replay.compare(history.rows(IDENTIFIERS))
    # Rows that the replay never met, because they belong to no vintage.
    for label in set().union(*labels.values()) - {vintage.label for vintage in history.vintages}:
        replay.report("VINTAGE_MISSING", label)
    last = history.vintages[-1].position
    for column, highest in (("first_vintage", last), ("last_vintage", last - 1)):
        if history.distinct(VERSIONS, column) - {"", *map(str, range(1, highest + 1))}:
            replay.report("VINTAGE_MISSING", "")
    return replay.found


def _is_plain(link: Mapping[str, Any]) -> bool:
    """Whether these can be the values of a `retained` link. Format 1 does not seal them."""
    ratios = [link.get(name) for name in ("old_to_new", "new_to_old")]
    return not any(link.values()) or (
        link.get("weight") == 1
        and link.get("decided_by") in event_names.DECIDERS
        and all(r is None or (isinstance(r, int | float) and 0 <= r <= 1.001) for r in ratios)
    )


def _as_committed(history: History, vintage: Vintage) -> bool:
    try:
        layer = history.layer(vintage)
    except FeatureIdentityError as error:
        if error.code != "REGISTER_DAMAGED":
            raise
        return False
    return layer.seal() == vintage.layer_seal and len(layer.ids) == vintage.feature_count


@dataclass
class _Events:
    """What a vintage's links do to identifiers."""

    kept: set[str] = field(default_factory=set)
    born: set[str] = field(default_factory=set)
    back: set[str] = field(default_factory=set)
    ending: dict[str, str] = field(default_factory=dict)  # each with its event


class _Replay:
    def __init__(self) -> None:
        self.found: set[tuple[str, str, str]] = set()
        self._live: set[str] = set()
        self._issued: dict[str, str] = {}
        self._ended: dict[str, tuple[str, str, str]] = {}  # event, vintage, survivor
        self._withdrawn: dict[str, str] = {}  # each with the label of its commit
        self._spent: set[str] = set()  # those of them that the register had minted

    def report(self, code: str, label: str, ids: Iterable[str] = ("",)) -> None:
        self.found.update((code, label, name) for name in ids)

    def take_withdrawals(self, history: History) -> None:
        records, ids = history.rows(WITHDRAWALS).rows(), history.rows(WITHDRAWN_IDENTIFIERS)
        numbers = ids["withdrawal"].values
        known = max(numbers.max(initial=0), *(each.withdrawal_count for each in history.vintages))
        if known > len(records):
            self.report("WITHDRAWAL_ALTERED", "")
        for number, record in enumerate(records, start=1):
            own, unsealed = ids.take(numbers == number), {**record, "seal": None}
            if records_seal([table_of(WITHDRAWALS, [unsealed]), own]) != record["seal"]:
                self.report("WITHDRAWAL_ALTERED", record["vintage"] or "")
            self._withdrawn |= dict.fromkeys(texts(own, "stable_id"), record["vintage"])
        self._spent = set(texts(ids, "stable_id")[ids["minted"].values])

    def advance(
        self,
        vintage: Vintage,
        previous: Vintage | None,
        members: Collection[str] | None,
        records: Mapping[StoredTable, Table],
    ) -> None:
        """`members` is None to take the links' word for them."""
        label, done = vintage.label, self._events(vintage.label, previous, records[LINKS])
        born, ending = done.born, done.ending
        shown = came = born | done.back  # at least. The work goes by the changes, not by the size
        if members is not None:
            shown = set(members)
            came = shown - self._live
            born = shown if previous is None else born
            if len(shown) < len(members):
                self.report("HELD_TWICE", label, _repeated(members))
            self.report("VANISHED", label, (self._live - shown) - ending.keys())
            self.report("VANISHED", label, (born | done.back) - shown)
        if vintage.delivered_count != vintage.report.get("current_count") or (
            vintage.run_id != vintage.report.get("run_id")
        ):
            self.report("VINTAGE_ALTERED", label)
        self.report("MINTED_TWICE", label, (self._issued.keys() & born) | (self._spent & born))
        self.report("RETIRED_TWICE", label, ending.keys() & self._ended.keys())
        unknown = ((came - born) | done.kept | set(ending)).difference(self._issued)
        self.report("NEVER_MINTED", label, unknown)
        self._issued |= dict.fromkeys((born | came).difference(self._issued), label)
        for name in done.back:
            if self._ended.get(name, ("",))[0] == event_names.RETIRED:
                del self._ended[name]
            else:
                self.report("LINK_INVALID", label, [name])

        merged = records[MERGE_RECORDS]
        survivors = dict(
            zip(texts(merged, "absorbed_id"), texts(merged, "survivor_id"), strict=True)
        )
        for name in set(survivors).difference(self._issued, self._spent):
            self._issued[name], ending[name] = label, ABSORBED
        for name, event in ending.items():
            survivor = survivors.get(name, "") if event == ABSORBED else ""
            was_live = survivor in shown or survivor in self._live
            if event == ABSORBED and (not was_live or ending.get(survivor) == ABSORBED):
                self.report("FORWARDING_BROKEN", label, [name])
            self._ended.setdefault(name, (event, label, survivor))
        for names in (shown, done.kept):
            self.report("LIVE_AGAIN", label, self._ended.keys() & names)
        if members is None:
            self._live.difference_update(ending)
            self._live |= shown
        else:
            self._live = shown

    def _events(self, label: str, previous: Vintage | None, links: Table) -> _Events:
        old_ids, new_ids = texts(links, "predecessor_id"), texts(links, "successor_id")
        # A noisy delivery stores a link for every feature. The sound ones are taken in bulk.
        simple = (old_ids == new_ids) & (old_ids != "") & among(texts(links, "event"), _KEPT)
        simple &= texts(links, "from_vintage") == (previous and previous.label)
        simple &= (links["weight"].values == 1) & ~among(old_ids, old_ids[~simple].tolist())
        done = _Events(kept=set(old_ids[simple]))
        if len(done.kept) < simple.sum():
            self.report("WEIGHTS_WRONG", label, _repeated(old_ids[simple]))
        ends, births, weights = defaultdict(set), defaultdict(set), defaultdict(list)
        for link in links.take(~simple).rows():
            old, new, event = (
                link["predecessor_id"] or "",
                link["successor_id"] or "",
                link["event"],
            )
            if previous is None or link["from_vintage"] != previous.label or not _fits(link):
                self.report("LINK_INVALID", label, [old or new])
            if old and new:
                weights[old].append(link["weight"] or 0.0)
            if old == new or event in (event_names.AMBIGUOUS, event_names.DETACHED):
                done.kept.add(old)
            elif old:
                done.ending[old] = event
                ends[old].add((event, link["event_id"]))
            if event == event_names.REINSTATED:
                done.back.add(new)
            elif event == event_names.ANNEXED:
                done.kept.add(new)
            elif new and new != old and event != ABSORBED:
                births[new].add((event, link["event_id"]))
        self.report("RETIRED_TWICE", label, (name for name in ends if len(ends[name]) > 1))
        self.report("MINTED_TWICE", label, (name for name in births if len(births[name]) > 1))
        self.report("WEIGHTS_WRONG", label, (n for n in weights if abs(sum(weights[n]) - 1) > 1e-6))
        done.kept.discard("")
        done.born = set(births)
        return done

    def compare(self, identifiers: Table) -> None:
        """Check the table `identifiers` against what the replay found."""
        names, *told = (np.where(each.null, "", each.values) for each in identifiers.columns)
        if len(listed := set(names.tolist())) < len(names):
            self.report("MINTED_TWICE", "", _repeated(names))
        for known in (self._issued, self._withdrawn):
            self.report("STATUS_WRONG", "", filterfalse(listed.__contains__, known))
        # Most are live, and say so. They are taken in bulk.
        statuses, issued_in, ended_in, survivor_id = told
        live = (statuses == LIVE) & (ended_in == "") & (survivor_id == "")
        live &= (issued_in == apply(self._issued.get, names)) & ~among(names, self._ended)
        for name, *row in zip(*(each[~live] for each in (names, *told)), strict=True):
            if name in self._ended:
                event, label, survivor = self._ended[name]
                status = ABSORBED if event == ABSORBED else RETIRED
                expected = [status, self._issued.get(name), label, survivor]
            elif name in self._issued:
                expected = [LIVE, self._issued[name], "", ""]
            else:
                expected = [WITHDRAWN, self._withdrawn.get(name), "", ""]
            if row != expected:
                self.report("STATUS_WRONG", "", [name])


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _fits(link: dict[str, Any]) -> bool:
    old, new, event = link["predecessor_id"], link["successor_id"], link["event"]
    if event in _KEPT:
        return bool(old) and old == new
    if event in _BETWEEN_TWO:
        return bool(old and new) and old != new
    if event in (event_names.CREATED, event_names.REINSTATED):
        return bool(new) and not old
    if event == event_names.AMBIGUOUS:
        return bool(link["case_id"]) and not new
    return bool(old) and (event == ABSORBED or (event == event_names.RETIRED and not new))
