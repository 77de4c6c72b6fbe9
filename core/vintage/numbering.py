"""The canonical order of a layer's features, and the identifiers of a first vintage."""

import numpy as np

from ..data.arrays import Ints, Objects, combine, factorize
from ..data.table import Table
from ..geometry.delivery import Delivery
from .keys import Key
from .vintage_columns import STABLE_ID


def canonical_order(delivery: Delivery, key: Key) -> Ints:
    """The rows by geometry (west to east, then south to north), then key, then content."""
    corners = np.nan_to_num(delivery.shapes.bounds[:, :2], nan=np.inf)
    places = combine(factorize(corners[:, 0])[0], factorize(corners[:, 1])[0])
    order = np.argsort(places)
    tied = np.flatnonzero(np.bincount(places)[places[order]] > 1)
    if len(tied):
        rows = order[tied]
        ties = [delivery.copy_numbers[rows], delivery.row_hashes[rows], *key.ranks(rows)[::-1]]
        order[tied] = rows[np.lexsort([*ties, delivery.shapes.hashes[rows], places[rows]])]
    return order


def with_stable_id(table: Table, identifiers: Objects) -> Table:
    return table.extended(Table.of([STABLE_ID], {STABLE_ID.name: identifiers}, len(table)))
