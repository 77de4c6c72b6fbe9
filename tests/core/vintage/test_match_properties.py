"""Seeded random layers of each kind, against what must always hold and against plain oracles."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest
import shapely
from matching import KEYED, TABLES, column, decide, heirs, match, old
from shapely.affinity import translate
from tables import HOST, ORIGIN, contents, line, shuffled, table, unordered

from feature_identity.core.geometry.delivery import prepare
from feature_identity.core.geometry.rectangles import Rectangles
from feature_identity.core.geometry.shared_areas import shared_areas
from feature_identity.core.vintage.inputs.prepare import prepare_both
from feature_identity.core.vintage.measure.lines import Lines
from feature_identity.core.vintage.settings.rules import PRESETS

LOOSE = {"allow_offset": True, "max_retired_share": 1}
pytestmark = pytest.mark.usefixtures("warnings_given")
KINDS = ["points", "lines", "polygons"]


def piece(kind, start, end, row, turn):
    """A point, street or plot on a row of a town that is turned by `turn`."""
    y = 12 * row
    corners = {
        "points": [(start / 2, y)],
        "lines": [(start, y), (end, y)],
        "polygons": [(start, y), (end, y), (end, y + 12), (start, y + 12)],
    }[kind]
    xy = np.array(corners) @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]] + ORIGIN
    return {"points": shapely.Point, "lines": shapely.LineString}.get(kind, shapely.Polygon)(xy)


def town(kind, seed, rows=12):
    """Two vintages, with cuts added, dropped and moved, and features lost and doubled."""
    random = np.random.default_rng(seed)
    turn, layers = random.uniform(0, 3), ([], [])
    for row in range(rows):
        cuts = np.cumsum(random.uniform(4, 40, 9))
        for layer in layers:
            own = cuts + random.normal(0, 4, 9) * (random.random(9) < 0.15)
            own = np.sort(
                [*own[random.random(9) < 0.9], *random.uniform(0, 200, random.poisson(0.5))]
            )
            for at in range(len(own) - 1):
                copies = random.choice([0, 1, 2], p=[0.08, 0.89, 0.03])
                layer += [piece(kind, own[at], own[at + 1], row, turn)] * copies
    return layers


def untidy(kind, seed):
    """With repeated keys, some identifiers, exact copies and missing geometry."""
    random = np.random.default_rng(seed)
    before, after = ([*shapes, *[None] * (seed % 2)] for shapes in town(kind, seed))
    keys = [random.integers(0, 6, len(shapes)).tolist() for shapes in (before, after)]
    ids = [f"p{row * 2}" if random.random() < 0.05 else None for row in range(len(after))]
    return old(before, key=keys[0]), table(after, key=keys[1], id=ids)


@pytest.mark.parametrize(("kind", "seed"), list(product(KINDS, range(4))))
def test_row_order_changes_nothing(kind, seed):
    before, after = untidy(kind, seed)
    options = {"current_id_field": "id", "compare_fields": ("key",), **KEYED, **LOOSE}
    if seed > 1:
        options["previous_id_field"] = None
    first = match(before, after, **options)
    second = match(shuffled(before, seed), shuffled(after, seed + 1), **options)
    assert first.run_id == second.run_id
    for name in (*TABLES, "REPORT"):
        rows = unordered if name.endswith("OUTPUT") else contents
        assert rows(first[name]) == rows(second[name]), name


def named(kind, seed):
    """A town with keys and names that mostly follow the features, which have all moved a little."""
    random, layers = np.random.default_rng(seed), []
    for make, shapes in zip((old, table), town(kind, seed, rows=8), strict=True):
        places = (shapely.bounds(shapes)[:, :2] // 9).astype(int)
        keys = [f"{x} {y}" if random.random() < 0.5 else None for x, y in places]
        names = [f"{x % 5} {y % 5}" if random.random() < 0.7 else None for x, y in places]
        moves = random.normal(0, 2, (len(shapes), 2)) * (random.random((len(shapes), 1)) < 0.3)
        moved = [translate(shape, *move) for shape, move in zip(shapes, moves, strict=True)]
        layers.append(make([*moved, None], key=[*keys, "lost"], label=[*names, None]))
    return layers


@pytest.mark.parametrize(("kind", "preset"), list(product(KINDS, PRESETS[1:])))
@pytest.mark.parametrize(
    "evidence", [{}, {"match_fields": "label", "remove_offset": True, **KEYED}]
)
def test_row_order_changes_nothing_with_any_preset(kind, preset, evidence):
    before, after = named(kind, PRESETS.index(preset))
    first = match(before, after, preset=preset, **evidence, **LOOSE)
    second = match(shuffled(before, 1), shuffled(after, 2), preset=preset, **evidence, **LOOSE)
    for name in (*TABLES, "REPORT"):
        rows = unordered if name.endswith("OUTPUT") else contents
        assert rows(first[name]) == rows(second[name]), name


@pytest.mark.parametrize(("kind", "preset"), list(product(KINDS, PRESETS)))
def test_a_layer_against_its_shuffled_copy_has_no_case(kind, preset):
    layer = named(kind, 1)[0]
    outcome = match(layer, shuffled(layer, 1), preset=preset)
    assert heirs(outcome) == column(outcome, "OUTPUT", "id")
    assert outcome.counts["RETAINED_COUNT"] == len(layer)


@pytest.mark.parametrize("seed", range(4))
def test_leaving_exact_copies_of_lines_uncompared_changes_nothing(seed, monkeypatch):
    before, after = named("lines", seed)
    settings = {"preset": "roads", "match_distance": 4 * seed + 1, **LOOSE}
    quick = match(before, after, **settings)
    assert column(quick, "CROSSWALK", "evidence").count("The same geometry.") > 5
    monkeypatch.setattr(Lines, "_sure_copies", lambda _: (np.empty(0, int),) * 2)
    plain = match(before, after, **settings)
    assert contents(quick["REVIEW"]) == contents(plain["REVIEW"])
    for ours, theirs in zip(quick["CROSSWALK"].rows(), plain["CROSSWALK"].rows(), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-7)


@pytest.mark.parametrize(("kind", "seed"), list(product(KINDS, range(6))))
def test_every_feature_is_accounted_for_before_and_after_review(kind, seed):
    before, after = untidy(kind, seed)
    options = {"current_id_field": "id", **KEYED, **LOOSE}
    if seed > 3:
        options |= {"preset": "roads", "match_fields": "key"}
    pending = match(before, after, **options)
    sides = defaultdict(set)
    for row in pending["REVIEW"].rows():
        if row["case_role"] == "member":
            sides[row["case_id"]].add(row["side"])

    def verdict(row):
        word = "linked" if len(sides[row["case_id"]]) == 2 else "separate"
        return word if row["case_role"] == "member" else ""

    done = match(before, after, decide(pending, verdict), **options)
    assert pending.counts["REVIEW_COUNT"] == pending.counts["AMBIGUOUS_COUNT"] == len(sides) > 0
    assert done.counts["REVIEW_COUNT"] == 0
    for outcome in (pending, done):
        links = outcome["CROSSWALK"].rows()
        ids = [name for name in column(outcome, "OUTPUT", "stable_id") if name]
        assert list(outcome["OUTPUT"].geometry.wkb) == list(after.geometry.wkb)
        assert len(set(ids)) == len(ids)
        assert {row["predecessor_id"] for row in links} - {""} == set(before["id"].tolist())
        assert {row["successor_id"] for row in links} - {"", None} == set(ids)
        doubted = {row["note"] for row in links if row["successor_id"] is None} - {""}
        assert len(doubted) + len(ids) == len(after)
        totals = defaultdict(float)
        for row in links:
            if row["predecessor_id"] and row["successor_id"]:
                totals[row["predecessor_id"]] += row["weight"]
                kept = row["predecessor_id"] == row["successor_id"]
                assert kept == (row["event"] in ("retained", "changed"))
        assert list(totals.values()) == pytest.approx([1] * len(totals))
    names = (column(outcome, "OUTPUT", "stable_id") for outcome in (pending, done))
    assert all(first in (None, second) for first, second in zip(*names, strict=True))


def share(kind, shape, others):
    """How much of a shape the others cover, the slow way. A town's lines are all parallel."""
    if kind == "points":
        return float(any(shape.distance(other) <= 2 for other in others))
    if kind == "lines":
        strips = shapely.buffer(others, 2, cap_style="flat")
        return shape.intersection(shapely.union_all(strips)).length / shape.length
    return shape.intersection(shapely.union_all(others)).area / shape.area


