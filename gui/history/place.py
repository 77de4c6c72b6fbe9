"""Which of a register's features a click on the map means."""

from dataclasses import replace
from typing import Any

from qgis.core import Qgis, QgsCoordinateTransform, QgsGeometry, QgsProject

from ...core.register.history import History
from ...core.register.places import ids_within
from ...core.register.timeline import Timeline, timeline
from ...layers.qgis_reprojector import QgisReprojector, crs_text, qgis_crs, qgis_geometry
from ..strokes import moved

MOST_NEARBY = 300


class TooManyError(Exception):
    """A click took in more features than anybody would read about."""


def reprojector() -> QgisReprojector:
    return QgisReprojector(QgsProject.instance().transformContext())


def timeline_at(history: History, point: Any, reach: float, crs: Any) -> Timeline:
    """The lives of all that ever covered a point in `crs`, or failing that came within `reach`."""
    box = [point.x() - reach, point.y() - reach, point.x() + reach, point.y() + reach]
    nearby = ids_within(history, box, crs_text(crs), reprojector())
    if len(nearby) > MOST_NEARBY:
        raise TooManyError
    found, spot = timeline(history, nearby, reprojector()), QgsGeometry.fromPointXY(point)
    distances = [
        (each.stable_id, shape.distance(spot), shape.type() == Qgis.GeometryType.Polygon)
        for each, shape in zip(found.happenings, shapes_in(found, crs), strict=True)
        if not shape.isEmpty()
    ]
    covering = {name for name, distance, is_area in distances if is_area and distance == 0}
    meant = covering or {name for name, distance, _ in distances if distance <= reach}
    return replace(found, happenings=[h for h in found.happenings if h.stable_id in meant])


def shapes_in(found: Timeline, crs: Any) -> list[Any]:
    """The shape of each happening, in `crs`."""
    transform = QgsCoordinateTransform(qgis_crs(found.crs), crs, QgsProject.instance())
    return [moved(qgis_geometry(each.wkb), transform) for each in found.happenings]
