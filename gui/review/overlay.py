"""Drawing one case over the map. Nothing here enters the project."""

from statistics import median_low
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateTransform,
    QgsGeometry,
    QgsPointXY,
    QgsProject,
    QgsRectangle,
    QgsUnitTypes,
)
from qgis.gui import QgsRubberBand
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt, QTimer

from ...core.data.colours import BLUE, GREY, VERMILION
from ...core.review.cases import CONTEXT, CURRENT, PREVIOUS, REFERENCE
from ...core.review.effects import letter
from ..strokes import CHOSEN, Stroke, fill, moved
from .canvas_items import Badge, Badges, Fade
from .layer import Member
from .neighbours import InputLayers, NeighbourSearch

MARGIN = 2.0  # the view, as a multiple of the case's size
SMALLEST_VIEW = 60  # metres
MOST_BADGES = 100
CROWD = 8  # members, beyond which their letters need all the room there is
OUTSIZED = 4  # times as long as three quarters of a crowd's members
OUTSIZED_AMONG_FEW = 6  # times as long as half of the members, and as the smallest view

_Icon, _Dash = QgsRubberBand.IconType, Qt.PenStyle
# From bottom to top. Where the sides share a boundary, the thin dashes show on the wide line.
MEMBERS = {
    CONTEXT: Stroke("#555555", _Dash.DotLine, _Icon.ICON_DIAMOND, 2, 20, 25),
    "": Stroke(BLUE, _Dash.SolidLine, _Icon.ICON_CIRCLE, 3, 12, 50),
    CURRENT: Stroke(BLUE, _Dash.SolidLine, _Icon.ICON_CIRCLE, 5, 10, 45),
    PREVIOUS: Stroke(VERMILION, _Dash.DashLine, _Icon.ICON_BOX, 3, 20),
}
MEMBERS[REFERENCE] = MEMBERS[PREVIOUS]  # both are what is already held
NEIGHBOURS = {
    "": Stroke(GREY, _Dash.SolidLine, _Icon.ICON_CIRCLE, 1, 6),
    CURRENT: Stroke(BLUE, _Dash.SolidLine, _Icon.ICON_CIRCLE, 1, 5),
    PREVIOUS: Stroke(VERMILION, _Dash.DashLine, _Icon.ICON_BOX, 1, 9),
}
NEIGHBOURS[REFERENCE] = NEIGHBOURS[PREVIOUS]


def role(member: Member) -> str:
    return CONTEXT if member.is_context else member.side if member.side in MEMBERS else ""


