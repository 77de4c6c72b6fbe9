"""The manifest: a file of rules that a steward can read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import warn
from ..geometry.working_crs import GEODESIC
from .comparators import COMPARATORS, MIN_SIMILARITY, TOLERANCE
from .normalizers import NORMALIZERS, casefold, words
from .rule import (
    AUTO,
    CHOICES,
    COMPLETENESS,
    COMPUTED,
    EQUALS_TOLERANCE,
    HAS_GEOMETRY,
    BlockingKey,
    Manifest,
    Merge,
    Normalizers,
    OtherNames,
    Preference,
    Rule,
    Spatial,
    Synonyms,
    Vote,
    keys_of,
)
from .voters import ROUNDING
from .yaml_reader import Section, Value, read_yaml

T = TypeVar("T", Rule, Spatial, Vote, Merge)
_THRESHOLDS = ("auto_match", "review")
_RULE_KEYS = (*(key for key in keys_of(Rule) if key not in _THRESHOLDS), "thresholds")
_RULE_OPTIONS = (
    "merge",
    "transitivity",
    "max_block_size",
    "max_pairs",
    "one_per_source",
    "other_names",
    "only_identical",
)
_ON_DISTANCE = ("within", "between", "weight", "penalty", "on_conflict")
PREDICATE_OPTIONS = {
    "accuracy_field": ("dwithin",),
    "tolerance": ("equals", "equals_exact"),
    "min_ratio": ("overlap",),
}


def parse_manifest(source: str | bytes) -> Manifest:
    """The rules in a file's content, or `RULE_INVALID` with every fault and its line."""
    whole = read_yaml(source)
    top = whole.section(keys_of(Manifest), ["manifest_version", "crs", "rules"])
    synonyms = _synonyms(top["synonyms"])
    optional = tuple(entry.text() or "" for entry in top["optional_fields"].items())
    version, crs = top["manifest_version"].text() or "", (top["crs"].text() or "").strip()
    rules: list[Rule] = []
    for entry in top["rules"].items(at_least_one=True):
        rule = _rule(entry, synonyms)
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
    return Manifest(version, None if crs == AUTO else crs, tuple(rules), synonyms, optional)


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


def _synonyms(value: Value) -> tuple[Synonyms, ...]:
    found = []
    for key, node in value.entries() if value else []:
        name, lists = Value("a name in synonyms", key, value.faults), replace(value, node=node)
        if key.value in NORMALIZERS:
            name.fault(f'"{key.value}" is a normalizer already. Give these synonyms another name.')
        groups: list[tuple[str, ...]] = []
        listed: set[str] = set()
        for group in replace(lists, key=key.value[:80]).items(at_least_one=True):
            groups.append(tuple(entry.text() or "" for entry in group.items(at_least_one=True)))
            spelt = {words(entry) for entry in groups[-1] if entry}
            if "" in spelt or spelt & listed:
                faulty = min(e for e in groups[-1] if e and words(e) in {"", *listed})
                group.fault(f'the synonym "{faulty[:80]}" must be a word, and in one list only.')
            listed |= spelt
        found.append(Synonyms(name.text() or "", tuple(groups)))
    return tuple(found)


def _rule(entry: Value, synonyms: Sequence[Synonyms]) -> Rule:
    keys = entry.section(_RULE_KEYS, [key for key in _RULE_KEYS if key not in _RULE_OPTIONS])
    faults_before = len(entry.faults)
    votes = tuple(read_vote(vote, synonyms) for vote in keys["agreement"].items())
    votes_are_sound = keys["agreement"] and len(entry.faults) == faults_before
    thresholds = keys["thresholds"].section(_THRESHOLDS)
    auto_match, review = (thresholds[key].number() for key in _THRESHOLDS)
    rule = Rule(
        name=keys["name"].text() or "",
        layer=keys["layer"].text() or "",
        blocking_key=tuple(_blocking_key(key, synonyms) for key in keys["blocking_key"].items()),
        spatial=_spatial(keys["spatial"]),
        agreement=votes,
        auto_match=auto_match or 0.0,
        review=review or 0.0,
        survivor=_survivor(keys["survivor"]),
        merge=_merge(keys["merge"]),
    )
    if rule.spatial.predicate == "none" and any(vote.within is not None for vote in votes):
        keys["agreement"].fault("predicate: none judges by fields alone. Remove the vote within.")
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
        one_per_source=keys["one_per_source"].text(),
        other_names=_other_names(keys["other_names"], votes),
        only_identical=keys["only_identical"].truth(),
        **_choices(keys, "on_unresolved", "transitivity"),
    )


