"""The columns and counts of the outputs of building and applying a crosswalk."""

from ..data.table import Field, Kind

SAME_GROUND = 0.98  # of a feature's area: below this, its boundary counts as moved
WEIGHTS = LINEAGE, GROUND = "lineage", "ground"  # models store the position
BY_AREA, BY_WEIGHT_LAYER, BY_LENGTH = "area", "weight_layer", "length"
WEIGHTED_BY = Field(
    "weighted_by",
    meaning="`weight_layer` for a layer or a grid, or `area` if there is none or it has no weight "
    "there. For lines, `length`",
)
AMOUNT = Field(
    "amount",
    Kind.REAL,
    "How much of the weight layer or grid goes along this link; NULL without one",
)
PART_OF = Field(
    "part_of",
    meaning="If the source is one of several that make up a larger source, the code of that one",
)
GROUND_FIELDS = (
    Field("predecessor_id", meaning="The source's code"),
    Field("successor_id", meaning='The target\'s code; "" for what no target covers'),
    Field("old_to_new", Kind.REAL, "Shared area or length over the source's, less its slivers"),
    Field("new_to_old", Kind.REAL, "Shared area or length over the target's, less its slivers"),
    Field("weight", Kind.REAL, "The share of the source that goes there. Its weights sum to 1"),
    WEIGHTED_BY,
    AMOUNT,
    PART_OF,
)
BUILD_COUNTS = {
    "SOURCE_COUNT": "Sources",
    "TARGET_COUNT": "Targets",
    "LINK_COUNT": "Rows in the crosswalk",
    "OUTSIDE_COUNT": "Sources that lie wholly or partly outside the targets",
    "UNCOVERED_COUNT": "Targets that lie more than 2% outside the sources",
    "OVERLAPPING_COUNT": "Targets that overlap another",
    "FALLBACK_COUNT": "Sources with no weight in them, shared by area",
    "SLIVER_COUNT": "Slivers that were dropped",
    "PROBLEM_COUNT": "Geometry problems",
}
BUILD_REPORT_FIELDS = (
    Field("run_id", meaning="The run. It derives from the inputs and the parameters"),
    *(Field(name.lower(), Kind.BIG_INTEGER, meaning) for name, meaning in BUILD_COUNTS.items()),
    Field("outside_share", Kind.REAL, "The share of all the sources' weight that no target covers"),
    Field("sliver_share", Kind.REAL, "The share of all the sources' weight that lay in slivers"),
    Field("largest_sliver_share", Kind.REAL, "The largest such share of any one source"),
    Field("input_digests", meaning="The digest of each input's content, as JSON"),
    Field("crs", meaning="The CRS in which the layers were measured"),
    Field("parameters", meaning="The effective parameters, as JSON"),
)

APPLIED_FIELDS = (
    Field("source_rows", Kind.BIG_INTEGER, "How many input rows went into this one"),
    Field(
        "complete",
        Kind.BOOLEAN,
        "False if a predecessor has no row in the input or a blank value, or if ground came "
        "or went with no link for it: over 2%, and more than between two drawings of one border",
    ),
)
UNKNOWN, OUTSIDE, NO_WEIGHT, NO_CODE = "unknown", "outside", "no_weight", "no_code"
REASONS = {
    UNKNOWN: "The crosswalk does not have this code",
    "retired": "It has no successor",
    OUTSIDE: "No target covers it",
    "ambiguous": "Its case is open, or its code is on several features",
    NO_WEIGHT: "All its weights are 0",
    NO_CODE: "Its successor is blank in TO_FIELD",
}
UNRESOLVED_FIELDS = (
    Field("reason", meaning=f"One of {', '.join(f'`{reason}`' for reason in REASONS)}"),
    Field("share", Kind.REAL, "The share of the row that went nowhere. Its sums are that share"),
)
