"""docs/rules.md names the whole vocabulary, and its examples are true."""

import re

import pytest
from tables import table

from feature_identity.core.rules import rule
from feature_identity.core.rules.comparators import COMPARATORS, Comparison
from feature_identity.core.rules.languages import LANGUAGES
from feature_identity.core.rules.manifest import parse_manifest
from feature_identity.core.rules.normalizers import NORMALIZERS, normalized
from feature_identity.core.rules.presets import PRESETS, fields_of, preset


@pytest.fixture(scope="module")
def page(checkout):
    return (checkout / "docs" / "rules.md").read_text("utf-8")


def rows(page, heading):
    """The cells of the table under that heading, by the first."""
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = (line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| `"))
    return {name.strip(" `"): [cell.strip(" `") for cell in rest] for name, *rest in cells}


def test_it_names_every_key_and_choice(page):
    parts = (rule.Manifest, rule.Rule, rule.Spatial, rule.Vote, rule.Merge, rule.Preference)
    words = [key for part in parts for key in rule.keys_of(part)]
    words += [word for choices in rule.CHOICES.values() for word in choices]
    assert [word for word in words if f"`{word}`" not in page and f"{word}:" not in page] == []


def test_the_manifest_and_the_recipes_are_valid(page):
    manifest = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]
    votes = re.findall(r"`(\{.*?\})`", page.split("## Recipes")[1].split("## ")[0])
    added = "".join(f"      - {vote}\n" for vote in votes)
    (read,) = parse_manifest(manifest.replace("    thresholds", f"{added}    thresholds")).rules
    assert len(read.agreement) == 3 + len(votes) > 3


def kind_of(normalizer):
    return re.sub(f"_({'|'.join(LANGUAGES)})$", "_xx", normalizer)


def test_normalizers(page):
    listed = rows(page, "Normalizers")
    assert set(listed) <= set(NORMALIZERS)
    assert {kind_of(name) for name in listed} == {kind_of(name) for name in NORMALIZERS}
    for name, (before, after) in listed.items():
        assert normalized(table(v=[before])["v"], [name]).values()[0] == after


def test_comparators(page):
    listed = rows(page, "Comparators")
    assert set(listed) == set(COMPARATORS)
    for name, (_, first, second, result) in listed.items():
        values = table(v=[first, second])["v"].text
        (found,) = Comparison(values, "v", name).measure(values.codes[:1], values.codes[1:])
        assert f"{found:.2f}" == result


def test_presets(page):
    listed = rows(page, "Presets")
    assert tuple(listed) == PRESETS
    for name, (fields, _) in listed.items():
        assert {*fields.split("`, `"), "feature_id"} == set(fields_of(preset(name)))
