"""Put figures on new zones, in one step."""

from typing import Any

from qgis.core import Qgis, QgsProcessingParameterFeatureSource

from ..core.crosswalk.columns import APPLIED_FIELDS, GROUND_FIELDS
from ..core.data.progress import phase
from .common.base import STATISTICS, tr
from .common.run import Run
from .parameters.figures import (
    add_accounts,
    add_figures,
    figure_options,
    make_advanced,
    write_figures,
)
from .parameters.plain import add_field, add_table
from .parameters.weights import WithWeights


class MoveStatistics(WithWeights):
    ID = "movestatistics"
    TITLE = tr("Move statistics to new zones")
    GROUP = STATISTICS
    TAGS = tr("areal,interpolation,apportion,census,population,boundaries,figures,map").split(",")
    HELP = tr(
        "Puts the figures of old zones on new zones, and draws them as a map.\n"
        "Choose the layer or table that has the figures, the counts or rates to move, and the new "
        "zones. If the figures are in a table without shapes, such as a statistics office's CSV "
        "or Excel file, choose the old zones too. The fields that join the two are found for you.\n"
        "A zone that did not change keeps its figures. One that was divided is shared out by area "
        "or, much better, by a layer or a grid that shows where people live."
    )

    def declare(self) -> None:
        polygons = [Qgis.ProcessingSourceType.VectorPolygon]
        add_table(
            self,
            "INPUT",
            tr("Layer or table with the figures"),
            tr("The old zones with their figures as fields, or a table as an office publishes it."),
        )
        add_figures(self, plain=("SUM_FIELDS", "MEAN_FIELDS", "MEAN_WEIGHT_FIELD"))
        self.add(
            QgsProcessingParameterFeatureSource(
                "SOURCE", tr("Old zones, if the figures are a table"), polygons, None, True
            ),
            tr("The zones that the figures are of. Left empty, the shapes of INPUT are used."),
        )
        self.add(
            QgsProcessingParameterFeatureSource("TARGET", tr("New zones"), polygons),
            tr("The zones that are to get the figures. They need no code."),
        )
        self.add_weights()
        found = tr("Left empty, it is the field whose codes are also in {other}.")
        add_field(
            self, "ID_FIELD", tr("The table's code field"), found.format(other="SOURCE"), "INPUT"
        )
        title = tr("The old zones' code field")
        add_field(self, "SOURCE_ID_FIELD", title, found.format(other="INPUT"), "SOURCE")
        make_advanced(self, ("ID_FIELD", "SOURCE_ID_FIELD"))
        self.add_min_share()
        self.add_sink(
            "OUTPUT",
            tr("New zones with figures"),
            tr("Every new zone with its own fields and the moved ones, shaded by the first."),
            APPLIED_FIELDS,
        )
        add_accounts(self)
        self.add_sink(
            "CROSSWALK",
            tr("Crosswalk"),
            tr("The share of each old zone that went to each new one."),
            GROUND_FIELDS,
            spatial=False,
            by_default=False,
        )

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.crosswalk.move_statistics import Zoning, move_statistics

        options = figure_options(run)
        moved = *options.sum_fields, *options.mean_fields, *options.category_fields
        table = run.sheet("INPUT", options.id_field, *moved, share=0.05)
        source = run.table("SOURCE", 0.05) if run.has("SOURCE") else None
        target = run.table("TARGET", 0.05)
        with self.weights(run) as (layer, grid), phase(0.6):
            zoning = Zoning(
                target,
                source,
                run.text("SOURCE_ID_FIELD") or None,
                layer,
                run.text("WEIGHT_FIELD") or None,
                grid,
                run.number("MIN_SHARE"),
            )
            outcome, applied = move_statistics(table, zoning, options, run.reprojector)
        write_figures(run, applied, {name: outcome[name] for name in outcome.builders})
        return dict(outcome.counts)
