"""What has ever stood at a place."""

from collections.abc import Sequence

import numpy as np

from ..geometry.reprojector import Reprojector
from .history import History


def ids_within(
    history: History, box: Sequence[float], crs: str, reprojector: Reprojector
) -> list[str]:
    """The identifiers that ever had a shape whose bounds meet a small box in `crs`, sorted.

    The box is west, south, east and north. Only the spatial index is read.
    """
    west, south, east, north = box
    corners = np.array([[west, south], [west, north], [east, south], [east, north]], float)

    def box_in(target: str) -> Sequence[float] | None:
        moves = crs and target and crs != target
        xy = reprojector.transform(corners, crs, target) if moves else corners
        return [*xy.min(axis=0), *xy.max(axis=0)] if np.isfinite(xy).all() else None

    return history.ids_in_box(box_in)
