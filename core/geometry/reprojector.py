"""The engine's questions about CRSs and curves.

In QGIS the answers come from QGIS, so that the project's datum choices apply, and because pyproj's
transformations crash in its task threads. Elsewhere they come from pyproj.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import shapely

from ..data.arrays import Floats
from ..data.table import Geometry


@dataclass(frozen=True)
class CrsFacts:
    """What the engine needs to know of a CRS to measure in it."""

    name: str  # an authority code where there is one
    projected: bool
    metres_per_unit: float  # of its axes; it has no meaning unless the CRS is projected


class Reprojector(Protocol):
    """A CRS is given as text: an authority code, WKT or a PROJ string."""

    def facts(self, crs: str) -> CrsFacts | None:
        """None for a CRS that is not known."""

    def transform(self, xy: Floats, source: str, target: str) -> Floats:
        """Rows of easting or longitude, then northing. What cannot be moved is not finite."""

    def reproject(self, geometry: Geometry, target: str) -> Geometry:
        """For outputs that mix two layers. Z, M and curves stay; what cannot move is None."""

    def straighten(self, wkb: bytes) -> bytes | None:
        """A form that shapely can read, of a geometry with curves or open rings; or None."""


class PyprojReprojector:
    """The `Reprojector` outside QGIS. It cannot straighten curves."""

    def facts(self, crs: str) -> CrsFacts | None:
        import pyproj

        try:
            system = pyproj.CRS(crs)
        except pyproj.exceptions.CRSError:
            return None
        authority = system.to_authority(min_confidence=100)
        name = ":".join(authority) if authority else crs
        return CrsFacts(name, system.is_projected, system.axis_info[0].unit_conversion_factor)

    def transform(self, xy: Floats, source: str, target: str) -> Floats:
        import pyproj

        transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
        return np.column_stack(transformer.transform(xy[:, 0].tolist(), xy[:, 1].tolist()))

    def reproject(self, geometry: Geometry, target: str) -> Geometry:
        def move(xyz: Floats) -> Floats:
            return np.column_stack([self.transform(xyz[:, :2], geometry.crs, target), xyz[:, 2]])

        shapes = shapely.transform(shapely.from_wkb(geometry.wkb), move, include_z=True)
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
        return replace(geometry, wkb=shapely.to_wkb(shapes, flavor="iso"), crs=target)

    def straighten(self, wkb: bytes) -> bytes | None:
        return None


def in_crs(geometry: Geometry, crs: str, reprojector: Reprojector) -> Geometry:
    """The geometry in `crs`. Where either side has no CRS there is nothing to transform."""
    if geometry.crs and crs and geometry.crs != crs:
        return reprojector.reproject(geometry, crs)
    return replace(geometry, crs=crs)
