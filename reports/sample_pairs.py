"""Sample pairs on either side of each threshold, for a person to judge the rule by."""

import numpy as np

from ..core.data.arrays import Floats, Ints, Mask
from ..core.data.number_wording import figure, setting
from ..core.data.text import apply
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
    JudgedPairs,
    contradicted,
)
from .markup import Content, cut, tag
from .page_layout import aside, grid

_SIGNS = {AGREES: "✓", DIFFERS: "✕", SILENT: "–", BOTH_BLANK: "○"}
_SHOWN, _CONSIDERED = 6, 500
_MOST_FIELDS, _MOST_OVERLOOKED = 8, 2


def sample_pairs(profiled: RuleProfile) -> Content:
    related, unrelated, beyond = (
        profiled.pair_samples.related,
        profiled.pair_samples.unrelated,
        profiled.pair_samples.beyond,
    )
    in_review = related.verdict == REVIEW
    lowest = related.score == related.score[in_review].min(initial=np.inf)
    several = bool((in_review & ~lowest).any())
    lists = [
        (
            "The weakest matches",
            "These match with no review. If any is two things, raise auto_match or add a vote.",
            related,
            _picked(related, related.verdict == MATCH, related.score),
        ),
        (
            "In review, just under a match" if several else "In review",
            "If all are duplicates, lower auto_match. If none is, rule them out.",
            related,
            _picked(related, in_review & ~(lowest & several), -related.score),
        ),
        (
            "In review, and only just",
            "If none is a duplicate, raise review.",
            related,
            _picked(related, in_review & lowest & several, related.score),
        ),
        (
            "Near misses",
            "Nobody would see these. If they are duplicates, loosen a vote or lower review.",
            unrelated,
            _picked(unrelated, unrelated.verdict == UNRELATED, -unrelated.score, nearest=True),
        ),
        (
            "Ruled out by a conflict",
            "If these are duplicates, use on_conflict: review in place of distinct.",
            unrelated,
            _picked(unrelated, unrelated.verdict == RULED_OUT, -unrelated.score, nearest=True),
        ),
        (
            "Just beyond the radius",
            "These would match, were they nearer. If they are duplicates, widen it.",
            beyond,
            _picked(beyond, beyond.verdict == MATCH, beyond.distance),
        ),
    ]
    tables = [
        [tag("h3", title), aside(advice), _table(profiled, pairs, picked)]
        for title, advice, pairs, picked in lists
        if len(picked)
    ]
    legend = "Votes are in the rule's order: ✓ agrees, ✕ differs, – blank on one side, ○ on both."
    return (
        [aside(legend) if profiled.rule.agreement else None, tables] if tables else aside("None.")
    )


def _picked(pairs: JudgedPairs, chosen: Mask, rank: Floats, nearest: bool = False) -> Ints:
    """The first by rank, showing as many ways of voting as it can, and each record once."""
    places = np.flatnonzero(chosen)
    ties = pairs.distance[places] if nearest else np.zeros(len(places))
    places = places[np.lexsort([ties, rank[places]])]
    places = places[rank[places] <= rank[places[:_SHOWN]].max(initial=-np.inf)][:_CONSIDERED]
    turns: dict[bytes, int] = {}
    used: set[int] = set()
    order = []
    for position, place in enumerate(places.tolist()):
        pattern, ends = pairs.votes[place].tobytes(), {pairs.left[place], pairs.right[place]}
        turns[pattern] = turns.get(pattern, 0) + 1
        order.append((bool(ends & used), turns[pattern], position))
        used |= ends
    return places[sorted(position for *_, position in sorted(order)[:_SHOWN])]


def _table(profiled: RuleProfile, pairs: JudgedPairs, picked: Ints) -> Content:
    records, rule = profiled.sample.records, profiled.rule
    voting = list(dict.fromkeys(vote.field for vote in rule.agreement if vote.field))[:_MOST_FIELDS]
    others = list(profiled.overlooked)[:_MOST_OVERLOOKED]
    sides = pairs.left[picked], pairs.right[picked]

    def both(texts: list[np.ndarray], marked: Mask | None = None) -> list[Content]:
        cells: list[Content] = []
        for n, values in enumerate(zip(*texts, strict=True)):
            name = "mark" if marked is not None and marked[n] else "span"
            cells.append(
                [
                    tag("div", tag(name, cut(value, 60) or "\u00a0"), class_="pair")
                    for value in values
                ]
            )
        return cells

    def values(field: str, most: int) -> list[np.ndarray]:
        return [
            apply(lambda text: cut(text, most), records.table[field].take(rows).text.values())
            for rows in sides
        ]

    columns = [
        both([records.ids(rows) for rows in sides]),
        *(both(values(name, 60), contradicted(rule, pairs, name)[picked]) for name in voting),
        *(both(values(name, 22)) for name in others),
        [figure(distance) for distance in pairs.distance[picked].tolist()],
        [setting(score) for score in pairs.score[picked].tolist()],
        ["".join(_SIGNS[state] for state in votes) for votes in pairs.votes[picked].tolist()],
    ]
    heads = [records.identifier, *voting, *(f"({name})" for name in others)]
    numbers = [len(heads), len(heads) + 1]
    return grid([*heads, "Distance", "Score", "Votes"], zip(*columns, strict=True), numbers)
