"""What each key writes into a case's rows. The engine alone judges whether they make sense."""

from collections import Counter
from collections.abc import Sequence
from itertools import count

import numpy as np

from ...core.data.arrays import objects
from ...core.review.decisions import Decisions, Entry
from ...core.review.review_cases import LINKED, SEPARATE, Members
from .review_layer import Answer, Case, Member

Choices = dict[Member, tuple[str, str]]  # a decision and a part
UNDECIDED = ("", "")


def for_the_rest(case: Case, decision: str) -> Choices:
    """For the members that have no decision yet, or for all once the case is decided."""
    return _with(case, case.waiting or _needing_decision(case), (decision, ""))


def for_some(case: Case, chosen: Sequence[Member], decision: str, part: str = "") -> Choices:
    return _with(case, chosen, (decision, part))


def for_several(case: Case, chosen: Sequence[Member], decision: str) -> Choices:
    """Linked members get a part of their own, unless nobody else needs a decision."""
    others = [member for member in _needing_decision(case) if member not in chosen]
    used = {member.answer.part for member in case.members} if case.waiting else set()
    free = next(str(number) for number in count(1) if str(number) not in used)
    return for_some(case, chosen, decision, free if others and decision == LINKED else "")


def reopened(case: Case) -> Choices:
    return dict.fromkeys(case.members, UNDECIDED)


def signed(choices: Choices, reviewer: str, note: str) -> dict[Member, Answer]:
    """A row whose choice stays keeps its reviewer. A blank note never wipes one."""
    answers = {}
    for member, (decision, part) in choices.items():
        before = member.answer
        by = before.reviewer if (decision, part) == before[:2] else reviewer if decision else ""
        answers[member] = Answer(decision, part, by, (decision and note) or before.note)
    return answers


def check(case: Case, choices: Choices) -> None:
    """Raises what the job would raise on reading these rows."""
    if not all(decision or member.is_context for member, (decision, _) in choices.items()):
        return
    rows = list(choices)
    members = Members(
        case_id=objects(case.case_id for _ in rows),
        member_id=objects(str(member.fid) for member in rows),
        reason=objects(case.reason for _ in rows),
        side=objects(member.side for member in rows) if case.has_sides else None,
        context=np.array([member.is_context for member in rows]),
    )
    entries = (Entry(case.case_id, str(m.fid), "", *choices[m]) for m in rows)
    Decisions.of(entries).rulings(members)


def _with(case: Case, chosen: Sequence[Member], choice: tuple[str, str]) -> Choices:
    """The case's choices, with `choice` for the chosen members. A decided case starts afresh."""
    choices = {m: m.answer[:2] for m in case.members} if case.waiting else reopened(case)
    choices.update(dict.fromkeys(chosen, choice))
    # A member that is alone in its part is written as `separate`, but not while a context row is
    # undecided: the steward may yet add that row to the part.
    if all(decision for decision, _ in choices.values()):
        sizes = Counter(choices.values())
        for member, (decision, part) in choices.items():
            if decision == LINKED and part and sizes[decision, part] == 1:
                choices[member] = (SEPARATE, "")
    return choices


def _needing_decision(case: Case) -> list[Member]:
    return [member for member in case.members if not member.is_context]
