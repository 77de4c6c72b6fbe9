"""Whether a table is moved by a crosswalk's identifiers or by the source's own codes."""

from dataclasses import replace

import numpy as np

from ..data.arrays import combine
from ..data.progress import note
from ..data.table import Column, Table
from .join_codes import plain_code
from .options import ApplyOptions


def with_ends(
    options: ApplyOptions, crosswalk: Table, codes: Column, target: Table | None
) -> ApplyOptions:
    """The options, with `from_field` and `to_field` worked out where they are empty.

    `codes` are those of the table. The identifiers serve, unless only the keys fit.
    """
    old, new = options.from_field, options.to_field
    from_keys = not old and _only_keys_fit(crosswalk, "predecessor", codes)
    if new:
        to_keys = False
    elif target is not None:
        to_keys = _only_keys_fit(crosswalk, "successor", target[options.target_id_field or ""])
    else:
        to_keys = from_keys and _each_successor_has_its_key(crosswalk)
    old = old or ("predecessor_key" if from_keys else "predecessor_id")
    new = new or ("successor_key" if to_keys else "successor_id")
    if from_keys or to_keys:
        note(f"The figures go from {old} to {new} of CROSSWALK, since those codes fit.")
    return replace(options, from_field=old, to_field=new)


def _only_keys_fit(crosswalk: Table, side: str, codes: Column) -> bool:
    ids, keys = crosswalk.find(f"{side}_id"), crosswalk.find(f"{side}_key")
    if ids is None or keys is None or not set(codes.text.distinct).isdisjoint(ids.text.distinct):
        return False
    sought = set(map(plain_code, codes.text.distinct))
    in_ids, in_keys = (not sought.isdisjoint(map(plain_code, c.text.distinct)) for c in (ids, keys))
    return in_keys and not in_ids


def _each_successor_has_its_key(crosswalk: Table) -> bool:
    """Otherwise features with one code would be added up, and those with none be lost."""
    ids, keys = crosswalk.find("successor_id"), crosswalk.find("successor_key")
    if ids is None or keys is None or keys.text.blank[~ids.text.blank].any():
        return False
    own, theirs = (column.text.codes[~ids.text.blank] for column in (ids, keys))
    return len(np.unique(combine(own, theirs))) == len(np.unique(theirs))
