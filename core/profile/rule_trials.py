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
from .rule_counts import Census
from .sampling import Stage
from .vote_statistics import BOTH_BLANK, DIFFERS, MATCH, REVIEW, UNRELATED, Survey

# What a change is for: fewer cases, more duplicates found, or a threshold moved the other way.
CALMS, FINDS, LOWERS = range(3)
NOTABLE = 0.05  # a gain or loss under this share is not worth a change
_FACTORS, _FURTHER = (1 / 16, 1 / 4, 1 / 2, 1, 2), (4, 16, 64, 256, 1024)
_FROM_NOTHING = (0.1, 1.0, 10.0)  # distances to try where the rule has none to multiply
_MOST_VOTES = 3
_WORDY = 100  # the longest value, in letters, that is still a name and no prose


@dataclass(frozen=True)
class Trial:
    change: str  # as it is written in the manifest
    purpose: int
    forecast: Forecast


def gains(before: Forecast, after: Forecast) -> bool:
    return after.suspects > before.suspects * (1 + NOTABLE)


def radii(stage: Stage, own: Forecast) -> list[Trial]:
    """The rule at other distances, from the strictest to the loosest, its own among them."""
    spatial = stage.rule.spatial

    def tried(**change: Any) -> Trial:
        rule = replace(stage.rule, spatial=replace(spatial, **change))
        written = ", ".join(f"{key}: {_written(value)}" for key, value in change.items())
        checkpoint(1 / 10)
        return Trial(written, CALMS, own if rule == stage.rule else forecast(stage, rule))

    if spatial.predicate == "overlap":
        ratios = {0.99, 0.95, 0.9, 0.8, 0.65, 0.5, 0.25, spatial.min_ratio or 0.0}
        return [tried(min_ratio=ratio) for ratio in sorted(ratios, reverse=True)]
    key = "radius" if spatial.predicate == "dwithin" else "tolerance"
    if size := getattr(spatial, key):
        ladder = [tried(**{key: size * factor}) for factor in _FACTORS]
        for factor in _FURTHER:
            last = ladder[-1].forecast
            # On for as long as more turns up, or nothing has yet.
            if last.basis == ROUGH or (last.suspects and not gains(ladder[-2].forecast, last)):
                break
            ladder.append(tried(**{key: size * factor}))
        return ladder
    if spatial.predicate == "dwithin":
        return [tried(radius=size) for size in (0.0, *_FROM_NOTHING)]
    ladder = [Trial(f"predicate: {spatial.predicate}", CALMS, own)]
    if spatial.predicate.startswith("equals") and stage.records.xy is None:
        return ladder + [tried(predicate="equals", tolerance=size / 10) for size in _FROM_NOTHING]
    return ladder + [tried(predicate="dwithin", radius=size) for size in _FROM_NOTHING]


def _written(value: str | float) -> str:
    return value if isinstance(value, str) else setting(value)


def changes(stage: Stage, census: Census, survey: Survey, own: Forecast) -> list[Trial]:
    ideas = [
        *((CALMS, *idea) for idea in _calming(stage.rule, survey) if own.cases),
        *((FINDS, *idea) for idea in _finding(stage, census, survey)),
        *((LOWERS, *idea) for idea in _lowered(stage.rule, survey)),
    ]
    trials = []
    for purpose, change, rule in ideas:
        trials.append(Trial(change, purpose, forecast(stage, rule)))
        checkpoint(1 / len(ideas))
    return trials


def _with_vote(rule: Rule, place: int, **change: Any) -> tuple[str, Rule]:
    votes = list(rule.agreement)
    votes[place] = replace(votes[place], **change)
    written = ", ".join(
        f"{key}: [{', '.join(value)}]" if isinstance(value, tuple) else f"{key}: {_written(value)}"
        for key, value in change.items()
    )
    name = votes[place].field or "within"
    return f"{written} on vote {place + 1} ({name})", replace(rule, agreement=tuple(votes))


def _calming(rule: Rule, survey: Survey) -> Iterator[tuple[str, Rule]]:
    doubted = survey.related.verdict == REVIEW
    votes, scores = survey.related.votes[doubted], np.unique(survey.related.score[doubted])
    differing = (votes == DIFFERS).sum(axis=0)
    for place in np.argsort(-differing, kind="stable")[:2].tolist():
        if differing[place] > len(votes) / 5:
            yield _with_vote(rule, place, on_conflict="distinct")
    for place, vote in enumerate(rule.agreement):
        if vote.both_blank == "agrees" and (votes[:, place] == BOTH_BLANK).sum() > len(votes) / 5:
            yield _with_vote(rule, place, both_blank="completes")
    if rule.review < rule.auto_match and len(scores):
        higher = scores[scores > rule.review].min(initial=rule.auto_match)
        yield _raised(rule, survey, float(higher))
    if rule.on_unresolved != "merge_matches":
        yield "on_unresolved: merge_matches", replace(rule, on_unresolved="merge_matches")
    if rule.transitivity != "connected":
        yield "transitivity: connected", replace(rule, transitivity="connected")


def _raised(rule: Rule, survey: Survey, review: float) -> tuple[str, Rule]:
    """Blanks do not count toward `review`, so raising it would lose the matches they complete."""
    votes = survey.related.votes[survey.related.verdict == MATCH]
    told, rule = [f"review: {setting(review)}"], replace(rule, review=review)
    for place, vote in enumerate(rule.agreement):
        completing = (votes[:, place] == BOTH_BLANK).sum() > NOTABLE * len(votes)
        if completing and vote.both_blank == "completes" and vote.weight:
            change, rule = _with_vote(rule, place, both_blank="agrees")
            told.append(change)
    return ", and ".join(told), rule


def _lowered(rule: Rule, survey: Survey) -> Iterator[tuple[str, Rule]]:
    scores = survey.related.score[survey.related.score < rule.auto_match]
    if len(scores):
        yield f"auto_match: {setting(scores.max())}", replace(rule, auto_match=float(scores.max()))
    scores = survey.unrelated.score[survey.unrelated.verdict == UNRELATED]
    if scores.any():
        yield f"review: {setting(scores.max())}", replace(rule, review=float(scores.max()))


def _finding(stage: Stage, census: Census, survey: Survey) -> Iterator[tuple[str, Rule]]:
    rule = stage.rule
    for key in rule.blocking_key[:_MOST_VOTES]:
        rest = tuple(other for other in rule.blocking_key if other != key)
        yield f"blocking_key without {key.field}", replace(rule, blocking_key=rest)
    on_fields = [vote for vote in rule.agreement if vote.field]
    if on_fields and census.unlocated and rule.spatial.unlocated != "compare":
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
        values = stage.records.table[str(vote.field)].text.distinct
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
