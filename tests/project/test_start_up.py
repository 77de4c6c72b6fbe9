"""Every start of QGIS loads the plugin, so loading it imports only what declares the algorithms."""

import re
import subprocess
import sys

LOAD = """
import sys
from qgis.core import QgsApplication
application = QgsApplication([], False)
import feature_identity
plugin = feature_identity.classFactory(None)
plugin.initProcessing()
print(*sys.modules, flush=True)
plugin.unload()
"""
ONLY_FOR_A_RUN = re.compile(
    r"pyproj|feature_identity\.(reports|storage|gui|layers\.(source|run_outputs)|core\.\w+\.job)"
)


def test_loading_the_plugin_imports_nothing_that_only_a_run_needs():
    done = subprocess.run([sys.executable, "-c", LOAD], capture_output=True, text=True, check=True)
    modules = done.stdout.split()
    assert "feature_identity.algorithms.match_vintages" in modules
    assert list(filter(ONLY_FOR_A_RUN.fullmatch, modules)) == []
