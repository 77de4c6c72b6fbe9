"""The part of the dry run's page that says what decided cases teach."""

import numpy as np

from ..core.data.number_wording import percent
from ..core.profile.advice import HINT, WARN, about
from ..core.profile.learn_from_decisions import Agreement, Lessons, RuleLesson, share_text
from ..core.profile.rule_profile import RuleProfile
from .markup import Content, Html, tag
from .page_layout import aside, bullets, code, grid, notice, section
from .rule_description import vote_label, vote_test

_SEPARATES = {0.6: "well", 0.25: "somewhat", 0.0: "hardly"}  # by the least difference in shares


def decisions_section(lessons: Lessons, profiles: list[RuleProfile]) -> Html:
    if lessons.is_worse:
        level, headline = WARN, "The proposal makes new mistakes on the pairs that were held back."
    else:
        level, headline = HINT, "A proposal." if lessons.change_count else "Nothing is proposed."
    heads = ["Precision", "Recall", "Rightly merged", "Wrongly merged", "In review", "Lost"]
    tested = {"As they are": lessons.now}
    tested |= {"As proposed": lessons.proposed} if lessons.change_count else {}
    return section(
        "What the decisions teach",
        notice(level, headline, lessons.summary),
        grid(
            ["The rules", *heads],
            ([label, *_figures(found)] for label, found in tested.items()),
            numbers=range(1, 7),
        ),
        aside(
            "Pairs that were held back, each judged by itself. Lost ones are linked, but neither "
            "merged nor reviewed. Decided pairs are the hard ones, so the whole layer does better. "
            "No rule was changed: MANIFEST_OUTPUT holds the proposal."
        ),
        (
            _of_rule(lesson, profiled)
            for lesson, profiled in zip(lessons.by_rule, profiles, strict=True)
            if lesson.pair_counts.any()
        ),
    )


def _figures(found: Agreement) -> list[str]:
    counts = found.rightly_merged, found.wrongly_merged, found.in_review, found.lost
    return [share_text(found.precision), share_text(found.recall), *map("{:,}".format, counts)]


def _of_rule(lesson: RuleLesson, profiled: RuleProfile) -> Content:
    rule, (linked, distinct) = lesson.rule, lesson.pair_counts.tolist()
    heads = [
        f"{fall} if {kind}" for fall in ("Agrees", "Differs") for kind in ("linked", "distinct")
    ]

    def row(place: int) -> list[str]:
        separation = lesson.separation[place]
        word = next(word for least, word in _SEPARATES.items() if separation >= least)
        shares = (
            percent(counts[kind, place], total) if total else "–"
            for counts in (lesson.agreeing, lesson.differing)
            for kind, total in enumerate((linked, distinct))
        )
        told = word if linked and distinct else "unknown"
        return [vote_label(rule, place), vote_test(rule.agreement[place]), told, *shares]

    absorbed, cases, old_absorbed, old_cases = (
        about(count, found.exactness)
        for found in (lesson.forecast, profiled.alone)
        for count in (found.absorbed, found.cases)
    )
    effect = (
        f"With these changes, on the whole layer and before any decision: {absorbed} absorbed "
        f"(now {old_absorbed}), {cases} cases (now {old_cases})."
    )
    order = np.argsort(-lesson.separation, kind="stable").tolist()
    return [
        tag("h3", f"{rule.name}: {linked:,} linked and {distinct:,} distinct pairs"),
        [bullets(map(code, lesson.changes)), tag("p", effect)] if lesson.changes else None,
        grid(["Vote", "Agrees when", "Separates", *heads], map(row, order), numbers=range(3, 7))
        if order
        else None,
    ]
