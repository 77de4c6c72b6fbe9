"""A run's outputs: refused early if they are unsafe, and put in place together at the end."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingUtils

from ...core.data.errors import FeatureIdentityError, some_of
from ...core.data.progress import Background, phase, thread_count
from ...core.data.spreadsheet import TEXT_FILES
from ...core.data.table import Table
from ..file_contents import is_register, other_tables
from ..location import DATABASE_FILES, MEMORY, Location
from ..message_capture import capture_messages, without_password
from ..open_files import FileInUseError, opened_dataset
from ..sql import query
from ..translate_text import tr
from .csv_file import require_free_prj
from .drafts import FAULTS, FileDraft, TableDraft
from .fit_to_format import lacks_one_type
from .layer import write_layer

ROWS_WORTH_A_THREAD = 20_000


class RunOutputs:
    """Call `protect` and `claim`, then write, then `commit`, and in any case `discard`.

    `name` is always the parameter's name, for messages. A refusal is a `FeatureIdentityError`:
    `OUTPUT_UNSAFE` or `OUTPUT_FAILED`.
    """

    def __init__(self, context: Any) -> None:
        self._context = context
        self._inputs: list[tuple[str, Location]] = []
        self._claims: list[tuple[str, Location]] = []
        self._files: dict[Path, tuple[str, FileDraft]] = {}
        self._tables: list[tuple[str, Location, TableDraft]] = []
        self._new_folders: list[Path] = []
        self._in_background = False
        self._filling: dict[Path, tuple[str, Location, Background]] = {}

    def protect(self, name: str, location: Location) -> None:
        """Note an input, so that `claim` refuses a destination that would replace it."""
        self._inputs.append((name, location))

    def claim(self, name: str, location: Location) -> None:
        """Refuse a destination that would lose something, or that cannot be written."""
        if location.path is not None and is_register(location.path):
            raise FeatureIdentityError(
                "OUTPUT_UNSAFE",
                f'{name} is aimed at "{location.path.name}", which is a register. '
                "Choose another file.",
            )
        for others, what in ((self._inputs, "input"), (self._claims, "output")):
            for other, taken in others:
                if location.overlaps(taken):
                    raise FeatureIdentityError(
                        "OUTPUT_UNSAFE",
                        f"{name} would replace the {what} {other}, which is {taken}. "
                        "Choose another file, or a new table in a GeoPackage.",
                    )
        if location.path is not None:
            if location.table and location.path.exists() and location.suffix not in DATABASE_FILES:
                raise FeatureIdentityError(
                    "OUTPUT_UNSAFE",
                    f"{name} is aimed at {location}, but that format cannot replace one table and "
                    "keep the rest. Leave out the table's name to replace the whole file.",
                )
            if not location.table and (lost := list(other_tables(location.path))):
                raise FeatureIdentityError("OUTPUT_UNSAFE", _would_lose(name, location, lost))
            if location.suffix == ".dbf" and location.path.with_suffix(".shp").exists():
                raise FeatureIdentityError(
                    "OUTPUT_UNSAFE", _would_lose(name, location, ["a Shapefile's fields"])
                )
            with _writing(name, location):
                _require_writable(location.path.resolve(), location.table)
        self._claims.append((name, location))

    def make_folder(self, name: str, path: Path) -> None:
        """Make the folder and its parents. `discard` removes those that are new and empty."""
        with _writing(name, Location.of_file(path)):
            self._new_folders += [each for each in (path, *path.parents) if not each.exists()]
            path.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def file(self, name: str, target: Path) -> Iterator[Path]:
        """Yields the path of a draft, which `commit` moves to `target`."""
        with _writing(name, Location.of_file(target)):
            if target.resolve() not in self._files:
                self._files[target.resolve()] = name, FileDraft(target)
            yield self._files[target.resolve()][1].path

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Within this block, a large GeoPackage is filled while the next output is prepared.

        The outermost such block ends when they are all filled. In a match of 200,000 parcels, a
        sixth of the work can overlap in this way.
        """
        outer, self._in_background = self._in_background, thread_count() > 1
        yield
        self._in_background = outer
        if self._filling and not outer:
            with phase(0.0, tr("Finishing the files")):
                for path in list(self._filling):
                    self._finish(path)

    def write_layer(
        self, name: str, table: Table, location: Location, options: dict[str, Any]
    ) -> str:
        """Write a draft, and return the text by which QGIS opens the layer after `commit`.

        A temporary layer needs no draft. `options` are a database provider's.
        """
        table = table.with_impossible_dates_as_text()
        if location.provider == MEMORY and table.geometry and lacks_one_type(table.geometry):
            name_of_file = QgsProcessingUtils.generateTempFilename(f"{name}.gpkg", self._context)
            location = Location.of_file(Path(name_of_file))
        if location.suffix == ".shp" and table.geometry is None:
            location = Location.of_file(Path(location.address).with_suffix(".dbf"))
        path = location.path
        if path is not None and location.suffix in TEXT_FILES and table.geometry is not None:
            require_free_prj(name, path, table.geometry.crs)
        if path is not None:
            self._finish(path.resolve())

        def schedule(fill: Callable[[], None]) -> None:
            if path is not None and self._in_background and len(table) >= ROWS_WORTH_A_THREAD:
                self._filling[path.resolve()] = name, location, Background(fill)
            else:
                fill()

        def write(target: Location) -> str:
            return write_layer(name, table, target, self._context, options, schedule)

        if path is not None and not (location.table and path.exists()):
            if location.suffix == ".sqlite":  # it shows a table without geometry only by name
                location = Location.of_file(path, location.table or path.stem)
            with self.file(name, path) as draft:
                write(Location.of_file(draft, location.table))
            return location.source
        with _writing(name, location):
            if location.provider == MEMORY:
                return write(location)
            self._tables.append((name, location, unfinished := TableDraft(location)))
            written = write(unfinished.location)
        return (
            location.source if path else written.replace(unfinished.location.table, location.table)
        )

    def _finish(self, path: Path) -> None:
        if path in self._filling:
            name, location, filling = self._filling[path]
            with _writing(name, location):
                filling.finish()
            del self._filling[path]

    def commit(self) -> None:
        """Put every draft in its place. If one fails, the earlier files are put back."""
        try:
            for path, (name, file) in self._files.items():
                with _writing(name, Location.of_file(path)):
                    file.commit()
            for name, location, table in self._tables:
                with _writing(name, location):
                    table.commit()
        except FeatureIdentityError:
            for _, file in self._files.values():
                file.undo()
            raise

    def discard(self) -> None:
        """Stop any writing, and delete the drafts and the files that they replaced."""
        for *_, filling in self._filling.values():
            filling.stop()
        for *_, file in self._files.values():
            file.discard()
        for *_, table in self._tables:
            table.discard()
        for folder in self._new_folders:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _writing(name: str, location: Location) -> Iterator[None]:
    try:
        with capture_messages():
            yield
    except FileInUseError as fault:
        raise FeatureIdentityError(
            "OUTPUT_FAILED", f"{name} cannot replace {location}: {fault}"
        ) from None
    except FAULTS as fault:
        cause = without_password(getattr(fault, "strerror", None) or str(fault))
        raise FeatureIdentityError(
            "OUTPUT_FAILED",
            f"{name} could not be written to {location}: {cause.rstrip('.')}. Check that there is "
            "space, that you may write there, and that no other program holds it.",
        ) from None


