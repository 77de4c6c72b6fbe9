"""The CRS in which a run measures distances and areas."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..data.arrays import Floats
from ..data.errors import FeatureIdentityError
from ..data.progress import warn
from .reprojector import Reprojector

GEODESIC = "geodesic"
LON_LAT = "EPSG:4326"
TRUE_TO_SCALE = 0.005  # national grids stay within this; Web Mercator nowhere does
_MISLEADING = 0.05
_CYLINDRICAL = "+proj=cea +datum=WGS84 +units=m"


@dataclass(frozen=True)
class WorkingCrs:
    """Where a run measures: a projected CRS, or the ellipsoid for points."""

    crs: str  # a projected CRS, GEODESIC, or "" for layers that have none
    scale: float = 1.0  # turns the CRS's units into metres, where no CRS was declared

    @property
    def geodesic(self) -> bool:
        return self.crs == GEODESIC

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


def fitting_crs(
    crs: str, sample: Floats, points_only: bool, reprojector: Reprojector, areas_only: bool = False
) -> WorkingCrs:
    """A working CRS in metres for a layer in `crs`, judged at a sample of its points."""
    facts = reprojector.facts(crs) if crs else None
    if facts is None:
        return WorkingCrs("")
    own = WorkingCrs(crs, facts.metres_per_unit if facts.projected else 1.0)
    if not len(lon_lat := _on_earth(sample, crs, reprojector)):
        return own if facts.projected else WorkingCrs(GEODESIC if points_only else "EPSG:6933")
    # A few stray features must not push a layer out of its own CRS.
    allowed = _MISLEADING if areas_only else TRUE_TO_SCALE
    if facts.projected and np.mean(_distortion(own, lon_lat, reprojector) <= allowed) >= 0.98:
        return own
    x, y, z = np.median(WorkingCrs(GEODESIC).positions(lon_lat), axis=0)
    lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    if areas_only:
        # Parallels and meridians stay straight, so that no sliver opens along a long border.
        return WorkingCrs(f"{_CYLINDRICAL} +lat_ts={int(np.clip(lat, -85, 85))}")
    utm = WorkingCrs(f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60}")
    if _distortion(utm, lon_lat, reprojector).max() <= TRUE_TO_SCALE:
        return utm
    if points_only:
        return WorkingCrs(GEODESIC)
    equal_area = WorkingCrs(
        f"+proj=laea +lat_0={round(lat)} +lon_0={round(lon)} +datum=WGS84 +units=m"
    )
    if (worst := _distortion(equal_area, lon_lat, reprojector).max()) > 2 * TRUE_TO_SCALE:
        warn(
            "No flat CRS fits the whole layer. Areas are true, but distances far from its middle "
            f"are off by up to {min(worst, 9.99):.0%}. Where that matters, run each region alone."
        )
    return equal_area


def clear_of_antimeridian(
    working_crs: WorkingCrs, samples: Iterable[tuple[str, Floats]], reprojector: Reprojector
) -> WorkingCrs:
    """A cylindrical CRS is centred on the Pacific if the layers are, so that no polygon is torn.

    `samples` has each layer's CRS, and points in it.
    """
    if not working_crs.crs.startswith(_CYLINDRICAL):
        return working_crs
    lon = np.concatenate([_on_earth(sample, crs, reprojector)[:, 0] for crs, sample in samples])
    from_greenwich = np.abs((lon + 180) % 360 - 180)
    if from_greenwich.max() > 150 and from_greenwich.min() > 10:
        return WorkingCrs(f"{working_crs.crs} +lon_0=180")
    return working_crs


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
