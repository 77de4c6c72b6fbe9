"""Catching a register that is dropped on the window, or opened in the Browser panel."""

from collections.abc import Callable
from typing import Any

from qgis.core import QgsDataCollectionItem, QgsMimeDataUtils
from qgis.gui import QgsCustomDropHandler, QgsDataItemGuiProvider

Offer = Callable[[str], bool]  # it opens the file, and says whether it was a register


class Drops(QgsCustomDropHandler):
    def __init__(self, offer: Offer) -> None:
        super().__init__()
        self._offer = offer

    def handleFileDrop(self, file: str) -> bool:
        return self._offer(file)

    def handleMimeDataV2(self, data: Any) -> bool:
        """The Browser drags a whole file as a collection, and one of its tables as a layer."""
        if not QgsMimeDataUtils.isUriList(data):
            return False
        uris = QgsMimeDataUtils.decodeUriList(data)
        return len(uris) == 1 and uris[0].layerType == "collection" and self._offer(uris[0].uri)


class DoubleClicks(QgsDataItemGuiProvider):
    def __init__(self, offer: Offer) -> None:
        super().__init__()
        self._offer = offer

    def name(self) -> str:
        return "feature_identity_register"

    def handleDoubleClick(self, item: Any, context: Any) -> bool:
        is_file = isinstance(item, QgsDataCollectionItem)
        return is_file and self._offer(item.path().removeprefix("gpkg:/"))
