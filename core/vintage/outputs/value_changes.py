"""`VALUE_CHANGES`: which values of the lasting features changed, from what to what."""

from dataclasses import dataclass

import numpy as np

from ...data.arrays import Floats, Ints, Objects, objects, sort_order
from ...data.progress import checkpoint
from ...data.table import Column, Table
from ...data.text import apply, as_text
from ...geometry.reprojector import Reprojector
from ..features import Features
from ..settings.options import MatchOptions
from .changed_fields import differing, shared_fields
from .columns import DIRECTION, HEIGHT, VALUE_CHANGES_FIELDS
from .kept_fields import KeptFields
from .result import MatchResult
from .shape_edits import changed_heights, is_reversed


@dataclass(frozen=True, eq=False)
class _Changes:
    """Those of one field, between the features `old[i]` and `new[i]`. A blank value is None."""

    field: str
    old: Ints
    new: Ints
    before: Objects
    after: Objects


def value_changes(result: MatchResult, kept: KeptFields | None, reprojector: Reprojector) -> Table:
    """Sorted by feature, from west to east, and then by field."""
    features, (old, new) = result.events.features, result.events.kept_pairs()
    found = [*_of_shapes(features, old, new, reprojector)]
    for was, now in _compared(features, result.measure.options):
        found.append(_of_field(was, now, old, new, features.rows[old], features.rows[new]))
        checkpoint()
    if kept:
        found += [_passed_over(column, kept, features) for column in kept.columns]
    found.sort(key=lambda changes: changes.field.casefold())

    field = np.repeat(np.arange(len(found)), [len(changes.old) for changes in found])
    old, new, before, after = (
        np.concatenate([getattr(changes, name) for changes in found])
        for name in ("old", "new", "before", "after")
    )
    order = sort_order(new, field, old)
    values = {
        "stable_id": result.stable_ids[new[order]],
        "field": objects(changes.field for changes in found)[field[order]],
        "old_value": before[order],
        "new_value": after[order],
        "event": result.events.names(old[order]),
        "previous_id": result.stable_ids[old[order]],
    }
    return Table.of(VALUE_CHANGES_FIELDS, values, len(order))


def _compared(features: Features, options: MatchOptions) -> list[tuple[Column, Column]]:
    previous, current = features.previous.delivery.table, features.current.delivery.table
    if names := options.compare_fields:
        return list(zip(previous.require(names), current.require(names), strict=True))
    return [
        (old, new)
        for old, new in shared_fields(previous, current, options)
        if new.name not in features.made_anew
    ]


def _of_field(
    before: Column, after: Column, old: Ints, new: Ints, old_rows: Ints, new_rows: Ints
) -> _Changes:
    changed = differing(before, after, old_rows, new_rows)
    was, now = (
        before.text.values(old_rows[changed], None),
        after.text.values(new_rows[changed], None),
    )
    return _Changes(after.name, old[changed], new[changed], was, now)


def _passed_over(column: Column, kept: KeptFields, features: Features) -> _Changes:
    """The values of smaller parents that differ from the one which their successor took."""
    lost, heir = kept.passed_over
    filled = ~column.text.blank[features.rows[lost]]
    lost, heir = lost[filled], heir[filled]
    rows = features.rows[lost], features.rows[kept.parent[heir]]
    return _of_field(column, column, lost, heir, *rows)


def _of_shapes(
    features: Features, old: Ints, new: Ints, reprojector: Reprojector
) -> tuple[_Changes, _Changes]:
    redrawn = features.shape_hashes[old] != features.shape_hashes[new]
    old, new = old[redrawn], new[redrawn]
    sides = (features.previous.delivery, old), (features.current.delivery, new)

    are_lines = [layer.shapes.dimension[features.rows[ends]] == 1 for layer, ends in sides]
    turned = np.flatnonzero(are_lines[0] & are_lines[1])
    if len(turned):
        turned = turned[
            is_reversed(features.geometries[old[turned]], features.geometries[new[turned]])
        ]
    words = (np.full(len(turned), word, object) for word in ("forward", "reversed"))

    given = (
        np.full(len(ends), None)
        if layer.table.geometry is None
        else layer.table.geometry.wkb[features.rows[ends]]
        for layer, ends in sides
    )
    rows, before, after = changed_heights(next(given), next(given), reprojector)
    return (
        _Changes(DIRECTION, old[turned], new[turned], *words),
        _Changes(HEIGHT, old[rows], new[rows], _spelt(before), _spelt(after)),
    )


def _spelt(heights: Floats) -> Objects:
    return apply(as_text, heights.round(4))
