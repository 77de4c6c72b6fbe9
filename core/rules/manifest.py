"""The manifest: a file of rules that a steward can read."""

from dataclasses import replace
from typing import Any, TypeVar

from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..geometry.working_crs import GEODESIC
from .comparators import COMPARATORS, MIN_SIMILARITY, TOLERANCE
from .normalizers import NORMALIZERS, casefold
from .rule import (
    AUTO,
    CHOICES,
    COMPLETENESS,
    EQUALS_TOLERANCE,
    HAS_GEOMETRY,
    BlockingKey,
    Manifest,
    Merge,
    Preference,
    Rule,
    Spatial,
    Vote,
    keys_of,
)
from .voters import ROUNDING
from .yaml_reader import Section, Value, read_yaml

T = TypeVar("T", Rule, Spatial, Vote, Merge)
_THRESHOLDS = ("auto_match", "review")
_RULE_KEYS = (*(key for key in keys_of(Rule) if key not in _THRESHOLDS), "thresholds")
_RULE_OPTIONS = ("merge", "transitivity", "max_block_size", "max_pairs")
_PREDICATE_OPTIONS = {
    "accuracy_field": ("dwithin",),
    "tolerance": ("equals", "equals_exact"),
    "min_ratio": ("overlap",),
}


def parse_manifest(source: str | bytes) -> Manifest:
    """The rules in a file's content, or `RULE_INVALID` with every fault and its line."""
    whole = read_yaml(source)
    top = whole.section(keys_of(Manifest))
    version, crs = top["manifest_version"].text() or "", (top["crs"].text() or "").strip()
    rules: list[Rule] = []
    for entry in top["rules"].items(at_least_one=True):
        rule = _rule(entry)
        if rule.name and any((rule.name, rule.layer) == (r.name, r.layer) for r in rules):
            entry.fault(f'this layer has another rule named "{rule.name[:80]}". Rename one.')
        rules.append(rule)
    whole.faults.refuse_if_any()
    for rule in rules:
        if rule.auto_match > rule.top_score + ROUNDING:
            warn(
                f'The rule "{rule.name}" merges nothing by itself: auto_match is '
                f"{rule.auto_match:g}, and its votes add up to {rule.top_score:g}."
            )
    crs = crs.lower() if crs.lower() in (AUTO, GEODESIC) else crs
    return Manifest(version, None if crs == AUTO else crs, tuple(rules))


def rules_for(manifest: Manifest, layer_name: str | None, input_name: str) -> tuple[Rule, ...]:
    """The rules to run on an input. Those of a manifest for one layer apply whatever its name."""
    layers = list(dict.fromkeys(rule.layer for rule in manifest.rules))
    wanted = (layer_name or "").strip() or input_name
    alike = [layer for layer in layers if casefold(layer) == casefold(wanted)]
    if len(layers) == 1:
        if layer_name and not alike:
            warn(f'LAYER_NAME is "{wanted}", but the rules, all for "{layers[0]}", were applied.')
        return manifest.rules
    if wanted not in layers and len(alike) != 1:
        raise FeatureIdentityError(
            "RULE_INVALID",
            f'The manifest covers several layers, and none is named "{wanted}". '
            f"Set LAYER_NAME to one of {some_of(layers, most=30)}.",
        )
    layer = wanted if wanted in layers else alike[0]
    return tuple(rule for rule in manifest.rules if rule.layer == layer)


def _given(defaults: T, **read: Any) -> T:
    """What the file gives, over the defaults."""
    return replace(defaults, **{key: value for key, value in read.items() if value is not None})


def _choices(section: Section, *keys: str) -> dict[str, str | None]:
    return {key: section[key].choice(CHOICES[key]) for key in keys}


def _rule(entry: Value) -> Rule:
    keys = entry.section(_RULE_KEYS, [key for key in _RULE_KEYS if key not in _RULE_OPTIONS])
    faults_before = len(entry.faults)
    votes = tuple(map(read_vote, keys["agreement"].items()))
    votes_are_sound = keys["agreement"] and len(entry.faults) == faults_before
    thresholds = keys["thresholds"].section(_THRESHOLDS)
    auto_match, review = (thresholds[key].number() for key in _THRESHOLDS)
    rule = Rule(
        name=keys["name"].text() or "",
        layer=keys["layer"].text() or "",
        blocking_key=tuple(map(_blocking_key, keys["blocking_key"].items())),
        spatial=_spatial(keys["spatial"]),
        agreement=votes,
        auto_match=auto_match or 0.0,
        review=review or 0.0,
        survivor=_survivor(keys["survivor"]),
        merge=_merge(keys["merge"]),
    )
    if auto_match is not None and rule.review > auto_match:
        thresholds["review"].fault(
            f"review ({review:g}) must not be above auto_match ({auto_match:g})."
        )
    elif votes_are_sound and rule.review > rule.top_score + ROUNDING:
        thresholds["review"].fault(
            f"review is {review:g}, but the votes add up to {rule.top_score:g}, so no pair could "
            "reach it. Lower the thresholds, or add votes."
        )
    return _given(
        rule,
        max_block_size=keys["max_block_size"].count(),
        max_pairs=keys["max_pairs"].count(),
        **_choices(keys, "on_unresolved", "transitivity"),
    )


