"""A folder of published files, which appear together when the run succeeds."""

from collections.abc import Callable
from pathlib import Path

from osgeo import gdal

from ...core.data.progress import phase, warn
from ...core.data.spreadsheet import write_csv
from ...core.data.table import Table
from ...core.register.publish import File
from ..location import Location
from .outputs import RunOutputs

_NAMES = ["quality.xml", "lineage.json", "dcat.jsonld"]
_NAMES += ["crosswalk.csv", "crosswalk.parquet", "forwarding.csv", "forwarding.parquet"]


class Folder:
    """The folder at `path`, given as the parameter `output`. Its files are drafts of `outputs`.

    Make it before the work: it refuses at once a file that could not be replaced.
    """

    def __init__(self, output: str, path: Path, outputs: RunOutputs) -> None:
        self._output, self._path, self._outputs = output, path, outputs
        outputs.make_folder(output, path)
        for name in _NAMES:
            if _has_parquet() or not name.endswith(".parquet"):
                outputs.claim(output, Location.of_file(path / name))

    def table(self, name: str, table: Table) -> list[File]:
        """Write `name`.csv and, where GDAL can, `name`.parquet. Returns what was written."""
        files = [self._file(f"{name}.csv", lambda draft: write_csv(table, draft))]
        if not _has_parquet():
            warn(f"This GDAL cannot write Parquet, so {name} is written as CSV only.")
            return files
        location = Location.of_file(self._path / f"{name}.parquet")
        with phase(0.4):
            self._outputs.write_layer(self._output, table, location, {})
        with self._outputs.file(self._output, Path(location.address)) as draft:
            return [*files, File.of(draft)]

    def text(self, name: str, text: str) -> File:
        """Write the file `name` as UTF-8."""
        return self._file(name, lambda draft: draft.write_bytes(text.encode()))

    def _file(self, name: str, write: Callable[[Path], object]) -> File:
        with self._outputs.file(self._output, self._path / name) as draft:
            write(draft)
            return File.of(draft)


def _has_parquet() -> bool:
    return gdal.GetDriverByName("Parquet") is not None
