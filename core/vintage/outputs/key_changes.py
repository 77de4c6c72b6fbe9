"""What the source did to its own codes. These are the joins that break silently downstream."""

from dataclasses import dataclass

import numpy as np

from ...data.arrays import Ints, Objects
from ..event_names import AMBIGUOUS, FINDINGS
from ..feature_events import FeatureEvents
from ..measure.base import pair_codes
from ..measure.partner_sets import lowest


@dataclass(frozen=True, eq=False)
class KeyChanges:
    """A row per finding: the feature that had the code, and the one that is in question now."""

    finding: Objects
    old: Ints
    new: Ints


def key_changes(events: FeatureEvents) -> KeyChanges:
    """Features in an open case are not reported, since nobody knows yet what became of them."""
    keys, is_new = events.features.keys, events.features.is_new
    kept_old, kept_new = events.kept_pairs()
    differs = (keys[kept_old] >= 0) & (keys[kept_old] != keys[kept_new])
    renumbered = kept_old[differs], kept_new[differs]

    keyed = (keys >= 0) & ~events.having(AMBIGUOUS)
    keyed[kept_new[keys[kept_old] == keys[kept_new]]] = False
    old, new = np.flatnonzero(keyed & ~is_new), np.flatnonzero(keyed & is_new)
    both = np.append(old, new)
    groups, (pieces, hosts) = events.group.copy(), events.attached()
    groups[pieces] = groups[hosts]  # a code that passes between these has outlived their event
    _, codes = np.unique(pair_codes(groups[both], keys[both]), return_inverse=True)
    in_own_event = lowest(old, codes[: len(old)], len(both))[codes[len(old) :]]
    anywhere = lowest(old, keys[old], len(keys))[keys[new]]
    moved = (in_own_event < 0) & (anywhere >= 0)
    recycled = anywhere[moved], new[moved]
    outlived = in_own_event[in_own_event >= 0], new[in_own_event >= 0]

    found = (renumbered, recycled, outlived)
    finding = np.repeat(np.array(FINDINGS, object), [len(ends[0]) for ends in found])
    return KeyChanges(finding, *map(np.concatenate, zip(*found, strict=True)))
