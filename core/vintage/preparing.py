"""Both vintages in one frame. Most shapes come again byte for byte, and are prepared only once."""

from dataclasses import replace
from itertools import repeat

import numpy as np

from .. import wkb
from ..arrays import Ints
from ..delivery import Delivery, prepare
from ..digest import mix
from ..frame import Frame
from ..host import Host
from ..progress import chunks
from ..shapes import Shapes
from ..table import Table


def prepare_both(
    previous: Table, current: Table, crs: str | None, host: Host
) -> tuple[Frame, Delivery, Delivery]:
    twins = _twins(previous, current)
    again = twins >= 0
    if current.geometry is None or not again.any():
        frame, (old, new) = prepare([previous, current], crs, host)
        return frame, old, new

    unseen = replace(current.geometry, wkb=np.where(again, np.array(None), current.geometry.wkb))
    frame, (old, rest) = prepare([previous, replace(current, geometry=unseen)], crs, host)

    def filled(name: str) -> np.ndarray:
        return np.where(again, getattr(old.shapes, name)[twins], getattr(rest.shapes, name))

    hashes = filled("hashes")
    shapes = Shapes(
        filled("dimension"),
        None,
        hashes,
        filled("problems"),
        filled("geometries"),
        (old.shapes, twins),
    )
    row_hashes = rest.row_hashes - mix(rest.shapes.hashes) + mix(hashes)
    return frame, old, Delivery(current, shapes, row_hashes)


def _twins(previous: Table, current: Table) -> Ints:
    """For each current row a previous one with the same line or polygon, or -1."""
    old, new = previous.geometry, current.geometry
    twins = np.full(len(current), -1)
    if old is None or new is None or old.crs != new.crs:
        return twins
    if np.isin(wkb.type_codes(old.wkb[:1000]) % 1000, (wkb.POINT, wkb.MULTI_POINT)).any():
        return twins  # points are prepared faster than they are looked up
    seen: dict[bytes | None, int] = {}
    for rows in chunks(len(previous)):
        seen.update(zip(old.wkb[rows].tolist(), range(rows.start, rows.stop), strict=True))
    seen.pop(None, None)
    for rows in chunks(len(current)):
        twins[rows] = list(map(seen.get, new.wkb[rows].tolist(), repeat(-1)))
    return twins
