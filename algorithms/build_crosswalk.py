"""A crosswalk of ground, between any two layers of polygons, or of lines."""

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterNumber,
)

from ..core.crosswalk.columns import BUILD_COUNTS, BUILD_REPORT_FIELDS, GROUND_FIELDS
from ..core.data.left_out import LEFT_OUT
from ..core.data.progress import phase
from ..core.geometry.problems import PROBLEM_FIELDS
from .common.base import STATISTICS, tr
from .common.run import Run
from .parameters.weights import WithWeights


class BuildCrosswalk(WithWeights):
    ID = "buildcrosswalk"
    TITLE = tr("Build crosswalk for statistics")
    GROUP = STATISTICS
    TAGS = tr("areal,interpolation,dasymetric,apportion,overlay,census,weights,zones").split(",")
    HELP = tr(
        "Works out what share of each old zone lies in each new one, by area or by where people "
        "live.\n"
        'Give the crosswalk to "Apply crosswalk to statistics" to move any number of tables. For '
        'a single one, "Move statistics to new zones" does both steps. The two '
        "layers need have nothing in common but their ground. Each source's weights sum to 1, "
        "counting a row for what no target covers.\n"
        "By area, people are taken to be spread evenly, which is seldom true. A weight layer is "
        "much better. Nothing is counted twice, on a boundary or where targets overlap.\n"
        "Two layers of lines work too, to move speed limits, counts or cycle lanes onto a network "
        "that is cut differently. The weights are then the length that runs alongside."
    )

    def declare(self) -> None:
        kinds = [Qgis.ProcessingSourceType.VectorPolygon, Qgis.ProcessingSourceType.VectorLine]
        for name, title, code, help_text in (
            (
                "SOURCE",
                tr("Old zones or lines"),
                tr("Their code"),
                tr("The zones that have the figures."),
            ),
            (
                "TARGET",
                tr("New zones or lines"),
                tr("Their code"),
                tr("The zones that are to get them."),
            ),
        ):
            self.add(QgsProcessingParameterFeatureSource(name, title, kinds), help_text)
            self.add(
                QgsProcessingParameterField(f"{name}_ID_FIELD", code, None, name),
                tr("A field that is filled and different in every feature."),
            )
        self.add_weights()
        self.add_min_share()
        kind = Qgis.ProcessingNumberParameterType.Double
        self.add(
            QgsProcessingParameterNumber(
                "MATCH_DISTANCE", tr("For lines: greatest distance (metres)"), kind, None, True, 0
            ),
            tr(
                "How far to the side a line may run and still follow another. Left empty, it is "
                "worked out from the layers. With CRS, it is in that CRS's units."
            ),
        )
        self.add(
            QgsProcessingParameterCrs("CRS", tr("CRS to measure in"), optional=True),
            tr("A projected CRS. Left empty, one is chosen in which areas compare truly."),
            advanced=True,
        )
        self.add_sink(
            "CROSSWALK",
            tr("Crosswalk"),
            tr("A row for each overlap, and for each source's part outside the targets."),
            GROUND_FIELDS,
            spatial=False,
            optional=False,
        )
        self.add_sink(
            "PROBLEMS",
            tr("Geometry problems"),
            tr("Features whose geometry is missing, empty, invalid or cannot be reprojected."),
            PROBLEM_FIELDS,
        )
        self.add_sink(
            "REPORT",
            tr("Report"),
            tr("The counts, and how much fell outside the targets or was dropped as slivers."),
            (*BUILD_REPORT_FIELDS, LEFT_OUT),
            spatial=False,
        )
        for name, title in BUILD_COUNTS.items():
            self.add_count(name, tr(title))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.crosswalk.build import BuildOptions, build_crosswalk

        options = BuildOptions(
            run.text("SOURCE_ID_FIELD"),
            run.text("TARGET_ID_FIELD"),
            run.crs("CRS"),
            run.text("WEIGHT_FIELD") or None,
            run.number("MIN_SHARE"),
            match_distance=run.number("MATCH_DISTANCE"),
        )
        source, target = run.table("SOURCE", 0.05), run.table("TARGET", 0.05)
        with self.weights(run) as weights, phase(0.65):
            outcome = build_crosswalk(source, target, options, run.reprojector, *weights)
        for name in filter(run.wants, self.columns):
            with phase(0.13, tr("Writing {output}").format(output=name)):
                run.write(name, outcome[name])
        return dict(outcome.counts)
