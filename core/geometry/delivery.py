"""A layer made ready for either job: its table, its shapes, and the hashes of its content."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.arrays import Hashes, Ints, Objects, runs, sort_order
from ..data.digest import attribute_hashes, content_digest, labels, mix
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import checkpoint, phase, warn
from ..data.table import Column, Geometry, Table
from ..data.text import apply
from .reprojector import Reprojector
from .shapes import Parsed, Shapes, measure, parse
from .working_crs import (
    GEODESIC,
    WorkingCrs,
    declared_crs,
    fitting_crs,
    warn_of_distortion,
)


@dataclass(frozen=True, eq=False)
class Delivery:
    """One input layer. `table`, `shapes` and `row_hashes` have the same rows, in the same order."""

    table: Table
    shapes: Shapes
    row_hashes: Hashes  # of geometry and attributes, without the format's row key

    @classmethod
    def of(cls, table: Table, shapes: Shapes) -> "Delivery":
        """Hash the rows of a table whose geometry `shapes` holds."""
        hashes = mix(shapes.hashes)
        for column in table.content.columns:
            hashes += attribute_hashes([column], len(table))
            checkpoint(1 / len(table.columns))
        return cls(table, shapes, hashes)

    def __len__(self) -> int:
        return len(self.row_hashes)

    def digest(self, named: Sequence[str] = ()) -> str:
        """The digest of all rows and the CRS. A row key counts only if it is a `named` field."""
        keys = {c.name: c for c in self.table.require(named) if c.field.row_key}
        crs = self.table.geometry.crs if self.table.geometry else ""
        return content_digest(self.row_hashes + attribute_hashes(keys.values(), len(self)), crs)

    @cached_property
    def copy_numbers(self) -> Ints:
        """1, 2, ... among rows of the same content, and 0 for a row that has no copy."""
        order = sort_order(self.row_hashes)
        _, sizes = runs(self.row_hashes[order])
        copies = order[np.repeat(sizes > 1, sizes)]
        copies = copies[np.lexsort([*self._fine_differences(copies), self.row_hashes[copies]])]
        starts, sizes = runs(self.row_hashes[copies])
        numbers = np.zeros(len(self), np.int32)
        numbers[copies] = np.arange(len(copies)) - np.repeat(starts, sizes) + 1
        return numbers

    def _fine_differences(self, rows: Ints) -> list[Ints]:
        """Sort keys for what content leaves out (NULL or "", M, ring order), the weakest first."""
        columns = sorted(self.table.columns, key=lambda c: (not c.field.row_key, c.name))
        keys = [
            c.ranks(rows) if c.field.row_key else _spelling_ranks(c.values[rows], c.null[rows])
            for c in columns
        ]
        if self.table.geometry is not None:
            keys.append(_spelling_ranks(self.table.geometry.wkb[rows], np.zeros(len(rows), bool)))
        return keys

    def content_hashes(self, rows: Ints) -> Objects:
        """The field `content_hash` of these rows. Identical rows get the suffixes -1, -2."""
        names = labels("h", self.row_hashes[rows])
        numbers = self.copy_numbers[rows]
        names[numbers > 0] += apply("-{}".format, numbers[numbers > 0])
        return names


def _spelling_ranks(values: Objects, null: np.ndarray) -> Ints:
    if values.dtype != object:
        return null.astype(np.int8)
    return np.unique(apply(repr, values), return_inverse=True)[1]


def prepare(
    tables: Sequence[Table], crs: str | None, reprojector: Reprojector, areas_only: bool = False
) -> tuple[WorkingCrs, list[Delivery]]:
    """The working CRS, and a `Delivery` in it for each table.

    Without `crs`, it is one in metres that fits the first table that has a CRS and a geometry.
    With `areas_only`, it need not be true to distances.
    """
    share = 1 / len(tables)
    parsed = []
    for table in tables:
        with phase(0.3 * share):
            parsed.append(parse(table.geometry or Geometry(np.full(len(table), None)), reprojector))
    points_only = all(layer.xy is not None for layer in parsed)
    if crs:
        working_crs = declared_crs(crs, points_only, reprojector)
        if parsed[0].crs and not working_crs.geodesic:
            warn_of_distortion(working_crs, parsed[0].crs, parsed[0].sample(), reprojector)
    else:
        known = [layer for layer in parsed if layer.crs] or parsed
        guide = next((layer for layer in known if layer.hashes.any()), known[0])
        for layer in parsed:
            layer.crs = layer.crs or guide.crs
        footprints = [layer.footprint(reprojector) for layer in parsed]
        footprints.insert(0, footprints.pop(parsed.index(guide)))
        working_crs = fitting_crs(footprints, points_only, reprojector, areas_only)
    mixed_crss = len({layer.crs for layer in parsed if layer.xy is None}) > 1
    deliveries = []
    for table, layer in zip(tables, parsed, strict=True):
        if table.geometry is not None and not table.geometry.crs:
            taken = (
                f"to be in {(layer.crs or working_crs.crs)[:80]}"
                if working_crs.crs
                else "as they are"
            )
            if _is_in_degrees_by_its_look(layer, layer.crs or working_crs.crs, reprojector):
                raise _no_crs(
                    table, "Its coordinates look like degrees, so they cannot be taken " + taken
                )
            warn(f'The layer "{table.name}" has no CRS. Its coordinates are taken {taken}.')
        with phase(0.4 * share):
            shapes = measure(layer, working_crs, reprojector, mixed_crss)
        with phase(0.3 * share):
            deliveries.append(Delivery.of(table, shapes))
    return working_crs, deliveries


def require_crs(tables: Sequence[Table], crs: str | None, distances: str) -> None:
    """Refuse a layer without a CRS as `CRS_MISSING`, for a run that has `distances` in metres.

    Where the run names a `crs`, such a layer is taken to be in that one.
    """
    for table in tables:
        if table.geometry is not None and not table.geometry.crs and not crs:
            raise _no_crs(table, f"Its units are unknown, so {distances} cannot be measured")


def _is_in_degrees_by_its_look(layer: Parsed, taken_crs: str, reprojector: Reprojector) -> bool:
    """Whether its coordinates could be degrees, though it would be taken as projected."""
    facts = reprojector.facts(taken_crs) if taken_crs not in ("", GEODESIC) else None
    points = np.abs(layer.sample())
    return bool(facts and facts.projected and len(points) and (points <= [360, 90]).all())


def _no_crs(table: Table, consequence: str) -> FeatureIdentityError:
    return FeatureIdentityError(
        "CRS_MISSING",
        f'The layer "{table.name}" has no CRS. {consequence}. Give it the CRS that its coordinates '
        'are in, with "Assign projection" or in the layer\'s properties. A shapefile keeps that in '
        "its .prj file.",
    )


def require_identifier(column: Column, remedy: str, blanks_allowed: bool = False) -> None:
    """Refuse a repeated or blank identifier as `ID_NOT_UNIQUE`. `remedy` ends the message."""
    text = column.text
    faults = []
    counts = np.bincount(text.codes[~text.blank], minlength=len(text.distinct))
    if (counts > 1).any():
        faults.append(f"repeats the values {some_of(sorted(text.distinct[counts > 1]))}")
    if not blanks_allowed and text.blank.any():
        faults.append(f"is blank in {text.blank.sum():,} of {len(column):,} rows")
    if faults:
        raise FeatureIdentityError(
            "ID_NOT_UNIQUE", f'The identifier "{column.name}" {" and ".join(faults)}. {remedy}'
        )
