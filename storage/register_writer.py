"""Adding a vintage to a register, in one transaction, and starting a register."""

import tempfile
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from ..core.data.errors import FeatureIdentityError
from ..core.data.progress import checkpoint, chunks, phase
from ..core.register.commits import is_repeat
from ..core.register.history import Commit
from ..core.register.register_columns import IDENTIFIERS
from .connection import Connection, connected, faults_explained, literal
from .feature_storage import store_features
from .geopackage_layers import create_geopackage
from .register_reader import StoredRegister
from .schema import VINTAGES, Layout, create_tables, vintage_row
from .staging import staged

MAX_FIELDS = 1990  # SQLite allows 2,000 columns
_JOURNALS = ("-journal", "-wal")


def commit_to(path: Path, driver: type[Connection], commit: Commit) -> bool:
    """Add a vintage in one transaction. False if the register has this very vintage already."""
    _require_storable(commit)
    with faults_explained(path), staged(commit) as rows, connected(path, driver, write=True) as db:
        _begin(db, rows)
        register = StoredRegister(db, path)  # as it is now that nobody else can write
        if is_repeat(register, commit):
            return False
        _append(db, commit, list(register.layouts.values()))
    return True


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
    with (
        faults_explained(path),
        staged(commit) as rows,
        tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as folder,
    ):
        draft = Path(folder, path.name)
        create_geopackage(draft)
        with connected(draft, driver, write=True) as db:
            _begin(db, rows)
            create_tables(db, dataset_id)
            _append(db, commit, [])
        require_unused(path)
        try:
            path.touch(exist_ok=False)  # of two who try at once, one gets the name
        except FileExistsError:
            raise _exists(path) from None
        draft.replace(path)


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


def _begin(db: Connection, rows: Path) -> None:
    db.execute(f"ATTACH DATABASE {literal(str(rows))} AS staged")
    db.execute("PRAGMA staged.journal_mode = OFF")
    db.execute("PRAGMA staged.synchronous = OFF")
    # GDAL's settings can turn safety off. WAL is left alone: QGIS sets it while a layer is edited.
    db.execute("PRAGMA main.synchronous = FULL")
    if db.values("PRAGMA main.journal_mode")[0] in ("off", "memory"):
        db.execute("PRAGMA main.journal_mode = DELETE")
    # QGIS reads without locks, so the file stays as it was until the last moment.
    db.execute("PRAGMA main.cache_spill = 1000000")
    db.execute("BEGIN IMMEDIATE")


def _append(db: Connection, commit: Commit, earlier: Sequence[Layout]) -> None:
    with phase(0.7):
        layout = store_features(db, commit, earlier)
    for stored_table, table in commit.rows.items():
        names = ", ".join(field.name for field in stored_table.fields)
        ending = (
            "ON CONFLICT (stable_id) DO UPDATE SET (status, ended_in, survivor_id) = "
            "(excluded.status, excluded.ended_in, excluded.survivor_id)"
        )
        for rows in chunks(len(table), share=0.05):
            db.execute(
                f"INSERT INTO {stored_table.name} ({names}) "  # nosec B608
                f"SELECT {names} FROM staged.new_{stored_table.name} "
                f"WHERE place BETWEEN {rows.start + 1} AND {rows.stop} "
                f"{ending if stored_table is IDENTIFIERS else ''}"
            )
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    db.insert(VINTAGES.name, committed_at=now, **vintage_row(commit.vintage, layout))
    checkpoint()
    db.execute("COMMIT TRANSACTION")  # GDAL would take a bare COMMIT for its own
