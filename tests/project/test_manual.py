"""The manual says what the code does."""

import ast
import re

import pytest

from feature_identity.core.geometry import box_search
from feature_identity.core.geometry.problems import MESSAGES
from feature_identity.core.register.commits import MAX_LABEL_LENGTH
from feature_identity.core.rules import comparators, yaml_reader
from feature_identity.core.rules.rule import Rule
from feature_identity.core.vintage.outputs import minting
from feature_identity.storage.connection import PATIENCE_MS
from feature_identity.storage.writer import MAX_FIELDS
from feature_identity.tools import package, reference

REFUSALS = ("FeatureIdentityError", "RefusedOutcomeError")


def codes_in(source):
    """Those of refusals, and of messages that start with one. A computed code fails the test."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func=func) if ast.unparse(func).endswith(REFUSALS):
                match node.args:
                    case [ast.Constant(value=code), *_]:
                        yield code
                    case [ast.Attribute(attr="code"), *_]:
                        pass  # of a refusal that was caught, and is found where it was raised
                    case _:
                        pytest.fail(f"Spell out the code in {ast.unparse(node)}")
            case ast.ClassDef(name=name, bases=bases) if name not in REFUSALS:
                assert not [base for base in bases if ast.unparse(base).endswith(REFUSALS)]
            case ast.alias(name=name, asname=other_name) if name in REFUSALS:
                assert other_name is None
            case ast.Constant(value=str(text)):
                yield from re.findall(r"^([A-Z_]{6,}): ", text)


def test_the_reference_is_current(provider):
    assert reference.PAGE.read_text() == reference.page(provider), "run `make reference`"


def test_everything_has_help(provider):
    assert len(provider.algorithms()) == 19
    for algorithm in provider.algorithms():
        assert len(algorithm.shortHelpString()) > 100
        assert not algorithm.icon().isNull()
        assert [p.name() for p in algorithm.parameterDefinitions() if not p.help()] == []
        columns = algorithm.create().columns.values()
        assert [field.name for fields in columns for field in fields if not field.meaning] == []


def test_every_code_is_explained_and_no_other(checkout):
    files = [checkout / path for path in package.shipped()] + list(checkout.glob("api/*.py"))
    raised = [code for f in files if f.suffix == ".py" for code in codes_in(f.read_text())]
    explained = re.findall(r"(?m)^\| `([A-Z_]+)` \|", (checkout / "docs/errors.md").read_text())
    assert sorted(explained) == sorted({*raised, *MESSAGES})


def test_every_problem_of_a_geometry_has_a_message(checkout):
    engine = "".join(file.read_text() for file in checkout.glob("core/**/*.py"))
    named = set(re.findall(r'"(GEOMETRY_[A-Z_]+)"', engine))
    assert named - {"GEOMETRY_KINDS_DIFFER"} == set(MESSAGES)


def test_the_stated_limits_are_those_of_the_code(checkout):
    rows = re.findall(
        r"(?m)^\|[^|]+\| ([\d,]*\d)[^|]*\| `([A-Z_]+)` \|",
        (checkout / "docs/limits.md").read_text(),
    )
    assert [(code, int(value.replace(",", ""))) for value, code in rows] == [
        ("DUP_BLOCK_TOO_LARGE", Rule.max_block_size),
        ("DUP_TOO_MANY_PAIRS", Rule.max_pairs),
        ("TEXT_TOO_LONG", comparators.MAX_TEXT_LENGTH),
        ("RULE_INVALID", yaml_reader.MAX_BYTES / 1024),
        ("RULE_INVALID", yaml_reader.MAX_DEPTH),
        ("RULE_INVALID", yaml_reader.MAX_VALUES),
        ("RULE_INVALID", yaml_reader.MAX_FAULTS),
        ("VINTAGE_TOO_MANY_PAIRS", box_search.MAX_PAIRS),
        ("ID_PATTERN_INVALID", minting.MAX_PATTERN_LENGTH),
        ("PARAMETER_INVALID", MAX_LABEL_LENGTH),
        ("TOO_MANY_FIELDS", MAX_FIELDS),
        ("REGISTER_BUSY", PATIENCE_MS / 1000),
    ]


def test_every_link_leads_somewhere(checkout):
    for page in [checkout / "README.md", *checkout.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", file.read_text().lower())
                slugs = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in slugs, f"{page.name} links to {target}#{anchor}"
