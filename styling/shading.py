"""A map of one field's figures or categories."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsGradientColorRamp,
    QgsGraduatedSymbolRenderer,
    QgsRendererCategory,
    QgsRendererRange,
    QgsSymbol,
)
from qgis.PyQt.QtGui import QColor

from ..core.data.colours import BLUE, GREEN, GREY, ORANGE, PALE, PURPLE, SKY, VERMILION, YELLOW
from ..core.data.number_wording import figure
from ..core.data.table import Column

_CLASSES = 5
_LIGHT, _DARK = "#e3eff7", "#00466e"
_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW)


@dataclass(frozen=True)
class Shading:
    """Figures get classes with as many features in each. The commonest categories get a colour."""

    field: str
    classes: tuple[tuple[float, float], ...] = ()  # the least and the greatest figure in each
    categories: tuple[Any, ...] = ()

    @classmethod
    def of(cls, column: Column, as_categories: bool) -> "Shading":
        values = column.values[~column.null]
        if as_categories:
            found, counts = np.unique(values, return_counts=True)
            commonest = found[np.argsort(-counts, kind="stable")][: len(_COLOURS)]
            return cls(column.name, categories=tuple(commonest.tolist()))
        values = values[np.isfinite(values)]
        if not len(values):
            return cls(column.name)
        tops = np.unique(np.quantile(values, np.arange(1, _CLASSES + 1) / _CLASSES, method="lower"))
        lows = [values.min(), *(values[values > top].min() for top in tops[:-1])]
        return cls(column.name, tuple(zip(map(float, lows), map(float, tops), strict=True)))

    def draw(self, layer: Any) -> None:
        shape = layer.geometryType()
        # A Shapefile cuts names to ten letters.
        names = [name for name in (self.field, self.field[:10]) if name in layer.fields().names()]
        if not names or shape in (Qgis.GeometryType.Null, Qgis.GeometryType.Unknown):
            return
        if self.classes:
            ramp, ranges = QgsGradientColorRamp(QColor(_LIGHT), QColor(_DARK)), []
            low = self.classes[0][0]
            for number, (least, high) in enumerate(self.classes):
                symbol = _symbol(shape, ramp.color(number / max(1, len(self.classes) - 1)))
                label = f"{self.field}: " + " to ".join(dict.fromkeys(map(figure, (least, high))))
                # A format may keep fewer decimals, which must not put a figure outside them all.
                slack = 1e-9 * max(abs(low), abs(high))
                ranges.append(QgsRendererRange(low - slack, high + slack, symbol, label))
                low = high
            layer.setRenderer(QgsGraduatedSymbolRenderer(names[0], ranges))
        else:
            categories = [
                QgsRendererCategory(value, _symbol(shape, QColor(colour)), str(value))
                for value, colour in zip(self.categories, _COLOURS, strict=False)
            ]
            categories.append(QgsRendererCategory(None, _symbol(shape, QColor(PALE)), "Other"))
            layer.setRenderer(QgsCategorizedSymbolRenderer(names[0], categories))


def _symbol(shape: Any, colour: Any) -> Any:
    symbol = QgsSymbol.defaultSymbol(shape)
    symbol.setColor(colour)
    if shape == Qgis.GeometryType.Polygon:
        symbol.symbolLayer(0).setStrokeColor(QColor(GREY))
    return symbol
