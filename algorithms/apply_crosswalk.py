"""Move a table to new identifiers or new boundaries."""

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
)

from ..core.crosswalk.columns import APPLIED_FIELDS
from ..core.data.progress import phase
from .common.base import STATISTICS, Algorithm, tr
from .common.run import Run
from .parameters.figures import (
    add_accounts,
    add_figures,
    figure_options,
    make_advanced,
    write_figures,
)
from .parameters.plain import add_field, add_table

_CROSSWALK_FIELDS = {
    "FROM_FIELD": (
        tr("Crosswalk's field of old codes"),
        tr("Left empty, predecessor_id, or predecessor_key if the table holds those codes."),
    ),
    "TO_FIELD": (
        tr("Crosswalk's field of new codes"),
        tr(
            "Left empty, successor_id, or successor_key if the new zones or the table hold the "
            "source's own codes."
        ),
    ),
    "WEIGHT_FIELD": (
        tr("Crosswalk's field of weights"),
        tr("Such as wt_pop. Left empty, weight. A lookup that never splits a code needs none."),
    ),
}


class ApplyCrosswalk(Algorithm):
    ID = "applycrosswalk"
    TITLE = tr("Apply crosswalk to statistics")
    GROUP = STATISTICS
    TAGS = tr("apportion,reaggregate,interpolate,join,table,statistics,weights,nhgis").split(",")
    HELP = tr(
        "Moves a table from old codes to new ones, and keeps its totals.\n"
        "The result has a row for each successor. Counts are shared out by the crosswalk's weight, "
        "and rates are averaged by a count that you name. Other fields stay only with features "
        "that kept their identifier. The table may be as a statistics office publishes it.\n"
        'Where boundaries moved, use a crosswalk from "Build crosswalk for statistics": one from a '
        "match follows identity, and not ground. An office's own crosswalk or lookup works too.\n"
        "Rows that lead nowhere are set aside, so each sum in the input equals that of the two "
        "outputs together. No register is needed."
    )

    def declare(self) -> None:
        add_table(
            self,
            "INPUT",
            tr("Table to move"),
            tr(
                "A layer, a CSV file or a spreadsheet, with a row for each code, or code and group."
            ),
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
        add_figures(self, plain=("SUM_FIELDS", "MEAN_FIELDS", "MEAN_WEIGHT_FIELD", "GROUP_FIELDS"))
        add_field(
            self,
            "VINTAGE_FIELD",
            tr("Field that names each row's vintage"),
            tr(
                "For a table whose years have different boundaries. Each row is moved by the "
                'rows of the crosswalk with that from_vintage. "Compose crosswalk" writes them '
                "for every vintage if its FROM_VINTAGE is empty."
            ),
            "INPUT",
        )
        for name, (title, help_text) in _CROSSWALK_FIELDS.items():
            add_field(self, name, title, help_text, "CROSSWALK")
        self.add(
            QgsProcessingParameterBoolean(
                "SCALE_WEIGHTS", tr("The weights are areas or counts"), False
            ),
            tr("Divides them by each old code's sum. Otherwise they must add up to 1 already."),
        )
        make_advanced(self, ("VINTAGE_FIELD", "WEIGHT_FIELD", "SCALE_WEIGHTS"))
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
        add_accounts(self)

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.crosswalk.job import apply_crosswalk

        named = (*_CROSSWALK_FIELDS, "VINTAGE_FIELD", "TARGET_ID_FIELD")
        given = {name.lower(): run.text(name) for name in named}
        options = figure_options(run, scale_weights=run.flag("SCALE_WEIGHTS"), **given)
        table = run.sheet("INPUT", options.id_field, share=0.2)
        crosswalk = run.audit_table("CROSSWALK", options.from_field or "predecessor_id")
        target = run.table("TARGET") if run.has("TARGET") else None
        with phase(0.4, tr("Moving values")):
            applied = apply_crosswalk(table, crosswalk, options, target)
        write_figures(run, applied, {"OUTPUT": applied.moved, "UNRESOLVED": applied.unresolved})
        return applied.counts
