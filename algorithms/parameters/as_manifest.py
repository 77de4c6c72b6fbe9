"""The dialog's settings as a manifest, read by the same parser as a steward's own file."""

import math
from typing import Any

import yaml

from ...core.data.errors import FeatureIdentityError, some_of
from ...core.data.progress import warn
from ...core.data.table import Table
from ...core.dedup.identical import telling_columns
from ...core.rules import rule_values
from ...core.rules.manifest import PREDICATE_OPTIONS, parse_manifest
from ...core.rules.manifest_writer import manifest_text
from ...core.rules.presets import fields_of, preset, with_fields
from ...core.rules.rule import AUTO, COMPUTED, CONTENT_HASH, Manifest
from ...core.rules.rule_values import Entry
from ..common.run import Run
from .deduplicate import MIN_RATIO, WORDS
from .plain import chosen_word, entries

_OWN_TO_PRESET = ("PREDICATE", "AGREEMENT", "AUTO_MATCH_SCORE", "REVIEW_SCORE")
_WORD_NORMALIZERS = ("words", "street", "place", "siblings")
# The settings that only some predicates read.
_SPATIAL = {"RADIUS": ("dwithin",)} | {
    key.upper(): takers for key, takers in PREDICATE_OPTIONS.items()
}


def manifest_of(run: Run, table: Table) -> Manifest:
    name = _word(run, "PRESET")
    if name is None and run.has("PRESET_FIELDS"):
        raise FeatureIdentityError("RULE_INVALID", "PRESET_FIELDS needs a PRESET. Choose one.")
    if name is None and run.has("LANGUAGE") and _word(run, "LANGUAGE") != "en":
        warn("LANGUAGE was not used, because it goes only with a PRESET.")
    top = _plain_rule(run, table) if name is None else _preset(run, table, name)
    top["crs"] = run.crs("CRS") or top["crs"]
    if name is not None and (lists := _synonyms(run)):
        top["synonyms"] = lists
        _use_synonyms(top["rules"], list(lists))
    radii = [rule["spatial"].get("radius", 0) for rule in top["rules"]]
    for rule, radius in zip(top["rules"], radii, strict=True):
        _apply_settings(run, table, rule)
        # A preset's narrower rules ask less of the names, so RADIUS must not widen them.
        if radius < max(radii) and "radius" in rule["spatial"]:
            rule["spatial"]["radius"] = min(radius, rule["spatial"]["radius"])
    predicates = {r["spatial"]["predicate"] for r in top["rules"] if not r.get("only_identical")}
    for setting, readers in _SPATIAL.items():
        if run.has(setting) and not predicates & set(readers):
            warn(f"{setting} was not used, because it goes only with the predicate {readers[0]}.")
    return _parsed(top)


def explain_no_merge(run: Run, table: Table, manifest: Manifest) -> None:
    """Someone who gives a radius and nothing else may expect distance alone to decide."""
    rule = manifest.rules[0]
    if (
        rule.spatial.predicate == "dwithin"
        and rule.agreement
        and not (run.has("AGREEMENT") or run.has("PRESET"))
    ):
        fields = sorted(rule.compared_fields, key=lambda name: -len(table[name].text.distinct))
        warn(
            "Nothing was merged. Without AGREEMENT, records must be equal in every field as well "
            f"as near each other: in {some_of(fields)}. Set AGREEMENT to the fields that should "
            "agree, or to [] to merge by distance or shape alone."
        )


def _synonyms(run: Run) -> Entry:
    return rule_values.synonyms(entries(run, "SYNONYMS"))


def _use_synonyms(rules: list[Entry], names: list[str]) -> None:
    """A preset's votes cannot be edited, so each that reads names or streets takes every list."""
    for vote in (vote for rule in rules for vote in rule["agreement"] if "field" in vote):
        steps = (
            [vote["normalize"]]
            if isinstance(vote.get("normalize"), str)
            else vote.get("normalize", [])
        )
        reads_words = [n for n, step in enumerate(steps) if step.startswith(_WORD_NORMALIZERS)]
        if reads_words:
            vote["normalize"] = [*steps[: reads_words[0]], *names, *steps[reads_words[0] :]]


def _parsed(top: Entry) -> Manifest:
    try:
        return parse_manifest(yaml.safe_dump(top, sort_keys=False))
    except FeatureIdentityError as error:
        faults = rule_values.faults_of(error)
        raise FeatureIdentityError(error.code, f"Correct the rule's settings:\n{faults}") from None


def _word(run: Run, name: str) -> str | None:
    return chosen_word(run, name, WORDS[name])


