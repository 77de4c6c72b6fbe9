"""What holds for any layer and any rules."""

import random
from dataclasses import replace

import pytest
from duplicates import OUTPUTS, cases, column, filled_in, merges, run, scenario
from tables import HOST, contents, shuffled, unordered

from feature_identity.core.dedup import predicates
from feature_identity.core.dedup.restore import restore
from feature_identity.core.review.decisions import Decisions
from feature_identity.core.rules.rule import Preference

pytestmark = pytest.mark.usefixtures("warnings_given")


def played(seed):
    """One to three rules. Every fifth layer has no identifier."""
    records, rules, crs = scenario(1000 + seed, rule_count=1 + seed // 6 % 3)
    if seed % 5 == 0:
        records = replace(records, columns=records.columns[1:])
        records = records.take([*range(len(records)), 0, 0, 1])
        rules = [replace(r, survivor=(*r.survivor[:-1], Preference("content_hash"))) for r in rules]
    return records, rules, crs


def some_decisions(outcome, seed):
    """About half of the cases decided, each with its first two members linked."""
    dice, members = random.Random(seed), {}
    for row in outcome["REVIEW"].rows():
        members.setdefault(row["case_id"], []).append(row["member_id"])
    chosen = [names for names in members.values() if dice.random() < 0.6]
    said = {n: "linked" if i < 2 else "separate" for names in chosen for i, n in enumerate(names)}
    return filled_in(outcome["REVIEW"], decision=said)


def everything(outcome):
    audit = {name: repr(contents(outcome[name])) for name in OUTPUTS if name != "OUTPUT"}
    return outcome.run_id, outcome.counts, repr(unordered(outcome["OUTPUT"])), audit


@pytest.mark.parametrize("seed", range(54))
def test_row_order_changes_nothing_and_no_row_is_lost(seed):
    records, rules, crs = played(seed)
    decisions = some_decisions(run(records, *rules, crs=crs), seed)
    outcome = run(records, *rules, crs=crs, decisions=decisions)
    again = run(shuffled(records, seed), *rules, crs=crs, decisions=decisions)
    assert everything(again) == everything(outcome)

    tables = [shuffled(outcome[name], seed) for name in ("OUTPUT", "ABSORBED", "MATCHES")]
    restored = restore(*tables, HOST)
    assert repr(unordered(restored)) == repr(unordered(records))
    assert [c.field for c in restored.columns] == [c.field for c in records.columns]
    assert outcome.counts["OUTPUT_COUNT"] == len(outcome["OUTPUT"])
    assert outcome.counts["ABSORBED_COUNT"] == len(records) - len(outcome["OUTPUT"])


@pytest.mark.parametrize("seed", [seed for seed in range(36) if seed % 5])
def test_deciding_cases_changes_no_other_and_review_is_the_lasting_record(seed):
    records, rules, crs = played(seed)
    first = run(records, *rules, crs=crs)
    second = run(records, *rules, crs=crs, decisions=some_decisions(first, seed))
    assert column(second, "REVIEW", "case_id") == column(first, "REVIEW", "case_id")
    by_hand = column(second, "MATCHES", "decided_by").count("manual_review")
    assert by_hand == len(cases(second, "decided"))

    kept = {row["id"]: row for row in second["OUTPUT"].rows()}
    assert set(merges(second).values()) <= set(kept)
    in_review = sorted(name for name, row in kept.items() if row["dedup_status"] == "review")
    assert in_review == sorted(name for case in cases(second) for name in case)
    assert second.counts["REVIEW_COUNT"] == len(cases(second))

    third = run(records, *rules, crs=crs, decisions=Decisions.read(second["REVIEW"]))
    assert everything(third) == everything(second)


@pytest.mark.parametrize("seed", [3, 4, 5, 9, 10, 11])
def test_one_thread_and_several_agree(seed, monkeypatch):
    records, rules, crs = played(seed)
    monkeypatch.setattr(predicates, "_PAIRS_AT_ONCE", 8)
    results = []
    for threads in ("1", "4"):
        monkeypatch.setenv("FEATURE_IDENTITY_THREADS", threads)
        results.append(everything(run(records, *rules, crs=crs)))
    assert results[0] == results[1]
