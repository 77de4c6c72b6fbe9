"""GDAL and QGIS's providers report many faults only to a log. This collects them."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from osgeo import gdal, ogr
from qgis.core import Qgis, QgsApplication
from qgis.PyQt.QtCore import Qt

_MOST_KEPT = 5
_SIGNALS = ("messageReceived", "messageReceivedWithFormat")  # QGIS 4 emits only the second
# QGIS's own removePassword stops at the first space inside a quoted password.
_PASSWORD = re.compile(
    r"""(\b(?:password|pwd)\s*=\s*)(?:'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?|\S+)"""
    r"|(?<=://)[^\s/@]+(?=@)",
    re.IGNORECASE | re.DOTALL,
)


@dataclass
class MessageCapture:
    """The first few faults that were logged in a block, with passwords masked."""

    failures: list[str] = field(default_factory=list)  # from GDAL
    warnings: list[str] = field(default_factory=list)  # from GDAL
    logged: list[str] = field(default_factory=list)  # from QGIS, which does not tell them apart

    @property
    def cause(self) -> str:
        """The first failure, as a sentence to append to our own message. "" if there was none."""
        return next((f" The cause given: {text}" for text in self.failures + self.logged), "")


def without_password(message: str) -> str:
    """A library's message on one short line, with any password in it masked."""
    return " ".join(_PASSWORD.sub(r"\1…", message).split())[:300]


@contextmanager
def gdal_exceptions() -> Iterator[None]:
    """This thread's direct calls to GDAL raise `RuntimeError` when they fail."""
    with getattr(gdal, "ExceptionMgr", nullcontext)(), getattr(ogr, "ExceptionMgr", nullcontext)():
        yield


@contextmanager
def capture_messages() -> Iterator[MessageCapture]:
    """Collect the faults that this thread logs. Direct calls to GDAL raise `RuntimeError`."""
    messages, thread = MessageCapture(), threading.get_ident()

    def keep(kept: list[str], message: str) -> None:
        # One of each kind: a fault in every row would otherwise hide the rest.
        if len(kept) < _MOST_KEPT and not any(text[:7] == message[:7] for text in kept):
            kept.append(without_password(message))

    def from_gdal(level: int, _number: int, message: str) -> None:
        if level >= gdal.CE_Warning:
            keep(messages.warnings if level == gdal.CE_Warning else messages.failures, message)

    def from_qgis(message: str, _tag: str, level: Any, _format: Any = None) -> None:
        faulty = level in (Qgis.MessageLevel.Warning, Qgis.MessageLevel.Critical)
        if faulty and threading.get_ident() == thread:
            keep(messages.logged, message)

    log = QgsApplication.messageLog()
    signals = [getattr(log, name) for name in _SIGNALS if hasattr(log, name)]
    for signal in signals:
        signal.connect(from_qgis, Qt.ConnectionType.DirectConnection)
    gdal.PushErrorHandler(from_gdal)
    try:
        with gdal_exceptions():
            yield messages
    finally:
        gdal.PopErrorHandler()
        for signal in signals:
            signal.disconnect(from_qgis)
