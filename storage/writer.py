"""Starting a register, and changing one. Each change is one transaction."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import numpy as np

from ..core.data.arrays import Ints
from ..core.data.errors import FeatureIdentityError
from ..core.data.progress import checkpoint, chunks, phase
from ..core.data.table import Table
from ..core.register.audit import require_sound
from ..core.register.columns import (
    IDENTIFIERS,
    PUBLICATIONS,
    RECORDS,
    WITHDRAWN,
    StoredTable,
)
from ..core.register.commits import is_repeat
from ..core.register.history import Commit, Vintage, now
from ..core.register.withdrawal import Withdrawal
from .bulk_insert_file import bulk_insert_file
from .connection import Connection, connected, faults_explained, literal
from .edit_guard import mark_unedited
from .feature_storage import remove_features, store_features
from .geopackage_layers import create_geopackage, declare_types
from .reader import StoredRegister, open_register
from .schema import VINTAGES, Layout, create_tables, migrate, vintage_row

MAX_FIELDS = 1990  # SQLite allows 2,000 columns
_JOURNALS = ("-journal", "-wal")


def commit_to(path: Path, driver: type[Connection], commit: Commit) -> bool:
    """Add a vintage in one transaction. False if the register has this very vintage already."""
    _require_storable(commit)
    with _transaction(path, driver, commit.rows, commit) as db:
        register = StoredRegister(db, path)  # as it is now that nobody else can write
        if is_repeat(register, commit):
            return False
        before = register.version_numbers(register.vintages[-1])
        _make_ready(db, register)
        _append(db, commit, list(register.layouts.values()), before)
    return True


def withdraw_from(path: Path, driver: type[Connection], withdrawal: Withdrawal) -> None:
    """Take the latest vintage out, in one transaction."""
    with _transaction(path, driver, withdrawal.rows) as db:
        register = StoredRegister(db, path)
        withdrawal.require_fitting(register)
        _make_ready(db, register)
        label = literal(withdrawal.vintage.label)
        for stored, column in {**RECORDS, PUBLICATIONS: "vintage", VINTAGES: "vintage"}.items():
            db.execute(f"DELETE FROM {stored.name} WHERE {column} = {label}")  # nosec B608
        with phase(0.7):
            remove_features(db, list(register.layouts.values()), register.vintages[-2])
        _add_rows(db, withdrawal.rows)
        mark_unedited(db)


def record_publication(path: Path, driver: type[Connection], vintage: Vintage) -> None:
    """Note that a vintage is published, so that its withdrawal can say so.

    Publishing needs no right to write, so a register that is read-only, busy or of format 1 is
    left as it is.
    """

    def is_news(register: StoredRegister) -> bool:
        known = register.distinct(PUBLICATIONS, "vintage")
        current = register.format_version > 1 and vintage in register.vintages
        return current and vintage.label not in known

    with suppress(FeatureIdentityError):
        with open_register(path, driver) as register:
            if not is_news(register):
                return
        with _transaction(path, driver, {}) as db:
            if is_news(StoredRegister(db, path)):
                db.insert(PUBLICATIONS.name, vintage=vintage.label, published_at=now())


def require_unused(path: Path) -> None:
    """Refuse a name for a new register if a file has it, or if a journal for it lies about."""
    for taken in (path, *(Path(f"{path}{ending}") for ending in _JOURNALS)):
        if taken.exists():
            raise _exists(taken)
    if path.suffix.lower() != ".gpkg":
        raise FeatureIdentityError(
            "PARAMETER_INVALID", f'REGISTER is "{path.name}". Give a name that ends in .gpkg.'
        )


def create_register(path: Path, driver: type[Connection], dataset_id: str, commit: Commit) -> None:
    """Start a register with its first commit. It takes its name only once it is complete."""
    _require_storable(commit)
    # A folder from `tempfile` would leave the register readable by its owner alone on Windows.
    draft = path.with_name(f".unfinished-{uuid4().hex[:8]}") / path.name
    try:
        with faults_explained(path):
            draft.parent.mkdir()
            create_geopackage(draft)
            with _transaction(draft, driver, commit.rows, commit) as db:
                create_tables(db, dataset_id)
                _append(db, commit, [], (np.empty(0, np.int64), np.empty(0, np.int64)))
            require_unused(path)
            try:
                path.touch(exist_ok=False)  # of two who try at once, one gets the name
            except FileExistsError:
                raise _exists(path) from None
            draft.replace(path)
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)


def _exists(path: Path) -> FeatureIdentityError:
    return FeatureIdentityError(
        "OUTPUT_UNSAFE",
        f'"{path.name}" exists, and a new register never replaces a file. Choose another name. To '
        'add a vintage to a register, use "Update register".',
    )


def _require_storable(commit: Commit) -> None:
    if (count := len(commit.layer.table.columns)) > MAX_FIELDS:
        raise FeatureIdentityError(
            "TOO_MANY_FIELDS",
            f"The layer has {count:,} fields, and a register holds {MAX_FIELDS:,}. Drop some.",
        )


@contextmanager
def _transaction(
    path: Path,
    driver: type[Connection],
    rows: Mapping[StoredTable, Table],
    commit: Commit | None = None,
) -> Iterator[Connection]:
    """The register under its write lock, with the new rows attached. Commits as the block ends."""
    committed = False
    try:
        with (
            faults_explained(path),
            bulk_insert_file(rows, commit) as file,
            connected(path, driver, write=True) as db,
        ):
            _begin(db, file)
            yield db
            checkpoint()
            db.execute("COMMIT TRANSACTION")  # GDAL would take a bare COMMIT for its own
            committed = True
    except FeatureIdentityError:
        if not committed:  # a fault in closing the file takes nothing back
            raise


def _begin(db: Connection, rows: Path) -> None:
    db.execute(f"ATTACH DATABASE {literal(str(rows))} AS incoming")
    db.execute("PRAGMA incoming.journal_mode = OFF")
    db.execute("PRAGMA incoming.synchronous = OFF")
    # GDAL's settings can turn safety off. WAL is left alone: QGIS sets it while a layer is edited.
    db.execute("PRAGMA main.synchronous = FULL")
    if db.values("PRAGMA main.journal_mode")[0] in ("off", "memory"):
        db.execute("PRAGMA main.journal_mode = DELETE")
    # QGIS reads without locks, so the file stays as it was until the last moment.
    db.execute("PRAGMA main.cache_spill = 1000000")
    db.execute("BEGIN IMMEDIATE")


def _make_ready(db: Connection, register: StoredRegister) -> None:
    """Refuse a register that was damaged, and bring a sound one to today's format."""
    with phase(0.0):
        require_sound(register)
    migrate(db, register.format_version)
    if register.format_version < 3:
        declare_types(db, register.layouts.values())


