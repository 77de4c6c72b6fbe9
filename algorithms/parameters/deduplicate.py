"""The parameters in which the `deduplicate` dialog asks for a rule."""

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterCrs,
    QgsProcessingParameterField,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from ...core.rules.languages import LANGUAGES
from ...core.rules.presets import PRESETS
from ...core.rules.rule import CHOICES, EQUALS_TOLERANCE, Rule
from ..common.base import Algorithm, tr
from .plain import Choice

MIN_RATIO = 0.8
# Each choice's words in a manifest, in the order of its options.
WORDS = {
    "PRESET": PRESETS,
    "LANGUAGE": tuple(LANGUAGES),
    "PREDICATE": CHOICES["predicate"],
    "MERGE_ATTRIBUTES": CHOICES["attributes"],
    "MERGE_GEOMETRY": CHOICES["geometry"],
    "UNLOCATED": CHOICES["unlocated"],
    "TRANSITIVITY": CHOICES["transitivity"],
    "ON_UNRESOLVED": CHOICES["on_unresolved"],
}
_LABELS = {
    "en": tr("English"),
    "de": tr("German"),
    "fr": tr("French"),
    "es": tr("Spanish"),
    "it": tr("Italian"),
    "nl": tr("Dutch"),
    "pt": tr("Portuguese"),
    "dwithin": tr("within the radius"),
    "intersects": tr("intersecting or touching"),
    "equals_exact": tr("exactly the same geometry"),
    "equals": tr("the same shape, however it was drawn"),
    "overlap": tr("polygons that mostly cover each other"),
    "none": tr("keep the survivor's own"),
    "fill_nulls_from_losers": tr("fill its blanks from the absorbed records"),
    "keep_survivor": tr("keep the survivor's own"),
    "centroid_of_group": tr("move to the group's centroid (points)"),
    "skip": tr("leave them alone"),
    "compare": tr("compare with their whole block, on fields alone"),
    "copies": tr("compare only with each other"),
    "clique": tr("review them"),
    "connected": tr("merge them"),
    "quarantine_group": tr("merge nothing"),
    "merge_matches": tr("merge what matches, review the rest"),
}

_OWN_LABELS = {"PREDICATE": {"none": tr("anywhere: judge by fields alone")}}


def _choice(name: str, title: str) -> Choice:
    return Choice(name, title, WORDS[name], _LABELS | _OWN_LABELS.get(name, {}))


def _number(name: str, title: str, most: float = 1e15, decimals: int = 3) -> Any:
    kinds = Qgis.ProcessingNumberParameterType
    kind = kinds.Double if decimals else kinds.Integer
    most = most if decimals else 2**31 - 2
    number = QgsProcessingParameterNumber(name, title, kind, None, True, 0, most)
    number.setMetadata({"widget_wrapper": {"decimals": decimals}})
    return number


def _fields(name: str, title: str, several: bool = True) -> Any:
    return QgsProcessingParameterField(
        name, title, parentLayerParameterName="INPUT", allowMultiple=several, optional=True
    )


def _table(name: str, title: str) -> Any:
    return QgsProcessingParameterString(name, title, optional=True)


