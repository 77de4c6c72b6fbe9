"""Decisions that the first release stored under names made from values that it misread."""

from collections.abc import Iterable
from dataclasses import replace

from ..data.arrays import Objects
from .cases import Members
from .decisions import Decisions, Entry


def under_todays_names(
    decisions: Decisions, members: Members, released: Iterable[tuple[Objects, Objects]]
) -> Decisions:
    """With the entries that use the release's names for these cases and members renamed.

    `released` yields each member's `case_id` and `member_id` as one of the release's readers led to
    them. It is only asked if a case lacks a decision while a decision lacks its case.
    """
    decided = {entry.case_id for entry in decisions.entries if entry.case_id and entry.decision}
    cases = set(members.case_id) if decided else set()
    if not (cases - decided and decided - cases):
        return decisions
    new_cases: dict[str, str] = {}
    new_members: dict[tuple[str, str], str] = {}
    for case_ids, member_ids in released:
        names = zip(case_ids, member_ids, members.case_id, members.member_id, strict=True)
        for old_case, old_member, case, member in names:
            if old_case not in cases and case not in decided:
                new_cases[old_case], new_members[old_case, old_member] = case, member

    def renamed(entry: Entry) -> Entry:
        member = new_members.get((entry.case_id, entry.member_id), entry.member_id)
        return replace(entry, case_id=new_cases.get(entry.case_id, entry.case_id), member_id=member)

    return decisions.mapped(renamed)
