"""The engine's questions about CRSs and curves, answered by QGIS."""

from dataclasses import replace
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsGeometry,
    QgsUnitTypes,
    QgsVectorLayer,
)

from ..core.data.arrays import Floats
from ..core.data.errors import FeatureIdentityError
from ..core.data.table import Geometry
from ..core.data.text import apply
from ..core.geometry.reprojector import CrsFacts
from ..core.geometry.wkb import line_through, line_vertices


def crs_text(crs: Any) -> str:
    """An authority code, else WKT. A user's own code means nothing on another machine."""
    if not crs.isValid():
        return ""
    code = crs.authid()
    return (
        code if code and not code.startswith("USER:") else crs.toWkt(Qgis.CrsWktVariant.Preferred)
    )


def qgis_crs(text: str) -> Any:
    """The reverse of `crs_text`. It also takes a PROJ string, and "" gives an invalid CRS."""
    definition = f"PROJ:{text}" if text.startswith("+") else text
    crs = QgsCoordinateReferenceSystem(definition)
    if crs.isValid() and not crs.toWkt():  # QGIS had cached it for a thread that has since ended
        QgsCoordinateReferenceSystem.invalidateCache()
        crs = QgsCoordinateReferenceSystem(definition)
    return crs


def qgis_geometry(wkb: bytes | None) -> Any:
    """A QgsGeometry, which is null for None and for WKB that QGIS cannot read."""
    geometry = QgsGeometry()
    if wkb is not None:
        geometry.fromWkb(wkb)
    return geometry


def bare_layer(address: str, provider: str) -> Any:
    """Open a layer without a stored style, and without asking the user for a missing CRS."""
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    return QgsVectorLayer(address, "", provider, options)


class QgisReprojector:
    """The engine's `Reprojector` inside QGIS, with the project's choice of datum shifts."""

    def __init__(self, transform_context: Any) -> None:
        self._context = transform_context

    def facts(self, crs: str) -> CrsFacts | None:
        system = qgis_crs(crs)
        if not system.isValid():
            return None
        flat = system.horizontalCrs().type() != Qgis.CrsType.Geocentric
        metres = QgsUnitTypes.fromUnitToUnitFactor(system.mapUnits(), Qgis.DistanceUnit.Meters)
        return CrsFacts(crs_text(system), flat and not system.isGeographic(), metres)

    def transform(self, xy: Floats, source: str, target: str) -> Floats:
        moved = np.full((len(xy), 2), np.nan)
        finite = np.isfinite(xy).all(axis=1)
        if finite.any():
            # As the vertices of one line, all points cross into QGIS in a single call.
            line = qgis_geometry(line_through(xy[finite]))
            if _moved(line, self._transformation(source, target)):
                moved[finite] = line_vertices(bytes(line.asWkb()))
            elif len(xy) > 1:
                halves = np.array_split(xy, 2)
                return np.concatenate([self.transform(half, source, target) for half in halves])
        return moved

    def reproject(self, geometry: Geometry, target: str) -> Geometry:
        transformation = self._transformation(geometry.crs, target)

        def move(wkb: bytes | None) -> bytes | None:
            shape = qgis_geometry(wkb)
            if shape.isEmpty():
                return wkb
            arrived = _moved(shape, transformation) and shape.boundingBox().isFinite()
            return bytes(shape.asWkb()) if arrived else None

        return replace(geometry, wkb=apply(move, geometry.wkb), crs=target)

    def straighten(self, wkb: bytes) -> bytes | None:
        shape = qgis_geometry(wkb)
        if shape.isNull():
            return None
        straight = shape.constGet().segmentize()
        straight.dropMValue()
        if hasattr(straight, "toMultiPolygon"):
            straight = straight.toMultiPolygon()
        shape = QgsGeometry(straight)
        return bytes((shape if shape.isGeosValid() else shape.makeValid()).asWkb()) or None

    def _transformation(self, source: str, target: str) -> Any:
        transformation = QgsCoordinateTransform(qgis_crs(source), qgis_crs(target), self._context)
        if not transformation.isValid():
            raise FeatureIdentityError(
                "CRS_UNKNOWN",
                f"QGIS knows no way from {source[:80]} to {target[:80]}. Check the layers' CRSs.",
            )
        return transformation


def _moved(geometry: Any, transformation: Any) -> bool:
    try:
        geometry.transform(transformation)
    except QgsCsException:
        return False
    return True
