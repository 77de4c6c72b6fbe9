"""Rules files, presets, their JSON Schema, and which setting wins."""

import json

import jsonschema
import pytest
import yaml

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.vintage.settings.options import (
    KEY_ROLES,
    ON_OPEN_CASES,
    WORKABLE,
    MatchOptions,
)
from feature_identity.core.vintage.settings.rules import (
    KEYS,
    PRESETS,
    match_options,
    parse_rules,
    rules_text,
)

RULES = """
preset: roads
match_distance: 5
loose_ratio: 0.7
remove_offset: true
previous_key_field: code
current_key_field: ["007"]
id_pattern: "{vintage}: {n}"
match_fields:
  - name
  - {field: kind, compare: jaro_winkler, min_similarity: 0.9, weight: 2, on_conflict: review}
  - {field: número}
  - {within: 20}
"""
VALUES = [None, " ", "word", True, -1, 0, 0.3, 0.9, 2, [], ["word"], {}, [{"field": "a", "b": 1}]]


def options(given=None, rules=None, remembered=None):
    return match_options("1", "2", given or {}, rules and parse_rules(rules), remembered)


@pytest.fixture(scope="module")
def schemas(checkout):
    files = (checkout / "resources" / f"{name}.schema.json" for name in ("rules", "manifest"))
    return [json.loads(file.read_text("utf-8")) for file in files]


def test_a_setting_comes_from_the_run_then_the_rules_then_the_preset_then_its_default():
    found = options({"match_distance": 3, "tolerance": None, "compare_fields": ()}, RULES)
    settings = found.match_distance, found.loose_ratio, found.clear_margin, found.changed_ratio
    assert settings == (3, 0.7, 2, 0.8)
    assert options({"preset": "none"}, RULES).clear_margin is None


def test_the_preset_is_auto_unless_one_is_named_and_none_works_nothing_out():
    assert options() == options({"preset": "auto"})
    assert options({"preset": "none"}) == MatchOptions("1", "2")
    assert set(WORKABLE) - set(options(rules=RULES).worked_out) == {
        "key",
        "match_fields",
        "match_distance",
        "loose_ratio",
    }


@pytest.mark.parametrize("rules", [RULES, *(f"preset: {name}" for name in PRESETS)])
def test_saved_rules_give_the_same_options(rules):
    first = options(rules=rules)
    second = options(rules=rules_text(first))
    assert first.parameters() == second.parameters()


def test_settings_are_remembered_until_the_preset_is_none_but_a_lifted_guard_is_not():
    remembered = options({"preset": "roads", "match_distance": 5, "max_retired_share": 1})
    later = options(remembered=remembered)
    assert (later.preset, later.match_distance, later.max_retired_share) == ("roads", 5, 0.25)
    for preset in ("none", "auto"):
        assert options({"preset": preset}, remembered=remembered) == options({"preset": preset})


def test_every_fault_is_reported_at_once_with_its_line():
    text = "preset: road\nserch_distance: 5\nloose_ratio: 2\nmatch_fields: [{feld: name}]\n"
    with pytest.raises(FeatureIdentityError, match="RULE_INVALID") as raised:
        parse_rules(text)
    for words in ("line 1", "roads", "line 2", "search_distance", "line 3", "line 4"):
        assert words in raised.value.message


def test_a_rules_file_from_notepad_is_read():
    assert parse_rules(RULES.replace("\n", "\r\n").encode("utf-8-sig")) == parse_rules(RULES)


@pytest.mark.parametrize(("word", "on"), [("TRUE", True), ("Yes", True), ("no", False)])
def test_a_switch_is_read_in_any_letter_case(word, on):
    assert parse_rules(f"remove_offset: {word}") == {"remove_offset": on}


def test_the_schema_has_the_same_words(schemas):
    schema, manifest = schemas
    jsonschema.Draft202012Validator.check_schema(schema)
    keys = schema["properties"]
    assert set(keys) == set(KEYS)
    choices = [tuple(keys[key]["enum"]) for key in ("preset", "key_role", "on_open_cases")]
    assert tuple(keys["worked_out"]["items"]["enum"]) == WORKABLE
    assert choices == [PRESETS, KEY_ROLES, ON_OPEN_CASES]
    assert schema["$defs"]["normalizer"] == manifest["$defs"]["normalizer"]
    ours, theirs = (each["$defs"]["vote"]["properties"] | {"normalize": None} for each in schemas)
    assert ours == theirs


def test_the_schema_accepts_the_presets_and_saved_rules(schemas, checkout):
    presets = sorted((checkout / "resources" / "vintage_presets").glob("*.yaml"))
    assert {file.stem for file in presets} == set(PRESETS[1:-1])
    texts = [RULES, rules_text(options(rules=RULES)), *(f.read_text("utf-8") for f in presets)]
    for text in texts:
        jsonschema.validate(yaml.safe_load(text), schemas[0])


def test_the_schema_refuses_what_the_reader_does(schemas):
    validator = jsonschema.Draft202012Validator(schemas[0])
    for rules in ({key: value} for key in (*KEYS, "unknown") for value in VALUES):
        try:
            read = parse_rules(json.dumps(rules)) is not None
        except FeatureIdentityError:
            read = False
        assert validator.is_valid(rules) == read, rules
