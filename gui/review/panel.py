"""The review panel: a dock that joins the widgets and the keys to a desk."""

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
from .answers import Verdicts, for_several, for_some, for_the_rest, reopened
from .case_view import CaseView
from .neighbours import Surroundings
from .panel_widgets import Form
from .review_layer import Case, NotDone, is_review
from .review_state import ReviewState
from .run_bar import RunBar
from .save_review_layer import default_path
from .shortcut_keys import Keys

REVIEWER = "feature_identity/reviewer"


class ReviewPanel(QgsDockWidget):
    def __init__(self, canvas: Any, parent: Any = None) -> None:
        super().__init__(tr("Review Cases"), parent)
        self.setObjectName("FeatureIdentityReviewPanel")
        self.desk: ReviewState | None = None
        self.form = Form()
        self.setWidget(self.form)
        self.view = CaseView(self.form, canvas)
        self.run_bar = RunBar(self.form, lambda: self.desk)
        self._canvas = canvas
        self._around: Surroundings | None = None
        self.form.reviewer.setText(QgsSettings().value(REVIEWER, QgsApplication.userFullName()))
        self._bind()
        QgsProject.instance().layersWillBeRemoved.connect(self._let_go)
        QgsProject.instance().layersAdded.connect(self._list_layers)
        QgsProject.instance().layersRemoved.connect(self._list_layers)
        canvas.destinationCrsChanged.connect(self._show_case)
        self.visibilityChanged.connect(self._show_case)
        self.review(None)

    def review(self, layer: Any) -> None:
        """Turn to the first open case of this layer."""
        if self.desk:
            self.form.cases.setModel(None)
            sip.delete(self.desk)
        self.desk = ReviewState(layer, self) if layer else None
        self._around = Surroundings(layer) if layer else None
        self.form.list_decided.setChecked(False)
        self.form.commit.setChecked(False)
        if self.desk:
            self.form.cases.setModel(self.desk.listed)
            self.form.cases.selectionModel().currentRowChanged.connect(self._pick_case)
            self.desk.moved.connect(self._show_case)
            self.desk.cases.answered.connect(self._show_state)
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
        keys = Keys(bindings, self._canvas, self)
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
        if self.desk is None or self.run_bar.is_running:
            return
        self.form.members.setFocus()
        self._save_note()
        self.form.say("")
        try:
            command(self.desk)
        except NotDone as refusal:
            self.form.say(str(refusal))
        self._show_state()

    def _decide(self, verdicts: Callable[[Case], Verdicts], desk: ReviewState) -> None:
        if desk.case is None:
            return
        case_id, chosen = desk.case.case_id, self.view.chosen
        desk.decide(
            verdicts(desk.case), self.form.reviewer.text().strip(), self.form.note.text().strip()
        )
        if not desk.cases.open:
            self.form.say(tr("Every case is decided. Run the job again to apply the decisions."))
        if desk.case and desk.case.case_id == case_id:
            self.view.choose_next(after=chosen[-1] if chosen and verdicts is not reopened else None)

    def _decide_together(self, decision: str, desk: ReviewState) -> None:
        if len(chosen := self.view.chosen) > 1:
            self._decide(lambda case: for_several(case, chosen, decision), desk)
        else:
            self._decide(lambda case: for_the_rest(case, decision), desk)

    def _decide_chosen(self, decision: str, part: str, desk: ReviewState) -> None:
        if not (chosen := self.view.chosen):
            raise NotDone(tr("Select a member first."))
        self._decide(lambda case: for_some(case, chosen, decision, part), desk)

    def _save_note(self) -> None:
        if self.desk and self.form.note.isModified():
            self.form.note.setModified(False)
            try:
                self.desk.annotate(self.form.note.text().strip())
            except NotDone as refusal:
                self.form.say(str(refusal))

    def _save_as(self, desk: ReviewState) -> None:
        start = default_path("")
        title, unasked = tr("Save Review Layer"), QFileDialog.Option.DontConfirmOverwrite
        name, _ = QFileDialog.getSaveFileName(self, title, str(start), "*.gpkg", options=unasked)
        if name:
            desk.save_as(Path(name if name.lower().endswith(".gpkg") else f"{name}.gpkg"))

    def _pick_layer(self, row: int) -> None:
        self.review(QgsProject.instance().mapLayer(self.form.layers.itemData(row)))

    def _pick_case(self, index: Any) -> None:
        if self.desk and index.isValid() and index.row() != self.desk.row:
            self.form.say("")
            self.desk.go_to(self.desk.listed.cases[index.row()].case_id)

    def _list_decided(self, wanted: bool) -> None:
        if self.desk:
            self.desk.list_decided(wanted)

    def _let_go(self, layer_ids: list[str]) -> None:
        if self.desk and self.desk.layer.id() in layer_ids:
            self.review(None)

    def _list_layers(self, *_: Any) -> None:
        self.form.list_layers(
            filter(is_review, QgsProject.instance().mapLayers().values()),
            self.desk and self.desk.layer,
        )

    def _show_case(self, *_: Any) -> None:
        desk = self.desk
        if desk is None or self._around is None:
            self.view.clear(tr("Run Deduplicate or Match vintages, or load a review layer."))
        elif desk.case is None or not self.isUserVisible():
            self.view.clear(tr("No case is open."))
        else:
            self.view.show(desk.case, desk.cases, self._around)
            self.form.cases.setCurrentIndex(desk.listed.index(desk.row))
        self._show_state()

    def _show_state(self) -> None:
        self.view.comparison.show_decisions()
        self.form.show_state(self.desk)
        self.run_bar.offer(self.desk)
