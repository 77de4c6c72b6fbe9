"""Text in the user's language. It needs only Qt, so the provider can always use it."""

from qgis.PyQt.QtCore import QCoreApplication


def tr(text: str) -> str:
    """In the user's language. Qt's tools file every bare `tr` call under this context."""
    return QCoreApplication.translate("@default", text)
