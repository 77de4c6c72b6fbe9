"""Both vintages in one working CRS."""

from dataclasses import dataclass, replace

import numpy as np

from ...data.arrays import Ints, picked, sort_order
from ...data.digest import prefix_hashes
from ...data.progress import chunks, phase
from ...data.table import Table
from ...data.text import Coded
from ...geometry import wkb
from ...geometry.delivery import Delivery, prepare
from ...geometry.reprojector import Reprojector
from ...geometry.shapes import Shapes
from ...geometry.working_crs import WorkingCrs
from ..features import Features, Side, common_dimension, of_one_kind
from ..keys import Key
from ..outputs.minting import IdMinter
from ..settings.options import MatchOptions
from ..settings.renamed_fields import under_new_names

_FIRST_BYTES = 72  # three vertices


@dataclass(frozen=True, eq=False)
class Vintages:
    """Two layers whose usable shapes are of one kind, and in one CRS."""

    previous: Delivery
    current: Delivery
    dimension: int
    working_crs: WorkingCrs
    reprojector: Reprojector
    metres_per_unit: float

    @classmethod
    def of(
        cls, previous: Table, current: Table, crs: str | None, reprojector: Reprojector
    ) -> "Vintages":
        with phase(0.85):
            working_crs, old, new = prepare_both(previous, current, crs, reprojector)
        dimension = common_dimension(old, new)
        old, new = of_one_kind(old, dimension), of_one_kind(new, dimension)
        declared = reprojector.facts(working_crs.crs) if crs and not working_crs.geodesic else None
        unit = declared.metres_per_unit if declared else 1.0
        return cls(old, new, dimension, working_crs, reprojector, unit)

    def features(self, options: MatchOptions, minter: IdMinter) -> Features:
        """Their features. A previous layer that has no identifiers is numbered.

        From here on, a field that was renamed has its new name on both sides.
        """
        keys = (options.previous_key_fields, options.current_key_fields)
        old_key, new_key = ((), ()) if options.is_key_found else keys
        previous = _side(self.previous, options.previous_id_field, old_key)
        current = _side(self.current, options.current_id_field, new_key)
        if not options.previous_id_field:
            first, count = replace(minter, vintage=options.from_vintage), len(self.previous)
            numbered = first.identifiers(np.arange(count), count)
            previous = replace(previous, ids=Coded(np.argsort(previous.rows), numbered))
        renamed = under_new_names(self.previous.table, options.renamed_fields)
        # The hashes stay those of the layer as it came, so naming a renamed field ends no decision.
        previous = replace(previous, delivery=replace(self.previous, table=renamed))
        return Features(previous, current)

    def with_found_key(self, features: Features, options: MatchOptions) -> Features:
        """With the key that `set_up` found. It changes neither their order nor their names."""
        if not options.is_key_found or not options.current_key_fields:
            return features
        old = Key.of(self.previous.table, options.previous_key_fields)
        new = Key.of(self.current.table, options.current_key_fields)
        previous, current = replace(features.previous, key=old), replace(features.current, key=new)
        return replace(features, previous=previous, current=current, is_key_found=True)


def _side(delivery: Delivery, id_field: str | None, key_fields: tuple[str, ...]) -> Side:
    ids = delivery.table[id_field].text if id_field else None
    return Side.of(delivery, Key.of(delivery.table, key_fields), ids)


def prepare_both(
    previous: Table, current: Table, crs: str | None, reprojector: Reprojector
) -> tuple[WorkingCrs, Delivery, Delivery]:
    """What `prepare` gives, but a line or polygon that comes again is prepared only once.

    That saves 3 s of the 14 that 215,000 parcels take when 1% are edited.
    """
    repeats = _repeated_shapes(previous, current)
    again = repeats >= 0
    if current.geometry is None or not again.any():
        working_crs, (old, new) = prepare([previous, current], crs, reprojector)
        return working_crs, old, new

    unseen = Table((), current.geometry.take(~again), current.name)
    working_crs, (old, rest) = prepare([previous, unseen], crs, reprojector)
    places = np.where(again, repeats, len(previous) + np.cumsum(~again) - 1)

    def filled(name: str) -> np.ndarray:
        both = np.concatenate([getattr(old.shapes, name), getattr(rest.shapes, name)])
        return picked(both, places)

    hashes, origin = filled("hashes"), (old.shapes, repeats)
    shapes = Shapes(
        filled("dimension"), None, hashes, filled("problems"), filled("geometries"), origin
    )
    with phase(0.0):
        return working_crs, old, Delivery.of(current, shapes)


def _repeated_shapes(previous: Table, current: Table) -> Ints:
    """For each current row a previous one with the same line or polygon, or -1."""
    old, new = previous.geometry, current.geometry
    repeats = np.full(len(current), -1)
    if old is None or new is None or old.crs != new.crs:
        return repeats
    if np.isin(wkb.type_codes(old.wkb[:1000]) % 1000, (wkb.POINT, wkb.MULTI_POINT)).any():
        return repeats  # points are prepared faster than they are looked up
    # Shapes that begin alike are compared whole. A repeat that is missed costs time, and no more.
    known, sought = (prefix_hashes(side.wkb, _FIRST_BYTES) for side in (old, new))
    order = sort_order(known)
    known = known[order]
    for rows in chunks(len(current) if len(previous) else 0):
        likely = order[np.searchsorted(known, sought[rows]) % len(order)]
        same = (old.wkb[likely] == new.wkb[rows]) & ~wkb.is_null(new.wkb[rows])
        repeats[rows] = np.where(same, likely, -1)
    return repeats
