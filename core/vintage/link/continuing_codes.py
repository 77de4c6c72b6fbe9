"""`CODE_CONTINUES`: the party to a split or merge that keeps its code lives on.

A *piece* is a feature that was annexed or detached.
"""

import numpy as np

from ...data.arrays import Ints, Mask, components
from ...data.errors import some_of
from ...data.progress import warn
from ..event_names import BY_ID, BY_KEY, MERGED, REORGANIZED, SPLIT
from ..feature_events import FeatureEvents, Reason
from ..measure.base import Measure, Pairs, rounded
from ..measure.votes import Votes
from ..settings.options import EVIDENCE
from .pool import Pool

# These say only that the shapes do not fit. Any other doubt is still for a person.
_OF_SHAPE = (Reason.TOO_DIFFERENT, Reason.NO_CLEAN_PARTS, Reason.SEVERAL, Reason.COVERED)
_SAME_KEY = "The same key, which continues through a split or merge."
_PIECE = "It lies on ground that a feature whose code continues has gained or given up."
_NEW_CODE = "The same ground, delivered under another identifier."


def end_replaced_codes(events: FeatureEvents, measure: Measure) -> None:
    """A feature that is delivered under a new identifier succeeds the one on its ground.

    Where a key contradicts that, or more are replaced than may be retired, as when the wrong field
    is named, they are left to become cases.
    """
    if not measure.options.code_continues:
        return
    features, (old, new) = events.features, events.kept_pairs()
    with_key = np.concatenate(features.lasting_keys)
    replaced = features.brings_id[new] & ~events.decided_by(BY_ID)[new]
    replaced &= ~np.isin(old, with_key) & ~np.isin(new, with_key)
    most = measure.options.max_retired_share * (features.first_new - events.outside.sum())
    if measure.has_ratios and 0 < replaced.sum() <= most:
        old, new = old[replaced], new[replaced]
        events.settle(np.append(old, new), REORGANIZED, np.tile(old, 2), evidence=_NEW_CODE)
        warn(
            "These identifiers end, and lead to the new ones that the delivery has on their "
            f"ground: {some_of(sorted(features.ids(old)))}."
        )


def continue_codes(events: FeatureEvents, measure: Measure, votes: Votes) -> None:
    """Find the annexations and detachments, once the rest is classified."""
    features, options = measure.features, measure.options
    if not options.code_continues:
        return
    by_key = options.key_role == EVIDENCE and bool((features.keys >= 0).any())
    if not measure.has_ratios:
        warn("CODE_CONTINUES has no effect on points, which are neither split nor merged.")
        return
    if not by_key and not options.current_id_field:
        warn(
            "CODE_CONTINUES has no code to go by. Name CURRENT_ID_FIELD, or a key on both layers "
            "with a PRESET or KEY_ROLE=evidence."
        )
        return
    pool = Pool(events, measure, votes)
    old, new = features.lasting_keys if by_key else (np.empty(0, np.int64),) * 2
    free = ~features.brings_id[new]
    keyed = pool.allowed(Pairs.apart(old[free], new[free]))
    _in_splits_and_merges(pool, keyed)
    _in_open_sets(pool, keyed, np.append(old, new))


def _in_splits_and_merges(pool: Pool, keyed: Pairs) -> None:
    events = pool.events
    inside = events.group[keyed.old] == events.group[keyed.new]
    keyed = keyed.take(inside & events.having(SPLIT, MERGED)[keyed.old])
    pieces = np.setdiff1d(np.flatnonzero(events.in_events_of(keyed.old)), keyed.both_ways()[0])
    pair = np.full(len(events.group), -1)
    pair[events.group[keyed.old]] = np.arange(len(keyed))
    own = keyed.take(pair[events.group[pieces]])
    pool.link(pool.measure.ratios(keyed.old, keyed.new), BY_KEY, _SAME_KEY)
    events.attach(pieces, np.where(pool.features.is_new[pieces], own.old, own.new), None, _PIECE)


def _in_open_sets(pool: Pool, keyed: Pairs, with_lasting_key: Ints) -> None:
    """Settle each set of partners in which every member either lasts or is surely a piece."""
    events, measure, count = pool.events, pool.measure, len(pool.features)
    free = events.pool & np.isin(events.reason, _OF_SHAPE) & ~pool.measure.stacked
    for tie in events.ties:
        free[np.concatenate(tie)] = False
    # A loose pass gives a part to one whole, though another may have a fair share of it.
    pieces, hosts = events.attached()
    pairs = measure.ratios(*np.sort([pieces, hosts], axis=0))
    inside = np.where(pieces == pairs.old, pairs.old_to_new, pairs.new_to_old)
    free[pieces[~measure.reaches(inside, measure.options.part_of_ratio, pieces)]] = True
    if not free.any():
        return
    old, new = events.kept_pairs()
    coded = events.decided_by(BY_ID)[new] | np.isin(
        new, keyed.new[events.group[keyed.new] == keyed.old]
    )
    waiting = keyed.take(free[keyed.old] & free[keyed.new])
    lasting = measure.ratios(np.append(old[coded], waiting.old), np.append(new[coded], waiting.new))
    # A code that has left its ground says nothing of what lies there.
    in_place = np.maximum(lasting.old_to_new, lasting.new_to_old) > 0.5
    lasting = lasting.take(in_place & pool.unstacked(lasting))
    waiting = lasting.take(free[lasting.old])

    free[with_lasting_key] = False
    pieces, hosts = _pieces(free, lasting, measure)
    unsure = events.pool
    unsure[np.concatenate([pieces, waiting.old, waiting.new])] = False
    sets, hanging = pool.sets(), events.pool[hosts]
    ties = [
        (sets.members, sets.labels),
        (waiting.old, waiting.new),
        (pieces[hanging], hosts[hanging]),
    ]
    labels = components(count, *map(np.concatenate, zip(*ties, strict=True)))
    sure = ~np.isin(labels, labels[unsure])
    pool.link(waiting.take(sure[waiting.old]), BY_KEY, _SAME_KEY)
    events.attach(pieces[sure[pieces]], hosts[sure[pieces]], None, _PIECE)


def _pieces(candidates: Mask, lasting: Pairs, measure: Measure) -> tuple[Ints, Ints]:
    """Rows of a piece, and of a lasting feature of the other vintage that it lies in."""
    count, bar = len(candidates), measure.options.part_of_ratio
    counterpart = np.full(count, -1)
    counterpart[lasting.old], counterpart[lasting.new] = lasting.new, lasting.old
    pieces, hosts, shares = measure.touching(np.flatnonzero(candidates)).both_ways()
    here = candidates[pieces] & (counterpart[hosts] >= 0)
    here[here] = rounded(shares[here]) > rounded(1 - bar + measure.slack(pieces[here]))
    pieces, hosts, shares = pieces[here], hosts[here], shares[here]
    if not len(pieces):
        return pieces, hosts
    covered = np.bincount(pieces, shares)[pieces]
    # Well over the whole of it is covered where the lasting features overlap each other.
    fits = measure.reaches(covered, bar, pieces) & (rounded(covered) <= rounded(2 - bar))
    # A flat that lay on top of its plot has not become part of it.
    wholes = np.unique(hosts)
    doubled = measure.overlap_among_parts(
        np.append(hosts, wholes), np.append(pieces, counterpart[wholes])
    )
    fits &= ~np.isin(pieces, pieces[rounded(doubled[: len(pieces)]) > rounded(1 - bar)])
    return pieces[fits], hosts[fits]
