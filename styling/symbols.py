"""How each status and event is drawn.

No look relies on its colour alone: within a legend each also has its own marker and hatching.
"""

from dataclasses import dataclass
from typing import Any

from qgis.core import (
    Qgis,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsMarkerLineSymbolLayer,
    QgsMarkerSymbol,
    QgsSimpleFillSymbolLayer,
)
from qgis.PyQt.QtGui import QColor

from ..core.data.colours import BLACK


@dataclass(frozen=True)
class Look:
    label: str
    colour: str
    marker: str  # of a point, and repeated along a line
    hatch: str = "no"
    dash: str = "solid"
    quiet: bool = False  # the bulk of a layer, which must not draw the eye
    hollow: bool = False  # drawn over another layer, which must show through
    size: float = 3.0


def symbol(look: Look, geometry_type: Any) -> Any:
    if geometry_type == Qgis.GeometryType.Point:
        return _marker(look, 1.5 if look.quiet else look.size)
    return _line(look) if geometry_type == Qgis.GeometryType.Line else _fill(look)


def _marker(look: Look, size: float) -> Any:
    is_stroke = look.hollow or look.marker in ("cross", "cross2")
    return QgsMarkerSymbol.createSimple(
        {
            "name": look.marker,
            "size": str(size),
            "color": _tint(look.colour, 0 if look.hollow else 255),
            "outline_color": look.colour if is_stroke else "#ffffff" if look.quiet else BLACK,
            "outline_width": "0.5" if is_stroke else "0.15",
        }
    )


def _line(look: Look) -> Any:
    width = "0.25" if look.quiet else "0.7"
    line = QgsLineSymbol.createSimple(
        {"line_color": look.colour, "line_width": width, "line_style": look.dash}
    )
    if not look.quiet:
        markers = QgsMarkerLineSymbolLayer()
        markers.setPlacements(Qgis.MarkerLinePlacement.CentralPoint)
        markers.setSubSymbol(_marker(look, look.size - 0.4))
        line.appendSymbolLayer(markers)
    return line


def _fill(look: Look) -> Any:
    fill = QgsFillSymbol.createSimple(
        {
            "color": _tint(look.colour, 0 if look.hollow else 25 if look.quiet else 45),
            "outline_color": look.colour,
            "outline_width": "0.1" if look.quiet else "0.5" if look.hollow else "0.25",
            "outline_style": look.dash,
        }
    )
    if look.hatch != "no":
        hatching = {"color": look.colour, "style": look.hatch, "outline_style": "no"}
        fill.appendSymbolLayer(QgsSimpleFillSymbolLayer.create(hatching))
    return fill


def _tint(colour: str, alpha: int) -> str:
    red, green, blue, _ = QColor(colour).getRgb()
    return f"{red},{green},{blue},{alpha}"
