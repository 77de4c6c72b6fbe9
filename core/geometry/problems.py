"""The `PROBLEMS` output: rows whose geometry could not be compared as it came."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..data.arrays import Ints, Objects, objects
from ..data.table import Field, Table

if TYPE_CHECKING:
    from .delivery import Delivery

MESSAGES = {
    "GEOMETRY_NULL": "The feature has no geometry.",
    "GEOMETRY_EMPTY": "The geometry is empty.",
    "GEOMETRY_INVALID": "The geometry is invalid. A repaired copy was compared.",
    "GEOMETRY_COLLAPSED": "The geometry is invalid, and has no area or length once repaired.",
    "GEOMETRY_UNREADABLE": "The geometry is malformed, and could not be repaired.",
    "GEOMETRY_UNPROJECTABLE": "The coordinates cannot be reprojected. Check the layer's CRS.",
    "GEOMETRY_PLACEHOLDER": "The point lies at 0, 0, which stands for no location.",
    "GEOMETRY_OTHER_KIND": "The geometry is of another kind than the rest, and was not compared.",
}
PROBLEM_FIELDS = (
    Field("code", meaning="What is wrong, as a stable code"),
    Field("message", meaning="The same in plain words"),
    Field("member_id", meaning="The row's identifier, else its `content_hash`"),
    Field("side", meaning="For vintages, `previous` or `current`"),
)


def problems_table(
    delivery: "Delivery", member_ids: Callable[[Ints], Objects], side: str | None = None
) -> Table:
    """The rows at fault, with their own geometry and attributes, sorted by `member_id`.

    `member_ids` gives that for row numbers of the delivery. `side` fills the column of its name.
    """
    rows = np.flatnonzero(np.not_equal(delivery.shapes.problems, np.array(None)))
    ids = member_ids(rows)
    order = np.argsort(ids)
    codes = delivery.shapes.problems[rows[order]]
    values = {
        "code": codes,
        "message": objects(MESSAGES[code] for code in codes),
        "member_id": ids[order],
        "side": side,
    }
    ours = Table.of(PROBLEM_FIELDS, values, len(rows))
    return delivery.table.content.take(rows[order]).extended(ours, first=True)
