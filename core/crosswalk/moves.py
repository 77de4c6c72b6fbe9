"""A table's values on their way along the links: sums, means, categories and bounds."""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Floats, Ints, Mask, combine, matching_rows, sort_order
from ..data.table import Column
from .columns import UNKNOWN
from .read import Links

_TINY = 1e-12  # makes a plain mean where the links have no area in common


@dataclass(frozen=True, eq=False)
class Moves:
    """A move takes one input row along one link, to one output row.

    The methods take a value for each input row, and give one for each output row. NaN is blank.
    """

    links: Links
    row: Ints
    link: Ints
    output: Ints
    first: Ints  # per output row, one of its moves. Output rows are sorted by successor and group
    lost: Floats  # per input row, the share that reaches no output row
    reason: np.ndarray  # per input row, why

    @classmethod
    def of(cls, links: Links, places: Ints, groups: Ints) -> "Moves":
        """`places` has each input row's predecessor or -1, and `groups` the rank of its group."""
        reason = np.append(links.held, np.array([UNKNOWN], object))[places]
        lost = (reason != "").astype(float)
        row, link = matching_rows(np.where(lost, -1, places), links.predecessor)
        ends = links.successor[link] < 0
        lost[row[ends]], reason[row[ends]] = links.weight[link[ends]], links.reason[link[ends]]
        row, link = row[~ends], link[~ends]
        output = combine(links.successor[link], groups[row])
        return cls(links, row, link, output, np.unique(output, return_index=True)[1], lost, reason)

    def __len__(self) -> int:
        return len(self.first)

    @property
    def successor(self) -> Ints:
        """Of each output row."""
        return self.links.successor[self.link[self.first]]

    @property
    def weight(self) -> Floats:
        """Of each move."""
        return self.links.weight[self.link]

    def any(self, moves: Mask) -> Mask:
        """Whether any of these moves leads to each output row."""
        return np.bincount(self.output[moves], minlength=len(self)) > 0

    def sums(self, values: Floats) -> Floats:
        return self._added(values[self.row] * self.weight)

    def bounds(self, values: Floats) -> tuple[Floats, Floats]:
        """The least and the most that `sums` can be, wherever things lie in their predecessors.

        The most is unknown where a successor has gained ground that no link accounts for.
        """
        links, amounts = self.links, values[self.row]
        whole = (np.bincount(links.predecessor)[links.predecessor] == 1) & ~links.lost_ground
        low, high = (
            self._added(np.where(whole[self.link], amounts, extreme(amounts, 0)))
            for extreme in (np.minimum, np.maximum)
        )
        return low, np.where(self.any(links.gained_ground[self.link]), np.nan, high)

    def margins(self, margins: Floats, values: Floats) -> Floats:
        """The margin of error of each sum. It is unknown if that of any of its figures is."""
        counted = ~np.isnan(values[self.row]) & (self.weight > 0)
        squares = np.where(counted, (margins[self.row] * self.weight) ** 2, values[self.row] * 0)
        return np.where(self.any(counted & np.isnan(squares)), np.nan, self._added(squares) ** 0.5)

    def means(self, values: Floats, weights: Floats | None, by_amount: bool = False) -> Floats:
        """By the share of each row's `weights` that arrives, else by each link's amount or area."""
        amounts = values[self.row]
        if weights is None:
            counts = self._areas(~np.isnan(amounts), self.links.amount if by_amount else None)
        else:
            counts = np.where(np.isnan(amounts), np.nan, weights[self.row] * self.weight)
        with np.errstate(invalid="ignore"):
            return self._added(amounts * (counts / self._added(counts)[self.output]))

    def joined(self) -> Mask:
        """The output rows to which something comes along more than one link."""
        return self._links_taken(self.weight > 0) > 1

    def category(self, column: Column) -> Column:
        """The value with the largest shared area. Of equals, the first in order.

        A line gets none if under half of it is covered: most of it has no such value.
        """
        values = column.ranks()[self.row]
        known = np.flatnonzero(values >= 0)
        pair = combine(self.output[known], values[known])
        first = known[np.unique(pair, return_index=True)[1]]
        areas = self._areas(values >= 0)
        shares = (
            added(areas[known], pair, len(first)) / self._added(areas)[self.output[first]]
        ).round(9)
        first = first[sort_order(self.output[first], -shares, values[first])]
        if self.links.of_lines:
            first = first[self._added(areas)[self.output[first]].round(6) >= 0.5]
        return self.picked(column, first[np.unique(self.output[first], return_index=True)[1]])

    def lasting(self, column: Column) -> Column:
        """A value stays with a feature that kept its identifier, if its rows agree."""
        return self._common(column, self.links.kept[self.link])

    def agreed(self, column: Column) -> Column:
        """The value that all the rows bring which have one. Where they differ, NULL."""
        return self._common(column, ~column.text.blank[self.row])

    def _common(self, column: Column, moves: Mask) -> Column:
        taken = np.flatnonzero(moves)
        pairs = combine(self.output[taken], column.text.codes[self.row[taken]])
        first = taken[np.unique(pairs, return_index=True)[1]]
        return self.picked(column, first[np.bincount(self.output[first])[self.output[first]] == 1])

    def picked(self, column: Column, moves: Ints) -> Column:
        """The value that each of these moves brings, and NULL in the other output rows."""
        picked = Column.filled(column.field, None, len(self))
        picked.values[self.output[moves]] = column.values[self.row[moves]]
        picked.null[self.output[moves]] = column.null[self.row[moves]]
        return picked

    def lack_a_predecessor(self) -> Mask:
        """The output rows that have a link along which no input row came."""
        taken = self._links_taken(np.ones(len(self.link), bool))
        return np.asarray(taken < self.links.inflow[self.link[self.first]])

    def _links_taken(self, moves: Mask) -> Ints:
        """How many links these moves take to each output row."""
        output = self.output[moves]
        used = np.unique(combine(output, self.link[moves]), return_index=True)[1]
        return np.bincount(output[used], minlength=len(self))

    def _areas(self, known: Mask, area: Floats | None = None) -> Floats:
        """Per move, NaN if not `known`. A link counts by its area, however many rows take it."""
        if area is None:
            area = self.links.weight if self.links.shared_area is None else self.links.shared_area
        alike = combine(self.output, self.link)
        rows = np.where(known, np.bincount(alike, known)[alike], np.nan)
        return np.asarray((area[self.link] + _TINY) / rows)

    def _added(self, amounts: Floats) -> Floats:
        return added(amounts, self.output, len(self))


def added(amounts: Floats, groups: Ints, count: int) -> Floats:
    """The sum of each group, NaN if it has only NaN. It is made in one order, however rows came."""
    known = np.flatnonzero(~np.isnan(amounts))
    known = known[np.argsort(amounts[known])]
    totals = np.bincount(groups[known], amounts[known], count)
    return np.where(np.bincount(groups[known], minlength=count), totals, np.nan)
