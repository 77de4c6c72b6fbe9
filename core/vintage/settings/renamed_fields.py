"""Fields that the source has renamed between two vintages."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...data.errors import FeatureIdentityError, some_of
from ...data.table import Table
from .options import MatchOptions

Renames = tuple[tuple[str, str], ...]
"""Pairs of an old and a new name."""


def parse_renames(value: Any) -> Renames:
    """From `old=new; old=new`, a dictionary, a list of pairs, or a list of names in turn."""
    if isinstance(value, Mapping):
        value = list(value.items())
    elif isinstance(value, str):
        value = re.split("[;\n]" if ";" in value else "[,\n]", value)
    items = [item for item in value or () if item]
    if any(isinstance(item, list | tuple) for item in items):
        pairs = [[item] if isinstance(item, str) else item for item in items]
    elif any("=" in str(item) for item in items) or all("," in str(item) for item in items):
        pairs = [re.split("[=,]", str(item), maxsplit=1) for item in items if str(item).strip()]
    else:
        pairs = [items[at : at + 2] for at in range(0, len(items), 2)]
    found = [[str(name).strip() for name in pair] for pair in pairs]
    if faulty := ["=".join(pair) for pair in found if len(pair) != 2 or not all(pair)]:
        raise FeatureIdentityError(
            "PARAMETER_INVALID",
            f"RENAMED_FIELDS holds {some_of(faulty)}, and needs pairs of an old and a new name. "
            "Write old=new, with a semicolon between pairs.",
        )
    return tuple((old, new) for old, new in found)


def with_renames_applied(options: MatchOptions, previous: Table, current: Table) -> MatchOptions:
    """With each field named as its own layer names it, though the user may have used either name.

    Votes and comparisons go by the new name. A key that is named on one side is used on both.
    """
    renames = _checked(options.renamed_fields, previous, current)
    if not renames:
        return replace(options, renamed_fields=())
    forward = {old.casefold(): new for old, new in renames}
    back = {new.casefold(): old for old, new in renames}

    def as_old(name: str) -> str:
        return name if previous.find(name) is not None else back.get(name.casefold(), name)

    def as_new(name: str) -> str:
        return name if current.find(name) is not None else forward.get(name.casefold(), name)

    old_key = tuple(map(as_old, options.previous_key_fields))
    new_key = tuple(map(as_new, options.current_key_fields))
    if not new_key and any(name.casefold() in forward for name in old_key):
        new_key = tuple(forward.get(name.casefold(), name) for name in old_key)
    if not old_key and any(name.casefold() in back for name in new_key):
        old_key = tuple(back.get(name.casefold(), name) for name in new_key)
    votes = (
        replace(
            v,
            field=v.field and as_new(v.field),
            followed_by=v.followed_by and as_new(v.followed_by),
        )
        for v in options.match_fields
    )
    return replace(
        options,
        renamed_fields=renames,
        previous_id_field=options.previous_id_field and as_old(options.previous_id_field),
        current_id_field=options.current_id_field and as_new(options.current_id_field),
        previous_key_fields=old_key,
        current_key_fields=new_key,
        compare_fields=tuple(dict.fromkeys(map(as_new, options.compare_fields))),
        match_fields=tuple(votes),
    )


def under_new_names(previous: Table, renames: Renames) -> Table:
    """The previous layer as the source would name it now. A field in the way gets `src_`."""
    if not renames:
        return previous
    new_names = {previous[old].name: new for old, new in renames}
    moved = [c.renamed(new_names[c.name]) for c in previous.columns if c.name in new_names]
    others = tuple(c for c in previous.columns if c.name not in new_names)
    return replace(previous, columns=others).extended(Table(tuple(moved)))


def _checked(renames: Renames, previous: Table, current: Table) -> Renames:
    """The pairs that apply, spelt as the layers spell them, and sorted."""
    found = set()
    for old, new in renames:
        if previous.find(old) is None and previous.find(new) is not None:
            if current.find(new) is not None:
                continue  # last year's rules file names what was renamed then
            if current.find(old) is not None:
                raise FeatureIdentityError(
                    "PARAMETER_INVALID",
                    f'RENAMED_FIELDS has "{old}" and "{new}" the wrong way round. The previous '
                    "layer's name comes first.",
                )
        found.add((previous[old].name, current[new].name))
    for names in zip(*found, strict=True):
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise FeatureIdentityError(
                "PARAMETER_INVALID",
                f"RENAMED_FIELDS has {some_of(twice)} in several pairs. Give each field one.",
            )
    return tuple(sorted(found))
