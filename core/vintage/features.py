"""The features of both vintages in one numbering: the previous ones, then the current ones.

Each vintage is in its canonical order, so nothing that works on these numbers can depend on how
the rows were stored.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.arrays import Floats, Hashes, Ints, Mask, Objects, combine, factorize, picked
from ..data.errors import FeatureIdentityError
from ..data.progress import checkpoint
from ..data.text import Coded
from ..geometry.delivery import Delivery
from ..geometry.shapes import UNUSABLE
from ..review.cases import CURRENT, PREVIOUS
from .keys import Key, key_codes
from .settings.made_anew import made_anew

KINDS = ("points", "lines", "polygons")


@dataclass(frozen=True, eq=False)
class Side:
    """One vintage: its layer, its keys and its identifiers."""

    delivery: Delivery
    key: Key
    ids: Coded  # by row; blank where a current feature brings none
    rows: Ints  # in canonical order

    @classmethod
    def of(cls, delivery: Delivery, key: Key, ids: Coded | None) -> "Side":
        blank = Coded(np.full(len(delivery), -1, np.int32), np.empty(0, object))
        return cls(delivery, key, ids or blank, canonical_order(delivery, key))

    def member_ids(self, rows: Ints) -> Objects:
        """Each row's identifier, else its `content_hash`."""
        names = self.ids.values(rows)
        blank = self.ids.codes[rows] < 0
        if blank.any():
            names[blank] = self.delivery.content_hashes(rows[blank])
        return names


@dataclass(frozen=True, eq=False)
class Features:
    """A feature is a number. Arrays "by feature" have an entry for each one of both vintages."""

    previous: Side
    current: Side
    removed_offset: tuple[float, float] | None = None  # by which the previous ones were moved
    is_key_found: bool = False  # by `set_up`, and not named by the user

    def __len__(self) -> int:
        return len(self.previous.rows) + len(self.current.rows)

    @property
    def first_new(self) -> int:
        return len(self.previous.rows)

    @cached_property
    def is_new(self) -> Mask:
        return np.arange(len(self)) >= self.first_new

    @cached_property
    def rows(self) -> Ints:
        """Each feature's row in its own layer."""
        return np.concatenate([self.previous.rows, self.current.rows])

    def joined(self, old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        """Values by feature, from values by row of each layer."""
        return np.concatenate([picked(old, self.previous.rows), picked(new, self.current.rows)])

    def gathered(self, values: Callable[[Delivery], NDArray[Any]]) -> NDArray[Any]:
        checkpoint()
        return self.joined(values(self.previous.delivery), values(self.current.delivery))

    @cached_property
    def usable(self) -> Mask:
        return self.gathered(lambda delivery: delivery.shapes.usable)

    @cached_property
    def geometries(self) -> Objects:
        return self.gathered(lambda delivery: delivery.shapes.geometries)

    @cached_property
    def bounds(self) -> Floats:
        return self.gathered(lambda delivery: delivery.shapes.bounds)

    @cached_property
    def shape_hashes(self) -> Hashes:
        return self.gathered(lambda delivery: delivery.shapes.hashes)

    @cached_property
    def keys(self) -> Ints:
        """Equal for equal source keys, in either vintage. -1 is blank."""
        codes = key_codes(self.previous.key, self.current.key, len(self))
        return self.joined(codes[: self.first_new], codes[self.first_new :])

    @cached_property
    def lasting_keys(self) -> tuple[Ints, Ints]:
        """The previous and the current feature of each key that is found once on each side."""
        return self.once_on_each_side(np.arange(len(self)), self.keys)

    def once_on_each_side(self, members: Ints, codes: Ints) -> tuple[Ints, Ints]:
        """The pairs of `members` that share a code which no other member has. -1 is no code."""
        members, codes = members[codes >= 0], codes[codes >= 0]
        is_new = self.is_new[members]
        once = (np.bincount(codes)[codes] == 2) & (np.bincount(codes, is_new)[codes] == 1)
        old, new = (members[s][np.argsort(codes[s])] for s in (once & ~is_new, once & is_new))
        return old, new

    @cached_property
    def made_anew(self) -> list[str]:
        """The fields that each export makes anew, as the current layer spells them."""
        return made_anew(self.previous.delivery.table, self.current.delivery.table)

    @cached_property
    def brings_id(self) -> Mask:
        """The current features that come with an identifier."""
        return self.joined(np.zeros(self.first_new, bool), ~self.current.ids.blank)

    def ids(self, features: Ints) -> Objects:
        """The identifiers that the features came with, or ""."""
        return self._texts(features, lambda side, rows: side.ids.values(rows))

    def member_ids(self, features: Ints) -> Objects:
        return self._texts(features, Side.member_ids)

    def key_texts(self, features: Ints) -> Objects:
        return self._texts(features, lambda side, rows: side.key.texts(rows))

    def sides(self, features: Ints) -> Objects:
        return np.array([PREVIOUS, CURRENT], object)[self.is_new[features].astype(np.int8)]

    def _texts(self, features: Ints, of: Callable[[Side, Ints], Objects]) -> Objects:
        """-1 stands for no feature, and gives ""."""
        texts = np.full(len(features), "", object)
        new = features >= self.first_new
        for side, here in ((self.previous, ~new & (features >= 0)), (self.current, new)):
            texts[here] = of(side, self.rows[features[here]])
            checkpoint()
        return texts


def common_dimension(previous: Delivery, current: Delivery) -> int:
    """0, 1 or 2: what most features of each layer are. The two must agree."""
    counts = [
        np.bincount(layer.shapes.dimension[layer.shapes.usable], minlength=3)
        for layer in (previous, current)
    ]
    found = [2 - int(np.argmax(count[::-1])) for count in counts if count.any()]
    if len(set(found)) > 1:
        raise FeatureIdentityError(
            "GEOMETRY_KINDS_DIFFER",
            f"The previous layer holds {KINDS[found[0]]} and the current one {KINDS[found[1]]}, "
            "which cannot be compared. Give two layers of one kind, for example the centroids of "
            "the polygons.",
        )
    return found[0] if found else 0


def of_one_kind(delivery: Delivery, dimension: int) -> Delivery:
    """With stray shapes, such as a point among parcels, set aside as problems."""
    shapes = delivery.shapes
    stray = shapes.usable & (shapes.dimension != dimension)
    if not stray.any():
        return delivery
    kept = replace(
        shapes,
        dimension=np.where(stray, UNUSABLE, shapes.dimension),
        problems=np.where(stray, "GEOMETRY_OTHER_KIND", shapes.problems),
    )
    return replace(delivery, shapes=kept)


def canonical_order(delivery: Delivery, key: Key) -> Ints:
    """The row numbers in an order that does not depend on how the rows were stored.

    It is by geometry (west to east, then south to north), then key, then content. Rows
    without a usable geometry come last.
    """
    corners = np.nan_to_num(delivery.shapes.bounds[:, :2], nan=np.inf)
    places = combine(factorize(corners[:, 0])[0], factorize(corners[:, 1])[0])
    order = np.argsort(places)
    tied = np.flatnonzero(np.bincount(places)[places[order]] > 1)
    if len(tied):
        rows = order[tied]
        ties = [delivery.copy_numbers[rows], delivery.row_hashes[rows], *key.ranks(rows)[::-1]]
        order[tied] = rows[np.lexsort([*ties, delivery.shapes.hashes[rows], places[rows]])]
    return order