def oracle(kind, before, after):
    """Each feature's event, from a table of all pairs. Features are numbered previous first."""
    shapes, cut = before + after, len(before)
    near = [
        (a, b)
        for a, b in product(range(cut), range(cut, len(shapes)))
        if shapes[a].dwithin(shapes[b], 2)
    ]
    # Points that have not moved are linked first, and are then nobody's candidates.
    still = [(a, b) for a, b in near if kind == "points" and shapes[a].dwithin(shapes[b], 0.01)]
    ends = [end for pair in still for end in pair]
    linked = {end for a, b in still if ends.count(a) == ends.count(b) == 1 for end in (a, b)}
    near = [pair for pair in near if linked.isdisjoint(pair) or pair in still]
    covers = defaultdict(float)
    for a, b in near:
        covers[a, b], covers[b, a] = (
            share(kind, shapes[a], [shapes[b]]),
            share(kind, shapes[b], [shapes[a]]),
        )
    sets = {feature: frozenset([feature]) for feature in range(len(shapes))}
    for a, b in near:
        if max(covers[a, b], covers[b, a]) > 0.5:
            sets.update(dict.fromkeys(sets[a] | sets[b], sets[a] | sets[b]))

    def event(members):
        ones, twos = [f for f in members if f < cut], [f for f in members if f >= cut]
        if len(members) == 1:
            (alone,) = members
            others = range(cut, len(shapes)) if ones else range(cut)
            if kind == "points":
                clear = not any(
                    len(sets[f]) == 1 and shapes[f].dwithin(shapes[alone], 10) for f in others
                )
            else:
                clear = (
                    share(kind, shapes[alone], [shapes[f] for f in others if covers[alone, f]])
                    <= 0.1
                )
            return ("retired" if ones else "created") if clear else "ambiguous"
        if len(members) == 2:
            if kind == "points":
                return "retained" if shapes[ones[0]].dwithin(shapes[twos[0]], 0.01) else "changed"
            least = min(covers[ones[0], twos[0]], covers[twos[0], ones[0]])
            return "retained" if least >= 0.98 else "changed" if least >= 0.8 else "ambiguous"
        (whole, *more), parts = sorted((ones, twos), key=len)
        clean = (
            kind != "points"
            and not more
            and all(covers[part, whole] >= 0.9 for part in parts)
            and share(kind, shapes[whole], [shapes[part] for part in parts]) >= 0.9
            and len({shapes[part] for part in parts}) == len(parts)
        )
        return ("split" if whole < cut else "merged") if clean else "ambiguous"

    found = {members: event(members) for members in set(sets.values())}
    doubted = [f for f in sets if found[sets[f]] == "ambiguous"]
    for feature, members in product(doubted, list(found)):
        if sum(covers.get((feature, other), 0) for other in members) > 0.1:
            found[members] = "ambiguous"
    return found, covers


