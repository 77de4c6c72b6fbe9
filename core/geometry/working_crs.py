"""The CRS in which a run measures distances and areas."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import shapely

from ..data.arrays import Floats, Objects
from ..data.errors import FeatureIdentityError
from ..data.progress import warn
from .long_edges import METRES_PER_DEGREE
from .reprojector import Reprojector

GEODESIC = "geodesic"
LON_LAT = "EPSG:4326"
TRUE_TO_SCALE = 0.005  # national grids stay within this; Web Mercator nowhere does
_MISLEADING = 0.05
_CYLINDRICAL = "+proj=cea +datum=WGS84 +units=m"
_REACH = np.cos(np.radians(120))  # so far from its middle, an azimuthal map halves some distances
_CENTRES = np.stack(np.meshgrid(range(-180, 180, 5), range(-85, 90, 5)), axis=-1).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Footprint:
    """Where a layer lies, in its own CRS."""

    crs: str
    sample: Floats  # a point for each of some features
    outlines: Floats = field(default_factory=lambda: np.empty((0, 2)))  # points along `large`
    large: Objects = field(default_factory=lambda: np.empty(0, object))  # shapes over a degree wide


@dataclass(frozen=True)
class WorkingCrs:
    """Where a run measures: a projected CRS, or the ellipsoid for points."""

    crs: str  # a projected CRS, GEODESIC, or "" for layers that have none
    scale: float = 1.0  # turns the CRS's units into metres, where no CRS was declared

    @property
    def geodesic(self) -> bool:
        return self.crs == GEODESIC

    @property
    def cylindrical(self) -> bool:
        """Whether it is our own map of the whole world, whose sides are the antimeridian."""
        return self.crs.startswith(_CYLINDRICAL)

    def moves(self, source: str) -> bool:
        """Whether coordinates in the CRS `source` change on the way into this one."""
        return self.geodesic or self.scale != 1.0 or source not in ("", self.crs)

    def project(self, xy: Floats, source: str, reprojector: Reprojector) -> Floats:
        """Rows of x and y, from `source` into this CRS: longitude and latitude if it is geodesic.

        A point that cannot be reprojected is not finite.
        """
        target = LON_LAT if self.geodesic else self.crs
        if source and target and source != target:
            xy = reprojector.transform(xy, source, target)
        if self.geodesic:
            on_earth = (np.abs(xy[:, 0]) <= 360) & (np.abs(xy[:, 1]) <= 90)
            return np.where(on_earth[:, None], xy, np.nan)
        return xy * self.scale

    def positions(self, xy: Floats) -> Floats:
        """Rows of x and y in this CRS, for searching: if it is geodesic, x, y and z in metres.

        The straight distance between two positions never exceeds their `distances`.
        """
        if not self.geodesic:
            return xy
        lon, lat = np.radians(xy).T
        normal = _ellipsoid().a / np.sqrt(1 - _ellipsoid().es * np.sin(lat) ** 2)
        across, up = normal * np.cos(lat), normal * (1 - _ellipsoid().es) * np.sin(lat)
        return np.column_stack([across * np.cos(lon), across * np.sin(lon), up])

    def distances(self, first: Floats, second: Floats) -> Floats:
        """Between points given in this CRS, row by row."""
        if not self.geodesic:
            return np.asarray(np.hypot(*(first - second).T))
        return np.array(_ellipsoid().inv(*first.T.tolist(), *second.T.tolist())[2], float)


def declared_crs(crs: str, points_only: bool, reprojector: Reprojector) -> WorkingCrs:
    """The working CRS that the user named. One that is unknown or not projected is refused."""
    if crs == GEODESIC:
        if not points_only:
            raise FeatureIdentityError(
                "CRS_NOT_PROJECTED",
                '"geodesic" measures between single points, and this layer holds other shapes. '
                "Name a projected CRS.",
            )
        return WorkingCrs(GEODESIC)
    facts = reprojector.facts(crs)
    if facts is None:
        raise FeatureIdentityError(
            "CRS_UNKNOWN", f'"{crs[:80]}" is no known CRS. Give a code such as EPSG:25832.'
        )
    if not facts.projected:
        raise FeatureIdentityError(
            "CRS_NOT_PROJECTED",
            f"{facts.name[:80]} is not projected, so its units are no distances. Name a projected "
            "CRS that suits the area, or leave the CRS out to measure in metres.",
        )
    return WorkingCrs(facts.name)


def warn_of_distortion(
    working_crs: WorkingCrs, crs: str, sample: Floats, reprojector: Reprojector
) -> None:
    """Warn if the working CRS misjudges distances at `sample`, points in the layer's own `crs`."""
    facts = reprojector.facts(working_crs.crs)
    if facts is not None and len(lon_lat := _on_earth(sample, crs, reprojector)):
        error = np.median(
            _distortion(WorkingCrs(working_crs.crs, facts.metres_per_unit), lon_lat, reprojector)
        )
        if error > _MISLEADING:
            warn(
                f"Where this layer lies, distances in {working_crs.crs[:80]} are off by "
                f"{min(error, 9.99):.0%}. Name a CRS that suits the area, or measure in metres: "
                "leave CRS empty, or write crs: auto in a manifest."
            )


