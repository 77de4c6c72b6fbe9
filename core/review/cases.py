"""Review cases, for both jobs: how they are named, and the `REVIEW` table that shows them."""

from dataclasses import dataclass

import numpy as np

from ..data.arrays import Hashes, Ints, Mask, Objects, factorize
from ..data.digest import group_hashes, labels
from ..data.table import Field, Table

LINKED, SEPARATE, CONTINUES = "linked", "separate", "continues"
PREVIOUS, CURRENT = "previous", "current"
REFERENCE = "reference"  # the side of a record that was already held, among duplicates
OPEN, DECIDED = "open", "decided"
MEMBER, CONTEXT, ADDED = "member", "context", "added"

REVIEW_FIELDS = (
    Field("case_id", meaning="The case. It derives from the members and what was compared"),
    Field("member_id", meaning="The member's identifier, else its `content_hash`"),
    Field("side", meaning="For vintages, `previous` or `current`"),
    Field("reason", meaning="Why a person must look"),
    Field(
        "decision", meaning="To fill in: `linked` or `separate`; between vintages also `continues`"
    ),
    Field("part", meaning="To fill in where a case holds several things: any label per thing"),
    Field("reviewer", meaning="To fill in: who decided"),
    Field("note", meaning="To fill in: why"),
    Field("case_status", meaning="`open` or `decided`, when the run ended"),
    Field(
        "case_role",
        meaning="`member`; `context` for a row that needs no decision; or `added`, by a person",
    ),
    Field("decided_at", meaning="To fill in: when. The review panel writes the time in UTC"),
)
VOTES = Field("votes", meaning="Only among duplicates: how each vote behind the reason fell")


def case_ids(cases: Ints, fingerprints: Hashes) -> Objects:
    """Each member's `case_id`, from any numbering of the cases.

    A fingerprint is a hash of who the member is and of what was compared. A decision holds for
    as long as every fingerprint in its case stays the same.
    """
    codes, distinct = factorize(cases)
    return labels("c", group_hashes(fingerprints, codes, len(distinct)))[codes]


@dataclass(frozen=True, eq=False)
class Members:
    """A row for each member of each case, as text.

    Among duplicates `side` is None or, in a run with a reference, holds `REFERENCE` or None.
    """

    case_id: Objects
    member_id: Objects
    reason: Objects
    side: Objects | None = None
    context: Mask | None = None  # shown to help the reviewer; needs no decision
    added: Mask | None = None  # context that a person brought in

    @property
    def is_context(self) -> Mask:
        """`context`, which is all False where it was not given."""
        return np.zeros(len(self.case_id), bool) if self.context is None else self.context


@dataclass(frozen=True, eq=False)
class Rulings:
    """What people have said about `Members`, row for row. Text is None where they said nothing."""

    decision: Objects
    part: Objects
    reviewer: Objects
    note: Objects
    decided_at: Objects
    decided: Mask  # the member's whole case is decided
    group: Ints  # in decided cases, equal for members that belong together; otherwise -1

    @property
    def linking(self) -> Mask:
        """The rows of decided cases that say `linked` or `continues`."""
        return np.asarray((self.group >= 0) & (self.decision != SEPARATE))


def review_table(members: Members, rulings: Rulings, rows: Table) -> Table:
    """The `REVIEW` output, sorted by case. `rows` has each member's own feature, row for row."""
    count = len(members.case_id)
    side = np.full(count, None) if members.side is None else members.side
    role = np.full(count, MEMBER, object)
    for word, marked in ((CONTEXT, members.context), (ADDED, members.added)):
        if marked is not None:
            role[marked] = word
    values = {
        "case_id": members.case_id,
        "member_id": members.member_id,
        "side": side,
        "reason": members.reason,
        "decision": rulings.decision,
        "part": rulings.part,
        "reviewer": rulings.reviewer,
        "note": rulings.note,
        "case_status": np.where(rulings.decided, DECIDED, OPEN).astype(object),
        "case_role": role,
        "decided_at": rulings.decided_at,
    }
    order = np.lexsort([members.member_id, side == CURRENT, members.case_id])
    return rows.content.extended(Table.of(REVIEW_FIELDS, values, count), first=True).take(order)