@pytest.mark.parametrize(("kind", "seed"), list(product(KINDS, range(8))))
def test_sets_events_and_ratios_agree_with_a_table_of_all_pairs(kind, seed):
    before, after = town(kind, seed, rows=6)
    expected, covers = oracle(kind, before, after)
    outcome = match(before, table(after, row=list(range(len(after)))), **LOOSE)
    number = {f"p{row}": row for row in range(len(before))}
    found = {}
    for row in outcome["OUTPUT"].rows():
        found[row["row"] + len(before)] = row["event"]
    successor = {r["stable_id"]: r["row"] + len(before) for r in outcome["OUTPUT"].rows()}
    sets = defaultdict(set)
    for row in outcome["CROSSWALK"].rows():
        a, b = number.get(row["predecessor_id"]), successor.get(row["successor_id"] or "")
        found[a] = row["event"]
        if row["event"] != "ambiguous":
            sets[row["event_id"]] |= {a, b} - {None}
        if kind != "points" and None not in (a, b):
            ratios = (row["old_to_new"], row["new_to_old"])
            assert ratios == pytest.approx((covers[a, b], covers[b, a]), abs=1e-7)
    found.pop(None, None)
    assert found == {f: event for members, event in expected.items() for f in members}
    settled = {members for members, event in expected.items() if event != "ambiguous"}
    assert set(map(frozenset, sets.values())) == settled


