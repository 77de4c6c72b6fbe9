"""A timeline in words, as the page that the history panel shows."""

from html import escape

from ...core.register.columns import ABSORBED
from ...core.register.timeline import FIRST, Happening, Timeline
from ...core.vintage import event_names as events
from ...layers.translate_text import tr

SHOW, FOLLOW = "show", "follow"  # a link to a vintage's outline, and one to a relative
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
    """A row for each happening. The one that is `picked` also lists all its values."""
    rows = (
        f'<tr><td><b><a href="{SHOW}/{number}">{escape(each.vintage)}</a></b></td>'
        f'<td width="100%">{_told(each, number, number == picked)}</td></tr>'
        for number, each in enumerate(found.happenings)
    )
    return f'<table cellpadding="4">{"".join(rows)}</table>'


def _told(happening: Happening, number: int, has_values: bool) -> str:
    blank = f"<i>{tr('blank')}</i>"
    lines = [escape(_sentence(happening))]
    links = [
        f'<a href="{FOLLOW}/{number}/{place}">{escape(name)}</a>'
        for place, name in enumerate((*happening.parents, *happening.children))
    ]
    parents, children = links[: len(happening.parents)], links[len(happening.parents) :]
    lines += [tr("From {}").format(", ".join(parents))] if parents else []
    lines += [tr("Into {}").format(", ".join(children))] if children else []
    for name, value in happening.values.items():
        if name in happening.old_values:
            old, new = (escape(text) or blank for text in (happening.old_values[name], value))
            lines.append(f"{escape(name)}: {old} → <b>{new}</b>")
        elif has_values and value:
            lines.append(f"{escape(name)}: {escape(value)}")
    return "<br>".join(lines)


def _sentence(happening: Happening) -> str:
    name, key = happening.stable_id, happening.key
    words = (_ENDS if happening.is_end else _BEGINNINGS)[happening.event]
    return words.format(name if key in ("", name) else f"{key} ({name})")
