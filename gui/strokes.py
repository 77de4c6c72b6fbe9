"""Drawing shapes over the map, without adding them to the project."""

from dataclasses import dataclass
from typing import Any

from qgis.core import Qgis, QgsCsException, QgsGeometry
from qgis.gui import QgsRubberBand
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

from ..core.data.colours import YELLOW


@dataclass(frozen=True)
class Stroke:
    """How a set of shapes is drawn. `icon` is the marker of a point."""

    colour: str
    dash: Any
    icon: Any
    width: int
    icon_size: int
    opacity: int = 0  # of a polygon's inside, up to 255

    def band(self, canvas: Any) -> Any:
        """An empty rubber band on this map. Its owner must delete it."""
        band, inside = QgsRubberBand(canvas), QColor(self.colour)
        inside.setAlpha(self.opacity)
        band.setStrokeColor(QColor(self.colour))
        band.setFillColor(inside)
        band.setLineStyle(self.dash)
        band.setWidth(self.width)
        band.setIcon(self.icon)
        band.setIconSize(self.icon_size)
        return band


CHOSEN = Stroke(YELLOW, Qt.PenStyle.SolidLine, QgsRubberBand.IconType.ICON_CIRCLE, 12, 22)


def fill(band: Any, shapes: list[Any]) -> None:
    """Make a band show these shapes. It draws one kind of geometry, that of the first shape."""
    shapes = [shape for shape in shapes if not shape.isEmpty()]
    shapes = [shape for shape in shapes if shape.type() == shapes[0].type()]
    band.reset(shapes[0].type() if shapes else Qgis.GeometryType.Line)
    for shape in shapes:
        band.addGeometry(shape, doUpdate=shape is shapes[-1])
    band.show()


def moved(shape: Any, transform: Any) -> Any:
    """The shape in the transform's CRS. It is empty if it has no place there."""
    try:
        shape.transform(transform)
    except QgsCsException:
        return QgsGeometry()
    return shape if shape.isEmpty() or shape.boundingBox().isFinite() else QgsGeometry()
