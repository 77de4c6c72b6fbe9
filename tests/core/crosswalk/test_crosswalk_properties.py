"""Random zones with gaps and overlaps, and people placed where we know."""

import numpy as np
import pytest
import shapely
from pytest import approx
from tables import ORIGIN, contents, shuffled, table, unordered
from zones import build, by_code, move, weights

from feature_identity.core.crosswalk import weight_layer

pytestmark = pytest.mark.usefixtures("warnings_given")
SQUARE = shapely.box(*ORIGIN, *np.add(ORIGIN, 1000))
KINDS = ["area", "points", "lines", "polygons"]


def cells(random, count):
    seeds = shapely.multipoints(ORIGIN + random.uniform(0, 1000, (count, 2)))
    return shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=SQUARE)) & SQUARE


def zones(shapes, **fields):
    return table(shapes, code=[f"{number:03}" for number in range(len(shapes))], **fields)


def scene(seed, kind, overlapping):
    random = np.random.default_rng(seed)
    old, new = cells(random, 20), cells(random, 18)[3:]
    if overlapping:
        new[:6] = shapely.buffer(new[:6], 90, quad_segs=2)
    xy = ORIGIN + random.uniform(0, 1000, (150, 2))
    shapes = {
        "points": shapely.points(xy),
        "lines": shapely.linestrings(xy[:, None] + random.normal(0, 60, (150, 3, 2))),
        "polygons": shapely.buffer(shapely.points(xy), 40, quad_segs=1),
    }
    layer = None if kind == "area" else table(shapes[kind], w=random.uniform(0, 9, 150).tolist())
    return random, old, new, layer


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_weights_sum_to_one_totals_hold_and_row_order_changes_nothing(seed, kind, monkeypatch):
    monkeypatch.setattr(weight_layer, "_POINTS_AT_ONCE", 64)
    random, old, new, layer = scene(seed, kind, overlapping=True)
    settings = {"weight_field": layer and "w", "min_share": 0.02 * (seed % 2)}
    built = build(zones(old), zones(new), layer, **settings)
    crosswalk = built["CROSSWALK"]
    totals = np.bincount(crosswalk["predecessor_id"].text.ranks(), crosswalk["weight"].values)
    assert totals == approx(np.ones(len(old)), abs=1e-12)
    mixed = [one and shuffled(one, seed) for one in (zones(old), zones(new), layer)]
    again = build(*mixed, **settings)
    assert (again.run_id, again["CROSSWALK"].rows()) == (built.run_id, crosswalk.rows())

    rows = table(
        code=[f"{number:03}" for number in random.integers(0, 22, 90)],
        year=random.integers(0, 3, 90).tolist(),
        n=random.integers(-5, 40, 90).tolist(),
        rate=random.uniform(0, 1, 90).tolist(),
        use=random.choice(list("abc"), 90).tolist(),
    )
    roles = {"sum_fields": ["n"], "mean_fields": ["rate"], "category_fields": ["use"]}
    roles |= {"group_fields": ["year"], "bounds": True, "add_repeated": True, "means_by_area": True}
    exact, whole = (move(rows, crosswalk, round_sums=way, **roles) for way in (False, True))
    for applied, slack in ((exact, 1e-9), (whole, 0)):
        after = applied.moved, applied.unresolved
        found = sum(np.bincount(t["year"].values, t["n"].values, 3) for t in after)
        assert found == approx(np.bincount(rows["year"].values, rows["n"].values), abs=slack)
        again = move(shuffled(rows, 1), shuffled(crosswalk, 2), **roles, round_sums=not slack)
        assert contents(again.moved) == contents(applied.moved)
        assert unordered(again.unresolved) == unordered(applied.unresolved)
    assert np.abs(whole.moved["n"].values - exact.moved["n"].values).max() < 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_the_weights_are_those_of_cutting_every_feature(seed, kind):
    _, old, new, layer = scene(seed, kind, overlapping=False)
    shapes = np.array([SQUARE]) if layer is None else shapely.from_wkb(layer.geometry.wkb)
    size = {"points": shapely.get_num_coordinates, "lines": shapely.length}.get(kind, shapely.area)
    density = (1 if layer is None else layer["w"].values) / size(shapes)
    found = weights(build(zones(old), zones(new), layer, weight_field=layer and "w"))
    for i, source in enumerate(old):
        inside = shapes & source
        for j in np.flatnonzero(shapely.intersects(new, source)):
            right = size(inside & new[j]) @ density / (size(inside) @ density or np.nan)
            if not np.isnan(right):
                assert found[f"{i:03}>{j:03}"] == approx(right, abs=1e-6)


def test_buildings_in_detailed_zones_weigh_what_they_do_in_simple_ones():
    _, old, new, layer = scene(0, "polygons", overlapping=True)
    detailed = (zones(shapely.segmentize(shapes, 5)) for shapes in (old, new))
    right = weights(build(zones(old), zones(new), layer))
    assert weights(build(*detailed, layer)) == approx(right, abs=1e-7)


@pytest.mark.parametrize("kind", ["area", "points"])
@pytest.mark.parametrize("seed", range(5))
def test_the_truth_lies_within_the_bounds_wherever_the_people_are(seed, kind):
    random, old, _, layer = scene(seed, kind, overlapping=False)
    new = cells(random, 5)[1:]
    towns = random.uniform(0, 1000, (random.integers(1, 30), 2))
    xy = ORIGIN + (random.choice(towns, 2000) + random.normal(0, 25, (2000, 2))) % 1000
    before, truth = (shapely.contains_xy(one[:, None], *xy.T).sum(axis=1) for one in (old, new))
    source = zones(old, n=before.tolist())
    crosswalk = build(source, zones(new), layer)["CROSSWALK"]
    moved = move(source, crosswalk, sum_fields=["n"], bounds=True).moved
    low, estimate, high = np.array(list(by_code(moved, "n_min", "n", "n_max").values())).T
    assert ((low <= truth) & (truth <= high)).all()
    assert ((low <= estimate + 1e-9) & (estimate <= high + 1e-9)).all()
    assert (high < before.sum()).any()


def test_by_area_it_agrees_with_tobler():
    tobler = pytest.importorskip("tobler.area_weighted")
    from feature_identity.api.dataframes import as_dataframe

    random, old, new, _ = scene(0, "area", overlapping=False)
    source = zones(old, n=random.uniform(0, 99, 20).tolist(), rate=random.random(20).tolist())
    crosswalk = build(source, zones(new))["CROSSWALK"]
    moved = move(
        source, crosswalk, sum_fields=["n"], mean_fields=["rate"], means_by_area=True
    ).moved
    frames = as_dataframe(source), as_dataframe(zones(new))
    right = tobler.area_interpolate(*frames, ["n"], ["rate"], allocate_total=False)
    for name in ("n", "rate"):
        assert moved[name].values == approx(right[name].to_numpy(), rel=1e-5)