@pytest.mark.parametrize("kind", KINDS)
def test_one_thread_and_several_agree(kind, monkeypatch):
    before, after = town(kind, 1, rows=1100)
    found = []
    for threads in ("1", "3"):
        monkeypatch.setenv("FEATURE_IDENTITY_THREADS", threads)
        outcome = match(before, after, **LOOSE)
        found.append([outcome.run_id, outcome["CROSSWALK"].rows(), contents(outcome["REVIEW"])])
    assert found[0] == found[1]


@pytest.mark.parametrize("grid", [0, 1])
def test_shared_areas_agree_with_geos_and_rectangles_never_rule_them_out(grid):
    """On a grid, edges and vertices coincide and stand upright."""
    random, polygons = np.random.default_rng(grid), []
    for count in [*random.integers(3, 70, 150), 3000, 5000]:
        turn = np.sort(random.uniform(0, 2 * np.pi, count))
        radii = random.uniform(2, 9, count) if count < 99 else 9 + np.sin(turn * 40)
        xy = radii[:, None] * np.column_stack([np.cos(turn), np.sin(turn)]) + random.normal(0, 4, 2)
        shape = shapely.Polygon((np.round(xy) if grid and count < 99 else xy) + ORIGIN)
        parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shape)))
        polygons.append(shapely.union_all(parts[shapely.area(parts) > 0]))
    polygons = np.array([shape for shape in polygons if not shape.is_empty])
    polygons[::3] = shapely.reverse(polygons[::3])
    first, second = random.integers(0, len(polygons), (2, 2500))
    vertices = shapely.get_num_coordinates(polygons).astype(np.int64)
    expected = shapely.area(shapely.intersection(polygons[first], polygons[second]))
    assert shared_areas(polygons, vertices, first, second) == pytest.approx(expected, abs=1e-6)
    rectangles = Rectangles(polygons, shapely.bounds(polygons), shapely.area(polygons))
    assert (rectangles.room(first, second) >= expected).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_length_alongside_a_winding_line_agrees_with_a_buffer(seed):
    random = np.random.default_rng(seed)
    headings = np.cumsum(random.normal(0, 0.15, 60)) + seed
    xy = np.cumsum(15 * np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
    before, after = line(*xy), line(*(xy + random.normal(0, 1.3, xy.shape))[3:])
    (row,) = match([before], [after])["CROSSWALK"].rows()
    expected = share("lines", before, [after]), share("lines", after, [before])
    assert (row["old_to_new"], row["new_to_old"]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_preparing_a_repeated_shape_once_changes_nothing(kind):
    before, after = untidy(kind, 1)
    _, (_, plain) = prepare([before, after], None, HOST)
    _, _, quick = prepare_both(before, after, None, HOST)
    assert list(quick.row_hashes) == list(plain.row_hashes)
    for name in ("geometries", "problems", "dimension", "hashes"):
        assert list(getattr(quick.shapes, name)) == list(getattr(plain.shapes, name))


@pytest.mark.parametrize("kind", KINDS)
def test_layers_that_are_empty_or_have_no_geometry_give_every_output(kind):
    shape = piece(kind, 0, 10, 0, 0)
    layers = [old(shapes, key=["a"] * len(shapes)) for shapes in ([], [None], [shape], [shape] * 2)]
    layers.append(table(id=["p0"], key=["a"]))
    for before, after, by_id in product(layers, layers, ("id", None)):
        outcome = match(
            before, after, current_id_field=by_id, compare_fields=("key",), **KEYED, **LOOSE
        )
        sizes = {name: len(outcome[name]) for name in TABLES}
        assert (sizes["PREVIOUS_OUTPUT"], sizes["OUTPUT"]) == (len(before), len(after))
        assert sizes["CROSSWALK"] >= max(len(before), len(after))