def _preset(run: Run, table: Table, name: str) -> Entry:
    if given := [setting for setting in _OWN_TO_PRESET if run.has(setting)]:
        raise FeatureIdentityError(
            "RULE_INVALID",
            f"A preset brings its own {', '.join(given)}. Clear that, or choose no preset. To "
            "change a preset, save it with MANIFEST_OUTPUT and edit the file.",
        )
    rules = preset(name, _word(run, "LANGUAGE") or "en")
    mapping: dict[str, str | None] = {**rule_values.field_mapping(entries(run, "PRESET_FIELDS"))}
    mapped = with_fields(rules, mapping)
    lacking = [
        f
        for f in fields_of(rules)
        if f not in [*mapping, *rules.optional_fields] and table.find(f) is None
    ]
    if lacking:
        raise FeatureIdentityError(
            "FIELD_MISSING",
            f'The preset "{name}" names fields that the layer lacks: {some_of(lacking, most=30)}. '
            "In PRESET_FIELDS, choose the layer's field for each, or say that it has none. In a "
            f'script, write "{lacking[0]}=FIELD" or "{lacking[0]}=", with semicolons between.',
        )
    return yaml.safe_load(manifest_text(mapped))


def _plain_rule(run: Run, table: Table) -> Entry:
    predicate = _word(run, "PREDICATE") or ("dwithin" if run.has("RADIUS") else "equals_exact")
    spatial: Entry = {"predicate": predicate}
    if predicate == "overlap":
        spatial["min_ratio"] = MIN_RATIO
    if predicate != "none" and (table.geometry is None or not run.has("AGREEMENT")):
        spatial["unlocated"] = "copies"
    has_votes = run.has("AGREEMENT")
    votes = rule_values.votes(entries(run, "AGREEMENT"), table.names)
    rule = {
        "name": "dialog_rule" if has_votes else "exact_copies",
        "layer": table.name or "layer",
        "blocking_key": [],
        "spatial": {"predicate": "intersects"},
        "agreement": votes if has_votes else _every_field(run, table),
        "thresholds": {"auto_match": 0, "review": 0},
        "survivor": [{"prefer": CONTENT_HASH, "order": "asc"}],
        "on_unresolved": "quarantine_group",
    }
    top = {"manifest_version": "1", "crs": AUTO, "synonyms": _synonyms(run), "rules": [rule]}
    # The usual scores follow from the weights, which must be read first.
    every_vote = _parsed(top).rules[0].top_score
    auto_match, review = run.number("AUTO_MATCH_SCORE"), run.number("REVIEW_SCORE")
    auto_match = every_vote if auto_match is None else auto_match
    if review is None:
        review = min(auto_match, max(2, math.ceil(every_vote / 2)) if has_votes else every_vote)
    rule |= {"spatial": spatial, "thresholds": {"auto_match": auto_match, "review": review}}
    return top


def _every_field(run: Run, table: Table) -> list[Entry]:
    """Votes for plain equality in all but the row key, and what is meant to differ in a group."""
    ranking = [str(step.get("prefer")) for step in _steps(run, table)]
    spared = [name for name in ranking if name not in COMPUTED] + run.fields("COLLECT_FIELDS")
    spared += run.fields("ONE_PER_SOURCE") + run.fields("SUM_FIELDS")
    spared_columns = set(map(table.find, spared))
    names = sorted(column.name for column in telling_columns(table) if column not in spared_columns)
    return [{"field": name, "normalize": [], "both_blank": "agrees"} for name in names]


def _steps(run: Run, table: Table) -> list[Entry]:
    return rule_values.steps(entries(run, "SURVIVOR"), table.names)


def _apply_settings(run: Run, table: Table, rule: Entry) -> None:
    def given(**values: Any) -> Entry:
        return {key: value for key, value in values.items() if value not in (None, [], "")}

    rule |= given(
        blocking_key=run.fields("BLOCKING_FIELDS"),
        survivor=_steps(run, table),
        transitivity=_word(run, "TRANSITIVITY"),
        on_unresolved=_word(run, "ON_UNRESOLVED"),
        max_block_size=run.number("MAX_BLOCK_SIZE"),
        max_pairs=run.number("MAX_PAIRS"),
        one_per_source=run.text("ONE_PER_SOURCE"),
    )
    rule["merge"] = rule.get("merge", {}) | given(
        attributes=_word(run, "MERGE_ATTRIBUTES"),
        geometry=_word(run, "MERGE_GEOMETRY"),
        collect=run.fields("COLLECT_FIELDS"),
        sum=run.fields("SUM_FIELDS"),
    )
    if rule.get("only_identical"):  # a preset's rule for copies keeps its own test of geometry
        return
    spatial = rule["spatial"]
    spatial |= given(unlocated=_word(run, "UNLOCATED"))
    for setting, readers in _SPATIAL.items():
        if run.has(setting) and spatial["predicate"] in readers:
            read = run.text if setting == "ACCURACY_FIELD" else run.number
            spatial[setting.lower()] = read(setting)
