"""The register's own tables, and the columns of its algorithms' outputs."""

from dataclasses import dataclass

from ..data.table import Field, Kind

LIVE, RETIRED, ABSORBED = "live", "retired", "absorbed"


@dataclass(frozen=True)
class StoredTable:
    """A table of the stored format. Its columns never follow those of a job's output."""

    name: str
    description: str
    fields: tuple[Field, ...]


def _texts(names: str) -> tuple[Field, ...]:
    return tuple(map(Field, names.split()))


def _numbers(names: str, kind: Kind = Kind.REAL) -> tuple[Field, ...]:
    return tuple(Field(name, kind) for name in names.split())


_STABLE_ID = Field("stable_id", meaning="The identifier")
_STATUS = Field("status", meaning="`live`, `retired` or `absorbed`")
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
    (_STABLE_ID, *_numbers("first_vintage last_vintage shape attributes", Kind.BIG_INTEGER)),
)
LINKS = StoredTable(
    "crosswalk",
    "The links between successive vintages. A feature that is in both, and has no row, is retained",
    (
        *_texts("from_vintage to_vintage event predecessor_id successor_id"),
        *_numbers("old_to_new new_to_old area_delta"),
        *_texts("decided_by run_id event_id case_id"),
        *_numbers("weight"),
        *_texts("predecessor_key successor_key changed_fields note"),
    ),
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
    _texts("vintage case_id member_id side decision part reviewer note"),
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
)
FORWARDING_FIELDS = (
    Field("stable_id", meaning="An identifier that is no longer live"),
    Field("status", meaning="`retired` or `absorbed`"),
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
