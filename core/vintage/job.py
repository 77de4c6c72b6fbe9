"""Match two vintages: prepare, measure, classify, gather cases, apply decisions."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..data.digest import canonical_json, run_id
from ..data.errors import FeatureIdentityError
from ..data.outcome import Outcome
from ..data.progress import phase, warn
from ..data.table import Table
from ..data.text import Coded, as_text
from ..geometry.delivery import Delivery, require_identifier
from ..geometry.reprojector import Reprojector
from ..geometry.working_crs import WorkingCrs
from ..review.decisions import Decisions
from .cases.causes import open_causes
from .cases.contested import hold_conflicting_votes, hold_contested_events
from .cases.corrections import hold_links_against_keys, hold_moved_lines, settle_table_rows
from .cases.decide import review
from .cases.gather import gather_cases
from .cases.untouched import Carried, UntouchedCases
from .event_names import BY_ID
from .feature_events import FeatureEvents
from .features import KINDS, Features, Side, common_dimension, of_one_kind
from .keys import Key
from .link.classify import classify, hold_unseen_ids, matched_by_id
from .link.continuing_codes import continue_codes, end_replaced_codes
from .link.passes import link_in_passes
from .link.reinstatement import ReturnFinder, reinstate_by_evidence, reinstate_by_identifier
from .measure.base import Measure
from .measure.coverage import Coverage
from .measure.lines import Lines
from .measure.offset import without_offset
from .measure.points import Points
from .measure.polygons import Polygons
from .measure.votes import Votes
from .outputs.changed_fields import field_changes
from .outputs.columns import COUNTS, REPORT_FIELDS
from .outputs.minting import IdMinter
from .outputs.result import MatchResult
from .outputs.tables import MatchOutputs
from .prepare import prepare_both
from .refusals import check_offset, check_retirements, refuse_open_cases
from .settings.options import CARRY, REFUSE, MatchOptions


def match_vintages(
    previous: Table,
    current: Table,
    options: MatchOptions,
    reprojector: Reprojector,
    dataset_id: str,
    decisions: Decisions = Decisions(),  # noqa: B008 (it is frozen)
    coverage: Table | None = None,
    issued: Collection[str] | None = None,
    find_returns: ReturnFinder | None = None,
    carried: Carried = Carried(),  # noqa: B008 (it is frozen)
) -> Outcome:
    """What became of each feature of `previous`, under the output names of `matchvintages`.

    `coverage` holds the polygons that a partial delivery speaks for; None means everywhere.
    `issued` holds every identifier that a register has issued; None means there is no register.
    `find_returns` is that register's way to tell which of its retired features are back, and
    `carried` holds the cases that its latest vintage left open.
    """
    minter = IdMinter(options.id_pattern, dataset_id, options.to_vintage, issued is not None)
    if issued is None and (options.on_open_cases == CARRY or options.on_return != REFUSE):
        raise FeatureIdentityError(
            "PARAMETER_INVALID", "Only a register can carry a case, or reinstate an identifier."
        )
    _check_inputs(previous, current, options)
    with phase(0.4, "Preparing both vintages"):
        with phase(0.85):
            working_crs, old, new = prepare_both(previous, current, options.crs, reprojector)
        dimension = common_dimension(old, new)
        features = _features(
            of_one_kind(old, dimension), of_one_kind(new, dimension), options, minter
        )
        by_id = matched_by_id(features)
        own_crs = current.geometry.crs if current.geometry else ""
        delivered = (
            None if coverage is None else Coverage(coverage, working_crs, own_crs, reprojector)
        )
    with phase(0.45, "Comparing geometry"):
        offset = None
        if options.remove_offset:
            features, offset = without_offset(features, dimension, options, working_crs)
        measure = _measure(dimension, features, options, working_crs, reprojector)
        check_offset(measure, len(by_id[0]))  # the search for partners happens here
    with phase(0.1, "Classifying events"):
        events, votes = FeatureEvents(features, measure.decided_by), Votes(measure)
        events.link(measure, measure.ratios(*by_id), BY_ID)
        reinstate_by_identifier(events, measure, issued or (), find_returns)
        untouched = UntouchedCases.set_aside(carried, events, measure)
        if not options.as_first_released:
            settle_table_rows(events)
        if options.in_passes:
            link_in_passes(events, measure, votes)
        classify(events, measure, delivered)
        hold_conflicting_votes(events, measure, votes)
        if options.code_continues:
            end_replaced_codes(events, measure)
        hold_unseen_ids(events)
        check_retirements(events, options.max_retired_share, working_crs.crs)
        if not options.as_first_released:
            hold_links_against_keys(events, measure)
            hold_moved_lines(events, measure)
        if options.in_passes:
            hold_contested_events(events, measure, votes)
        if options.code_continues:
            continue_codes(events, measure, votes)
    with phase(0.05, "Gathering cases"):
        cases, untouched = untouched.put_back(gather_cases(events, measure), events)
        reviewed = review(cases, events, measure, decisions, untouched)
        reinstate_by_evidence(events, measure, find_returns)
        result = MatchResult(events, measure, reviewed, minter, issued or (), offset)

    inputs = {"COVERAGE": delivered.digest if delivered else "", "DECISIONS": decisions.digest}
    return _outcome(result, inputs, dataset_id, working_crs.crs, KINDS[dimension], reprojector)


def _outcome(
    result: MatchResult,
    other_digests: dict[str, str],
    dataset_id: str,
    crs: str,
    kind: str,
    reprojector: Reprojector,
) -> Outcome:
    measure, counts = result.measure, result.counts
    options, features = measure.options, measure.features
    old, new = features.previous.delivery, features.current.delivery
    digests = {
        "PREVIOUS": old.digest(
            _named(options, options.previous_id_field, options.previous_key_fields)
        ),
        "CURRENT": new.digest(
            _named(options, options.current_id_field, options.current_key_fields)
        ),
        **other_digests,
    }
    digests = {name: digest for name, digest in digests.items() if digest}
    parameters = replace(options, tolerance=measure.tolerance).parameters()
    run = run_id(dataset_id, digests, crs, parameters)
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
        "result": "review" if counts["REVIEW_COUNT"] else "pass",
        "input_digests": canonical_json(digests),
        "crs": crs,
        "parameters": canonical_json(parameters),
        "preset": options.preset,
        "rules": options.rules,
        "search_distance": measure.search_distance if options.in_passes else None,
        "offset_x": result.offset and result.offset[0],
        "offset_y": result.offset and result.offset[1],
        "field_changes": field_changes(old.table, new.table, options.previous_id_field),
        "open_causes": canonical_json(open_causes(result.review.open_causes, kind)),
    }
    outputs = MatchOutputs(result, run, reprojector)
    builders = {
        "OUTPUT": outputs.output,
        "PREVIOUS_OUTPUT": outputs.previous_output,
        "CROSSWALK": outputs.crosswalk,
        "CHANGES": outputs.changes,
        "KEY_CHANGES": outputs.key_changes,
        "REVIEW": outputs.review,
        "PROBLEMS": outputs.problems,
        "REPORT": lambda: Table.of(REPORT_FIELDS, report, 1),
    }
    return Outcome(run, counts, builders)


def _named(options: MatchOptions, id_field: str | None, key_fields: tuple[str, ...]) -> list[str]:
    names = (id_field, *key_fields, *options.compare_fields, *options.voting_fields)
    return [name for name in names if name]


def _check_inputs(previous: Table, current: Table, options: MatchOptions) -> None:
    """All that can be refused before any geometry is read."""
    previous.require(_named(options, options.previous_id_field, options.previous_key_fields))
    current.require(_named(options, options.current_id_field, options.current_key_fields))
    refuse_open_cases(previous)
    if options.previous_id_field:
        require_identifier(
            previous[options.previous_id_field],
            "Name another PREVIOUS_ID_FIELD, or none to have the layer numbered. The source's own "
            "codes belong in PREVIOUS_KEY_FIELD.",
        )
    elif previous.find("stable_id") is not None:
        warn(
            "PREVIOUS has a stable_id field, but is numbered afresh. To keep its identifiers, "
            "name that field as PREVIOUS_ID_FIELD."
        )
    if options.current_id_field:
        require_identifier(
            current[options.current_id_field],
            "Clear the copies' values, or name the field as CURRENT_KEY_FIELD instead.",
            blanks_allowed=True,
        )
    if bool(options.previous_key_fields) != bool(options.current_key_fields):
        warn("Only one layer has a key. It is copied to the crosswalk, and settles nothing.")
    if as_text(options.from_vintage) == as_text(options.to_vintage):
        warn("FROM_VINTAGE and TO_VINTAGE are the same. Give each vintage a label of its own.")
    elif _run_backwards(as_text(options.from_vintage), as_text(options.to_vintage)):
        warn(
            f'The labels run backwards: the previous vintage is "{options.from_vintage}" and the '
            f'current one "{options.to_vintage}". Check that the layers are not swapped.'
        )


def _run_backwards(first: str, second: str) -> bool:
    """Only for labels that can be compared: 2024 and 2023, v10 and v9, or two dates."""
    numbers = []
    for label in (first, second):
        parts = re.findall("[0-9]{1,18}", label)
        if len(parts) > 1 and len(parts[0]) <= 2 and len(parts[-1]) == 4:  # the year comes last
            parts = parts[::-1] if "." in label or len(parts) == 2 else parts[-1:]
        elif len(parts) == 1 and re.fullmatch("(19|20)[0-9]{2}([0-9]{2}){1,2}", parts[0]):
            parts = list(filter(None, (parts[0][:4], parts[0][4:6], parts[0][6:])))
        numbers.append(list(map(int, parts)))
    words = [re.sub(r"[\W\d_]+", "", label).casefold() for label in (first, second)]
    shared = min(map(len, numbers))
    if words[0] != words[1]:  # May 2024 and June 2023: only years can be compared
        shared = int(shared > 0 and all(1800 < parts[0] < 2200 for parts in numbers))
    return numbers[0][:shared] > numbers[1][:shared]


def _features(old: Delivery, new: Delivery, options: MatchOptions, minter: IdMinter) -> Features:
    def side(delivery: Delivery, id_field: str | None, key_fields: tuple[str, ...]) -> Side:
        ids = delivery.table[id_field].text if id_field else None
        return Side.of(delivery, Key.of(delivery.table, key_fields), ids)

    previous = side(old, options.previous_id_field, options.previous_key_fields)
    current = side(new, options.current_id_field, options.current_key_fields)
    if not options.previous_id_field:
        first = replace(minter, vintage=options.from_vintage)
        numbered = first.identifiers(np.arange(len(old)), len(old))
        previous = replace(previous, ids=Coded(np.argsort(previous.rows), numbered))
    return Features(previous, current)


def _measure(
    dimension: int,
    features: Features,
    options: MatchOptions,
    working_crs: WorkingCrs,
    reprojector: Reprojector,
) -> Measure:
    if dimension:
        return (Lines if dimension == 1 else Polygons)(features, options)
    declared = (
        reprojector.facts(working_crs.crs) if options.crs and not working_crs.geodesic else None
    )
    return Points(features, options, working_crs, declared.metres_per_unit if declared else 1.0)
