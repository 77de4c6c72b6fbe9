"""The manual says what the code does."""

import re

from feature_identity.core.problems import MESSAGES
from feature_identity.tools import package, reference


def shipped_code(checkout):
    files = [checkout / path for path in package.shipped() if path.suffix == ".py"]
    return "\n".join(file.read_text() for file in files)


def test_the_reference_is_current(provider):
    assert reference.PAGE.read_text() == reference.page(provider), "run `make reference`"


def test_everything_has_help(provider):
    assert len(provider.algorithms()) == 13
    for algorithm in provider.algorithms():
        assert len(algorithm.shortHelpString()) > 100
        assert not algorithm.icon().isNull()
        assert [p.name() for p in algorithm.parameterDefinitions() if not p.help()] == []
        columns = algorithm.create().columns.values()
        assert [field.name for fields in columns for field in fields if not field.meaning] == []


def test_every_code_is_explained_and_no_other(checkout):
    code = shipped_code(checkout)
    raised = re.findall(r'(?:FeatureIdentityError\(\s*"|tr\("(?=[A-Z_]{6,}:))([A-Z_]+)', code)
    explained = re.findall(r"(?m)^\| `([A-Z_]+)` \|", (checkout / "docs/errors.md").read_text())
    assert sorted(explained) == sorted({*raised, *MESSAGES})


def test_every_link_leads_somewhere(checkout):
    for page in [checkout / "README.md", *checkout.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", file.read_text().lower())
                slugs = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in slugs, f"{page.name} links to {target}#{anchor}"
