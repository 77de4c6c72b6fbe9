"""What the overlay paints in screen space."""

import cmath
import math
from itertools import count
from typing import Any, NamedTuple

from qgis.gui import QgsMapCanvasItem
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QFontMetrics, QPainter, QPen


class Badge(NamedTuple):
    point: Any
    text: str
    colour: str
    is_square: bool
    is_beside: bool  # or it would cover a point


class _WholeView(QgsMapCanvasItem):
    def __init__(self, canvas: Any) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._bounds = QRectF(canvas.rect())

    def updatePosition(self) -> None:
        # The scene must hear first, or its index keeps the item after it is deleted.
        self.prepareGeometryChange()
        self._bounds = QRectF(self._canvas.rect())
        self.update()

    def boundingRect(self) -> Any:
        return self._bounds


class Fade(_WholeView):
    def paint(self, painter: Any, option: Any = None, widget: Any = None) -> None:
        painter.fillRect(self.boundingRect(), QColor(255, 255, 255, 220))


class Badges(_WholeView):
    """Each member's letter, on it or, where that place is taken, at the end of a line to it."""

    def __init__(self, canvas: Any) -> None:
        super().__init__(canvas)
        self._badges: list[tuple[int, Badge]] = []
        self.placed: list[tuple[int, Badge, Any, Any]] = []  # with its member's pixel, and its box
        self._font = canvas.font()
        self._font.setBold(True)

    def set(self, badges: dict[int, Badge]) -> None:
        """By the member's position in its case."""
        self._badges = list(badges.items())
        self.updatePosition()

    def at(self, pixel: Any) -> list[int]:
        return [position for position, _, _, box in self.placed if box.contains(pixel)]

    def updatePosition(self) -> None:
        super().updatePosition()
        size = QFontMetrics(self._font).height() + 4
        self.placed = []
        for position, badge in self._badges:
            pixel = self.toCanvasCoordinates(badge.point)
            box = QRectF(0, 0, size * (1 + 0.4 * (len(badge.text) - 1)), size)
            for turn in count(2 if badge.is_beside else 0):  # outward, in a sunflower's spiral
                offset = cmath.rect(0.6 * size * math.sqrt(turn), 2.4 * turn + 0.7)
                box.moveCenter(pixel + QPointF(offset.real, offset.imag))
                if not any(box.intersects(other) for *_, other in self.placed):
                    break
            self.placed.append((position, badge, pixel, box))

    def paint(self, painter: Any, option: Any = None, widget: Any = None) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self._font)
        painter.setPen(QPen(QColor("black"), 1))
        painter.setBrush(QColor("black"))
        for _, _, pixel, box in self.placed:
            if not box.contains(pixel):
                painter.drawLine(pixel, box.center())
                painter.drawEllipse(pixel, 1.5, 1.5)
        for _, badge, _, box in self.placed:
            corner = 2 if badge.is_square else box.height() / 2
            painter.setPen(QPen(QColor("white"), 1.5))
            painter.setBrush(QColor(badge.colour))
            painter.drawRoundedRect(box, corner, corner)
            painter.setPen(QColor("white"))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, badge.text)
