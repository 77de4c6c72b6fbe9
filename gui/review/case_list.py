"""The list of cases: which are in it, and in what order."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import isqrt
from typing import Any

from qgis.PyQt.QtCore import QAbstractListModel, QModelIndex, Qt

from ...algorithms.common.wording import with_labels
from ...layers.translate_text import tr
from .layer import Case
from .member_table import tooltip

SIZES = {tr("Any size"): range(2**31), tr("1 or 2 members"): range(3)}
SIZES |= {tr("3 to 5 members"): range(3, 6), tr("6 or more members"): range(6, 2**31)}
AS_WRITTEN, BY_CAUSE, SMALL_FIRST, LARGE_FIRST, BY_PLACE = ORDERS = (
    tr("Unsorted"),
    tr("By cause"),
    tr("Smallest first"),
    tr("Largest first"),
    tr("By place"),
)


@dataclass(frozen=True)
class Listing:
    """A filter and an order."""

    cause: str | None = None
    size: range = range(2**31)
    extent: Any = None  # in the review layer's CRS
    order: str = AS_WRITTEN
    lists_decided: bool = False

    def apply(self, cases: Iterable[Case], boxes: Callable[[], Mapping[str, Any]]) -> list[Case]:
        """`boxes` gives the extents of the cases that have one, and is called only if needed."""
        found = [
            case
            for case in cases
            if len(case.members) in self.size and (not self.cause or case.cause == self.cause)
        ]
        if self.extent is not None:
            inside = {name for name, box in boxes().items() if box.intersects(self.extent)}
            found = [case for case in found if case.case_id in inside]
        if self.order == BY_PLACE:
            return _by_place(found, boxes())
        keys: dict[str, Callable[[Case], Any]] = {
            BY_CAUSE: lambda case: (case.cause, len(case.members)),
            SMALL_FIRST: lambda case: len(case.members),
            LARGE_FIRST: lambda case: -len(case.members),
        }
        return sorted(found, key=keys[self.order]) if self.order in keys else found


def _by_place(cases: list[Case], boxes: Mapping[str, Any]) -> list[Case]:
    """To and fro in strips from north to south, so that the next case is mostly nearby."""
    centres = {case: boxes[case.case_id].center() for case in cases if case.case_id in boxes}
    southward = sorted(centres, key=lambda case: -centres[case].y())
    length, ordered = isqrt(2 * len(southward)) + 1, []
    for strip, start in enumerate(range(0, len(southward), length)):
        own = southward[start : start + length]
        ordered += sorted(own, key=lambda case: centres[case].x(), reverse=bool(strip % 2))
    return ordered + [case for case in cases if case not in centres]


class CaseList(QAbstractListModel):
    def __init__(self, labels: dict[str, str], name_of: Callable[[Case], str], parent: Any) -> None:
        super().__init__(parent)
        self.cases: list[Case] = []
        self._rows: dict[str, int] = {}
        self._labels, self._name_of = labels, name_of
        self._names: dict[Case, str] = {}  # of the cases that were in sight

    def show(self, cases: list[Case]) -> None:
        self.beginResetModel()
        self.cases, self._names = cases, {}
        self._rows = {case.case_id: row for row, case in enumerate(cases)}
        self.endResetModel()

    def row_of(self, case_id: str) -> int | None:
        return self._rows.get(case_id)

    def next_open(self, row: int) -> int | None:
        """After this row, and on from the top."""
        rows = ((row + step) % len(self.cases) for step in range(1, len(self.cases) + 1))
        return next((each for each in rows if self.cases[each].waiting), None)

    def rowCount(self, parent: Any = None) -> int:
        return len(self.cases)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        case = self.cases[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            mark = "✓" if not case.waiting else "◐" if case.is_begun else "○"
            if case not in self._names:
                words = " · ".join(filter(None, [self._name_of(case), case.cause]))
                self._names[case] = " ".join(words.split())
            return f"{mark} {index.row() + 1}  ({case.shape})  {self._names[case]}"
        if role == Qt.ItemDataRole.ToolTipRole:
            lines = [self._name_of(case), case.reason]
            return tooltip(with_labels("\n".join(filter(None, lines)), self._labels))
        return None
