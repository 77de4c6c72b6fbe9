"""A timeline in words, as the page that the history panel shows."""

import re
from html import escape

from ...core.register.columns import ABSORBED
from ...core.register.timeline import FIRST, Happening, Timeline
from ...core.vintage import event_names as events
from ...layers.translate_text import tr

SHOW, FOLLOW = "show", "follow"  # a link to a vintage's outline, and one to a relative
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d)T00:00:00$")
_BEGINNINGS = {
    FIRST: tr("{} is here from the start."),
    events.CREATED: tr("{} is new."),
    events.EDITED: tr("{} has other values."),
    events.CHANGED: tr("{} moved, or changed its shape."),
    events.RETAINED: tr("{} stays as it was."),
    events.SPLIT: tr("{} comes from a split."),
    events.MERGED: tr("{} comes from a merge."),
    events.REORGANIZED: tr("{} comes from a reorganization."),
    events.DETACHED: tr("{} was cut off from another."),
    events.REINSTATED: tr("{} is back."),
    events.AMBIGUOUS: tr("{} waits in an open case."),
}
_ENDS = {
    events.RETIRED: tr("{} is gone."),
    events.SPLIT: tr("{} was split."),
    events.MERGED: tr("{} was merged."),
    events.REORGANIZED: tr("{} ended in a reorganization."),
    events.ANNEXED: tr("{} was annexed."),
    ABSORBED: tr("{} was a duplicate."),
    events.AMBIGUOUS: _BEGINNINGS[events.AMBIGUOUS],
}


def as_html(found: Timeline, picked: int | None) -> str:
    """A paragraph for each happening. The one that is `picked` also lists all its values."""
    paragraphs = []
    named: set[str] = set()
    for number, each in enumerate(found.happenings):
        # The source's code is what people know, so the identifier is given only once.
        names = [each.key or each.stable_id]
        if each.stable_id not in (*named, *names):
            names.append(f"({each.stable_id})")
        named.add(each.stable_id)
        sentence = (_ENDS if each.is_end else _BEGINNINGS)[each.event].format(" ".join(names))
        heading = f'<b><a href="{SHOW}/{number}">{escape(each.vintage)}</a></b> {escape(sentence)}'
        lines = "<br>".join([heading, *_details(each, number, number == picked)])
        paragraphs.append(f'<p style="margin: 0 0 6px 16px; text-indent: -16px">{lines}</p>')
    return "".join(paragraphs)


def _details(happening: Happening, number: int, has_values: bool) -> list[str]:
    links = [
        f'<a href="{FOLLOW}/{number}/{place}">{escape(name)}</a>'
        for place, name in enumerate((*happening.parents, *happening.children))
    ]
    parents, children = links[: len(happening.parents)], links[len(happening.parents) :]
    lines = [tr("From {}").format(", ".join(parents))] if parents else []
    lines += [tr("Into {}").format(", ".join(children))] if children else []
    for name, value in happening.values.items():
        if name in happening.old_values:
            old, new = _value(happening.old_values[name]), _value(value)
            lines.append(f"{escape(name)}: {old} → <b>{new}</b>")
        elif has_values and value:
            lines.append(f"{escape(name)}: {_value(value)}")
    return lines


def _value(text: str) -> str:
    """A moment at midnight is shown as its day."""
    return escape(_MIDNIGHT.sub("", text)) or f"<i>{tr('blank')}</i>"
