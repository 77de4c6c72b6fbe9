"""Replaying a register's history, to show that it kept its promises."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from ..data.errors import FeatureIdentityError
from ..data.progress import checkpoint
from ..data.table import Table
from ..vintage import events
from .history import History, Vintage, records_seal, texts
from .register_columns import (
    ABSORBED,
    DECISIONS,
    IDENTIFIERS,
    LINKS,
    LIVE,
    MERGE_RECORDS,
    RETIRED,
    VERSIONS,
    VIOLATION_FIELDS,
)

VIOLATIONS = {
    "MINTED_TWICE": "The identifier is issued again.",
    "RETIRED_TWICE": "The identifier ends again, after it had ended.",
    "LIVE_AGAIN": "The identifier is in a vintage after it had ended.",
    "NEVER_MINTED": "The identifier is used, and no event issued it.",
    "VANISHED": "The identifier is missing from the vintage, and no event ended it.",
    "HELD_TWICE": "Two features of the vintage have the identifier.",
    "STATUS_WRONG": "The identifier's row in the table identifiers disagrees with its history.",
    "FORWARDING_BROKEN": "The identifier was absorbed by one that was not live.",
    "LINK_INVALID": "A link does not fit its event, or its vintages.",
    "WEIGHTS_WRONG": "The weights of the identifier's links do not add up to 1.",
    "FEATURES_ALTERED": "The vintage's features are not those that were committed.",
    "RECORDS_ALTERED": "The vintage's links, merge records or decisions are not those committed.",
    "VINTAGE_MISSING": "The register refers to a vintage that it does not list.",
}
_KEPT = (events.RETAINED, events.CHANGED)
_REPLACED = (events.SPLIT, events.MERGED, events.REORGANIZED)


def audit(history: History) -> Table:
    """A row of `VIOLATION_FIELDS` for each violation, in order. A sound register has none."""
    replay = _Replay()
    previous = None
    for position, vintage in enumerate(history.vintages, start=1):
        if vintage.position != position:
            replay.report("VINTAGE_MISSING", vintage.label)
        links = history.rows(LINKS, "to_vintage", [vintage.label])
        records, decisions = (
            history.rows(stored_table, "vintage", [vintage.label])
            for stored_table in (MERGE_RECORDS, DECISIONS)
        )
        replay.advance(vintage, previous, history.members(vintage), links.rows(), records.rows())
        if records_seal([links, records, decisions]) != vintage.ledger_seal:
            replay.report("RECORDS_ALTERED", vintage.label)
        if not _as_committed(history, vintage):
            replay.report("FEATURES_ALTERED", vintage.label)
        previous = vintage
        checkpoint(0.9 / len(history.vintages))
    replay.compare(history.rows(IDENTIFIERS))
    _find_strays(history, replay)
    rows = sorted(replay.found)
    values = {
        "code": [code for code, _, _ in rows],
        "vintage": [label or None for _, label, _ in rows],
        "stable_id": [name or None for _, _, name in rows],
        "message": [VIOLATIONS[code] for code, _, _ in rows],
    }
    return Table.of(VIOLATION_FIELDS, values, len(rows))


def _as_committed(history: History, vintage: Vintage) -> bool:
    try:
        return history.layer(vintage).seal() == vintage.layer_seal
    except FeatureIdentityError as error:
        if error.code != "REGISTER_DAMAGED":
            raise
        return False


def _find_strays(history: History, replay: "_Replay") -> None:
    """Rows that the replay never met, because they belong to no vintage."""
    labels = {vintage.label for vintage in history.vintages}
    for stored_table, name in (
        (LINKS, "to_vintage"),
        (MERGE_RECORDS, "vintage"),
        (DECISIONS, "vintage"),
    ):
        for label in set(texts(history.rows(stored_table), name)) - labels:
            replay.report("VINTAGE_MISSING", label)
    versions, last = history.rows(VERSIONS), history.vintages[-1].position
    beyond = (versions["first_vintage"].values > last) | (versions["last_vintage"].values >= last)
    if beyond.any():
        replay.report("VINTAGE_MISSING", "", [min(texts(versions, "stable_id")[beyond])])


class _Replay:
    def __init__(self) -> None:
        self.found: set[tuple[str, str, str]] = set()
        self._live: set[str] = set()
        self._issued: dict[str, str] = {}
        self._ended: dict[str, tuple[str, str, str]] = {}  # status, vintage, survivor

    def report(self, code: str, label: str, ids: Iterable[str] = ("",)) -> None:
        self.found.update((code, label, name) for name in ids)

    def advance(
        self,
        vintage: Vintage,
        previous: Vintage | None,
        members: Iterable[str],
        links: list[dict[str, Any]],
        records: list[dict[str, Any]],
    ) -> None:
        label, counts = vintage.label, Counter(members)
        held = set(counts)
        self.report("HELD_TWICE", label, (name for name, count in counts.items() if count > 1))
        kept, ending, born = self._events(label, previous, links)
        if previous is None:
            born = held
        self.report("MINTED_TWICE", label, born & self._issued.keys())
        self.report("RETIRED_TWICE", label, ending.keys() & self._ended.keys())
        self.report("NEVER_MINTED", label, ((held - born) | kept | set(ending)) - set(self._issued))
        self.report("VANISHED", label, ((self._live - ending.keys()) | born) - held)
        self._issued = dict.fromkeys(born | held, label) | self._issued

        survivors = {row["absorbed_id"] or "": row["survivor_id"] or "" for row in records}
        for name in survivors.keys() - self._issued.keys():
            self._issued[name], ending[name] = label, ABSORBED
        for name, status in ending.items():
            survivor = survivors.get(name, "") if status == ABSORBED else ""
            was_live = survivor in held or survivor in self._live
            if status == ABSORBED and (not was_live or ending.get(survivor) == ABSORBED):
                self.report("FORWARDING_BROKEN", label, [name])
            self._ended.setdefault(name, (status, label, survivor))
        self.report("LIVE_AGAIN", label, (held | kept) & self._ended.keys())
        self._live = held

    def _events(
        self, label: str, previous: Vintage | None, links: list[dict[str, Any]]
    ) -> tuple[set[str], dict[str, str], set[str]]:
        """The identifiers that a vintage's links keep, end and issue."""
        kept, ending = set(), {}
        ends, births, weights = defaultdict(set), defaultdict(set), defaultdict(list)
        for link in links:
            old, new, event = (
                link["predecessor_id"] or "",
                link["successor_id"] or "",
                link["event"],
            )
            if previous is None or link["from_vintage"] != previous.label or not _fits(link):
                self.report("LINK_INVALID", label, [old or new])
            if old and new:
                weights[old].append(link["weight"] or 0.0)
            if old == new:
                kept.add(old)
                continue
            if old:
                ending[old] = ABSORBED if event == ABSORBED else RETIRED
                ends[old].add((event, link["event_id"]))
            if new and event != ABSORBED:
                births[new].add((event, link["event_id"]))
        self.report("RETIRED_TWICE", label, (name for name in ends if len(ends[name]) > 1))
        self.report("MINTED_TWICE", label, (name for name in births if len(births[name]) > 1))
        self.report("WEIGHTS_WRONG", label, (n for n in weights if abs(sum(weights[n]) - 1) > 1e-6))
        return kept - {""}, ending, set(births)

    def compare(self, identifiers: Table) -> None:
        """Check the table `identifiers` against what the replay found."""
        names, *told = (texts(identifiers, field.name) for field in IDENTIFIERS.fields)
        self.report("MINTED_TWICE", "", (n for n, count in Counter(names).items() if count > 1))
        self.report("STATUS_WRONG", "", self._issued.keys() - set(names))
        for name, status, issued_in, ended_in, survivor in zip(names, *told, strict=True):
            end = self._ended.get(name, (LIVE, "", ""))
            if (issued_in, (status, ended_in, survivor)) != (self._issued.get(name), end):
                self.report("STATUS_WRONG", "", [name])


def _fits(link: dict[str, Any]) -> bool:
    old, new, event = link["predecessor_id"], link["successor_id"], link["event"]
    if event in _KEPT:
        return bool(old) and old == new
    if event in _REPLACED:
        return bool(old and new) and old != new
    if event == events.CREATED:
        return bool(new) and not old
    return bool(old) and (event == ABSORBED or (event == events.RETIRED and not new))
