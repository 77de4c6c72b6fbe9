"""A GeoPackage's spatial index, packed in one go.

GDAL's `CreateSpatialIndex` inserts the boxes one at a time, and shows no progress. Sorting them
into full nodes saves 5 to 7 CPU seconds on a million points, a fifth of the whole command. The
tables are described at https://www.sqlite.org/rtree.html#implementation_details
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from osgeo import ogr

from ...core.data.arrays import Floats, Ints, Objects, sort_order
from ...core.data.progress import checkpoint, chunks, in_parallel
from ...core.geometry.wkb import plain_points
from ...storage.connection import literal, quoted
from ..sql import query
from .arrow_batches import ArrowColumn, Batch

_CELL = np.dtype([("id", ">i8"), ("box", ">f4", 4)])  # west, east, south, north
_HEAD = np.dtype([("depth", ">u2"), ("count", ">u2")])
_ROOT = 1


class SpatialIndex:
    """The index of `layer`, a GDAL layer in the GeoPackage `dataset` that has no rows yet."""

    def __init__(self, dataset: Any, layer: Any) -> None:
        self._dataset, self._layer = dataset, layer
        self._name = f"rtree_{layer.GetName()}_{layer.GetGeometryColumn()}"

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Rows that are added within this block are not indexed until `fill` is called."""
        ours = f"tbl_name = {literal(self._layer.GetName())} AND name LIKE 'rtree%'"
        listing = f"SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND {ours}"  # nosec
        triggers = query(self._dataset, listing)
        for name, _ in triggers:
            query(self._dataset, f"DROP TRIGGER {quoted(name)}")
        yield
        for _, creation in triggers:
            query(self._dataset, creation)

    def fill(self, keys: Ints, wkb: Objects) -> None:
        """Index every row that has a geometry. `keys` and `wkb` are what was written."""
        xy = plain_points(wkb)
        keys, boxes = self._stored_boxes(len(keys)) if xy is None else (keys, xy.repeat(2, axis=1))
        checkpoint(0.03)
        located = ~np.isnan(boxes).any(axis=1)
        if not located.any():
            return
        nodes = quoted(f"{self._name}_node")
        size = query(self._dataset, f"SELECT length(data) FROM {nodes}")[0][0]  # nosec B608
        ids, boxes = keys[located], _rounded_outward(boxes[located])
        checkpoint(0.05)
        depth, free = 0, _ROOT + 1
        while depth == 0 or len(ids) > 1:
            cells, counts, node_of = _packed(ids, boxes, (size - _HEAD.itemsize) // _CELL.itemsize)
            checkpoint(0.0 if depth else 0.05)
            numbers = np.arange(free, free + len(cells)) if len(cells) > 1 else np.array([_ROOT])
            self._write_nodes(numbers, cells, counts, depth, size)
            self._write_links("parent" if depth else "rowid", ids, numbers[node_of])
            ids, boxes, depth, free = (
                numbers,
                _enclosing(cells, counts),
                depth + 1,
                free + len(cells),
            )

    def _stored_boxes(self, count: int) -> tuple[Ints, Floats]:
        """Each row's key, and its west, east, south and north, as GDAL stored `count` rows."""
        shape, key = quoted(self._layer.GetGeometryColumn()), quoted(self._layer.GetFIDColumn())
        sides = {f"b{n}": side for n, side in enumerate(["MinX", "MaxX", "MinY", "MaxY"])}
        edges = ", ".join(f"ST_{side}({shape}) AS {name}" for name, side in sides.items())
        rows = f"{quoted(self._layer.GetName())} WHERE NOT ST_IsEmpty({shape})"
        keys, boxes = [np.empty(0, np.int64)], [np.empty((0, 4))]
        with self._dataset.ExecuteSQL(f"SELECT {key}, {edges} FROM {rows}") as found:  # nosec B608
            for batch in found.GetArrowStreamAsNumPy():
                keys.append(next(iter(batch.values())).astype(np.int64))
                boxes.append(np.column_stack([np.ma.filled(batch[n], np.nan) for n in sides]))
                checkpoint(0.25 * len(keys[-1]) / count)
        return np.concatenate(keys), np.concatenate(boxes)

    def _write_nodes(self, numbers: Ints, cells: Any, counts: Ints, depth: int, size: int) -> None:
        layout: Any = {"names": ["head", "cells"], "formats": [_HEAD, (_CELL, cells.shape[1])]}
        # By way of a layer, since GDAL takes ten times as long to read these bytes as SQL.
        name = f"new_{self._name}"
        passage = self._dataset.CreateLayer(name, geom_type=ogr.wkbNone, options=["FID=nodeno"])
        passage.CreateField(ogr.FieldDefn("data", ogr.OFTBinary))
        for part in chunks(len(cells), 2000, share=0.0 if depth else 0.1):
            nodes: Any = np.zeros(len(cells[part]), layout | {"itemsize": size})
            nodes["cells"], nodes["head"]["count"] = cells[part], counts[part]
            nodes["head"]["depth"] = depth if len(cells) == 1 else 0
            null, starts = np.zeros(len(nodes), bool), np.arange(len(nodes) + 1, dtype=np.int64)
            columns = [
                ArrowColumn("nodeno", "l", null, [numbers[part].astype(np.int64)]),
                ArrowColumn("data", "Z", null, [starts * size, nodes.view(np.uint8)]),
            ]
            passage.WriteArrow(Batch(columns, len(nodes)), None, False, ["FID=nodeno"])
            self._insert("node", f"SELECT nodeno, data FROM {quoted(name)}")  # nosec B608
            query(self._dataset, f"DELETE FROM {quoted(name)}")  # nosec B608
        self._dataset.DeleteLayer(name)

    def _write_links(self, table: str, ids: Ints, nodes: Ints) -> None:
        order = sort_order(ids)

        def source(part: slice) -> str:
            own, theirs = ids[order[part]], nodes[order[part]]
            if own[-1] - own[0] > 2 * len(own):
                pairs = tuple(np.column_stack([own, theirs]).ravel().tolist())
                return "VALUES " + ("(%d,%d)," * len(own) % pairs)[:-1]
            # GDAL's time goes by the length of the text, so a run of numbers is left implied.
            run = np.zeros(own[-1] - own[0] + 1, np.int64)
            run[own - own[0]] = theirs
            listed = json.dumps(run.tolist(), separators=(",", ":"))
            return f"SELECT key + {own[0]}, value FROM json_each('{listed}') WHERE value"  # nosec B608

        for rows in in_parallel(source, len(ids), 50_000, share=0.0 if table == "parent" else 0.5):
            self._insert(table, rows)

    def _insert(self, table: str, rows: str) -> None:
        query(self._dataset, f"REPLACE INTO {quoted(f'{self._name}_{table}')} {rows}")


def _rounded_outward(boxes: Floats) -> Any:
    """To the index's single precision, so that no box loses an edge."""
    with np.errstate(over="ignore"):
        near = boxes.astype(np.float32)
    outward = np.array([-np.inf, np.inf] * 2, np.float32)
    return np.where(
        np.where(outward > 0, near < boxes, near > boxes), np.nextafter(near, outward), near
    )


def _packed(ids: Ints, boxes: Any, capacity: int) -> tuple[Any, Ints, Ints]:
    """Sort-tile-recursive packing: each node's cells, how many it uses, and each box's node."""
    nodes = -(-len(ids) // capacity)
    strip = int(np.ceil(np.sqrt(nodes))) * capacity
    order = sort_order(boxes[:, 0])
    for rows in chunks(len(ids), strip):
        order[rows] = order[rows][np.argsort(boxes[order[rows], 2])]
    cells, node_of = np.zeros(nodes * capacity, _CELL), np.empty(len(ids), np.int64)
    for rows in chunks(len(ids)):
        cells["id"][rows], cells["box"][rows] = ids[order[rows]], boxes[order[rows]]
        node_of[order[rows]] = np.arange(rows.start, rows.stop) // capacity
    return cells.reshape(nodes, capacity), np.bincount(node_of), node_of


def _enclosing(cells: Any, counts: Ints) -> Any:
    boxes = cells["box"].reshape(-1, 4)[: counts.sum()].astype(np.float32)
    starts = np.cumsum(counts) - counts
    lowest, highest = np.minimum.reduceat(boxes, starts), np.maximum.reduceat(boxes, starts)
    return np.where([True, False] * 2, lowest, highest)
