"""Reading a crosswalk that a user gives, ours or anyone's: its links and weights are checked."""

import re
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine, objects, sort_order
from ..data.digest import content_digest, mix, text_hashes
from ..data.errors import FeatureIdentityError
from ..data.figures import numbers
from ..data.table import Column, Table
from ..vintage.event_names import AMBIGUOUS, CHANGED, RETAINED, RETIRED
from .columns import (
    AMOUNT,
    BY_LENGTH,
    NO_CODE,
    NO_WEIGHT,
    OUTSIDE,
    PART_OF,
    SAME_GROUND,
    WEIGHTED_BY,
)
from .join_codes import find_codes
from .link_weights import checked_weights, refuse

_SHORTENED = re.compile(r"[1-9]([.,][0-9]+)?E\+[12][0-9]")  # a long code, by a spreadsheet
_OLD_ID, _NEW_ID = "predecessor_id", "successor_id"
_ENOUGH_ZONES = 3
_MOST_USUAL = 0.1  # a median above this share is no difference of drawing
_TIMES_USUAL = 5


@dataclass(frozen=True, eq=False)
class Links:
    """A link for each predecessor and successor that a crosswalk pairs, sorted by both."""

    predecessors: Objects  # their codes, sorted
    successors: Objects
    held: Objects  # per predecessor, the reason why it cannot be moved at all, or ""
    part_of: Ints  # per predecessor, the one that it makes up together with others, or -1
    predecessor: Ints  # per link, its place among the predecessors
    successor: Ints  # -1 for a share that goes nowhere
    reason: Objects  # why it does, where it does
    weight: Floats  # sums to 1 over a predecessor that is not held
    shared_area: Floats | None  # in proportion, among the links to one successor; None if unknown
    amount: Floats | None  # how much of a weight layer goes along it; None without one
    inflow: Ints  # how many links lead to its successor
    kept: Mask  # whether its two ends are the same feature
    lost_ground: Mask  # whether part of the predecessor went where no link says
    gained_ground: Mask  # whether part of the successor came from where no link says
    uncovered: Mask  # in a crosswalk of ground, whether part of the successor is in no source
    of_lines: bool  # whether it was built from lines, so that `shared_area` is a share of length

    def digest(self) -> str:
        """Of each link's two codes, its weight, its area and its amount."""
        old = text_hashes(self.predecessors)[self.predecessor]
        new = np.append(text_hashes(self.successors), np.uint64(0))[self.successor]
        hashes = mix(old) + new
        for values in (self.weight, self.shared_area, self.amount):
            hashes = hashes if values is None else mix(hashes) + values.view(np.uint64)
        return content_digest(hashes)


def read_crosswalk(
    crosswalk: Table,
    identifier: Column,
    from_field: str,
    to_field: str,
    weight_field: str | None,
    scale: bool,
    needs_weights: bool,
) -> tuple[Links, Ints]:
    """The links, and for each row of a table's `identifier` its predecessor, or -1.

    Rows with a blank `from_field` are left out. The weights default to `weight`, if any.
    """
    old, new = crosswalk.require([from_field, to_field])
    if old is new:
        raise FeatureIdentityError(
            "PARAMETER_INVALID", f'FROM_FIELD and TO_FIELD are both "{old.name}". Name two fields.'
        )
    backward = old.name.casefold().startswith("successor_")
    given = _numbers(_weight_column(crosswalk, weight_field, backward), old, shares=not scale)
    ratios = {name: _numbers(crosswalk.find(name), old) for name in ("old_to_new", "new_to_old")}
    of_old, of_new = list(ratios.values())[:: -1 if backward else 1]
    of_ground = crosswalk.find(WEIGHTED_BY.name) is not None
    amount = _numbers(crosswalk.find(AMOUNT.name) if of_ground else None, old)

    # Numbers are read first, so that a fault names the file's own row.
    rows = sort_order(old.text.ranks(), new.text.ranks(), given, of_new, of_old)
    rows = rows[~old.text.blank[rows]]
    crosswalk, given, of_old, of_new = crosswalk.take(rows), given[rows], of_old[rows], of_new[rows]
    amount = amount[rows]
    predecessors, predecessor = _coded(crosswalk[old.name])
    successors, successor = _coded(crosswalk[new.name])
    places = find_codes(identifier, predecessors, "INPUT")
    names, link = predecessors[predecessor], combine(predecessor, successor)
    first = np.unique(link, return_index=True)[1]
    fan_out = np.bincount(predecessor[first], minlength=len(predecessors))

    def per_link(values: Floats | Mask) -> Floats:
        return np.bincount(link, values, len(first)).astype(float)

    def per_predecessor(values: Floats | Mask) -> Floats:
        return np.bincount(predecessor, values, len(predecessors)).astype(float)

    # Where the codes are not the identifiers, one code may stand for several features.
    event = _texts(crosswalk, "event")
    old_id, new_id = (crosswalk.find(n) for n in (_OLD_ID, _NEW_ID)[:: -1 if backward else 1])
    features = np.ones(len(predecessors))
    if old_id is not None:
        distinct = np.unique(combine(predecessor, old_id.text.codes), return_index=True)[1]
        features = np.bincount(predecessor[distinct], minlength=len(predecessors)).astype(float)
    ambiguous = (per_predecessor(event == AMBIGUOUS) > 0) | (features > 1) & (fan_out > 1)
    settled = ~ambiguous[predecessor]

    # A lookup of finer zones repeats a pair. Ours never does.
    repeats = np.bincount(link)[link]
    if old_id is not None and new_id is not None:
        own = combine(old_id.text.codes, new_id.text.codes)
        refuse(names[settled & (np.bincount(own)[own] > 1)], "has the same link twice for")
    guessed = np.isnan(given) & ((fan_out[predecessor] == 1) | (not needs_weights))
    weight = np.where(guessed, 1 / fan_out[predecessor] / repeats, given / features[predecessor])
    # A country's lookup may be unfit far from the table's region. A fault in ours is damage.
    ours = old_id is not None
    needed = ~ambiguous & (ours | np.isin(np.arange(len(predecessors)), places))
    weight = checked_weights(weight * settled, predecessor, predecessors, needed, scale, ours)
    total = per_predecessor(weight)
    refuse(names[of_new < 0], "has a negative new_to_old for")
    weightless = (total == 0) & ((fan_out > 1) | (not scale))
    held = np.select([ambiguous, weightless], [AMBIGUOUS, NO_WEIGHT], "")
    total = total[predecessor[first]]
    share = np.divide(per_link(weight), total, out=np.ones(len(first)), where=total > 0)

    # A link without a ratio, such as an absorbed duplicate's, has no area of its own.
    has_ratios = crosswalk.find("old_to_new" if backward else "new_to_old") is not None
    area = per_link(np.nan_to_num(of_new)) if has_ratios else per_link(weight) if scale else None

    # What was annexed or detached has links of its own, which make up the whole.
    changed = event == CHANGED
    same = _same_ground(np.maximum(of_old, of_new)[changed | (event == RETAINED)])
    lost = changed & (of_old < same) & (per_predecessor(np.nan_to_num(of_old))[predecessor] < same)
    unfilled = np.bincount(successor + 1, np.nan_to_num(of_new))[successor + 1] < same
    gained = changed & (of_new < same) & unfilled

    fan_in = np.bincount(successor[first] + 1)[successor + 1]
    reason = np.full(len(link), OUTSIDE if of_ground else RETIRED, object)
    if new_id is not None:
        reason[~new_id.text.blank] = NO_CODE
    if old_id is not None and new_id is not None and not of_ground:
        kept = old_id.text.values() == new_id.text.values()
    else:  # the same code may be on other ground
        kept = (names == crosswalk[new.name].text.values()) & (fan_out[predecessor] * fan_in == 1)
    links = Links(
        predecessors,
        successors,
        held.astype(object),
        _wholes(None if backward else crosswalk.find(PART_OF.name), old_id, predecessor),
        predecessor[first],
        successor[first],
        np.where(per_link(reason == NO_CODE) > 0, NO_CODE, reason[first]),
        share,
        area,
        per_link(np.nan_to_num(amount)) if (amount > 0).any() else None,
        fan_in[first],
        per_link(~kept) == 0,
        per_link(lost) > 0,
        per_link(gained) > 0,
        unfilled[first] & of_ground & has_ratios,
        has_ratios and BY_LENGTH in _texts(crosswalk, WEIGHTED_BY.name),
    )
    return links, places


