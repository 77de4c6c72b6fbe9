"""Recognising a delivery's rows by what they hold."""

import numpy as np

from ..data.arrays import Hashes
from ..data.digest import attribute_hashes, labels, mix
from ..data.progress import phase
from ..data.table import Column, Table
from ..geometry.reprojector import Reprojector
from ..geometry.shapes import parse
from ..review.cases import CURRENT
from ..review.decisions import Decisions
from .history import among


def row_hashes(table: Table, reprojector: Reprojector) -> Hashes:
    """A hash for each row that is the same in any file format."""
    hashes = attribute_hashes(table.content.columns, len(table))
    if table.geometry is None:
        return hashes
    with phase(0.0):
        return hashes + mix(parse(table.geometry, reprojector).hashes)


def was_reviewed_without(
    ids: Column, current: Table, decisions: Decisions, reprojector: Reprojector
) -> bool:
    """Whether the decisions come from a match that did not take `ids` for the identifiers.

    Such a match calls a row of the delivery by its `content_hash`, though it has a value there.
    """
    names = {row.member_id for row in decisions.given_rows if row.side == CURRENT}
    names.difference_update(ids.text.distinct)
    if not names:
        return False
    filled = labels("h", row_hashes(current, reprojector)[np.flatnonzero(~ids.text.blank)])
    return bool(among(filled, {name.partition("-")[0] for name in names}).any())
