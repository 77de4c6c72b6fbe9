"""Results that overlap and distance alone get wrong."""

import numpy as np
import shapely

from ...data.arrays import Ints, Mask, Objects, combine, factorize, objects
from ...data.progress import chunks
from ...data.text import shared_codes
from ..event_names import AMBIGUOUS, AS_COMMITTED, BY_ID, BY_KEY, CREATED, RETAINED, RETIRED
from ..feature_events import FeatureEvents, Reason
from ..measure.base import NEAR_MISS, Measure
from ..measure.lines import Lines
from ..measure.partner_sets import side_counts
from ..measure.polygons import Polygons
from .gather import Cases

FAR_MOVE = 5  # times the tolerance, or MATCH_DISTANCE if that is more


def hold_links_against_keys(events: FeatureEvents, measure: Measure) -> None:
    """A pair that is not in the same place is a case, if either one's key is on another nearby."""
    features = measure.features
    first, second = features.lasting_keys
    elsewhere = np.full(len(features), -1)
    elsewhere[first], elsewhere[second] = second, first
    old, new = events.kept_pairs()
    against = (elsewhere[old] != new) & (np.maximum(elsewhere[old], elsewhere[new]) >= 0)
    against &= ~events.decided_by(BY_ID, BY_KEY)[new] & features.usable[new]
    pairs = measure.ratios(old[against], new[against])
    pairs = pairs.take(~(measure.is_retained(pairs) & measure.in_same_place(pairs)))
    ends, _, _ = pairs.both_ways()
    ends = ends[elsewhere[ends] >= 0]
    if len(ends):
        ends = ends[measure.distances(ends, elsewhere[ends]) <= NEAR_MISS * measure.search_distance]
    pairs = pairs.take(np.isin(pairs.old, ends) | np.isin(pairs.new, ends))
    events.hold_together(pairs.old, pairs.new, Reason.KEY_ELSEWHERE)
    others = elsewhere[ends]
    events.mark_ambiguous(others[events.having(CREATED, RETIRED)[others]], Reason.KEY_ELSEWHERE)
    events.ties.append((ends, others))


def hold_moved_lines(events: FeatureEvents, measure: Measure) -> None:
    """A line that went and one that came a little further than MATCH_DISTANCE away are a case."""
    if not isinstance(measure, Lines):
        return
    unlinked = events.having(CREATED, RETIRED) & np.equal(events.evidence, np.array(None))
    covered = events.pool & (events.reason == Reason.COVERED)
    alone = np.flatnonzero(unlinked | covered)
    wider = measure.widened(alone, NEAR_MISS * measure.options.match_distance)
    pairs = wider.partners
    if len(pairs) and measure.options.loose_ratio is not None:  # not across a line that has stayed
        stayed = np.flatnonzero(events.having(RETAINED) & events.features.usable)
        near = measure.near(pairs.old, stayed, wider.options.match_distance)
        pairs = pairs.take(~wider.separated(pairs, near))
    # A stub beside a long new line has not moved there: a fair part of each must be accounted for.
    ends, _, shares = pairs.both_ways()
    explained = np.bincount(ends, shares, len(unlinked)) >= 0.25
    pairs = pairs.take(explained[pairs.old] & explained[pairs.new])
    pairs = pairs.take(unlinked[pairs.old] | unlinked[pairs.new])
    moved = alone[np.isin(measure.stacks[alone], pairs.both_ways()[0])]
    events.mark_ambiguous(moved, Reason.NEAR_MISS)
    events.ties += [(pairs.old, pairs.new), (moved, measure.stacks[moved])]


def settle_table_rows(events: FeatureEvents) -> None:
    """Where neither layer has any geometry, identifiers say all there is to know."""
    features = events.features
    rest = np.flatnonzero(events.having(AMBIGUOUS))
    is_new = features.is_new[rest]
    if features.shape_hashes.any() or not features.brings_id.any():
        return
    named = features.brings_id[rest]
    events.settle(rest[named], CREATED, rest[named])
    if named[is_new].all():  # a row that came without an identifier may be any that is missing
        events.settle(rest[~is_new], RETIRED, rest[~is_new])


