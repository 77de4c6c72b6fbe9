"""The list of cases. One that is decided while it is listed stays, so that Back can reach it."""

from typing import Any

from qgis.PyQt.QtCore import QAbstractListModel, QModelIndex, Qt

from .member_table import tooltip
from .review_layer import Case


class CaseList(QAbstractListModel):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self.cases: list[Case] = []
        self._rows: dict[str, int] = {}

    def show(self, cases: list[Case]) -> None:
        self.beginResetModel()
        self.cases = cases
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
            is_begun = any(member.answer.decision for member in case.members)
            mark = "✓" if not case.waiting else "◐" if is_begun else "○"
            reason = " ".join(case.reason[:200].split())
            return f"{mark} {index.row() + 1}  ({len(case.members)})  {reason}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{case.case_id}\n{case.reason}")
        return None
