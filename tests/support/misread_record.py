"""Registers and decisions that `d94af19` stored from values that it misread, through each reader.

Check that release out beside this checkout, and run there:

    TZ=Europe/Berlin python3 tools/with_qgis.py python PATH/TO/misread_record.py FOLDER
"""

import csv
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from osgeo import ogr
from qgis.core import QgsApplication, QgsProcessingContext, QgsVariantUtils
from raw_files import geopackage
from release_record import run

WAYS = {"columns": "", "features": "|subset=fid > 0"}
# One of each kind of value that was misread, in every row.
MISREAD = {
    "height FLOAT": 0.1,
    "floors SMALLINT": 70000,
    "built DATE": "2023-02-30",
    "seen DATETIME": "2024-03-31T02:30:00",
    "leap DATETIME": "2016-12-31T23:59:60Z",
    "share INTEGER": 1.5,
    "owner TEXT": "\ufeffcity",
}
FIELDS = [definition.split()[0] for definition in MISREAD]
RULE = {"RADIUS": 2, "AGREEMENT": ";".join([*FIELDS, "code"])}
KEYS = {"CURRENT_KEY_FIELD": ["owner", "code"]}
MATCH = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2", "PREVIOUS_KEY_FIELD": ["owner", "code"], **KEYS}


def layer(path, codes, shapes, kind):
    columns = {definition: [value] * len(codes) for definition, value in MISREAD.items()}
    return geopackage(path, {"code TEXT": codes, **columns}, shapes, kind)


def plots(path, codes, *edges):
    """Their rings are open."""
    sides = zip((500_000 + x for x in edges), (500_000 + x for x in edges[1:]), strict=False)
    ring = "POLYGON (({0} 5500000, {1} 5500000, {1} 5500030, {0} 5500030))"
    return layer(path, codes, [ring.format(*side) for side in sides], ogr.wkbPolygon)


def inputs(folder):
    """Two points to review, and two copies. Four plots, of which two are redrawn as three."""
    points = [f"POINT ({500_000 + x} 5500000)" for x in (0, 1, 50, 51)]
    return (
        layer(folder / "points.gpkg", ["a", "b", "c", "c"], points, ogr.wkbPoint),
        plots(folder / "first.gpkg", ["\ufeffp", "q", "r", "s"], 0, 20, 40, 70, 100),
        plots(folder / "second.gpkg", ["\ufeffp", "q", "t", "u", "v"], 0, 20, 40, 60, 80, 100),
    )


def decide(algorithm, parameters, output, decision, path):
    context = QgsProcessingContext()
    parameters = parameters | {"OUTPUT": "memory:", output: "memory:"}
    rows = context.getMapLayer(run(algorithm, parameters, context)[output])
    names = [
        n for n in ("case_id", "member_id", "absorbed_id", "side") if n in rows.fields().names()
    ]
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow([*names, "decision"])
        for row in rows.getFeatures():
            cells = ("" if QgsVariantUtils.isNull(row[name]) else row[name] for name in names)
            writer.writerow([*cells, decision])
    return str(path)


def record(folder):
    folder.mkdir()
    points, first, second = inputs(folder)
    for name, way in WAYS.items():
        given = {"INPUT": points + way, **RULE}
        decide("deduplicate", given, "REVIEW", "linked", folder / f"{name}_duplicates.csv")
        decide("deduplicate", given, "MATCHES", "separate", folder / f"{name}_merges.csv")
        given = {"PREVIOUS": first + way, "CURRENT": second + way, **MATCH}
        decide("matchvintages", given, "REVIEW", "linked", folder / f"{name}_vintages.csv")
        for purpose, more in (
            ("keys", {"KEY_FIELD": ["owner", "code"]}),
            ("ids", {"ID_FIELD": "code"}),
        ):
            register = {"REGISTER": str(folder / f"{name}_{purpose}.gpkg")}
            given = {
                "INPUT": first + way,
                "VINTAGE": "1",
                "DATASET_ID": "plots",
                **register,
                **more,
            }
            run("createregister", given, QgsProcessingContext())
        given = {"REGISTER": str(folder / f"{name}_keys.gpkg"), "CURRENT": second + way, **KEYS}
        given["TO_VINTAGE"] = "2"
        decided = decide("updateregister", given, "REVIEW", "linked", folder / f"{name}_update.csv")
        given |= {"DECISIONS": decided, "COMMIT": True, "OUTPUT": "memory:"}
        run("updateregister", given, QgsProcessingContext())
    with ZipFile(folder.with_suffix(".zip"), "w", ZIP_DEFLATED) as packed:
        for file in sorted(file for name in WAYS for file in folder.glob(f"{name}_*")):
            packed.write(file, file.name)


if __name__ == "__main__":
    from feature_identity.algorithms.provider import Provider

    application = QgsApplication([], False)
    application.initQgis()
    released = Provider()
    application.processingRegistry().addProvider(released)
    record(Path(sys.argv[1]).resolve())
