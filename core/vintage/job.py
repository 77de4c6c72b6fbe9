"""Match two vintages. The steps are those under "How a match works" in docs/vintages.md."""

from ..data.outcome import Outcome, RefusedOutcomeError
from ..data.progress import phase
from ..data.table import Table
from ..geometry.reprojector import Reprojector
from ..review.decisions import Decisions
from .cases.contested import hold_conflicting_votes, hold_contested_events
from .cases.corrections import settle_table_rows
from .cases.decide import review
from .cases.gather import gather_cases
from .cases.untouched import UntouchedCases, judge_as_committed
from .inputs.checks import check_inputs
from .inputs.from_register import FromRegister
from .inputs.prepare import Vintages
from .link.classify import classify, hold_unseen_ids, link_by_identifier
from .link.continuing_codes import continue_codes, end_replaced_codes
from .link.passes import run_passes
from .link.pool import Pool
from .link.reinstatement import reinstate_by_evidence, reinstate_by_identifier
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
    register: FromRegister | None = None,
) -> Outcome:
    """What became of each feature of `previous`, under the output names of `matchvintages`.

    `coverage` holds the polygons that a partial delivery speaks for; None means everywhere.
    """
    known = register or FromRegister()
    minter = IdMinter(options.id_pattern, dataset_id, options.to_vintage, register is not None)
    options = with_renames_applied(options, previous, current)
    options = with_last_years_identifiers(options, previous)
    check_inputs(previous, current, options, has_register=register is not None)

    with phase(0.41, "Preparing both vintages"):
        vintages = Vintages.of(previous, current, options.crs, reprojector)
        delivered = None if coverage is None else Coverage(coverage, vintages)
        features = without_offset(vintages.features(options, minter), vintages, options)

    with phase(0.02, "Working out the settings"):
        options = set_up(options, features, vintages)

    with phase(0.42, "Comparing geometry"):
        measure = measure_for(vintages, vintages.with_found_key(features, options), options)
        pool = Pool.of(measure)
        check_offset(measure, link_by_identifier(pool.events, measure))

    with phase(0.1, "Linking features"):
        reinstate_by_identifier(pool.events, measure, known.issued, known.find_returns)
        untouched = UntouchedCases.set_aside(known.carried, pool.events, measure)
        _link(pool, delivered)
        refusal = mass_retirement(pool.events, measure, vintages.working_crs.crs, bool(delivered))
        _reconsider(pool, known)

    with phase(0.05, "Gathering cases"):
        result = _decided(pool, untouched, decisions, known, minter)

    digests = {"COVERAGE": delivered.digest if delivered else "", "DECISIONS": decisions.digest}
    outcome = as_outcome(result, vintages, dataset_id, digests, is_refused=bool(refusal))
    if refusal:
        raise RefusedOutcomeError("MASS_RETIREMENT", refusal, outcome)
    return outcome


def _link(pool: Pool, delivered: Coverage | None) -> None:
    """Run the passes, classify what they leave, and undo the links that the user forbids."""
    events, measure = pool.events, pool.measure
    settle_table_rows(events)
    run_passes(pool)
    classify(events, measure, delivered)
    hold_conflicting_votes(events, measure, pool.votes)
    end_replaced_codes(events, measure)
    hold_unseen_ids(events)


def _reconsider(pool: Pool, known: FromRegister) -> None:
    """Hold back each event that other evidence contests, and let official codes continue."""
    hold_contested_events(pool.events, pool.measure, pool.votes)
    continue_codes(pool.events, pool.measure, pool.votes)
    if known.committed:
        known.committed.impose_on(pool.events)


def _decided(
    pool: Pool,
    untouched: UntouchedCases,
    decisions: Decisions,
    known: FromRegister,
    minter: IdMinter,
) -> MatchResult:
    """Gather what is left into cases, apply the decisions, and give out the identifiers."""
    events, measure = pool.events, pool.measure
    cases, shown_again = untouched.put_back(gather_cases(events, measure), events)
    reviewed = review(cases, events, measure, decisions, shown_again)
    judge_as_committed(known.carried, events, measure)
    reinstate_by_evidence(events, measure, known.find_returns)
    return MatchResult(events, measure, reviewed, minter, known.issued)
