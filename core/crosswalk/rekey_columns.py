"""The choices, columns and counts of giving a related table today's identifiers."""

from ..data.table import Field
from .columns import NO_CODE, NO_WEIGHT, OUTSIDE, UNKNOWN

SPLIT_CHOICES = LARGEST, EACH, UNRESOLVED = "largest", "each", "unresolved"  # only append
BLANK = "blank"
REASONS = {
    "retired": "its feature is gone",
    "ambiguous": "its feature's case is open, or its code was on several features",
    "split": "its feature was split",
    UNKNOWN: "the crosswalk does not have its identifier",
    BLANK: "it has no identifier",
    OUTSIDE: "no target covers its feature",
    NO_WEIGHT: "the crosswalk does not say which piece is the largest",
    NO_CODE: "its successor is blank in TO_FIELD",
}
REKEYED_FIELDS = (
    Field("previous_id", meaning="What the row had in `ID_FIELD`"),
    Field("event", meaning="What became of its feature, such as `retained`, `split` or `merged`"),
)
SET_ASIDE_FIELDS = (
    Field("reason", meaning="; ".join(f"`{word}`: {why}" for word, why in REASONS.items())),
)
REKEY_COUNTS = {
    "OUTPUT_COUNT": "Rows in the rekeyed table",
    "REKEYED_COUNT": "Rows that got another identifier",
    "UNRESOLVED_COUNT": "Unresolved rows",
}
