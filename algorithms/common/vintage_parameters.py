"""The parameters and outputs that matching two layers and updating a register share."""

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from ...core.data.table import Table
from ...core.vintage import vintage_columns
from ...core.vintage.options import DEFAULT_PATTERN, MatchOptions
from .base import Algorithm, tr
from .job_base import Job
from .parameters import add_field, add_layer, add_string
from .run import Run

# Name: title, lowest and highest value, help. The defaults are those of MatchOptions.
_NUMBERS: dict[str, tuple[str, float, float | None, str]] = {
    "MATCH_DISTANCE": (
        tr("Match distance, for points and lines"),
        0,
        None,
        tr(
            "How far a point may have moved, or how far apart two lines may run, and still be the "
            "same feature. In metres, or in the units of CRS if one is given."
        ),
    ),
    "TOLERANCE": (
        tr("Tolerance"),
        0,
        None,
        tr(
            "For polygons, how far a boundary may wander. It lowers the bars for changed, split "
            "and merged, most for small features. Left empty, it is worked out from the two "
            "layers; 0 turns it off. For points, how far a retained point may have moved; left "
            "empty, 1 cm. Lines do not use it."
        ),
    ),
    "RETAINED_RATIO": (
        tr("Share for retained"),
        0.5,
        1,
        tr("Two features that cover this share of each other are retained."),
    ),
    "CHANGED_RATIO": (
        tr("Share for changed"),
        0.5,
        1,
        tr(
            "Two features that cover this share of each other are changed, and keep the identifier."
        ),
    ),
    "PART_OF_RATIO": (
        tr("Share for parts"),
        0.5,
        1,
        tr(
            "In a split or merge, this share of each part lies in the whole, and the parts cover "
            "this share of it. A created or retired feature has this share of its ground to itself."
        ),
    ),
    "MAX_RETIRED_SHARE": (
        tr("Largest share that may be retired"),
        0,
        1,
        tr(
            "If more than this share of the previous features, and at least 30, would be retired, "
            "the run fails with MASS_RETIREMENT. That is how a cut-off delivery or a wrong CRS "
            "shows. 1 turns the check off."
        ),
    ),
}


def add_current(algorithm: Algorithm) -> None:
    """The new delivery, its label and its fields."""
    add_layer(
        algorithm,
        "CURRENT",
        tr("Current vintage"),
        tr("The new delivery: points, lines or polygons like the previous one, in any CRS."),
    )
    add_string(
        algorithm,
        "TO_VINTAGE",
        tr("Label of the current vintage"),
        tr("Such as its year. It goes into new identifiers, so never use a label twice."),
    )
    add_field(
        algorithm,
        "CURRENT_ID_FIELD",
        tr("Stable identifier on the current vintage"),
        tr(
            "Only if the delivery carries the same identifiers as the previous vintage. Where both "
            "have a value it decides, whatever the geometry. A blank is matched by geometry, and "
            "an unseen value is used in place of a new one."
        ),
        "CURRENT",
    )
    add_field(
        algorithm,
        "CURRENT_KEY_FIELD",
        tr("Source's code on the current vintage"),
        tr(
            "The same fields as for the previous vintage, in the same order. Codes only settle "
            "what geometry leaves open, such as flats on one spot."
        ),
        "CURRENT",
        several=True,
    )


