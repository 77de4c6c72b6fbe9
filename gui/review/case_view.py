"""The case in hand, on the map and in the panel's table."""

from itertools import islice
from typing import Any

from qgis.PyQt.QtCore import QItemSelectionModel, QObject

from ...algorithms.common.wording import with_labels
from ...core.review.effects import letter
from ...core.review.proposals import Proposal
from ...core.review.reason_text import with_names
from .layer import Case, Member
from .member_table import MemberTable
from .overlay import Overlay
from .panel_widgets import Form
from .state import ReviewState

MOST_NAMED = 8


class CaseView(QObject):
    def __init__(self, form: Form, canvas: Any) -> None:
        super().__init__(form)
        self._form, self._table = form, form.members
        self._members: list[Member] = []
        self._labels: dict[str, str] = {}
        self._features: list[Any] = []
        self._is_picking = False
        self.overlay = Overlay(canvas, self)
        self.member_table = MemberTable(self)
        self._table.setModel(self.member_table)
        self._table.selectionModel().selectionChanged.connect(self._mark_chosen)

    @property
    def chosen(self) -> list[Member]:
        return [self._members[position] for position in self._chosen_columns()]

    def show(self, case: Case, state: ReviewState) -> None:
        self.clear("")
        self._features, self._labels = state.cases.features(case), state.labels
        if not self._features:
            return
        self._members = case.members
        self._form.note.setText(next((m.answer.note for m in case.members if m.answer.note), ""))
        self.member_table.show(case, self._features, state.layer, state.evidence)
        self._form.fit_members()
        self.overlay.show(self._members, self._features, state.layer.crs(), state.evidence.inputs)
        self.choose_next(after=None)

    def clear(self, words: str) -> None:
        self._members, self._features = [], []
        self._form.reason.setPlainText(words)
        self._form.note.clear()
        self.member_table.clear()
        self.overlay.clear()

    def is_showing(self, case: Case) -> bool:
        return self._members is case.members

    def proposal(self, state: ReviewState) -> Proposal | None:
        """For the undecided members of the case that is shown."""
        case = state.case
        return (
            state.evidence.proposal(case, self._features)
            if case and self.is_showing(case)
            else None
        )

    def lasting(self, state: ReviewState) -> list[Member]:
        """The members that would live on: those selected, if they are several."""
        case, chosen = state.case, self.chosen
        if case is None or not self.is_showing(case) or not case.has_sides:
            return []
        if len(chosen) > 1:
            return chosen
        return [self._members[each] for each in state.evidence.lasting(case, self._features)]

    def shows(self, side: str, shape: Any) -> bool:
        """Whether a member of that side has this geometry, which is in the map's CRS."""
        return any(self._members[each].side == side for each in self.overlay.members_shaped(shape))

    def pick(self, position: int) -> None:
        """The first pick replaces the selection. Each later one adds a member, or takes it out."""
        flags = QItemSelectionModel.SelectionFlag
        how = (flags.Toggle if self._is_picking else flags.ClearAndSelect) | flags.Columns
        self._table.selectionModel().setCurrentIndex(self.member_table.index(0, position), how)
        self._is_picking = True

    def choose_next(self, after: Member | None) -> None:
        """The next member without a decision, so that a row of digits sorts a case into parts."""
        start = self._members.index(after) + 1 if after in self._members else 0
        positions = [*range(start, len(self._members)), *range(start)]
        waiting = (each for each in positions if self._members[each].is_waiting)
        self._is_picking = False
        if positions:
            self._table.selectColumn(next(waiting, 0))

    def zoom_to_chosen(self) -> None:
        self.overlay.zoom_to(self._chosen_columns())

    def _chosen_columns(self) -> list[int]:
        ranges = self._table.selectionModel().selection()
        return sorted(
            {position for each in ranges for position in range(each.left(), each.right() + 1)}
        )

    def _mark_chosen(self) -> None:
        positions = self._chosen_columns()
        self.overlay.choose(positions)
        self._form.show_chosen("".join(map(letter, positions[:1])) + "…" * (len(positions) > 1))
        if positions:
            names = {member.member_id: letter(n) for n, member in enumerate(self._members)}
            reasons = with_names(_reasons(self._members, positions[0]), names)
            self._form.reason.setPlainText(with_labels(reasons, self._labels))


def _reasons(members: list[Member], chosen: int) -> str:
    """Each reason once, with the members it is given for. The chosen member's comes first."""
    letters: dict[str, list[str]] = {members[chosen].reason: []}
    for position, member in enumerate(members):
        letters.setdefault(member.reason, []).append(letter(position))
    if len(letters) == 1:
        return members[chosen].reason
    lines = (
        f"{', '.join(some[:MOST_NAMED])}{'…' if some[MOST_NAMED:] else ''}: {reason}"
        for reason, some in letters.items()
    )
    return "\n".join(islice(lines, MOST_NAMED))
