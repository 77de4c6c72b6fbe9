import random
import uuid

import numpy as np
import pytest
from matching import column, match, strips
from tables import HOST, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.register.commits import first_commit
from feature_identity.core.vintage.event_names import kept_event_ids
from feature_identity.core.vintage.outputs.minting import IdMinter


def minted(pattern, count=2, known=(), vintage="2024", has_register=False):
    mint = IdMinter(pattern, "town", vintage, has_register)
    return mint.identifiers(np.arange(count), count, known).tolist()


def test_patterns():
    assert minted("{vintage}-{n:06}") == ["2024-000001", "2024-000002"]
    assert minted("{{{vintage}}}/{n}") == ["{2024}/1", "{2024}/2"]
    assert minted("P{n:03d}", has_register=True) == ["P001", "P002"]
    assert minted("{vintage}{n}", 1, vintage="{n.real}(") == ["{n.real}(1"]


def test_uuids_are_version_five_and_stay_what_they_are():
    first, second = minted("{uuid}")
    assert uuid.UUID(first).version == 5
    assert len({first, second, *minted("{uuid}", vintage="2025")}) == 4
    assert first == "705183a6-1304-5e5e-bca9-153ca0f69a52"


def test_known_identifiers_are_never_minted():
    assert minted("P{n:03}", known={"P001", "P041", "Q900"}, has_register=True) == ["P042", "P043"]
    taken = minted("{uuid}", 3)
    again = minted("{uuid}", 3, known=taken[:2])
    assert len({*taken, *again}) == 5
    assert again[2] == taken[2]


@pytest.mark.parametrize(
    "pattern",
    [
        "",
        "{vintage}",
        "P{n}",
        "{vintage}{n}{n}",
        "{vintage}{n",
        "{vintage}{n}}",
        "{vintage}{0}{n}",
        "{vintage.__class__}{n}",
        "{vintage[0]}{n}",
        "{vintage!r}{n}",
        "{vintage}{n:999999999}",
        "{vintage}{n:{n}}",
        "{vintage}{n}{owner}",
        "{vintage}\n{n}",
        "{uuid}" + "x" * 200,
    ],
)
def test_anything_else_is_refused(pattern):
    with pytest.raises(FeatureIdentityError, match="ID_PATTERN_INVALID"):
        minted(pattern)


def test_any_pattern_is_refused_or_is_plain_substitution():
    pieces = [*"{}:.![]0n $%\\(*é", "{n}", "{n:04}", "__class__", *["{vintage}"] * 3]
    choices, accepted = random.Random(5), 0
    for _ in range(20_000):
        pattern = "".join(choices.choices(pieces, k=choices.randint(0, 7)))
        try:
            made = minted(pattern)
        except FeatureIdentityError as error:
            assert error.code == "ID_PATTERN_INVALID"
        else:
            assert made == [pattern.format(vintage="2024", n=n).strip() for n in (1, 2)]
            assert not set(made) & set(minted(pattern, known=made))
            accepted += 1
    assert accepted > 500


def test_a_previous_layer_without_identifiers_is_numbered_first():
    before = table(strips(0, 10, 20)[::-1])
    outcome = match(before, strips(0, 10), previous_id_field=None)
    numbered = column(outcome, "PREVIOUS_OUTPUT", "stable_id")
    assert numbered == ["2023-000002", "2023-000001"]
    assert column(outcome, "OUTPUT", "stable_id") == ["2023-000001"]
    mint = IdMinter("{vintage}-{n:06}", "town", "2023", has_register=True)
    registered = first_commit(before, mint, HOST, None, (), None).layer.identified()
    assert registered["stable_id"].tolist() == numbered


def test_a_match_avoids_both_layers_identifiers_and_a_registers():
    before, after = table(strips(0, 1), id=["2024-000001"]), strips(5, 6)
    assert column(match(before, after), "OUTPUT", "stable_id") == ["2024-000002"]
    assert column(match(before, after, issued=["2024-000007"]), "OUTPUT", "stable_id") == [
        "2024-000008"
    ]


def test_the_event_of_a_kept_identifier_follows_from_that_alone():
    expected = kept_event_ids(np.array(["p0"], object), "2023", "2024").tolist()
    assert column(match(strips(0, 10), strips(0, 10)), "CROSSWALK", "event_id") == expected
