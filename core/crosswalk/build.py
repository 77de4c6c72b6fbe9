"""A crosswalk of ground, between any two layers of polygons, or of lines."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from ..data.arrays import Floats, Mask, Objects, objects
from ..data.digest import canonical_json, run_id
from ..data.errors import FeatureIdentityError, some_of
from ..data.outcome import Outcome
from ..data.progress import phase, warn
from ..data.table import Geometry, Table, stacked
from ..geometry import wkb
from ..geometry.delivery import Delivery, prepare, require_identifier
from ..geometry.problems import problems_table
from ..geometry.reprojector import Reprojector, in_crs
from ..geometry.shapes import UNUSABLE
from ..vintage.features import of_one_kind
from .build_lines import link_lines
from .columns import (
    BUILD_REPORT_FIELDS,
    BY_AREA,
    BY_WEIGHT_LAYER,
    GROUND_FIELDS,
    SAME_GROUND,
)
from .weight_layer import amounts_of, weigh
from .zone_overlay import Pieces, Targets

_SIDES = ("source", "target", "weight")
_LINE_TYPES = (wkb.LINE, wkb.MULTI_LINE, wkb.ARC, wkb.COMPOUND_CURVE, wkb.MULTI_CURVE)


@dataclass(frozen=True)
class BuildOptions:
    """The parameters of `buildcrosswalk`, in lower case."""

    source_id_field: str
    target_id_field: str
    crs: str | None = None
    weight_field: str | None = None
    min_share: float = 0.0
    match_distance: float | None = None  # for lines. None is worked out from the layers


def build_crosswalk(
    source: Table,
    target: Table,
    options: BuildOptions,
    reprojector: Reprojector,
    weight_layer: Table | None = None,
) -> Outcome:
    """The tables CROSSWALK, PROBLEMS and REPORT. Rows are sorted by source, then by target."""
    values = _check(options, weight_layer)
    source, old = _by_code(source, options.source_id_field)
    target, new = _by_code(target, options.target_id_field)
    if _holds_lines(source) and _holds_lines(target):
        return _between_lines((source, target), (old, new), options, reprojector, weight_layer)
    with phase(0.2, "Preparing geometry"):
        tables = [source, target, *([] if weight_layer is None else [weight_layer])]
        working_crs, prepared = prepare(tables, options.crs, reprojector, areas_only=True)
        layers = dict(zip(_SIDES, map(_checked_kind, prepared, _SIDES), strict=False))
    sources, polygons = (_polygons(layers[side]) for side in _SIDES[:2])

    with phase(0.8 if weight_layer is None else 0.4, "Overlaying"):
        with phase(0.3):
            targets = Targets(polygons)
        with phase(0.7):
            pieces = targets.pieces_of(sources)
    amounts = np.zeros(len(pieces.area))
    if weight_layer is not None:
        with phase(0.4, "Weighing"):
            amounts = weigh(layers["weight"], values, sources, targets, pieces)

    # A source with no weight in it is shared by area. One with no area is wholly outside.
    weighted = np.bincount(pieces.polygon, amounts)[pieces.polygon] > 0
    by_area = np.nan_to_num(_shares(pieces.counted, pieces), nan=1.0)
    exact = np.where(weighted, _shares(amounts, pieces), by_area)
    sliver = _slivers(np.maximum(exact, by_area) < options.min_share, exact, pieces)
    weight = _shares(np.where(sliver, 0, exact), pieces)

    outside = pieces.target == pieces.outside
    new_to_old = pieces.area / np.append(shapely.area(polygons), np.nan)[pieces.target]
    columns = {
        "predecessor_id": old[pieces.polygon],
        "successor_id": np.append(new, objects([""]))[pieces.target],
        "old_to_new": np.minimum(pieces.area / shapely.area(sources)[pieces.polygon], 1),
        "new_to_old": np.minimum(new_to_old, 1),
        "weight": weight,
        "weighted_by": objects([BY_AREA, BY_WEIGHT_LAYER])[weighted.astype(int)],
    }
    crosswalk = Table.of(GROUND_FIELDS, columns, len(weight)).take(~sliver)

    covered, kept, received = (
        np.bincount(pieces.target[~outside], values[~outside], len(targets))
        for values in (new_to_old, new_to_old * ~sliver, weight)
    )
    found = {
        "OUTSIDE_COUNT": old[pieces.polygon[outside & ~sliver]],
        "UNCOVERED_COUNT": new[covered < SAME_GROUND],
        "OVERLAPPING_COUNT": new[targets.overlapping],
        "FALLBACK_COUNT": old[np.unique(pieces.polygon[~weighted & (weight_layer is not None)])],
    }
    size = pieces.counted if not weighted.any() else amounts
    size = np.bincount(pieces.polygon, size)[pieces.polygon] / (size.sum() or 1)
    shares = {
        "outside_share": float((size * weight)[outside].sum()),
        "sliver_share": float((size * exact)[sliver].sum()),
        "largest_sliver_share": float(np.bincount(pieces.polygon, exact * sliver).max()),
    }
    problems = _problems(layers, {"source": old, "target": new}, reprojector)
    others = {
        "twice": new[covered > 2 - SAME_GROUND],
        "weightless": new[(kept > 0) & (received == 0)],
        "emptied": new[(covered > 0) & (kept == 0)],
    }
    _warn_of(found | others, shares["outside_share"], len(problems))
    counts = {
        "SOURCE_COUNT": len(source),
        "TARGET_COUNT": len(target),
        "LINK_COUNT": len(crosswalk),
        **{name: len(codes) for name, codes in found.items()},
        "SLIVER_COUNT": int(sliver.sum()),
        "PROBLEM_COUNT": len(problems),
    }
    return _outcome(crosswalk, problems, counts, shares, layers, working_crs.crs, options)


def _holds_lines(layer: Table) -> bool:
    """Whether most of its geometries are lines, straight or curved."""
    shapes = objects([]) if layer.geometry is None else layer.geometry.wkb
    types = wkb.type_codes(shapes[~wkb.is_null(shapes)]) % 1000
    return bool(2 * np.isin(types, _LINE_TYPES).sum() > len(types))


def _between_lines(
    tables: tuple[Table, Table],
    codes: tuple[Objects, Objects],
    options: BuildOptions,
    reprojector: Reprojector,
    weight_layer: Table | None,
) -> Outcome:
    if weight_layer is not None:
        raise FeatureIdentityError(
            "PARAMETER_INVALID", "Lines are weighted by their length. Leave WEIGHT_LAYER empty."
        )
    with phase(0.2, "Preparing geometry"):
        working_crs, prepared = prepare(tables, options.crs, reprojector)
        source, target = (of_one_kind(layer, 1) for layer in prepared)
    with phase(0.8, "Following the lines"):
        links = link_lines((source, target), codes, options.match_distance, options.min_share)
    layers = {"source": source, "target": target}
    problems = _problems(layers, dict(zip(layers, codes, strict=True)), reprojector)
    _warn_of({}, 0.0, len(problems))
    counts = {"SOURCE_COUNT": len(source), "TARGET_COUNT": len(target), **links.counts}
    counts |= {"LINK_COUNT": len(links.crosswalk), "PROBLEM_COUNT": len(problems)}
    used = replace(options, match_distance=links.distance)
    return _outcome(links.crosswalk, problems, counts, links.shares, layers, working_crs.crs, used)


def _outcome(
    crosswalk: Table,
    problems: Table,
    counts: dict[str, int],
    shares: dict[str, float],
    layers: dict[str, Delivery],
    crs: str,
    options: BuildOptions,
) -> Outcome:
    named = options.source_id_field, options.target_id_field, options.weight_field
    digests = {
        side: layer.digest([field] if field else [])
        for (side, layer), field in zip(layers.items(), named, strict=False)
    }
    parameters = {name.upper(): value for name, value in vars(options).items()}
    report = {
        "run_id": run_id("", digests, crs, parameters),
        **{name.lower(): count for name, count in counts.items()},
        **shares,
        "input_digests": canonical_json(digests),
        "crs": crs,
        "parameters": canonical_json(parameters),
    }
    builders = {
        "CROSSWALK": lambda: crosswalk,
        "PROBLEMS": lambda: problems,
        "REPORT": lambda: Table.of(BUILD_REPORT_FIELDS, report, 1),
    }
    return Outcome(str(report["run_id"]), counts, builders)


def _check(options: BuildOptions, weight_layer: Table | None) -> Floats | None:
    """Refuses what can be refused before the overlay. Gives the weight of each feature."""
    if not 0 <= options.min_share < 1:
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f"MIN_SHARE is {options.min_share:g}. Give a share from 0 to under 1: 0.01 for 1%.",
        )
    if not options.weight_field:
        return None
    if weight_layer is None:
        raise FeatureIdentityError(
            "PARAMETER_INVALID", "WEIGHT_FIELD is a field of WEIGHT_LAYER. Give that layer too."
        )
    return amounts_of(weight_layer[options.weight_field], "WEIGHT_LAYER")


def _by_code(layer: Table, field: str) -> tuple[Table, Objects]:
    """The layer sorted by its codes, so that row order changes no sum, and those codes."""
    remedy = f'Give each zone of "{layer.name}" one row and a code: dissolve it by that field.'
    require_identifier(layer[field], remedy)
    order = np.argsort(layer[field].text.ranks())
    return layer.take(order), layer[field].text.values(order)


def _checked_kind(layer: Delivery, side: str) -> Delivery:
    """Zones are polygons, and weights are of their commonest kind. Others are problems."""
    shapes = layer.shapes
    counts = np.bincount(shapes.dimension[shapes.usable], minlength=3)
    kind = int(counts.argmax()) if side == "weight" else 2
    if not counts[kind]:
        needed = "points, lines or polygons" if side == "weight" else "polygons"
        raise FeatureIdentityError(
            "GEOMETRY_KINDS_DIFFER",
            f'The {side} layer "{layer.table.name}" has no usable {needed}, and a crosswalk of '
            "ground needs them. Give two layers of polygons or two of lines, and check their CRS.",
        )
    return of_one_kind(layer, kind)


def _polygons(layer: Delivery) -> Objects:
    return np.where(layer.shapes.dimension == UNUSABLE, np.array(None), layer.shapes.geometries)


def _shares(amounts: Floats, pieces: Pieces) -> Floats:
    """Each piece's share of its source; NaN where the source has nothing."""
    with np.errstate(invalid="ignore"):
        return np.asarray(amounts / np.bincount(pieces.polygon, amounts)[pieces.polygon])


