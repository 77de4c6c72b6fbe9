"""What a layer's coordinates must be for a rule to use them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.digest import vertex_hashes
from ..data.errors import FeatureIdentityError
from ..data.table import Table
from ..geometry.delivery import Delivery
from ..geometry.reprojector import Reprojector
from ..geometry.shapes import UNUSABLE
from ..geometry.working_crs import WorkingCrs
from ..rules.rule import Rule

_AROUND_ORIGIN = 50_000  # metres. A layer that has other points this near really lies at 0, 0


def measures_distances(rule: Rule) -> bool:
    """Whether it states a distance, which has a meaning only in a known CRS."""
    spatial = rule.spatial
    on_votes = (v.within or v.neighbourhood or v.alone_within for v in rule.agreement)
    if spatial.predicate == "none":
        return False
    return bool(
        (spatial.predicate == "dwithin" and spatial.radius) or spatial.tolerance or any(on_votes)
    )


def require_geometry(table: Table, rules: Sequence[Rule], has_located_reference: bool) -> None:
    """Refuse a rule on place for a table that has none, unless it says to go by fields alone."""
    by_fields = [rule.spatial.unlocated == "compare" for rule in rules]
    if table.geometry is not None or (has_located_reference and any(by_fields)):
        return
    for rule, is_meant in zip(rules, by_fields, strict=True):
        spatial = rule.spatial
        seeks_copies = spatial.predicate == "equals_exact" and spatial.unlocated == "copies"
        if spatial.predicate != "none" and not (is_meant or seeks_copies):
            raise FeatureIdentityError(
                "LAYER_WITHOUT_GEOMETRY",
                f'The rule "{rule.name}" asks where records lie, and the layer "{table.name}" has '
                'no geometry. If it holds coordinates, make points with "Create points layer from '
                'table". To judge by fields alone, leave out the radius and any preset, and choose '
                "the predicate none.",
            )


def without_placeholder_points(
    delivery: Delivery, working_crs: WorkingCrs, reprojector: Reprojector
) -> Delivery:
    """A point at 0, 0 stands for "no location", unless the layer really lies around there."""
    shapes, geometry = delivery.shapes, delivery.table.geometry
    origin = vertex_hashes(np.zeros((1, 2)), np.ones(1, np.int64))
    at_origin = (shapes.hashes == origin) & (shapes.dimension == 0)
    if shapes.xy is None or geometry is None or not at_origin.any():
        return delivery
    others = working_crs.positions(shapes.xy[shapes.usable & ~at_origin])
    gaps = np.linalg.norm(others - working_crs.positions(shapes.xy[at_origin][:1]), axis=1)
    facts = reprojector.facts(geometry.crs) if geometry.crs else None
    is_in_degrees = facts is not None and not facts.projected
    if (gaps < _AROUND_ORIGIN).any() or not (len(gaps) or is_in_degrees):
        return delivery
    blanked = replace(
        shapes,
        dimension=np.where(at_origin, UNUSABLE, shapes.dimension).astype(np.int8),
        xy=np.where(at_origin[:, None], np.nan, shapes.xy),
        problems=np.where(at_origin, "GEOMETRY_PLACEHOLDER", shapes.problems),
    )
    return replace(delivery, shapes=blanked)
