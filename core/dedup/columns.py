"""The columns and counts of the deduplication outputs."""

from ..data.table import Field, Kind

UNIQUE, SURVIVOR, IN_REVIEW = "unique", "survivor", "review"
BY_RULE, BY_HAND = "rule", "manual_review"
INPUT = "input"
COLLECTED = "{}_all"

COUNTS = {
    "INPUT_COUNT": "Records read",
    "OUTPUT_COUNT": "Records kept",
    "ABSORBED_COUNT": "Records absorbed",
}
OUTPUT_FIELDS = (
    Field("dedup_status", meaning="`unique`, `survivor`, or `review` while its case is open"),
    Field("case_id", meaning="Its open review case"),
)
SURVIVOR_SIDE = Field(
    "survivor_side",
    meaning="Only with `REFERENCE`: `reference` where the survivor is one of its records",
)
ABSORBED_FIELDS = (
    Field("survivor_id", meaning="The record of `OUTPUT` or `REFERENCE` that stands for it"),
    SURVIVOR_SIDE,
)
MATCHES_FIELDS = (
    Field("absorbed_name", meaning="What the absorbed record is called: its name or address"),
    Field("survivor_name", meaning="What the record that stands for it is called"),
    Field("distance", Kind.REAL, "From the record it was merged into. NULL without geometry"),
    Field("explanation", meaning="Why the two are one, in a sentence"),
    Field("decision", meaning="To fill in: `separate` marks this merge as wrong"),
    Field("survivor_id", meaning="The record of `OUTPUT` or `REFERENCE` that stands for it"),
    Field("absorbed_id", meaning="The absorbed record"),
    Field("agreeing_fields", Kind.INTEGER, "How many votes counted toward the score"),
    Field("precedence_step", meaning="The `survivor` step that ranked it below the other"),
    Field("attributes_filled", meaning="The blank fields that it filled, comma-separated"),
    Field("rule_name", meaning="The rule that merged it, or that opened its case"),
    Field("decided_by", meaning="`rule` or `manual_review`"),
    Field("replaced", meaning="JSON of the survivor's own values and geometry that it overwrote"),
    Field(
        "merged_into",
        meaning="The record that took it in: the survivor, or one absorbed later",
    ),
    Field("joined_through", meaning="The third record that it matches, if it joined by a chain"),
    Field("score", Kind.REAL, "The weight of the votes that counted, with the record it matches"),
    Field("votes", meaning="How each of those votes fell, with both values"),
    Field("geometry_derived", Kind.BOOLEAN, "Whether the survivor moved, or took a geometry"),
    Field("case_id", meaning="The review case in which a person linked it"),
    Field("reviewer", meaning="Who linked it; or to fill in: who marks it wrong"),
    Field("note", meaning="Why it was linked; or to fill in: why it is wrong"),
    Field("run_id", meaning="The run. It derives from the content, the CRS and the rules"),
    SURVIVOR_SIDE,
)
COMBINED_FIELDS = (Field("origin", meaning="Where the record came from: `reference` or `input`"),)
REPORT_FIELDS = (
    Field("dataset_id", meaning="`DATASET_ID`"),
    Field("run_id", meaning="The run. It derives from the content, the CRS and the rules"),
    Field("manifest_version", meaning="The steward's own version of the manifest"),
    Field("rule_name", meaning="The rule of this row"),
    Field("match_radius", Kind.REAL, "The radius of `dwithin`"),
    Field("blocking_key", meaning="The blocking fields, comma-separated"),
    Field("records_in", Kind.BIG_INTEGER, "What the rules before this one left"),
    Field("pairs_compared", Kind.BIG_INTEGER, "Pairs that were judged. A copy counts as one"),
    Field("auto_matched", Kind.BIG_INTEGER, "Pairs of records that match, those of copies too"),
    Field("review_pending", Kind.BIG_INTEGER, "Open cases"),
    Field("records_out", Kind.BIG_INTEGER, "What this rule left"),
    Field("result", meaning="`pass`, or `review` while a case is open"),
    Field("input_digests", meaning="JSON: the digest of each input's content"),
    Field("crs", meaning="Where distances were measured"),
    Field("parameters", meaning="JSON: the identifier, and the rules with every default filled in"),
)
