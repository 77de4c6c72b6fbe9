"""Working through a review layer: where the steward is, deciding, and taking it back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...algorithms.common.wording import labels_of
from ...layers.location import Location
from ...layers.translate_text import tr
from ...styling.run_settings import RunSettings
from ..save_layers import Refusal, default_path, is_temporary, move_to_file
from ..waiting import in_turn
from .answers import Choices, fault_in, signed
from .case_list import CaseList, Listing
from .evidence import Evidence
from .layer import Answer, Case, Cases, Member, Name

TABLE = "review"


@dataclass(frozen=True)
class _Change:
    """What one undo takes back."""

    case_id: str  # the case that was in hand
    before: dict[Name, Answer]
    added: Name | None = None


class ReviewState(QObject):
    moved = pyqtSignal()

    def __init__(self, layer: Any, parent: Any) -> None:
        super().__init__(parent)
        self.layer = layer
        self.location = Location.of_layer(layer)
        self.cases = Cases(layer, self)
        self.evidence = Evidence(layer)
        self.settings, self.algorithm = _job_of(self.cases)
        self.labels = labels_of(self.algorithm)
        self.listed = CaseList(self.labels, self._name_of, self)
        self.listing = Listing()
        self.case: Case | None = None
        self._visited: list[str] = []
        self._history: list[_Change] = []
        self.cases.reread.connect(self._relist)
        layer.dataSourceChanged.connect(self._follow_move)
        self._relist()

    @property
    def is_lasting(self) -> bool:
        """Whether what is written to the layer will still be there tomorrow."""
        can = self.layer.dataProvider().capabilities()
        is_writable = can & Qgis.VectorProviderCapability.ChangeAttributeValues
        return bool(is_writable) and not is_temporary(self.layer)

    @property
    def is_between_vintages(self) -> bool:
        return self.algorithm.parameterDefinition("CURRENT") is not None

    @property
    def row(self) -> int | None:
        return self.listed.row_of(self.case.case_id) if self.case else None

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def list_by(self, **changes: Any) -> None:
        """Change the `Listing`. A new order starts from the top."""
        self.listing = replace(self.listing, **changes)
        self.listed.show([])
        self.case = None if "order" in changes else self.case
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

    def decide(self, decided: Mapping[Case, Choices], reviewer: str, note: str) -> None:
        """Save as one change, and go on to the next open case once the one in hand is complete."""
        answers: dict[Member, Answer] = {}
        for case, choices in in_turn(decided.items(), tr("Checking the answers…")):
            if fault := fault_in(case, choices):
                advice = tr(
                    "Select several with Shift or Ctrl, or all with A. For one alone, press 0."
                )
                raise Refusal(tr("Not saved: {}. {}").format(fault, advice))
            answers |= signed(choices, reviewer, note)
        self._write(answers)
        row = self.listed.next_open(self.row or 0)
        if self.case and not self.case.waiting and row is not None:
            self.go_to(self.listed.cases[row].case_id)

    def annotate(self, note: str) -> None:
        if self.case:
            self._write({m: m.answer._replace(note=note) for m in self.case.members})

    def add(self, side: str, member_id: str, feature: Any) -> None:
        """Make a feature of an input a member of the case in hand."""
        if self.case:
            name = (self.case.case_id, side, member_id)
            self.make_lasting()
            self.cases.add(name, feature)
            self._history.append(_Change(name[0], {}, name))

    def undo(self) -> None:
        if not self._history:
            raise Refusal(tr("There is nothing to undo."))
        change = self._history[-1]
        self._save(change.before)
        if change.added:
            self.cases.remove(change.added)
        self._history.pop()
        if self._visited[-1:] == [change.case_id]:
            self._visited.pop()
        if len({case_id for case_id, _, _ in change.before}) > 1:
            self._relist()
        self._show(change.case_id)

    def make_lasting(self) -> None:
        if not self.is_lasting:
            self.save_as(default_path(str(self.settings.values.get("DATASET_ID", "")), TABLE))

    def save_as(self, path: Path) -> None:
        move_to_file({TABLE: self.layer}, path)
        self.cases.read()

    def _name_of(self, case: Case) -> str:
        return self.evidence.name(case, self.cases.features(case))

    def _follow_move(self) -> None:
        self.location = Location.of_layer(self.layer)

    def _write(self, answers: dict[Member, Answer]) -> None:
        changed = {member: new for member, new in answers.items() if new != member.answer}
        if changed and self.case:
            before = {member.name: member.answer for member in changed}
            self._save({member.name: new for member, new in changed.items()})
            self._history.append(_Change(self.case.case_id, before))

    def _save(self, answers: dict[Name, Answer]) -> None:
        self.make_lasting()
        self.cases.write(answers)

    def _show(self, case_id: str) -> None:
        self.case = self.cases.all.get(case_id)
        if self.row is None:
            self._relist(keep_current=True)
        else:
            self.moved.emit()

    def _relist(self, keep_current: bool = False) -> None:
        """A case that is decided while it is listed stays, so that Back can reach it."""
        current = self.case.case_id if self.case else ""
        wanted = (
            case
            for case_id, case in self.cases.all.items()
            if self.listing.lists_decided
            or case in self.cases.open
            or self.listed.row_of(case_id) is not None
        )
        cases = self.listing.apply(wanted, self.cases.boxes)
        if keep_current and self.case and self.case not in cases:
            cases.insert(0, self.case)
        self.listed.show(cases)
        self.case = cases[self.listed.row_of(current) or 0] if cases else None
        self.moved.emit()


def _job_of(cases: Cases) -> tuple[RunSettings, Any]:
    """A layer that came back from a spreadsheet has no settings, and only tells which job it is."""
    first = next(iter(cases.all.values()), None)
    job = "matchvintages" if first and first.has_sides else "deduplicate"
    for settings in filter(None, (RunSettings.on(cases.layer), RunSettings(job, {}, {}, {}))):
        name = f"featureidentity:{settings.algorithm}"
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(name)
        if algorithm and algorithm.parameterDefinition("DECISIONS"):
            break
    return settings, algorithm