class Overlay(QObject):
    def __init__(self, canvas: Any, parent: Any) -> None:
        super().__init__(parent)
        self._canvas = canvas
        self._fade, self._fades = Fade(canvas), True
        self.neighbours = {side: stroke.band(canvas) for side, stroke in NEIGHBOURS.items()}
        self.chosen = CHOSEN.band(canvas)
        self.members = {name: stroke.band(canvas) for name, stroke in MEMBERS.items()}
        self.ends = {name: stroke.band(canvas) for name, stroke in MEMBERS.items()}
        self.badges = Badges(canvas)
        self._shapes: list[Any] = []
        self._lettered: list[Member] = []
        self._zoomed: list[int] = []
        self._inputs: InputLayers | None = None
        self._search = NeighbourSearch(self)
        self._search.found.connect(self._show_neighbours)
        # The faded map shows little, so the neighbours follow as the steward pans.
        self._moved = QTimer(self, singleShot=True, interval=20, timeout=self._follow_view)
        canvas.extentsChanged.connect(self._moved.start)

    def show(
        self, members: list[Member], features: list[Any], crs: Any, inputs: InputLayers
    ) -> None:
        self.clear()
        map_crs = self._canvas.mapSettings().destinationCrs()
        to_map = QgsCoordinateTransform(crs, map_crs, QgsProject.instance())
        self._shapes = [moved(feature.geometry(), to_map) for feature in features]
        drawn = list(zip(members, self._shapes, strict=True))
        for name, band in self.members.items():
            own = [shape for member, shape in drawn if role(member) == name]
            fill(band, own)
            fill(self.ends[name], [_ends(s) for s in own if s.type() == Qgis.GeometryType.Line])
        self.fade(self._fades)
        self._lettered, self._inputs = members[:MOST_BADGES], inputs
        self._zoom(self._whole_case())

    def zoom_to(self, positions: list[int]) -> None:
        """Zoom to these members, or back to the whole case if they are already zoomed to."""
        self._zoomed = [] if positions == self._zoomed else positions
        self._zoom([self._shapes[position] for position in self._zoomed] or self._whole_case())

    def fade(self, wanted: bool) -> None:
        """Whiten the map under the case, since hatching and imagery hide its outlines."""
        self._fades = wanted
        self._fade.setVisible(wanted and any(not shape.isEmpty() for shape in self._shapes))

    def choose(self, positions: list[int]) -> None:
        fill(
            self.chosen,
            [self._shapes[position] for position in positions if position < len(self._shapes)],
        )

    def members_in(self, extent: Any) -> list[int]:
        return [position for position, shape in enumerate(self._shapes) if shape.intersects(extent)]

    def members_shaped(self, like: Any) -> list[int]:
        """Those that have this geometry, as far as the map could show."""
        pixel = self._canvas.mapUnitsPerPixel()
        near = self.members_in(like.boundingBox().buffered(pixel))
        return [each for each in near if self._shapes[each].hausdorffDistance(like) < pixel / 10]

    def clear(self) -> None:
        self._search.stop()
        self._shapes, self._lettered, self._zoomed, self._inputs = [], [], [], None
        for band in self._bands():
            band.reset()
        self.badges.set({})
        self._fade.hide()

    def remove(self) -> None:
        self.clear()
        self._search.close()
        for item in (*self._bands(), self.badges, self._fade):
            sip.delete(item)

    def _bands(self) -> list[Any]:
        return [*self.neighbours.values(), self.chosen, *self.members.values(), *self.ends.values()]

    def _smallest_view(self) -> float:
        metre = QgsUnitTypes.fromUnitToUnitFactor(Qgis.DistanceUnit.Meters, self._canvas.mapUnits())
        return SMALLEST_VIEW * metre

    def _whole_case(self) -> list[Any]:
        return _framed(self._shapes, self._smallest_view())

    def _zoom(self, shapes: list[Any]) -> None:
        shapes = [shape for shape in shapes if not shape.isEmpty()]
        if not shapes:
            return
        box = shapes[0].boundingBox()
        for shape in shapes:
            box.combineExtentWith(shape.boundingBox())
        margin = MARGIN if len(shapes) <= CROWD else 1.15
        sides = (max(side * margin, self._smallest_view()) for side in (box.width(), box.height()))
        self._canvas.setExtent(QgsRectangle.fromCenterAndSize(box.center(), *sides))
        self._canvas.refresh()
        self._place_letters()
        self._moved.start()

    def _place_letters(self) -> None:
        """Each on the part of its member that is in view."""
        view, badges = self._canvas.extent().scaled(0.95), {}
        for position, member in enumerate(self._lettered):
            if not (shape := self._shapes[position]).isEmpty():
                part = shape if view.contains(shape.boundingBox()) else shape.clipped(view)
                badges[position] = _badge(position, member, shape if part.isEmpty() else part)
        self.badges.set(badges)

    def _follow_view(self) -> None:
        self._place_letters()
        if self._inputs is not None and not all(shape.isEmpty() for shape in self._shapes):
            crs = self._canvas.mapSettings().destinationCrs()
            self._search.start(self._inputs.layers(), self._canvas.extent(), crs)

    def _show_neighbours(self, shapes: dict[str, list[Any]]) -> None:
        for side, found in shapes.items():
            fill(self.neighbours[side], found)


def _framed(shapes: list[Any], smallest_view: float) -> list[Any]:
    """Those that the view must hold. One road among plots would shrink them all to dots."""
    drawn = [shape for shape in shapes if not shape.isEmpty()]
    sizes = [max(shape.boundingBox().width(), shape.boundingBox().height()) for shape in drawn]
    if len(drawn) > CROWD:
        most = OUTSIZED * sorted(sizes)[len(sizes) * 3 // 4]
    else:
        most = OUTSIZED_AMONG_FEW * max(median_low(sizes or [0]), smallest_view)
    return [shape for shape, size in zip(drawn, sizes, strict=True) if size <= most]


def _ends(line: Any) -> Any:
    """Where one line stops and the next begins cannot otherwise be seen."""
    parts = (part for part in line.constParts() if not part.isEmpty())
    ends = [QgsPointXY(end) for part in parts for end in (part.startPoint(), part.endPoint())]
    return QgsGeometry.fromMultiPointXY(ends)


def _badge(position: int, member: Member, shape: Any) -> Badge:
    if shape.type() == Qgis.GeometryType.Line:
        point = shape.interpolate(shape.length() / 2)
    else:
        point = shape.pointOnSurface()
    return Badge(
        shape.boundingBox().center() if point.isEmpty() else point.asPoint(),
        letter(position),
        MEMBERS[role(member)].colour,
        is_square=member.side in (PREVIOUS, REFERENCE),
        is_beside=shape.type() != Qgis.GeometryType.Polygon,
    )
