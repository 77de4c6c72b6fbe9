"""Feature Identity: remove duplicates, and keep identifiers stable across vintages."""

from typing import Any


def classFactory(iface: Any) -> Any:
    # Imported here, so that `feature_identity.core` works where there is no QGIS.
    from .plugin import Plugin

    return Plugin(iface)
