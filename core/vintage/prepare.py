"""Both vintages in one working CRS."""

import numpy as np

from ..data.arrays import Ints, picked, sort_order
from ..data.digest import prefix_hashes
from ..data.progress import chunks, phase
from ..data.table import Table
from ..geometry import wkb
from ..geometry.delivery import Delivery, prepare
from ..geometry.reprojector import Reprojector
from ..geometry.shapes import Shapes
from ..geometry.working_crs import WorkingCrs

_FIRST_BYTES = 72  # three vertices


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
