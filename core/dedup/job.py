"""Deduplicate a layer by a manifest."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from ..data.digest import canonical_json, run_id
from ..data.outcome import Outcome
from ..data.progress import phase
from ..data.table import Table
from ..geometry.problems import problems_table
from ..geometry.reprojector import Reprojector
from ..review.decisions import Decisions
from ..rules.manifest import rules_for
from ..rules.rule import Manifest, Rule
from .apply_rule import play
from .duplicate_cases import Cases
from .duplicate_columns import REPORT_FIELDS
from .duplicate_outputs import Ledger
from .merge_record import merge_record
from .records import Records
from .survivor_order import warn_of_misleading_steps
from .wrong_merges import undone_merges

_NO_DECISIONS = Decisions()


def deduplicate(
    table: Table,
    manifest: Manifest,
    reprojector: Reprojector,
    dataset_id: str,
    decisions: Decisions = _NO_DECISIONS,
    layer_name: str | None = None,
) -> Outcome:
    rules = rules_for(manifest, layer_name, table.name)
    with phase(0.4, "Preparing the records"):
        records = Records.of(table, rules, manifest.crs, reprojector)
        digests = {"INPUT": records.delivery.digest([n for r in rules for n in r.named_fields])}
        undone = undone_merges(records, decisions)
    if decisions.entries:
        digests["DECISIONS"] = decisions.digest

    in_play = np.ones(len(records), bool)
    in_play[undone[0]] = False
    rounds = []
    for rule in rules:
        warn_of_misleading_steps(table, rule)
        with phase(0.55 / len(rules)):
            rounds.append(play(records, rule, np.flatnonzero(in_play), reprojector))
        records = rounds[-1].merge.after
        in_play[rounds[-1].merge.absorbed] = False
    with phase(0.05):
        cases = Cases.after(rounds, decisions)
        ledger = Ledger(rounds, cases, cases.merges(rounds, reprojector), undone)

    parameters = {
        "manifest_version": manifest.manifest_version,
        "identifier": records.identifier,
        "rules": list(map(_described, rules)),
    }
    run = run_id(dataset_id, digests, records.working_crs.crs, parameters)
    about = {
        "dataset_id": dataset_id,
        "run_id": run,
        "manifest_version": manifest.manifest_version,
        "input_digests": canonical_json(digests),
        "crs": records.working_crs.crs,
        "parameters": canonical_json(parameters),
    }
    counts = {
        "INPUT_COUNT": len(records),
        "OUTPUT_COUNT": len(records) - len(ledger.absorbed),
        "ABSORBED_COUNT": len(ledger.absorbed),
        "REVIEW_COUNT": sum(map(cases.open_count, range(len(rounds)))),
    }
    builders: dict[str, Callable[[], Table]] = {
        "OUTPUT": ledger.output_table,
        "ABSORBED": ledger.absorbed_table,
        "MATCHES": partial(merge_record, ledger, run, reprojector),
        "REVIEW": ledger.review_table,
        "PROBLEMS": partial(problems_table, records.delivery, records.ids),
        "REPORT": partial(_report, ledger, about),
    }
    return Outcome(run, counts, builders)


def _described(rule: Rule) -> dict[str, Any]:
    """The rule less its layer's name, which changes with the file format and decides nothing."""

    def plain(items: list[tuple[str, Any]]) -> dict[str, Any]:
        # 2 and 2.0 are one radius, and must give one run_id.
        whole = {key: int(v) for key, v in items if isinstance(v, float) and v.is_integer()}
        return {key: whole.get(key, value) for key, value in items if key != "layer"}

    return asdict(rule, dict_factory=plain)


def _report(ledger: Ledger, about: dict[str, str]) -> Table:
    rounds, rules = ledger.rounds, [played.rule for played in ledger.rounds]
    merges = zip(rounds, ledger.by_hand, strict=True)
    lost = (-len(played.merge.absorbed) - len(by_hand.absorbed) for played, by_hand in merges)
    pending = list(map(ledger.cases.open_count, range(len(rounds))))
    left = list(accumulate(lost, initial=len(ledger.records)))
    values = {
        "rule_name": [rule.name for rule in rules],
        "match_radius": [
            r.spatial.radius if r.spatial.predicate == "dwithin" else None for r in rules
        ],
        "blocking_key": [",".join(key.field for key in rule.blocking_key) for rule in rules],
        "records_in": left[:-1],
        "pairs_compared": [played.pairs_compared for played in rounds],
        "auto_matched": [played.pairs_matched for played in rounds],
        "review_pending": pending,
        "records_out": left[1:],
        "result": ["review" if count else "pass" for count in pending],
    }
    return Table.of(REPORT_FIELDS, about | values, len(rounds))
