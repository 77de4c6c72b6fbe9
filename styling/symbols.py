"""How each status and event is drawn.

No class relies on its colour alone: within a legend each also has its own marker and hatching.
"""

from dataclasses import dataclass
from typing import Any

from qgis.core import (
    Qgis,
    QgsCentroidFillSymbolLayer,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsMarkerLineSymbolLayer,
    QgsMarkerSymbol,
    QgsSimpleFillSymbolLayer,
)
from qgis.PyQt.QtGui import QColor

from ..core.data.colours import BLACK

# The bulk of a layer must not draw the eye. What is rare shows even on a map of a whole city.
QUIET, SLIGHT, USUAL, RARE = range(4)


@dataclass(frozen=True)
class ClassStyle:
    """One entry of a legend, for points, lines and polygons alike."""

    label: str
    colour: str
    marker: str  # of a point, and repeated along a line
    hatch: str = "no"
    dash: str = "solid"
    weight: int = USUAL  # a heavier class is drawn over a lighter
    hollow: bool = False  # drawn over another layer, which must show through
    size: float = 3.0

    @property
    def quiet(self) -> bool:
        return self.weight == QUIET


def symbol(style: ClassStyle, geometry_type: Any) -> Any:
    if geometry_type == Qgis.GeometryType.Point:
        return _marker(style, 1.5 if style.quiet else style.size)
    return _line(style) if geometry_type == Qgis.GeometryType.Line else _fill(style)


def _marker(style: ClassStyle, size: float) -> Any:
    is_stroke = style.hollow or style.marker in ("cross", "cross2")
    return QgsMarkerSymbol.createSimple(
        {
            "name": style.marker,
            "size": str(size),
            "color": _tint(style.colour, 0 if style.hollow else 255),
            "outline_color": style.colour if is_stroke else "#ffffff" if style.quiet else BLACK,
            "outline_width": "0.5" if is_stroke else "0.3" if style.weight == RARE else "0.15",
        }
    )


def _line(style: ClassStyle) -> Any:
    width = "0.25" if style.quiet else "0.7"
    line = QgsLineSymbol.createSimple(
        {"line_color": style.colour, "line_width": width, "line_style": style.dash}
    )
    if style.weight > SLIGHT:
        markers = QgsMarkerLineSymbolLayer()
        markers.setPlacements(Qgis.MarkerLinePlacement.CentralPoint)
        markers.setSubSymbol(_marker(style, style.size - 0.4))
        line.appendSymbolLayer(markers)
    return line


def _fill(style: ClassStyle) -> Any:
    # Where a marker draws the eye, the outline is faint: a long one would hide other markers.
    ink = _tint(style.colour, 130 if style.weight == RARE else 255)
    fill = QgsFillSymbol.createSimple(
        {
            "color": _tint(style.colour, 0 if style.hollow else 25 if style.quiet else 45),
            "outline_color": ink,
            "outline_width": "0.1" if style.quiet else "0.4" if style.hollow else "0.25",
            "outline_style": style.dash,
        }
    )
    if style.hatch != "no":
        hatching = {"color": ink, "style": style.hatch, "outline_style": "no"}
        fill.appendSymbolLayer(QgsSimpleFillSymbolLayer.create(hatching))
    if style.weight == RARE:
        centre = QgsCentroidFillSymbolLayer()
        centre.setPointOnSurface(True)
        centre.setPointOnAllParts(False)
        centre.setSubSymbol(_marker(style, style.size))
        fill.appendSymbolLayer(centre)
    return fill


def _tint(colour: str, alpha: int) -> str:
    red, green, blue, _ = QColor(colour).getRgb()
    return f"{red},{green},{blue},{alpha}"
