"""Giving a related table, such as inspections, today's identifiers. No row is added up or lost."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import Ints, Objects, matching_rows
from ..data.digest import attribute_hashes, content_digest, run_id
from ..data.errors import FeatureIdentityError, some_of
from ..data.number_wording import counted, listed
from ..data.outcome import Outcome
from ..data.progress import note, warn
from ..data.table import Column, Field, Kind, Table
from ..data.text import apply
from .columns import UNKNOWN, WEIGHTED_BY
from .join_codes import as_values, find_codes, refuse_a_chance_join
from .rekey_columns import BLANK, LARGEST, REASONS, REKEYED_FIELDS, SET_ASIDE_FIELDS, SPLIT_CHOICES
from .rekey_routes import Routes, newcomers, routes_of

_OLD_ID, _NEW_ID, _OLD_KEY = "predecessor_id", "successor_id", "predecessor_key"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")  # exact as a real number too


@dataclass(frozen=True)
class RekeyOptions:
    """The parameters of `rekeytable`, in lower case."""

    id_field: str
    on_split: str = LARGEST
    from_field: str | None = None
    to_field: str | None = None


def rekey_table(
    table: Table, crosswalk: Table, options: RekeyOptions, set_aside: bool = True
) -> Outcome:
    """The tables OUTPUT and UNRESOLVED. Each row of `table` is in one of them, in its order.

    If the caller will not keep UNRESOLVED, `set_aside` is false. Those rows then stay in OUTPUT
    too, with a blank identifier and the reason as their event.
    """
    if options.on_split not in SPLIT_CHOICES:
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f'ON_SPLIT is "{str(options.on_split)[:80]}". Write {listed(SPLIT_CHOICES, "or")}.',
        )
    identifier = table[options.id_field]
    old, new = _ends(crosswalk, identifier, options)
    routes = routes_of(crosswalk, old, new, options.on_split)
    places = find_codes(identifier, routes.codes, "INPUT")
    if (places < 0).any() and _follows_identifiers(crosswalk, old, new):
        routes, places = _with_newcomers(routes, places, identifier, newcomers(crosswalk))
    _require_a_join(table, identifier, places, old)

    reason = np.append(routes.reason, np.array([UNKNOWN], object))[places]
    reason[identifier.text.blank] = BLANK
    rows, route = matching_rows(places, routes.code)
    successor, event = routes.successor[route], routes.event[route]
    rekeyed = len(np.unique(rows[successor != routes.codes[places[rows]]]))
    lost = np.flatnonzero(reason != "")
    _warn_of(reason[lost], len(table), set_aside)
    if not set_aside:
        order = np.argsort(np.append(rows, lost), kind="stable")
        rows = np.append(rows, lost)[order]
        successor = np.append(successor, np.full(len(lost), None))[order]
        event = np.append(event, reason[lost])[order]

    def output() -> Table:
        today = _as_identifier(identifier.field, successor)
        taken = table.take(rows)
        pairs = zip(table.columns, taken.columns, strict=True)
        columns = tuple(today if own is identifier else cut for own, cut in pairs)
        before = identifier.take(rows).converted(REKEYED_FIELDS[0])
        ours = Table((before, Column.of(REKEYED_FIELDS[1], event)))
        return replace(taken, columns=columns).extended(ours)

    def unresolved() -> Table:
        ours = Table.of(SET_ASIDE_FIELDS, {"reason": reason[lost]}, len(lost))
        return table.take(lost).extended(ours)

    counts = {"OUTPUT_COUNT": len(rows), "REKEYED_COUNT": rekeyed, "UNRESOLVED_COUNT": len(lost)}
    digests = {"input": _digest(table), "crosswalk": _digest(Table((old, new)))}
    run = run_id("", digests, "", vars(options))
    return Outcome(run, counts, {"OUTPUT": output, "UNRESOLVED": unresolved})


def _ends(crosswalk: Table, identifier: Column, options: RekeyOptions) -> list[Column]:
    """The crosswalk's columns of old and new codes. The table may hold identifiers or keys."""
    old, new = crosswalk.require([options.from_field or _OLD_ID, options.to_field or _NEW_ID])
    if old is new or old.name.casefold().startswith("successor_"):
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f'FROM_FIELD is "{old.name}", and TO_FIELD is "{new.name}". FROM_FIELD must hold the '
            "old codes, and TO_FIELD the new ones.",
        )
    keys = crosswalk.find(_OLD_KEY)
    if options.from_field or keys is None or set(old.text.distinct) >= {*identifier.text.distinct}:
        return [old, new]
    sought = as_values(identifier)
    as_ids, as_keys = len(sought & (as_values(old) | as_values(new))), len(sought & as_values(keys))
    if as_keys <= as_ids:
        return [old, new]
    if as_ids:
        raise FeatureIdentityError(
            "CODES_NOT_FOUND",
            f'Of the {len(sought):,} codes in "{identifier.name}", {as_ids:,} are identifiers in '
            f"CROSSWALK, and {as_keys:,} are the source's codes. Say which the table holds: set "
            f"FROM_FIELD to {_OLD_ID} or {_OLD_KEY}.",
        )
    note(f'"{identifier.name}" holds the source\'s codes, so they were looked up in {keys.name}.')
    if not options.to_field:
        note(
            "In OUTPUT that field holds the stable_id, so join it to the layer on that. To go on "
            "using the source's codes, set TO_FIELD to successor_key."
        )
    return [keys, new]


