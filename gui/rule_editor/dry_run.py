"""The Deduplicate dialog's dry run, which needs no manifest."""

import html
from typing import Any

from qgis.core import Qgis, QgsProcessing
from qgis.PyQt.QtCore import QEvent, Qt, QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QDialogButtonBox, QPushButton

from ...algorithms.common.run import Run
from ...algorithms.parameters.as_manifest import manifest_of
from ...algorithms.parameters.deduplicate import add_rule
from ...algorithms.profile_duplicates import ProfileDuplicates
from ...core.data.number_wording import counted
from ...core.data.table import Table
from ...core.rules.rule import Manifest
from ...layers.translate_text import tr
from ..background_run import BackgroundRun
from .other_settings import OtherSettings


class ProfileSettings(ProfileDuplicates):
    """The dry run with the dialog's parameters for a manifest. It is not in the toolbox."""

    def declare(self) -> None:
        super().declare()
        self.removeParameter("MANIFEST")
        add_rule(self)

    def manifest(self, run: Run, table: Table) -> Manifest:
        return manifest_of(run, table)


def _was_hidden(button: Any) -> bool:
    """By its dialog, and not just because it is yet to be shown."""
    return button.isHidden() and button.testAttribute(Qt.WidgetAttribute.WA_WState_ExplicitShowHide)


class DryRunButton(QPushButton):
    """Profiles the dialog's settings in the background, and opens the page."""

    def __init__(self, settings: OtherSettings) -> None:
        super().__init__(tr("Dry Run"), autoDefault=False)
        self.setToolTip(tr("See what these settings would do, on a web page. Nothing is changed."))
        self._run: BackgroundRun | None = None
        self._settings = settings
        self._bar = settings.widgets["INPUT"].widgetContext().messageBar()
        self.clicked.connect(self._start_or_cancel)
        settings.widgets["INPUT"].wrappedWidget().installEventFilter(self)

    def eventFilter(self, shown: Any, event: Any) -> bool:
        """Join the nearest row of buttons above the settings, once they are in their dialog."""
        if event.type() == QEvent.Type.Show:
            shown.removeEventFilter(self)
            while shown is not None and shown.findChild(QDialogButtonBox) is None:
                shown = shown.parentWidget()
            if shown is not None:
                buttons = shown.findChild(QDialogButtonBox)
                hidden = list(filter(_was_hidden, buttons.buttons()))
                buttons.addButton(self, QDialogButtonBox.ButtonRole.ActionRole)
                for each in hidden:  # adding a button shows them all
                    each.hide()
        return False

    def _start_or_cancel(self) -> None:
        if self._run:
            self._run.cancel()
        else:
            algorithm = ProfileSettings().create()
            known = (each for each in algorithm.parameterDefinitions() if not each.isDestination())
            inputs = {each.name(): self._settings.value(each.name()) for each in known}
            self._run = BackgroundRun(
                algorithm, inputs | {"OUTPUT": QgsProcessing.TEMPORARY_OUTPUT}
            )
            self._run.progressed.connect(self._show_progress)
            self._run.succeeded.connect(self._succeed)
            self._run.failed.connect(self._fail)
            self._show_progress(0)
            self._run.start()

    def _show_progress(self, percent: float) -> None:
        self.setText(tr("Stop Dry Run ({:.0f}%)").format(percent))

    def _succeed(self, results: dict[str, Any], warnings: list[str]) -> None:
        words = tr("A run would absorb {} and open {}. The page says more.").format(
            counted(results["ABSORBED_COUNT"], "record"), counted(results["REVIEW_COUNT"], "case")
        )
        self._end(words, Qgis.MessageLevel.Info)
        QDesktopServices.openUrl(QUrl.fromLocalFile(results["OUTPUT"]))

    def _fail(self, message: str) -> None:
        self._end(message, Qgis.MessageLevel.Warning)

    def _end(self, message: str, level: Any) -> None:
        self._run = None
        self.setText(tr("Dry Run"))
        self._bar.clearWidgets()
        self._bar.pushMessage("", html.escape(message), level, 0)