def _other_names(value: Value, votes: Sequence[Vote]) -> OtherNames | None:
    if not value:
        return None
    keys = value.section(keys_of(OtherNames), required=["of"])
    of, absorbed = keys["of"].text(), bool(keys["absorbed"].truth())
    if not absorbed:
        keys.require("field")
    if of and all(vote.field != of for vote in votes):
        keys["of"].fault(f'of must be a field that votes, and "{of[:80]}" does not.')
    return OtherNames(of or "", keys["field"].text(), absorbed)


def _normalizers(value: Value, synonyms: Sequence[Synonyms]) -> Normalizers:
    known: dict[str, str | Synonyms] = {name: name for name in NORMALIZERS}
    known |= {each.name: each for each in synonyms}
    names = (replace(entry, key=value.key).choice(known) for entry in value.one_or_more())
    return tuple(known[name] for name in names if name)


def _blocking_key(entry: Value, synonyms: Sequence[Synonyms]) -> BlockingKey:
    if not entry.has_keys:
        return BlockingKey(entry.text() or "")
    keys = entry.section(keys_of(BlockingKey), required=["field"])
    return BlockingKey(keys["field"].text() or "", _normalizers(keys["normalize"], synonyms))


def _spatial(value: Value) -> Spatial:
    keys = value.section(keys_of(Spatial), required=["predicate"])
    predicate = keys["predicate"].choice(CHOICES["predicate"])
    if needed := {"dwithin": "radius", "overlap": "min_ratio"}.get(predicate or ""):
        keys.require(needed, because=f", and {predicate} needs it")
    for key, takers in PREDICATE_OPTIONS.items():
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


def read_vote(entry: Value, synonyms: Sequence[Synonyms] = ()) -> Vote:
    """One entry of `agreement`. It is of use only if `entry.faults` has gained none."""
    keys = entry.section(keys_of(Vote), required=[])
    compare = keys["compare"].choice(COMPARATORS) if keys["compare"] else "exact"
    if keys["within"]:
        on_fields = [k for k in keys_of(Vote) if k not in _ON_DISTANCE]
        keys.forbid(*on_fields, because="belongs to a vote on a field, and this one is on distance")
    else:
        keys.require("field")
        if keys["max_holders"]:
            keys.require("neighbourhood", because=", and max_holders needs it")
        keys.forbid("between", because="belongs to a vote on distance")
        if not keys["compare"]:
            keys.require("normalize", because=" (normalize: [] compares values as they are)")
        if compare:
            _check_limit(keys, compare)
    return _given(
        Vote(),
        field=keys["field"].text(),
        within=keys["within"].number(),
        normalize=_normalizers(keys["normalize"], synonyms),
        compare=compare,
        min_similarity=keys[MIN_SIMILARITY].number(most=1),
        tolerance=keys[TOLERANCE].number(),
        max_count=keys["max_count"].count(),
        weight=keys["weight"].number(most=1e6),
        penalty=keys["penalty"].number(most=1e6),
        max_holders=keys["max_holders"].count(),
        followed_by=keys["followed_by"].text(),
        neighbourhood=keys["neighbourhood"].number(positive=True),
        nothing_between=keys["nothing_between"].truth(),
        alone_within=keys["alone_within"].number(positive=True),
        **_choices(keys, "on_conflict", "both_blank", "between"),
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
    steps = tuple(map(_step, entries))
    if steps and steps[-1].ranking:
        entries[-1].fault(
            "the last survivor step is the record's identifier, and takes no ranking. Add a step "
            "on a unique field, or on content_hash."
        )
    if steps and steps[-1].prefer in (COMPLETENESS, HAS_GEOMETRY):
        entries[-1].fault(
            f"the last survivor step is the record's identifier, which {steps[-1].prefer} cannot "
            "be. Add a step on a unique field, or on content_hash."
        )
    return steps


def _step(entry: Value) -> Preference:
    keys = entry.section(keys_of(Preference), required=["prefer"])
    prefer = keys["prefer"].text() or ""
    if not keys["ranking"]:
        keys.require("order")
        return Preference(prefer, keys["order"].choice(CHOICES["order"]) or "")
    keys.forbid("order", because="has no effect beside ranking")
    if prefer in COMPUTED:
        keys.forbid("ranking", because=f"lists the values of a field, and {prefer} is computed")
    ranking = tuple(value.text() or "" for value in keys["ranking"].items(at_least_one=True))
    if len({casefold(value) for value in ranking}) < len(ranking):
        keys["ranking"].fault("ranking holds a value twice. Letter case does not count.")
    return Preference(prefer, ranking=ranking)


def _merge(value: Value) -> Merge:
    keys = value.section(keys_of(Merge), required=[])
    collect, summed = (
        tuple(dict.fromkeys(entry.text() or "" for entry in keys[key].items()))
        for key in ("collect", "sum")
    )
    return _given(Merge(collect=collect, sum=summed), **_choices(keys, "attributes", "geometry"))
