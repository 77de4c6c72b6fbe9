"""Move a downstream table to new identifiers."""

from typing import Any

from qgis.core import QgsProcessingParameterField

from ..core.crosswalk.job import apply_crosswalk
from ..core.data.progress import phase
from ..core.data.spreadsheet import with_header
from ..core.register.register_columns import APPLIED_FIELDS, UNRESOLVED_FIELDS
from .common.base import REGISTER, Algorithm, tr
from .common.parameters import add_field, add_table
from .common.run import Run


class ApplyCrosswalk(Algorithm):
    ID = "applycrosswalk"
    TITLE = tr("Apply crosswalk")
    GROUP = REGISTER
    TAGS = tr("apportion,reaggregate,interpolate,join,table,statistics,weights").split(",")
    HELP = tr(
        "Moves a table from old identifiers to new ones, and keeps its totals.\n"
        "The result has a row for each successor. Sums are shared out by the crosswalk's weight, "
        "and means are weighted by shared area; both assume that a value is spread evenly over "
        "its feature. Other fields stay only with features that kept their identifier.\n"
        "Rows whose identifier is unknown, retired or ambiguous are set aside, so each sum in the "
        "input equals that of the two outputs together. No register is needed."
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
            tr(
                "The field with the crosswalk's predecessor_id. The result has the successor there."
            ),
        )
        add_table(
            self,
            "CROSSWALK",
            tr("Crosswalk"),
            tr('From "Match vintages", "Update register", "Compose crosswalk" or a publisher.'),
        )
        for name, title, help_text in (
            ("SUM_FIELDS", tr("Fields to sum"), tr("Counts and amounts, such as population.")),
            ("MEAN_FIELDS", tr("Fields to average"), tr("Rates and levels, such as a land price.")),
        ):
            add_field(self, name, title, help_text, "INPUT", several=True)
        self.add_sink(
            "OUTPUT",
            tr("Moved table"),
            tr("A row for each successor, without geometry."),
            APPLIED_FIELDS,
            spatial=False,
        )
        self.add_sink(
            "UNRESOLVED",
            tr("Unresolved rows"),
            tr("The rows, or shares of rows, that have no successor, with the reason."),
            UNRESOLVED_FIELDS,
        )
        self.add_count("OUTPUT_COUNT", tr("Rows in the moved table"))
        self.add_count("UNRESOLVED_COUNT", tr("Unresolved rows"))

    def work(self, run: Run) -> dict[str, Any]:
        table, crosswalk = with_header(run.table("INPUT", 0.3)), run.audit_table("CROSSWALK")
        measures = run.fields("SUM_FIELDS"), run.fields("MEAN_FIELDS")
        with phase(0.3, tr("Moving values")):
            applied = apply_crosswalk(table, run.text("ID_FIELD"), crosswalk, *measures)
        for name, rows in (("OUTPUT", applied.moved), ("UNRESOLVED", applied.unresolved)):
            with phase(0.2, tr("Writing {output}").format(output=name)):
                run.write(name, rows)
        return {"OUTPUT_COUNT": len(applied.moved), "UNRESOLVED_COUNT": len(applied.unresolved)}
