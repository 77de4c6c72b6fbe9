"""What each key writes into a case's rows, and what that will do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from functools import lru_cache
from itertools import count

import numpy as np

from ...core.data.arrays import objects
from ...core.data.errors import FeatureIdentityError
from ...core.review.cases import (
    CONTINUES,
    CURRENT,
    LINKED,
    PREVIOUS,
    REFERENCE,
    SEPARATE,
    Members,
)
from ...core.review.decisions import Decisions, Entry
from ...core.review.effects import effect, letters
from ...core.review.proposals import Proposal
from ...layers.translate_text import tr
from .layer import Answer, Case, Member

Choices = dict[Member, tuple[str, str]]  # a decision and a part, for every member of a case
UNDECIDED, ALONE = ("", ""), (SEPARATE, "")


def for_the_rest(case: Case, decision: str) -> Choices:
    """For the members that have no decision yet, or for all once the case is decided."""
    return _with(case, dict.fromkeys(case.waiting or _needing_decision(case), (decision, "")))


def for_some(case: Case, chosen: Sequence[Member], decision: str, part: str = "") -> Choices:
    return _with(case, dict.fromkeys(chosen, (decision, part)))


def for_selection(case: Case, chosen: Sequence[Member], decision: str) -> Choices:
    """Several linked members get a part of their own, unless nobody else needs a decision.

    With fewer than two chosen, it is for the rest, but of several records of the reference only
    the chosen one is linked.
    """
    if len(chosen) < 2:
        rest = case.waiting or _needing_decision(case)
        held = [member for member in rest if member.side == REFERENCE]
        others = [m for m in held if m not in chosen] if set(chosen) & set(held) else []
        return _with(case, dict.fromkeys(rest, (decision, "")) | dict.fromkeys(others, ALONE))
    others = [member for member in _needing_decision(case) if member not in chosen]
    part = next(_free_parts(case)) if others and decision == LINKED else ""
    return for_some(case, chosen, decision, part)


def continuing(case: Case, lasting: Sequence[Member]) -> Choices:
    """These members live on. Those that have no decision yet were annexed or detached."""
    rest = dict.fromkeys(case.waiting or _needing_decision(case), (LINKED, ""))
    return _with(case, rest | dict.fromkeys(lasting, (CONTINUES, "")))


def proposed(case: Case, proposal: Proposal) -> Choices:
    labels = _free_parts(case)
    choices: Choices = {}
    for part in proposal.parts:
        label = "" if len(part) == len(_needing_decision(case)) else next(labels)
        choice = (LINKED, label) if part[1:] else ALONE
        choices |= dict.fromkeys((case.members[position] for position in part), choice)
        choices |= {case.members[n]: (CONTINUES, label) for n in part if n in proposal.lasting}
    return _with(case, choices)


def reopened(case: Case) -> Choices:
    return dict.fromkeys(case.members, UNDECIDED)


def signed(choices: Choices, reviewer: str, note: str) -> dict[Member, Answer]:
    """A row whose choice stays keeps its reviewer and time. A blank note never wipes one."""
    now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
    answers = {}
    for member, (decision, part) in choices.items():
        answer = member.answer._replace(note=(decision and note) or member.answer.note)
        if (decision, part) != answer[:2]:
            answer = Answer(decision, part, decision and reviewer, answer.note, decision and now)
        answers[member] = answer
    return answers


def fault_in(case: Case, choices: Choices) -> str:
    """Why the job would refuse these rows, or ""."""
    held = Counter(choices[m] for m in case.members if m.side == REFERENCE)
    if any(decision == LINKED and members > 1 for (decision, _), members in held.items()):
        return tr("select one record of the reference, since two cannot be linked")
    lasting = Counter((m.side, part) for m, (word, part) in choices.items() if word == CONTINUES)
    if any(lasting[PREVIOUS, part] != lasting[CURRENT, part] for _, part in lasting):
        return tr("select a previous and a current member for each feature that lives on")
    if not all(decision or member.is_context for member, (decision, _) in choices.items()):
        return ""
    return _refusal_of(tuple((m.side, m.is_context, *choices[m]) for m in choices), case.has_sides)


@lru_cache(maxsize=1000)
def _refusal_of(rows: tuple[tuple[str, bool, str, str], ...], has_sides: bool) -> str:
    """Each row is a side, whether it is context, a decision and a part. Cases repeat these."""
    members = Members(
        case_id=objects("case" for _ in rows),
        member_id=objects(map(str, range(len(rows)))),
        reason=objects("" for _ in rows),
        side=objects(row[0] for row in rows) if has_sides else None,
        context=np.array([row[1] for row in rows]),
    )
    entries = (Entry("case", str(place), "", *row[2:]) for place, row in enumerate(rows))
    try:
        Decisions.of(entries).rulings(members)
    except FeatureIdentityError:
        if has_sides:
            return tr("a link needs two members, a previous and a current one")
        return tr("a link needs two members")
    return ""


def outcome(case: Case, choices: Choices) -> str:
    """What the next run will make of these rows."""
    if fault := fault_in(case, choices):
        return tr("Not possible: {}").format(fault)
    parts, waiting = defaultdict(list), []
    for position, member in enumerate(case.members):
        decision, part = choices[member]
        if decision:
            parts[position if decision == SEPARATE else part.casefold()].append(position)
        elif not member.is_context:
            waiting.append(position)
    sides = [member.side for member in case.members]
    lasting = [n for n, member in enumerate(case.members) if choices[member][0] == CONTINUES]
    # What the job had settled stays so, unless its counterpart may have been linked elsewhere.
    outside = {n: m for n, m in enumerate(case.members) if m.is_context or m.is_added}
    taken = {m.side for m in outside.values() if choices[m][0] in (LINKED, CONTINUES)}
    settled = [n for n, member in outside.items() if not taken - {member.side}]
    words = effect(list(map(tuple, parts.values())), sides, lasting, settled)
    return tr("{}; {} still to decide").format(words, letters(waiting)) if waiting else words


def _with(case: Case, changes: Choices) -> Choices:
    """The case's choices, with these changes. A decided case starts afresh."""
    choices = {m: m.answer[:2] for m in case.members} if case.waiting else reopened(case)
    choices.update(changes)
    # A member that is alone in its part is written as `separate`, but not while a context row is
    # undecided: the steward may yet add that row to the part.
    if all(decision for decision, _ in choices.values()):
        sizes = Counter(choices.values())
        for member, (decision, part) in choices.items():
            if decision == LINKED and part and sizes[decision, part] == 1:
                choices[member] = ALONE
    return choices


def _free_parts(case: Case) -> Iterator[str]:
    used = {member.answer.part for member in case.members} if case.waiting else set()
    return (label for label in map(str, count(1)) if label not in used)


def _needing_decision(case: Case) -> list[Member]:
    return [member for member in case.members if not member.is_context]
