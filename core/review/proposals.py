"""An answer to propose for a review case. It is only shown: a person accepts it, or does not."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from ..data.arrays import Floats, Objects
from .cases import PREVIOUS
from .effects import Part, letter, letters

MOST_MEMBERS = 100  # the work grows with their pairs
LINE_WIDTH = 8.0  # metres to each side, within which two lines run together
SAME = 1 / 3  # of each of a pair, in the other
INSIDE = 0.6  # of a piece in its whole, and of the whole in its pieces
SAME_GROUND = 0.8  # of each side of a reorganization, in the other
APART = 0.2  # of a feature that stands alone, at most, in the other vintage
UNLIKE = 50.0  # times the other's area, beyond which a shared code is a filler such as "ROAD"
NEARBY = 25.0  # metres. Records further apart may be namesakes
CLEARLY = 2.0  # a point's next candidate is this many times as far


@dataclass(frozen=True)
class Proposal:
    parts: tuple[Part, ...]  # a member in none of them is left to the reviewer
    reason: str
    kind: frozenset[str]  # the same for proposals that rest on the same kinds of evidence
    lasting: Part = ()  # the members that continue, while the others of their parts do not


@dataclass(frozen=True)
class _Step:
    part: Part
    kind: str
    reason: str
    lasting: Part = ()


def shares(old: Objects, new: Objects) -> tuple[Floats, Floats]:
    """The share of each old shape in each new one, and of each new in each old.

    Both are indexed [old, new]. Shapes are valid lines or polygons in metres.
    """
    if (shapely.get_dimensions(np.append(old, new)) == 1).any():
        bands = [shapely.buffer(lines, LINE_WIDTH, cap_style="flat") for lines in (old, new)]
        of_old = shapely.length(shapely.intersection(old[:, None], bands[1]))
        of_new = shapely.length(shapely.intersection(bands[0][:, None], new))
        sizes = shapely.length(old), shapely.length(new)
    else:
        of_old = of_new = shapely.area(shapely.intersection(old[:, None], new))
        sizes = shapely.area(old), shapely.area(new)
    return of_old / np.maximum(sizes[0], 1e-12)[:, None], of_new / np.maximum(sizes[1], 1e-12)


def distances(shapes: Objects) -> Floats:
    """Between every two shapes, or NaN where one is None."""
    # shapely 2.0 fails if one argument is a view of the other.
    return np.asarray(shapely.distance(shapes[:, None], shapes.copy()))


def for_vintages(
    asked: Sequence[int],
    sides: Sequence[str],
    shapes: Objects,
    codes: Mapping[str, Sequence[str]],
    code_continues: bool = False,
) -> Proposal | None:
    """For the members at the positions `asked`, or None where there is no good answer.

    Where only some members have one, only the pairs that have the same code are proposed.
    `sides`, `shapes` and each field of `codes` have an entry for every member of the case. Shapes
    are valid and in metres, or None. `codes` are the fields that identify a feature; "" is blank.
    With `code_continues`, a pair with one code lives on through a split or merge.
    """
    old = [each for each in asked if sides[each] == PREVIOUS]
    new = [each for each in asked if sides[each] != PREVIOUS]
    if not old or not new or len(asked) > MOST_MEMBERS:
        return None
    steps = coded = _same_code(old, new, shapes, codes)
    dimensions = set(shapely.get_dimensions(shapes[old + new]).tolist())
    if dimensions == {0}:
        steps = coded + _nearest(_left(old, coded), _left(new, coded), shapes)
    elif dimensions in ({1}, {2}):
        steps = _by_ground(old, new, shapes, coded)
    if code_continues:
        steps = [_continued(step, coded) for step in steps]
    if _left(asked, steps):
        return _joined([replace(step, kind="some") for step in coded]) if coded else None
    # That nothing overlaps is no answer: the job saw that too, and still asked.
    return _joined(steps) if len(steps) < len(asked) else None


def likeliest_pair(
    asked: Sequence[int], sides: Sequence[str], shapes: Objects, codes: Mapping[str, Sequence[str]]
) -> Part:
    """The previous and the current member that would live on, if any did, or ().

    A shared code counts first, and then the overlap. The arguments are those of `for_vintages`.
    """
    old = [each for each in asked if sides[each] == PREVIOUS]
    new = [each for each in asked if sides[each] != PREVIOUS]
    scores = {step.part: 1.0 for step in _same_code(old, new, shapes, codes)}
    if old and new and set(shapely.get_dimensions(shapes[old + new]).tolist()) in ({1}, {2}):
        for (row, column), share in np.ndenumerate(np.minimum(*shares(shapes[old], shapes[new]))):
            pair = old[row], new[column]
            scores[pair] = scores.get(pair, 0) + share
    return max((pair for pair in scores if scores[pair]), key=scores.__getitem__, default=())


def for_duplicates(
    asked: Sequence[int], shapes: Objects, votes: Mapping[str, Sequence[str]]
) -> Proposal | None:
    """`votes` holds every member's value in each field that the rule compared; "" is blank.

    Members that lie close are linked if their values are the same but for case, accents, spaces
    and punctuation. The rest stand apart if a number tells them apart, as with flats 1 and 2.
    """
    if not votes or not 1 < len(asked) <= MOST_MEMBERS:
        return None
    alike = defaultdict(list)
    for each in asked:
        alike[tuple(_bare(values[each]) for values in votes.values())].append(each)
    telling: set[str] = set()
    for position, one in enumerate(rows := list(alike)):
        for other in rows[:position]:
            found = [f for f, a, b in zip(votes, one, other, strict=True) if _renumbered(a, b)]
            if not found:
                return None
            telling.update(found)
    parts = tuple(map(tuple, alike.values()))
    for own in (shapes[list(part)] for part in parts if part[1:]):
        if not all(map(any, alike)) or not (distances(own) <= NEARBY).all():
            return None
    linked = ", ".join(letters(part) for part in parts if part[1:])
    reasons = {"spelling": f"{linked} differ at most in spelling"} if linked else {}
    if telling:
        fields = ", ".join(sorted(telling))
        reasons[fields] = f"the numbers in {fields} differ"
    return Proposal(parts, "; ".join(reasons.values()), frozenset(reasons))


def identifying(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """The fields of a sample of one layer's rows whose values hardly ever repeat.

    Row numbers are left out: after one insertion, each is that of a neighbour.
    """
    found = []
    for name, values in columns.items():
        filled = list(filter(None, values))
        numbers = [int(value) for value in filled if value.isdecimal() and len(value) < 19]
        counts_rows = np.count_nonzero(np.diff(numbers) == 1) > len(filled) / 2
        if 20 <= len(filled) <= len(set(filled)) / 0.9 and not counts_rows:
            found.append(name)
    return found


def _same_code(
    old: list[int], new: list[int], shapes: Objects, codes: Mapping[str, Sequence[str]]
) -> list[_Step]:
    """Pairs with a code that no other member has. Where two fields disagree, neither counts."""
    pairs: dict[tuple[int, int], str] = {}
    for field, values in codes.items():
        counts = Counter(values[each] for each in old + new)
        holders = {values[each]: each for each in old if values[each] and counts[values[each]] == 2}
        for each in new:
            if values[each] in holders:
                pairs.setdefault((holders[values[each]], each), field)
    partners, areas = Counter(each for pair in pairs for each in pair), shapely.area(shapes)
    return [
        _Step(pair, "code", f"have the same {field}")
        for pair, field in pairs.items()
        if partners[pair[0]] == partners[pair[1]] == 1
        and not areas[list(pair)].max() > UNLIKE * areas[list(pair)].min()
    ]


def _continued(step: _Step, coded: list[_Step]) -> _Step:
    pairs = [pair for pair in coded if set(pair.part) < set(step.part)]
    if not pairs:
        return step
    reason = f"{step.reason}, and {letters(pairs[0].part)} {pairs[0].reason}"
    return _Step(step.part, "continuing code", reason, pairs[0].part)


def _nearest(old: list[int], new: list[int], shapes: Objects) -> list[_Step]:
    gaps = shapely.distance(shapes[old][:, None], shapes[new])
    steps = []
    for (row, column), distance in np.ndenumerate(gaps):
        rivals = np.append(np.delete(gaps[row], column), np.delete(gaps[:, column], row))
        if (rivals > CLEARLY * distance + 0.1).all():
            steps.append(_Step((old[row], new[column]), "nearest", "are each other's nearest"))
    return steps


def _by_ground(old: list[int], new: list[int], shapes: Objects, coded: list[_Step]) -> list[_Step]:
    """Pairs first, then splits and merges, then whatever is left."""
    inside = np.zeros((len(shapes), len(shapes)))  # the share of the row's member in the column's
    of_old, of_new = shares(shapes[old], shapes[new])
    inside[np.ix_(old, new)], inside[np.ix_(new, old)] = of_old, of_new.T
    steps, are_lines = list(coded), shapely.get_dimensions(shapes[old[0]]) == 1
    mutual = np.minimum(inside, inside.T)
    taken = [each for step in steps for each in step.part]
    mutual[taken, :] = mutual[:, taken] = 0
    for each in _left(old, steps):
        best = int(mutual[each].argmax())
        rivals = np.append(np.delete(mutual[each], best), np.delete(mutual[:, best], each))
        if mutual[each, best] >= SAME and (rivals < mutual[each, best] - 0.1).all():
            steps.append(_Step((each, best), "overlap", "mostly overlap"))

    pieces = defaultdict(list)
    for each in _left(old + new, steps):
        if inside[each].max() >= INSIDE:
            pieces[int(inside[each].argmax())].append(each)
    for whole, own in pieces.items():
        earlier = next((step for step in steps if whole in step.part), None)
        if earlier and len(earlier.part) > 2:
            continue
        own = _left(own, steps) + [
            each for each in (earlier.part if earlier else ()) if each != whole
        ]
        # Pieces that cover the whole more than once lie on each other.
        if len(own) > 1 and INSIDE <= inside[whole, own].sum() <= 2 - INSIDE:
            steps = [step for step in steps if step is not earlier]
            reason = f"{letters(sorted(own))} together make up {letter(whole)}"
            steps.append(_Step((whole, *own), "split" if whole in old else "merge", reason))

    for each in _left(old + new, steps):
        if inside[each].sum() <= APART and inside[:, each].max() < INSIDE:
            steps.append(_Step((each,), "apart", f"{letter(each)} has its ground to itself"))
    rest = _left(old, steps), _left(new, steps)
    if len(rest[0]) == len(rest[1]) == 1 and steps and mutual[rest[0][0], rest[1][0]] > APART / 2:
        return [
            *steps,
            _Step((*rest[0], *rest[1]), "overlap", "overlap, and have no other partner"),
        ]
    for settled in (steps, coded) if any(rest) else ():
        rest = _left(old, settled), _left(new, settled)
        covered = np.concatenate([inside[np.ix_(*each)].sum(axis=1) for each in (rest, rest[::-1])])
        if are_lines and len(rest[0]) == len(rest[1]) > 1:
            return settled + _same_ends(*rest, shapes)
        if min(map(len, rest)) > 1 and (abs(covered - 1) <= 1 - SAME_GROUND).all():
            reason = f"{letters(rest[1])} cover the same ground as {letters(rest[0])}"
            return [*settled, _Step((*rest[0], *rest[1]), "reorganization", reason)]
    return steps


def _same_ends(old: list[int], new: list[int], shapes: Objects) -> list[_Step]:
    """As where the junction of two lines has moved far along them."""
    before, after = shapely.boundary(shapes[old]), shapely.boundary(shapes[new])
    meet = shapely.distance(before[:, None], after) <= LINE_WIDTH / 2
    if not ((meet.sum(axis=0) == 1).all() and (meet.sum(axis=1) == 1).all()):
        return []
    pairs = zip(old, meet.argmax(axis=1).tolist(), strict=True)
    return [_Step((each, new[other]), "ends", "share an end") for each, other in pairs]


def _left(members: Sequence[int], steps: list[_Step]) -> list[int]:
    taken = {each for step in steps for each in step.part}
    return [each for each in members if each not in taken]


def _joined(steps: list[_Step]) -> Proposal:
    """Pairs that have one reason share a sentence."""
    steps = sorted(steps, key=lambda step: min(step.part))
    pairs = defaultdict(list)
    for step in steps:
        if len(step.part) == 2:
            pairs[step.reason].append(step.part)
    reasons = [
        f"{letters(own[0]) if len(own) == 1 else f'{len(own)} pairs'} {reason}"
        for reason, own in pairs.items()
    ]
    reasons += [step.reason for step in steps if len(step.part) != 2]
    parts = tuple(tuple(sorted(step.part)) for step in steps)
    lasting = tuple(each for step in steps for each in step.lasting)
    return Proposal(parts, "; ".join(reasons), frozenset(step.kind for step in steps), lasting)


def _bare(text: str) -> tuple[str, ...]:
    """Its numbers and the letters between them, so that "1/2" is not "12"."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    pieces = (
        piece.lstrip("0") or "0"
        if piece.isdecimal()
        else "".join(c for c in piece if unicodedata.category(c)[0] in "LM")
        for piece in re.split(r"(\d+)", plain)
    )
    return tuple(filter(None, pieces))


def _renumbered(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether two values differ in their numbers, and in nothing else."""
    forms = [["#" if piece.isdecimal() else piece for piece in value] for value in (one, other)]
    return one != other and forms[0] == forms[1]
