"""Under a dialog's list of presets: what the chosen one sets, or which one to try."""

import html
from itertools import takewhile
from typing import Any

from qgis.core import Qgis
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QLabel, QVBoxLayout

from ...algorithms.common.deduplicate_parameters import WORDS
from ...core.data.number_wording import setting
from ...core.rules.field_guesses import likely_preset
from ...core.rules.presets import preset, preset_path
from ...core.vintage import match_rules
from ...layers.translate_text import tr
from .other_settings import OtherSettings

_Kind = Qgis.GeometryType
_DIMENSIONS = {_Kind.Point: 0, _Kind.Line: 1, _Kind.Polygon: 2}


class PresetSummary(QLabel):
    def __init__(self, settings: OtherSettings, labels: dict[str, str]) -> None:
        choice = settings.widgets["PRESET"].wrappedWidget()
        super().__init__(choice.parentWidget(), wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self._settings, self._labels = settings, labels
        for layout in choice.parentWidget().findChildren(QVBoxLayout):
            if layout.indexOf(choice) >= 0:
                layout.insertWidget(layout.indexOf(choice) + 1, self)
        self.linkActivated.connect(
            lambda position: choice.setCurrentIndex(choice.findData(int(position)))
        )
        settings.watch(("PRESET", "INPUT"), self._show)
        self._show()

    def _show(self, *_: Any) -> None:
        is_match = "CURRENT" in self._settings.widgets
        self.setText(self._for_vintages() if is_match else self._for_duplicates())

    def _for_vintages(self) -> str:
        name = dict(enumerate(match_rules.PRESETS)).get(self._settings.value("PRESET") or -1)
        if name is None:
            return tr("A preset for your kind of layer leaves far fewer cases to review.")
        values = (
            f"{self._labels.get(key.upper(), key)}: {setting(v) if type(v) is float else v}"
            for key, v in match_rules.preset_settings(name).items()
            if key != "preset"
        )
        return tr("<b>It sets:</b> {}.").format(html.escape("; ".join(values)))

    def _for_duplicates(self) -> str:
        if name := self._settings.preset():
            return _rules_in_words(name)
        words = tr("<b>With no preset, radius or votes, only exact copies are removed.</b>")
        if (layer := self._settings.layer("INPUT")) is None:
            return words
        name = likely_preset(layer.fields().names(), _DIMENSIONS.get(layer.geometryType()))
        link = f'<a href="{WORDS["PRESET"].index(name)}">{name}</a>' if name else ""
        return f"{words} {tr('For this layer, try {}.').format(link)}" if link else words


def _rules_in_words(name: str) -> str:
    """The last paragraph of the preset's own heading, and its figures."""
    lines = preset_path(name).read_text(encoding="utf-8").splitlines()
    heading = "\n".join(line[2:] for line in takewhile(lambda line: line.startswith("#"), lines))
    rules = []
    for rule in preset(name).rules:
        test = rule.spatial
        figures = {
            tr("radius"): test.radius,
            tr("least overlap"): test.min_ratio,
            tr("tolerance"): test.tolerance,
            tr("votes"): len(rule.agreement),
            tr("score that merges"): rule.auto_match,
            tr("score for review"): rule.review,
        }
        rules.append(", ".join(f"{k} {setting(v)}" for k, v in figures.items() if v))
    return (
        heading.rpartition("\n\n")[2]
        + "<br>"
        + tr("<b>It sets:</b> {}.").format(tr("; then ").join(rules))
    )
