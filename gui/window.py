"""All that the plugin adds to the QGIS window, and takes away again."""

from typing import Any

from ..algorithms.common import window_runs
from .background_run import abandon_all
from .commit_question import CommitQuestion
from .history.actions import HistoryActions
from .review.actions import Actions
from .rule_editor.rule_widgets import Factories
from .tool_menu import ToolMenu


class Window:
    def __init__(self, iface: Any) -> None:
        self._factories = Factories()
        self._question = CommitQuestion(iface.mainWindow())
        window_runs.ask = self._question.ask
        self._tools = ToolMenu(iface)
        self.actions = Actions(iface)
        self.history = HistoryActions(iface)

    def unload(self) -> None:
        self._question.close()  # a run that is still under way is told no
        self._tools.unload()
        self.actions.unload()
        self.history.unload()
        abandon_all()
        self._factories.remove()
