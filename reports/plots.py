"""Bar plots as inline SVG. Each bar has its figures beside it, so none relies on colour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..core.data.arrays import Floats, Ints
from ..core.data.colours import BLACK, BLUE
from ..core.data.number_wording import figure
from .markup import Html, cut, tag
from .page_layout import captioned

_WIDTH, _ROW, _LONGEST_LABEL = 480, 20, 28


@dataclass(frozen=True)
class Series:
    """One colour of a bar plot. `counts` has a number for each label."""

    name: str
    colour: str
    counts: Sequence[int] | Ints


def bars(
    title: str,
    caption: str,
    labels: Sequence[str],
    series: Sequence[Series],
    lines: Mapping[int, str] | None = None,
    whole: int = 0,
    logarithmic: bool = False,
) -> Html | None:
    """A bar for each label, stacked from the series. None if there are no labels.

    `lines` maps the position of a label to the text of a dashed line above its bar. The longest
    bar fills the plot, unless `whole` is more.
    """
    if not labels:
        return None
    lines = lines or {}
    counts = np.array([one.counts for one in series], np.int64).T
    figures = [" + ".join(f"{count:,}" for count in row if count) or "0" for row in counts.tolist()]
    left = min(_WIDTH / 2, max(_width(cut(label, _LONGEST_LABEL)) for label in labels) + 14)
    room = max(60.0, _WIDTH - left - max(map(_width, figures)) - 8)
    totals = np.maximum(1, counts.sum(axis=1))
    lengths = totals.astype(float)
    if logarithmic:
        # Measured from the shortest bar, so that a dip among large counts shows.
        shortest = totals.min(where=counts.any(axis=1), initial=totals.max())
        lengths = np.log(2 * totals / shortest)
    scales = room * lengths / max(whole, lengths.max()) / totals
    marks, y = [], 0
    for row in range(len(labels) + 1):
        if row in lines:
            marks.append(_line(lines[row], y))
            y += _ROW
        if row < len(labels):
            label = cut(labels[row], _LONGEST_LABEL), tag("title", labels[row])
            marks.append(tag("text", label, x=left - 6, y=y + 14, text_anchor="end"))
            marks += _bar(series, counts[row].tolist(), figures[row], left, y, scales[row])
            y += _ROW
    plot = tag("svg", marks, viewBox=f"0 0 {_WIDTH} {y}", class_="plot", aria_label=title)
    legend = (
        legend_entry(one.name, tag("rect", width=14, height=14, fill=one.colour))
        for one in series
        if len(series) > 1 and any(one.counts)
    )
    return captioned(title, caption, tag("div", legend), plot)


def count_bars(title: str, caption: str, counts: Mapping[str, int], whole: int = 0) -> Html | None:
    """`bars` in one colour, from the count for each label."""
    return bars(title, caption, list(counts), [Series("", BLUE, [*counts.values()])], whole=whole)


def legend_entry(name: str, symbol: Html) -> Html:
    return tag("span", tag("svg", symbol, viewBox="0 0 14 14"), name, class_="key")


def _width(text: str) -> float:
    """A guess that holds for the wider of the usual fonts. From U+2E80 on, letters are square."""
    return sum(
        13 if c >= "\u2e80" else 9.5 if c.isupper() else 8 if c.isdigit() else 7 for c in text
    )


def _bar(
    series: Sequence[Series], counts: list[int], figures: str, x: float, y: int, scale: float
) -> list[Html]:
    marks = []
    for one, count in zip(series, counts, strict=True):
        if count:
            width = max(2.0, count * scale)
            marks.append(tag("rect", x=x, y=y + 3, width=width, height=14, fill=one.colour))
            x += width + 1
    return [*marks, tag("text", figures, x=x + 4, y=y + 14)]


def _line(label: str, y: int) -> Html:
    end = _WIDTH - 1.1 * _width(label) - 8
    return tag(
        "g",
        tag("path", d=f"M0 {y + 10}H{end:.0f}", stroke=BLACK, stroke_dasharray="4 3"),
        tag("text", label, x=_WIDTH, y=y + 14, text_anchor="end", font_weight="600"),
    )


def by_size(sizes: Ints, weights: Ints | None = None) -> dict[str, int]:
    """How many sizes are 1, 2, 3 to 5, 6 to 10 and so on, from the least to the greatest."""
    if not len(sizes):
        return {}
    tops = [0, 1, 2, 5, 10, 30, *(10**power for power in range(2, 12))]
    places = np.searchsorted(tops, sizes) - 1
    counts = np.bincount(places, weights)
    names = [
        f"{high:,}" if high == low + 1 else f"{low + 1:,} to {high:,}"
        for low, high in pairwise(tops)
    ]
    return {names[place]: int(counts[place]) for place in range(places.min(), places.max() + 1)}


def doubling_bins(top: float, count: int) -> tuple[Floats, list[str]]:
    """Upper edges for `np.searchsorted`, and labels: 0, then `count` bins that double to `top`."""
    edges = np.append(0.0, top / 2.0 ** np.arange(count - 1, -1, -1)) if top else np.zeros(1)
    spans = (f"{figure(low)} to {figure(high)}" for low, high in pairwise(edges.tolist()))
    # Coordinates in the millions are rounded, which must not put a pair at 2 beyond 2.
    return edges + 2e-8, ["0", *spans]
