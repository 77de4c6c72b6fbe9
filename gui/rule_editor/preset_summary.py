"""Under a dialog's list of presets: what the chosen one sets, or which one to try."""

import html
import re
from itertools import takewhile
from typing import Any

from qgis.core import Qgis
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QLabel, QVBoxLayout

from ...algorithms.common.wording import title_of
from ...algorithms.parameters.deduplicate import WORDS
from ...core.data.number_wording import setting
from ...core.rules.field_guesses import likely_preset
from ...core.rules.presets import preset, preset_path
from ...core.vintage.settings import rules as match_rules
from ...core.vintage.settings.options import AUTO, NO_PRESET
from ...layers.translate_text import tr
from .other_settings import OtherSettings

_Kind = Qgis.GeometryType
_DIMENSIONS = {_Kind.Point: 0, _Kind.Line: 1, _Kind.Polygon: 2}
OWN_RULE = ("RADIUS", "PREDICATE", "AGREEMENT")


class PresetSummary(QLabel):
    def __init__(self, settings: OtherSettings) -> None:
        choice = settings.widgets["PRESET"].wrappedWidget()
        super().__init__(choice.parentWidget(), wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self._settings = settings
        self._labels = {n: title_of(w.parameterDefinition()) for n, w in settings.widgets.items()}
        for layout in choice.parentWidget().findChildren(QVBoxLayout):
            if layout.indexOf(choice) >= 0:
                layout.insertWidget(layout.indexOf(choice) + 1, self)
        self._choice = choice
        self.linkActivated.connect(self._follow_link)
        settings.watch(("PRESET", "INPUT", *OWN_RULE), self._show)
        self._show()

    def _follow_link(self, link: str) -> None:
        """To a preset's position."""
        self._choice.setCurrentIndex(self._choice.findData(int(link)))

    def _show(self, *_: Any) -> None:
        is_match = "CURRENT" in self._settings.widgets
        self.setText(self._for_vintages() if is_match else self._for_duplicates())

    def _for_vintages(self) -> str:
        name = dict(enumerate(match_rules.PRESETS)).get(self._settings.value("PRESET"))
        if name == NO_PRESET:
            return tr("Nothing is worked out, and geometry is read strictly.")
        if name not in (None, AUTO):
            values = (
                f"{self._labels.get(key.upper(), key)}: {_in_words(value)}"
                for key, value in match_rules.preset_settings(name).items()
            )
            return tr("<b>It sets:</b> {}.").format(html.escape("; ".join(values)))
        words = tr("The kind of layer, the source's code and the distances are worked out.")
        if name is None and "REGISTER" in self._settings.widgets:
            return f"{words} {tr('A preset that the register remembers comes first.')}"
        return words

    def _for_duplicates(self) -> str:
        if name := self._settings.preset():
            return _rules_in_words(name)
        if any(self._settings.value(name) is not None for name in OWN_RULE):
            return tr("The settings below make the rule.")
        words = tr("<b>With no preset, radius or votes, only exact copies are removed.</b>")
        if (layer := self._settings.layer("INPUT")) is None:
            return words
        name = likely_preset(layer.fields().names(), _DIMENSIONS.get(layer.geometryType()))
        link = f'<a href="{WORDS["PRESET"].index(name)}">{name}</a>' if name else ""
        return f"{words} {tr('For this layer, try {}.').format(link)}" if link else words


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return tr("yes") if value else tr("no")
    return setting(value) if isinstance(value, float) else str(value)


def _rules_in_words(name: str) -> str:
    """How the last paragraph of the preset's own heading begins, and how far it looks."""
    lines = preset_path(name).read_text(encoding="utf-8").splitlines()
    heading = "\n".join(line[2:] for line in takewhile(lambda line: line.startswith("#"), lines))
    sentences = re.split(r"(?<=\.)\s", heading.rpartition("\n\n")[2])[:2]
    if radius := max(rule.spatial.radius or 0 for rule in preset(name).rules):
        sentences.append(tr("It looks as far as {} m.").format(setting(radius)))
    return html.escape(" ".join(sentences))
