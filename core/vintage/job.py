"""Match two vintages: prepare, set up, measure, link, gather the cases, and apply the decisions."""

from collections.abc import Collection

from ..data.outcome import Outcome, RefusedOutcomeError
from ..data.progress import phase
from ..data.table import Table
from ..geometry.reprojector import Reprojector
from ..review.decisions import Decisions
from .cases.contested import hold_conflicting_votes, hold_contested_events
from .cases.corrections import settle_table_rows
from .cases.decide import review
from .cases.gather import gather_cases
from .cases.untouched import Carried, UntouchedCases, judge_as_committed
from .inputs.checks import check_inputs
from .inputs.prepare import Vintages
from .link.as_committed import CommittedResult
from .link.classify import classify, hold_unseen_ids, link_by_identifier
from .link.continuing_codes import continue_codes, end_replaced_codes
from .link.passes import run_passes
from .link.pool import Pool
from .link.reinstatement import ReturnFinder, reinstate_by_evidence, reinstate_by_identifier
from .mass_retirement import mass_retirement
from .measure.choice import measure_for
from .measure.coverage import Coverage
from .measure.offset import without_offset
from .outputs.minting import IdMinter
from .outputs.outcome import as_outcome
from .outputs.result import MatchResult
from .refusals import check_offset
from .settings.options import MatchOptions
from .settings.renamed_fields import with_renames_applied
from .settings.set_up import set_up, with_last_years_identifiers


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
    committed: CommittedResult | None = None,
) -> Outcome:
    """What became of each feature of `previous`, under the output names of `matchvintages`.

    `coverage` holds the polygons that a partial delivery speaks for; None means everywhere.
    `issued` holds every identifier that a register has issued; None means there is no register.
    `find_returns` is that register's way to tell which of its retired features are back, and
    `carried` holds the cases that its latest vintage left open. `committed` repeats a commit.
    """
    minter = IdMinter(options.id_pattern, dataset_id, options.to_vintage, issued is not None)
    options = with_renames_applied(options, previous, current)
    options = with_last_years_identifiers(options, previous)
    check_inputs(previous, current, options, has_register=issued is not None)
    with phase(0.4, "Preparing both vintages"):
        vintages = Vintages.of(previous, current, options.crs, reprojector)
        delivered = None if coverage is None else Coverage(coverage, vintages)
    with phase(0.03, "Working out the settings"):
        features = without_offset(vintages.features(options, minter), vintages, options)
        options = set_up(options, features, vintages)
    with phase(0.42, "Comparing geometry"):
        measure = measure_for(vintages, vintages.with_found_key(features, options), options)
        pool = Pool.of(measure)
        events, votes = pool.events, pool.votes
        check_offset(measure, link_by_identifier(events, measure))
    with phase(0.1, "Linking features"):
        reinstate_by_identifier(events, measure, issued or (), find_returns)
        untouched = UntouchedCases.set_aside(carried, events, measure)
        settle_table_rows(events)
        run_passes(pool)
        classify(events, measure, delivered)
        hold_conflicting_votes(events, measure, votes)
        end_replaced_codes(events, measure)
        hold_unseen_ids(events)
        refusal = mass_retirement(events, measure, vintages.working_crs.crs, bool(delivered))
        hold_contested_events(events, measure, votes)
        continue_codes(events, measure, votes)
        if committed:
            committed.impose_on(events)
    with phase(0.05, "Gathering cases"):
        cases, untouched = untouched.put_back(gather_cases(events, measure), events)
        reviewed = review(cases, events, measure, decisions, untouched)
        judge_as_committed(carried, events, measure)
        reinstate_by_evidence(events, measure, find_returns)
        result = MatchResult(events, measure, reviewed, minter, issued or ())
    digests = {"COVERAGE": delivered.digest if delivered else "", "DECISIONS": decisions.digest}
    outcome = as_outcome(result, vintages, dataset_id, digests, is_refused=bool(refusal))
    if refusal:
        raise RefusedOutcomeError("MASS_RETIREMENT", refusal, outcome)
    return outcome
