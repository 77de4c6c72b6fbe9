"""A case's members side by side: a column each, with keys and names first, then what differs."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qgis.core import Qgis, QgsCsException, QgsDistanceArea, QgsProject
from qgis.PyQt.QtCore import QAbstractTableModel, QModelIndex, Qt
from qgis.PyQt.QtGui import QColor, QFont, QPixmap

from ...core.data.text import as_text
from ...core.review.cases import CONTINUES, LINKED
from ...core.review.effects import letter
from ...layers.translate_text import tr
from ..layer_values import cell_text
from .evidence import OURS, Evidence
from .layer import Case, Member
from .marked_words import MARKED, marked
from .overlay import MEMBERS, role

DIFFERS = QColor(240, 228, 66, 55)  # translucent, to suit light and dark themes
LONGEST = 1000
_Role = Qt.ItemDataRole


@dataclass(frozen=True)
class Line:
    label: str
    cells: list[str]
    differs: bool = False

    @property
    def is_measured(self) -> bool:
        """Whether it holds figures such as coordinates, which always differ."""
        return all(re.fullmatch(r"(-?\d+\.\d{4,})?", cell) for cell in self.cells)

    @cached_property
    def as_html(self) -> list[str]:
        cells = [cell[:LONGEST] for cell in self.cells]
        return (
            marked(cells)
            if self.differs and not self.is_measured
            else list(map(html.escape, cells))
        )


def tooltip(text: str) -> str:
    """Qt takes a tooltip for HTML if it looks like it."""
    return f'<p style="white-space:pre-wrap">{html.escape(text)}</p>'


class MemberTable(QAbstractTableModel):
    """The first line is the decision."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self._members: list[Member] = []
        self._lines: list[Line] = []

    def clear(self) -> None:
        self.beginResetModel()
        self._members, self._lines = [], []
        self.endResetModel()

    def show(self, case: Case, features: list[Any], layer: Any, evidence: Evidence) -> None:
        ids = [member.member_id for member in case.members]
        lines = _field_lines(features, layer, lambda name: evidence.have_field(case, name))
        fields = {line.label: line for line in lines if not _repeats(line, ids)}
        if case.has_sides:
            fields.pop("cause", None)
        first = dict.fromkeys([*evidence.leading_fields, *evidence.telling_fields(case)])
        leading = [fields.pop(name) for name in first if name in fields]
        nearness, names = evidence.nearness(case, features), [Line(tr("Member"), ids)]
        self.beginResetModel()
        self._members = case.members
        self._lines = [
            self._decisions(),
            *(leading or names),
            *([Line(*nearness)] if nearness else []),
            *_sizes([feature.geometry() for feature in features], layer),
            *sorted(fields.values(), key=_rank),
            *(names if leading else []),
        ]
        self.endResetModel()

    def show_decisions(self) -> None:
        if self._lines:
            self._lines[0] = self._decisions()
            self.dataChanged.emit(self.index(0, 0), self.index(0, len(self._members) - 1))

    def _decisions(self) -> Line:
        def said(member: Member) -> str:
            decision, part = member.answer[:2]
            if part and decision == LINKED:
                return tr("group {}").format(part)
            if decision:
                return f"{decision} ({part})" if part and decision == CONTINUES else decision
            return tr("settled") if member.is_context else "?"

        return Line(tr("Decision"), [said(member) for member in self._members])

    def rowCount(self, parent: Any = None) -> int:
        return len(self._lines)

    def columnCount(self, parent: Any = None) -> int:
        return len(self._members)

    def data(self, index: QModelIndex, role: int = _Role.DisplayRole) -> Any:
        line = self._lines[index.row()]
        text = line.cells[index.column()]
        if role == _Role.DisplayRole:
            return text[:LONGEST]
        if role == _Role.ToolTipRole and text:
            return tooltip(text[:LONGEST])
        if role == _Role.BackgroundRole and line.differs:
            return DIFFERS
        if role == MARKED:
            return line.as_html[index.column()]
        if role == _Role.FontRole and index.row() == 0:
            return _bold()
        return None

    def headerData(self, position: int, orientation: Any, wanted: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            line = self._lines[position]
            if wanted == _Role.DisplayRole:
                return f"≠ {line.label}" if line.differs else line.label
            return tooltip(line.label) if wanted == _Role.ToolTipRole else None
        member = self._members[position]
        if wanted == _Role.DisplayRole:
            words = f"{letter(position)} {member.side}".strip()
            return f"{words}\n({member.role})" if member.is_context or member.is_added else words
        if wanted == _Role.DecorationRole and member.side:
            swatch = QPixmap(8, 8)
            swatch.fill(QColor(MEMBERS[role(member)].colour))
            return swatch
        return None


def _repeats(line: Line, ids: list[str]) -> bool:
    return all(cell in ("", own) for cell, own in zip(line.cells, ids, strict=True))


def _rank(line: Line) -> int:
    """Two values that disagree say more than a value and a blank, or than measured figures."""
    filled = set(filter(None, line.cells))
    return 3 if not line.differs else 2 if line.is_measured else int(len(filled) < 2)


def _bold() -> Any:
    font = QFont()
    font.setBold(True)
    return font


def _field_lines(features: list[Any], layer: Any, have: Callable[[str], list[bool]]) -> list[Line]:
    """Of the source's fields, less those that are blank throughout.

    `have` says which members come from a layer with that field. The others do not differ in it.
    """
    rows = [feature.attributes() for feature in features]
    keys = layer.primaryKeyAttributes()
    lines = []
    for position, name in enumerate(layer.fields().names()):
        if name in OURS or position in keys:
            continue
        cells = [cell_text(row[position]) for row in rows]
        if any(map(as_text, cells)):
            distinct = {as_text(c) for c, has in zip(cells, have(name), strict=True) if has or c}
            lines.append(Line(name, cells, len(distinct) > 1))
    return lines


def _sizes(shapes: list[Any], layer: Any) -> list[Line]:
    """Areas or lengths."""
    kind, ruler = layer.geometryType(), QgsDistanceArea()
    if kind not in (Qgis.GeometryType.Polygon, Qgis.GeometryType.Line):
        return []
    ruler.setSourceCrs(layer.crs(), QgsProject.instance().transformContext())
    if layer.crs().isValid():
        ruler.setEllipsoid(layer.crs().ellipsoidAcronym())
    label, measure, unit = tr("Length"), ruler.measureLength, " m"
    if kind == Qgis.GeometryType.Polygon:
        label, measure, unit = tr("Area"), ruler.measureArea, " m²"
    unit = unit if ruler.willUseEllipsoid() else ""
    try:
        cells = [tr("no geometry") if s.isEmpty() else f"{measure(s):,.1f}{unit}" for s in shapes]
    except QgsCsException:
        return []
    return [Line(label, cells)]