def _on_earth(sample: Floats, crs: str, reprojector: Reprojector) -> Floats:
    lon_lat = WorkingCrs(GEODESIC).project(sample, crs, reprojector)
    return lon_lat[np.isfinite(lon_lat).all(axis=1)]


def units_per_degree(crs: str, reprojector: Reprojector) -> float:
    """About how many of this CRS's units make one degree of latitude."""
    facts = reprojector.facts(crs)
    return METRES_PER_DEGREE / facts.metres_per_unit if facts and facts.projected else 1.0


def fitting_crs(
    layers: Sequence[Footprint], points_only: bool, reprojector: Reprojector, areas_only: bool
) -> WorkingCrs:
    """A working CRS in metres that suits the first layer, and leaves no shape of any layer torn."""
    crs = layers[0].crs
    facts = reprojector.facts(crs) if crs else None
    if facts is None:
        return WorkingCrs("")
    own = WorkingCrs(crs, facts.metres_per_unit if facts.projected else 1.0)
    if not len(lon_lat := _on_earth(layers[0].sample, crs, reprojector)):
        return own if facts.projected else WorkingCrs(GEODESIC if points_only else "EPSG:6933")
    outlines = np.vstack([_on_earth(each.outlines, each.crs, reprojector) for each in layers])
    # A few stray features must not push a layer out of its own CRS.
    allowed = _MISLEADING if areas_only else TRUE_TO_SCALE
    if (
        facts.projected
        and np.mean(_distortion(own, lon_lat, reprojector) <= allowed) >= 0.98
        and not (areas_only and (_distortion(own, outlines, reprojector) > allowed).any())
    ):
        return own
    x, y, z = np.median(WorkingCrs(GEODESIC).positions(lon_lat), axis=0)
    lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    if areas_only:
        # Parallels and meridians stay straight, so that no sliver opens along a long border.
        return WorkingCrs(f"{_CYLINDRICAL} +lat_ts={int(np.clip(lat, -85, 85))}")
    utm = WorkingCrs(f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60}")
    samples = (_on_earth(each.sample, each.crs, reprojector) for each in layers)
    everywhere = np.vstack([outlines, *samples])
    if (
        _distortion(utm, lon_lat, reprojector).max() <= TRUE_TO_SCALE
        and _distortion(utm, everywhere, reprojector).max() <= _MISLEADING
    ):
        return utm
    if points_only:
        return WorkingCrs(GEODESIC)
    equal_area = _world_map(np.round([lon, lat]), everywhere, layers, reprojector)
    if (worst := _distortion(equal_area, everywhere, reprojector).max()) > 2 * TRUE_TO_SCALE:
        warn(
            "No flat CRS fits the whole layer. Areas are true, but distances far from its middle "
            f"are off by up to {min(worst, 9.99):.0%}. Where that matters, run each region alone."
        )
    return equal_area


def _world_map(
    middle: Floats, lon_lat: Floats, layers: Sequence[Footprint], reprojector: Reprojector
) -> WorkingCrs:
    """An azimuthal equal-area CRS, centred as near to `middle` as the farthest places allow.

    Such a map turns a polygon inside out that covers the opposite point of the Earth. So layers
    that leave no room for that point get a cylindrical map.
    """
    centres = np.vstack([middle, _CENTRES])
    directions = _directions(centres)
    farthest = np.minimum((directions @ _directions(lon_lat).T).min(axis=1), _REACH)
    lon, lat = centres[np.lexsort([-directions @ directions[0], -farthest.round(9)])[0]]
    opposite = np.array([[lon - np.copysign(180, lon), -lat]])
    for layer in layers:
        if len(layer.large):
            x, y = reprojector.transform(opposite, LON_LAT, layer.crs)[0]
            if shapely.intersects_xy(layer.large, x, y).any():
                return WorkingCrs(f"{_CYLINDRICAL} +lat_ts=30")
    return WorkingCrs(f"+proj=laea +lat_0={int(lat)} +lon_0={int(lon)} +datum=WGS84 +units=m")


def _directions(lon_lat: Floats) -> Floats:
    """From the middle of the Earth, each of length 1."""
    positions = WorkingCrs(GEODESIC).positions(lon_lat)
    return np.asarray(positions / np.linalg.norm(positions, axis=1, keepdims=True))


def _distortion(working_crs: WorkingCrs, lon_lat: Floats, reprojector: Reprojector) -> Floats:
    """By what share the CRS misjudges a short step east or north of each point."""
    start = np.column_stack([lon_lat[:, 0], np.clip(lon_lat[:, 1], -89.9, 89.9)])
    errors = []
    for step in ([1e-3, 0.0], [0.0, 1e-3]):
        ends = (start, start - np.copysign(step, start))
        with np.errstate(invalid="ignore"):
            flat = working_crs.distances(
                *(working_crs.project(end, LON_LAT, reprojector) for end in ends)
            )
        errors.append(np.abs(flat / WorkingCrs(GEODESIC).distances(*ends) - 1))
    return np.asarray(np.nan_to_num(np.maximum(*errors), nan=np.inf))


@cache
def _ellipsoid() -> Any:
    import pyproj  # here, so that QGIS does not wait for it as it starts

    return pyproj.Geod(ellps="WGS84")
