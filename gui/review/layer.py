"""The cases in a review layer: which are open, and writing what a person decides."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from qgis.core import Qgis, QgsFeatureRequest, QgsVectorLayer, QgsVectorLayerUtils
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ...core.data.spreadsheet import guard
from ...core.review.cases import ADDED, CONTEXT, CURRENT, PREVIOUS
from ...core.review.reason_text import cause_in, voted_fields
from ...core.vintage.cases.causes import CAUSES
from ...layers.translate_text import tr
from ..layer_values import cell_text
from ..save_layers import Refusal
from ..waiting import in_turn

AT_ONCE = 100  # cases that are read or written between two pauses for the window


class Answer(NamedTuple):
    """The cells of a row that a person fills in."""

    decision: str = ""
    part: str = ""
    reviewer: str = ""
    note: str = ""
    decided_at: str = ""


Name = tuple[str, str, str]  # a case_id, a side and a member_id, which outlast a move to a new file


@dataclass(eq=False)
class Member:
    """One row of the review layer. `side` is "" among duplicates."""

    fid: int
    case_id: str
    member_id: str
    side: str
    reason: str
    role: str
    answer: Answer
    votes: str = ""

    @property
    def voted_fields(self) -> list[str]:
        """A stored review layer may have no `votes`, and list them in the reason."""
        return voted_fields(self.votes or self.reason)

    @property
    def is_context(self) -> bool:
        return self.role == CONTEXT

    @property
    def is_added(self) -> bool:
        return self.role == ADDED

    @property
    def name(self) -> Name:
        return self.case_id, self.side, self.member_id

    @property
    def is_waiting(self) -> bool:
        return not self.is_context and not self.answer.decision


@dataclass(eq=False)
class Case:
    case_id: str
    written_cause: str
    members: list[Member] = field(default_factory=list)

    @cached_property
    def cause(self) -> str:
        """The same for cases that are open for the same kind of reason."""
        known = CAUSES.get(self.written_cause) if self.has_sides else None
        return known.meaning if known else cause_in(self.reason)

    @property
    def shape(self) -> str:
        """Its number of members, such as "4", or between vintages "2→3"."""
        sides = Counter(member.side for member in self.members if not member.is_context)
        return f"{sides[PREVIOUS]}→{sides[CURRENT]}" if self.has_sides else str(sides.total())

    @property
    def is_begun(self) -> bool:
        return any(member.answer.decision for member in self.members)

    @property
    def reason(self) -> str:
        """The one that most members share, context apart."""
        reasons = Counter(member.reason for member in self.members if not member.is_context)
        return reasons.most_common(1)[0][0] if reasons else self.members[0].reason

    @property
    def has_sides(self) -> bool:
        """Whether it is a case between vintages."""
        return all(member.side in (PREVIOUS, CURRENT) for member in self.members)

    @property
    def waiting(self) -> list[Member]:
        return [member for member in self.members if member.is_waiting]


NEEDED = ("case_id", "member_id", "decision", "reason")
INDEXED = ("case_id", "member_id", "side", "reason", "case_role", "cause", "votes", *Answer._fields)


def is_review(layer: Any) -> bool:
    return (
        isinstance(layer, QgsVectorLayer)
        and layer.isValid()
        and all(layer.fields().indexOf(name) >= 0 for name in NEEDED)
    )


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
        self._boxes: dict[str, Any] | None = None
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
        self.all, self._by_fid, self._boxes = {}, {}, None
        for feature in self.layer.getFeatures(request):
            row = feature.attributes()
            cells = [cell_text(row[index]).strip() if index >= 0 else "" for index in indexes]
            case_id, member_id, side, reason, role, cause, votes, decision, *remarks = cells
            if not case_id:  # a merge marked wrong
                continue
            case = self.all.get(case_id) or self.all.setdefault(case_id, Case(case_id, cause))
            answer = Answer(decision.casefold(), *remarks)
            side = side.casefold()
            member = Member(feature.id(), case_id, member_id, side, reason, role, answer, votes)
            case.members.append(member)
            self._by_fid[member.fid] = case, member
        for case in self.all.values():
            case.members.sort(
                key=lambda m: (m.is_added, m.is_context, m.side == CURRENT, m.member_id)
            )
        self.open = {case for case in self.all.values() if case.waiting}
        self.reread.emit()

    def features(self, case: Case) -> list[Any]:
        """In the order of the case's members, or none if the rows are no longer theirs."""
        return self.features_of([case]).get(case, [])

    def features_of(self, cases: Sequence[Case]) -> dict[Case, list[Any]]:
        fids = [member.fid for case in cases for member in case.members]
        request = QgsFeatureRequest().setFilterFids(fids)
        found = {feature.id(): feature for feature in self.layer.getFeatures(request)}
        for member in (member for case in cases for member in case.members):
            row = found.get(member.fid)
            names = [cell_text(row[key]).strip() for key in ("case_id", "member_id") if row]
            if names != [member.case_id, member.member_id]:
                self._read_soon()
                return {}
        return {case: [found[member.fid] for member in case.members] for case in cases}

    def boxes(self) -> dict[str, Any]:
        """The extent of each case that has one, by `case_id`. It is read on first use."""
        if self._boxes is None:
            self._boxes = {}
            for feature in self.layer.getFeatures(QgsFeatureRequest().setNoAttributes()):
                if feature.id() in self._by_fid and not feature.geometry().isEmpty():
                    box, case_id = (
                        feature.geometry().boundingBox(),
                        self._by_fid[feature.id()][0].case_id,
                    )
                    self._boxes.setdefault(case_id, box).combineExtentWith(box)
        return self._boxes

    def add(self, name: Name, feature: Any) -> None:
        """Save a feature from outside the case as a row of it. It is in the layer's CRS."""
        if any(member.name == name for member in self.all[name[0]].members):
            raise Refusal(tr("That feature is in the case already."))
        fields, keys = self.layer.fields(), self.layer.primaryKeyAttributes()
        cells = feature.attributeMap() | dict.fromkeys([*INDEXED, "case_status"])
        cells |= dict(zip(("case_id", "side", "member_id"), name, strict=True))
        cells |= {"case_role": ADDED, "reason": tr("The reviewer added it to the case.")}
        values = {fields.indexOf(name): value for name, value in cells.items()}
        values = {index: v for index, v in values.items() if index >= 0 and index not in keys}
        shape = next(
            iter(feature.geometry().coerceToType(self.layer.wkbType())), feature.geometry()
        )
        with saved_edit(self.layer):
            if not self.layer.addFeature(
                QgsVectorLayerUtils.createFeature(self.layer, shape, values)
            ):
                raise Refusal(tr("The feature was not added: the layer refused it."))
        self.read()

    def remove(self, name: Name) -> None:
        """Delete a row that was added."""
        with saved_edit(self.layer):
            self.layer.deleteFeatures(
                [fid for fid, (_, m) in self._by_fid.items() if m.name == name]
            )
        self.read()

    def write(self, named: Mapping[Name, Answer]) -> None:
        """Save them all or, if the layer refuses some, none."""
        ids = dict.fromkeys(name[0] for name in named)
        written: list[tuple[Sequence[Case], dict[Name, Answer]]] = []
        batches = in_batches([self.all[each] for each in ids if each in self.all])
        # Editing stays on between batches. Each switch reopens the file, which the map is reading.
        began_editing = (
            len(batches) > 1 and not self.layer.isEditable() and self.layer.startEditing()
        )
        try:
            for batch in in_turn(batches, tr("Saving the decisions…")):
                before = {m.name: m.answer for case in batch for m in case.members}
                self._write_batch(batch, named)
                written.append((batch, before))
        except Refusal:
            for batch, before in written:
                self._write_batch(batch, before)
            raise
        finally:
            if began_editing:
                self.layer.commitChanges()
            if written:
                self._recount(case for batch, _ in written for case in batch)

    def _write_batch(self, cases: Sequence[Case], named: Mapping[Name, Answer]) -> None:
        if not (found := self.features_of(cases)):
            raise Refusal(tr("Nothing was saved: the file has changed. It is being read again."))
        rows = {
            member: row
            for case, features in found.items()
            for member, row in zip(case.members, features, strict=True)
            if member.name in named
        }
        indexes = {name: self.layer.fields().indexOf(name) for name in Answer._fields}
        is_csv = self.layer.storageType() == "CSV"
        self._is_writing = True
        try:
            with saved_edit(self.layer):
                for member, row in rows.items():
                    cells = {
                        name: (guard(text) if is_csv else text) or None
                        for name, text in named[member.name]._asdict().items()
                        if text != getattr(member.answer, name)
                    }
                    if cells.get("part") and indexes["part"] < 0:
                        raise Refusal(tr('The layer has no field "part". Add one, of text.'))
                    new = {indexes[name]: v for name, v in cells.items() if indexes[name] >= 0}
                    # Without the old values, QGIS reads the row again for each cell.
                    old = {index: row[index] for index in new}
                    if new and not self.layer.changeAttributeValues(member.fid, new, old):
                        raise Refusal(tr("The decision was not saved: the layer refused it."))
        finally:
            self._is_writing = False
        for member in rows:
            member.answer = named[member.name]

    def save_edits(self) -> None:
        """Save what was typed into the attribute table."""
        if self.layer.isModified():
            with saved_edit(self.layer):
                pass

    def _follow_edit(self, fid: int, index: int, value: Any) -> None:
        if self._is_writing or (name := self.layer.fields().at(index).name()) not in INDEXED:
            return
        if name not in Answer._fields or fid not in self._by_fid:
            self._read_soon()
            return
        case, member = self._by_fid[fid]
        text = cell_text(value).strip()
        member.answer = member.answer._replace(
            **{name: text.casefold() if name == "decision" else text}
        )
        self._recount([case])

    def _recount(self, cases: Iterable[Case]) -> None:
        for case in cases:
            (self.open.add if case.waiting else self.open.discard)(case)
        self.answered.emit()

    def _read_soon(self, *_: Any) -> None:
        self._read_timer.start(0)


def in_batches(cases: Sequence[Case]) -> list[Sequence[Case]]:
    return [cases[start : start + AT_ONCE] for start in range(0, len(cases), AT_ONCE)]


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
