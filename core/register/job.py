"""Matching a delivery against the register."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from ..data.arrays import Hashes, Mask
from ..data.digest import attribute_hashes, mix
from ..data.errors import FeatureIdentityError
from ..data.outcome import Outcome
from ..data.progress import phase
from ..data.table import Column, Table, stacked
from ..geometry.reprojector import Reprojector, in_crs
from ..review.decisions import Decisions
from ..vintage.inputs.from_register import FromRegister
from ..vintage.job import match_vintages
from ..vintage.link.as_committed import CommittedResult
from ..vintage.outputs.columns import OUTPUT_FIELDS, STABLE_ID
from ..vintage.settings.made_anew import made_anew
from ..vintage.settings.options import CARRY, REINSTATE, REVIEW, MatchOptions
from ..vintage.settings.rules import stored_options
from .absorbed_identifiers import Merges
from .columns import (
    DECISIONS,
    LINKS,
    MERGE_RECORDS,
    REINSTATEMENTS,
    StoredTable,
    table_of,
)
from .commits import build_commit, conflict, require_features
from .committed_context import CommittedContext
from .filtered_delivery import refusal_of_filter
from .history import Commit, Layer, Vintage, among, joined, said_of_edits, texts
from .open_cases import held_in
from .returning_features import RetiredFeatures
from .row_content import row_hashes
from .stored_links import as_stored, keys_by_id, usual_link, without_plain
from .update_inputs import Committed, UpdateInputs


def propose(
    inputs: UpdateInputs,
    current: Table,
    options: MatchOptions,
    reprojector: Reprojector,
    decisions: Decisions = Decisions(),  # noqa: B008 (it is frozen)
    coverage: Table | None = None,
    matches: Table | None = None,
) -> "Proposal":
    """Match the delivery `current` against the register's latest vintage. Nothing is stored.

    The labels and the previous identifier in `options` are replaced by the register's. `coverage`
    holds the area of a partial delivery, and `matches` a deduplication's merge records.
    """
    require_features(current)
    options = inputs.for_delivery(options, current, decisions, reprojector)
    live = inputs.carried.live(inputs.layer, reprojector)

    # A label that the register has already must come with the same delivery.
    if (again := inputs.committed) is not None:
        require_same_delivery(again.vintage, again.layer, current, reprojector)

    # A withdrawn identifier is never minted again, but a delivery may bring its own again.
    delivered = set(texts(current, options.current_id_field)) if options.current_id_field else set()
    ended = {name: "" for name, minted in inputs.withdrawn.items() if minted} | inputs.ended
    merges = Merges.of(matches, inputs.label, set(live.ids), delivered, ended)
    issued = {*live.ids, *ended, *merges.survivors, *(inputs.withdrawn.keys() - delivered)}

    # The delivery is matched with the live features that no merge record absorbs.
    compared = inputs.carried.as_compared(live, reprojector)
    kept = compared.take(~among(live.ids, merges.survivors)) if merges.survivors else compared
    previous = kept.identified()
    find_returns = None
    if options.on_return == REINSTATE:
        retired = joined([live.take(slice(0)), *inputs.retired], reprojector)
        find_returns = RetiredFeatures(retired, current, reprojector).find
    reshaped = live.take(
        compared.geometry.wkb != live.geometry.wkb if compared is not live else slice(0)
    )
    context = CommittedContext(reshaped, current, reprojector)
    carried = inputs.carried.for_match(inputs.layer, current, options)
    carried = replace(carried, committed=set(reshaped.ids), events_since=context.events)
    given = inputs.decisions(decisions), coverage
    layers = previous, current, options, reprojector, inputs.dataset_id

    def proposed(committed: CommittedResult | None = None) -> Proposal:
        known = FromRegister(issued, find_returns, carried, committed)
        with phase(1.0):
            matched = match_vintages(*layers, *given, known)
        used = stored_options(*matched["REPORT"].rows())  # with all that was worked out
        return Proposal(inputs, live, context, current, used, reprojector, merges, matched)

    proposal = proposed()
    if again is None:
        return proposal
    # The release that made the commit may have matched otherwise.
    if inputs.asks_the_same(options, decisions) and not proposal.repeats(again):
        proposal = proposed(_result_of(again, current, reprojector))
    if not proposal.open_count:
        proposal.require_same_result(again)
    return proposal


@dataclass(frozen=True, eq=False)
class Proposal:
    """A delivery that has been matched, and what committing it would add."""

    _inputs: UpdateInputs
    _live: Layer  # the features that were live before
    _context: CommittedContext  # those of them that were compared in an earlier shape
    _current: Table
    _options: MatchOptions
    _reprojector: Reprojector
    _merges: Merges
    _matched: Outcome

    @cached_property
    def outcome(self) -> Outcome:
        """The counts and tables of the match, with the absorbed identifiers in its crosswalk."""
        matched = self._matched
        builders: dict[str, Callable[[], Table]] = {
            **matched.builders,
            "OUTPUT": lambda: self._layer.table.extended(self._added_columns),
            "CROSSWALK": lambda: self._stored[0],
        }
        counts = {**matched.counts, "ABSORBED_COUNT": len(self._merges.survivors)}
        return Outcome(matched.run_id, counts, builders)

    @property
    def open_count(self) -> int:
        """How many open cases stand in the way of a commit."""
        return self._matched.counts["REVIEW_COUNT"] if self._options.on_open_cases == REVIEW else 0

    def refusal_of_filter(self) -> FeatureIdentityError | None:
        """`DELIVERY_FILTERED`, if rows that were left out of the delivery may be retired."""
        retired = self._matched.counts["RETIRED_COUNT"]
        return refusal_of_filter(self._current.left_out, self._inputs.previous, retired)

    def commit(self, allow_filter: bool = False) -> Commit:
        """What to store, or `REVIEW_PENDING`, or the `refusal_of_filter`."""
        if not allow_filter and (refusal := self.refusal_of_filter()):
            raise refusal
        if self.open_count:
            raise FeatureIdentityError(
                "REVIEW_PENDING",
                f"Open review cases: {self.open_count:,}. Nothing was committed. Decide them in "
                "REVIEW and give it back as DECISIONS, or set ON_OPEN_CASES.",
            )
        if self._inputs.is_edited and self._ended:
            raise FeatureIdentityError(
                "REGISTER_DAMAGED",
                f"{said_of_edits(self._inputs.previous)} The edits may be why this delivery would "
                "end identifiers, so nothing was committed. Without a backup, first commit the "
                "OUTPUT of that vintage again, under a new label and with "
                "CURRENT_ID_FIELD=stable_id.",
            )
        were_live = set(self._live.ids)
        self._merges.require_survivors(were_live | self._now_live)
        crosswalk, rebuilt, cases = self._stored
        inputs, options, links = self._inputs, self._options, as_stored(crosswalk.take(~rebuilt))
        vintage = Vintage(
            position=inputs.previous.position + 1,
            label=inputs.label,
            run_id=self._matched.run_id,
            feature_count=len(self._layer.ids),
            delivered_count=len(self._current),
            layer_seal="",
            ledger_seal="",
            report=self._matched["REPORT"].rows()[0],
            key_fields=options.current_key_fields,
            previous_key_fields=options.previous_key_fields,
            plain_link=usual_link(links),
            delivery_filter=self._current.left_out or None,
            withdrawal_count=inputs.withdrawal_count,
            vintage_date=inputs.date,
            fields_made_anew=tuple(sorted(made_anew(inputs.layer.table, self._current))),
        )
        began = self._now_live - were_live
        decided = [
            {"vintage": inputs.label} | {name: cell or None for name, cell in asdict(entry).items()}
            for entry in Decisions.read(self._matched["REVIEW"]).entries
        ]
        returned = [
            {"vintage": inputs.label, "stable_id": name, "ended_in": inputs.ended_in[name]}
            for name in sorted(began & inputs.ended.keys())
        ]
        records = {
            LINKS: without_plain(links, vintage, inputs.previous.label, inputs.layer, self._layer),
            MERGE_RECORDS: self._merges.records,
            DECISIONS: table_of(DECISIONS, decided),
            **cases,
            REINSTATEMENTS: table_of(REINSTATEMENTS, returned),
        }
        follows = inputs.previous, inputs.layer
        return build_commit(vintage, follows, self._layer, records, began, self._ended)

    def repeats(self, committed: Committed) -> bool:
        """Whether it gives and ends the very identifiers that were committed."""
        now, then = (_with_ids(each, self._reprojector) for each in (self._layer, committed.layer))
        return not self.open_count and _same(now, then) and self._ended == committed.ended

    def require_same_result(self, committed: Committed) -> None:
        """Refuse, with `VINTAGE_CONFLICT`, a repeat that gives other identifiers."""
        if not self.repeats(committed):
            how = "it was matched with other parameters, decisions or merge records"
            if self._options.on_open_cases == CARRY:
                how += " (only a later vintage can settle a carried case)"
            raise conflict(
                committed.vintage.label, f"with these features but other identifiers, since {how}"
            )

    @cached_property
    def _added_columns(self) -> Table:
        return Table(tuple(self._matched["OUTPUT"].require(f.name for f in OUTPUT_FIELDS)))

    @cached_property
    def _layer(self) -> Layer:
        """The delivery as it came, then what was kept from outside its coverage."""
        ids, table, old = self._added_columns[STABLE_ID.name].values, self._current, self._live
        if len(ids) > len(table):
            kept = old.rows_of(ids[len(table) :])
            crs = Layer(table, ids).geometry.crs
            moved = in_crs(old.geometry.take(kept), crs, self._reprojector)
            table = stacked([table, replace(old.table.content.take(kept), geometry=moved)])
        return Layer(table, ids)

    @cached_property
    def _stored(self) -> tuple[Table, Mask, dict[StoredTable, Table]]:
        """See `CarriedCases.stored`."""
        inputs = self._inputs
        return inputs.carried.stored(
            self._links(), self._carried, inputs.label, self._matched.run_id
        )

    def _links(self) -> Table:
        old = self._live
        rows = np.flatnonzero(among(old.ids, self._merges.survivors))
        absorbed = old.take(rows)
        keys = dict.fromkeys(sorted(absorbed.ids), "")
        keys |= keys_by_id(absorbed, self._options.previous_key_fields)
        context = set(self._context.committed.ids), self._context.links
        links = self._inputs.carried.noted(self._matched["CROSSWALK"], self._carried, *context)
        return self._merges.linked(links, keys, self._held)

    @cached_property
    def _carried(self) -> Table:
        """The cases that stay open, as rows of `CARRIED_CASES`."""
        review = self._matched["REVIEW"]
        if self._options.on_open_cases != CARRY:
            review = review.take(slice(0))
        outside = set(self._layer.ids[len(self._current) :])
        return self._inputs.carried.after(review, self._inputs.label, outside)

    @cached_property
    def _held(self) -> set[str]:
        return set(held_in(self._carried))

    @cached_property
    def _now_live(self) -> set[str]:
        return set(filter(None, self._layer.ids)) | self._held

    @cached_property
    def _ended(self) -> dict[str, str]:
        return dict.fromkeys(set(self._live.ids) - self._now_live, "") | self._merges.survivors


def require_same_delivery(
    vintage: Vintage, layer: Layer, current: Table, reprojector: Reprojector
) -> None:
    """Refuse, with `VINTAGE_CONFLICT`, a delivery that is not the one in this vintage's `layer`."""
    rows = layer.table.take(slice(vintage.delivered_count))
    if not _same(row_hashes(rows, reprojector), row_hashes(current, reprojector)):
        raise conflict(vintage.label, "with other features")


def _result_of(committed: Committed, current: Table, reprojector: Reprojector) -> CommittedResult:
    """With the identifiers by row of `current`, which holds the same features in any order."""
    stored = committed.layer.take(slice(committed.vintage.delivered_count))
    then, now = (np.argsort(row_hashes(each, reprojector)) for each in (stored.table, current))
    return CommittedResult(stored.ids[then][np.argsort(now)], committed.crosswalk)


def _same(first: Hashes, second: Hashes) -> bool:
    return np.array_equal(np.sort(first), np.sort(second))


def _with_ids(layer: Layer, reprojector: Reprojector) -> Hashes:
    names = attribute_hashes([Column.of(STABLE_ID, layer.ids)], len(layer.ids))
    return mix(row_hashes(layer.table, reprojector)) + names
