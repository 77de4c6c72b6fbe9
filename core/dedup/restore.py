"""Putting a deduplicated layer back as it was delivered."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.arrays import Ints
from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import chunks
from ..data.table import Column, Kind, Table, stacked
from ..geometry.reprojector import Reprojector, in_crs
from . import replaced_values
from .columns import ABSORBED_FIELDS, OUTPUT_FIELDS, SURVIVOR_SIDE, UNIQUE

_SAME_RUN = "Give the OUTPUT, ABSORBED and MATCHES of one run, whole and unedited."


def restore(output: Table, absorbed: Table, matches: Table, reprojector: Reprojector) -> Table:
    """The rows of `OUTPUT` as they came, then the absorbed; or in the order of their row key."""
    status = output.require(field.name for field in OUTPUT_FIELDS)[0]
    survivor_ids = absorbed["survivor_id"].text.values()
    named, losses = (c.text.values() for c in matches.require(["survivor_id", "replaced"]))
    if sorted(named) != sorted(survivor_ids):
        raise _mismatch(
            f"ABSORBED ({len(absorbed):,} rows) and MATCHES ({len(matches):,} rows) do not tell "
            "of the same merges"
        )
    merged = status.text.values() != UNIQUE
    side = matches.find(SURVIVOR_SIDE.name)
    if merged.sum() < len(set(named if side is None else named[side.text.blank])):
        raise _mismatch("INPUT holds fewer survivors than MATCHES names")

    for field in ABSORBED_FIELDS[: 1 if side is None else 2]:
        absorbed = _without(field.name, absorbed, output)
    output = _only(output, absorbed)
    try:
        output = _unmerged(output, np.flatnonzero(merged), _losses(named, losses), reprojector)
    except (ValueError, TypeError) as error:
        raise _mismatch(
            'A "replaced" value of MATCHES was edited, or cut short as a shapefile cuts long text'
        ) from error
    if output.geometry is not None and absorbed.geometry is not None:
        absorbed = replace(
            absorbed, geometry=in_crs(absorbed.geometry, output.geometry.crs, reprojector)
        )
    whole = stacked([output, absorbed])
    for column in whole.columns:
        if column.field.row_key and len(column.text.distinct) == len(whole):
            return whole.take(np.argsort(column.ranks()))
    return whole


def _mismatch(what: str) -> FeatureIdentityError:
    return FeatureIdentityError("RESTORE_MISMATCH", f"{what}. {_SAME_RUN}")


def _set_aside(name: str, table: Table, own_names: set[str]) -> Column | None:
    """The source column that gave way to one of ours, as `Table.extended` renamed it."""
    name = f"src_{name}"
    while name.casefold() in own_names:
        name = f"src_{name}"
    return table.find(name)


def _without(name: str, absorbed: Table, output: Table) -> Table:
    """`ABSORBED` without our column `name`, and with the source's own of that name back."""
    ours = absorbed[name]
    namesake, aside = output.find(ours.name), None
    if namesake is not None:
        aside = _set_aside(ours.name, absorbed, {name.casefold() for name in output.names})
    columns = (
        column.renamed(namesake.name) if namesake is not None and column is aside else column
        for column in absorbed.columns
        if column is not ours
    )
    return replace(absorbed, columns=tuple(columns))


def _only(output: Table, source: Table) -> Table:
    """`OUTPUT` with just the source's fields, under their own names."""
    taken = {name.casefold() for name in source.names}
    columns = {}
    for name in sorted(source.content.names, key=len):
        aside = _set_aside(name, output, taken)
        columns[name] = output[name] if aside is None else aside.renamed(name)
        if aside is not None:
            taken.add(aside.name.casefold())
    keys = [column for column in output.columns if column.field.row_key]
    columns |= {column.name: column for column in keys}
    order = dict.fromkeys(name for name in [*source.names, *columns] if name in columns)
    return replace(output, columns=tuple(columns[name] for name in order))


def _losses(survivor_ids: np.ndarray, texts: np.ndarray) -> dict[str, dict[str, Any]]:
    """By survivor, all that its merges overwrote."""
    losses: dict[str, dict[str, Any]] = defaultdict(dict)
    changed = np.flatnonzero((texts != "{}") & (texts != ""))
    for part in chunks(len(changed)):
        for name, text in zip(survivor_ids[changed[part]], texts[changed[part]], strict=True):
            lost = dict(json.loads(text))
            values = losses[name].get(replaced_values.ATTRIBUTES, {}) | lost.get(
                replaced_values.ATTRIBUTES, {}
            )
            losses[name] |= lost | {replaced_values.ATTRIBUTES: values}
    return losses


def _unmerged(
    output: Table, rows: Ints, losses: dict[str, dict[str, Any]], reprojector: Reprojector
) -> Table:
    if not losses:
        return output
    places = _find_survivors(output, rows, losses, reprojector)
    cells: dict[Column, dict[int, Any]] = defaultdict(dict)
    shapes = {}
    columns_named = {
        name: output[name]
        for name in set().union(*(lost[replaced_values.ATTRIBUTES] for lost in losses.values()))
    }
    for name, lost in losses.items():
        for field, value in lost[replaced_values.ATTRIBUTES].items():
            column = columns_named[field]
            cells[column][places[name]] = replaced_values.from_json(value, column.field.kind)
        if replaced_values.GEOMETRY in lost:
            shapes[places[name]] = replaced_values.from_json(
                lost[replaced_values.GEOMETRY], Kind.BINARY
            )

    columns = tuple(_with_cells(c, cells[c]) if c in cells else c for c in output.columns)
    geometry = output.geometry
    if geometry is not None:
        geometry = replace(geometry, wkb=geometry.wkb.copy())
        geometry.wkb[list(shapes)] = np.fromiter(shapes.values(), object)
    return Table(columns, geometry, output.name)


def _find_survivors(
    output: Table, rows: Ints, losses: dict[str, dict[str, Any]], reprojector: Reprojector
) -> dict[str, int]:
    first = next(iter(losses.values()))
    if identifier := first.get(replaced_values.IDENTIFIER):
        names = output[identifier].text.values(rows)
    else:
        names = replaced_values.merged_hashes(
            output.take(rows), first.get(replaced_values.HASHED, []), reprojector
        )
    rows_by_name = defaultdict(list)
    for name, row in zip(names, rows.tolist(), strict=True):
        rows_by_name[name].append(row)
    places = {}
    for name, lost in losses.items():
        if found := rows_by_name[lost.get(replaced_values.MERGED_HASH, name)]:
            places[name] = found.pop()
    if missing := sorted(set(losses) - set(places)):
        raise _mismatch(
            f"INPUT does not hold the survivors {some_of(missing)} as the run left them"
        )
    return places


def _with_cells(column: Column, cells: dict[int, Any]) -> Column:
    patch = Column.of(column.field, cells.values())
    values, null = column.values.copy(), column.null.copy()
    values[list(cells)], null[list(cells)] = patch.values, patch.null
    return Column(column.field, values, null)
