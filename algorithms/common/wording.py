"""Rewording messages and web pages for someone who sees a dialog, and no script.

The engine names a setting by its parameter, such as `LOOSE_RATIO`, and a case by its `case_id`.
Every message and page of a run passes through here, so whoever writes one need not think of it.
"""

import html
import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from qgis.core import Qgis

from ...core.data.table import Table
from ...core.review.cases import REVIEW_FIELDS
from ...layers.translate_text import tr

CASE_ID = r"\bc[0-9a-f]{12,}\b"
MOST_NAMED = 3  # members in the name of a case
# Quoted text, which stays; or a word that is no part of a path, perhaps with a value after it.
_SETTING = re.compile(
    r'"[^"]*"|“[^”]*”|(?<![\w/\\.-])(?P<name>[A-Z_]+|[a-z]{10,})(?![\w/\\-]|\.\w)(?P<value>=\w*)?'
)
_CASE_LIST = re.compile(rf'(?P<start>: )?(?P<ids>"{CASE_ID}"(, "{CASE_ID}")*)( and [\d,]+ more)?')
_TAG = re.compile(r"(<[^>]*>)")
_ALSO_PLAIN_WORDS = ("CRS", "deduplicate")


class Wording:
    """For a script, which has no `algorithm` here, it changes nothing."""

    def __init__(self, algorithm: Any = None) -> None:
        self._algorithm = algorithm
        self._labels = labels_of(algorithm) if algorithm else {}
        self._fields: set[str] = set()
        self._cases: Table | None = None

    def know_fields(self, names: Iterable[str]) -> None:
        """An input's field keeps its name on a page, even if a parameter is called the same."""
        self._fields.update(names)

    def know_cases(self, review: Table) -> None:
        """The cases of this review layer are called by their members from now on."""
        self._cases = review if self._algorithm else None

    def message(self, text: str) -> str:
        if self._algorithm is None:
            return text
        return with_labels(self._with_case_names(text), self._labels)

    def page(self, source: str) -> str:
        """A table's cells hold the user's values, so there a plain word such as CURRENT stays."""
        if self._algorithm is None:
            return source
        in_prose = {k: v for k, v in self._labels.items() if k not in self._fields}
        in_cells = {name: label for name, label in in_prose.items() if "_" in name}
        parts, labels = _TAG.split(source), {}
        for place, part in enumerate(parts):
            if place % 2:
                if re.match(r"<(table|svg)\b", part):
                    labels = in_cells
                elif re.match(r"</(table|svg|h1)>", part):
                    labels = in_prose
            elif re.search("[A-Z_]{4}|[a-z]{10}", part):
                text = html.unescape(part)
                if (worded := with_labels(self._with_case_names(text), labels)) != text:
                    parts[place] = html.escape(worded)
        return "".join(parts)

    def _with_case_names(self, text: str) -> str:
        text = _CASE_LIST.sub(self._list_in_words, text)
        return re.sub(rf"\bcase ({CASE_ID})", self._case_in_words, text)

    def _list_in_words(self, found: re.Match[str]) -> str:
        """Cases that have no names are left out, since the panel lists them."""
        names = [self._name_of(case_id) for case_id in re.findall(CASE_ID, found["ids"])]
        if all(names):
            return found[0].replace(found["ids"], ", ".join(names))
        return "" if found["start"] else tr("the cases in the review panel")

    def _case_in_words(self, found: re.Match[str]) -> str:
        name = self._name_of(found[1])
        return tr("the case of {}").format(name) if name else tr("one case")

    def _name_of(self, case_id: str) -> str:
        from ...reports.feature_names import names_of

        cases = self._cases
        if cases is None or not {"case_id", "member_id"} <= set(cases.names):
            return ""
        rows = np.flatnonzero(cases["case_id"].text.values() == case_id)
        names = names_of(cases.take(rows[:MOST_NAMED]), REVIEW_FIELDS, {})
        joined = " / ".join(dict.fromkeys(names)).replace('"', "'")
        return f'"{joined}{"…" * (len(rows) > MOST_NAMED)}"' if names else ""


def title_of(parameter: Any) -> str:
    """Its label in the dialog, less any remark in brackets."""
    return parameter.description().partition(" (")[0]


def labels_of(algorithm: Any) -> dict[str, str]:
    """What a message calls each setting and each tool of the plugin, by its name in a script.

    A message may advise a setting of another tool. Those count where their name is no plain word.
    """
    tools = algorithm.provider().algorithms() if algorithm.provider() else []
    labels = {tool.name(): f"“{tool.displayName()}”" for tool in tools}
    for parameter in (each for tool in tools for each in tool.parameterDefinitions()):
        if "_" in parameter.name():
            labels.setdefault(parameter.name(), f"“{title_of(parameter)}”")
    for parameter in algorithm.parameterDefinitions():
        is_folded = parameter.flags() & Qgis.ProcessingParameterFlag.Advanced
        words = tr("“{}” (under Advanced)") if is_folded else "“{}”"
        labels[parameter.name()] = words.format(title_of(parameter))
    return {name: label for name, label in labels.items() if name not in _ALSO_PLAIN_WORDS}


def with_labels(message: str, labels: Mapping[str, str]) -> str:
    """The message with labels for the names of parameters. Quoted text and paths stay."""
    return _SETTING.sub(partial(_label_for, labels, set()), message)


def _label_for(labels: Mapping[str, str], said: set[str], found: re.Match[str]) -> str:
    if (label := labels.get(found["name"])) is None:
        return found[0]
    if label in said:  # where it is found is said once
        label = label[: label.rindex("”") + 1]
    said.add(label)
    if not (value := found["value"]):
        return label
    switch = {"=true": tr("ticked"), "=false": tr("not ticked")}.get(value.lower())
    return f"{label} {switch or tr('set to ') + value[1:]}"
