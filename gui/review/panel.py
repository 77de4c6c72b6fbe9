"""The review panel: a dock that joins the widgets and the keys to a `ReviewState`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qgis.core import QgsApplication, QgsFeatureRequest, QgsProject, QgsSettings
from qgis.gui import QgsDockWidget
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt, QTimer

from ...core.review.cases import LINKED, SEPARATE
from ...core.review.proposals import Proposal
from ...layers.translate_text import tr
from ..save_layers import Refusal, ask_for_path, default_path
from ..waiting import StoppedError, waiting
from .alike_cases import AlikeDialog
from .answers import (
    Choices,
    continuing,
    fault_in,
    for_selection,
    for_some,
    outcome,
    proposed,
    reopened,
)
from .case_list import ORDERS, SIZES
from .case_view import CaseView
from .layer import Case, is_review
from .map_picker import MapPicker
from .outside_features import member_id_of
from .panel_widgets import Form
from .run_bar import RunBar
from .shortcut_keys import ShortcutKeys
from .state import TABLE, ReviewState

REVIEWER = "feature_identity/reviewer"


class ReviewPanel(QgsDockWidget):
    def __init__(self, canvas: Any, parent: Any = None) -> None:
        super().__init__(tr("Review Cases"), parent)
        self.setObjectName("FeatureIdentityReviewPanel")
        self.state: ReviewState | None = None
        self.form = Form()
        self.setWidget(self.form)
        self.view = CaseView(self.form, canvas)
        self.run_bar = RunBar(self.form, lambda: self.state)
        self._canvas = canvas
        self.picker = MapPicker(canvas, self.view, lambda: self.state, self.add)
        self._proposal: Proposal | None = None
        self._is_busy = False  # with a command, whose many changes are shown once, at its end
        names = (
            QgsSettings().value(REVIEWER),
            QgsApplication.userFullName(),
            QgsApplication.userLoginName(),
        )
        self.form.reviewer.setText(next(filter(None, names), ""))
        # After the layer's post-processor, which gives it its settings.
        self._added = QTimer(self, singleShot=True, timeout=self._pick_up)
        self._added_id = ""
        self._bind()
        self._bind_filters()
        QgsProject.instance().layersWillBeRemoved.connect(self._drop_removed)
        QgsProject.instance().layersAdded.connect(self._notice_added)
        QgsProject.instance().layersRemoved.connect(self._list_layers)
        QgsProject.instance().layerTreeRoot().nameChanged.connect(self._list_layers)
        canvas.destinationCrsChanged.connect(self._show_case)
        self.visibilityChanged.connect(self._show_case)
        self.review(None)

    def review(self, layer: Any) -> None:
        """Turn to the first open case of this layer."""
        self._added.stop()
        if self._is_busy and layer:  # a run has ended while many decisions are being saved
            self._added_id = layer.id()
            self._added.start(100)
            return
        if self.state:
            self.form.cases.setModel(None)
            sip.delete(self.state)
        self.state = ReviewState(layer, self) if layer else None
        for switch in (self.form.list_decided, self.form.in_view, self.form.commit):
            switch.setChecked(False)
        for choice in (self.form.size_filter, self.form.order):
            choice.setCurrentIndex(0)
        if self.state:
            self.form.cases.setModel(self.state.listed)
            self.form.cases.selectionModel().currentRowChanged.connect(self._pick_case)
            self.state.moved.connect(self._show_case)
            self.state.cases.answered.connect(self._show_state)
        self.form.say("")
        self._list_layers()
        self._show_case()
        self.form.members.setFocus()

    def dispose(self) -> None:
        """Leave nothing on the map, and no task that would call back."""
        self.run_bar.abandon()
        self.review(None)
        self.visibilityChanged.disconnect(self._show_case)
        self.picker.remove()
        self.view.overlay.remove()
        sip.delete(self)

    def _bind(self) -> None:
        form, key = self.form, Qt.Key
        commands: list[tuple[Any, Any, Callable[[ReviewState], None]]] = [
            (key.Key_Return, form.accept, self._accept),
            (key.Key_Enter, None, self._accept),
            (key.Key_M, form.alike, self._offer_alike),
            (key.Key_P, None, lambda _: form.pick.toggle()),
            (key.Key_L, form.link, partial(self._decide_together, LINKED)),
            (key.Key_S, form.separate, partial(self._decide_together, SEPARATE)),
            (key.Key_K, form.continues, self._continue),
            (key.Key_N, form.skip, ReviewState.skip),
            (key.Key_Space, None, ReviewState.skip),
            (key.Key_B, form.back, ReviewState.back),
            (key.Key_U, form.undo, ReviewState.undo),
            (key.Key_A, None, lambda _: form.members.selectAll()),
            (key.Key_F, None, lambda _: form.fade.toggle()),
            (key.Key_Z, form.zoom, lambda _: self.view.zoom_to_chosen()),
            (key.Key_C, form.reopen, partial(self._decide, reopened)),
            (key.Key_0, form.alone, partial(self._decide_chosen, SEPARATE, "")),
            (None, form.run, self.run_bar.run),
            (None, form.dialog, self.run_bar.open_dialog),
            (None, form.save_as, self._save_as),
        ]
        for part in range(1, 10):
            button = form.parts[part - 1] if part <= len(form.parts) else None
            put = partial(self._decide_chosen, LINKED, str(part))
            commands.append((getattr(key, f"Key_{part}"), button, put))
        for _, button, command in commands:
            if button:
                button.clicked.connect(lambda _=False, command=command: self._do(command))
        bindings = {key: partial(self._do, command) for key, _, command in commands if key}
        keys = ShortcutKeys(bindings, self._canvas, self)
        for widget in (form.cases, form.members):
            widget.installEventFilter(keys)
        form.fade.toggled.connect(self.view.overlay.fade)
        form.layers.activated.connect(self._pick_layer)
        form.pick.toggled.connect(self.picker.switch)
        self.picker.tool.deactivated.connect(lambda: form.pick.setChecked(False))
        form.members.selectionModel().selectionChanged.connect(self._show_outcomes)
        form.note.editingFinished.connect(self._save_note)
        form.reviewer.textEdited.connect(lambda name: QgsSettings().setValue(REVIEWER, name))
        for line in (form.note, form.reviewer):
            line.returnPressed.connect(form.members.setFocus)

    def _bind_filters(self) -> None:
        form = self.form
        form.cause.activated.connect(lambda row: self._list_by(cause=form.cause.itemData(row)))
        form.size_filter.activated.connect(lambda row: self._list_by(size=[*SIZES.values()][row]))
        form.order.activated.connect(lambda row: self._list_by(order=ORDERS[row]))
        form.list_decided.triggered.connect(lambda on: self._list_by(lists_decided=on))
        form.in_view.triggered.connect(self._list_in_view)

    def _do(self, command: Callable[[ReviewState], None]) -> None:
        # A decision made while the job runs would be missing from its new review layer.
        if self.state is None or self.run_bar.is_running or self._is_busy:
            return
        self.form.members.setFocus()
        self._save_note()
        self.form.say("")
        self._is_busy = True
        try:
            with waiting(self):
                command(self.state)
        except StoppedError:
            self.form.say(tr("Nothing was decided."))
        except Refusal as refusal:
            self.form.say(str(refusal))
        finally:
            self._is_busy = False
        self._show_state()

    def _decide(self, choose: Callable[[Case], Choices], state: ReviewState) -> None:
        if state.case is None:
            return
        case, chosen = state.case, self.view.chosen
        choices = choose(case)
        self._save({case: choices}, state)
        if state.case and state.case.case_id == case.case_id:
            self.view.choose_next(after=chosen[-1] if chosen and choose is not reopened else None)

    def _save(self, decided: dict[Case, Choices], state: ReviewState) -> None:
        state.decide(decided, self.form.reviewer.text().strip(), self.form.note.text().strip())
        said = [tr("{:,} cases are decided. U takes all of them back.").format(len(decided))]
        if not state.cases.open:
            said.append(tr("Every case is decided. Run the job again to apply the decisions."))
            if self.form.commit.isVisible():
                said.append(tr("Tick the box below to commit it too."))
        elif state.listed.next_open(0) is None:
            said.append(tr("The filter hides the cases that are still open."))
        self.form.say(" ".join(said[len(decided) == 1 :]))

    def _accept(self, state: ReviewState) -> None:
        if not (proposal := self._proposal):
            raise Refusal(tr("This case has no proposal. Choose another answer, or skip it."))
        self._decide(lambda case: proposed(case, proposal), state)

    def _continue(self, state: ReviewState) -> None:
        if not (lasting := self.view.lasting(state)):
            raise Refusal(tr("Select the previous and the current member that are one feature."))
        self._decide(lambda case: continuing(case, lasting), state)

    def _offer_alike(self, state: ReviewState) -> None:
        AlikeDialog(state, lambda decided: self._do(partial(self._save, decided)), self).open()

    def add(self, side: str, layer: Any, fid: int) -> None:
        """Bring a feature of an input into the case in hand."""

        def add(state: ReviewState) -> None:
            request = QgsFeatureRequest(fid)
            request.setDestinationCrs(state.layer.crs(), QgsProject.instance().transformContext())
            member_id = member_id_of(layer, fid, side, state.settings)
            state.add(side, member_id, next(layer.getFeatures(request)))

        self._do(add)

    def _decide_together(self, decision: str, state: ReviewState) -> None:
        self._decide(lambda case: for_selection(case, self.view.chosen, decision), state)

    def _decide_chosen(self, decision: str, part: str, state: ReviewState) -> None:
        if not (chosen := self.view.chosen):
            raise Refusal(tr("Select a member first."))
        self._decide(lambda case: for_some(case, chosen, decision, part), state)

    def _save_note(self) -> None:
        if self.state and self.form.note.isModified():
            self.form.note.setModified(False)
            try:
                self.state.annotate(self.form.note.text().strip())
            except Refusal as refusal:
                self.form.say(str(refusal))

    def _save_as(self, state: ReviewState) -> None:
        if path := ask_for_path(self, tr("Save Review Layer"), default_path("", TABLE)):
            state.save_as(path)

    def _pick_layer(self, row: int) -> None:
        self.review(QgsProject.instance().mapLayer(self.form.layers.itemData(row)))

    def _pick_case(self, index: Any) -> None:
        if self.state and index.isValid() and index.row() != self.state.row:
            self.form.say("")
            self.state.go_to(self.state.listed.cases[index.row()].case_id)

    def _list_by(self, **changes: Any) -> None:
        if self.state:
            self._save_note()
            self.state.list_by(**changes)

    def _list_in_view(self, is_on: bool) -> None:
        """The view as it is now: each case will move it."""
        if self.state:
            view = self._canvas.mapSettings().mapToLayerCoordinates(
                self.state.layer, self._canvas.extent()
            )
            self._list_by(extent=view if is_on else None)

    def _notice_added(self, layers: list[Any]) -> None:
        self._list_layers()
        for layer in filter(is_review, layers):
            self._added_id = layer.id()
            self._added.start(0)

    def _pick_up(self) -> None:
        layer = QgsProject.instance().mapLayer(self._added_id)
        if layer and not self.run_bar.is_running:
            self.review(layer)

    def _drop_removed(self, layer_ids: list[str]) -> None:
        if self.state and self.state.layer.id() in layer_ids:
            self.review(None)

    def _list_layers(self, *_: Any) -> None:
        self.form.list_layers(
            filter(is_review, QgsProject.instance().mapLayers().values()),
            self.state and self.state.layer,
        )

    def _show_case(self, *_: Any) -> None:
        state, self._proposal = self.state, None
        if not self.isUserVisible():
            self.form.pick.setChecked(False)
        if state is None:
            self.view.clear(tr("Run Deduplicate or Match vintages, or load a review layer."))
        elif state.case is None or not self.isUserVisible():
            self.view.clear(tr("No open case is listed."))
        else:
            self.view.show(state.case, state)
            self.form.cases.setCurrentIndex(state.listed.index(state.row))
        self._show_state()

    def _show_state(self) -> None:
        if self._is_busy:
            return
        self.view.member_table.show_decisions()
        self.form.show_state(self.state)
        self.form.list_causes(self.state)
        self.run_bar.offer(self.state)
        self._proposal = self.view.proposal(self.state) if self.state else None
        self._show_outcomes()

    def _show_outcomes(self, *_: Any) -> None:
        if self._is_busy:
            return
        case, form, outcomes = self.state and self.state.case, self.form, {}
        if case and self.view.is_showing(case):
            for button, decision in ((form.link, LINKED), (form.separate, SEPARATE)):
                outcomes[button] = outcome(case, for_selection(case, self.view.chosen, decision))
            if self.state and (lasting := self.view.lasting(self.state)):
                outcomes[form.continues] = outcome(case, continuing(case, lasting))
            if self._proposal and fault_in(case, choices := proposed(case, self._proposal)):
                self._proposal = None
            if self._proposal:
                words = tr("{}. Why: {}.")
                outcomes[form.accept] = words.format(outcome(case, choices), self._proposal.reason)
        instead = tr("No proposal.") if outcomes else ""
        if case and outcomes and not case.waiting:
            said = {member: member.answer[:2] for member in case.members}
            instead = tr("Decided: {}.").format(outcome(case, said))
        form.show_outcomes(outcomes, instead)
