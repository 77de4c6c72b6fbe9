"""What decided cases say about the rules: which votes tell, and which thresholds would do better.

The rules that it proposes are only written down. They are tested on cases that were held back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from textwrap import wrap

import numpy as np

from ..data.arrays import Floats, Ints, Mask
from ..data.number_wording import counted, percent, setting
from ..rules.manifest_writer import manifest_text
from ..rules.presets import with_fields
from ..rules.rule import Manifest, Rule, Vote
from ..rules.vote_counting import Tally
from .decided_pairs import DecidedPairs
from .fit_thresholds import KnownPairs, fitted
from .forecast import Forecast, forecast
from .rule_profile import RuleProfile
from .vote_statistics import MATCH, JudgedPairs

LEAST_PAIRS = 15  # with fewer, nothing is proposed
_MOST_PRESUMED = 5000


@dataclass(frozen=True)
class Agreement:
    """How some rules judge decided pairs, each by itself."""

    linked: int
    rightly_merged: int
    wrongly_merged: int
    in_review: int
    lost: int  # linked, but neither merged nor reviewed

    @property
    def precision(self) -> float | None:
        """None where no pair merges."""
        merged = self.rightly_merged + self.wrongly_merged
        return self.rightly_merged / merged if merged else None

    @property
    def recall(self) -> float | None:
        """None where no pair is linked."""
        return self.rightly_merged / self.linked if self.linked else None

    def __str__(self) -> str:
        precision, recall = map(share_text, (self.precision, self.recall))
        return f"precision {precision}, recall {recall}, {self.in_review:,} left to review"


def share_text(share: float | None) -> str:
    return "unknown" if share is None else percent(share, 1)


@dataclass(frozen=True, eq=False)
class RuleLesson:
    """What one rule learns. The counts have a row for linked pairs, and one for distinct ones."""

    rule: Rule
    proposed: Rule
    forecast: Forecast  # of the proposed rule, on the whole layer
    pair_counts: Ints
    agreeing: Ints  # a column for each vote
    differing: Ints

    @property
    def separation(self) -> Floats:
        """For each vote, how far its share of agreements or conflicts differs between the two."""
        shares = np.stack([self.agreeing, self.differing]) / self.pair_counts.clip(1)[:, None]
        return np.abs(shares[:, 0] - shares[:, 1]).max(axis=0) * self.pair_counts.all()

    @property
    def changes(self) -> list[str]:
        """As they are written in the manifest."""

        def told(key: str, old: Rule | Vote, new: Rule | Vote, where: str = "") -> list[str]:
            before, after = (
                setting(value) if isinstance(value, float | int) else value or "none"
                for value in (getattr(old, key), getattr(new, key))
            )
            is_same = getattr(old, key) == getattr(new, key)
            return [] if is_same else [f"{key}: {after}{where}, in place of {before}"]

        found = [c for key in ("auto_match", "review") for c in told(key, self.rule, self.proposed)]
        votes = zip(self.rule.agreement, self.proposed.agreement, strict=True)
        for number, (old, new) in enumerate(votes, start=1):
            for key in fields(Vote):
                found += told(key.name, old, new, f" on vote {number} ({old.field or 'within'})")
        return found


@dataclass(frozen=True, eq=False)
class Lessons:
    """`now` and `proposed` are measured on the pairs that were held back."""

    by_rule: list[RuleLesson]
    learnt_count: int
    held_back_count: int
    now: Agreement
    proposed: Agreement

    @property
    def change_count(self) -> int:
        return sum(len(lesson.changes) for lesson in self.by_rule)

    @property
    def is_worse(self) -> bool:
        """Whether the proposal makes mistakes on the held-back pairs that the rules do not."""
        new, old = self.proposed, self.now
        return new.wrongly_merged > old.wrongly_merged or new.lost > old.lost

    @property
    def summary(self) -> str:
        total = self.learnt_count + self.held_back_count
        if total < LEAST_PAIRS:
            return (
                f"The decisions give {counted(total, 'pair')} that the rules compare. It takes "
                f"{LEAST_PAIRS} to propose anything."
            )
        learnt = f"{counted(self.learnt_count, 'decided pair')}"
        tested = f"On {self.held_back_count:,} others, which were held back"
        if not self.change_count:
            return f"No change clearly does better on {learnt}. {tested}: {self.now}."
        return (
            f"{counted(self.change_count, 'change')} learnt from {learnt}. {tested}: "
            f"{self.proposed}. The rules as they were: {self.now}."
        )

    def manifest_text(self, manifest: Manifest) -> str:
        """The manifest with the proposed rules, under a comment that says what was changed."""
        manifest = with_fields(manifest, {}) if manifest.optional_fields else manifest
        proposed = {lesson.rule: lesson.proposed for lesson in self.by_rule}
        manifest = replace(
            manifest,
            manifest_version=manifest.manifest_version + "-proposed" * bool(self.change_count),
            rules=tuple(proposed.get(rule, rule) for rule in manifest.rules),
        )
        changes = [f"- {each.rule.name}: {one}" for each in self.by_rule for one in each.changes]
        printable = (
            "".join(letter if letter.isprintable() else " " for letter in text)
            for text in [self.summary, *changes]
        )
        comment = "".join(f"# {line}\n" for text in printable for line in wrap(text, 98))
        return comment + manifest_text(manifest)


def learn(profiles: Sequence[RuleProfile], decided: DecidedPairs) -> Lessons:
    """The samples of the `profiles` must number their rows as `decided` does."""
    known, reached = [], []
    for profiled in profiles:
        search = profiled.sample.search(profiled.rule)
        compared, distance = search.compares(decided.left, decided.right)
        named = search.counter.best_names(decided.left, decided.right, distance)
        pairs = *named, distance, decided.linked, np.ones(len(distance))
        known.append(KnownPairs(profiled.sample.counter.voters, *pairs))
        reached.append(compared)

    def judged(rules: Sequence[Rule]) -> tuple[Mask, Mask]:
        """Which pairs match, and which are at least related, with a row for each rule."""
        verdicts = [
            Tally.of(rule.agreement, pairs.results(rule), len(pairs.left)).verdicts(rule)
            for rule, pairs in zip(rules, known, strict=True)
        ]
        match, related = np.swapaxes(verdicts, 0, 1) & np.array(reached)
        return match, related

    rules, is_used = [profiled.rule for profiled in profiles], np.any(reached, axis=0)
    # A pair teaches the rules that relate it, or else the last one that compares it.
    teaches = judged(rules)[1]
    for place in reversed(range(len(rules))):
        teaches[place] |= reached[place] & ~teaches.any(axis=0)
    may_learn = ~decided.held_back & (is_used.sum() >= LEAST_PAIRS)
    by_rule = [
        _lesson(profiled, pairs.only(own), pairs.only(own & may_learn))
        for profiled, pairs, own in zip(profiles, known, teaches, strict=True)
    ]
    tested = is_used & decided.held_back

    def agreement(rules: Sequence[Rule]) -> Agreement:
        match, related = (verdict.any(axis=0)[tested] for verdict in judged(rules))
        linked = decided.linked[tested]
        kinds = linked, match & linked, match & ~linked, related & ~match, linked & ~related
        return Agreement(*(int(kind.sum()) for kind in kinds))

    return Lessons(
        by_rule,
        int((is_used & ~tested).sum()),
        int(tested.sum()),
        agreement(rules),
        agreement([lesson.proposed for lesson in by_rule]),
    )


def _lesson(profiled: RuleProfile, decided: KnownPairs, to_learn: KnownPairs) -> RuleLesson:
    rule = profiled.rule
    proposed = fitted(rule, to_learn, _presumed(profiled)) if len(to_learn.left) else rule
    kinds, results = np.stack([decided.linked, ~decided.linked]) * 1, decided.results(rule)
    shape = len(results), len(decided.left)
    return RuleLesson(
        rule,
        proposed,
        profiled.alone if proposed == rule else forecast(profiled.sample, proposed),
        kinds.sum(axis=1),
        kinds @ np.reshape([result.agrees for result in results], shape).T.astype(int),
        kinds @ np.reshape([result.conflicts for result in results], shape).T.astype(int),
    )


def _presumed(profiled: RuleProfile) -> KnownPairs:
    """The rule's matches as linked, and the pairs that it turns down as distinct.

    Nobody has seen those, so the decisions alone would let a change undo them for nothing.
    """

    def some(pairs: JudgedPairs, chosen: Mask, linked: bool) -> KnownPairs:
        answers = np.full(len(chosen), linked)
        weights = pairs.weights * max(1, chosen.sum() / _MOST_PRESUMED)
        known = KnownPairs(voters, pairs.left, pairs.right, pairs.distance, answers, weights)
        return known.only(np.flatnonzero(chosen)[:_MOST_PRESUMED])

    voters, samples = profiled.sample.counter.voters, profiled.pair_samples
    matches = some(samples.related, samples.related.verdict == MATCH, linked=True)
    return matches.plus(some(samples.unrelated, samples.unrelated.verdict != MATCH, linked=False))
