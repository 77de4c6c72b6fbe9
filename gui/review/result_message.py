"""The message above the map once a job's result is loaded: its counts, and what to do next."""

import html
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProcessingUtils
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QMessageBox, QPushButton

from ...algorithms.provider import NAME
from ...core.data.number_wording import counted
from ...core.vintage.event_names import AMBIGUOUS, EVENTS
from ...core.vintage.settings.options import CARRY, REORGANIZE, REVIEW
from ...layers.translate_text import tr
from ...styling.layer_group import Summary

_OPEN_CASES = {
    REVIEW: tr("{} to review."),
    REORGANIZE: tr("{} reorganized by policy."),
    CARRY: tr("{} to review, or to carry."),
}


class ResultMessage:
    """At most one is shown."""

    def __init__(self, bar: Any) -> None:
        self._bar = bar
        self._item: Any = None

    def show(self, summary: Summary, actions: dict[str, Any]) -> None:
        """`actions` are buttons by their titles. The report and the warnings get theirs here."""
        self.remove()
        if summary.page:
            actions = actions | {tr("Open Report"): lambda: _open_page(summary.page, self._bar)}
        if summary.warnings:
            text = "".join(f"<p>{html.escape(each)}</p>" for each in summary.warnings)
            title = counted(len(summary.warnings), "Warning")
            actions = actions | {title: lambda: QMessageBox.warning(self._bar, NAME, text)}
        self._item = self._bar.createMessage(in_words(summary))
        self._item.setToolTip(self._item.text())
        for title, act in actions.items():
            self._item.layout().addWidget(QPushButton(title, clicked=lambda _, act=act: act()))
        is_amiss, levels = (
            summary.warnings or summary.counts.get("UNRESOLVED_COUNT"),
            Qgis.MessageLevel,
        )
        self._bar.pushWidget(self._item, levels.Warning if is_amiss else levels.Info, 0)

    def remove(self) -> None:
        if self._item and not sip.isdeleted(self._item):
            self._bar.popWidget(self._item)
        self._item = None


def _open_page(page: str, parent: Any) -> None:
    path = Path(QgsProcessingUtils.generateTempFilename("report.html"))
    path.write_text(page, encoding="utf-8")
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
        words = tr("No web browser could be started. Until QGIS closes, the report is in {}")
        QMessageBox.information(parent, NAME, words.format(path))


def in_words(summary: Summary) -> str:
    """What is left to do comes first: on a small screen the bar shows some forty characters."""
    counts, sentences = summary.counts, []
    if "UNRESOLVED_COUNT" in counts:
        if counts["UNRESOLVED_COUNT"]:
            sentences.append(
                tr("{} unresolved.").format(counted(counts["UNRESOLVED_COUNT"], "row"))
            )
        sentences.append(tr("The result has {}.").format(counted(counts["OUTPUT_COUNT"], "row")))
        return " ".join(sentences)
    if "COMMITTED_COUNT" in counts:
        sentences.append(tr("Committed.") if counts["COMMITTED_COUNT"] else tr("Not committed."))
    if summary.only_copies and not counts["ABSORBED_COUNT"]:
        sentences.append(tr("Only exact copies were looked for: choose a preset to find more."))
    elif counts["REVIEW_COUNT"]:
        is_carried = summary.on_open_cases == CARRY and counts.get("COMMITTED_COUNT")
        words = tr("{} carried.") if is_carried else _OPEN_CASES[summary.on_open_cases]
        sentences.append(words.format(counted(counts["REVIEW_COUNT"], "case")))
    if "INPUT_COUNT" in counts:
        words = tr(
            "Of {INPUT_COUNT:,} records, {OUTPUT_COUNT:,} kept and {ABSORBED_COUNT:,} absorbed."
        )
        if summary.has_reference:
            words = tr(
                "Of {INPUT_COUNT:,} records, {OUTPUT_COUNT:,} new and {ABSORBED_COUNT:,} absorbed."
            )
        sentences.append(words.format(**counts))
    else:
        events = {e: counts.get(f"{e.upper()}_COUNT") for e in EVENTS if e != AMBIGUOUS}
        if listed := ", ".join(f"{n:,} {event}" for event, n in events.items() if n):
            sentences.append(f"{listed}.")
    return " ".join(sentences)
