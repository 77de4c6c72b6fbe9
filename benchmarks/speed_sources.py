"""The same points from other sources than a GeoPackage, and what the plugin adds to any start."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from feature_identity.benchmarks.inputs import CRS
from feature_identity.benchmarks.speed import Row, deduplication, in_turns
from feature_identity.benchmarks.timing import timed

_CONVERSIONS = {
    "layer.csv": ["-lco", "GEOMETRY=AS_XY", "-lco", "CREATE_CSVT=YES"],
    "text.csv": ["-lco", "GEOMETRY=AS_XY"],
    "layer.parquet": [],
}


def sources(count: int = 1_000_000) -> Iterator[Row]:
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
    from postgis import Server  # type: ignore[import-not-found]

    ours = deduplication(count)
    file = Path(ours.parameters["INPUT"])
    for name, options in _CONVERSIONS.items():
        if not file.with_name(name).exists():
            subprocess.run(["ogr2ogr", *options, file.with_name(name), file], check=True)
    server = Server()
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)  # the server may run as another user
            dump = Path(folder, "points.sql")
            copying = ["--config", "PG_USE_COPY", "YES", "-lco", "GEOMETRY_NAME=geom"]
            subprocess.run(["ogr2ogr", "-f", "PGDump", *copying, dump, file], check=True)
            server.sql(f"\\i {dump}")
        server.sql("VACUUM ANALYZE")
        text = f"{file.with_name('text.csv').as_uri()}?type=csv&xField=X&yField=Y&crs={CRS}"
        given = {
            "GeoParquet": file.with_name("layer.parquet"),
            "PostGIS": server.table("layer"),
            "a CSV file with a .csvt": file.with_name("layer.csv"),
            "a delimited text layer": f"delimitedtext://{text}",
        }
        works = (replace(ours, parameters=ours.parameters | {"INPUT": v}) for v in given.values())
        peer, *timings = in_turns(ours, *works)
    finally:
        server.stop()
    for name, timing in zip(given, timings, strict=True):
        yield f"{count:,} points from {name}", timing, "our run from a GeoPackage", peer


def start() -> Iterator[Row]:
    command = ["qgis_process", "help", "native:buffer"]
    with tempfile.TemporaryDirectory() as profile:
        without = partial(timed, ["env", f"QGIS_CUSTOM_CONFIG_PATH={profile}", *command])
        without()  # the first start makes the profile
        enabled, peer = in_turns(partial(timed, command), without)
    yield "Starting `qgis_process` with the plugin", enabled, "without it", peer
