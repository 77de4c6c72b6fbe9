"""Which record of a group survives: the rule's `survivor` steps, as a total order."""

import numpy as np
import shapely

from ..data.arrays import Ints, Objects, factorize, objects
from ..data.errors import some_of
from ..data.progress import checkpoint, warn
from ..data.table import Table
from ..review.cases import REFERENCE
from ..rules.normalizers import casefold, normalized
from ..rules.rule import (
    COMPLETENESS,
    COMPUTED,
    CONTENT_HASH,
    HAS_GEOMETRY,
    MEASURES,
    Preference,
    Rule,
)
from .records import Records

_MEASURES = dict(
    zip(MEASURES, (shapely.area, shapely.length, shapely.get_num_coordinates), strict=True)
)


def ranks(records: Records, rule: Rule, rows: Ints) -> Ints:
    """The place of each of these distinct rows among them. The lowest survives."""
    places = records.reference_ranks(rows)
    for step in rule.survivor:
        places, distinct = factorize(
            places * np.int64(2**32) + _step_ranks(records, rule, step, rows)
        )
        if len(distinct) == len(rows):
            break
    return places


def survivors_of(records: Records, rule: Rule, rows: Ints, groups: Ints) -> Ints:
    """For each of these rows, the best-ranked row of its group."""
    codes, distinct = factorize(groups)
    places = ranks(records, rule, rows)
    best = np.full(len(distinct), len(rows), places.dtype)
    np.minimum.at(best, codes, places)
    by_place = np.empty_like(rows)
    by_place[places] = rows
    return by_place[best[codes]]


def deciding_steps(records: Records, rule: Rule, winners: Ints, losers: Ints) -> Objects:
    """The name of the first step that tells each pair apart."""
    both = np.concatenate([winners, losers])
    differs = [
        np.not_equal(*np.split(_step_ranks(records, rule, s, both), 2)) for s in rule.survivor
    ]
    names = objects([REFERENCE, *(step.prefer for step in rule.survivor)])
    return names[np.argmax([records.is_reference[winners], *differs], axis=0)]


def _step_ranks(records: Records, rule: Rule, step: Preference, rows: Ints) -> Ints:
    """Lower is better. Blanks come last in both directions."""
    checkpoint()
    if step.prefer == CONTENT_HASH:
        values = records.hash_ranks(rows)
    elif step.prefer == HAS_GEOMETRY:
        values = records.delivery.shapes.usable[rows].astype(np.int32)
    elif step.prefer == COMPLETENESS:
        values = np.zeros(len(rows), np.int32)
        for column in {
            c.name: c for c in records.table.require(rule.fields_read(records.table))
        }.values():
            values = values + (column.text.codes[rows] >= 0)
    elif step.ranking:
        ranked = normalized(records.table[step.prefer].take(rows), ["casefold"])
        listed = {casefold(value): place for place, value in enumerate(step.ranking)}
        places = [listed.get(value, len(listed)) for value in ranked.distinct]
        values = np.array([*places, -1])[ranked.codes]
    elif step.prefer not in rule.fields_read(records.table):
        shapes = records.delivery.shapes
        # Rounded, so that shapes of one size tie wherever they lie.
        sizes = _MEASURES[step.prefer](shapes.geometries[rows]).round(6)
        values = np.where(shapes.usable[rows], factorize(sizes)[0], -1)
    else:
        values = records.field_ranks(step.prefer, rows)
    top = int(values.max(initial=0))
    return np.where(values < 0, top + 1, top - values if step.order == "desc" else values)


def warn_of_misleading_steps(table: Table, rule: Rule) -> None:
    """Of a step that does not read the field that it seems to, or that decides nothing."""
    for step in rule.survivor:
        column = table.find(step.prefer)
        if column is None:
            continue
        if step.prefer in COMPUTED:
            warn(
                f'The survivor step "{step.prefer}" is computed, and does not read the layer\'s '
                "field of that name. To rank by that field, rename it."
            )
        elif step.ranking:
            found = normalized(column, ["casefold"]).distinct
            if len(found) and not {*map(casefold, step.ranking)} & {*found}:
                warn(
                    f'The ranking of "{column.name}" decides nothing: it lists none of the '
                    f"field's values, which are {some_of(sorted(column.text.distinct))}."
                )
