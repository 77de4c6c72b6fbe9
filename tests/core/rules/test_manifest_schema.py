"""The JSON Schema accepts and refuses what the validator does."""

import copy
import json

import jsonschema
import pytest
import yaml

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.rules import rule
from feature_identity.core.rules.comparators import COMPARATORS
from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.core.rules.normalizers import NORMALIZERS
from feature_identity.core.rules.presets import PRESETS, preset_path

BEYOND_A_SCHEMA = (
    "another rule named",
    "not be above auto_match",
    "votes add up",
    "fields alone",
)
VALUES = [None, " ", "word", True, -1, 0, 0.5, 2, 1e16, [], ["word"], {}]


@pytest.fixture(scope="module")
def schema(checkout):
    loaded = json.loads((checkout / "resources" / "manifest.schema.json").read_text("utf-8"))
    jsonschema.Draft202012Validator.check_schema(loaded)
    return loaded


def walk(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(inner, (*path, key))


def test_it_has_the_same_words(schema):
    parts = schema["$defs"]
    listed = {
        path[-1]: tuple(value["enum"])
        for path, value in walk(schema)
        if isinstance(value, dict) and {"enum", "description"} <= set(value)
    }
    assert listed == rule.CHOICES | {"compare": tuple(COMPARATORS)}
    assert parts["normalizer"]["enum"] == list(NORMALIZERS)
    for name, part in (("spatial", rule.Spatial), ("vote", rule.Vote)):
        assert set(parts[name]["properties"]) == set(rule.keys_of(part))
    keys = parts["rule"]["properties"]
    assert {*keys, *keys["thresholds"]["properties"]} == {*rule.keys_of(rule.Rule), "thresholds"}
    assert set(keys["merge"]["properties"]) == set(rule.keys_of(rule.Merge))


@pytest.mark.parametrize("name", PRESETS)
def test_it_accepts_the_presets(schema, name):
    jsonschema.validate(yaml.safe_load(preset_path(name).read_bytes()), schema)


def edits(value, key):
    """What might stand in this value's place."""
    yield from VALUES
    yield from COMPARATORS if key == "compare" else rule.CHOICES.get(key, ())
    if isinstance(value, dict):
        yield from ({k: v for k, v in value.items() if k != gone} for gone in value)
        for added in ("unknown", *rule.keys_of(rule.Vote), *rule.keys_of(rule.Spatial)):
            yield value | {added: 1}


@pytest.mark.filterwarnings("ignore:The rule")
@pytest.mark.parametrize("which", range(3))
def test_it_gives_the_same_answer_on_every_small_edit(schema, every_key, which):
    original = yaml.safe_load(every_key)
    original["rules"] = [original["rules"][which]]
    if which:
        del original["synonyms"]
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid(original)
    for path, value in list(walk(original))[1:]:
        for edit in edits(value, path[-1]):
            holder = manifest = copy.deepcopy(original)
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] = edit
            try:
                parse_manifest(json.dumps(manifest))
                faults = []
            except FeatureIdentityError as error:
                faults = error.message.split("\n")[1:]
            undeclared = ["normalize cannot be"] if "synonyms" in manifest else []
            beyond = [*BEYOND_A_SCHEMA, *undeclared]
            if validator.is_valid(manifest):
                faults = [f for f in faults if not any(words in f for words in beyond)]
            assert validator.is_valid(manifest) == (not faults), (path, edit, faults)