def _wholes(part_of: Column | None, ids: Column | None, predecessor: Ints) -> Ints:
    """For each predecessor, the one whose identifier is in its `part_of`, or -1."""
    wholes = np.full(predecessor.max(initial=-1) + 1, -1)
    if part_of is not None and ids is not None and len(part_of.text.distinct):
        places = find_codes(part_of, ids.text.distinct, "CROSSWALK")
        of_id = np.full(len(ids.text.distinct) + 1, -1)
        of_id[ids.text.codes] = predecessor
        wholes[predecessor] = np.where(places < 0, -1, of_id[places])
    return wholes


def _same_ground(ratios: Floats) -> float:
    """The share of its area that a lasting feature keeps if its border was only drawn anew.

    `ratios` has the larger of each one's two. A border that moves leaves one of them at 1, whereas
    one that is drawn anew both gives and takes a little.
    """
    ratios = ratios[~np.isnan(ratios)]
    usual = 1 - float(np.median(ratios)) if len(ratios) >= _ENOUGH_ZONES else 0.0
    return SAME_GROUND if usual > _MOST_USUAL else min(SAME_GROUND, 1 - _TIMES_USUAL * usual)


def _weight_column(crosswalk: Table, name: str | None, backward: bool) -> Column | None:
    """`weight` shares out a predecessor, so it says nothing of the way back."""
    if name and not (backward and name.casefold() == "weight"):
        return crosswalk[name]
    if backward and (name or crosswalk.find(WEIGHTED_BY.name) is not None):
        raise FeatureIdentityError(
            "CROSSWALK_INVALID",
            'The "weight" of CROSSWALK leads from predecessors to successors, and not back. Make '
            "the crosswalk the other way round or, to share by area, set WEIGHT_FIELD to "
            "new_to_old.",
        )
    return None if backward else crosswalk.find("weight")


def _coded(column: Column) -> tuple[Objects, Ints]:
    """The distinct codes, sorted, and each row's place among them, or -1."""
    places = column.text.ranks()
    found, first = np.unique(places, return_index=True)
    codes = column.text.values(first[found >= 0])
    refuse(
        objects(filter(_SHORTENED.fullmatch, codes)),
        f'has codes in "{column.name}" that a spreadsheet has rounded:',
        "Give it as it was written. In a spreadsheet, import its codes as text.",
    )
    return codes, places


def _numbers(column: Column | None, codes: Column, shares: bool = True) -> Floats:
    """In `shares`, the point of 1.000 cannot stand for thousands."""
    return np.full(len(codes), np.nan) if column is None else numbers(column, "CROSSWALK", shares)


def _texts(crosswalk: Table, name: str) -> Objects:
    column = crosswalk.find(name)
    if column is None:
        return np.full(len(crosswalk), "", object)
    return column.text.map(str.casefold).values()
