"""A crosswalk of ground, between any two layers of polygons, or of lines."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.arrays import Floats, Objects, objects
from ..data.digest import canonical_json, content_digest, mix, run_id
from ..data.errors import FeatureIdentityError
from ..data.outcome import Outcome
from ..data.progress import phase, warn
from ..data.table import Geometry, Table, stacked
from ..geometry import wkb
from ..geometry.delivery import Delivery, prepare, require_identifier
from ..geometry.problems import problems_table
from ..geometry.reprojector import Reprojector, in_crs
from ..geometry.shapes import UNUSABLE
from ..vintage.features import of_one_kind
from .build_lines import LineLinks, link_lines
from .build_zones import ZoneLinks, link_zones
from .columns import BUILD_REPORT_FIELDS
from .weight_grid import Grid, weigh_by_grid
from .weight_layer import amounts_of, weigh
from .zone_overlay import Targets

_SIDES = ("source", "target", "weight")
_LINE_TYPES = (wkb.LINE, wkb.MULTI_LINE, wkb.ARC, wkb.COMPOUND_CURVE, wkb.MULTI_CURVE)


@dataclass(frozen=True)
class BuildOptions:
    """The parameters of `buildcrosswalk`, in lower case."""

    source_id_field: str
    target_id_field: str
    crs: str | None = None
    weight_field: str | None = None
    min_share: float | None = None  # None drops the slivers between two drawings of a border
    match_distance: float | None = None  # for lines. None is worked out from the layers


def build_crosswalk(
    source: Table,
    target: Table,
    options: BuildOptions,
    reprojector: Reprojector,
    weight_layer: Table | None = None,
    grid: Grid | None = None,
) -> Outcome:
    """The tables CROSSWALK, PROBLEMS and REPORT. Rows are sorted by source, then by target."""
    values = _check(options, weight_layer, grid)
    source, old = _by_code(source, options.source_id_field)
    target, new = _by_code(target, options.target_id_field)
    has_weights = weight_layer is not None or grid is not None
    if _holds_lines(source) and _holds_lines(target):
        return _between_lines((source, target), (old, new), options, reprojector, has_weights)
    with phase(0.2, "Preparing geometry"):
        tables = [source, target, *([] if weight_layer is None else [weight_layer])]
        working_crs, prepared = prepare(tables, options.crs, reprojector, areas_only=True)
        layers = dict(zip(_SIDES, map(_checked_kind, prepared, _SIDES), strict=False))
    sources, polygons = (_polygons(layers[side]) for side in _SIDES[:2])

    with phase(0.35 if has_weights else 0.75, "Overlaying"):
        with phase(0.3):
            targets = Targets(polygons)
        with phase(0.7):
            pieces = targets.pieces_of(sources)
    amounts, of_grid = None, {}
    if has_weights:
        with phase(0.4, "Weighing"):
            if grid is None:
                amounts = weigh(layers["weight"], values, sources, targets, pieces)
            else:
                amounts = weigh_by_grid(grid, sources, targets, pieces, working_crs, reprojector)
                of_grid["weight"] = content_digest(mix(amounts.view(np.uint64)), grid.crs)
        _require_some(amounts, "WEIGHT_LAYER" if grid is None else "WEIGHT_RASTER")
    with phase(0.05):
        unit = "m" if working_crs.crs and not options.crs else "map units"
        links = link_zones(sources, targets, (old, new), pieces, amounts, options.min_share, unit)
    return _outcome(links, layers, (old, new), working_crs.crs, options, reprojector, of_grid)


def _require_some(amounts: Floats | None, parameter: str) -> None:
    if amounts is not None and not amounts.any():
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f"{parameter} has no weight in any of the old zones that it covers. Check that it "
            "covers all of them and has the right CRS, or leave it empty to share by area.",
        )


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
    has_weights: bool,
) -> Outcome:
    if has_weights:
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            "Lines are weighted by their length. Leave WEIGHT_LAYER and WEIGHT_RASTER empty.",
        )
    with phase(0.2, "Preparing geometry"):
        working_crs, prepared = prepare(tables, options.crs, reprojector)
        source, target = (of_one_kind(layer, 1) for layer in prepared)
    with phase(0.8, "Following the lines"):
        min_share = options.min_share or 0.0
        links = link_lines((source, target), codes, options.match_distance, min_share)
    layers = {"source": source, "target": target}
    used = replace(options, match_distance=links.distance)
    return _outcome(links, layers, codes, working_crs.crs, used, reprojector, {})


def _outcome(
    links: ZoneLinks | LineLinks,
    layers: dict[str, Delivery],
    codes: tuple[Objects, Objects],
    crs: str,
    options: BuildOptions,
    reprojector: Reprojector,
    further_digests: dict[str, str],
) -> Outcome:
    problems = _problems(layers, dict(zip(_SIDES, codes, strict=False)), reprojector)
    if len(problems):
        warn(f"Geometry problems: {len(problems):,}. What could not be repaired was left out.")
    counts = {
        "SOURCE_COUNT": len(layers["source"]),
        "TARGET_COUNT": len(layers["target"]),
        "LINK_COUNT": len(links.crosswalk),
        **links.counts,
        "PROBLEM_COUNT": len(problems),
    }
    named = options.source_id_field, options.target_id_field, options.weight_field
    digests = further_digests | {
        side: layer.digest([field] if field else [])
        for (side, layer), field in zip(layers.items(), named, strict=False)
    }
    parameters = {name.upper(): value for name, value in vars(options).items()}
    report = {
        "run_id": run_id("", digests, crs, parameters),
        **{name.lower(): count for name, count in counts.items()},
        **links.shares,
        "input_digests": canonical_json(digests),
        "crs": crs,
        "parameters": canonical_json(parameters),
    }
    builders = {
        "CROSSWALK": lambda: links.crosswalk,
        "PROBLEMS": lambda: problems,
        "REPORT": lambda: Table.of(BUILD_REPORT_FIELDS, report, 1),
    }
    return Outcome(str(report["run_id"]), counts, builders)


def _check(options: BuildOptions, weight_layer: Table | None, grid: Grid | None) -> Floats | None:
    """Refuses what can be refused before the overlay. Gives the weight of each feature."""
    if weight_layer is not None and grid is not None:
        raise FeatureIdentityError(
            "PARAMETER_INVALID", "Give WEIGHT_LAYER or WEIGHT_RASTER, and not both."
        )
    if options.min_share is not None and not 0 <= options.min_share < 1:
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
