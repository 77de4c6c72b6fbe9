"""The tool that starts each job, on the plugin's menu. The others are in Processing's toolbox."""

from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import QAction

from ..algorithms.provider import NAME

TOOLS = ("deduplicate", "matchvintages", "movestatistics", "addvintages")


class ToolMenu:
    """Adds them to the window until `unload`."""

    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._actions = [*(_action(f"featureidentity:{name}") for name in TOOLS), QAction()]
        self._actions[-1].setSeparator(True)
        for action in self._actions:
            iface.addPluginToVectorMenu(NAME, action)

    def unload(self) -> None:
        for action in self._actions:
            self._iface.removePluginVectorMenu(NAME, action)
            sip.delete(action)


def show_dialog(algorithm_id: str, parameters: dict[str, Any]) -> Any:
    """Open an algorithm's dialog with these values, and return it."""
    import processing

    dialog = processing.createAlgorithmDialog(algorithm_id, parameters)
    # From QGIS 4.2 it lies inside a dialog or a dock, which has to be shown too.
    getattr(dialog, "showWidget", dialog.show)()
    return dialog


def _action(algorithm_id: str) -> Any:
    algorithm = QgsApplication.processingRegistry().algorithmById(algorithm_id)
    action = QAction(algorithm.icon(), f"{algorithm.displayName()}…")
    action.setStatusTip(algorithm.shortDescription())
    action.triggered.connect(lambda: show_dialog(algorithm_id, {}))
    return action
