"""Move a table to new identifiers or new boundaries."""

from dataclasses import fields
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
)

from ..core.crosswalk.columns import APPLIED_FIELDS, UNRESOLVED_FIELDS
from ..core.data.progress import phase
from ..styling.shading import Shading
from .common.base import STATISTICS, Algorithm, tr
from .common.run import Run
from .parameters.plain import add_field, add_table

_TABLE_FIELDS = {
    "SUM_FIELDS": (tr("Fields to sum"), tr("Counts and amounts, such as population.")),
    "MEAN_FIELDS": (tr("Fields to average"), tr("Rates and levels, such as a land price.")),
    "MEAN_WEIGHT_FIELD": (
        tr("Weight means by"),
        tr("A count in the table, such as households for an income. Left empty, shared area."),
    ),
    "CATEGORY_FIELDS": (
        tr("Categories"),
        tr("Classes, such as a land use. Each successor gets the one that covers most of it."),
    ),
    "GROUP_FIELDS": (
        tr("Fields to group by"),
        tr(
            "For a long table, such as its year. The result has a row for each successor and group."
        ),
    ),
}
_CROSSWALK_FIELDS = {
    "FROM_FIELD": (
        tr("Crosswalk's field of old codes"),
        tr("Left empty, predecessor_id. For a table with the source's own codes, predecessor_key."),
    ),
    "TO_FIELD": (tr("Crosswalk's field of new codes"), tr("Left empty, successor_id.")),
    "WEIGHT_FIELD": (
        tr("Crosswalk's field of weights"),
        tr("Such as wt_pop. Left empty, weight. A lookup that never splits a code needs none."),
    ),
}
_SWITCHES = {
    "SCALE_WEIGHTS": (
        tr("The weights are areas or counts"),
        tr("Divides them by each old code's sum. Otherwise they must add up to 1 already."),
    ),
    "ROUND_SUMS": (
        tr("Round sums to whole numbers"),
        tr("Each is rounded up or down, so that they still add up to the same totals."),
    ),
    "BOUNDS": (
        tr("Add the least and the most that each sum can be"),
        tr("As <field>_min and <field>_max. They hold wherever people live inside the old zones."),
    ),
}


class ApplyCrosswalk(Algorithm):
    ID = "applycrosswalk"
    TITLE = tr("Apply crosswalk")
    GROUP = STATISTICS
    TAGS = tr("apportion,reaggregate,interpolate,join,table,statistics,weights,nhgis").split(",")
    HELP = tr(
        "Moves a table from old codes to new ones, and keeps its totals.\n"
        "The result has a row for each successor. Sums are shared out by the crosswalk's weight, "
        "and means are weighted by shared area or by a field. Other fields stay only with "
        "features that kept their identifier.\n"
        'Where boundaries moved, use a crosswalk from "Build crosswalk": one from a match follows '
        "identity, and not ground. A statistics office's crosswalk or lookup works too.\n"
        "Rows that lead nowhere are set aside, so each sum in the input equals that of the two "
        "outputs together. No register is needed."
    )

    def declare(self) -> None:
        add_table(
            self,
            "INPUT",
            tr("Table to move"),
            tr("A layer, a CSV file or a spreadsheet. It may have several rows per identifier."),
        )
        self.add(
            QgsProcessingParameterField("ID_FIELD", tr("Identifier"), None, "INPUT"),
            tr("The field with the old codes. The result has the new ones there."),
        )
        add_table(
            self,
            "CROSSWALK",
            tr("Crosswalk"),
            tr('From "Build crosswalk", "Match vintages", a register, or a statistics office.'),
        )
        for name, (title, help_text) in _TABLE_FIELDS.items():
            add_field(self, name, title, help_text, "INPUT", several=name.endswith("S"))
        for name, (title, help_text) in _CROSSWALK_FIELDS.items():
            add_field(self, name, title, help_text, "CROSSWALK")
        for name, (title, help_text) in _SWITCHES.items():
            self.add(QgsProcessingParameterBoolean(name, title, False), help_text)
        kinds = [Qgis.ProcessingSourceType.VectorAnyGeometry]
        self.add(
            QgsProcessingParameterFeatureSource("TARGET", tr("New zones"), kinds, None, True),
            tr("Gives the result their geometry, shaded by the first field that is moved."),
        )
        add_field(
            self, "TARGET_ID_FIELD", tr("Their code"), tr("The field with the new codes."), "TARGET"
        )
        self.add_sink(
            "OUTPUT",
            tr("Moved table"),
            tr("A row for each successor and group. It has geometry if TARGET is given."),
            APPLIED_FIELDS,
        )
        self.add_sink(
            "UNRESOLVED",
            tr("Unresolved rows"),
            tr("The rows, or shares of rows, that have no successor, with the reason."),
            UNRESOLVED_FIELDS,
        )
        self.add_file(
            "HTML_REPORT",
            tr("Report as a web page"),
            tr("The totals before and after, what was not moved, and how much is certain."),
            tr("HTML files (*.html)"),
        )
        self.add_count("OUTPUT_COUNT", tr("Rows in the moved table"))
        self.add_count("UNRESOLVED_COUNT", tr("Unresolved rows"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.crosswalk.job import ApplyOptions, apply_crosswalk
        from ..reports.statistics_page import statistics_page

        table = run.sheet("INPUT", run.text("ID_FIELD"), share=0.2)
        crosswalk = run.audit_table("CROSSWALK", run.text("FROM_FIELD") or "predecessor_id")
        target = run.table("TARGET") if run.has("TARGET") else None
        given: dict[str, Any] = {}
        for name in (field.name.upper() for field in fields(ApplyOptions)):
            read = run.flag if name in _SWITCHES else run.fields if name[-1] == "S" else run.text
            if value := read(name):
                given[name.lower()] = value
        options = ApplyOptions(**{"id_field": "", **given})
        with phase(0.3, tr("Moving values")):
            applied = apply_crosswalk(table, crosswalk, options, target)
        moved = (*options.sum_fields, *options.mean_fields, *options.category_fields)
        if target is not None and moved:
            as_categories = not (options.sum_fields or options.mean_fields)
            run.shadings["OUTPUT"] = Shading.of(applied.moved_column(moved[0]), as_categories)
        for name, rows in (("OUTPUT", applied.moved), ("UNRESOLVED", applied.unresolved)):
            with phase(0.15, tr("Writing {output}").format(output=name)):
                run.write(name, rows)
        if run.wants("HTML_REPORT"):
            run.write_text("HTML_REPORT", statistics_page(applied, run.log.warnings))
        return applied.counts
