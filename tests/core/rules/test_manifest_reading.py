import random
import re
from dataclasses import replace

import pytest

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.rules.manifest import parse_manifest, rules_for
from feature_identity.core.rules.manifest_writer import manifest_text
from feature_identity.core.rules.rule import (
    BlockingKey,
    Manifest,
    Merge,
    Preference,
    Rule,
    Spatial,
    Synonyms,
    Vote,
)
from feature_identity.core.rules.yaml_reader import MAX_BYTES


def faults(source):
    with pytest.raises(FeatureIdentityError) as refusal:
        parse_manifest(source)
    assert refusal.value.code == "RULE_INVALID"
    return refusal.value.message.split("\n")[1:]


def edited(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def test_the_basic_format(example):
    rule = Rule(
        "same_address",
        "addresses",
        (BlockingKey("postcode"),),
        Spatial("dwithin", 2.0),
        (
            Vote("street_name", normalize=("casefold_strip_punctuation",)),
            Vote("house_number", normalize=("strip_leading_zeros",)),
            Vote("unit_designator", normalize=("casefold",)),
        ),
        3,
        2,
        (Preference("source_rank"), Preference("feature_id")),
        Merge("fill_nulls_from_losers"),
    )
    assert parse_manifest(example) == Manifest("1.0.0", "EPSG:25832", (rule,))


def test_every_optional_key(every_key):
    near, covered, equal = parse_manifest(every_key).rules
    assert near.blocking_key[1] == BlockingKey("postcode", ("casefold", "digits"))
    assert near.spatial == Spatial("dwithin", 50, unlocated="compare", accuracy_field="accuracy")
    saints = Synonyms("saints", (("St", "Saint"), ("Mt", "Mount")))
    name = Vote("name", None, ("words", saints), "rare_words", 0.8)
    height = Vote("height", compare="number", tolerance=0.5, both_blank="abstains")
    assert near.one_per_source == "country"
    assert near.survivor[1] == Preference("country", ranking=("de", "fr"))
    assert near.agreement == (
        Vote(within=5, weight=0.5, on_conflict="review", between="centres"),
        replace(name, max_count=5, neighbourhood=90, max_holders=2),
        replace(height, followed_by="unit", penalty=2),
        Vote("unit", on_conflict="distinct", both_blank="agrees"),
    )
    assert near.merge == Merge("none", "centroid_of_group", ("parcel",))
    assert (near.on_unresolved, near.transitivity) == ("merge_matches", "connected")
    assert (near.max_block_size, near.max_pairs) == (500, 9000)
    assert (covered.spatial.min_ratio, covered.merge, equal.spatial.tolerance) == (0.9, Merge(), 0)


@pytest.mark.parametrize(
    ("typed", "spatial"),
    [
        ("intersects", Spatial("intersects")),
        ("equals_exact, radius: 2", Spatial("equals_exact", 2)),
        ("equals", Spatial("equals", tolerance=0.001)),
        ("dwithin, radius: 1e3", Spatial("dwithin", 1000)),
        ("dwithin, radius: 010", Spatial("dwithin", 10)),
        ("dwithin, radius: 50_000", Spatial("dwithin", 50_000)),
        ('dwithin, radius: "2.5"', Spatial("dwithin", 2.5)),
    ],
)
def test_spatial(example, typed, spatial):
    assert (
        parse_manifest(edited(example, "dwithin, radius: 2.0", typed)).rules[0].spatial == spatial
    )


def test_crs_auto_is_none(example):
    assert parse_manifest(edited(example, '"EPSG:25832"', "auto")).crs is None


@pytest.mark.parametrize("typed", ["no", "1.10", "007", "2024-01-31", "on", "12:30", "0x1F", "="])
def test_text_stays_as_it_was_typed(example, typed):
    manifest = parse_manifest(example.replace('"1.0.0"', typed).replace("house_number", typed))
    assert manifest.manifest_version == manifest.rules[0].agreement[1].field == typed


def test_five_faults_come_in_one_message_with_their_lines(example):
    for old, new in [
        ("blocking_key:", "layer: again\n    blocking_key:"),
        ("2.0", "-2"),
        ("normalize: casefold}", "normalize: casefld}"),
        ("auto_match: 3, ", ""),
        ("attributes:", "atributes:"),
    ]:
        example = edited(example, old, new)
    assert faults(example) == [
        'line 6: the key "layer" is repeated (first on line 5). Keep one.',
        'line 8: radius must be a number of 0 or more, but is "-2".',
        'line 12: normalize cannot be "casefld". Did you mean "casefold"?',
        'line 13: the key "auto_match" is missing from thresholds.',
        'line 18: unknown key "atributes". Did you mean "attributes"?',
    ]


@pytest.mark.parametrize(
    ("old", "new", "line", "says"),
    [
        ('crs: "EPSG:25832"\n', "", 1, '"crs" is missing'),
        ('"EPSG:25832"', "", 2, "crs must be text, but is empty"),
        ("    on_unresolved: quarantine_group\n", "", 4, '"on_unresolved" is missing'),
        ("[postcode]", "postcode", 6, "must be a list"),
        ("[postcode]", "[null]", 6, "must be text, but is empty"),
        (", radius: 2.0", "", 7, "dwithin needs it"),
        ("dwithin", "DWithin", 7, 'Did you mean "dwithin"'),
        ("dwithin", "overlap", 7, '"min_ratio" is missing'),
        ("dwithin", "overlap, min_ratio: 90", 7, "at most 1"),
        ("2.0", "2, tolerance: 1", 7, "only with predicate: equals"),
        ("2.0", "2,5", 7, "write numbers like 2.5"),
        ("2.0", "2 m", 7, "with no unit"),
        ("2.0", ".nan", 7, "must be a number"),
        ("2.0", "1e999", 7, "must be a number"),
        ("2.0", "true", 7, "must be a number"),
        ("2.0", "2, unlocated:skip", 7, "space after the colon"),
        (", normalize: casefold}", "}", 11, '"normalize" is missing'),
        ("casefold}", "casefold, compare: trigram}", 11, '"min_similarity" is missing'),
        ("casefold}", "casefold, min_similarity: 0.9}", 11, "only with compare: levenshtein"),
        ("casefold}", "casefold, weight: -1}", 11, "0 or more"),
        ("casefold}", "casefold, max_count: 1.5}", 11, "whole number"),
        ("normalize: casefold}", "within: 5}", 11, "this one is on distance"),
        ("review: 2", "review: 3.5", 12, "not be above auto_match"),
        ("3, review: 2", "5, review: 4", 12, "votes add up to 3"),
        ("feature_id", "completeness", 15, "identifier"),
        ("layer: ", "layer:\xa0", 6, "Line 5 has a no-break space"),
        ("manifest_version", "```yaml\nmanifest_version", 1, "backticks"),
        ("    layer", "\tlayer", 5, "no tabs"),
        ("[postcode]", "[postcode", 7, "from line 6 on"),
        ("postcode", "*nothing", 6, "undefined alias"),
        ("postcode", "!!python/object/apply:os.getcwd []", 6, "is unknown"),
        ("postcode", '"\\ud800"', 6, "can be printed"),
        ("[postcode]", "&loop [*loop]", 6, "inside what it stands for"),
        ("quarantine_group\n", "quarantine_group\n---\nrules: []\n", 20, "single document"),
    ],
)
def test_one_fault_is_told_once(example, old, new, line, says):
    (fault,) = faults(edited(example, old, new))
    assert fault.startswith(f"line {line}: ")
    assert says in fault


@pytest.mark.parametrize(
    ("source", "says"),
    [("", "empty"), ("# notes\n", "empty"), ("a,b\n1,2", "set of keys"), (b"PK\3\4", "plain text")],
)
def test_what_is_no_manifest(source, says):
    assert says in faults(source)[0]


def test_a_rule_that_cannot_merge_runs_with_a_warning(example, warnings_given):
    assert parse_manifest(edited(example, "auto_match: 3", "auto_match: 4")).rules
    assert "merges nothing" in warnings_given[0]


def test_merge_keys_give_way_to_a_rules_own(example):
    example = edited(example, "- name:", "- &first\n    name:")
    first, second = parse_manifest(example + "  - {<<: *first, name: other}\n").rules
    assert (second.name, second.agreement) == ("other", first.agreement)
    assert "another rule named" in faults(example + "  - {<<: *first}\n")[0]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(example, encoding, newline):
    text = edited(example, "street_name", "Straße").replace("\n", newline)
    assert parse_manifest(text.encode(encoding)).rules[0].agreement[0].field == "Straße"
    assert faults(edited(text, "2.0", "x").encode(encoding))[0].startswith("line 7:")


def test_a_legacy_encoding_is_named_as_the_cause(example):
    (fault,) = faults(edited(example, "street_name", "Straße").encode("cp1252"))
    assert re.match("line 9: .* not UTF-8", fault)


def test_a_control_character_is_found_on_its_line_after_letters_of_several_bytes():
    (fault,) = faults(("# " + "ß" * 40 + "\n\n\x07").encode())
    assert fault.startswith("line 3:")


def test_limits(example):
    assert parse_manifest(example + "#" * (MAX_BYTES - len(example)))
    assert "over 256 KB" in faults(example + "#" * MAX_BYTES)[0]
    assert "deeper than 20" in faults("[" * 100_000)[0]
    doubling = "".join(f"k{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    assert "over 20,000 values" in faults(f"k0: &a0 [x]\n{doubling}")[0]
    merging = "".join(f"k{n + 1}: &a{n + 1} {{<<: *a{n}}}\n" for n in range(2000))
    assert "over 20,000 values" in faults(f"k0: &a0 {{x: 1}}\n{merging}<<: *a2000\n")[0]
    assert len(faults("".join(f"key{n}: 1\n" for n in range(1000)))) == 101


@pytest.mark.filterwarnings("ignore:The rule")
@pytest.mark.parametrize("seed", range(4))
def test_any_damage_gives_rules_or_a_refusal(example, every_key, seed):
    chance = random.Random(seed)
    pieces = [
        *"{}[]:,-#&*!|>?%@`'\"\\\t\n \0é",
        "<<: ",
        "&a ",
        "*a",
        "~",
        "---",
        "1e400",
        '"\\U99999999"',
    ]
    pieces += re.findall(r"\w+", every_key)
    accepted = 0
    for _ in range(300):
        parts = re.findall(r"\w+|\W", chance.choice([example, every_key]))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(parts))
            parts[at : at + chance.randint(0, 2)] = chance.choices(pieces, k=chance.randint(0, 2))
        try:
            manifest = parse_manifest("".join(parts).encode())
        except FeatureIdentityError as error:
            assert error.code == "RULE_INVALID"
        else:
            accepted += 1
            assert parse_manifest(manifest_text(manifest)) == manifest
    assert 0 < accepted < 300


def test_rules_for_one_layer_apply_whatever_its_name(example, warnings_given):
    manifest = parse_manifest(example)
    assert rules_for(manifest, None, "anything") == manifest.rules
    assert not warnings_given
    assert rules_for(manifest, "parcels", "anything") == manifest.rules
    assert "LAYER_NAME" in warnings_given[0]


def test_rules_for_several_layers_go_by_name(every_key):
    manifest = parse_manifest(every_key)
    assert rules_for(manifest, "roofs", "places") == manifest.rules[1:]
    assert rules_for(manifest, None, "Places") == manifest.rules[:1]
    with pytest.raises(FeatureIdentityError, match='LAYER_NAME to one of "places", "roofs"'):
        rules_for(manifest, None, "other")


def test_a_layers_name_may_have_decomposed_letters(every_key):
    manifest = parse_manifest(every_key.replace("roofs", "Dächer"))
    assert rules_for(manifest, None, "Da\u0308cher") == manifest.rules[1:]
