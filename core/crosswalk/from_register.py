"""The crosswalk from one vintage of a register, or from each, to another."""

from typing import Any

from ..data.errors import FeatureIdentityError
from ..data.progress import phase
from ..data.table import Column, Table, stacked
from ..geometry.reprojector import Reprojector
from ..register.carried_cases import CarriedCases
from ..register.history import History, Vintage, checked_layer, vintage_named
from ..register.stored_links import keys_by_id, with_keys
from ..vintage.outputs.columns import CROSSWALK_FIELDS, STABLE_ID
from .build import BuildOptions, build_crosswalk
from .columns import AMOUNT, GROUND, LINEAGE, PART_OF, WEIGHTED_BY
from .compose import compose
from .weight_grid import Grid


def crosswalk_between(
    history: History,
    from_label: str,
    to_label: str,
    weights: str,
    reprojector: Reprojector,
    weight_layer: Table | None = None,
    weight_field: str | None = None,
    grid: Grid | None = None,
) -> Table:
    """By lineage, or with the `weights` "ground" by laying the vintages on each other.

    An empty `from_label` stands for every vintage, and an empty `to_label` for the latest. By
    ground the columns that tell of events are NULL, and those of `buildcrosswalk` are added.
    """
    has_weights = weight_layer is not None or weight_field or grid is not None
    if weights != GROUND and (weights != LINEAGE or has_weights):
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            "WEIGHTS is lineage or ground. Only ground takes WEIGHT_LAYER, WEIGHT_FIELD and "
            "WEIGHT_RASTER.",
        )
    end = vintage_named(history, to_label)
    starts = [vintage_named(history, from_label)] if from_label else history.vintages

    def zones(vintage: Vintage) -> tuple[Table, Any]:
        layer = CarriedCases.of(history, vintage).live(checked_layer(history, vintage), reprojector)
        table = Table((Column.of(STABLE_ID, layer.ids),), layer.geometry, vintage.label)
        return table, keys_by_id(layer, vintage.key_fields)

    def by_ground(start: Vintage) -> Table:
        source, old_keys = zones(start)
        options = BuildOptions(STABLE_ID.name, STABLE_ID.name, weight_field=weight_field)
        built = build_crosswalk(source, target, options, reprojector, weight_layer, grid)
        ground = built["CROSSWALK"]
        values: dict[str, Any] = dict.fromkeys(field.name for field in CROSSWALK_FIELDS)
        values |= {column.name: column.tolist() for column in ground.columns}
        values |= {"from_vintage": start.label, "to_vintage": end.label}
        links = Table.of((*CROSSWALK_FIELDS, WEIGHTED_BY, AMOUNT, PART_OF), values, len(ground))
        return with_keys(links, old_keys, new_keys)

    if weights == GROUND:
        target, new_keys = zones(end)
    steps = []
    for start in starts:
        with phase(1 / len(starts)):
            steps.append(by_ground(start) if weights == GROUND else compose(history, start, end))
    return steps[0] if len(steps) == 1 else stacked(steps)
