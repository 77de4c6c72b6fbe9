"""Opening the real QGIS window, with or without a display server."""

import os
import shutil
import subprocess

import pytest
from qgis.core import Qgis

from feature_identity.tools.screenshots import ON_OWN_DISPLAY


def in_window(command, folder, **variables):
    """What a `qgis` command prints."""
    if shutil.which("xvfb-run"):
        command, variables = [*ON_OWN_DISPLAY, *command], variables | {"QT_QPA_PLATFORM": "xcb"}
    elif Qgis.versionInt() >= 34400:
        variables |= {"QT_QPA_PLATFORM": "offscreen", "DISPLAY": "none"}  # it insists on a DISPLAY
    else:
        pytest.skip("this QGIS cannot open its window off screen, and xvfb-run is not installed")
    done = subprocess.run(
        command, env=os.environ | variables, cwd=folder, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
