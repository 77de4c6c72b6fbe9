"""A finished match as the outputs of `matchvintages`, with its `run_id` and its report."""

from dataclasses import replace

from ...data.digest import canonical_json, run_id
from ...data.outcome import Outcome
from ...data.progress import note
from ...data.table import Table
from ..cases.causes import open_causes
from ..features import KINDS
from ..inputs.prepare import Vintages
from ..settings.options import NO_PRESET
from ..settings.rules import remembered_rules
from .changed_fields import field_changes
from .columns import COUNTS, REPORT_FIELDS
from .likely_renames import likely_renames
from .result import MatchResult
from .tables import MatchOutputs


def as_outcome(
    result: MatchResult,
    vintages: Vintages,
    dataset_id: str,
    other_digests: dict[str, str],
    is_refused: bool,
) -> Outcome:
    """`other_digests` holds those of the inputs beside the two layers; "" for one not given."""
    crs, kind = vintages.working_crs.crs, KINDS[vintages.dimension]
    measure, counts = result.measure, result.counts
    options, features = measure.options, measure.features
    old, new = features.previous.delivery, features.current.delivery
    digests = {
        "PREVIOUS": vintages.previous.digest(options.previous_fields),
        "CURRENT": new.digest(options.current_fields),
        **other_digests,
    }
    digests = {name: digest for name, digest in digests.items() if digest}
    used = replace(options, tolerance=measure.tolerance, search_distance=measure.search_distance)
    parameters = used.parameters()
    run = run_id(dataset_id, digests, crs, parameters)
    fields = field_changes(old.table, new.table, options)
    if renames := likely_renames(result):
        note(renames)
        fields = f"{fields} {renames}"
    report = {
        "dataset_id": dataset_id,
        "run_id": run,
        "from_vintage": options.from_vintage,
        "to_vintage": options.to_vintage,
        "geometry_kind": kind,
        "previous_count": len(old),
        "current_count": len(new),
        **{name.lower(): counts[name] for name in COUNTS},
        "tolerance": measure.tolerance,
        "review_pending": counts["REVIEW_COUNT"],
        "result": "refused" if is_refused else "review" if counts["REVIEW_COUNT"] else "pass",
        "input_digests": canonical_json(digests),
        "crs": crs,
        "parameters": canonical_json(parameters),
        "preset": None if options.preset == NO_PRESET else options.preset,
        "findings": options.findings or None,
        "rules": remembered_rules(options),
        "search_distance": measure.search_distance,
        "offset_x": features.removed_offset and features.removed_offset[0],
        "offset_y": features.removed_offset and features.removed_offset[1],
        "field_changes": fields,
        "open_causes": canonical_json(open_causes(result.review.open_causes, kind, options)),
    }
    outputs = MatchOutputs(result, vintages.previous.table, run, vintages.reprojector)
    builders = {
        "OUTPUT": outputs.output,
        "PREVIOUS_OUTPUT": outputs.previous_output,
        "CROSSWALK": outputs.crosswalk,
        "CHANGES": outputs.changes,
        "VALUE_CHANGES": outputs.value_changes,
        "KEY_CHANGES": outputs.key_changes,
        "REVIEW": outputs.review,
        "PROBLEMS": outputs.problems,
        "REPORT": lambda: Table.of(REPORT_FIELDS, report, 1),
    }
    return Outcome(run, counts, builders)
