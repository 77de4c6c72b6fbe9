"""The foot of the panel: running the job again."""

import re
from collections.abc import Callable
from typing import Any

from qgis.core import QgsProject
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject

from ...layers.translate_text import tr
from ...styling.layer_group import RESULT
from ...styling.run_settings import RunSettings
from ..background_run import BackgroundRun
from ..results import supersede
from ..save_layers import Refusal
from ..tool_menu import show_dialog
from .panel_widgets import Form
from .rerun import carry_wrong_merges, parameters_for
from .state import ReviewState

MOST_WARNINGS = 3


class RunBar(QObject):
    def __init__(self, form: Form, state: Callable[[], ReviewState | None]) -> None:
        super().__init__(form)
        self._form, self._state = form, state
        self._rerun: BackgroundRun | None = None
        self._earlier = ""  # the id of the review layer that is being run
        self._known: set[str] = set()  # the ids of the project's layers before that run
        self.dialog: Any = None
        form.cancel.clicked.connect(self._cancel)

    @property
    def is_running(self) -> bool:
        return self._rerun is not None

    def offer(self, state: ReviewState | None) -> None:
        """Committing is offered only when it can succeed."""
        is_offered = is_ready = False
        if state is not None and state.settings.algorithm == "updateregister":
            is_offered = not state.settings.is_committed
            is_ready = state.settings.commits_open_cases or not state.cases.open
        self._form.commit.setVisible(is_offered)
        self._form.commit.setEnabled(is_offered and is_ready)
        if not self._form.commit.isEnabled():
            self._form.commit.setChecked(False)

    def run(self, state: ReviewState) -> None:
        algorithm, parameters, missing = self._prepare(state)
        if state.settings.is_committed:
            self._open(algorithm, parameters | {"TO_VINTAGE": None})
            raise Refusal(
                tr("This vintage is committed. Decisions apply to the next: give it in the dialog.")
            )
        if missing or not RunSettings.on(state.layer):
            self._open(algorithm, parameters)
            if missing:
                words = tr("{} is gone, or its selection has changed. Pick it in the dialog.")
                raise Refusal(
                    words.format(", ".join(state.labels.get(name, name) for name in missing))
                )
            raise Refusal(tr("This layer does not say how it was made. Fill in the dialog."))
        self._earlier, self._known = state.layer.id(), set(QgsProject.instance().mapLayers())
        self._rerun = BackgroundRun(algorithm, parameters)
        self._rerun.progressed.connect(self._show_progress)
        self._rerun.succeeded.connect(self._succeed)
        self._rerun.failed.connect(self._fail)
        self._form.show_running(True)
        self._rerun.start(is_in_history=True)

    def open_dialog(self, state: ReviewState) -> None:
        self._open(*self._prepare(state)[:2])

    def abandon(self) -> None:
        if self._rerun:
            self._rerun.abandon()
        if self.dialog is not None and not sip.isdeleted(self.dialog):
            self.dialog.close()

    def _prepare(self, state: ReviewState) -> tuple[Any, dict[str, Any], list[str]]:
        algorithm = state.algorithm
        state.make_lasting()
        state.cases.save_edits()
        carry_wrong_merges(state.layer)
        parameters, missing = parameters_for(state.settings, algorithm, state.layer)
        if algorithm.parameterDefinition("COMMIT"):
            parameters["COMMIT"] = self._form.commit.isChecked()
        return algorithm, parameters, missing

    def _open(self, algorithm: Any, parameters: dict[str, Any]) -> None:
        self.dialog = show_dialog(algorithm.id(), parameters)

    def _cancel(self) -> None:
        if self._rerun:
            self._rerun.cancel()

    def _show_progress(self, percent: float) -> None:
        self._form.progress.setValue(round(percent))

    def _succeed(self, results: dict[str, Any], warnings: list[str]) -> None:
        self._stop()
        layers = QgsProject.instance().mapLayers()
        later = [e for k, e in layers.items() if k not in self._known and e.customProperty(RESULT)]
        if later and self._earlier in layers:
            supersede(layers[self._earlier], later[0])
        done = tr("The job ran again. Open cases: {:,}.").format(results["REVIEW_COUNT"])
        if results.get("COMMITTED_COUNT"):
            done = tr("The vintage is committed to the register.")
        self._form.say("\n".join([done, *warnings[:MOST_WARNINGS]]))

    def _fail(self, message: str) -> None:
        refusal = self._rerun.refusal if self._rerun else ""
        self._stop()
        if state := self._state():
            named = (word for word in re.findall(r"[\w-]+", refusal) if word in state.cases.all)
            state.go_to(next(named, ""))
        self._form.say(message)

    def _stop(self) -> None:
        self._rerun = None
        self._form.show_running(False)
