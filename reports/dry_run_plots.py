"""The plots of a rule's profile."""

import numpy as np

from ..core.data.colours import BLACK, BLUE, ORANGE, PALE, SKY, VERMILION
from ..core.data.number_wording import counted, setting
from ..core.profile.rule_profile import RuleProfile
from ..core.profile.vote_statistics import (
    AGREES,
    BOTH_BLANK,
    DIFFERS,
    MATCH,
    REVIEW,
    RULED_OUT,
    SILENT,
    UNRELATED,
)
from .markup import Html
from .plots import Series, bars, by_size, count_bars, doubling_bins
from .rule_description import vote_label

_VERDICTS = {
    MATCH: ("match", BLUE),
    REVIEW: ("review", VERMILION),
    RULED_OUT: ("ruled out by a conflict", BLACK),
    UNRELATED: ("unrelated", PALE),
}
_STATES = {
    AGREES: ("agrees", BLUE),
    DIFFERS: ("differs", ORANGE),
    SILENT: ("blank on one side, or too common", PALE),
    BOTH_BLANK: ("blank on both", SKY),
}
_MOST_SCORES, _BINS_INSIDE = 24, 8


def blocks(profiled: RuleProfile) -> list[Html | None]:
    counts = profiled.counts
    stack = f"The most records in one place: {counts.largest_stack:,}."
    return [
        count_bars(
            "Block sizes",
            f"Records, by the size of their block: {counted(len(counts.block_sizes), 'block')}. "
            + ("" if profiled.rule.blocking_key else "There is no blocking key. ")
            + stack,
            by_size(counts.block_sizes, counts.block_sizes),
        ),
        count_bars(
            "Largest blocks",
            f"Records. The limit is {profiled.rule.max_block_size:,}.",
            counts.largest_blocks,
        ),
    ]


def blanks(profiled: RuleProfile) -> Html | None:
    counts = profiled.counts
    blank = {**counts.blanks, "(geometry)": counts.unlocated}
    return count_bars(
        "Blanks by field", f"Out of {counted(counts.count, 'record')}.", blank, counts.count
    )


def distances(profiled: RuleProfile) -> Html | None:
    pair_samples, spatial = profiled.pair_samples, profiled.rule.spatial
    radius = spatial.radius if spatial.predicate == "dwithin" else None
    if not radius:
        return None
    outside = pair_samples.radii_searched.bit_length() - 1
    edges, labels = doubling_bins(radius * pair_samples.radii_searched, _BINS_INSIDE + outside)
    series = [
        Series(
            *_VERDICTS[verdict],
            sum(
                pairs.histogram(
                    np.searchsorted(edges, pairs.distance),
                    (pairs.verdict == verdict) & ~np.isnan(pairs.distance),
                    len(edges),
                )
                for pairs in (pair_samples.related, pair_samples.beyond)
            )
            + np.zeros(len(edges), np.int64),
        )
        for verdict in (MATCH, REVIEW)
    ]
    return bars(
        "Distances of agreeing pairs",
        "Duplicates thin out with distance, while namesakes grow. Where bars rise toward the "
        "radius, the sample pairs show which of the two they are.",
        labels,
        series,
        {_BINS_INSIDE + 1: f"radius: {setting(radius)}"},
        logarithmic=True,
    )


def scores(profiled: RuleProfile) -> Html | None:
    rule, both = profiled.rule, (profiled.pair_samples.related, profiled.pair_samples.unrelated)
    levels = np.unique(np.concatenate([pairs.score for pairs in both]))
    if not rule.agreement or not len(levels):
        return None
    bars_at = np.round([rule.auto_match, rule.review], 9)
    binned = len(levels) > _MOST_SCORES
    if binned:
        levels = np.union1d(levels[:: len(levels) // _MOST_SCORES + 1], bars_at)
    series = [
        Series(
            *look,
            np.sum(
                [
                    pairs.histogram(
                        np.searchsorted(levels, pairs.score, side="right") - 1,
                        pairs.verdict == verdict,
                        len(levels),
                    )
                    for pairs in both
                ],
                axis=0,
            )[::-1],
        )
        for verdict, look in _VERDICTS.items()
    ]
    lines: dict[int, str] = {}
    for name, bar in zip(("auto_match", "review"), bars_at.tolist(), strict=True):
        row = int((levels >= bar).sum())
        lines[row] = ", ".join(filter(None, [lines.get(row), f"{name}: {setting(bar)}"]))
    return bars(
        "Scores against the thresholds",
        "All pairs that are near enough. A threshold is safest where few pairs lie beside it.",
        [f"{'from ' * binned}{setting(level)}" for level in levels[::-1].tolist()],
        series,
        lines,
        logarithmic=True,
    )


def votes(profiled: RuleProfile, verdict: int, title: str, caption: str) -> Html | None:
    pairs, rule = profiled.pair_samples.related, profiled.rule
    chosen = pairs.verdict == verdict
    if not chosen.any():
        return None
    series = [
        Series(*look, [pairs.count(chosen & (states == state)) for states in pairs.votes.T])
        for state, look in _STATES.items()
    ]
    return bars(title, caption, [vote_label(rule, n) for n in range(len(rule.agreement))], series)


def overlooked(profiled: RuleProfile) -> Html | None:
    pairs = profiled.pair_samples.related
    total = pairs.count(pairs.verdict == MATCH)
    return count_bars(
        "Fields that the rule does not compare",
        f"Matches that hold two different values, out of {total:,}.",
        {name: round(share * total) for name, share in list(profiled.overlooked.items())[:10]},
        total,
    )
