"""Points are measured by distance. Within `MATCH_DISTANCE` one counts as covering the other."""

from functools import cached_property

import numpy as np
import shapely

from ...data.arrays import Floats, Ints, Mask, combine, factorize
from ...geometry.box_search import check_pair_count
from ...geometry.point_grid import Grid
from ...geometry.working_crs import WorkingCrs
from ..event_names import BY_PROXIMITY
from ..features import Features
from ..settings.options import MatchOptions
from .base import MIN_SAMPLE, NEAR_MISS, Measure, Pairs

DEFAULT_TOLERANCE = 0.01  # metres
_CROWD = 8  # positions in a cell an eighth of MATCH_DISTANCE wide, beyond which they are one stack
_SPACING_SAMPLE = 2000
_NOISE = 1e-7  # what rounding may add to a distance


class Points(Measure):
    decided_by = BY_PROXIMITY
    has_ratios = False

    def __init__(
        self,
        features: Features,
        options: MatchOptions,
        working_crs: WorkingCrs,
        metres_per_unit: float,
    ) -> None:
        super().__init__(features, options)
        self._working_crs, self._metres_per_unit = working_crs, metres_per_unit
        low, high = features.bounds[:, :2], features.bounds[:, 2:]
        self._xy = (low + high) / 2
        self._scattered = (low != high).any(axis=1) & features.usable  # true multipoints
        self.positions = working_crs.positions(self._xy)

    @cached_property
    def sizes(self) -> Floats:
        return np.ones(len(self.features))

    @property
    def tolerance(self) -> float:
        given = self.options.tolerance
        return DEFAULT_TOLERANCE / self._metres_per_unit if given is None else given

    @cached_property
    def stacks(self) -> Ints:
        """Points in a tight crowd count as one stack, since only keys can settle them."""
        stacks = np.arange(len(self.features))
        located = np.flatnonzero(self.features.usable)
        xy, is_new = self._xy[located], self.features.is_new[located]
        moves = np.ones(len(located), bool)
        moves[1:] = (xy[1:] != xy[:-1]).any(axis=1) | (is_new[1:] != is_new[:-1])
        places = located[moves]
        width = max(self.options.match_distance / 8, _NOISE)
        axes = [factorize(np.floor(axis / width))[0] for axis in self.positions[places].T]
        cells = combine(is_new[moves].astype(np.int8), *axes)
        crowded = np.flatnonzero(np.bincount(cells)[cells] > _CROWD)
        _, first, crowd = np.unique(cells[crowded], return_index=True, return_inverse=True)
        places[crowded] = places[crowded[first]][crowd]
        stacks[located] = places[np.cumsum(moves) - 1]
        return stacks

    @cached_property
    def _radii(self) -> Floats:
        """How far from each stack its features lie."""
        radii = np.zeros(len(self.stacks))
        others = np.flatnonzero(self.stacks != np.arange(len(self.stacks)))
        np.maximum.at(radii, self.stacks[others], self._gaps(others, self.stacks[others]))
        return radii

    def _gaps(self, first: Ints, second: Ints) -> Floats:
        return self._working_crs.distances(self._xy[first], self._xy[second])

    def distances(self, old: Ints, new: Ints) -> Floats:
        """Between multipoints, how far the point that moved most has gone."""
        distances = self._gaps(old, new)
        usable = self.features.usable[old] & self.features.usable[new]
        if (several := usable & (self._scattered[old] | self._scattered[new])).any():
            shapes = self.features.geometries
            distances[several] = shapely.hausdorff_distance(
                shapes[old[several]], shapes[new[several]]
            )
        return np.where(usable, distances - _NOISE, np.inf)

    def _within(self, old: Ints, new: Ints, distance: float, share: float = 0.0) -> Pairs:
        if not len(old) or not len(new):
            return Pairs.none()
        stacks, radii = np.append(old, new), self._radii
        grid = Grid(self.positions[stacks], distance + radii[old].max() + radii[new].max())
        check_pair_count(grid.candidate_count, len(stacks))
        found = []
        for left, right in grid.pairs(share):
            across = (left < len(old)) & (right >= len(old))
            left, right = stacks[left[across]], stacks[right[across]]
            near = self._gaps(left, right) <= distance + radii[left] + radii[right] + _NOISE
            found.append(Pairs(left[near], right[near], *np.ones((2, near.sum()))))
        return Pairs.joined(found)

    @cached_property
    def partners(self) -> Pairs:
        return self._within(*self.stacks_of(), self.options.match_distance, share=0.8)

    def around(self, old: Ints, new: Ints, distance: float) -> Pairs:
        return self._within(old, new, distance)

    def _typical_reach(self) -> float:
        """Half the way to the next point, beyond which a place says little."""
        old = self.stacks_of()[0]
        if len(old) < MIN_SAMPLE:
            return 0.0
        points = shapely.points(self._xy[old])
        step = -(-len(old) // _SPACING_SAMPLE)
        own, nearest = shapely.STRtree(points).query_nearest(points[::step], exclusive=True)
        return float(np.median(self._gaps(old[::step][own], old[nearest]))) / 2 if len(own) else 0.0

    def in_same_place(self, pairs: Pairs) -> Mask:
        return self.is_retained(pairs)

    def near_misses(self, features: Ints) -> Pairs:
        return self._within(*self.stacks_of(features), NEAR_MISS * self.options.match_distance)

    def touching(self, features: Ints) -> Pairs:
        return self.involving(self.partners, features)

    def ratios(self, old: Ints, new: Ints) -> Pairs:
        near = (self.distances(old, new) <= self.options.match_distance).astype(float)
        return Pairs(old, new, near, near.copy())

    def covered_beyond(self, features: Ints, share: float) -> Mask:
        """Never: a point that is surely linked does not make its neighbours ambiguous."""
        return np.zeros(len(features), bool)

    def overlap_among_parts(self, wholes: Ints, parts: Ints) -> Floats:
        """A point has no parts: several candidates all claim the whole of it."""
        return np.ones(len(parts))

    def is_retained(self, pairs: Pairs) -> Mask:
        return self.distances(pairs.old, pairs.new) <= self.tolerance

    def keeps_identifier(self, pairs: Pairs) -> Mask:
        return self.distances(pairs.old, pairs.new) <= self.options.match_distance

    @cached_property
    def mutual(self) -> Pairs:
        """Each other's nearest. A shift a little over MATCH_DISTANCE shows in the near misses."""
        alone = np.isin(self.stacks, self.partners.both_ways()[0], invert=True)
        pairs = Pairs.joined([self.partners, self.near_misses(np.flatnonzero(alone))])
        gaps = self._gaps(pairs.old, pairs.new)
        least = np.full(len(self.stacks), np.inf)
        np.minimum.at(least, pairs.both_ways()[0], np.tile(gaps, 2))
        return pairs.take((gaps == least[pairs.old]) & (gaps == least[pairs.new]))

    def displacements(self, pairs: Pairs) -> Floats:
        start, end = self._xy[pairs.old], self._xy[pairs.new]
        if not self._working_crs.geodesic:
            return end - start
        corner = np.column_stack([end[:, 0], start[:, 1]])
        steps = [
            self._working_crs.distances(start, corner),
            self._working_crs.distances(corner, end),
        ]
        return np.asarray(np.column_stack(steps) * np.sign((end - start + 180) % 360 - 180))
