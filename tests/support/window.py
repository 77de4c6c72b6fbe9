"""Opening the real QGIS window, with or without a display server."""

import os
import re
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
    variables |= {"PYTHONMALLOC": "debug"}  # any use of a freed Python object crashes
    done = subprocess.run(
        command, env=os.environ | variables, cwd=folder, capture_output=True, text=True, timeout=600
    )
    # After a crash QGIS prints a long stack. Its top goes last, where a log's tail still shows it.
    top = re.findall(r"^#1?\d .{,160}", done.stdout, re.MULTILINE)
    assert done.returncode == 0, "\n".join([done.stdout, done.stderr, *reversed(top)])
    return done.stdout
