"""The user's own fields, such as notes and dates, handed on from the previous features."""

from dataclasses import dataclass

import numpy as np

from ...data.arrays import Ints, Mask, sort_order
from ...data.number_wording import counted, listed
from ...data.progress import note
from ...data.table import Column, Table
from ..event_names import AMBIGUOUS, CHANGED, MERGED, RETAINED, RETIRED
from .links import NO_FEATURE
from .result import MatchResult


@dataclass(frozen=True, eq=False)
class KeptFields:
    """The columns of `KEEP_FIELDS`, and the previous feature whose values each current one gets."""

    result: MatchResult
    columns: tuple[Column, ...]
    parent: Ints  # by feature; NO_FEATURE for a previous one, and one that is new or ambiguous
    passed_over: tuple[
        Ints, Ints
    ]  # each predecessor that no successor took from, and its successor

    @classmethod
    def of(cls, result: MatchResult, previous: Table) -> "KeptFields":
        """`previous` is the layer as it was given, under its own field names."""
        events, measure, links = result.events, result.measure, result.links
        columns = {c.name: c for c in previous.require(measure.options.keep_fields)}
        settled = links.paired & ~events.having(AMBIGUOUS)[links.either]
        old, new = links.old[settled], links.new[settled]
        lasting = events.having(RETAINED, CHANGED)[old] & (events.group[old] == events.group[new])
        shared = np.where(events.having(MERGED)[new], measure.sizes[old], links.new_to_old[settled])
        # Points have no size, and nor does what a person linked across a gap: the nearest counts.
        gap = np.linalg.norm(measure.positions[old] - measure.positions[new], axis=1)
        shared, gap = np.nan_to_num(shared).round(6), np.nan_to_num(gap, nan=np.inf).round(6)
        best = _first_of_each(new, sort_order(new, ~lasting, -shared, gap, old))
        parent = np.full(len(events.group), NO_FEATURE)
        parent[new[best]] = old[best]

        weight = np.nan_to_num(links.weight[settled])
        main = _first_of_each(old, sort_order(old, -weight, gap, new))
        main = main[~np.isin(old[main], old[best])]
        return cls(result, tuple(columns.values()), parent, (old[main], new[main]))

    def values_for(self, features: Ints) -> Table:
        """The kept columns for these current features. NULL where there is no parent."""
        parents = self.parent[features]
        has_parent = parents != NO_FEATURE
        rows = self.result.events.features.rows[parents[has_parent]]
        columns = []
        for column in self.columns:
            kept = Column.filled(column.renamed(column.name).field, None, len(features))
            kept.values[has_parent], kept.null[has_parent] = column.values[rows], column.null[rows]
            columns.append(kept)
        return Table(tuple(columns))

    def tell_what_did_not_arrive(self) -> None:
        """Say in the log where the values are that no current feature got."""
        events = self.result.events
        features = events.features
        filled: Mask = np.any([~column.text.blank for column in self.columns], axis=0)
        has_values = features.joined(filled, np.zeros(len(features.current.rows), bool))
        places = {
            "retired feature": (
                has_values & events.having(RETIRED),
                "stay in PREVIOUS and CHANGES",
            ),
            "ambiguous feature": (
                has_values & events.having(AMBIGUOUS),
                "follow once their cases are decided",
            ),
            "smaller parent": (has_values[self.passed_over[0]], "are in VALUE_CHANGES"),
        }
        said = [
            f"those of {counted(int(rows.sum()), what)} {where}"
            for what, (rows, where) in places.items()
            if rows.any()
        ]
        if said:
            note(f"Some values of KEEP_FIELDS are not in OUTPUT: {listed(said)}.")


def _first_of_each(groups: Ints, order: Ints) -> Ints:
    """Of the items in `order`, the first of each group."""
    return order[np.unique(groups[order], return_index=True)[1]]