def _append(
    db: Connection, commit: Commit, earlier: Sequence[Layout], before: tuple[Ints, Ints]
) -> None:
    with phase(0.7):
        layout = store_features(db, commit, earlier, before)
    db.insert(VINTAGES.name, **vintage_row(commit.vintage, layout, now()))
    _add_rows(db, commit.rows)
    mark_unedited(db)


def _add_rows(db: Connection, tables: Mapping[StoredTable, Table]) -> None:
    # An identifier keeps the vintage that issued it, unless that vintage was withdrawn.
    replacing = (
        "ON CONFLICT (stable_id) DO UPDATE SET (status, ended_in, survivor_id, issued_in) = "  # nosec
        "(excluded.status, excluded.ended_in, excluded.survivor_id, "
        f"CASE status WHEN '{WITHDRAWN}' THEN excluded.issued_in ELSE issued_in END)"
    )
    for stored, table in tables.items():
        names = ", ".join(field.name for field in stored.fields)
        for rows in chunks(len(table), share=0.05):
            db.execute(
                f"INSERT INTO {stored.name} ({names}) "  # nosec B608
                f"SELECT {names} FROM incoming.new_{stored.name} "
                f"WHERE place BETWEEN {rows.start + 1} AND {rows.stop} "
                f"{replacing if stored is IDENTIFIERS else ''}"
            )
