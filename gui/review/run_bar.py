"""The foot of the panel: running the job again."""

import re
from collections.abc import Callable
from typing import Any

import processing
from qgis.core import QgsProject
from qgis.PyQt.QtCore import QObject

from ...layers.translation import tr
from ...styling.layer_group import siblings
from ...styling.run_settings import RunSettings
from .carry_wrong_merges import carry_wrong_merges
from .panel_widgets import Form
from .rerun import Rerun, algorithm_named, parameters_for
from .review_layer import NotDone
from .review_state import ReviewState

MOST_WARNINGS = 3


class RunBar(QObject):
    def __init__(self, form: Form, desk: Callable[[], ReviewState | None]) -> None:
        super().__init__(form)
        self._form, self._desk = form, desk
        self._rerun: Rerun | None = None
        self._earlier = ""  # the id of the review layer that is being run
        self.dialog: Any = None
        form.cancel.clicked.connect(self._cancel)

    @property
    def is_running(self) -> bool:
        return self._rerun is not None

    def offer(self, desk: ReviewState | None) -> None:
        """Committing cannot be taken back, so it is offered only when it can succeed."""
        can_commit = desk is not None and _recipe(desk).algorithm == "updateregister"
        self._form.commit.setVisible(can_commit)
        self._form.commit.setEnabled(can_commit and desk is not None and not desk.cases.open)
        if not self._form.commit.isEnabled():
            self._form.commit.setChecked(False)

    def run(self, desk: ReviewState) -> None:
        algorithm, parameters, missing = self._prepare(desk)
        if missing or not RunSettings.on(desk.layer):
            self._open(algorithm, parameters)
            if missing:
                words = tr("{} is gone, or its selection has changed. Pick it in the dialog.")
                raise NotDone(words.format(", ".join(missing)))
            raise NotDone(tr("This layer does not say how it was made. Fill in the dialog."))
        self._earlier = desk.layer.id()
        self._rerun = Rerun(algorithm, parameters)
        self._rerun.progressed.connect(self._show_progress)
        self._rerun.succeeded.connect(self._succeed)
        self._rerun.failed.connect(self._fail)
        self._form.show_running(True)
        self._rerun.start()

    def open_dialog(self, desk: ReviewState) -> None:
        self._open(*self._prepare(desk)[:2])

    def abandon(self) -> None:
        if self._rerun:
            self._rerun.abandon()
        if self.dialog:
            self.dialog.close()

    def _prepare(self, desk: ReviewState) -> tuple[Any, dict[str, Any], list[str]]:
        recipe = _recipe(desk)
        algorithm = algorithm_named(recipe.algorithm)
        desk.make_lasting()
        desk.cases.save_edits()
        carry_wrong_merges(desk.layer)
        parameters, missing = parameters_for(recipe, desk.layer)
        if algorithm.parameterDefinition("COMMIT"):
            parameters["COMMIT"] = self._form.commit.isChecked()
        return algorithm, parameters, missing

    def _open(self, algorithm: Any, parameters: dict[str, Any]) -> None:
        self.dialog = processing.createAlgorithmDialog(algorithm.id(), parameters)
        self.dialog.destroyed.connect(self._forget_dialog)
        self.dialog.show()

    def _forget_dialog(self) -> None:
        self.dialog = None

    def _cancel(self) -> None:
        if self._rerun:
            self._rerun.cancel()

    def _show_progress(self, percent: float) -> None:
        self._form.progress.setValue(round(percent))

    def _succeed(self, results: dict[str, Any], warnings: list[str]) -> None:
        self._stop()
        node = QgsProject.instance().layerTreeRoot().findLayer(self._earlier)
        if node is not None:
            _put_away(node)
        done = tr("The job ran again. Open cases: {:,}.").format(results["REVIEW_COUNT"])
        if results.get("COMMITTED_COUNT"):
            done = tr("The vintage is committed to the register.")
        self._form.say("\n".join([done, *warnings[:MOST_WARNINGS]]))

    def _fail(self, message: str) -> None:
        self._stop()
        if desk := self._desk():
            named = (word for word in re.findall(r"[\w-]+", message) if word in desk.cases.all)
            desk.go_to(next(named, ""))
        self._form.say(message)

    def _stop(self) -> None:
        self._rerun = None
        self._form.show_running(False)


def _recipe(desk: ReviewState) -> RunSettings:
    """A layer that came back from a spreadsheet has none, and only tells which job made it."""
    recipe = RunSettings.on(desk.layer)
    if (
        recipe
        and (known := algorithm_named(recipe.algorithm))
        and known.parameterDefinition("DECISIONS")
    ):
        return recipe
    first = next(iter(desk.cases.all.values()), None)
    return RunSettings("matchvintages" if first and first.has_sides else "deduplicate", {}, {}, {})


def _put_away(node: Any) -> None:
    """Hide the earlier result, which would otherwise show through the new one."""
    own, root = siblings(node.layer()).values(), QgsProject.instance().layerTreeRoot()
    nodes = [each for each in root.findLayers() if each.layer() in own] or [node]
    group = node.parent()
    if group.parent() is not None and len(group.findLayers()) == len(nodes):
        nodes = [group]
    for each in nodes:
        each.setItemVisibilityChecked(False)
        each.setExpanded(False)
