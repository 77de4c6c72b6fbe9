"""The review panel: a dock that joins the widgets and the keys to a `ReviewState`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsProject, QgsSettings
from qgis.gui import QgsDockWidget
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFileDialog

from ...core.review.review_cases import LINKED, SEPARATE
from ...layers.translation import tr
from .answers import Choices, for_several, for_some, for_the_rest, reopened
from .case_view import CaseView
from .neighbours import InputLayers
from .panel_widgets import Form
from .review_layer import Case, Refusal, is_review
from .review_state import ReviewState
from .run_bar import RunBar
from .save_review_layer import default_path
from .shortcut_keys import ShortcutKeys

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
        self._inputs: InputLayers | None = None
        self.form.reviewer.setText(QgsSettings().value(REVIEWER, QgsApplication.userFullName()))
        self._bind()
        QgsProject.instance().layersWillBeRemoved.connect(self._drop_removed)
        QgsProject.instance().layersAdded.connect(self._list_layers)
        QgsProject.instance().layersRemoved.connect(self._list_layers)
        canvas.destinationCrsChanged.connect(self._show_case)
        self.visibilityChanged.connect(self._show_case)
        self.review(None)

    def review(self, layer: Any) -> None:
        """Turn to the first open case of this layer."""
        if self.state:
            self.form.cases.setModel(None)
            sip.delete(self.state)
        self.state = ReviewState(layer, self) if layer else None
        self._inputs = InputLayers(layer) if layer else None
        self.form.list_decided.setChecked(False)
        self.form.commit.setChecked(False)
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
        self.view.overlay.remove()
        sip.delete(self)

    def _bind(self) -> None:
        form, key = self.form, Qt.Key
        commands: list[tuple[Any, Any, Callable[[ReviewState], None]]] = [
            (key.Key_L, form.link, partial(self._decide_together, LINKED)),
            (key.Key_S, form.separate, partial(self._decide_together, SEPARATE)),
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
        form.list_decided.clicked.connect(self._list_decided)
        form.note.editingFinished.connect(self._save_note)
        form.reviewer.textEdited.connect(lambda name: QgsSettings().setValue(REVIEWER, name))
        for line in (form.note, form.reviewer):
            line.returnPressed.connect(form.members.setFocus)

    def _do(self, command: Callable[[ReviewState], None]) -> None:
        # A decision made while the job runs would be missing from its new review layer.
        if self.state is None or self.run_bar.is_running:
            return
        self.form.members.setFocus()
        self._save_note()
        self.form.say("")
        try:
            command(self.state)
        except Refusal as refusal:
            self.form.say(str(refusal))
        self._show_state()

    def _decide(self, choices: Callable[[Case], Choices], state: ReviewState) -> None:
        if state.case is None:
            return
        case_id, chosen = state.case.case_id, self.view.chosen
        state.decide(
            choices(state.case), self.form.reviewer.text().strip(), self.form.note.text().strip()
        )
        if not state.cases.open:
            self.form.say(tr("Every case is decided. Run the job again to apply the decisions."))
        if state.case and state.case.case_id == case_id:
            self.view.choose_next(after=chosen[-1] if chosen and choices is not reopened else None)

    def _decide_together(self, decision: str, state: ReviewState) -> None:
        if len(chosen := self.view.chosen) > 1:
            self._decide(lambda case: for_several(case, chosen, decision), state)
        else:
            self._decide(lambda case: for_the_rest(case, decision), state)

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
        start = default_path("")
        title, unasked = tr("Save Review Layer"), QFileDialog.Option.DontConfirmOverwrite
        name, _ = QFileDialog.getSaveFileName(self, title, str(start), "*.gpkg", options=unasked)
        if name:
            state.save_as(Path(name if name.lower().endswith(".gpkg") else f"{name}.gpkg"))

    def _pick_layer(self, row: int) -> None:
        self.review(QgsProject.instance().mapLayer(self.form.layers.itemData(row)))

    def _pick_case(self, index: Any) -> None:
        if self.state and index.isValid() and index.row() != self.state.row:
            self.form.say("")
            self.state.go_to(self.state.listed.cases[index.row()].case_id)

    def _list_decided(self, wanted: bool) -> None:
        if self.state:
            self.state.list_decided(wanted)

    def _drop_removed(self, layer_ids: list[str]) -> None:
        if self.state and self.state.layer.id() in layer_ids:
            self.review(None)

    def _list_layers(self, *_: Any) -> None:
        self.form.list_layers(
            filter(is_review, QgsProject.instance().mapLayers().values()),
            self.state and self.state.layer,
        )

    def _show_case(self, *_: Any) -> None:
        state = self.state
        if state is None or self._inputs is None:
            self.view.clear(tr("Run Deduplicate or Match vintages, or load a review layer."))
        elif state.case is None or not self.isUserVisible():
            self.view.clear(tr("No case is open."))
        else:
            self.view.show(state.case, state.cases, self._inputs)
            self.form.cases.setCurrentIndex(state.listed.index(state.row))
        self._show_state()

    def _show_state(self) -> None:
        self.view.member_table.show_decisions()
        self.form.show_state(self.state)
        self.run_bar.offer(self.state)