def pairs_of_copies(members: Ints, measure: Measure) -> tuple[Ints, Ints]:
    """Pair off those alike in geometry, key and all shared fields, if both sides have as many."""
    features = measure.features
    members = members[~features.brings_id[members]]
    is_new = features.is_new[members]
    rows = features.rows[members[~is_new]], features.rows[members[is_new]]
    previous, current = (s.delivery.table.content for s in (features.previous, features.current))
    places = combine(factorize(features.shape_hashes[members])[0], features.usable[members] * 1)
    codes = [places, features.keys[members]]
    for column in current.columns if is_new.any() and not is_new.all() else ():
        before = previous.find(column.name)
        if before is not None and column.name not in features.made_anew:
            both = shared_codes(before.take(rows[0]).text, column.take(rows[1]).text)
            codes.append(np.concatenate(both))
    alike = combine(*codes)
    old_counts, new_counts = side_counts(alike, is_new)
    even = old_counts == new_counts
    if len(codes) == 2 and (previous.columns or current.columns):  # nothing but geometry to go by
        even &= features.usable[members] | (codes[1] >= 0)
    old, new = (
        members[side][np.argsort(alike[side], kind="stable")]
        for side in (even & ~is_new, even & is_new)
    )
    same = ~features.usable[old] | measure.identical(old, new)
    return old[same], new[same]


def pair_off_copies(cases: Cases, undecided: Mask, events: FeatureEvents, measure: Measure) -> Mask:
    """Settle each undecided case in which nothing has changed. Returns the rows of those cases."""
    features, count = measure.features, len(measure.features)
    waiting = undecided & ~cases.context
    members = cases.features[waiting]
    old, new = pairs_of_copies(members, measure)
    # What is alone in its place may have been edited, as it may where it has no close neighbour.
    rest = np.setdiff1d(members, np.append(old, new), assume_unique=True)
    places = factorize(features.shape_hashes[members])[0]
    alone = members[(np.bincount(places)[places] == 2) & features.usable[members]]
    rest = np.intersect1d(rest, alone[~features.brings_id[alone]], assume_unique=True)
    codes = combine(factorize(features.shape_hashes[rest])[0], features.keys[rest])
    first, second = features.once_on_each_side(rest, codes)
    same = measure.identical(first, second) & (events.reason[first] != Reason.VOTES_CONFLICT)
    old, new = np.append(old, first[same]), np.append(new, second[same])

    changed = waiting & np.isin(cases.features, np.append(old, new), invert=True)
    settled = undecided & (np.bincount(cases.labels[changed], minlength=count) == 0)[cases.labels]
    here = np.isin(old, cases.features[settled])
    pairs = measure.ratios(old[here], new[here])
    events.link(measure, pairs, None, "The same geometry, in a place where nothing has changed.")
    return np.asarray(settled)


def far_boundary_moves(events: FeatureEvents, measure: Measure) -> Objects:
    """By current feature, a note if it is retained though its boundary moved far; else ""."""
    notes = np.full(len(measure.features), "", object)
    if not isinstance(measure, Polygons):
        return notes
    old, new = events.kept_pairs()
    far = FAR_MOVE * max(measure.tolerance, measure.options.match_distance, 1e-6)
    retained = events.having(RETAINED)[new] & measure.features.usable[new]
    retained &= events.evidence[new] != AS_COMMITTED
    pairs = measure.ratios(old[retained], new[retained])
    lost, gained = (
        measure.sizes[ends] * (1 - shares)
        for ends, shares in ((pairs.old, pairs.old_to_new), (pairs.new, pairs.new_to_old))
    )
    # Only where ground enough has changed hands, is it worth looking at the vertices.
    rows = np.flatnonzero(np.maximum(lost, gained) >= far**2)
    for part in chunks(len(rows), 64):
        here = rows[part]
        before, after = (
            shapely.boundary(measure.features.geometries[ends[here]])
            for ends in (pairs.old, pairs.new)
        )
        here = here[_strays(before, after, far) | _strays(after, before, far)]
        notes[pairs.new[here]] = objects(
            f"The boundary moved by more than {far:.3g}: an area of {area_lost:,.0f} was lost, "
            f"and {area_gained:,.0f} gained."
            for area_lost, area_gained in zip(lost[here], gained[here], strict=True)
        )
    return notes


def _strays(lines: Objects, others: Objects, distance: float) -> Mask:
    """Whether a vertex of `lines[i]` is further than the distance from `others[i]`."""
    xy, owners = shapely.get_coordinates(np.append(lines, others), return_index=True)
    own, rows = owners < len(lines), owners % len(lines)
    # A vertex that shares a small square with one of the other line's needs no measuring.
    squares = combine(rows, *(factorize(axis)[0] for axis in np.floor(xy.T * 1.5 / distance)))
    tested = own & (np.bincount(squares, ~own)[squares] == 0)
    shapely.prepare(others)
    near = shapely.dwithin(others[rows[tested]], shapely.points(xy[tested]), distance)
    return np.bincount(rows[tested][~near], minlength=len(lines)) > 0
