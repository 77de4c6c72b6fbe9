"""The ground that a partial delivery speaks for."""

import numpy as np
import shapely

from ...data.arrays import Mask, Objects
from ...data.digest import content_digest, mix
from ...data.errors import FeatureIdentityError
from ...data.progress import chunks, in_parallel, warn
from ...data.table import Geometry, Table
from ...geometry.shapes import measure, parse
from ...geometry.shared_areas import shared_areas
from ..inputs.prepare import Vintages
from .base import rounded


class Coverage:
    def __init__(self, table: Table, vintages: Vintages) -> None:
        working_crs, reprojector = vintages.working_crs, vintages.reprojector
        delivered = vintages.current.table.geometry
        fallback_crs = delivered.crs if delivered else ""
        parsed = parse(table.geometry or Geometry(np.full(len(table), None)), reprojector)
        is_guessed = table.geometry is not None and not parsed.crs and bool(fallback_crs)
        if is_guessed:
            warn(f"COVERAGE has no CRS. Its coordinates are taken to be in {fallback_crs[:80]}.")
        parsed.crs = parsed.crs or fallback_crs
        self.digest = content_digest(mix(parsed.hashes), parsed.crs)
        shapes = measure(parsed, working_crs, reprojector)
        polygons = shapes.dimension == 2
        if not polygons.any():
            raise FeatureIdentityError(
                "COVERAGE_INVALID",
                f'COVERAGE "{table.name}" holds no usable polygon. Give the outline of the '
                "delivered area, and check its CRS.",
            )
        if not polygons.all():
            warn(f"{np.sum(~polygons):,} features of COVERAGE are not usable as polygons.")
        west_to_east = np.lexsort([shapes.hashes[polygons], shapes.bounds[polygons, 0]])
        parts = shapes.geometries[polygons][west_to_east]
        strips = in_parallel(lambda rows: shapely.union_all(parts[rows]), len(parts), 2048)
        self._area = shapely.union_all(list(strips))
        shapely.prepare(self._area)
        current = vintages.current.shapes
        if (
            is_guessed
            and current.usable.any()
            and not shapely.intersects(self._area, current.geometries).any()
        ):
            raise FeatureIdentityError(
                "COVERAGE_INVALID",
                f'COVERAGE "{table.name}" has no CRS, and in that of the current layer it holds '
                "none of the delivered features. Give it its CRS.",
            )

    def outside(self, shapes: Objects) -> Mask:
        """Whether more than half of each shape lies outside. The outline itself is inside."""
        inside = np.zeros(len(shapes))
        for rows in chunks(len(shapes), 2048):
            part, shares = shapes[rows], inside[rows]
            shares[shapely.covers(self._area, part)] = 1
            astride = (shares == 0) & shapely.intersects(self._area, part)
            if astride.any():
                shares[astride] = self._share_inside(part[astride])
        return rounded(inside) < 0.5

    def _share_inside(self, shapes: Objects) -> np.ndarray:
        dimension = shapely.get_dimensions(shapes[0])
        if dimension == 2:
            polygons = np.append(shapes, np.array([self._area]))
            vertices = shapely.get_num_coordinates(polygons).astype(np.int64)
            area = np.full(len(shapes), len(shapes))
            shared = shared_areas(polygons, vertices, np.arange(len(shapes)), area)
            return shared / shapely.area(shapes)
        size = shapely.length if dimension else shapely.get_num_coordinates
        parts = [shapely.intersection(shapes[rows], self._area) for rows in chunks(len(shapes), 8)]
        return size(np.concatenate(parts)) / size(shapes)
