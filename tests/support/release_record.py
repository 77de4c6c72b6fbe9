"""What a release gives for fixed inputs, through its public names alone.

To record a release, check it out beside this checkout, and run there:

    python3 tools/with_qgis.py python PATH/TO/release_record.py FOLDER

A folder under `tests/fixtures` is recorded once, and never written again.
"""

import json
import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterFeatureSource,
    QgsVariantUtils,
    QgsVectorLayer,
)

ADDRESSES = {"INPUT": "addresses.geojson"}
RULE = {
    "RADIUS": 2,
    "BLOCKING_FIELDS": ["postcode"],
    "AGREEMENT": "[{field: street_name, compare: jaro_winkler, min_similarity: 0.9}, house_number]",
    "SURVIVOR": "source_rank; last_verified desc; feature_id",
    "MERGE_ATTRIBUTES": 1,
}
BY_MANIFEST = {**ADDRESSES, "MANIFEST": "addresses.yaml"}
YEARS = {"FROM_VINTAGE": "2024", "TO_VINTAGE": "2025"}
PARCELS = {"PREVIOUS": "parcels_2024.geojson", "CURRENT": "parcels_2025.geojson", **YEARS}
BY_NUMBER = {**PARCELS, "PREVIOUS_ID_FIELD": "parcel_no"}
KEYS = {"PREVIOUS_KEY_FIELD": "parcel_no", "CURRENT_KEY_FIELD": "parcel_no"}
TUNED = {"CRS": "EPSG:25832", "TOLERANCE": 0, "CHANGED_RATIO": 0.7, "COMPARE_FIELDS": "land_use"}
FIRST = {"INPUT": "parcels_2024.geojson", "VINTAGE": "2024", "ID_FIELD": "parcel_no"}
DELIVERY = {"CURRENT": "parcels_2025.geojson", "TO_VINTAGE": "2025"}
COMMIT = {**DELIVERY, "DECISIONS": "parcel_review.gpkg", "COMMIT": True}
# In order: the last three build one register.
RUNS = {
    "exact copies": ("deduplicate", ADDRESSES),
    "a rule in the dialog": ("deduplicate", ADDRESSES | RULE),
    "a manifest": ("deduplicatebymanifest", BY_MANIFEST),
    "decided duplicates": (
        "deduplicatebymanifest",
        BY_MANIFEST | {"DECISIONS": "address_review.gpkg"},
    ),
    "decided in a CSV file": (
        "deduplicatebymanifest",
        BY_MANIFEST | {"DECISIONS": "address_review.csv"},
    ),
    "numbered afresh": ("matchvintages", PARCELS),
    "identifiers": ("matchvintages", BY_NUMBER),
    "keys and settings": ("matchvintages", PARCELS | KEYS | TUNED | {"ID_PATTERN": "{uuid}"}),
    "decided vintages": ("matchvintages", BY_NUMBER | {"DECISIONS": "parcel_review.gpkg"}),
    "a new register": ("createregister", FIRST | {"REGISTER": "new.gpkg", "ID_PATTERN": "N{n}"}),
    "a proposal": ("updateregister", DELIVERY | {"REGISTER": "new.gpkg"}),
    "a commit": ("updateregister", COMMIT | {"REGISTER": "new.gpkg"}),
}
# What names a thing or decides it. Wording, such as a case's reason, may improve.
PINNED = {
    "OUTPUT": "feature_id parcel_no stable_id event dedup_status case_id",
    "MATCHES": "absorbed_id survivor_id run_id",
    "CROSSWALK": "predecessor_id successor_id event event_id decided_by case_id run_id",
    "REVIEW": "case_id member_id side case_role decision",
    "REPORT": "run_id input_digests parameters",
}


def run(algorithm, parameters, context):
    if isinstance(algorithm, str):
        registry = QgsApplication.processingRegistry()
        algorithm = registry.createAlgorithmById(f"featureidentity:{algorithm}")
    return algorithm.run(parameters, context, QgsProcessingFeedback(False), {}, False)[0]


def pinned_rows(layer, names):
    names = [name for name in names.split() if name in layer.fields().names()]
    return sorted(
        " ".join("-" if QgsVariantUtils.isNull(row[name]) else str(row[name]) for name in names)
        for row in layer.getFeatures()
    )


