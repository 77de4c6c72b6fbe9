"""The columns and counts of every output."""

from ...data.table import Field, Kind

STABLE_ID = Field("stable_id", meaning="The feature's identifier; NULL while it is ambiguous")
_EVENT = Field(
    "event",
    meaning="`retained`, `changed`, `split`, `merged`, `created`, `retired`, `ambiguous`, "
    "`reorganized`, `annexed`, `detached`, or in a register `reinstated`",
)
_EVENT_ID = Field("event_id", meaning="The same in all rows of one event")
_CASE_ID = Field("case_id", meaning="The review case, open or decided")
_PREDECESSOR = Field("predecessor_id", meaning='The previous identifier; "" where there is none')
_SUCCESSOR = Field(
    "successor_id",
    meaning='The current identifier; "" where there is none, NULL while it is ambiguous',
)
_KEYS = (
    Field("predecessor_key", meaning="The source's code before; several parts are joined by a bar"),
    Field("successor_key", meaning="The source's code now"),
)
_CHANGED_FIELDS = Field(
    "changed_fields", meaning="Those of `COMPARE_FIELDS` that differ, comma-separated"
)
_VINTAGES = (
    Field("from_vintage", meaning="The label of the previous vintage"),
    Field("to_vintage", meaning="The label of the current vintage"),
)
_RUN_ID = Field("run_id", meaning="The run. It derives from the inputs and the parameters")

OUTPUT_FIELDS = (
    STABLE_ID,
    _EVENT,
    Field("case_id", meaning="The open review case that shows the feature"),
)
CROSSWALK_FIELDS = (
    *_VINTAGES,
    _EVENT,
    _PREDECESSOR,
    _SUCCESSOR,
    Field("old_to_new", Kind.REAL, "Shared area or length over the predecessor's; NULL for points"),
    Field("new_to_old", Kind.REAL, "Shared area or length over the successor's; NULL for points"),
    Field("area_delta", Kind.REAL, "The event's new area less its old; for lines, length"),
    Field(
        "decided_by",
        meaning="`stable_id`, `overlap`, `source_key`, `attributes`, `proximity`, "
        "`manual_review` or `policy`",
    ),
    _RUN_ID,
    _EVENT_ID,
    _CASE_ID,
    Field(
        "weight",
        Kind.REAL,
        "Shared area or length, scaled to sum to 1 over a predecessor's successors",
    ),
    *_KEYS,
    _CHANGED_FIELDS,
    Field("note", meaning="What else to know of the link, such as who decided it and why"),
    Field("evidence", meaning="What made the link, in words"),
)
CAUSE = Field("cause", meaning="The kind of case, which `REPORT` groups them by")
CHANGES_FIELDS = (
    Field("side", meaning="`previous` for a feature that ends or is in doubt, else `current`"),
    STABLE_ID,
    _EVENT,
    _EVENT_ID,
    _CASE_ID,
    _CHANGED_FIELDS,
)
DIRECTION, HEIGHT = "(direction)", "(height)"
VALUE_CHANGES_FIELDS = (
    Field("stable_id", meaning="The current feature's identifier"),
    Field("field", meaning=f"The field's current name, or `{DIRECTION}` or `{HEIGHT}`"),
    Field("old_value", meaning="The previous value as text; NULL if it was blank"),
    Field("new_value", meaning="The current value as text; NULL if it is blank"),
    Field("event", meaning="`retained` or `changed`; another where a kept value was passed over"),
    Field("previous_id", meaning="The previous feature that had the old value"),
)
KEY_CHANGES_FIELDS = (
    Field(
        "finding",
        meaning="`renumbered`: the same feature has another code. `recycled`: the code is now on "
        "another feature. `outlived`: the code stayed through a split or merge",
    ),
    *_KEYS,
    _PREDECESSOR,
    _SUCCESSOR,
    _EVENT,
    _EVENT_ID,
)

COUNTS = {
    "RETAINED_COUNT": "Retained",
    "CHANGED_COUNT": "Changed",
    "SPLIT_COUNT": "Splits",
    "MERGED_COUNT": "Merges",
    "CREATED_COUNT": "Created",
    "RETIRED_COUNT": "Retired",
    "AMBIGUOUS_COUNT": "Ambiguous events",
    "REORGANIZED_COUNT": "Reorganizations",
    "ANNEXED_COUNT": "Annexed by a feature that lives on",
    "DETACHED_COUNT": "Detached from a feature that lives on",
    "REINSTATED_COUNT": "Reinstated by a register",
    "DECIDED_BY_ID_COUNT": "Matched by identifier",
    "CARRIED_COUNT": "Kept from outside the coverage",
    "EDITED_COUNT": "Retained with edited attributes",
    "RENUMBERED_COUNT": "Features that the source renumbered",
    "RECYCLED_COUNT": "Codes that the source recycled",
    "OUTLIVED_COUNT": "Codes that outlived a split or merge",
}
REPORT_FIELDS = (
    Field("dataset_id", meaning="The layer's lasting name"),
    _RUN_ID,
    *_VINTAGES,
    Field("geometry_kind", meaning="`points`, `lines` or `polygons`"),
    Field("previous_count", Kind.BIG_INTEGER, "Features in the previous vintage"),
    Field("current_count", Kind.BIG_INTEGER, "Features in the current vintage"),
    *(Field(name.lower(), Kind.BIG_INTEGER, meaning) for name, meaning in COUNTS.items()),
    Field("tolerance", Kind.REAL, "The tolerance that was used, given or worked out"),
    Field("review_pending", Kind.BIG_INTEGER, "Open cases"),
    Field("result", meaning="`pass`, `review` while a case is open, or `refused`"),
    Field("input_digests", meaning="The digest of each input's content, as JSON"),
    Field("crs", meaning="The CRS in which the layers were measured"),
    Field("parameters", meaning="The effective parameters, as JSON"),
    Field("preset", meaning="The preset that was used"),
    Field(
        "rules", meaning="With a preset or rules: the settings that a register remembers, as YAML"
    ),
    Field("search_distance", Kind.REAL, "The search distance that was used, given or worked out"),
    Field("offset_x", Kind.REAL, "With `REMOVE_OFFSET`: how far east the current layer lies"),
    Field("offset_y", Kind.REAL, "And how far north"),
    Field("field_changes", meaning="The fields that were added, dropped, kept, renamed or retyped"),
    Field(
        "open_causes",
        meaning="The open cases by `cause`, with the setting that would settle them, as JSON",
    ),
    Field("findings", meaning="What was worked out from the layers, in a few sentences"),
)
