"""HTML in which text cannot become markup: whatever `tag` did not build is escaped."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass

# Control characters, halves of surrogate pairs, and what would reverse the text after it.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_VOID = ("meta", "br")
_ON_ITS_OWN_LINE = ("head", "section", "figure", "table", "tr", "li", "p", "h1", "h2", "h3")
LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Html:
    """Finished markup, which is not escaped again."""

    source: str


Content = Html | str | Iterable["Content"] | None


def tag(name: str, /, *content: Content, **attributes: str | float | None) -> Html:
    """`tag("td", value, class_="number")`. An underscore inside a name stands for a hyphen."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    rest = "" if name in _VOID else f"{joined(content).source}</{name}>"
    return Html(f"<{name}{written}>{rest}" + "\n" * (name in _ON_ITS_OWN_LINE))


def joined(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(_escaped(cut(content, LONGEST_TEXT)))
    return Html("".join(joined(part).source for part in content or ()))


def cut(text: str, most: int) -> str:
    """At most `most` characters, of which the last is an ellipsis if any were dropped."""
    return text if len(text) <= most else text[: most - 1] + "…"


def _escaped(text: str) -> str:
    return html.escape(_UNPRINTABLE.sub("\ufffd", text))


def _attribute(value: str | float) -> str:
    return _escaped(value) if isinstance(value, str) else f"{round(value, 2):g}"
