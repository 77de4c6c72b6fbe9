"""Review tables as people give them back."""

import pytest
from qgis.core import QgsProcessingContext
from reviewing import RULE, addresses
from running import TEMPORARY, memory_layer, run
from saving import SAVED, as_csv, as_workbook

from feature_identity.styling.forms import alias

HEADER = ["case_id", "member_id", "decision"]


def deduplicated(**parameters):
    return run(
        "deduplicate", INPUT=memory_layer(addresses()), REVIEW=TEMPORARY, **RULE, **parameters
    )


@pytest.fixture(scope="module")
def decided():
    """The two members of case a are linked."""
    rows = deduplicated().table("REVIEW").rows()
    return [[r["case_id"], r["member_id"], "linked"] for r in rows if r["member_id"][0] == "a"]


@pytest.mark.parametrize("header", [HEADER, list(map(alias, HEADER))])
@pytest.mark.parametrize("form", SAVED)
def test_each_form_decides_the_case(tmp_path, decided, form, header):
    done = deduplicated(DECISIONS=SAVED[form](tmp_path / "Prüfung 1", [header, *decided]))
    assert (done["REVIEW_COUNT"], done["ABSORBED_COUNT"], done.warnings) == (2, 2, [])


@pytest.mark.parametrize("save", [as_csv, as_workbook])
def test_a_title_above_the_header_is_passed_over(tmp_path, decided, save):
    titled = save(tmp_path / "review", [["Review", "", ""], HEADER, *decided])
    assert deduplicated(DECISIONS=titled)["REVIEW_COUNT"] == 2


def test_excels_unicode_text_passes_processings_own_check(provider, tmp_path, decided):
    lines = "".join("\t".join(row) + "\r\n" for row in [HEADER, *decided])
    (path := tmp_path / "review.txt").write_bytes(lines.encode("utf-16"))
    given = {"INPUT": memory_layer(addresses()), "DECISIONS": str(path), "OUTPUT": TEMPORARY}
    assert provider.algorithm("deduplicate").checkParameterValues(given, QgsProcessingContext())[0]
    assert deduplicated(DECISIONS=path)["REVIEW_COUNT"] == 2
