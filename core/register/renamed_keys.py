"""The key of features from an earlier vintage, where the source has renamed its fields since."""

from dataclasses import replace

from .history import History, Layer, Vintage, up_to


def with_later_key(history: History, then: Vintage, later: Vintage, layer: Layer) -> Layer:
    """`layer` holds features of `then`. Their key gets the field names that it has in `later`."""
    names = later.key_fields
    for vintage in reversed(up_to(history, later)[len(up_to(history, then)) :]):
        if names == vintage.key_fields and len(vintage.previous_key_fields) == len(names):
            names = vintage.previous_key_fields
    if names == later.key_fields or any(layer.table.find(name) is None for name in names):
        return layer
    renamed = (
        replace(column, field=replace(column.field, name=name, row_key=False))
        for column, name in zip(layer.table.require(names), later.key_fields, strict=True)
    )
    others = (column for column in layer.table.columns if column.name not in later.key_fields)
    return Layer(replace(layer.table, columns=(*others, *renamed)), layer.ids)
