"""How the geometry of two vintages is compared. Polygons, lines and points each do it their way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ...data.arrays import Floats, Ints, Mask, Objects
from ...geometry.box_search import overlapping_boxes
from ..event_names import BY_OVERLAP
from ..features import Features
from ..settings.options import MatchOptions

DIGITS = 9  # shares are rounded, so that float noise never decides at exactly one half
NEAR_MISS = 5  # times MATCH_DISTANCE, within which a leftover may have moved
MIN_SAMPLE = 30  # features or pairs, to say anything about a whole layer


def rounded(shares: Floats | float) -> Floats:
    return np.asarray(np.round(shares, DIGITS))


@dataclass(frozen=True, eq=False)
class Pairs:
    """Features of the two vintages, and the share of each that the other covers."""

    old: Ints
    new: Ints
    old_to_new: Floats
    new_to_old: Floats

    @classmethod
    def apart(cls, old: Ints, new: Ints) -> "Pairs":
        return cls(old, new, np.zeros(len(old)), np.zeros(len(old)))

    @classmethod
    def none(cls) -> "Pairs":
        return cls.apart(np.empty(0, np.int64), np.empty(0, np.int64))

    @classmethod
    def joined(cls, parts: Iterable["Pairs"]) -> "Pairs":
        """In the order of `old`, then `new`."""
        columns = [(p.old, p.new, p.old_to_new, p.new_to_old) for p in (cls.none(), *parts)]
        pairs = cls(*map(np.concatenate, zip(*columns, strict=True)))
        return pairs.take(np.argsort(pair_codes(pairs.old, pairs.new), kind="stable"))

    def __len__(self) -> int:
        return len(self.old)

    def take(self, rows: Ints | Mask) -> "Pairs":
        return Pairs(self.old[rows], self.new[rows], self.old_to_new[rows], self.new_to_old[rows])

    def both_ways(self) -> tuple[Ints, Ints, Floats]:
        """Each pair from either end: a feature, the other, and the share of the first covered."""
        return (
            np.concatenate([self.old, self.new]),
            np.concatenate([self.new, self.old]),
            np.concatenate([self.old_to_new, self.new_to_old]),
        )

    def look_up(self, old: Ints, new: Ints) -> tuple[Floats, Floats]:
        """Both ratios, or 0 for a pair that is not among these, which must be in order."""
        codes, wanted = np.append(pair_codes(self.old, self.new), 2**62), pair_codes(old, new)
        places = np.searchsorted(codes, wanted)
        places[codes[places] != wanted] = len(self)
        return np.append(self.old_to_new, 0.0)[places], np.append(self.new_to_old, 0.0)[places]


def pair_codes(first: Ints, second: Ints) -> Ints:
    return first.astype(np.int64) << 31 | second


class Measure(ABC):
    """Features of one vintage with the same geometry form a **stack**, named by its first feature.

    Pairs are found between stacks, so a stack of any height costs what one feature does. A
    feature that is alone is a stack of one.
    """

    decided_by = BY_OVERLAP
    has_ratios = True

    def __init__(self, features: Features, options: MatchOptions) -> None:
        self.features, self.options = features, options

    def _each(self, function: Callable[[Objects], np.ndarray]) -> np.ndarray:
        return self.features.gathered(lambda delivery: delivery.shapes.each(function))

    @property
    @abstractmethod
    def sizes(self) -> Floats:
        """Each feature's area or length."""

    @property
    @abstractmethod
    def partners(self) -> Pairs:
        """The stacks of which one covers more than half of the other."""

    @abstractmethod
    def touching(self, features: Ints) -> Pairs:
        """All that the stacks of these features share with the other vintage, however little."""

    @abstractmethod
    def ratios(self, old: Ints, new: Ints) -> Pairs:
        """Both ratios of the features `old[i]` and `new[i]`, whether or not they are partners."""

    @abstractmethod
    def covered_beyond(self, features: Ints, share: float) -> Mask:
        """Whether the other vintage, all together, covers more than this share of each."""

    @abstractmethod
    def overlap_among_parts(self, wholes: Ints, parts: Ints) -> Floats:
        """The share of each part that lies where another part of the same whole does."""

    @property
    def tolerance(self) -> float:
        return self.options.tolerance or 0.0

    @cached_property
    def search_distance(self) -> float:
        """As given; else the typical extent of a feature, and at least that of a near miss."""
        if self.options.search_distance is not None:
            return self.options.search_distance
        return float(f"{max(self._typical_reach(), NEAR_MISS * self.options.match_distance):.3g}")

    def _typical_reach(self) -> float:
        extents = self.extents(self.stacks_of()[0])
        return float(np.median(extents)) if len(extents) else 0.0

    @cached_property
    def positions(self) -> Floats:
        """The middle of each one's bounding box, in the run's units; NaN where it has none."""
        bounds = self.features.bounds
        return np.asarray((bounds[:, :2] + bounds[:, 2:]) / 2)

    def extents(self, features: Ints) -> Floats:
        """The diagonal of each one's bounding box."""
        bounds = self.features.bounds[features]
        return np.asarray(np.hypot(*(bounds[:, 2:] - bounds[:, :2]).T))

    def distances(self, old: Ints, new: Ints) -> Floats:
        """Between the features `old[i]` and `new[i]`; infinite where one has no geometry."""
        shapes = self.features.geometries
        return np.asarray(np.nan_to_num(shapely.distance(shapes[old], shapes[new]), nan=np.inf))

    def around(self, old: Ints, new: Ints, distance: float) -> Pairs:
        """Of these features, the pairs within the distance, and maybe some a little further."""
        boxes = self.features.bounds
        widened = boxes[old] + np.array([-1, -1, 1, 1]) * distance
        return Pairs.joined(
            overlapping_boxes(widened, boxes[new], lambda a, b: Pairs.apart(old[a], new[b]))
        )

    def all_around(self, old: Ints, new: Ints, distance: float) -> Pairs:
        """Like `around`, but the other end of a pair may be any stack of its vintage."""
        all_old, all_new = self.stacks_of()
        sought = ((old, all_new), (np.setdiff1d(all_old, old), new))
        return Pairs.joined(self.around(*ends, distance) for ends in sought)

    @property
    def most_cover(self) -> float:
        """The share of a created or retired feature that the other vintage may cover."""
        strict = float(rounded(1 - self.options.part_of_ratio))
        return strict if self.options.loose_ratio is None else 0.5

    def in_same_place(self, pairs: Pairs) -> Mask:
        """Whether the two have the same geometry, as far as the vintages' accuracy tells."""
        bar = self.options.retained_ratio
        old = self.reaches(pairs.old_to_new, bar, pairs.old)
        return old & self.reaches(pairs.new_to_old, bar, pairs.new)

    def slack(self, features: Ints) -> Floats:
        """By how much the tolerance lowers the bars for these features."""
        return np.zeros(len(features))

    def reaches(self, shares: Floats, bar: float, features: Ints) -> Mask:
        return np.asarray(rounded(shares) >= rounded(bar - self.slack(features)))

    def is_retained(self, pairs: Pairs) -> Mask:
        """The test for `retained`."""
        return np.minimum(pairs.old_to_new, pairs.new_to_old) >= self.options.retained_ratio

    def keeps_identifier(self, pairs: Pairs) -> Mask:
        """The test for `changed`."""
        bar = self.options.changed_ratio
        old = self.reaches(pairs.old_to_new, bar, pairs.old)
        return old & self.reaches(pairs.new_to_old, bar, pairs.new)

    def near_misses(self, features: Ints) -> Pairs:
        """Stacks of these features that are no partners, yet too close to be called unrelated."""
        return Pairs.none()

    @cached_property
    def mutual(self) -> Pairs:
        """The pairs that would be one feature if the two vintages were drawn alike."""
        partners = self.partners
        return partners.take(np.minimum(partners.old_to_new, partners.new_to_old) > 0.5)

    def displacements(self, pairs: Pairs) -> Floats:
        old, new = (
            shapely.get_coordinates(shapely.centroid(self.features.geometries[ends]))
            for ends in (pairs.old, pairs.new)
        )
        return np.asarray(new - old)

    def identical(self, first: Ints, second: Ints) -> Mask:
        """A hash tells the source's vertices, but not its CRS nor how they are cut into parts."""
        features = self.features
        equal = features.shape_hashes[first] == features.shape_hashes[second]
        first, second = first[equal], second[equal]
        same_place = (features.bounds[first] == features.bounds[second]).all(axis=1)
        equal[equal] = same_place & np.isclose(self.sizes[first], self.sizes[second], 1e-10, 0)
        return np.asarray(equal)

    @cached_property
    def stacks(self) -> Ints:
        """Each feature's stack."""
        return self._equal_geometries()

    @cached_property
    def stacked(self) -> Mask:
        """Whether each feature shares its stack with another."""
        return np.asarray(np.bincount(self.stacks)[self.stacks] > 1)

    def _equal_geometries(self) -> Ints:
        """The canonical order puts them next to each other."""
        numbers = np.arange(len(self.features))
        repeats = np.zeros(len(numbers), bool)
        repeats[1:] = self.identical(numbers[1:], numbers[:-1])
        repeats &= self.features.usable & (numbers != self.features.first_new)
        return np.maximum.accumulate(np.where(repeats, 0, numbers))

    def stacks_of(self, features: Ints | slice = slice(None)) -> tuple[Ints, Ints]:
        """The previous and the current stacks that these features are in."""
        taken = np.zeros(len(self.features), bool)
        taken[self.stacks[features]] = True
        stacks = np.flatnonzero(taken & self.features.usable)
        return stacks[stacks < self.features.first_new], stacks[stacks >= self.features.first_new]

    def involving(self, pairs: Pairs, features: Ints) -> Pairs:
        wanted = np.zeros(len(self.features), bool)
        wanted[self.stacks[features]] = True
        return pairs.take(wanted[pairs.old] | wanted[pairs.new])
