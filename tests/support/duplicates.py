"""Rules and layers for the deduplication tests."""

import random
from dataclasses import replace

import shapely
from tables import HOST, UTM, placed, table

from feature_identity.core.data.table import Column
from feature_identity.core.dedup.job import deduplicate
from feature_identity.core.review.decisions import Decisions
from feature_identity.core.rules.rule import (
    BlockingKey,
    Manifest,
    Merge,
    Preference,
    Rule,
    Spatial,
    Vote,
)

OUTPUTS = ("OUTPUT", "ABSORBED", "MATCHES", "REVIEW", "PROBLEMS", "REPORT")
STREET = Vote("street", normalize=("casefold_strip_punctuation",))
NUMBER = Vote("number", normalize=("strip_leading_zeros",))
UNIT = Vote("unit", normalize=("casefold",))
FILL = Merge("fill_nulls_from_losers")


def rule(*votes, **changes):
    """Within 2 m, every vote needed, the lowest `id` survives."""
    top = sum(vote.weight for vote in votes)
    made = Rule("rule", "layer", (), Spatial("dwithin", 2.0), votes, top, top, (Preference("id"),))
    return replace(made, **changes)


def address_rule(**changes):
    return rule(STREET, NUMBER, UNIT, **{"review": 2, **changes})


def layer(shapes, **columns):
    """With `id` counting from 1. A column given as one value has it in every row."""
    count = len(shapes)
    full = {name: v if isinstance(v, list) else [v] * count for name, v in columns.items()}
    options = {name: columns[name] for name in ("crs", "kinds") if name in columns}
    return table(shapes, **{"id": list(range(1, count + 1)), **full, **options})


def run(records, *rules, crs=UTM, decisions=None):
    return deduplicate(records, Manifest("1", crs, rules), HOST, "town", decisions or Decisions())


def column(outcome, output, name):
    return outcome[output][name].tolist()


def merges(outcome):
    """Absorbed id to survivor id."""
    rows = outcome["MATCHES"].rows()
    return {int(row["absorbed_id"]): int(row["survivor_id"]) for row in rows}


def cases(outcome, status="open"):
    found = {}
    for row in outcome["REVIEW"].rows():
        if row["case_status"] == status:
            found.setdefault(row["case_id"], []).append(int(row["member_id"]))
    return sorted(map(sorted, found.values()))


def filled_in(sheet, key="member_id", **by_column):
    """`filled_in(review, decision={1: "linked"})`, as a person edits the table."""
    ids = sheet[key].tolist()
    columns = []
    for old in sheet.columns:
        typed = {str(name): value for name, value in by_column.get(old.name, {}).items()}
        values = [typed.get(name, value) for name, value in zip(ids, old.tolist(), strict=True)]
        columns.append(Column.of(old.field, values))
    return Decisions.read(replace(sheet, columns=tuple(columns)))


def random_shape(dice, kind):
    """On a coarse grid, so that copies, touching shapes and exact distances are common."""
    x, y = dice.randrange(6) * 1.5, dice.randrange(3) * 1.5
    if kind == "mixed":
        kind = dice.choice(["points", "lines", "polygons"])
    if dice.random() < 0.08:
        return dice.choice([None, "POINT EMPTY"])
    if kind == "points":
        return placed(shapely.Point(x, y))
    if kind == "stacks":
        return placed(shapely.Point(dice.choice([0, 0, 1.5, 3]), 0))
    if kind == "globe":
        lon = dice.choice([179.99999, -179.99999, 180, -180, 179.99997, 90])
        return shapely.Point(lon, dice.choice([0, 0.00001, 89.99999, 90, -89.999995]))
    size, nudge = dice.choice([1, 1, 1.5, 1.5, 70]), dice.choice([0, 0, 0.004])
    if kind == "lines":
        shape = shapely.LineString([(x + nudge, y), (x + size, y + size)])
    else:
        shape = shapely.box(x + nudge, y, x + size, y + size)
    if dice.random() < 0.1:
        shape = shapely.segmentize(shape, size / 150)
    return placed(shapely.reverse(shape) if dice.random() < 0.3 else shape)


def random_rule(dice, kind, name):
    def vote(field):
        fuzzy = dice.random() < 0.2
        return Vote(
            field,
            normalize=dice.choice([(), ("casefold",)]),
            compare="levenshtein" if fuzzy else "exact",
            min_similarity=0.7 if fuzzy else None,
            weight=dice.choice([1, 1, 1, 2, 0.5]),
            on_conflict=dice.choice([None, None, None, "distinct", "distinct", "review"]),
            both_blank=dice.choice(["completes", "completes", "agrees", "abstains"]),
        )

    votes = [vote(field) for field in dice.sample(["street", "number", "unit"], dice.randint(1, 3))]
    if dice.random() < 0.3:
        votes.append(Vote(within=1.6, on_conflict=dice.choice([None, None, "distinct"])))
    spatial = dice.choice(
        [
            *[Spatial("dwithin", 2.0), Spatial("dwithin", 1.5)] * 2,
            Spatial("dwithin", 2.5, accuracy_field="accuracy"),
            *[Spatial("intersects"), Spatial("equals_exact")] * (kind != "globe"),
            *[Spatial("equals", tolerance=0.01), Spatial("equals_exact", tolerance=0.01)],
            *[Spatial("overlap", min_ratio=0.4)] * 2 * (kind in ("polygons", "mixed")),
        ]
    )
    top = sum(vote.weight for vote in votes)
    auto_match = top - dice.choice([0, 0, 0.5])
    steps = [Preference(p, dice.choice(["asc", "desc"])) for p in ("rank", "has_geometry", "id")]
    return rule(
        *votes,
        name=name,
        blocking_key=dice.choice(
            [(), (BlockingKey("zone"),), (BlockingKey("zone", ("casefold",)),)]
        ),
        spatial=replace(spatial, unlocated=dice.choice(["skip", "skip", "compare", "copies"])),
        auto_match=auto_match,
        review=max(0, auto_match - dice.choice([0, 0, 1, 2])),
        survivor=tuple(steps[dice.randrange(3) :]),
        merge=Merge(
            dice.choice(["none", "fill_nulls_from_losers"]),
            dice.choice(["keep_survivor", "centroid_of_group"]),
            dice.choice([(), ("number",)]),
        ),
        on_unresolved=dice.choice(["quarantine_group", "merge_matches"]),
        transitivity=dice.choice(["clique", "connected"]),
    )


def scenario(seed, rule_count=1):
    """A small messy layer, rules that draw on every option, and the CRS to run them in."""
    dice = random.Random(seed)
    kind = ["points", "stacks", "globe", "lines", "polygons", "mixed"][seed % 6]
    count = dice.randint(15, 45)

    def values(*choices):
        return [dice.choice(choices) for _ in range(count)]

    records = table(
        [random_shape(dice, kind) for _ in range(count)],
        crs="EPSG:4326" if kind == "globe" else UTM,
        id=dice.sample(range(1000), count),
        zone=values("a", "a", "A", None),
        street=values("Main", "Main", "main", "Maine", "High", None),
        number=values(1, 1, 2, None),
        unit=values(None, None, "", " ", "a", "b"),
        rank=values(1.0, 2.0, float("nan"), None),
        accuracy=values(0.1, 1.2, 1.2, None),
        photo=values(None, b"", b"\x00\xff"),
    )
    rules = [random_rule(dice, kind, f"rule {turn}") for turn in range(rule_count)]
    return records, rules, dice.choice([None, "geodesic" if kind == "globe" else UTM])
