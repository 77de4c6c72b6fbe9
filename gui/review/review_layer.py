"""The cases in a review layer: which are open, and writing what a person decides."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qgis.core import Qgis, QgsFeatureRequest, QgsVariantUtils, QgsVectorLayer
from qgis.PyQt.QtCore import QDate, QDateTime, QObject, Qt, QTime, QTimer, pyqtSignal

from ...core.data.spreadsheet import guard
from ...core.data.text import as_text
from ...core.review.review_cases import CONTEXT, CURRENT
from ...layers.translation import tr


class Answer(NamedTuple):
    """The cells of a row that a person fills in."""

    decision: str = ""
    part: str = ""
    reviewer: str = ""
    note: str = ""


class Refusal(Exception):
    """Why the panel did not do as it was asked, in words for the steward."""


@dataclass(eq=False)
class Member:
    """One row of the review layer. `side` is "" among duplicates."""

    fid: int
    member_id: str
    side: str
    reason: str
    is_context: bool
    answer: Answer

    @property
    def is_waiting(self) -> bool:
        return not self.is_context and not self.answer.decision


@dataclass(eq=False)
class Case:
    case_id: str
    members: list[Member] = field(default_factory=list)

    @property
    def reason(self) -> str:
        """The one that most members share, context apart."""
        reasons = Counter(member.reason for member in self.members if not member.is_context)
        return reasons.most_common(1)[0][0] if reasons else self.members[0].reason

    @property
    def has_sides(self) -> bool:
        """Whether it is a case between vintages."""
        return all(member.side for member in self.members)

    @property
    def waiting(self) -> list[Member]:
        return [member for member in self.members if member.is_waiting]


NEEDED = ("case_id", "member_id", "decision", "reason")
INDEXED = ("case_id", "member_id", "side", "reason", "case_role", *Answer._fields)


def is_review(layer: Any) -> bool:
    return (
        isinstance(layer, QgsVectorLayer)
        and layer.isValid()
        and all(layer.fields().indexOf(name) >= 0 for name in NEEDED)
    )


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if QgsVariantUtils.isNull(value):
        return ""
    if isinstance(value, QDate | QTime | QDateTime):
        return value.toString(Qt.DateFormat.ISODate)
    return as_text(value)


class Cases(QObject):
    """An index of the layer, read once, so that moving between cases costs the same at any size.

    It follows edits that are made elsewhere, such as in the attribute table.
    """

    answered = pyqtSignal()
    reread = pyqtSignal()

    def __init__(self, layer: Any, parent: Any = None) -> None:
        super().__init__(parent)
        self.layer = layer
        self.all: dict[str, Case] = {}
        self.open: set[Case] = set()
        self._by_fid: dict[int, tuple[Case, Member]] = {}
        self._is_writing = False
        self._read_timer = QTimer(self, singleShot=True, timeout=self.read)
        layer.attributeValueChanged.connect(self._follow_edit)
        for signal in (
            layer.featureAdded,
            layer.featureDeleted,
            layer.afterRollBack,
            layer.subsetStringChanged,
            layer.dataSourceChanged,
        ):
            signal.connect(self._read_soon)
        self.read()

    def read(self) -> None:
        self._read_timer.stop()
        fields = self.layer.fields()
        indexes = [fields.indexOf(name) for name in INDEXED]
        request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        request.setSubsetOfAttributes([index for index in indexes if index >= 0])
        self.all, self._by_fid = {}, {}
        for feature in self.layer.getFeatures(request):
            row = feature.attributes()
            cells = [cell_text(row[index]).strip() if index >= 0 else "" for index in indexes]
            case_id, member_id, side, reason, role, decision, *remarks = cells
            if not case_id:  # a merge marked wrong
                continue
            case = self.all.get(case_id) or self.all.setdefault(case_id, Case(case_id))
            answer = Answer(decision.casefold(), *remarks)
            member = Member(
                feature.id(), member_id, side.casefold(), reason, role == CONTEXT, answer
            )
            case.members.append(member)
            self._by_fid[member.fid] = case, member
        for case in self.all.values():
            case.members.sort(key=lambda m: (m.is_context, m.side == CURRENT, m.member_id))
        self.open = {case for case in self.all.values() if case.waiting}
        self.reread.emit()

    def features(self, case: Case) -> list[Any]:
        """In the order of the case's members, or none if the rows are no longer theirs."""
        request = QgsFeatureRequest().setFilterFids([member.fid for member in case.members])
        found = {feature.id(): feature for feature in self.layer.getFeatures(request)}
        rows = [found[member.fid] for member in case.members if member.fid in found]
        names = [[cell_text(row[key]).strip() for key in ("case_id", "member_id")] for row in rows]
        if names != [[case.case_id, member.member_id] for member in case.members]:
            self._read_soon()
            return []
        return rows

    def write(self, case: Case, answers: Mapping[Member, Answer]) -> None:
        """Save at once, all or nothing."""
        if not self.features(case):
            raise Refusal(tr("Nothing was saved: the file has changed. It is being read again."))
        fields = self.layer.fields()
        is_csv = self.layer.storageType() == "CSV"
        self._is_writing = True
        try:
            with saved_edit(self.layer):
                for member, answer in answers.items():
                    cells = {
                        name: (guard(text) if is_csv else text) or None
                        for name, text in answer._asdict().items()
                        if text != getattr(member.answer, name)
                    }
                    if cells.get("part") and fields.indexOf("part") < 0:
                        raise Refusal(tr('The layer has no field "part". Add one, of text.'))
                    values = {
                        fields.indexOf(n): v for n, v in cells.items() if fields.indexOf(n) >= 0
                    }
                    if values and not self.layer.changeAttributeValues(member.fid, values):
                        raise Refusal(tr("The decision was not saved: the layer refused it."))
        finally:
            self._is_writing = False
        for member, answer in answers.items():
            member.answer = answer
        self._recount(case)

    def save_edits(self) -> None:
        """Save what was typed into the attribute table."""
        if self.layer.isModified():
            with saved_edit(self.layer):
                pass

    def _follow_edit(self, fid: int, index: int, value: Any) -> None:
        name = self.layer.fields().at(index).name()
        if self._is_writing or name not in INDEXED:
            return
        if name not in Answer._fields or fid not in self._by_fid:
            self._read_soon()
            return
        case, member = self._by_fid[fid]
        text = cell_text(value).strip()
        member.answer = member.answer._replace(
            **{name: text.casefold() if name == "decision" else text}
        )
        self._recount(case)

    def _recount(self, case: Case) -> None:
        (self.open.add if case.waiting else self.open.discard)(case)
        self.answered.emit()

    def _read_soon(self, *_: Any) -> None:
        self._read_timer.start(0)


@contextmanager
def saved_edit(layer: Any) -> Iterator[None]:
    """Edits that reach the file together or not at all. The layer's edit mode is left as it was."""
    was_editing = layer.isEditable()
    if not was_editing and not layer.startEditing():
        raise Refusal(tr("Nothing was saved: the layer cannot be edited."))
    # As one command, or QGIS redraws the legend and the attribute table for every cell.
    layer.beginEditCommand(tr("Review"))
    try:
        yield
    except Refusal:
        layer.destroyEditCommand()
        if not was_editing:
            layer.rollBack()
        raise
    layer.endEditCommand()
    if not layer.commitChanges(stopEditing=not was_editing):
        cause = " ".join(" ".join(layer.commitErrors()).split())
        if was_editing:
            layer.undoStack().undo()
        else:
            layer.rollBack()
        raise Refusal(tr("Nothing was saved. {}").format(cause))
