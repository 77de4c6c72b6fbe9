"""The parameters and outputs that matching two layers and updating a register share."""

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterMatrix,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from ...core.data.table import Table
from ...core.rules.rule_values import parse_votes
from ...core.vintage.outputs import columns as vintage_columns
from ...core.vintage.settings.options import (
    DEFAULT_PATTERN,
    KEY_ROLES,
    ON_OPEN_CASES,
    RANGES,
    MatchOptions,
)
from ...core.vintage.settings.renamed_fields import parse_renames
from ...core.vintage.settings.rules import PRESETS, SWITCHES, Settings, parse_rules
from ..common.base import Algorithm, tr
from ..common.job_base import Job
from ..common.run import Run
from .plain import Choice, add_field, add_string, add_table, chosen_word, entries, yaml_file

_LABELS = {
    "auto": tr("work it out from the two layers"),
    "none": tr("strict geometry alone"),
    "parcels": tr("plots of land"),
    "zones": tr("districts, tracts, wards"),
    "buildings": tr("building outlines"),
    "roads": tr("roads, paths and other lines"),
    "assets": tr("hydrants, stops, poles and other points"),
    "hint": tr("it only settles what geometry leaves open"),
    "evidence": tr("it links its pair within the search distance"),
    "review": tr("they wait for a person"),
    "reorganize": tr("their old identifiers end, and new ones are given"),
    "carry": tr("commit the rest, and show them again next time"),
}
# Name: title and help. The ranges and defaults are those of MatchOptions.
_NUMBERS = {
    "MATCH_DISTANCE": (
        tr("Match distance, for points and lines"),
        tr(
            "How far a point may have moved, or how far apart two lines may run, and still be the "
            "same feature. In metres, or in the units of CRS if one is given. Left empty, it is "
            "raised where the layers show larger noise or moves."
        ),
    ),
    "TOLERANCE": (
        tr("Tolerance"),
        tr(
            "For polygons, how far a boundary may wander. It lowers the bars for changed, split "
            "and merged, most for small features. Left empty, it is worked out from the two "
            "layers; 0 turns it off. For points, how far a retained point may have moved; left "
            "empty, it is the noise that the layers show, or 1 cm. Lines do not use it."
        ),
    ),
    "RETAINED_RATIO": (
        tr("Share for retained"),
        tr("Two features that cover this share of each other are retained."),
    ),
    "CHANGED_RATIO": (
        tr("Share for changed"),
        tr(
            "Two features that cover this share of each other are changed, and keep the identifier."
        ),
    ),
    "PART_OF_RATIO": (
        tr("Share for parts"),
        tr(
            "In a split or merge, this share of each part lies in the whole, and the parts cover "
            "this share of it. A created or retired feature has this share of its ground to itself."
        ),
    ),
    "MAX_RETIRED_SHARE": (
        tr("Largest share that may be retired"),
        tr(
            "If more than this share of the previous features would be retired, the run fails with "
            "MASS_RETIREMENT. That is how a cut-off delivery or a wrong CRS shows. Fewer than 30 "
            "count only if they are over half of the layer. 1 turns the check off."
        ),
    ),
    "SEARCH_DISTANCE": (
        tr("Search distance, for codes and votes"),
        tr(
            "How far a key that is evidence, or agreeing votes, can follow a feature. Left empty, "
            "it covers the moves that the layers show. It is at least the usual extent of a line "
            "or polygon, half the usual way between points, and five times the match distance."
        ),
    ),
    "MATCH_SCORE": (
        tr("Score at which votes agree"),
        tr(
            "Each vote that agrees adds its weight, and so does one that is blank on both sides. "
            "Left empty, it takes every vote."
        ),
    ),
    "LOOSE_RATIO": (
        tr("Share for the loose pass"),
        tr(
            "For lines and polygons that are left once the sure links are made: a pair, split or "
            "merge that shares this much is linked, and a feature that is at most half covered is "
            "created or retired. Left empty, it follows from the kind of layer, and a tiling has "
            "no loose pass."
        ),
    ),
    "CLEAR_MARGIN": (
        tr("Margin over the next candidate"),
        tr(
            "Of several candidates, the best is linked if the next point is this many times "
            "further away or, in the loose pass, shares this many times less. Left empty, it "
            "follows from the kind of layer. In a tiling, only a sole candidate is linked."
        ),
    ),
}