def _slivers(small: Mask, weight: Floats, pieces: Pieces) -> Mask:
    """A source that has nothing but small pieces keeps them all."""
    return small & (np.bincount(pieces.polygon, weight * ~small)[pieces.polygon] > 0)


def _problems(
    layers: dict[str, Delivery], codes: dict[str, Objects], reprojector: Reprojector
) -> Table:
    """In the source's CRS. Each row has the fields of its own layer."""
    crs = (layers["source"].table.geometry or Geometry(objects([]))).crs
    tables = []
    for side, layer in layers.items():
        names = codes[side].__getitem__ if side in codes else layer.content_hashes
        table = problems_table(layer, names, side)
        if table.geometry is not None and (len(table) or side == "source"):
            geometry = in_crs(table.geometry, crs, reprojector)
            tables.append(replace(table, geometry=replace(geometry, wkb_type=0)))
    return stacked(tables)


def _warn_of(found: dict[str, Objects], outside: float, problems: int) -> None:
    messages = {
        "OUTSIDE_COUNT": "The sources {} lie wholly or partly outside the targets, with "
        f"{outside:.2%} of all the weight. Their rows with no successor_id say how much. If they "
        "are slivers, set MIN_SHARE.",
        "UNCOVERED_COUNT": "The targets {} lie more than 2% outside the sources, and get no "
        "figures for that part.",
        "OVERLAPPING_COUNT": "The targets {} overlap other targets. Ground that several cover is "
        "divided equally.",
        "FALLBACK_COUNT": "The sources {} have nothing of WEIGHT_LAYER in them, and were shared "
        "by area.",
        "twice": "The targets {} lie under sources that overlap, and get the figures of each. If "
        "SOURCE holds regions as well as their parts, filter it to one level.",
        "weightless": "The targets {} hold none of the sources' weight, so their sums will be 0. "
        "Check that WEIGHT_LAYER reaches them.",
        "emptied": "MIN_SHARE dropped every row of the targets {}. Lower it.",
    }
    for name, codes in found.items():
        if len(codes):
            warn(messages[name].format(some_of(codes, len(codes))))
    if problems:
        warn(f"Geometry problems: {problems:,}. What could not be repaired was left out.")
