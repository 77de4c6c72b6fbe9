"""A crosswalk that leads from several vintages, for a table of several years."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..data.arrays import Ints
from ..data.errors import FeatureIdentityError, some_of
from ..data.table import Column, Table
from .read import Links

Reader = Callable[[Table, Column], tuple[Links, Ints]]


def read_steps(
    crosswalk: Table,
    identifier: Column,
    vintage: Column | None,
    others: Sequence[Column],
    read: Reader,
) -> tuple[Links, Ints]:
    """What `read` gives, with each row of the table led along the links of its own `vintage`.

    `others` are the table's remaining columns, of which one may be the vintage that was not named.
    """
    starts, ends = (_labels(crosswalk.find(name)) for name in ("from_vintage", "to_vintage"))
    if len(ends) > 1:
        raise FeatureIdentityError(
            "CROSSWALK_INVALID",
            f"CROSSWALK holds several steps: its to_vintage is {some_of(ends)}. Compose the "
            "crosswalk to the one vintage that you need, and give that.",
        )
    if vintage is None:
        if len(starts) > 1:
            fitting = [c.name for c in others if (own := _labels(c)) and set(own) <= set(starts)]
            raise FeatureIdentityError(
                "CROSSWALK_INVALID",
                f"CROSSWALK holds several steps: its from_vintage is {some_of(starts)}. Name the "
                "field of INPUT that says which vintage each row is of as VINTAGE_FIELD"
                + f", such as {some_of(fitting)}" * bool(fitting)
                + ". Or compose the crosswalk from one vintage.",
            )
        return read(crosswalk, identifier)
    wanted = _labels(vintage.take(~identifier.text.blank))
    if not starts:
        raise FeatureIdentityError(
            "FIELD_MISSING",
            'VINTAGE_FIELD needs a crosswalk with a "from_vintage": run composecrosswalk with '
            "FROM_VINTAGE empty. If all the years have the same boundaries, use GROUP_FIELDS.",
        )
    if not wanted or (unknown := sorted(set(wanted) - set(starts))):
        raise FeatureIdentityError(
            "CODES_NOT_FOUND",
            f'"{vintage.name}" of INPUT has {some_of(unknown) if wanted else "no value"}, but '
            f"CROSSWALK leads only from {some_of(starts, most=30)}. Run composecrosswalk with "
            "FROM_VINTAGE empty. If a year has no vintage of its own, add a field that names the "
            "vintage whose boundaries it has, and give that as VINTAGE_FIELD.",
        )
    steps, places, known = [], np.full(len(identifier), -1), 0
    of_links, of_rows = crosswalk["from_vintage"].text.values(), vintage.text.values()
    for label in wanted:
        rows = of_rows == label
        links, found = read(crosswalk.take(of_links == label), identifier.take(rows))
        part_of = np.where(links.part_of < 0, -1, links.part_of + known)
        steps.append(replace(links, predecessor=links.predecessor + known, part_of=part_of))
        places[rows] = np.where(found < 0, -1, found + known)
        known += len(links.predecessors)
    return _joined(steps), places


def _labels(column: Column | None) -> list[str]:
    return [] if column is None else sorted(column.text.distinct)


def _joined(steps: Sequence[Links]) -> Links:
    """The steps share their successors. A code is a predecessor once in each."""
    successors = np.unique(np.concatenate([step.successors for step in steps]))
    steps = [
        replace(
            step,
            successor=np.append(np.searchsorted(successors, step.successors), -1)[step.successor],
        )
        for step in steps
    ]
    joined: dict[str, Any] = {}
    for name in (field.name for field in fields(Links)):
        parts = [getattr(step, name) for step in steps]
        if all(isinstance(part, np.ndarray) for part in parts):
            joined[name] = np.concatenate(parts)
        elif any(part is None for part in parts):
            joined[name] = None
    joined["successors"] = successors
    return replace(steps[0], **joined)
