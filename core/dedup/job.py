"""Deduplicate a layer by a manifest."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from ..data.arrays import Mask
from ..data.digest import canonical_json, run_id
from ..data.outcome import Outcome
from ..data.progress import phase
from ..data.table import Table
from ..geometry.problems import problems_table
from ..geometry.reprojector import Reprojector
from ..review.decisions import Decisions
from ..rules.presets import rules_to_run
from ..rules.rule import Manifest, Rule, described
from .apply_rule import AppliedRule, apply_rule
from .cases import Cases, Raised
from .columns import REPORT_FIELDS
from .combined import combined
from .loose_rules import warn_of_loose_rules
from .merge_record import merge_record
from .outputs import DuplicateOutputs
from .records import Records
from .reference_layer import Reference
from .stored_cases import StoredCases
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
    reference: Reference | None = None,
) -> Outcome:
    """Run the manifest's rules in order, then apply people's `decisions` to the cases left.

    `layer_name` picks the rules of a manifest that covers several layers. The records of a
    `reference` can absorb those of `table`, and are never changed. The outcome has OUTPUT,
    ABSORBED, MATCHES, REVIEW, PROBLEMS and REPORT, and with a reference COMBINED.
    """
    rules = rules_to_run(manifest, layer_name, table.name)
    with phase(0.4, "Preparing the records"):
        records = Records.of(table, rules, manifest.crs, reprojector, reference)
        digests = {"INPUT": records.input.digest([n for r in rules for n in r.fields_read(table)])}
        undone = undone_merges(records, decisions)
    if records.reference:
        digests["REFERENCE"] = records.reference.digest
    if decisions.entries:
        digests["DECISIONS"] = decisions.digest

    remaining = np.ones(len(records), bool)
    remaining[undone[0]] = False
    for rule in rules:
        warn_of_misleading_steps(table, rule)
    with phase(0.55):
        applied_rules, raised = _apply(records, rules, remaining, decisions, reprojector)
    records = applied_rules[-1].merge.after
    with phase(0.05):
        warn_of_loose_rules(applied_rules)
        cases = Cases.of(raised, records, decisions)
        outputs = DuplicateOutputs(
            applied_rules, cases, cases.merges(applied_rules, reprojector), undone
        )

    parameters: dict[str, Any] = {
        "manifest_version": manifest.manifest_version,
        "identifier": records.identifier,
        "rules": list(map(described, rules)),
    }
    if reference and reference.fields:
        parameters["reference_fields"] = {k: v or "" for k, v in reference.fields.items()}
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
        "INPUT_COUNT": len(table),
        "OUTPUT_COUNT": len(table) - len(outputs.absorbed),
        "ABSORBED_COUNT": len(outputs.absorbed),
        "REVIEW_COUNT": sum(map(cases.open_count, range(len(applied_rules)))),
    }
    builders: dict[str, Callable[[], Table]] = {
        "OUTPUT": outputs.output_table,
        "ABSORBED": outputs.absorbed_table,
        "MATCHES": partial(merge_record, outputs, run, reprojector),
        "REVIEW": partial(outputs.review_table, reprojector),
        "PROBLEMS": partial(problems_table, records.input, records.ids),
        "REPORT": partial(_report, outputs, about),
    }
    if reference:
        builders["COMBINED"] = partial(combined, outputs, reference, reprojector)
    return Outcome(run, counts, builders)


def _apply(
    records: Records,
    rules: tuple[Rule, ...],
    taking_part: Mask,
    decisions: Decisions,
    reprojector: Reprojector,
) -> tuple[list[AppliedRule], Raised]:
    """The rules in order, each on what the one before left, and the cases that remain.

    If they merge two records that a person has parted, they run again without the absorbed one.
    """
    stored, share = StoredCases.of(records, rules, decisions), 1 / len(rules)
    decided = {entry.case_id for entry in decisions.entries if entry.decision}
    while True:
        applied_rules, remaining, now = [], taking_part.copy(), records
        for rule in rules:
            with phase(share):
                applied = apply_rule(now, rule, np.flatnonzero(remaining), reprojector)
            applied_rules.append(applied)
            now, remaining[applied.merge.absorbed] = applied.merge.after, False
        raised, survivor = Raised.by(applied_rules), now.survivors()
        holding, answered = stored.beside(raised.rows, raised.case_id, survivor, decided)
        if not len(parted := holding.merged_against_decision(survivor)):
            return applied_rules, raised.with_stored(holding, answered)
        taking_part[parted], share = False, 0.0


def _report(outputs: DuplicateOutputs, about: dict[str, str]) -> Table:
    applied_rules, rules = (
        outputs.applied_rules,
        [applied.rule for applied in outputs.applied_rules],
    )
    merges = zip(applied_rules, outputs.by_hand, strict=True)
    lost = (-len(applied.merge.absorbed) - len(by_hand.absorbed) for applied, by_hand in merges)
    pending = list(map(outputs.cases.open_count, range(len(applied_rules))))
    left = list(accumulate(lost, initial=len(outputs.records.input)))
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
