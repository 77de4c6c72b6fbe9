"""The seconds that the API and tobler take to move one count, from frame to frame, as JSON."""

import json
import sys
import time
from pathlib import Path

import geopandas
import numpy as np
from tobler.area_weighted import area_interpolate

from feature_identity import api

if __name__ == "__main__":
    old, new = (geopandas.read_file(Path(sys.argv[1]) / f"{name}.gpkg") for name in ("old", "new"))
    old["people"] = np.random.default_rng(0).integers(0, 1000, len(old))
    new = new.sort_values("code", ignore_index=True)

    began = time.perf_counter()
    crosswalk = api.build_crosswalk(old, new, "code", "code")["CROSSWALK"]
    ours = api.apply_crosswalk(old, crosswalk, "code", sum_fields="people")["OUTPUT"]
    between = time.perf_counter()
    theirs = area_interpolate(old, new, extensive_variables=["people"])
    ended = time.perf_counter()

    if not np.allclose(ours["people"], theirs["people"], rtol=1e-4, atol=1e-2):
        sys.exit("The API and tobler give different figures.")
    print(json.dumps([between - began, ended - between]))
