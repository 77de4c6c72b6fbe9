"""Changes to a rule that are worth trying. Each is run, so that advice rests on a count."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.arrays import Objects
from ..data.number_wording import setting
from ..data.progress import checkpoint
from ..rules.normalizers import NORMALIZERS
from ..rules.rule import Rule, Vote
from .forecast import ROUGH, Forecast, forecast
from .sampling import Sample
from .vote_statistics import BOTH_BLANK, DIFFERS, MATCH, REVIEW, UNRELATED, PairSamples

# What a change is for: fewer cases, more duplicates found, or a threshold moved the other way.
FEWER_CASES, MORE_MERGES, LOWER_THRESHOLD = range(3)
NOTABLE = 0.05  # a gain or loss under this share is not worth a change
_FACTORS, _FURTHER = (1 / 16, 1 / 4, 1 / 2, 1, 2), (4, 16, 64, 256, 1024)
_FROM_NOTHING = (0.1, 1.0, 10.0)  # distances to try where the rule has none to multiply
_MOST_VOTES = 3
_WORDY = 100  # the longest value, in letters, that is still a name and no prose


@dataclass(frozen=True)
class Trial:
    """A rule with one change, and what it would do."""

    change: str  # as it is written in the manifest
    purpose: int
    forecast: Forecast


def gains(before: Forecast, after: Forecast) -> bool:
    return after.suspects > before.suspects * (1 + NOTABLE)


def radii(sample: Sample, own: Forecast) -> list[Trial]:
    """The rule at other distances, from the strictest to the loosest, its own among them."""
    spatial = sample.rule.spatial

    def tried(**change: Any) -> Trial:
        rule = replace(sample.rule, spatial=replace(spatial, **change))
        written = ", ".join(f"{key}: {_written(value)}" for key, value in change.items())
        checkpoint(1 / 10)
        return Trial(written, FEWER_CASES, own if rule == sample.rule else forecast(sample, rule))

    if spatial.predicate == "overlap":
        ratios = {0.99, 0.95, 0.9, 0.8, 0.65, 0.5, 0.25, spatial.min_ratio or 0.0}
        return [tried(min_ratio=ratio) for ratio in sorted(ratios, reverse=True)]
    key = "radius" if spatial.predicate == "dwithin" else "tolerance"
    if size := getattr(spatial, key):
        by_radius = [tried(**{key: size * factor}) for factor in _FACTORS]
        for factor in _FURTHER:
            last = by_radius[-1].forecast
            # On for as long as more turns up, or nothing has yet.
            if last.exactness == ROUGH or (
                last.suspects and not gains(by_radius[-2].forecast, last)
            ):
                break
            by_radius.append(tried(**{key: size * factor}))
        return by_radius
    if spatial.predicate == "dwithin":
        return [tried(radius=size) for size in (0.0, *_FROM_NOTHING)]
    by_radius = [Trial(f"predicate: {spatial.predicate}", FEWER_CASES, own)]
    if spatial.predicate == "none":
        return by_radius
    if spatial.predicate.startswith("equals") and sample.records.xy is None:
        return by_radius + [
            tried(predicate="equals", tolerance=size / 10) for size in _FROM_NOTHING
        ]
    return by_radius + [tried(predicate="dwithin", radius=size) for size in _FROM_NOTHING]


def _written(value: str | float) -> str:
    return value if isinstance(value, str) else setting(value)


def changes(sample: Sample, pair_samples: PairSamples, own: Forecast) -> list[Trial]:
    ideas = [
        *(
            (FEWER_CASES, *idea)
            for idea in _for_fewer_cases(sample.rule, pair_samples)
            if own.cases
        ),
        *((MORE_MERGES, *idea) for idea in _for_more_merges(sample)),
        *((LOWER_THRESHOLD, *idea) for idea in _lowered(sample.rule, pair_samples)),
    ]
    trials = []
    for purpose, change, rule in ideas:
        trials.append(Trial(change, purpose, forecast(sample, rule)))
        checkpoint(1 / len(ideas))
    return trials


def _with_vote(rule: Rule, place: int, **change: Any) -> tuple[str, Rule]:
    votes = list(rule.agreement)
    votes[place] = replace(votes[place], **change)
    written = ", ".join(
        f"{key}: [{', '.join(map(str, value))}]"
        if isinstance(value, tuple)
        else f"{key}: {_written(value)}"
        for key, value in change.items()
    )
    name = votes[place].field or "within"
    return f"{written} on vote {place + 1} ({name})", replace(rule, agreement=tuple(votes))


def _for_fewer_cases(rule: Rule, pair_samples: PairSamples) -> Iterator[tuple[str, Rule]]:
    in_review = pair_samples.related.verdict == REVIEW
    votes, scores = (
        pair_samples.related.votes[in_review],
        np.unique(pair_samples.related.score[in_review]),
    )
    differing = (votes == DIFFERS).sum(axis=0)
    for place in np.argsort(-differing, kind="stable")[:2].tolist():
        if differing[place] > len(votes) / 5:
            yield _with_vote(rule, place, on_conflict="distinct")
    for place, vote in enumerate(rule.agreement):
        if vote.both_blank == "agrees" and (votes[:, place] == BOTH_BLANK).sum() > len(votes) / 5:
            yield _with_vote(rule, place, both_blank="completes")
    if rule.review < rule.auto_match and len(scores):
        higher = scores[scores > rule.review].min(initial=rule.auto_match)
        yield _raised(rule, pair_samples, float(higher))
    if rule.on_unresolved != "merge_matches":
        yield "on_unresolved: merge_matches", replace(rule, on_unresolved="merge_matches")
    if rule.transitivity != "connected":
        yield "transitivity: connected", replace(rule, transitivity="connected")


def _raised(rule: Rule, pair_samples: PairSamples, review: float) -> tuple[str, Rule]:
    """Blanks do not count toward `review`, so raising it would lose the matches they complete."""
    votes = pair_samples.related.votes[pair_samples.related.verdict == MATCH]
    told, rule = [f"review: {setting(review)}"], replace(rule, review=review)
    for place, vote in enumerate(rule.agreement):
        completing = (votes[:, place] == BOTH_BLANK).sum() > NOTABLE * len(votes)
        if completing and vote.both_blank == "completes" and vote.weight:
            change, rule = _with_vote(rule, place, both_blank="agrees")
            told.append(change)
    return ", and ".join(told), rule


def _lowered(rule: Rule, pair_samples: PairSamples) -> Iterator[tuple[str, Rule]]:
    scores = pair_samples.related.score[pair_samples.related.score < rule.auto_match]
    if len(scores):
        yield f"auto_match: {setting(scores.max())}", replace(rule, auto_match=float(scores.max()))
    scores = pair_samples.unrelated.score[pair_samples.unrelated.verdict == UNRELATED]
    if scores.any():
        yield f"review: {setting(scores.max())}", replace(rule, review=float(scores.max()))


def _for_more_merges(sample: Sample) -> Iterator[tuple[str, Rule]]:
    rule = sample.rule
    for key in rule.blocking_key[:_MOST_VOTES]:
        rest = tuple(other for other in rule.blocking_key if other != key)
        yield f"blocking_key without {key.field}", replace(rule, blocking_key=rest)
    on_fields = [vote for vote in rule.agreement if vote.field]
    if (
        on_fields
        and not sample.search(rule).located[sample.rows].all()
        and sample.search(rule).unlocated != "compare"
    ):
        yield (
            "unlocated: compare",
            replace(rule, spatial=replace(rule.spatial, unlocated="compare")),
        )
    loose = {vote.field for vote in on_fields if vote.compare != "exact"}
    strict = [
        (place, vote)
        for place, vote in enumerate(rule.agreement)
        if vote in on_fields and vote.weight and vote.field not in loose
    ]
    for place, vote in strict[:_MOST_VOTES]:
        values = sample.records.table[str(vote.field)].text.distinct
        for change in _looser(vote, values):
            yield _with_vote(rule, place, **change)


def _looser(vote: Vote, values: Objects) -> Iterator[dict[str, Any]]:
    """Ways to forgive spelling that would make a difference to these values."""
    texts = values.tolist()
    if not texts or max(map(len, texts)) > _WORDY:
        return
    if sum(map(str.isdigit, "".join(texts))) > sum(map(len, texts)) / 4:
        # A number or a code: 12 and 13 are alike in spelling, and nothing else.
        if not vote.normalize:
            yield {"normalize": ("casefold_strip_punctuation", "strip_leading_zeros")}
        return
    tidy = vote.normalize or ("fold_accents", "casefold_strip_punctuation")
    if not vote.normalize:
        yield {"normalize": tidy}
    qualified = sum(NORMALIZERS["strip_qualifier"](text) != text for text in texts)
    if "strip_qualifier" not in tidy and qualified > NOTABLE * len(texts):
        yield {"normalize": ("strip_qualifier", *tidy)}
    if sum(map(len, texts)) > 5 * len(texts):
        yield {"normalize": tidy, "compare": "jaro_winkler", "min_similarity": 0.9}