def add_current(algorithm: Algorithm) -> None:
    """The new delivery, its label and its fields."""
    add_table(
        algorithm,
        "CURRENT",
        tr("Current vintage"),
        tr("The new delivery: points, lines or polygons like the previous one, in any CRS."),
    )
    add_string(
        algorithm,
        "TO_VINTAGE",
        tr("Label of the current vintage (such as its year)"),
        tr("Such as its year. It goes into new identifiers, so never use a label twice."),
    )
    add_field(
        algorithm,
        "CURRENT_ID_FIELD",
        tr("Identifiers in the current vintage (only if it already has yours)"),
        tr(
            "Only if the delivery has the same identifiers as the previous vintage. Where both "
            "have a value it decides, whatever the geometry. A blank is matched by geometry, and "
            "an unseen value is used in place of a new one."
        ),
        "CURRENT",
    )
    add_field(
        algorithm,
        "CURRENT_KEY_FIELD",
        tr("Current code to match by (it may change, so it is only evidence)"),
        tr(
            "The same fields as for the previous vintage, in the same order. KEY_ROLE says how "
            "much they count. Left empty on both sides, the code is found from the layers."
        ),
        "CURRENT",
        several=True,
    )


def add_matching(algorithm: Algorithm, can_carry: bool = False) -> None:
    """All that steers the match. What is left empty comes from `RULES`, or from the preset."""
    algorithm.add(
        Choice("PRESET", tr("Preset"), PRESETS, _LABELS),
        tr(
            "Leave it empty, and the match works out from the layers their kind, the source's "
            "code, a field that identifies, and how far features move. A named preset fixes the "
            "kind, and none works nothing out. A setting that you give always wins. A register "
            "remembers a named preset until you choose auto or none."
        ),
    )
    algorithm.add(
        QgsProcessingParameterString(
            "MATCH_FIELDS", tr("Votes: fields that identify a feature"), optional=True
        ),
        tr(
            "Fields of both vintages, such as a name, that help to link. In a script: street; "
            "number, compared without letter case, or entries as in a manifest: [{field: name, "
            "compare: jaro_winkler, min_similarity: 0.9}]."
        ),
    )
    algorithm.add(
        Choice("KEY_ROLE", tr("How much the source's code counts"), KEY_ROLES, _LABELS),
        tr(
            "As evidence, a code that is found once in each vintage links its pair whatever the "
            "overlap, unless the feature was cut or joined. That is the default, but with the "
            "preset none it is only a hint."
        ),
    )
    algorithm.add(
        QgsProcessingParameterBoolean(
            "CODE_CONTINUES", tr("A feature that keeps its code lives on"), optional=True
        ),
        tr(
            "For municipalities and other layers where one party to a merge or split lasts. The "
            "one that keeps its identifier, or its key as evidence, is changed and keeps its "
            "stable_id. What it swallowed is annexed, and what was cut from it is detached. A new "
            "identifier on the ground of an old one succeeds it."
        ),
    )
    policies = ON_OPEN_CASES if can_carry else ON_OPEN_CASES[:-1]
    carry = tr(
        "Carry commits all that is decided: a case's previous members stay live, and its current "
        "ones wait without an identifier until a later delivery or decision settles them."
    )
    algorithm.add(
        Choice("ON_OPEN_CASES", tr("When cases stay open"), policies, _LABELS),
        tr(
            "The default is review. Reorganize ends each open case as reorganized, so every "
            "feature has an identifier and none has a wrong one. The cases are in REVIEW all the "
            "same."
        )
        + (f" {carry}" if can_carry else ""),
    )
    algorithm.add(
        QgsProcessingParameterFile(
            "RULES",
            tr("Rules file"),
            optional=True,
            fileFilter=tr("YAML files (*.yaml *.yml);;All files (*.*)"),
        ),
        tr(
            "A YAML file of settings, named as these parameters in lower case. It fills in what "
            "is left empty here. Every fault in it is reported at once, with its line."
        ),
    )
    add_field(
        algorithm,
        "COMPARE_FIELDS",
        tr("Fields to compare"),
        tr(
            "Fields of both vintages whose differences are listed in changed_fields and shown "
            "among the changes. They never alter an event. VALUE_CHANGES covers these or, if "
            "none is named, all that the two layers share."
        ),
        "CURRENT",
        several=True,
    )
    algorithm.add(
        QgsProcessingParameterMatrix(
            "RENAMED_FIELDS",
            tr("Fields that were renamed"),
            headers=[tr("Previous name"), tr("Current name")],
            numberRows=1,
            optional=True,
        ),
        tr(
            "Fields that the source now calls by another name. They then count as one field in "
            "keys, votes and comparisons. In a script: old=new; old=new."
        ),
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
            "mostly outside these polygons are kept in the result as retained."
        ),
    )
    algorithm.add(
        QgsProcessingParameterCrs("CRS", tr("CRS to measure in"), optional=True),
        tr(
            "A projected CRS, in whose units distances and areas then are. Left empty, they are "
            "in metres. The result keeps the current layer's own CRS."
        ),
    )
    for name, (title, help_text) in _NUMBERS.items():
        (least, most), default = RANGES[name.lower()], getattr(MatchOptions, name.lower())
        kind = Qgis.ProcessingNumberParameterType.Double
        number = QgsProcessingParameterNumber(name, title, kind, None, True, least)
        if most == 1:
            number.setMaximum(most)
        if default is not None:
            help_text += " " + tr("The default is {usual:g}.").format(usual=default)
        algorithm.add(number, help_text)
    algorithm.add(
        QgsProcessingParameterBoolean(
            "ALLOW_OFFSET", tr("Allow a shift between the layers"), optional=True
        ),
        tr(
            "Turns VINTAGE_OFFSET into a warning, and the automatic tolerance off. A shifted layer "
            "can make neighbours swap identities, so correct the shift if you can."
        ),
    )
    algorithm.add(
        QgsProcessingParameterBoolean(
            "REMOVE_OFFSET", tr("Find a shift between the layers, and remove it"), optional=True
        ),
        tr(
            "Compares the layers without the shift, which REPORT then holds. The outputs keep "
            "their own geometry. On a regular grid the shift cannot be known, and the run still "
            "fails with VINTAGE_OFFSET."
        ),
    )
    add_id_pattern(algorithm, default=None)


