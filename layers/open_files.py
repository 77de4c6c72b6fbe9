"""Closing files on time. Windows refuses to rename or delete a file that is open."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import QgsVectorLayerFeatureSource
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QCoreApplication, QEvent

from .qgis_reprojector import bare_layer


class FileInUseError(OSError):
    """A file stayed open, here or in another program."""


@contextmanager
def opened_dataset(
    path: Path | str, update: bool = False, options: Iterable[str] = ()
) -> Iterator[Any]:
    """A GDAL dataset, which is closed when the block ends even if a traceback still holds it."""
    dataset = gdal.OpenEx(
        str(path), gdal.OF_VECTOR | gdal.OF_UPDATE * update, open_options=list(options)
    )
    try:
        yield dataset
    finally:
        if hasattr(dataset, "Close"):  # since GDAL 3.8, which QGIS for Windows has
            dataset.Close()


@contextmanager
def opened_layer(address: str, provider: str) -> Iterator[Any]:
    """A `QgsVectorLayer`, perhaps invalid, whose file is closed when the block ends."""
    layer = bare_layer(address, provider)
    try:
        yield layer
    finally:
        # The last user of a file leaves QGIS's pooled connections to the main thread's event
        # loop. A layer that is not the last closes them at once.
        last_user = QgsVectorLayerFeatureSource(layer)
        sip.delete(layer)
        sip.delete(last_user)


def require_closed(paths: Iterable[Path], seconds: float) -> None:
    """Wait up to `seconds` until these files, or those in these folders, can be renamed.

    A layer that was just removed, or a virus scanner, holds a file for a moment. Raises
    `FileInUseError` after that. Only Windows ever says no.
    """
    deadline = time.monotonic() + seconds
    for path in paths:
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            while not _can_rename(file):
                if time.monotonic() > deadline:
                    raise FileInUseError(
                        f'"{file.name}" is open, in QGIS or in a program such as Excel. Remove '
                        "its layers from the project, close it, or choose another name."
                    )
                # This closes the files of removed layers where no event loop runs.
                QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
                time.sleep(0.02)


def _can_rename(file: Path) -> bool:
    try:
        file.rename(file)
    except PermissionError:
        return False
    return True