def _normalizers(value: Value) -> tuple[str, ...]:
    names = (replace(entry, key=value.key).choice(NORMALIZERS) for entry in value.one_or_more())
    return tuple(name for name in names if name)


def _blocking_key(entry: Value) -> BlockingKey:
    if not entry.has_keys:
        return BlockingKey(entry.text() or "")
    keys = entry.section(keys_of(BlockingKey), required=["field"])
    return BlockingKey(keys["field"].text() or "", _normalizers(keys["normalize"]))


def _spatial(value: Value) -> Spatial:
    keys = value.section(keys_of(Spatial), required=["predicate"])
    predicate = keys["predicate"].choice(CHOICES["predicate"])
    if needed := {"dwithin": "radius", "overlap": "min_ratio"}.get(predicate or ""):
        keys.require(needed, because=f", and {predicate} needs it")
    for key, takers in _PREDICATE_OPTIONS.items():
        if predicate and predicate not in takers:
            keys.forbid(key, because=f"goes only with predicate: {', '.join(takers)}")
    return _given(
        Spatial(predicate or "", tolerance=EQUALS_TOLERANCE if predicate == "equals" else 0.0),
        radius=keys["radius"].number(),
        tolerance=keys["tolerance"].number(),
        min_ratio=keys["min_ratio"].number(positive=True, most=1),
        accuracy_field=keys["accuracy_field"].text(),
        **_choices(keys, "unlocated"),
    )


def read_vote(entry: Value) -> Vote:
    """One entry of `agreement`. It is of use only if `entry.faults` has gained none."""
    keys = entry.section(keys_of(Vote), required=[])
    compare = keys["compare"].choice(COMPARATORS) if keys["compare"] else "exact"
    if keys["within"]:
        on_fields = (
            "field",
            "normalize",
            "compare",
            MIN_SIMILARITY,
            TOLERANCE,
            "both_blank",
            "max_count",
        )
        keys.forbid(*on_fields, because="belongs to a vote on a field, and this one is on distance")
    else:
        keys.require("field")
        if not keys["compare"]:
            keys.require("normalize", because=" (normalize: [] compares values as they are)")
        if compare:
            _check_limit(keys, compare)
    return _given(
        Vote(),
        field=keys["field"].text(),
        within=keys["within"].number(),
        normalize=_normalizers(keys["normalize"]),
        compare=compare,
        min_similarity=keys[MIN_SIMILARITY].number(most=1),
        tolerance=keys[TOLERANCE].number(),
        max_count=keys["max_count"].count(),
        weight=keys["weight"].number(most=1e6),
        **_choices(keys, "on_conflict", "both_blank"),
    )


def _check_limit(keys: Section, compare: str) -> None:
    own = COMPARATORS[compare].limit_key
    if own == MIN_SIMILARITY:
        keys.require(own, because=f", and {compare} needs it")
    for limit_key in (MIN_SIMILARITY, TOLERANCE):
        if limit_key != own:
            takers = ", ".join(name for name, c in COMPARATORS.items() if c.limit_key == limit_key)
            keys.forbid(limit_key, because=f"goes only with compare: {takers}")


def _survivor(value: Value) -> tuple[Preference, ...]:
    entries = value.items(at_least_one=True)
    sections = [entry.section(keys_of(Preference)) for entry in entries]
    steps = tuple(
        Preference(keys["prefer"].text() or "", keys["order"].choice(CHOICES["order"]) or "")
        for keys in sections
    )
    if steps and steps[-1].prefer in (COMPLETENESS, HAS_GEOMETRY):
        entries[-1].fault(
            f"the last survivor step is the record's identifier, which {steps[-1].prefer} cannot "
            "be. Add a step on a unique field, or on content_hash."
        )
    return steps


def _merge(value: Value) -> Merge:
    keys = value.section(keys_of(Merge), required=[])
    collect = tuple(dict.fromkeys(entry.text() or "" for entry in keys["collect"].items()))
    return _given(Merge(collect=collect), **_choices(keys, "attributes", "geometry"))
