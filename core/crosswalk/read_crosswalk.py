"""Reading a crosswalk that a user gives: its links and weights are checked."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Floats, Ints, Mask, Objects, combine
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..data.spreadsheet import as_spreadsheet_number, numbers, require_headed
from ..data.table import Table
from ..data.text import apply
from ..register.history import texts
from ..register.stored_links import in_order
from ..vintage.events import AMBIGUOUS

_ROUNDING = 0.02  # a spreadsheet may have kept two decimals of each weight
_ZERO_LED = re.compile(r"0[0-9]+")
_ZERO_TAILED = re.compile(r"[0-9]+[.,][0-9]*[1-9]0+")  # parcel 12.10 is not parcel 12.1


@dataclass(frozen=True, eq=False)
class Links:
    """The links that have a predecessor, sorted by it."""

    predecessors: Objects  # each once
    ambiguous: Mask  # per predecessor
    predecessor: Ints  # per link, its place among the predecessors
    successor: Objects  # "" for a share that was retired
    weight: Floats
    shared_area: Floats  # in proportion to the shared area, among the links to one successor

    @classmethod
    def read(cls, crosswalk: Table, for_sums: bool, for_means: bool) -> "Links":
        require_headed(crosswalk, ["predecessor_id", "successor_id"])
        links = in_order(crosswalk.take(~crosswalk["predecessor_id"].text.blank))
        _require_one_step(links)
        old, new = texts(links, "predecessor_id"), texts(links, "successor_id")
        predecessor = links["predecessor_id"].text.ranks()
        predecessors = old[np.unique(predecessor, return_index=True)[1]]
        ambiguous = np.zeros(len(predecessors), bool)
        if links.find("event") is not None:
            ambiguous[predecessor[apply(str.casefold, texts(links, "event")) == AMBIGUOUS]] = True
        settled = ~ambiguous[predecessor]
        codes = links["successor_id"].text.codes
        pairs = combine(predecessor, codes)
        _refuse(old[settled & (np.bincount(pairs)[pairs] > 1)], "has the same link twice for")

        weight, shared_area = (_shares(crosswalk, name) for name in ("weight", "new_to_old"))
        fan_out = np.bincount(predecessor)[predecessor]
        weight = np.where(np.isnan(weight) & ((fan_out == 1) | (not for_sums)), 1 / fan_out, weight)
        _refuse(old[settled & ~(weight >= 0)], "has a missing or negative weight for")
        total = np.bincount(predecessor, np.nan_to_num(weight))[predecessor]
        off = settled & ~(abs(total - 1) <= _ROUNDING)
        _refuse(old[off], "has weights that do not add up to 1 for")
        if for_means and (np.bincount(codes[codes >= 0]) > 1).any():
            crosswalk.require(["new_to_old"])
        _refuse(old[shared_area < 0], "has a negative new_to_old for")
        weight = weight / np.where(settled, total, 1.0)
        # A link without a ratio, such as an absorbed duplicate's, has no area of its own.
        return cls(predecessors, ambiguous, predecessor, new, weight, np.nan_to_num(shared_area))

    def places(self, ids: Objects) -> Ints:
        """Each identifier's place among the predecessors, or -1."""
        exact = {name: place for place, name in enumerate(self.predecessors.tolist())}
        places = apply(lambda name: exact.get(name, -1), ids).astype(int)
        unknown = np.flatnonzero((places < 0) & (ids != ""))
        unmatched = [row for row in unknown if not _ZERO_TAILED.fullmatch(ids[row])]
        alike = defaultdict(list)
        for name, place in exact.items() if unmatched else ():
            alike[as_spreadsheet_number(name)].append(place)
        near = [row for row in unmatched if len(alike[as_spreadsheet_number(ids[row])]) == 1]
        if not near:
            return places
        if not any(map(_ZERO_LED.fullmatch, ids)):
            places[near] = [alike[as_spreadsheet_number(name)][0] for name in ids[near]]
            warn(
                "Some identifiers in INPUT were saved as numbers. They were matched by value, "
                f'such as "{ids[near[0]][:80]}" with "{self.predecessors[places[near[0]]][:80]}".'
            )
        elif not any(map(_ZERO_LED.fullmatch, self.predecessors)):
            _refuse(ids[near], "has lost the leading zeros of")
        return places


def _shares(crosswalk: Table, name: str) -> Floats:
    """In the links' order. They are read first, so that a fault names the file's own row."""
    column, (old, new) = crosswalk.find(name), crosswalk.require(["predecessor_id", "successor_id"])
    values = np.full(len(crosswalk), np.nan) if column is None else numbers(column, "CROSSWALK")
    order = np.lexsort([new.text.ranks(), old.text.ranks()])
    return values[order[~old.text.blank[order]]]


def _require_one_step(crosswalk: Table) -> None:
    for column in filter(None, map(crosswalk.find, ("from_vintage", "to_vintage"))):
        found = sorted(set(column.text.values()) - {""})
        if len(found) > 1:
            raise FeatureIdentityError(
                "CROSSWALK_INVALID",
                f"CROSSWALK holds several steps: its {column.name} is {some_of(found)}. Compose "
                "the crosswalk between the two vintages that you need, and give that.",
            )


def _refuse(ids: Objects, fault: str) -> None:
    if len(ids):
        raise FeatureIdentityError(
            "CROSSWALK_INVALID",
            f"CROSSWALK {fault} {some_of(sorted(set(ids)))}. Give the whole crosswalk as it was "
            "written. In a spreadsheet, import its identifiers as text.",
        )
