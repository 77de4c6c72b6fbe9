"""What to change in a rule, in plain words. Every figure in it was counted or tried."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..data.number_wording import counted, listed, percent
from .forecast import EXACT, ROUGH, Forecast
from .rule_profile import RuleProfile
from .rule_trials import FEWER_CASES, MORE_MERGES, NOTABLE, Trial, gains
from .vote_statistics import DIFFERS, MATCH, REVIEW, SILENT, contradicted

STOP, WARN, HINT = "stop", "warn", "hint"  # how grave a piece of advice is

# A queue is flooded by any of these.
MANY_CASES, HUGE_CASE = 1000, 100
CROWD, CROWD_SHARE = 100, 0.05  # records in review: at least so many, and that share of all
_CASES_AN_HOUR = 600
_FEW = 5  # fewer records or pairs than this are no pattern
_LARGE_GROUP = 20
_EFFECTS = {"absorbed": "absorbed", "cases": "cases", "in_review": "records in review"}


@dataclass(frozen=True)
class Advice:
    """One finding about a rule. `level` is STOP, WARN or HINT."""

    level: str
    headline: str
    text: str
    options: tuple[tuple[str, str], ...] = ()  # a change to the manifest, and what it does

    def __str__(self) -> str:
        options = (f'With "{change}": {effect}.' for change, effect in self.options)
        return " ".join([self.headline, self.text, *options])


def advise(profiled: RuleProfile, expected: Forecast) -> list[Advice]:
    """All the findings, the gravest first. `expected` is what is left after the later rules."""
    found = [
        *_limits(profiled),
        *_flood(profiled, expected),
        *_wrong_merges(profiled),
        *_blanks(profiled),
    ]
    # A rule that already takes in namesakes is not to be loosened.
    found += list(_too_wide(profiled)) or [*_too_narrow(profiled), *_missed(profiled)]
    return sorted(found, key=lambda one: (STOP, WARN, HINT).index(one.level))


def about(count: int, exactness: int) -> str:
    """An estimate shows no more digits than it can vouch for."""
    if exactness == EXACT:
        return f"{count:,}"
    return f"≈\u00a0{int(float(f'{count:.2g}' if exactness == ROUGH else f'{count:.3g}')):,}"


def _effect(profiled: RuleProfile, trial: Trial) -> tuple[str, str]:
    told = []
    for name, label in _EFFECTS.items():
        old, new = (about(getattr(f, name), f.exactness) for f in (profiled.alone, trial.forecast))
        if getattr(profiled.alone, name) != getattr(trial.forecast, name):
            told.append(f"{new} {label} (now {old})")
    return trial.change, ", ".join(told)


def _largest_group_grows(narrow: Forecast, wide: Forecast) -> bool:
    """Copies of one thing lie together. A group that grows with the rule holds namesakes."""
    return wide.largest_group >= max(_LARGE_GROUP, 2 * narrow.largest_group)


def _finds_more(alone: Forecast, tried: Forecast) -> bool:
    enough = max(alone.absorbed * (1 + NOTABLE), alone.absorbed + _FEW)
    return (
        tried.exactness != ROUGH
        and tried.absorbed >= enough
        and not _largest_group_grows(alone, tried)
    )


def _limits(profiled: RuleProfile) -> Iterator[Advice]:
    refusals, alone = profiled.counts.refusals, profiled.alone
    would = "would" if profiled.counts.certain else "may"
    for error in refusals:
        yield Advice(STOP, f"The run {would} stop with {error.code}.", error.message)
    if alone.pairs > profiled.rule.max_pairs and not refusals:
        yield Advice(
            STOP,
            "The run would probably stop with DUP_TOO_MANY_PAIRS.",
            f"It would look at {about(alone.pairs, alone.exactness)} pairs, over its max_pairs of "
            f"{profiled.rule.max_pairs:,}. Use a smaller radius or a finer blocking key.",
        )


def _flood(profiled: RuleProfile, expected: Forecast) -> Iterator[Advice]:
    count, alone, exactness = profiled.counts.count, profiled.alone, expected.exactness
    crowded = expected.in_review >= max(CROWD, CROWD_SHARE * count)
    if not (crowded or expected.cases >= MANY_CASES or expected.largest_case >= HUGE_CASE):
        return
    text = (
        f"Records in review: {about(expected.in_review, exactness)} "
        f"({percent(expected.in_review, count)}). Cases: {about(expected.cases, exactness)}"
    )
    if expected.cases >= MANY_CASES:
        text += f", or {counted(round(expected.cases / _CASES_AN_HOUR), 'hour')} at ten a minute"
    if expected.largest_case >= HUGE_CASE:
        text += f". The largest has {about(expected.largest_case, exactness)} members"
    remedies = [
        trial
        for trial in [*profiled.radii[: profiled.own_radius][::-1], *profiled.changes]
        if trial.purpose == FEWER_CASES
        and trial.forecast.in_review < 0.75 * alone.in_review
        and (alone.exactness == ROUGH or trial.forecast.absorbed >= (1 - NOTABLE) * alone.absorbed)
    ]
    remedies.sort(key=lambda trial: (trial.forecast.in_review, -trial.forecast.absorbed))
    cure = (
        "These changes shrink the queue. Where one absorbs more, check that those are duplicates."
        if remedies
        else "No single change that was tried cures it: add a vote that tells these records apart."
    )
    yield Advice(
        WARN,
        "It will flood the review queue.",
        f"{text}. {_cause(profiled)} {cure}",
        tuple(_effect(profiled, trial) for trial in remedies[:4]),
    )


def _cause(profiled: RuleProfile) -> str:
    pairs, rule = profiled.pair_samples.related, profiled.rule
    votes = pairs.votes[pairs.verdict == REVIEW]
    if pairs.count(pairs.verdict == REVIEW) < profiled.alone.cases / 2:
        return "Most cases are chains: A matches B and B matches C, but A does not match C."
    reasons = {
        f"{vote.field} {words}" if vote.field else "the distance is too great": int(count)
        for state, words in ((SILENT, "is blank on one side"), (DIFFERS, "differs"))
        for vote, count in zip(rule.agreement, (votes == state).sum(axis=0), strict=True)
        if count > NOTABLE * len(votes) and (vote.field or state == DIFFERS)
    }
    main = sorted(reasons, key=lambda reason: -reasons[reason])[:2]
    told = (f"{reason} in {percent(reasons[reason], len(votes))}" for reason in main)
    return f"Of the doubtful pairs, {listed(told)}." if main else "The doubtful pairs hold blanks."


def _wrong_merges(profiled: RuleProfile) -> Iterator[Advice]:
    pairs, rule = profiled.pair_samples.related, profiled.rule
    matching = pairs.verdict == MATCH
    total = int(matching.sum())
    for field in dict.fromkeys(vote.field for vote in rule.agreement if vote.field):
        count = int((contradicted(rule, pairs, field) & matching).sum())
        if count >= max(_FEW, 2 * NOTABLE * total):
            yield Advice(
                WARN if count > total / 2 else HINT,
                f"{percent(count, total)} of the matches differ in {field}.",
                "They reach auto_match without it. If a difference there means another thing, "
                "raise auto_match, or give that vote on_conflict: distinct or review. See the "
                "weakest matches.",
            )
    fields = {
        name: share
        for name, share in profiled.overlooked.items()
        if share >= NOTABLE and share * total >= _FEW
    }
    if max(fields.values(), default=0) > 0.2:
        largest = profiled.alone.largest_group
        told = listed(f"{name} ({percent(share, 1)})" for name, share in list(fields.items())[:4])
        yield Advice(
            WARN if largest >= _LARGE_GROUP else HINT,
            f"Matches differ in {told}, which the rule does not compare.",
            f"It merges up to {largest:,} records into one. A field that tells things apart, such "
            "as a flat's number, needs a vote with on_conflict: distinct. One whose values all "
            "belong to one thing can be kept with merge.collect.",
        )


def _too_wide(profiled: RuleProfile) -> Iterator[Advice]:
    alone, narrower = profiled.alone, profiled.radii[: profiled.own_radius]
    if narrower and _largest_group_grows(narrower[0].forecast, alone):
        narrow = [
            t for t in narrower if not _largest_group_grows(narrower[0].forecast, t.forecast)
        ][-1]
        yield Advice(
            WARN,
            f"It merges {about(alone.largest_group, alone.exactness)} records into one, and "
            "more the further it looks.",
            "Those are probably namesakes or neighbours. Narrow it to the dip in the plot of "
            "distances, or add a vote that tells them apart. The change below leaves at most "
            f"{counted(narrow.forecast.largest_group, 'record')} in a group.",
            (_effect(profiled, narrow),),
        )


def _too_narrow(profiled: RuleProfile) -> Iterator[Advice]:
    best, steps = profiled.alone, []
    for trial in profiled.radii[profiled.own_radius + 1 :] if profiled.rule.agreement else []:
        if best.suspects and not gains(best, trial.forecast):
            break
        # Once namesakes take over, the queue grows faster than the merges.
        if trial.forecast.in_review - best.in_review > max(
            _FEW, trial.forecast.absorbed - best.absorbed
        ):
            break
        best = trial.forecast
        if _finds_more(profiled.alone, best):
            steps.append(trial)
    if steps:
        peak = max(steps, key=lambda trial: trial.forecast.absorbed)
        yield Advice(
            WARN if peak.forecast.absorbed > 1.5 * profiled.alone.absorbed else HINT,
            "Records that agree lie beyond its reach.",
            "Look at the pairs just beyond the radius. If they are duplicates, widen it. If they "
            "are namesakes or neighbours, leave it.",
            tuple(_effect(profiled, trial) for trial in dict.fromkeys([steps[0], peak])),
        )


def _missed(profiled: RuleProfile) -> Iterator[Advice]:
    alone = profiled.alone
    better = [
        t for t in profiled.changes if t.purpose == MORE_MERGES and _finds_more(alone, t.forecast)
    ]
    better.sort(key=lambda trial: -trial.forecast.absorbed)
    if better:
        yield Advice(
            WARN if better[0].forecast.absorbed > 1.5 * alone.absorbed else HINT,
            "A looser rule finds more.",
            "Look at the near misses, and take a change if what it adds are duplicates. Changes "
            "add up, so profile the rule again.",
            tuple(_effect(profiled, trial) for trial in better[:5]),
        )
    if not alone.suspects and profiled.counts.count > 1:
        near = len(profiled.pair_samples.unrelated.left)
        yield Advice(
            HINT,
            "It finds nothing.",
            "Either the layer is clean, or "
            + (
                "the votes are too strict: see the near misses."
                if near
                else "no pair is near enough."
            ),
        )


def _blanks(profiled: RuleProfile) -> Iterator[Advice]:
    counts, rule = profiled.counts, profiled.rule
    for key in rule.blocking_key:
        if (blanks := counts.blanks[key.field]) > NOTABLE * counts.count:
            yield Advice(
                HINT,
                f"The blocking key {key.field} is blank in {percent(blanks, counts.count)} of the "
                "records.",
                "Those are never compared with a record that has it. Make it a vote instead.",
            )
    needed = (
        vote.field
        for vote in rule.agreement
        if vote.field and vote.both_blank != "agrees" and rule.top_score - vote.weight < rule.review
    )
    for field in dict.fromkeys(needed):
        if (blanks := counts.blanks[field]) > NOTABLE * counts.count:
            yield Advice(
                WARN if blanks > counts.count / 2 else HINT,
                f"No pair reaches review without {field}, which is blank in "
                f"{percent(blanks, counts.count)} of the records.",
                "Those can never match. Lower review, or drop that vote.",
            )
    if rule.spatial.unlocated == "skip" and counts.unlocated > NOTABLE * counts.count:
        yield Advice(
            WARN if counts.unlocated > counts.count / 2 else HINT,
            f"{percent(counts.unlocated, counts.count)} of the records have no usable geometry.",
            "They are not compared. With unlocated: compare they are judged on their fields.",
        )
    if len(counts.block_sizes) > max(_FEW, 0.99 * counts.count) and np.all(counts.block_sizes < 3):
        yield Advice(
            HINT,
            "Nearly every record is alone in its block.",
            "A blocking key should be coarse, such as a postcode, and no identifier.",
        )
