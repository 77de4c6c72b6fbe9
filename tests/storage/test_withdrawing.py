"""A withdrawal leaves the register as it was, but for the spent identifiers and its own record."""

import shutil
from dataclasses import replace

import pytest
from register_files import dump, plots, sql
from tables import HOST, table

from feature_identity.core.data.errors import FeatureIdentityError
from feature_identity.core.register.forwarding import forwarding
from feature_identity.core.register.publish import lineage
from feature_identity.core.register.withdrawal import withdrawal_of
from feature_identity.storage.writer import commit_to, record_publication, withdraw_from

TWO = plots((0, 20), (20, 40), code=["a", "b"])
SPLIT = plots((0, 10), (10, 20), (20, 40), code=["c", "d", "b"])
BY_CODE = {"current_id_field": "code"}
WRONG = {
    "a split": SPLIT,
    "edits": plots((0, 20), (20, 39), code=["x", "b"]),
    "other fields": plots((0, 20), (50, 60), use=[1, 2]),
    "another CRS": replace(SPLIT, geometry=HOST.reproject(SPLIT.geometry, "EPSG:4258")),
    "a case": plots((0, 13), (13, 26), (26, 40), code=list("cde")),
}


@pytest.mark.parametrize("delivery", WRONG)
def test_everything_is_as_before(register, delivery):
    register.create(TWO)
    register.update(plots((0, 20), (20, 40), (90, 99), code=list("abz")), "2021")
    before = dump(register.path)
    register.update(WRONG[delivery], "2022", on_open_cases="carry")
    register.withdraw("2022")
    assert (dump(register.path), register.violations()) == (before, set())


def test_what_was_minted_is_never_issued_again_and_the_label_is_free(register):
    register.create(TWO)
    spent = register.update(SPLIT, "2021")["OUTPUT"]["stable_id"].tolist()[:2]
    assert register.withdraw("2021", "=the wrong town") == {
        "WITHDRAWN_COUNT": 2,
        "RESTORED_COUNT": 1,
    }
    assert [register.trace(name) for name in ("P1", spent[0])] == [
        ("live", "P1"),
        ("withdrawn", ""),
    ]
    assert sql(register.path, "SELECT vintage, reason FROM withdrawals") == [
        ("2021", "=the wrong town")
    ]
    with pytest.raises(FeatureIdentityError, match=f"ID_REUSED.*{spent[0]}"):
        register.update(plots((0, 20), (50, 60), code=["P1", spent[0]]), "2021", **BY_CODE)
    for added in (True, False):  # the repeat mints as the commit did
        again = register.propose(SPLIT, "2021")
        assert again.outcome["OUTPUT"]["stable_id"].tolist() == ["P5", "P6", "P2"]
        assert commit_to(register.path, register.driver, again.commit()) is added
    assert (spent, register.violations()) == (["P3", "P4"], set())


def test_what_the_delivery_brought_may_be_brought_again_but_is_never_minted(register):
    register.create(TWO, id_field="code")
    delivery = plots((0, 20), (50, 60), code=["a", "P1"])
    merges = {"matches": table(absorbed_id=["b", "x"], survivor_id=["a", "a"])}
    register.update(delivery, "2021", merges, **BY_CODE)
    register.withdraw("2021")
    assert [register.trace(name)[0] for name in ("P1", "x", "b")] == ["withdrawn"] * 2 + ["live"]
    more = register.update(plots((0, 20), (20, 40), (70, 80)), "2021")
    assert more["OUTPUT"]["stable_id"].tolist() == ["a", "b", "P4"]
    register.update(delivery, "2022", merges, **BY_CODE)
    assert [register.trace(name) for name in ("P1", "x")] == [("live", "P1"), ("absorbed", "a")]
    assert sql(register.path, "SELECT issued_in FROM identifiers WHERE stable_id = 'P1'") == [
        ("2022",)
    ]
    assert register.violations() == set()


def test_withdrawing_again_takes_back_the_commit_before(register):
    register.create(TWO)
    before = dump(register.path)
    register.update(SPLIT, "2021")
    register.update(plots((0, 40)), "2022")
    for label, refusal in [
        ("2021", 'Withdraw "2022" first'),
        ("1999", "UNKNOWN"),
        (" ", "INVALID"),
    ]:
        with pytest.raises(FeatureIdentityError, match=refusal):
            register.withdraw(label)
    register.withdraw("2022")
    register.withdraw("2021")
    with pytest.raises(FeatureIdentityError, match="first vintage"):
        register.withdraw("2020")
    assert (dump(register.path), register.violations()) == (before, set())


def test_a_run_that_began_before_a_withdrawal_or_a_commit_is_refused(register):
    register.create(TWO)
    slow = register.propose(SPLIT, "2021").commit()
    register.update(plots((0, 40)), "2021")
    with register.read() as history:
        late = withdrawal_of(history, "2021", "wrong")
    register.withdraw("2021")
    with pytest.raises(FeatureIdentityError, match=r"VINTAGE_CONFLICT.*withdrawn while"):
        commit_to(register.path, register.driver, slow)
    register.update(plots((0, 40)), "2021")
    with pytest.raises(FeatureIdentityError, match=r"VINTAGE_CONFLICT.*meanwhile"):
        withdraw_from(register.path, register.driver, late)


def test_a_published_vintage_warns_and_later_publications_tell_of_it(register, warnings_given):
    register.create(TWO)
    register.update(SPLIT, "2021")
    with register.read() as history:
        first, second = history.vintages
    record_publication(register.path, register.driver, second)
    register.withdraw("2021", "a draft")
    assert ['"2021" was published on 20' in said for said in warnings_given] == [True]
    for _ in range(2):  # at once, and after the next commit, which is then repeated
        with register.read() as history:
            for vintage in history.vintages:
                assert lineage(history, vintage, None)["withdrawals"][0]["reason"] == "a draft"
                assert forwarding(history, vintage)["status"].tolist() == ["withdrawn"] * 2
        register.update(TWO, "2021")
    register.update(SPLIT, "2022")
    register.withdraw("2022")
    with register.read() as history:
        assert len(lineage(history, first, None)["withdrawals"]) == 1
    register.withdraw("2021")
    assert len(warnings_given) == 1


def test_format_1_is_only_read_until_its_first_write_migrates_it_whole(checkout, register):
    original = checkout / "tests" / "fixtures" / "register-format-1.gpkg"
    shutil.copy(original, register.path)
    before, latest = dump(register.path), register.layer()
    register.propose(latest.table, "2024")
    with register.read() as history:
        vintage = history.vintages[-1]
    record_publication(register.path, register.driver, vintage)
    assert (register.trace("d"), register.violations()) == (("live", "P4"), set())
    assert register.path.read_bytes() == original.read_bytes()

    register.update(latest.table, "2024")
    register.withdraw("2024")
    after = dump(register.path)
    assert after.pop("register_format") == [
        {"format_version": 3, "dataset_id": "street", "edited": 0}
    ]
    described = {"register_format", "gpkg_contents", "gpkg_geometry_columns", "sqlite_master"}
    for name in before.keys() - described:
        assert after[name] == before[name]  # a dump leaves out the cells that are NULL
    register.withdraw("2023")
    assert (register.trace("P5"), register.violations()) == (("live", "P5"), set())
