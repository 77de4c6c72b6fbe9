from dataclasses import replace

import pytest
import yaml

from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.core.rules.manifest_writer import manifest_text
from feature_identity.core.rules.presets import PRESETS, preset, with_fields


def test_the_basic_format_gains_no_keys(example):
    assert yaml.safe_load(manifest_text(parse_manifest(example))) == yaml.safe_load(example)


def test_every_key_comes_back(every_key):
    for manifest in (parse_manifest(every_key), *map(preset, PRESETS)):
        assert parse_manifest(manifest_text(manifest)) == manifest


@pytest.mark.parametrize(
    "name",
    [
        "no",
        "null",
        "~",
        "1.10",
        "a, b",
        "a: b",
        "#",
        "*a",
        "<<",
        " a ",
        "'\"",
        "Straße",
        "a\x85b\n",
    ],
)
def test_any_name_comes_back(example, name):
    manifest = with_fields(parse_manifest(example), {"postcode": name, "street_name": name})
    manifest = replace(manifest, manifest_version=name)
    assert parse_manifest(manifest_text(manifest).encode()) == manifest
