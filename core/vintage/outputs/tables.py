"""The tables of a match. Geometry and attributes in them are the sources' own."""

from dataclasses import replace

import numpy as np

from ...data.arrays import Ints
from ...data.table import Table, stacked
from ...geometry.problems import problems_table
from ...geometry.reprojector import Reprojector, in_crs
from ...review.cases import CURRENT, PREVIOUS, review_table
from ..event_names import AMBIGUOUS, CHANGED, RETAINED
from .columns import (
    CAUSE,
    CHANGES_FIELDS,
    CROSSWALK_FIELDS,
    KEY_CHANGES_FIELDS,
    OUTPUT_FIELDS,
)
from .kept_fields import KeptFields
from .links import NO_FEATURE
from .minting import with_stable_id
from .result import MatchResult
from .value_changes import value_changes


class MatchOutputs:
    def __init__(
        self, result: MatchResult, previous: Table, run_id: str, reprojector: Reprojector
    ) -> None:
        """`previous` is the layer as it was given, before any field got a new name."""
        self._result, self._run_id, self._reprojector = result, run_id, reprojector
        self._events, self._features = result.events, result.events.features
        self._as_given, self._previous = previous, self._features.previous.delivery.table
        self._current = self._features.current.delivery.table
        self._kept = KeptFields.of(result, previous) if result.measure.options.keep_fields else None

    def output(self) -> Table:
        """The current rows in their own order, then those kept from outside the coverage."""
        features, table = self._features, self._current
        delivered = np.argsort(features.current.rows) + features.first_new
        if self._kept:
            table = table.extended(self._kept.values_for(delivered))
            self._kept.tell_what_did_not_arrive()
        outside = np.flatnonzero(self._events.outside)
        if len(outside):
            table = stacked([table, self._previous_rows(outside)])
        shown = np.append(delivered, outside)
        values = {
            "stable_id": self._result.stable_ids[shown],
            "event": self._events.names(shown),
            "case_id": self._result.output_case_ids[shown],
        }
        return table.extended(Table.of(OUTPUT_FIELDS, values, len(shown)))

    def previous_output(self) -> Table:
        return with_stable_id(self._as_given, self._features.previous.ids.values())

    def crosswalk(self) -> Table:
        result, events, features = self._result, self._events, self._features
        links, options = result.links, result.measure.options
        either = links.either
        ambiguous = events.having(AMBIGUOUS)[either]
        new = np.where(events.outside[either], links.old, links.new)
        successors = np.where(new == NO_FEATURE, "", result.stable_ids[new])
        successors[ambiguous] = None
        changed = np.full(len(either), "", object)
        linked = links.paired & ~ambiguous
        changed[linked] = result.changed_fields(links.old[linked], links.new[linked])
        values = {
            "from_vintage": options.from_vintage,
            "to_vintage": options.to_vintage,
            "event": events.names(either),
            "predecessor_id": features.ids(links.old),
            "successor_id": successors,
            "old_to_new": links.old_to_new,
            "new_to_old": links.new_to_old,
            "area_delta": self._size_changes()[events.group[either]],
            "decided_by": events.deciders(either),
            "run_id": self._run_id,
            "event_id": result.event_ids(either),
            "case_id": result.case_ids[either],
            "weight": links.weight,
            "predecessor_key": features.key_texts(links.old),
            "successor_key": features.key_texts(new),
            "changed_fields": changed,
            "note": result.notes(),
            "evidence": result.evidence(either),
        }
        return Table.of(CROSSWALK_FIELDS, values, len(either))

    def _size_changes(self) -> np.ndarray:
        """By event; NaN for points, and where a member has no usable geometry."""
        events, measure = self._events, self._result.measure
        sizes = np.where(self._features.usable & measure.has_ratios, measure.sizes, np.nan)
        signs = np.where(self._features.is_new, 1, np.where(events.outside, 0, -1))
        return np.round(np.bincount(events.group, sizes * signs, len(sizes)), 6) + 0.0

    def changes(self) -> Table:
        result, events, is_new = self._result, self._events, self._features.is_new
        lives_on = events.having(RETAINED) | (events.having(CHANGED) & ~is_new)
        shown = np.flatnonzero(~lives_on | (result.edits != "") | (result.boundary_notes != ""))
        values = {
            "side": self._features.sides(shown),
            "stable_id": result.stable_ids[shown],
            "event": events.names(shown),
            "event_id": result.event_ids(shown),
            "case_id": result.case_ids[shown],
            "changed_fields": result.edits[shown],
        }
        ours = Table.of(CHANGES_FIELDS, values, len(shown))
        return self._rows(shown).extended(ours, first=True)

    def value_changes(self) -> Table:
        return value_changes(self._result, self._kept, self._reprojector)

    def key_changes(self) -> Table:
        result, features, found = self._result, self._features, self._result.key_changes
        values = {
            "finding": found.finding,
            "predecessor_key": features.key_texts(found.old),
            "successor_key": features.key_texts(found.new),
            "predecessor_id": features.ids(found.old),
            "successor_id": result.stable_ids[found.new],
            "event": self._events.names(found.new),
            "event_id": result.event_ids(found.new),
        }
        geometry = self._current.geometry and self._current.geometry.take(features.rows[found.new])
        return Table.of(KEY_CHANGES_FIELDS, values, len(found.new), geometry)

    def review(self) -> Table:
        review = self._result.review
        causes = Table.of([CAUSE], {CAUSE.name: review.causes}, len(review.causes))
        rows = self._rows(review.features).extended(causes, first=True)
        return review_table(review.members, review.rulings, rows)

    def problems(self) -> Table:
        sides = {PREVIOUS: self._features.previous, CURRENT: self._features.current}
        old, new = (
            problems_table(side.delivery, side.member_ids, name) for name, side in sides.items()
        )
        return self._mixed(self._in_current_crs(old), new)

    def _rows(self, features: Ints) -> Table:
        """The source rows of these features, which are in order, so the previous come first."""
        is_new = self._features.is_new[features]
        new = self._current.content.take(self._features.rows[features[is_new]])
        return self._mixed(self._previous_rows(features[~is_new]), new)

    def _mixed(self, old: Table, new: Table) -> Table:
        """The previous rows and then the current, with the current layer's fields leading."""
        return stacked([new.take(slice(0, 0)), old, new])

    def _previous_rows(self, features: Ints) -> Table:
        """Without the columns that last year's match added: ours say the same of this year."""
        table = self._previous.content.take(self._features.rows[features])
        ours = [field.name for field in OUTPUT_FIELDS]
        if set(ours) <= set(table.names):
            stale = set(ours[1:]) | ({self._result.measure.options.previous_id_field} & {ours[0]})
            stale -= set(self._current.names)
            table = replace(table, columns=tuple(c for c in table.columns if c.name not in stale))
        return self._in_current_crs(table)

    def _in_current_crs(self, table: Table) -> Table:
        target = self._current.geometry
        if table.geometry is None or target is None:
            return table
        return replace(table, geometry=in_crs(table.geometry, target.crs, self._reprojector))
