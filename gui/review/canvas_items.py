"""What the overlay paints in screen space."""

from typing import Any, NamedTuple

from qgis.gui import QgsMapCanvasItem
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPen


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
    """Each member's letter. Those on one spot line up beside each other."""

    def __init__(self, canvas: Any) -> None:
        super().__init__(canvas)
        self._badges: list[Badge] = []

    def set(self, badges: list[Badge]) -> None:
        self._badges = badges
        self.updatePosition()

    def paint(self, painter: Any, option: Any = None, widget: Any = None) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        font = painter.font()
        font.setBold(True)
        painter.setFont(font)
        size = painter.fontMetrics().height() + 4
        taken: list[Any] = []
        for point, text, colour, is_square, is_beside in self._badges:
            box = QRectF(0, 0, size * (1 + 0.4 * (len(text) - 1)), size)
            shift = 6 if is_beside else -size / 2
            home = self.toCanvasCoordinates(point) + QPointF(shift, -shift)
            box.moveBottomLeft(home)
            while clash := next((other for other in taken if box.intersects(other)), None):
                box.moveLeft(clash.right() + 1)
                if box.left() > home.x() + 10 * size:
                    box.moveTopLeft(QPointF(home.x(), box.top() - size - 1))
            taken.append(box)
            corner = 2 if is_square else size / 2
            painter.setPen(QPen(QColor("white"), 1.5))
            painter.setBrush(QColor(colour))
            painter.drawRoundedRect(box, corner, corner)
            painter.setPen(QColor("black" if QColor(colour).red() > 128 else "white"))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
