"""Taking the latest commit back."""

from dataclasses import dataclass

from ..data.errors import FeatureIdentityError
from ..data.progress import warn
from ..data.table import Table
from ..data.text import as_text
from ..vintage.settings.rules import stored_options
from .audit import require_sound
from .columns import (
    IDENTIFIERS,
    LIVE,
    PUBLICATIONS,
    REINSTATEMENTS,
    RETIRED,
    WITHDRAWALS,
    WITHDRAWN,
    WITHDRAWN_IDENTIFIERS,
    StoredTable,
    table_of,
)
from .history import History, Vintage, now, records_seal, texts, vintage_named


@dataclass(frozen=True, eq=False)
class Withdrawal:
    """All that taking `vintage` back changes, besides deleting its own rows."""

    vintage: Vintage
    number: int  # from 1, over the register's life
    rows: dict[StoredTable, Table]  # to add. Those of `IDENTIFIERS` replace the stored ones
    counts: dict[str, int]

    def require_fitting(self, history: History) -> None:
        """Ask under the write lock whether the register is still as it was read."""
        if (history.vintages[-1], history.withdrawal_count) != (self.vintage, self.number - 1):
            raise _refusal("Another run changed the register meanwhile. Look at it, and run again.")


def withdrawal_of(history: History, label: str, reason: str) -> Withdrawal:
    """Work out the withdrawal of the latest vintage, which `label` must name. Nothing is stored."""
    if not as_text(label) or not as_text(reason):
        raise FeatureIdentityError(
            "PARAMETER_INVALID", "Give the VINTAGE to withdraw, and a REASON for the register."
        )
    vintage, latest = vintage_named(history, label), history.vintages[-1]
    if vintage != latest:
        raise _refusal(f'Only the latest can be withdrawn. Withdraw "{latest.label}" first.')
    if vintage.position == 1:
        raise _refusal("A register cannot be without its first vintage. Create a new register.")
    require_sound(history)
    label, number = vintage.label, history.withdrawal_count + 1
    published = texts(history.rows(PUBLICATIONS, "vintage", [label]), "published_at").tolist()
    if published:
        warn(
            f'Vintage "{label}" was published on {published[0][:10]}. Take its files down, and '
            "publish the vintage before it again, which then lists the withdrawn identifiers."
        )

    # An earlier commit under the same label may have left withdrawn identifiers.
    issued = [
        r
        for r in history.rows(IDENTIFIERS, "issued_in", [label]).rows()
        if r["status"] != WITHDRAWN
    ]
    ended = [
        r for r in history.rows(IDENTIFIERS, "ended_in", [label]).rows() if r["issued_in"] != label
    ]
    returned = history.rows(REINSTATEMENTS, "vintage", [label]).rows()
    id_field = stored_options(vintage.report).current_id_field
    brought = (
        set(texts(history.columns(vintage, [id_field]).table, id_field)) if id_field else set()
    )
    spent = [
        {
            "withdrawal": number,
            "stable_id": row["stable_id"],
            # One that ended as it began was a duplicate, named by the merge records alone.
            "minted": row["stable_id"] not in brought and row["ended_in"] is None,
        }
        for row in issued
    ]
    statuses = [
        *({"stable_id": row["stable_id"], "status": WITHDRAWN} for row in issued),
        *({"stable_id": row["stable_id"], "status": LIVE} for row in ended),
        *({**row, "status": RETIRED} for row in returned),
    ]
    record = {
        "number": number,
        "vintage": label,
        "position": vintage.position,
        "run_id": vintage.run_id,
        "feature_count": vintage.feature_count,
        "published_at": next(iter(published), None),
        "withdrawn_at": now(),
        "reason": as_text(reason),
    }
    rows = {WITHDRAWN_IDENTIFIERS: table_of(WITHDRAWN_IDENTIFIERS, spent)}
    record["seal"] = records_seal([table_of(WITHDRAWALS, [record]), *rows.values()])
    rows |= {
        WITHDRAWALS: table_of(WITHDRAWALS, [record]),
        IDENTIFIERS: table_of(IDENTIFIERS, statuses),
    }
    return Withdrawal(
        vintage, number, rows, {"WITHDRAWN_COUNT": len(issued), "RESTORED_COUNT": len(ended)}
    )


def _refusal(why: str) -> FeatureIdentityError:
    return FeatureIdentityError("VINTAGE_CONFLICT", f"No vintage was withdrawn. {why}")