def _would_lose(name: str, location: Location, others: list[str]) -> str:
    way_on = "Choose another file."
    if location.suffix in DATABASE_FILES:
        way_on = (
            "Choose another file, or add a table to this one: "
            f'"{Path(location.address).name}|layername={name.lower()}". In the dialog, that is '
            '"Save to GeoPackage".'
        )
    return f"{name} would replace all of {location}, which holds {some_of(others)}. {way_on}"


def _require_writable(path: Path, table: str) -> None:
    if not path.parent.is_dir():
        raise OSError(f'there is no folder "{path.parent}"')
    if path.is_dir() and path.suffix.lower() != ".gdb":
        raise OSError("it is a folder")
    if not all(os.access(each, os.W_OK) for each in (path.parent, path) if each.exists()):
        raise OSError("it, or its folder, is read-only")
    if path.suffix.lower() in (".gpkg", ".sqlite") and path.exists():
        _require_unlocked(path)
    if not (table and path.exists()):  # one table is replaced inside its file, which may be open
        FileDraft.rehearse(path)


def _require_unlocked(path: Path) -> None:
    """Replacing a database that another program is writing to would lose that program's work."""
    try:
        with opened_dataset(path, update=True) as dataset:
            # A write that changes nothing. GDAL would run a BEGIN twice, and trip over the second.
            version = query(dataset, "PRAGMA user_version")[0][0]
            dataset.StartTransaction()
            query(dataset, f"PRAGMA user_version = {int(version)}")
            dataset.RollbackTransaction()
    except RuntimeError as fault:
        if "locked" in str(fault):
            raise OSError("it is locked") from None
        if "readonly" in str(fault):  # `os.access` knows nothing of Windows's access rights
            raise OSError("it is read-only") from None
