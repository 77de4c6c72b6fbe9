"""Three public series committed to a register, year after year, with no person."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feature_identity.core.crosswalk.compose import compose
from feature_identity.core.geometry.reprojector import PyprojReprojector
from feature_identity.core.register.audit import audit
from feature_identity.core.register.commits import first_commit
from feature_identity.core.register.history import texts
from feature_identity.core.register.job import propose
from feature_identity.core.register.update_inputs import UpdateInputs
from feature_identity.core.vintage.outputs.minting import IdMinter
from feature_identity.core.vintage.settings.options import CARRY, DEFAULT_PATTERN, REINSTATE
from feature_identity.storage.reader import StoredRegister, open_register
from feature_identity.storage.sqlite_connection import SqliteConnection
from feature_identity.storage.writer import commit_to, create_register
from feature_identity.tools.layer_files import read_file

from .accuracy_vintages import truth

UNATTENDED = {"on_open_cases": CARRY, "on_return": REINSTATE}


@dataclass(frozen=True)
class Series:
    """A register of several files, read through the code that the source gives each feature."""

    path: Path
    ids: list[dict[str, str | None]]  # for each vintage, by each code that it has once
    open_count: int  # the cases that the last commit left open

    @classmethod
    def of(
        cls, path: Path, files: list[Path], code: str, as_identifier: bool, **settings: Any
    ) -> "Series":
        """Commit `files` in turn. The code is their identifier, or else their key."""
        reprojector, (first, *later) = PyprojReprojector(), files
        minter = IdMinter(DEFAULT_PATTERN, "accuracy", first.stem, True)
        named = (code, ()) if as_identifier else (None, (code,))
        commit = first_commit(read_file(first), minter, reprojector, *named)
        create_register(path, SqliteConnection, "accuracy", commit)
        layers = [commit.layer]
        settings["current_id_field"] = code if as_identifier else None
        for file in later:
            with open_register(path, SqliteConnection) as history:
                inputs = UpdateInputs.of(history, file.stem, "on_return" in settings)
            proposal = propose(inputs, read_file(file), inputs.match_options(settings), reprojector)
            commit = proposal.commit()
            commit_to(path, SqliteConnection, commit)
            layers.append(commit.layer)
        ids = []
        for layer in layers:
            codes = texts(layer.table, code)
            times = Counter(codes)
            ids.append({c: i for c, i in zip(codes, layer.ids, strict=True) if c and times[c] == 1})
        return cls(path, ids, commit.vintage.report["review_pending"])

    def opened(self) -> AbstractContextManager[StoredRegister]:
        return open_register(self.path, SqliteConnection)

    @property
    def violation_count(self) -> int:
        with self.opened() as history:
            return len(audit(history))

    def composed(self, start: int, end: int) -> set[tuple[str | None, str | None]]:
        """The pairs of codes that the crosswalk links, between the vintages at these indexes."""
        old, new = ({name: code for code, name in self.ids[n].items()} for n in (start, end))
        with self.opened() as history:
            links = compose(history, history.vintages[start], history.vintages[end]).rows()
        return {(old.get(r["predecessor_id"]), new.get(r["successor_id"])) for r in links}

    def kept(self, codes: set[str], start: int, end: int) -> int:
        """How many of these codes have one identifier in both vintages."""
        old, new = self.ids[start], self.ids[end]
        return sum(old[code] is not None and old[code] == new[code] for code in codes)


def communes(data: Path, path: Path, as_identifier: bool) -> Series:
    files = [data / "communes" / f"{name}.gpkg" for name in ("older", "old", "new")]
    return Series.of(path, files, "code", as_identifier, code_continues=True)


def communes_truth(data: Path) -> tuple[set[tuple[str, str]], set[str]]:
    """The true links from the first vintage to the last, and the codes that outlive a merge."""
    first, second = (truth(data / "communes" / name) for name in ("truth_older.csv", "truth.csv"))
    onward = defaultdict(list)
    for old, new, _ in second:
        onward[old].append(new)
    chained = {(old, end) for old, middle, _ in first for end in onward[middle]}
    return chained, {old for old, new, event in second if old == new and event == "merged"}


def rows(data: Path) -> Iterator[tuple[str, str, str]]:
    true, lasting = communes_truth(data)
    with tempfile.TemporaryDirectory() as temporary:
        folder, every = Path(temporary), []
        for role in ("key", "identifier"):
            series = communes(data, folder / f"{role}.gpkg", role == "identifier")
            name, found = f"communes, by {role}", series.composed(0, 2)
            every.append(series)
            told = f"{len(found & true):,} of {len(true):,}; {len(found - true)}"
            yield name, "True links composed; others", told
            kept = f"{series.kept(lasting, 1, 2)} of {len(lasting)}"
            yield name, "Identifiers kept through a merge", kept
        files = {name: sorted((data / name).glob("*.gpkg")) for name in ("hydrants", "stops")}
        hydrants = Series.of(
            folder / "h.gpkg", files["hydrants"], "HYDRANT_ID", False, **UNATTENDED
        )
        yield "hydrants, by key", "Cases open at the end", str(hydrants.open_count)
        stops = Series.of(folder / "s.gpkg", files["stops"], "code", True, **UNATTENDED)
        first, middle, last = stops.ids
        back = (first.keys() & last.keys()) - middle.keys()
        reinstated = f"{stops.kept(back, 0, 2)} of {len(back)}"
        yield "stops, by identifier", "Returning stops reinstated", reinstated
        violations = sum(series.violation_count for series in (*every, hydrants, stops))
        yield "all four registers", "Audit violations", str(violations)
