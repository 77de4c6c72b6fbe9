"""An answer to propose for a case of named places. It is only shown, and a person decides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..data.arrays import Objects, components, objects
from ..review.effects import letters
from ..review.proposals import Proposal, distances
from ..rules.field_guesses import guess_fields
from ..rules.normalizers import normalize_text
from ..rules.own_words import same_words, words_of, words_within

MOST_MEMBERS = 12  # every pair of them is weighed
NEARBY = 250.0  # metres. Records further apart may be namesakes
ALIKE = 0.5  # the likeness from which two words may be spellings of one
_LONGEST = 200  # characters of a value that are read


@dataclass(frozen=True)
class _Place:
    name: list[str]
    numbers: set[str]  # of its address
    street: set[str]
    written: tuple[str, ...]  # every value but the name
    others: tuple[str, ...]  # the values of fields that are neither name, address nor postcode


@dataclass(frozen=True)
class _Finding:
    is_same: bool
    reason: str  # what follows "A and B"


_SAME_NAME = _Finding(True, "have the same name")
_SPELLING = _Finding(True, "differ only in spelling")
_FULLER = _Finding(True, "have one name, in a shorter and a longer form")
_ONE_ADDRESS = _Finding(True, "have similar names at one address")
_BRANCHES = _Finding(False, "are at different numbers of one street")
_PART = _Finding(False, "may be a place and a part of it")
_OTHER_START = _Finding(False, "have names that begin differently")
_SIBLINGS = _Finding(False, "were entered alike, but under different names")


def for_places(
    asked: Sequence[int], shapes: Objects, votes: Mapping[str, Sequence[str]]
) -> Proposal | None:
    """For a rule that compared names, or None where the names and addresses do not settle it.

    The arguments are those of `for_duplicates`.
    """
    roles = guess_fields(("street_name", "name", "address", "postcode"), votes, False)
    if "name" not in roles or not 1 < len(asked) <= MOST_MEMBERS:
        return None
    places, gaps = [_place(votes, roles, each) for each in asked], distances(shapes[list(asked)])
    found = {
        (one, other): _finding(places[one], places[other], places)
        for one, other in combinations(range(len(asked)), 2)
        if gaps[one, other] <= NEARBY
    }
    known = {pair: finding for pair, finding in found.items() if finding}
    links = np.array([pair for pair, finding in known.items() if finding.is_same], int)
    part_of = components(len(asked), *links.reshape(-1, 2).T).tolist()
    # By pair of parts, the first pair of members that says how those two stand.
    between: dict[tuple[int, int], tuple[int, int]] = {}
    for pair, finding in known.items():
        ours, theirs = sorted(part_of[each] for each in pair)
        if ours == theirs and not finding.is_same:
            return None
        between.setdefault((ours, theirs), pair)
    if any(pair not in between for pair in combinations(sorted(set(part_of)), 2)):
        return None
    parts = (
        tuple(m for m, own in zip(asked, part_of, strict=True) if own == part)
        for part in set(part_of)
    )
    reasons = (f"{letters([asked[n] for n in p])} {known[p].reason}" for p in between.values())
    kind = frozenset(finding.reason for finding in known.values())
    return Proposal(tuple(sorted(parts)), "; ".join(reasons), kind)


def _place(votes: Mapping[str, Sequence[str]], roles: dict[str, str], member: int) -> _Place:
    def words(field: str | None) -> list[str]:
        text = votes[field][member][:_LONGEST] if field else ""
        return words_of(normalize_text(text, ["drop_placeholders", "fold_accents", "words"]))

    address = words(roles.get("address"))
    known = [roles.get(role) for role in ("name", "address", "postcode")]
    return _Place(
        words(roles["name"]),
        {word for word in address if word.isdecimal()},
        {word for word in address if not word.isdecimal()},
        tuple(values[member] for field, values in votes.items() if field != roles["name"]),
        tuple(" ".join(words(field)) for field in votes if field not in known),
    )


def _finding(one: _Place, other: _Place, everyone: list[_Place]) -> _Finding | None:
    if not (one.name and other.name) or one.others != other.others:
        return None
    short, long = sorted([one.name, other.name], key=len)
    initials = [{word[0] for word in name} for name in (short, long)]
    if _likeness(short, long)[1] >= ALIKE:
        if not (initials[0] <= initials[1] or initials[1] <= initials[0]):
            return None  # Ostfriedhof, Westfriedhof
        if one.numbers and other.numbers and not one.numbers & other.numbers:
            if len(one.street & other.street) > 1:  # more than the word for "street"
                return _BRANCHES
            if len({frozenset(place.numbers) for place in everyone if place.numbers}) > 2:
                return None  # a corner has only two addresses
        return _SAME_NAME if short == long else _SPELLING
    if _likeness(short, long)[0] >= ALIKE:
        # The rules merge such a pair, unless a third member shows that the further words matter.
        is_added_to = len(everyone) > 2 and _likeness(short, long[: len(short)])[1] >= ALIKE
        return _PART if is_added_to else _FULLER
    if max(_likeness(short[:1], long)[0], _likeness(long[:1], short)[0]) < ALIKE:
        return _OTHER_START
    if one.written == other.written:  # so both come from one source, which tells them apart
        return _SIBLINGS
    return _ONE_ADDRESS if one.numbers & other.numbers else None


def _likeness(one: list[str], other: list[str]) -> tuple[float, float]:
    """How well all the words of one are found in the other, and how well those of both are."""
    pair = objects([" ".join(one), " ".join(other)]), np.array([0]), np.array([1])
    return float(words_within(*pair)[0]), float(same_words(*pair)[0])