def add_rule(algorithm: Algorithm) -> None:
    add = algorithm.add
    add(
        _choice("PRESET", tr("Start from a preset")),
        tr(
            "Ready-made rules for a kind of layer. A preset brings its own predicate, votes and "
            "scores; any other setting that you give replaces the preset's."
        ),
    )
    add(
        _table("PRESET_FIELDS", tr("The preset's fields in this layer")),
        tr(
            "Which field of the layer stands for each field that the preset names. In a script: "
            "street_name=STREET; postcode= where nothing after the sign means that the layer "
            "lacks it."
        ),
    )
    add(
        _choice("LANGUAGE", tr("Language of the preset's street and place words")),
        tr(
            "Which abbreviations, street types and words such as upper and lower it knows. "
            "Left empty, English."
        ),
    )
    add(
        _number("RADIUS", tr("Radius (metres, or the units of a chosen CRS)")),
        tr("Records this close are compared. Left empty, they need the very same geometry."),
    )
    add(
        _choice("PREDICATE", tr("Compare records that are")),
        tr("The test of geometry. Left empty, it is dwithin given a radius, else equals_exact."),
    )
    add(
        _fields("BLOCKING_FIELDS", tr("Compare only records with the same")),
        tr("Records that differ in one of these fields are never compared. Blank equals blank."),
    )
    add(
        _table("AGREEMENT", tr("Votes: fields that should agree")),
        tr(
            "Each vote that agrees adds its weight to a pair's score. With none, every field "
            "must be equal, apart from those that choose the survivor. In a script: street; "
            "number; unit, compared without letter case, or entries as in a manifest: "
            "[{field: name, compare: jaro_winkler, min_similarity: 0.9}]. Give [] to judge on "
            "geometry alone."
        ),
    )
    add(
        _number("AUTO_MATCH_SCORE", tr("Score that merges")),
        tr(
            "A pair with this score is a match. Fields that are blank on both sides count toward "
            "it. Left empty, it takes every vote."
        ),
    )
    add(
        _number("REVIEW_SCORE", tr("Score that asks for review")),
        tr(
            "A pair counts only if the votes that agree, blanks apart, reach this score. Left "
            "empty, it is half the votes, rounded up, and at least 2."
        ),
    )
    add(
        _table("SURVIVOR", tr("Which record survives")),
        tr(
            "Steps in order of precedence; blanks rank last. The last step is the record's "
            "identifier, unique and never blank: a field, or content_hash, which is also the "
            "default. Text that holds numbers or dates is ranked as those. "
            "In a script: source_rank; last_verified desc; completeness; feature_id. "
            "A step may also be area, length or vertex_count, or an order of values: "
            "[{prefer: source, ranking: [survey, permit]}, feature_id]."
        ),
    )
    add(
        _choice("MERGE_ATTRIBUTES", tr("The survivor's values")),
        tr(
            "Left empty, it keeps its own. A blank is filled from the best record that has a value."
        ),
    )
    add(
        _choice("MERGE_GEOMETRY", tr("The survivor's geometry")),
        tr("Left empty, it keeps its own. Only points can move to a centroid."),
    )
    add(
        QgsProcessingParameterCrs("CRS", tr("CRS to measure in"), optional=True),
        tr("A projected CRS, whose units distances then have. Left empty, they are metres."),
    )
    add(
        _number("TOLERANCE", tr("Tolerance of the same shape"), decimals=6),
        tr("For equals: how far two outlines may lie apart. Left empty, it is {usual}.").format(
            usual=EQUALS_TOLERANCE
        ),
    )
    add(
        _number("MIN_RATIO", tr("Least overlap, from 0 to 1"), most=1),
        tr("For overlap: the share of each that the other must cover. Left empty, {usual}.").format(
            usual=MIN_RATIO
        ),
    )
    add(
        _fields("ACCURACY_FIELD", tr("Positional accuracy"), several=False),
        tr(
            "For dwithin: each record's accuracy, in the radius's units. A pair's radius is "
            "the root of the sum of the two squares. The radius caps it, and stands for blanks."
        ),
    )
    add(
        _choice("UNLOCATED", tr("Records without usable geometry")),
        tr(
            "Left empty, they are left alone; but exact copies among them are removed where "
            "there are no votes. A point at 0, 0, far from the rest, counts as having none."
        ),
    )
    add(
        _fields("ONE_PER_SOURCE", tr("Source, where each is free of duplicates"), several=False),
        tr(
            "A group then holds at most one record of each source. A record with several "
            "matches in one source takes the clearly best; a near tie is a review case."
        ),
    )
    add(
        _table("SYNONYMS", tr("Your own synonyms")),
        tr(
            "Named lists of words that mean the same: {saints: [[St, Saint], [Ste, Sainte]]}. "
            "A vote uses one as normalize: saints. A preset uses them all, on names "
            "and streets."
        ),
    )
    add(
        _choice("TRANSITIVITY", tr("Chains of matches")),
        tr("A matches B and B matches C, but not A and C. Left empty, they are reviewed."),
    )
    add(
        _choice("ON_UNRESOLVED", tr("Inside a review case")),
        tr("Whether the sure matches in a case merge at once. Left empty, nothing does."),
    )
    add(
        _fields("COLLECT_FIELDS", tr("Keep all of a group's values of")),
        tr("For each, OUTPUT gains a column such as parcel_all, which lists the values."),
    )
    add(
        _fields("SUM_FIELDS", tr("Add up a group's values of")),
        tr("In each of these numeric fields, the survivor gets the total of its group."),
    )
    add(
        _number("MAX_BLOCK_SIZE", tr("Largest block"), decimals=0),
        tr("A larger block fails at once. Left empty, it is {usual:,} records.").format(
            usual=Rule.max_block_size
        ),
    )
    add(
        _number("MAX_PAIRS", tr("Most pairs"), decimals=0),
        tr("A rule that needs more fails before it starts. Left empty, it is {usual:,}.").format(
            usual=Rule.max_pairs
        ),
    )