def add_id_pattern(algorithm: Algorithm, default: str | None = DEFAULT_PATTERN) -> None:
    algorithm.add(
        QgsProcessingParameterString(
            "ID_PATTERN", tr("Pattern of new identifiers"), default, optional=default is None
        ),
        tr(
            "Text around {vintage}, {uuid} and {n}; {n:06} pads the number to six digits. Without "
            "a register it must hold {vintage} or {uuid}. The default is {vintage}-{n:06}."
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
        "VALUE_CHANGES",
        tr("Changed values"),
        tr(
            "A row for each value that changed on a feature that kept its identifier, with the old "
            "and the new value. A reversed line or a changed height is a row too, and so is a kept "
            "value that a merge passed over. Fields that each export makes anew are left out."
        ),
        vintage_columns.VALUE_CHANGES_FIELDS,
        spatial=False,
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
    algorithm.columns["REVIEW"] = (*algorithm.columns["REVIEW"], vintage_columns.CAUSE)
    algorithm.add_file(
        "RULES_OUTPUT",
        tr("The settings as a rules file"),
        tr("All settings as they took effect. Give it as RULES to repeat the match next year."),
        tr("YAML files (*.yaml)"),
    )
    for name, title in vintage_columns.COUNTS.items():
        algorithm.add_count(name, tr(title))


def given_settings(run: Run, current: Table) -> Settings:
    """Those of the shared parameters, for `match_options`. None or () where left empty."""
    switches = {
        name: run.flag(name.upper()) for name in SWITCHES if _is_switched(run, name.upper())
    }
    return {
        "preset": chosen_word(run, "PRESET", PRESETS),
        "key_role": chosen_word(run, "KEY_ROLE", KEY_ROLES),
        "on_open_cases": chosen_word(run, "ON_OPEN_CASES", ON_OPEN_CASES),
        "match_fields": parse_votes(entries(run, "MATCH_FIELDS"), current.names, "MATCH_FIELDS"),
        "crs": run.crs("CRS"),
        "current_id_field": run.text("CURRENT_ID_FIELD") or None,
        "current_key_field": tuple(run.fields("CURRENT_KEY_FIELD")),
        "compare_fields": tuple(dict.fromkeys(run.fields("COMPARE_FIELDS"))),
        "renamed_fields": parse_renames(entries(run, "RENAMED_FIELDS")),
        "id_pattern": run.text("ID_PATTERN") or None,
        **{name.lower(): run.number(name) for name in _NUMBERS},
        **switches,
    }


def _is_switched(run: Run, name: str) -> bool:
    """Whether a switch was set either way.

    A stored model holds False for each check box that nobody touched. That still puts the guard
    of `ALLOW_OFFSET` back, which is safe. It turns off nothing else that a rules file asks for.
    """
    in_model = run.context.expressionContext().hasVariable("model_name")
    is_untouched = in_model and run.parameters.get(name) is False and name != "ALLOW_OFFSET"
    return run.has(name) and not is_untouched


def rules(run: Run) -> Settings | None:
    """The settings in `RULES`, or None."""
    return parse_rules(yaml_file(run, "RULES")) if run.has("RULES") else None


def coverage(run: Run) -> Table | None:
    return run.table("COVERAGE", 0.01) if run.has("COVERAGE") else None
