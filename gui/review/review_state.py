"""Working through a review layer: where the steward is, deciding, and taking it back."""

from pathlib import Path
from typing import Any

from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...core.data.errors import FeatureIdentityError
from ...layers.location import Location
from ...layers.translation import tr
from ...styling.run_settings import RunSettings
from .answers import Choices, check, signed
from .case_list import CaseList
from .review_layer import Answer, Case, Cases, Member, Refusal
from .save_review_layer import default_path, holds_decisions, move_to_file

Name = tuple[str, str]  # a side and a member_id, which outlast a move to another file


class ReviewState(QObject):
    moved = pyqtSignal()

    def __init__(self, layer: Any, parent: Any) -> None:
        super().__init__(parent)
        self.layer = layer
        self.location = Location.of_layer(layer)
        self.cases = Cases(layer, self)
        self.listed = CaseList(self)
        self.case: Case | None = None
        self._lists_decided = False
        self._visited: list[str] = []
        self._history: list[tuple[str, dict[Name, Answer]]] = []
        self.cases.reread.connect(self._relist)
        layer.dataSourceChanged.connect(self._follow_move)
        self._relist()

    @property
    def is_lasting(self) -> bool:
        return holds_decisions(self.layer, self.location)

    @property
    def row(self) -> int | None:
        return self.listed.row_of(self.case.case_id) if self.case else None

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def list_decided(self, wanted: bool) -> None:
        self._lists_decided = wanted
        self.listed.show([])
        self._relist()

    def go_to(self, case_id: str) -> None:
        if case_id not in self.cases.all:
            return
        if self.case and self.case.case_id != case_id:
            self._visited.append(self.case.case_id)
        self._show(case_id)

    def skip(self) -> None:
        if self.row is not None:
            self.go_to(self.listed.cases[(self.row + 1) % len(self.listed.cases)].case_id)

    def back(self) -> None:
        """To the case seen before this one; with none, up the list."""
        if self._visited and self._visited[-1] in self.cases.all:
            self._show(self._visited.pop())
        elif self.row is not None:
            self._show(self.listed.cases[self.row - 1].case_id)

    def decide(self, choices: Choices, reviewer: str, note: str) -> None:
        """Save, and go on to the next open case once this one is complete."""
        if self.case is None:
            return
        try:
            check(self.case, choices)
        except FeatureIdentityError as error:
            advice = tr("Select several with Shift or Ctrl, or all with A. For one alone, press 0.")
            fault = tr("Not saved: a link needs two members.")
            if self.case.has_sides:
                fault = tr("Not saved: a link needs two members, a previous and a current one.")
            raise Refusal(f"{fault} {advice}") from error
        self._write(self.case, signed(choices, reviewer, note))
        if not self.case.waiting and (row := self.listed.next_open(self.row or 0)) is not None:
            self.go_to(self.listed.cases[row].case_id)

    def annotate(self, note: str) -> None:
        if self.case:
            self._write(self.case, {m: m.answer._replace(note=note) for m in self.case.members})

    def undo(self) -> None:
        if not self._history:
            raise Refusal(tr("There is nothing to undo."))
        case_id, before = self._history[-1]
        if case_id in self.cases.all:
            self._save(case_id, before)
        self._history.pop()
        if self._visited[-1:] == [case_id]:
            self._visited.pop()
        self._show(case_id)

    def make_lasting(self) -> None:
        if not self.is_lasting:
            settings = RunSettings.on(self.layer)
            self.save_as(
                default_path(str(settings.values.get("DATASET_ID", "")) if settings else "")
            )

    def save_as(self, path: Path) -> None:
        move_to_file(self.layer, path)
        self.cases.read()

    def _follow_move(self) -> None:
        self.location = Location.of_layer(self.layer)

    def _write(self, case: Case, answers: dict[Member, Answer]) -> None:
        changed = {member: new for member, new in answers.items() if new != member.answer}
        if changed:
            before = {_name(member): member.answer for member in changed}
            self._save(case.case_id, {_name(member): new for member, new in changed.items()})
            self._history.append((case.case_id, before))

    def _save(self, case_id: str, answers: dict[Name, Answer]) -> None:
        self.make_lasting()
        case = self.cases.all[case_id]
        self.cases.write(case, {m: answers[_name(m)] for m in case.members if _name(m) in answers})

    def _show(self, case_id: str) -> None:
        self.case = self.cases.all.get(case_id)
        if self.row is None:
            self._relist(keep_current=True)
        else:
            self.moved.emit()

    def _relist(self, keep_current: bool = False) -> None:
        current = self.case.case_id if self.case else ""
        self.listed.show(
            [
                case
                for case_id, case in self.cases.all.items()
                if self._lists_decided
                or case in self.cases.open
                or self.listed.row_of(case_id) is not None
                or (keep_current and case_id == current)
            ]
        )
        self.case = (
            self.listed.cases[self.listed.row_of(current) or 0] if self.listed.cases else None
        )
        self.moved.emit()


def _name(member: Member) -> Name:
    return member.side, member.member_id