def _follows_identifiers(crosswalk: Table, old: Column, new: Column) -> bool:
    """Only then does a code on the new side name the same thing wherever it is found."""
    has_events = crosswalk.find("event") is not None and crosswalk.find(WEIGHTED_BY.name) is None
    return has_events and old is crosswalk.find(_OLD_ID) and new is crosswalk.find(_NEW_ID)


def _with_newcomers(
    routes: Routes, places: Ints, identifier: Column, more: Routes
) -> tuple[Routes, Ints]:
    """A row that was entered under one of today's new identifiers keeps it."""
    known = {code: place for place, code in enumerate(more.codes, len(routes.codes))}
    found = np.array([*(known.get(code, -1) for code in identifier.text.distinct), -1])
    places = np.where(places < 0, found[identifier.text.codes], places)
    more = replace(more, code=more.code + len(routes.codes))
    joined = {name: np.append(own, vars(more)[name]) for name, own in vars(routes).items()}
    return Routes(**joined), places


def _require_a_join(table: Table, identifier: Column, places: Ints, old: Column) -> None:
    others = [column for column in table.columns if column is not identifier]
    refuse_a_chance_join(identifier, places, old, others)
    if not len(table) or (places >= 0).any():
        return
    fault = f'No code in "{identifier.name}" of INPUT is in "{old.name}" of CROSSWALK.'
    own, known = (some_of(sorted(c.text.distinct)[:2]) or "only blanks" for c in (identifier, old))
    raise FeatureIdentityError(
        "CODES_NOT_FOUND",
        f"{fault} INPUT has {own}, and CROSSWALK has {known}. Check ID_FIELD. If the table holds "
        "a field of the previous layer, match again with that field as PREVIOUS_ID_FIELD or "
        "PREVIOUS_KEY_FIELD.",
    )


def _as_identifier(field: Field, codes: Objects) -> Column:
    """The new codes under the old field's name. Numbers stay numbers if they all can."""
    text = Column.of(Field(field.name), codes)
    if not field.kind.numeric or not all(map(_WHOLE_NUMBER.fullmatch, text.text.distinct)):
        return text
    whole = apply(lambda code: code and int(code), codes)
    return Column.of(Field(field.name, Kind.BIG_INTEGER), whole)


def _digest(table: Table) -> str:
    return content_digest(attribute_hashes(table.content.columns, len(table)))


def _warn_of(reasons: Objects, total: int, set_aside: bool) -> None:
    if not len(reasons):
        return
    counts = {word: int(np.sum(reasons == word)) for word in REASONS}
    causes = (f"{count:,} where {REASONS[word]}" for word, count in counts.items() if count)
    where = "are in UNRESOLVED" if set_aside else "stay in OUTPUT, with a blank identifier"
    warn(
        f"No current identifier was found for {len(reasons):,} of {counted(total, 'row')}: "
        f"{'; '.join(causes)}. Those rows {where}."
    )
