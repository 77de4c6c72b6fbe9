"""The records that a rule sees: the delivery, with whatever earlier rules filled in or moved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from ..data.arrays import Floats, Hashes, Ints, Mask, Objects, combine, factorize
from ..data.digest import mix, vertex_hashes
from ..data.progress import chunks, phase
from ..data.table import Column, Kind, Table, stacked
from ..geometry import wkb as wkb_format
from ..geometry.delivery import Delivery, prepare, require_crs, require_identifier
from ..geometry.reprojector import Reprojector
from ..geometry.working_crs import GEODESIC, WorkingCrs
from ..review.cases import REFERENCE
from ..rules.rule import CONTENT_HASH, Rule
from ..rules.vote_counting import VoteCounter
from ..rules.voters import Prepared
from .locations import measures_distances, require_geometry, without_placeholder_points
from .reference_layer import HeldRecords, Reference, within_reach
from .text_order import text_ranks
from .totals import summed_columns


@dataclass(frozen=True, eq=False)
class Records:
    """Rows keep their numbers from rule to rule: an absorbed row stays, and is passed over.

    The records of a reference follow those of the input, in every table and array.
    """

    delivery: Delivery  # as they came
    working_crs: WorkingCrs
    table: Table
    xy: Floats | None  # in the working CRS, for a layer of single points
    identifiers: tuple[str, ...]  # the fields of the rules' last survivor steps
    input: Delivery  # the input alone, in its own field types
    is_reference: Mask
    reference: HeldRecords | None = None
    unit: str = "m"  # of distances
    merged: tuple[tuple[Ints, Ints], ...] = ()  # each merge so far: rows, and their survivors
    prepared: Prepared = field(default_factory=Prepared)
    text_ranks: Callable[[Column, bool], Ints | None] = field(
        default_factory=lambda: cache(text_ranks)
    )

    @classmethod
    def of(
        cls,
        table: Table,
        rules: Sequence[Rule],
        crs: str | None,
        reprojector: Reprojector,
        reference: Reference | None = None,
    ) -> "Records":
        """Check the layers against the rules, and bring them into the working CRS."""
        table.require(name for rule in rules for name in rule.fields_read(table))
        require_geometry(table, rules, bool(reference and reference.empty.geometry))
        if any(map(measures_distances, rules)):
            layers = [table, reference.empty] if reference else [table]
            require_crs(layers, crs, "the rule's distances")
        summed_columns(table, rules)
        last_steps = (rule.survivor[-1].prefer for rule in rules)
        identifiers = dict.fromkeys(table.require(n for n in last_steps if n != CONTENT_HASH))
        for column in identifiers:
            require_identifier(
                column,
                "The last survivor step must tell every record apart. Add a field that does, "
                f"or {CONTENT_HASH}, as a further step.",
            )
        with phase(0.3 if reference else 1.0):
            working_crs, (own,) = prepare([table], crs, reprojector)
        own = without_placeholder_points(own, working_crs, reprojector)
        unit = _unit(crs, reprojector)
        names = tuple(column.name for column in identifiers)
        is_reference = np.zeros(len(own), bool)
        records = cls(own, working_crs, table, own.shapes.xy, names, own, is_reference, None, unit)
        if reference is None:
            return records
        with phase(0.3):
            held = within_reach(reference, own, working_crs, rules, records.identifier, reprojector)
        with phase(0.4):
            working_crs, (both,) = prepare([stacked([table, held.table])], crs, reprojector)
        # A held record must not count as a copy of a new one, which would rename that one.
        both = replace(both, row_hashes=np.concatenate([own.row_hashes, mix(held.own.row_hashes)]))
        both = without_placeholder_points(both, working_crs, reprojector)
        is_reference, xy = np.arange(len(both)) >= len(own), both.shapes.xy
        return cls(both, working_crs, both.table, xy, names, own, is_reference, held, unit)

    @property
    def identifier(self) -> str:
        """The field that names a record in every output."""
        return self.identifiers[0] if self.identifiers else CONTENT_HASH

    def __len__(self) -> int:
        return len(self.delivery)

    def ids(self, rows: Ints) -> Objects:
        """These rows' identifiers, as text. A reference's may equal some of the input's."""
        ids, is_held = np.empty(len(rows), object), self.is_reference[rows]
        if self.identifier == CONTENT_HASH:
            ids[~is_held] = self.input.content_hashes(rows[~is_held])
        else:
            ids[~is_held] = self.input.table[self.identifier].text.values(rows[~is_held])
        if self.reference:
            ids[is_held] = self.reference.ids[rows[is_held] - len(self.input)]
        return ids

    def sides(self, rows: Ints) -> Objects:
        """REFERENCE for the reference's records, and None for the input's."""
        return np.where(self.is_reference[rows], REFERENCE, np.array(None))

    def id_ranks(self, rows: Ints) -> Ints:
        """The order of these rows' identifiers, sorted as their type, and the reference's first."""
        if self.identifier == CONTENT_HASH:
            ranks = self.hash_ranks(rows)
        else:
            ranks = self.delivery.table[self.identifier].ranks(rows)
        return combine(self.reference_ranks(rows), ranks) if self.reference else ranks

    def reference_ranks(self, rows: Ints) -> Ints:
        """The order of the reference's records among these rows. The input's tie for last."""
        is_held = self.is_reference[rows]
        ranks = np.full(len(rows), is_held.sum())
        ranks[is_held] = np.unique(self.ids(rows[is_held]), return_inverse=True)[1]
        return ranks

    def survivors(self) -> Ints:
        """For every row, the record that stands for it by now."""
        survivor = np.arange(len(self), dtype=np.int32)
        for absorbed, into in reversed(self.merged):
            survivor[absorbed] = survivor[into]
        return survivor

    def positions(self) -> Floats:
        """A point for each row, in which straight distances are about true. NaN where unusable."""
        bounds = self.delivery.shapes.bounds
        return self.working_crs.positions((bounds[:, :2] + bounds[:, 2:]) / 2)

    def counter(self, rule: Rule) -> VoteCounter:
        """What counts the rule's votes on these records."""
        return VoteCounter(rule, self.table, self.positions, self.survivors, self.prepared)

    def field_ranks(self, name: str, rows: Ints) -> Ints:
        """The order of a field's values in these rows, with -1 for a blank."""
        column = self.table[name]
        is_text = column.field.kind is Kind.TEXT and len(rows)
        ranks = self.text_ranks(column, column.name in self.identifiers) if is_text else None
        return column.ranks(rows) if ranks is None else ranks[rows]

    def hash_ranks(self, rows: Ints) -> Ints:
        contents = factorize(self.delivery.row_hashes[rows])[0]
        return combine(contents, self.delivery.copy_numbers[rows])

    def places(self, rows: Ints, exactly: bool) -> Hashes:
        """Equal for rows that lie in one place; `exactly`, for the same geometry, Z and M too."""
        places = np.zeros(len(rows), np.uint64)
        for part in chunks(len(rows)):
            places[part] = (
                self.delivery.shapes.hashes[rows[part]]
                if self.xy is None
                else vertex_hashes(self.xy[rows[part]], np.ones(part.stop - part.start, np.int64))
            )
        if self.table.geometry is None:
            return places
        # Those hashes leave out M, ring order, and all of a geometry that is of no use.
        unclear = ~self.delivery.shapes.usable[rows]
        if self.xy is None:
            unclear[:] = True
        elif exactly:
            unclear |= wkb_format.type_codes(self.table.geometry.wkb[rows]) != wkb_format.POINT
        spellings = factorize(self.table.geometry.wkb[rows[unclear]])[0]
        places[unclear] = spellings + 1
        return places


def _unit(crs: str | None, reprojector: Reprojector) -> str:
    """Distances are in metres, unless the rules name a CRS that has another unit."""
    facts = reprojector.facts(crs) if crs and crs != GEODESIC else None
    metres = round(facts.metres_per_unit, 4) if facts else 1
    return {1: "m", 0.3048: "ft"}.get(metres, "units")
