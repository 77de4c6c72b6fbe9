"""The provider `featureidentity`. Where Python or a library is too old, it loads and says so.

This file, and all that it imports, must therefore run on Python 3.9 with nothing but QGIS.
"""

import importlib
import inspect
import pkgutil
import re
import sys
from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..layers.translate_text import tr

NAME = "Feature Identity"
ICONS = Path(__file__).parents[1] / "resources" / "icons"
LOWEST_PYTHON = (3, 10)
# By module: the name for pip, and the lowest version. They are those of `pyproject.toml`.
LIBRARIES = {
    "numpy": ("numpy", "1.23"),
    "shapely": ("shapely", "2"),
    "pyproj": ("pyproj", "3.3"),
    "yaml": ("PyYAML", "5.4"),
}
# pip does not see QGIS's numpy, so it is told of a shapely that works with all that we allow.
FOR_PIP = {"shapely": "shapely==2.1.*"}


class Provider(QgsProcessingProvider):
    """Offers each class in this folder that has an `ID`, or none if `unmet_needs` names any."""

    def id(self) -> str:
        return "featureidentity"

    def name(self) -> str:
        return NAME

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def svgIconPath(self) -> str:
        return str(ICONS / "plugin.svg")

    def warningMessage(self) -> str:
        return unmet_needs()

    def load(self) -> bool:
        # QGIS empties a CRS when the thread that first made it ends, and an idle task thread ends
        # after half a minute. A layer with that CRS would then be saved with none.
        QgsApplication.taskManager().threadPool().setExpiryTimeout(-1)
        return super().load()

    def loadAlgorithms(self) -> None:
        # QGIS has loaded the others itself. pyproj is slow to import, so a run checks it.
        if unmet_needs(unchecked="pyproj"):
            return
        for found in pkgutil.iter_modules([str(Path(__file__).parent)]):
            if not found.ispkg:
                # On a reload, QGIS forgets only the modules that came through `__import__`.
                module = __import__(f"{__package__}.{found.name}", fromlist=["*"])
                for _, made in inspect.getmembers(module, inspect.isclass):
                    if made.__module__ == module.__name__ and "ID" in vars(made):
                        self.addAlgorithm(made())


def unmet_needs(unchecked: str = "") -> str:
    """What the user must install, in words, or "". It imports each library but `unchecked`."""
    if sys.version_info < LOWEST_PYTHON:
        return tr(
            "Feature Identity needs Python 3.10 or later, and this QGIS has Python {version}. "
            "Install a QGIS that comes with a later Python: on macOS, the current installer "
            "from qgis.org, or QGIS from conda-forge."
        ).format(version=".".join(map(str, sys.version_info[:2])))
    if not _installed("numpy", LIBRARIES["numpy"][1]):
        return tr(
            "Feature Identity needs numpy {lowest} or later, and this QGIS has none that works. "
            "Install a later QGIS. Do not install numpy with pip: QGIS is built for its own "
            "numpy, and breaks with another."
        ).format(lowest=LIBRARIES["numpy"][1])
    missing = [
        '"{}"'.format(FOR_PIP.get(package, f"{package}>={lowest}"))
        for module, (package, lowest) in LIBRARIES.items()
        if module != unchecked and not _installed(module, lowest)
    ]
    if not missing:
        return ""
    # QGIS looks in the profile first, and pip may write there even where the system forbids it.
    return tr(
        "Feature Identity needs a Python package that this QGIS lacks, or has too old. Run "
        'python3 -m pip install --no-deps --upgrade --target "{folder}" {packages} with the '
        "Python that QGIS uses (on Windows, in the OSGeo4W Shell). Then restart QGIS. "
        "This adds the package to your QGIS profile, and changes nothing else."
    ).format(
        folder=Path(QgsApplication.qgisSettingsDirPath(), "python"), packages=" ".join(missing)
    )


def _installed(module: str, lowest: str) -> bool:
    try:
        return _numbers(importlib.import_module(module).__version__) >= _numbers(lowest)
    except Exception:  # a library that was built for another numpy raises all sorts
        return False


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