def result_of(algorithm, parameters):
    """The counts, and the pinned columns of each output. Paths are in the working folder."""
    declared = QgsApplication.processingRegistry().algorithmById(f"featureidentity:{algorithm}")
    sinks = {name: "memory:" for name in PINNED if declared.parameterDefinition(name)}
    context = QgsProcessingContext()
    results = run(algorithm, parameters | sinks, context)
    counts = {name: value for name, value in results.items() if name.endswith("_COUNT")}
    return counts | {n: pinned_rows(context.getMapLayer(results[n]), PINNED[n]) for n in sinks}


def interface():
    """Each algorithm's parameters, outputs and columns."""
    described = {}
    provider = QgsApplication.processingRegistry().providerById("featureidentity")
    for listed in provider.algorithms():
        algorithm = listed.create()
        parameters = {}
        for each in algorithm.parameterDefinitions():
            optional = bool(each.flags() & Qgis.ProcessingParameterFlag.Optional)
            default = None if QgsVariantUtils.isNull(each.defaultValue()) else each.defaultValue()
            options = [o.partition(":")[0] for o in each.options()] if each.type() == "enum" else []
            parameters[each.name()] = [each.type(), optional, default, options]
        described[algorithm.name()] = {
            "parameters": parameters,
            "outputs": {each.name(): each.type() for each in algorithm.outputDefinitions()},
            "columns": {n: [f.name for f in fields] for n, fields in algorithm.columns.items()},
        }
    return described


def _save_decided(algorithm, parameters, path):
    run(algorithm, parameters | {"OUTPUT": "memory:", "REVIEW": path}, QgsProcessingContext())
    layer = QgsVectorLayer(path)
    layer.startEditing()
    for row in layer.getFeatures():
        if row["case_role"] != "context":
            row["decision"], row["reviewer"] = "linked", "steward"
            layer.updateFeature(row)
    assert layer.commitChanges()


def _save_model(path):
    """A model that holds a rule as the dialog's text, and enums by position."""
    source = QgsProcessingModelChildParameterSource
    model = QgsProcessingModelAlgorithm("A rule in a model")
    model.addModelParameter(
        QgsProcessingParameterFeatureSource("layer"), QgsProcessingModelParameter("layer")
    )
    step = QgsProcessingModelChildAlgorithm("featureidentity:deduplicate")
    step.setChildId("step")
    step.addParameterSources("INPUT", [source.fromModelParameter("layer")])
    for name, value in RULE.items():
        step.addParameterSources(name, [source.fromStaticValue(value)])
    output = QgsProcessingModelOutput("clean")
    output.setChildOutputName("OUTPUT")
    output.setChildId("step")
    step.setModelOutputs({"clean": output})
    model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    assert model.toFile(path)


def record(checkout, folder):
    from osgeo import gdal

    from feature_identity.tools import town

    town.build(folder)
    os.chdir(folder)
    for path in Path().glob("*.gpkg"):
        options = {"layerName": path.stem, "layerCreationOptions": ["COORDINATE_PRECISION=3"]}
        gdal.VectorTranslate(f"{path.stem}.geojson", str(path), **options)
        path.unlink()
    for path in [*checkout.glob("resources/models/*"), *checkout.glob("resources/presets/*")]:
        shutil.copy(path, f"preset_{path.name}" if path.suffix == ".yaml" else path.name)
    _save_model("rule.model3")
    _save_decided("deduplicatebymanifest", BY_MANIFEST, "address_review.gpkg")
    _save_decided("deduplicatebymanifest", BY_MANIFEST, "address_review.csv")
    _save_decided("matchvintages", BY_NUMBER, "parcel_review.gpkg")
    results = {name: result_of(*given) for name, given in RUNS.items()}
    shutil.move("new.gpkg", "register.gpkg")
    for path in Path().glob("*_review.gpkg"):  # a stored style names the folder that it was made in
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(
                "UPDATE layer_styles SET styleQML = replace(styleQML, ?, '.')", [str(folder)]
            )
            db.execute("VACUUM")
    codes = re.findall(r"(?m)^\| `([A-Z_]+)` \|", (checkout / "docs/errors.md").read_text())
    described = {"algorithms": interface(), "error_codes": codes}
    for name, value in {"results": results, "interface": described}.items():
        Path(f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


if __name__ == "__main__":
    from feature_identity.algorithms.provider import Provider

    application = QgsApplication([], False)
    application.initQgis()
    released = Provider()
    application.processingRegistry().addProvider(released)
    record(Path.cwd(), Path(sys.argv[1]).resolve())
