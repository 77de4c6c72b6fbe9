"""Run each job on a made-up town, and leave a project and a picture: `demo.py FOLDER`."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import town
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsLayoutExporter,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutSize,
    QgsPrintLayout,
    QgsProject,
    QgsReferencedRectangle,
    QgsTextFormat,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF

JOBS = {
    "deduplicatebymanifest": "INPUT=addresses.gpkg MANIFEST=addresses.yaml "
    "OUTPUT=addresses_clean.gpkg ABSORBED=absorbed.gpkg MATCHES=merges.gpkg "
    "REVIEW=address_review.gpkg HTML_REPORT=addresses.html",
    "matchvintages": "PREVIOUS=parcels_2024.gpkg CURRENT=parcels_2025.gpkg FROM_VINTAGE=2024 "
    "TO_VINTAGE=2025 PREVIOUS_ID_FIELD=parcel_no COMPARE_FIELDS=land_use "
    "OUTPUT=parcels_matched.gpkg CROSSWALK=crosswalk.gpkg CHANGES=changes.gpkg "
    "REVIEW=parcel_review.gpkg HTML_REPORT=parcels.html",
    "buildcrosswalk": "SOURCE=wards_2024.gpkg SOURCE_ID_FIELD=ward TARGET=wards_2025.gpkg "
    "TARGET_ID_FIELD=ward WEIGHT_LAYER=addresses_clean.gpkg CROSSWALK=ward_crosswalk.gpkg",
    "applycrosswalk": "INPUT=wards_2024.gpkg ID_FIELD=ward CROSSWALK=ward_crosswalk.gpkg "
    "SUM_FIELDS=residents ROUND_SUMS=true BOUNDS=true TARGET=wards_2025.gpkg TARGET_ID_FIELD=ward "
    "OUTPUT=residents.gpkg HTML_REPORT=residents.html",
}
# Each group's layers from the top. The first is in the picture.
GROUPS = {
    "Duplicate addresses": ["addresses_clean", "merges", "absorbed", "address_review"],
    "Parcels, 2024 to 2025": ["parcels_matched", "changes", "parcel_review", "crosswalk"],
    "Residents, on new wards": ["residents", "wards_2024", "ward_crosswalk"],
}
WIDTH, HEADING, MAP_HEIGHT, LEGEND_HEIGHT = 120, 12, 80, 30  # of each job, in millimetres


def run(algorithm: str, arguments: str, folder: Path) -> None:
    command = ["run", f"featureidentity:{algorithm}", "--", *arguments.split()]
    print(f"\nqgis_process {shlex.join(command)}")
    done = subprocess.run(["qgis_process", "--json", *command], cwd=folder, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    for name, count in json.loads(done.stdout)["results"].items():
        if name.endswith("_COUNT") and count:
            print(f"  {name:<18}{count:>5}")


def fill_project(project: Any, folder: Path) -> dict[str, Any]:
    """Returns each group's main layer. The styles come with the files."""
    shown: dict[str, Any] = {}
    for title, names in GROUPS.items():
        group = project.layerTreeRoot().addGroup(title)
        for name in names:
            layer = project.addMapLayer(QgsVectorLayer(str(folder / f"{name}.gpkg"), name), False)
            group.addLayer(layer).setItemVisibilityChecked(name == names[0])
            shown.setdefault(title, layer)
    return shown


def picture(project: Any, shown: dict[str, Any], extent: Any) -> Any:
    layout = QgsPrintLayout(project)
    layout.initializeDefaults()
    layout.setName("The results")
    page = QgsLayoutSize(WIDTH * len(shown), HEADING + MAP_HEIGHT + LEGEND_HEIGHT)
    layout.pageCollection().page(0).setPageSize(page)
    heading = QgsTextFormat()
    heading.setSize(18)
    heading.setForcedBold(True)
    for column, (title, layer) in enumerate(shown.items()):
        left = column * WIDTH
        view, label = QgsLayoutItemMap(layout), QgsLayoutItemLabel(layout)
        legend = QgsLayoutItemLegend(layout)
        view.attemptSetSceneRect(QRectF(left, HEADING, WIDTH, MAP_HEIGHT))
        view.setLayers([layer])
        view.zoomToExtent(extent)
        label.setText(title)
        label.setTextFormat(heading)
        label.attemptSetSceneRect(QRectF(left + 5, 3, WIDTH - 5, HEADING))
        legend.setAutoUpdateModel(False)
        legend.model().rootGroup().clear()
        node = legend.model().rootGroup().addLayer(layer)
        node.setCustomProperty("legend/title-style", "hidden")
        legend.setLinkedMap(view)
        legend.setLegendFilterByMapEnabled(True)
        legend.setColumnCount(2)
        legend.setColumnSpace(6)
        legend.setSplitLayer(True)
        legend.attemptSetSceneRect(QRectF(left + 3, HEADING + MAP_HEIGHT, WIDTH - 3, LEGEND_HEIGHT))
        for item in (view, legend, label):
            layout.addLayoutItem(item)
    return layout


def main(folder: Path) -> None:
    town.build(folder)
    for algorithm, arguments in JOBS.items():
        run(algorithm, arguments, folder)
    project = QgsProject.instance()
    shown = fill_project(project, folder)
    widest = list(shown.values())[-1]
    extent = widest.extent().buffered(15)
    project.setCrs(widest.crs())
    project.setFilePathStorage(Qgis.FilePathType.Relative)
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(extent, widest.crs()))
    layout = picture(project, shown, extent)
    project.layoutManager().addLayout(layout)
    settings = QgsLayoutExporter.ImageExportSettings()
    settings.dpi = 110
    with gdal.quiet_errors():  # QGIS tries to georeference the PNG, which GDAL cannot
        failed = QgsLayoutExporter(layout).exportToImage(str(folder / "demo.png"), settings)
    if failed != QgsLayoutExporter.ExportResult.Success or not project.write(
        str(folder / "demo.qgz")
    ):
        sys.exit(f"The project or its picture could not be written to {folder}.")
    project.clear()
    print(f"\nOpen {folder / 'demo.qgz'} in QGIS, or look at {folder / 'demo.png'}.")


if __name__ == "__main__":
    application = QgsApplication([], True)
    application.initQgis()
    main(Path(sys.argv[1]).resolve())
