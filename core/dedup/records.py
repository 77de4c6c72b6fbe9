"""The records that a rule sees: the delivery, with whatever earlier rules filled in or moved."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.arrays import Floats, Hashes, Ints, Objects, combine, factorize
from ..data.digest import vertex_hashes
from ..data.progress import chunks
from ..data.table import Table
from ..geometry import wkb as wkb_format
from ..geometry.delivery import Delivery, prepare, require_identifier
from ..geometry.reprojector import Reprojector
from ..geometry.working_crs import WorkingCrs
from ..rules.rule import CONTENT_HASH, Rule


@dataclass(frozen=True, eq=False)
class Records:
    """Rows keep their numbers from rule to rule: an absorbed row stays, and is passed over."""

    delivery: Delivery
    working_crs: WorkingCrs
    table: Table
    xy: Floats | None  # in the working CRS, for a layer of single points
    identifiers: tuple[str, ...]  # the fields of the rules' last survivor steps

    @classmethod
    def of(
        cls, table: Table, rules: Sequence[Rule], crs: str | None, reprojector: Reprojector
    ) -> "Records":
        """Check the layer against the rules, and bring it into the working CRS."""
        table.require(name for rule in rules for name in rule.named_fields)
        last_steps = (rule.survivor[-1].prefer for rule in rules)
        identifiers = dict.fromkeys(table.require(n for n in last_steps if n != CONTENT_HASH))
        for column in identifiers:
            require_identifier(
                column,
                "The last survivor step must tell every record apart. Add a field that does, "
                f"or {CONTENT_HASH}, as a further step.",
            )
        working_crs, (delivery,) = prepare([table], crs, reprojector)
        names = tuple(column.name for column in identifiers)
        return cls(delivery, working_crs, table, delivery.shapes.xy, names)

    @property
    def identifier(self) -> str:
        """The field that names a record in every output."""
        return self.identifiers[0] if self.identifiers else CONTENT_HASH

    def __len__(self) -> int:
        return len(self.delivery)

    def ids(self, rows: Ints) -> Objects:
        """These rows' identifiers, as text."""
        if self.identifier == CONTENT_HASH:
            return self.delivery.content_hashes(rows)
        return self.delivery.table[self.identifier].text.values(rows)

    def id_ranks(self, rows: Ints) -> Ints:
        """The order of these rows' identifiers, sorted as their type."""
        if self.identifier != CONTENT_HASH:
            return self.delivery.table[self.identifier].ranks(rows)
        return self.hash_ranks(rows)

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
