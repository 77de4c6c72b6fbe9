"""People's decisions as pairs of records that are known to be one thing, or two."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Ints, Mask, objects
from ..data.digest import mix, text_hashes
from ..data.errors import some_of
from ..data.progress import warn
from ..dedup.records import Records
from ..dedup.wrong_merges import rows_by_id
from ..review.cases import LINKED, REFERENCE
from ..review.decisions import Decisions, Entry

HELD_BACK = 3  # one case in so many is kept out of the learning, to test it
_MOST_PARTNERS = 20  # for each member, so that a huge case neither swamps the rest nor costs n²
_Pair = tuple[int, int, bool]


@dataclass(frozen=True, eq=False)
class DecidedPairs:
    """An entry for each pair. `left` and `right` are rows of the records."""

    left: Ints
    right: Ints
    linked: Mask
    held_back: Mask  # alike for all pairs of one case

    @classmethod
    def of(
        cls, records: Records, decisions: Decisions, merged_into: Callable[[Ints], Ints]
    ) -> "DecidedPairs":
        """Members are found by identifier, so a decision still teaches after the rule has changed.

        A decision on a merge names one record. `merged_into` gives the other for each such row, or
        the row itself where no rule merges it.
        """
        members = _members(records, decisions)
        marked = members.pop("", {})
        cases = [list(_pairs(each)) for each in members.values()]
        if marked:
            others = merged_into(np.array(list(marked))).tolist()
            cases += [
                [(row, other, entry.decision == LINKED)]
                for (row, entry), other in zip(marked.items(), others, strict=True)
                if row != other
            ]
        cases = [pairs for pairs in cases if pairs]
        # In an order that content decides, and by answer, so that both parts get their share.
        names = records.ids(np.array([pairs[0][0] for pairs in cases], np.int64))
        answers = np.array([any(linked for *_, linked in pairs) for pairs in cases])
        places = np.argsort(np.lexsort([mix(text_hashes(names)), answers]))
        held_back = np.repeat(places % HELD_BACK == HELD_BACK - 1, list(map(len, cases)) or 0)
        left, right, linked = np.array([p for c in cases for p in c], np.int64).reshape(-1, 3).T
        is_new = ~(records.is_reference[left] & records.is_reference[right])
        return cls(left[is_new], right[is_new], linked[is_new] > 0, held_back[is_new])


def _members(records: Records, decisions: Decisions) -> dict[str, dict[int, Entry]]:
    """By `case_id`, the decided entries by their rows."""
    entries = [entry for entry in decisions.entries if entry.decision]
    rows = {
        is_held: rows_by_id(
            records,
            np.flatnonzero(records.is_reference == is_held),
            {entry.member_id for entry in entries if (entry.side == REFERENCE) == is_held},
        )
        for is_held in (False, True)
    }
    members: dict[str, dict[int, Entry]] = defaultdict(dict)
    absent = set()
    for entry in entries:
        row = rows[entry.side == REFERENCE].get(entry.member_id)
        if row is None:
            absent.add(entry.member_id)
        else:
            members[entry.case_id][row] = entry
    if absent:
        warn(
            "Nothing is learnt from the decisions on these members, since no record has that "
            f"{records.identifier} now: {some_of(sorted(absent))}."
        )
    return members


def _pairs(members: dict[int, Entry]) -> Iterator[_Pair]:
    rows = list(members)
    names = objects(entry.side + entry.member_id for entry in members.values())
    rows = [rows[place] for place in np.argsort(mix(text_hashes(names)))]
    for place, row in enumerate(rows):
        for other in rows[place + 1 : place + 1 + _MOST_PARTNERS]:
            one, two = members[row], members[other]
            both_linked = one.decision == two.decision == LINKED
            yield row, other, both_linked and one.part.casefold() == two.part.casefold()
