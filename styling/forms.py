"""What the attribute table, the feature form and the map tip show."""

import html
from collections.abc import Collection
from typing import Any

from qgis.core import QgsEditorWidgetSetup, QgsExpression, QgsValueMapFieldFormatter

from ..core.review.cases import CONTINUES, LINKED, SEPARATE
from ..core.vintage.outputs.columns import CAUSE

CHOICES = {"REVIEW": (LINKED, SEPARATE), "MATCHES": (SEPARATE,)}
NOT_TO_EDIT = ("case_id", "side", "reason", "case_status", "case_role")
ALIASES = {
    "dedup_status": "Duplicate status",
    "old_to_new": "Old to new (share)",
    "new_to_old": "New to old (share)",
    "area_delta": "Area change",
    "crs": "CRS",
}
TITLES = ("member_id", "absorbed_id", "stable_id", "successor_id")
NOT_IN_TIPS = ("run_id", "replaced", "merged_into", "case_status", "case_role")
SOURCE_FIELDS_IN_TIP = 8
LONGEST_IN_TIP = 300


def label_fields(layer: Any, output: str, ours: Collection[str]) -> None:
    """Give our columns aliases and editors, and leave the source's alone."""
    form = layer.editFormConfig()
    for index, name in enumerate(layer.fields().names()):
        if name not in ours:
            continue
        layer.setFieldAlias(index, alias(name))
        if name == "decision" and output in CHOICES:
            lasting = (CONTINUES,) if CAUSE.name in ours else ()  # only between vintages
            layer.setEditorWidgetSetup(index, _drop_down(CHOICES[output] + lasting))
        elif name.endswith("_id"):
            # Left alone, a relation's field becomes a list that loads the whole other layer.
            layer.setEditorWidgetSetup(index, QgsEditorWidgetSetup("TextEdit", {}))
        form.setReadOnly(index, output == "REVIEW" and name in NOT_TO_EDIT)
    layer.setEditFormConfig(form)
    if title := next((name for name in TITLES if name in ours), None):
        layer.setDisplayExpression(QgsExpression.quotedColumnRef(title))


def alias(name: str) -> str:
    return ALIASES.get(name) or name.replace("_", " ").capitalize().replace(" id", " ID")


def _drop_down(words: tuple[str, ...]) -> Any:
    # QGIS exports to a spreadsheet what the list shows, so it shows the very words we read back.
    choices = [{"": QgsValueMapFieldFormatter.NULL_VALUE}, *({word: word} for word in words)]
    return QgsEditorWidgetSetup("ValueMap", {"map": choices})


def add_map_tip(layer: Any, ours: Collection[str]) -> None:
    """Our columns, then the first of the source's. A blank one takes no line."""
    names = layer.fields().names()
    keys = layer.primaryKeyAttributes()
    theirs = [name for index, name in enumerate(names) if name not in ours and index not in keys]
    lines = [_line(name, alias(name)) for name in names if name in ours and name not in NOT_IN_TIPS]
    lines += [_line(name, name) for name in theirs[:SOURCE_FIELDS_IN_TIP]]
    layer.setMapTipTemplate(f"<table>{''.join(lines)}</table>")


def _line(name: str, label: str) -> str:
    value = f"left(nullif(to_string(attribute({_literal(name)})), ''), {LONGEST_IN_TIP})"
    escaped = f"replace({value}, array('&', '<', '>'), array('&amp;', '&lt;', '&gt;'))"
    start = _literal(f'<tr><th align="left" valign="top">{html.escape(label)}</th><td>')
    return f"[% {start} || {escaped} || '</td></tr>' %]"


def _literal(text: str) -> str:
    # "%]" would end the expression, even inside quotes.
    return QgsExpression.quotedString(text).replace("%", "' || char(37) || '")
