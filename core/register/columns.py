"""The register's own tables, and the columns of its algorithms' outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..data.table import Field, Kind, Table

FORMAT_VERSION = 3
LIVE, RETIRED, ABSORBED, WITHDRAWN = "live", "retired", "absorbed", "withdrawn"


@dataclass(frozen=True)
class StoredTable:
    """A table of the stored format. Its columns never follow those of a job's output."""

    name: str
    description: str
    fields: tuple[Field, ...]
    earlier: tuple[int, ...] = ()  # how many of them format 1 has, then 2, while it is not all

    def fields_in(self, format_version: int) -> tuple[Field, ...]:
        """The columns that a register of this format has. None, if it lacks the table."""
        lacks_some = format_version <= len(self.earlier)
        return self.fields[: self.earlier[format_version - 1]] if lacks_some else self.fields


def table_of(stored: StoredTable, rows: Sequence[Mapping[str, Any]] = ()) -> Table:
    """A stored table's columns, with these rows. What a row does not name is NULL."""
    values = {field.name: [row.get(field.name) for row in rows] for field in stored.fields}
    return Table.of(stored.fields, values, len(rows))


def _texts(names: str) -> tuple[Field, ...]:
    return tuple(map(Field, names.split()))


def _numbers(names: str, kind: Kind = Kind.REAL) -> tuple[Field, ...]:
    return tuple(Field(name, kind) for name in names.split())


_STABLE_ID = Field("stable_id", meaning="The identifier")
_STATUS = Field("status", meaning="`live`, `retired`, `absorbed` or `withdrawn`")
_ISSUED_IN = Field("issued_in", meaning="The vintage that brought it")
_ENDED_IN = Field("ended_in", meaning="The first vintage that no longer holds it")

IDENTIFIERS = StoredTable(
    "identifiers",
    "Every identifier ever issued, with its status",
    (_STABLE_ID, _STATUS, _ISSUED_IN, _ENDED_IN, Field("survivor_id")),
)
VERSIONS = StoredTable(
    "versions",
    "Which shape and attributes each feature had, from which vintage to which",
    (
        _STABLE_ID,
        *_numbers("first_vintage last_vintage shape attributes first_version", Kind.BIG_INTEGER),
    ),
    earlier=(5, 5),
)
LINKS = StoredTable(
    "crosswalk",
    "The links between successive vintages. A feature that is in both, and has no row, is retained",
    (
        *_texts("from_vintage to_vintage event predecessor_id successor_id"),
        *_numbers("old_to_new new_to_old area_delta"),
        *_texts("decided_by run_id event_id case_id"),
        *_numbers("weight"),
        *_texts("predecessor_key successor_key changed_fields note evidence"),
    ),
    earlier=(17,),
)
MERGE_RECORDS = StoredTable(
    "merge_records",
    "Duplicates that were absorbed",
    (
        *_texts("vintage run_id survivor_id absorbed_id"),
        *_numbers("agreeing_fields", Kind.BIG_INTEGER),
        *_numbers("distance"),
        *_texts("precedence_step attributes_filled rule_name decided_by replaced"),
        *_texts("case_id reviewer note"),
    ),
)
DECISIONS = StoredTable(
    "decisions",
    "What people decided in review",
    _texts("vintage case_id member_id side decision part reviewer note decided_at case_role"),
    earlier=(8,),
)
CARRIED_CASES = StoredTable(
    "carried_cases",
    "The members of the cases that a vintage left open, if they were new or had changed",
    _texts("vintage case_id arose_in member_id side case_role reason compared_as cause"),
    earlier=(0,),
)
CLOSED_CASES = StoredTable(
    "closed_cases",
    "The carried cases that a vintage settled or changed",
    _texts("vintage case_id stored_in"),
    earlier=(0, 0),
)
REINSTATEMENTS = StoredTable(
    "reinstatements",
    "Retired identifiers that came back",
    _texts("vintage stable_id ended_in"),
    earlier=(0,),
)
# What a commit records besides its features, each with the column that names its vintage.
RECORDS = {
    LINKS: "to_vintage",
    **dict.fromkeys((MERGE_RECORDS, DECISIONS, CARRIED_CASES, REINSTATEMENTS), "vintage"),
    CLOSED_CASES: "vintage",
}
PUBLICATIONS = StoredTable(
    "publications",
    "When each vintage was first published",
    _texts("vintage published_at"),
    earlier=(0,),
)
WITHDRAWALS = StoredTable(
    "withdrawals",
    "Commits that were taken back, and why",
    (
        *_numbers("number position feature_count", Kind.BIG_INTEGER),
        *_texts("vintage run_id published_at withdrawn_at reason seal"),
    ),
    earlier=(0,),
)
WITHDRAWN_IDENTIFIERS = StoredTable(
    "withdrawn_identifiers",
    "The identifiers that each withdrawn commit had issued",
    (Field("withdrawal", Kind.BIG_INTEGER), _STABLE_ID, Field("minted", Kind.BOOLEAN)),
    earlier=(0,),
)

TRACE_FIELDS = (
    _STABLE_ID,
    Field("relation", meaning="`self`, `ancestor` or `descendant`"),
    Field("generation", Kind.INTEGER, "Steps from the traced identifier; negative for ancestors"),
    _STATUS,
    _ISSUED_IN,
    _ENDED_IN,
    Field("began_by", meaning="The event that brought it; NULL if it came by no event"),
    Field("ended_by", meaning="The event that ended it"),
    Field("predecessor_ids", meaning="What it came from or absorbed, comma-separated"),
    Field("successor_ids", meaning="What it became, comma-separated"),
    Field("shown_vintage", meaning="The last vintage to hold it, whose geometry and fields show"),
    Field("reinstated_in", meaning="The latest vintage in which it came back"),
    Field("carried_case_id", meaning="The latest case in which a commit left it undecided"),
    Field("carried_since", meaning="The vintage in which that case arose"),
    Field("settled_in", meaning="The vintage that settled it; NULL while it is open"),
)
HISTORY_FIELDS = (
    Field("stable_id", meaning="The identifier; NULL for a feature that waits in a carried case"),
    Field("from_vintage", meaning="The first vintage that shows the feature like this"),
    Field("to_vintage", meaning="The first vintage that no longer does; NULL while it holds"),
    Field("valid_from", Kind.DATE, "The first day of `from_vintage`"),
    Field("valid_to", Kind.DATE, "The first day of `to_vintage`; NULL while it holds"),
    Field(
        "event",
        meaning="The event that began the row. `retained` is an edit that left the feature in its "
        "place. NULL in the first vintage",
    ),
    Field("changed_fields", meaning="The fields that differ from its row before, comma-separated"),
)
FORWARDING_FIELDS = (
    Field("stable_id", meaning="An identifier that is no longer live"),
    Field("status", meaning="`retired`, `absorbed` or `withdrawn`"),
    _ENDED_IN,
    Field("current_id", meaning='A live identifier that it leads to; "" where there is none'),
    Field("weight", Kind.REAL, "The share of it that went there"),
)
VIOLATION_FIELDS = (
    Field("code", meaning="The kind of violation"),
    Field("vintage", meaning="Where in the history it is"),
    Field("stable_id", meaning="The identifier at fault, if there is one"),
    Field("message", meaning="The same in plain words"),
)
