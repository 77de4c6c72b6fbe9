"""What a file holds besides the one table that a run reads or writes."""

import re
from contextlib import suppress
from pathlib import Path

from osgeo import gdal, ogr

from ..core.data.spreadsheet import WORKBOOKS
from ..storage.schema import FORMAT
from .location import DATABASE_FILES
from .message_capture import capture_messages

_CONTAINERS = (*DATABASE_FILES, *WORKBOOKS, ".gml", ".kml")  # each can hold several tables
_NO_DATA = re.compile(r"layer_styles$|(unfinished|gpkg|rtree|sqlite)_")


def is_register(path: Path) -> bool:
    """Whether the file is a register, of any format."""
    with suppress(RuntimeError), capture_messages():
        dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR, ["GPKG"], ["LIST_ALL_TABLES=YES"])
        return dataset is not None and dataset.GetLayerByName(FORMAT.name) is not None
    return False


def other_tables(path: Path) -> dict[str, bool]:
    """A file's tables, and whether each has geometry, but for styles and the one named after it.

    An output that was given no table's name has no others, so a second run may replace it.
    """
    if path.suffix.lower() not in _CONTAINERS or not path.exists():
        return {}
    tables: dict[str, bool] = {}
    options = ["WRITE_GFS=NO"] if path.suffix.lower() == ".gml" else ["LIST_ALL_TABLES=YES"]
    with suppress(RuntimeError), capture_messages():
        dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR, open_options=options)
        public = (n for n in range(dataset.GetLayerCount()) if not dataset.IsLayerPrivate(n))
        for layer in map(dataset.GetLayer, public):
            tables[layer.GetName()] = layer.GetGeomType() != ogr.wkbNone
    with suppress(RuntimeError), capture_messages():
        gdal.OpenEx(str(path), gdal.OF_RASTER)
        tables["a raster"] = False

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text).casefold()

    # Formats replace the punctuation in a table's name, and a sheet's name is cut short.
    spellings = letters(path.stem), letters(path.stem[:31])
    own = next((name for name in tables if letters(name) in spellings), None)
    return {name: has for name, has in tables.items() if name != own and not _NO_DATA.match(name)}
