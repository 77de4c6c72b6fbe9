"""The provider `featureidentity`. It loads even where a library is missing, and then says so."""

import importlib
import inspect
import pkgutil
from pathlib import Path

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..layers.translation import tr

NAME = "Feature Identity"
ICONS = Path(__file__).parents[1] / "resources" / "icons"
# Module, name for pip, lowest major version.
_LIBRARIES = [("numpy", "numpy", 1), ("shapely", "shapely", 2), ("pyproj", "pyproj", 3)]
_LIBRARIES += [("yaml", "PyYAML", 5)]


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "featureidentity"

    def name(self) -> str:
        return NAME

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def svgIconPath(self) -> str:
        return str(ICONS / "plugin.svg")

    def warningMessage(self) -> str:
        missing = [
            f'"{package}>={major}"'
            for module, package, major in _LIBRARIES
            if not _installed(module, major)
        ]
        if not missing:
            return ""
        return tr(
            "Feature Identity needs a Python package that this QGIS lacks. Run "
            "python3 -m pip install {packages} with the Python that QGIS uses (on Windows, in "
            "the OSGeo4W Shell), or install it with your system's package manager. "
            "Then restart QGIS."
        ).format(packages=" ".join(missing))

    def loadAlgorithms(self) -> None:
        if self.warningMessage():
            return
        for found in pkgutil.iter_modules([str(Path(__file__).parent)]):
            if not found.ispkg:
                # On a reload, QGIS forgets only the modules that came through `__import__`.
                module = __import__(f"{__package__}.{found.name}", fromlist=["*"])
                for _, made in inspect.getmembers(module, inspect.isclass):
                    if made.__module__ == module.__name__ and "ID" in vars(made):
                        self.addAlgorithm(made())


def _installed(module: str, major: int) -> bool:
    try:
        return int(importlib.import_module(module).__version__.split(".")[0]) >= major
    except ImportError:
        return False
