"""A folder of published files, which appear together when the run succeeds."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from osgeo import gdal

from ..core.data.progress import phase, warn
from ..core.data.spreadsheet import write_csv
from ..core.data.table import Table
from ..core.register.publish import File
from .location import Location
from .run_outputs import RunOutputs


class Folder:
    """The folder at `path`, given as the parameter `output`. Its files are drafts of `outputs`."""

    def __init__(self, output: str, path: Path, outputs: RunOutputs) -> None:
        self._output, self._path, self._outputs = output, path, outputs
        with suppress(OSError):  # the first file's refusal says so
            path.mkdir(parents=True, exist_ok=True)

    def table(self, name: str, table: Table) -> list[File]:
        """Write `name`.csv and, where GDAL can, `name`.parquet. Returns what was written."""
        files = [self._file(f"{name}.csv", lambda draft: write_csv(table, draft))]
        if gdal.GetDriverByName("Parquet") is None:
            warn(f"This GDAL cannot write Parquet, so {name} is written as CSV only.")
            return files
        location = self._claim(f"{name}.parquet")
        with phase(0.4):
            self._outputs.write_layer(self._output, table, location, {})
        with self._outputs.file(self._output, Path(location.address)) as draft:
            return [*files, File.of(draft)]

    def text(self, name: str, text: str) -> File:
        """Write the file `name` as UTF-8."""
        return self._file(name, lambda draft: draft.write_bytes(text.encode()))

    def _file(self, name: str, write: Callable[[Path], object]) -> File:
        with self._outputs.file(self._output, Path(self._claim(name).address)) as draft:
            write(draft)
            return File.of(draft)

    def _claim(self, name: str) -> Location:
        location = Location.of_file(self._path / name)
        self._outputs.claim(self._output, location)
        return location
