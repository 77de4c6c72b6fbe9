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
from .apply_rule import apply_rule
from .duplicate_cases import Cases
from .duplicate_columns import REPORT_FIELDS
from .duplicate_outputs import DuplicateOutputs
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
    """Run the manifest's rules in order, then apply people's `decisions` to the cases left.

    `layer_name` picks the rules of a manifest that covers several layers. The outcome has OUTPUT,
    ABSORBED, MATCHES, REVIEW, PROBLEMS and REPORT.
    """
    rules = rules_for(manifest, layer_name, table.name)
    with phase(0.4, "Preparing the records"):
        records = Records.of(table, rules, manifest.crs, reprojector)
        digests = {"INPUT": records.delivery.digest([n for r in rules for n in r.named_fields])}
        undone = undone_merges(records, decisions)
    if decisions.entries:
        digests["DECISIONS"] = decisions.digest

    remaining = np.ones(len(records), bool)
    remaining[undone[0]] = False
    applied_rules = []
    for rule in rules:
        warn_of_misleading_steps(table, rule)
        with phase(0.55 / len(rules)):
            applied_rules.append(apply_rule(records, rule, np.flatnonzero(remaining), reprojector))
        records = applied_rules[-1].merge.after
        remaining[applied_rules[-1].merge.absorbed] = False
    with phase(0.05):
        cases = Cases.after(applied_rules, decisions)
        outputs = DuplicateOutputs(
            applied_rules, cases, cases.merges(applied_rules, reprojector), undone
        )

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
        "OUTPUT_COUNT": len(records) - len(outputs.absorbed),
        "ABSORBED_COUNT": len(outputs.absorbed),
        "REVIEW_COUNT": sum(map(cases.open_count, range(len(applied_rules)))),
    }
    builders: dict[str, Callable[[], Table]] = {
        "OUTPUT": outputs.output_table,
        "ABSORBED": outputs.absorbed_table,
        "MATCHES": partial(merge_record, outputs, run, reprojector),
        "REVIEW": outputs.review_table,
        "PROBLEMS": partial(problems_table, records.delivery, records.ids),
        "REPORT": partial(_report, outputs, about),
    }
    return Outcome(run, counts, builders)


def _described(rule: Rule) -> dict[str, Any]:
    """The rule less its layer's name, which changes with the file format and decides nothing."""

    def plain(items: list[tuple[str, Any]]) -> dict[str, Any]:
        # 2 and 2.0 are one radius, and must give one run_id.
        whole = {key: int(v) for key, v in items if isinstance(v, float) and v.is_integer()}
        return {key: whole.get(key, value) for key, value in items if key != "layer"}

    return asdict(rule, dict_factory=plain)


def _report(outputs: DuplicateOutputs, about: dict[str, str]) -> Table:
    applied_rules, rules = (
        outputs.applied_rules,
        [applied.rule for applied in outputs.applied_rules],
    )
    merges = zip(applied_rules, outputs.by_hand, strict=True)
    lost = (-len(applied.merge.absorbed) - len(by_hand.absorbed) for applied, by_hand in merges)
    pending = list(map(outputs.cases.open_count, range(len(applied_rules))))
    left = list(accumulate(lost, initial=len(outputs.records)))
    values = {
        "rule_name": [rule.name for rule in rules],
        "match_radius": [
            r.spatial.radius if r.spatial.predicate == "dwithin" else None for r in rules
        ],
        "blocking_key": [",".join(key.field for key in rule.blocking_key) for rule in rules],
        "records_in": left[:-1],
        "pairs_compared": [applied.pairs_compared for applied in applied_rules],
        "auto_matched": [applied.pairs_matched for applied in applied_rules],
        "review_pending": pending,
        "records_out": left[1:],
        "result": ["review" if count else "pass" for count in pending],
    }
    return Table.of(REPORT_FIELDS, about | values, len(applied_rules))
