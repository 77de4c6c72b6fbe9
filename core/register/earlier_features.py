"""Features as they were in earlier vintages, read in a few queries however many those are."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from .history import History, Layer, Vintage, up_to


def key_eras(history: History) -> Iterator[tuple[Vintage, ...]]:
    """The register's `eras`, cut wherever the source's key changes.

    A vintage whose key is the file's own row number stands alone, since only it has those numbers.
    """
    for era in history.eras:
        for _, alike in groupby(era, lambda each: (each.key_fields, each.previous_key_fields)):
            same = tuple(alike)
            named = same[0].key_fields
            renames = same[0].previous_key_fields not in ((), named)
            if renames or history.names_row_key(same[0], named):
                yield from ((each,) for each in same)
            else:
                yield same


def features_at(history: History, positions: Mapping[str, int]) -> list[tuple[Vintage, Layer]]:
    """Each of these features as the vintage at its position shows it.

    They come in layers, each beside a vintage that has the same fields and key.
    """
    found = []
    for era in key_eras(history) if positions else ():
        first, last = era[0].position, era[-1].position
        if ids := [name for name, position in positions.items() if first <= position <= last]:
            versions = history.versions(era, ids)
            wanted = np.array([positions[name] for name in versions.layer.ids], int)
            shown = (versions.first <= wanted) & (wanted <= versions.last)
            found.append((era[-1], versions.layer.take(shown)))
    return found


def features_for(history: History, positions: Mapping[str, int], later: Vintage) -> list[Layer]:
    """As `features_at`, with their key under the field names that it has in a `later` vintage."""
    since = up_to(history, later)
    return [
        _with_key(layer, since[then.position :], later.key_fields)
        for then, layer in features_at(history, positions)
    ]


def last_features(history: History, ids: Collection[str], vintage: Vintage) -> list[Layer]:
    """As `features_for`, each as it last was up to this vintage."""
    return features_for(history, history.last_shown(ids, vintage), vintage)


def _with_key(layer: Layer, since: Sequence[Vintage], key_fields: tuple[str, ...]) -> Layer:
    """Follow the key back through the vintages `since`, in which the source may have renamed it."""
    names = key_fields
    for vintage in reversed(since):
        if names == vintage.key_fields and len(vintage.previous_key_fields) == len(names):
            names = vintage.previous_key_fields
    if names == key_fields or any(layer.table.find(name) is None for name in names):
        return layer
    renamed = (
        replace(column, field=replace(column.field, name=name, row_key=False))
        for column, name in zip(layer.table.require(names), key_fields, strict=True)
    )
    others = (column for column in layer.table.columns if column.name not in key_fields)
    return Layer(replace(layer.table, columns=(*others, *renamed)), layer.ids)