def add_matching(algorithm: Algorithm) -> None:
    """All that steers the match."""
    add_field(
        algorithm,
        "COMPARE_FIELDS",
        tr("Fields to compare"),
        tr(
            "Fields of both vintages whose differences are listed in changed_fields and shown "
            "among the changes. They never alter an event."
        ),
        "CURRENT",
        several=True,
    )
    algorithm.add(
        QgsProcessingParameterFeatureSource(
            "COVERAGE",
            tr("Area that a partial delivery covers"),
            [Qgis.ProcessingSourceType.VectorPolygon],
            optional=True,
        ),
        tr(
            "For a delivery that is partial on purpose. Unmatched previous features that lie "
            "mostly outside these polygons are carried into the result as retained."
        ),
    )
    algorithm.add(
        QgsProcessingParameterCrs("CRS", tr("CRS to measure in"), optional=True),
        tr(
            "A projected CRS, in whose units distances and areas then are. Left empty, they are "
            "in metres. The result keeps the current layer's own CRS."
        ),
        advanced=True,
    )
    for name, (title, lowest, highest, help_text) in _NUMBERS.items():
        default = getattr(MatchOptions, name.lower())
        number = QgsProcessingParameterNumber(
            name, title, Qgis.ProcessingNumberParameterType.Double, default, default is None, lowest
        )
        if highest is not None:
            number.setMaximum(highest)
        algorithm.add(number, help_text, advanced=name != "MATCH_DISTANCE")
    algorithm.add(
        QgsProcessingParameterBoolean(
            "ALLOW_OFFSET", tr("Allow a shift between the layers"), False
        ),
        tr(
            "Turns VINTAGE_OFFSET into a warning, and the automatic tolerance off. A shifted layer "
            "can make neighbours swap identities, so correct the shift if you can."
        ),
        advanced=True,
    )
    add_id_pattern(algorithm)


def add_id_pattern(algorithm: Algorithm) -> None:
    algorithm.add(
        QgsProcessingParameterString(
            "ID_PATTERN", tr("Pattern of new identifiers"), DEFAULT_PATTERN
        ),
        tr(
            "Text around {vintage}, {uuid} and {n}; {n:06} pads the number to six digits. Without "
            "a register it must hold {vintage} or {uuid}."
        ),
        advanced=True,
    )


def add_match_outputs(algorithm: Job) -> None:
    algorithm.add_sink(
        "OUTPUT",
        tr("Current vintage with identifiers"),
        tr(
            "The current layer with stable_id, event and case_id. Once no case is open, it is next "
            "year's previous vintage."
        ),
        vintage_columns.OUTPUT_FIELDS,
    )
    algorithm.add_sink(
        "CROSSWALK",
        tr("Crosswalk"),
        tr("A row for each link from a previous to a current identifier. Every feature is in it."),
        vintage_columns.CROSSWALK_FIELDS,
        spatial=False,
    )
    algorithm.add_sink(
        "CHANGES",
        tr("Changes"),
        tr(
            "Every feature that was not retained, retired ones included, and the retained ones in "
            "which a compared field differs."
        ),
        vintage_columns.CHANGES_FIELDS,
    )
    algorithm.add_sink(
        "KEY_CHANGES",
        tr("Changes to the source's codes"),
        tr(
            "Where codes are given: each feature that was renumbered, each code that was recycled, "
            "and each that outlived a split or merge. Joins on these codes break silently."
        ),
        vintage_columns.KEY_CHANGES_FIELDS,
        by_default=False,
    )
    algorithm.add_job_outputs(vintage_columns.REPORT_FIELDS)
    for name, title in vintage_columns.COUNTS.items():
        algorithm.add_count(name, tr(title))


def match_options(run: Run, from_vintage: str, **previous: Any) -> MatchOptions:
    """`previous` holds `previous_id_field` and `previous_key_fields`."""
    numbers: dict[str, Any] = {name.lower(): run.number(name) for name in _NUMBERS}
    return MatchOptions(
        from_vintage=from_vintage,
        to_vintage=run.text("TO_VINTAGE"),
        crs=run.crs("CRS"),
        current_id_field=run.text("CURRENT_ID_FIELD") or None,
        current_key_fields=tuple(run.fields("CURRENT_KEY_FIELD")),
        compare_fields=tuple(dict.fromkeys(run.fields("COMPARE_FIELDS"))),
        allow_offset=run.flag("ALLOW_OFFSET"),
        id_pattern=run.text("ID_PATTERN") or DEFAULT_PATTERN,
        **numbers,
        **previous,
    )


def coverage(run: Run) -> Table | None:
    return run.table("COVERAGE", 0.01) if run.has("COVERAGE") else None
