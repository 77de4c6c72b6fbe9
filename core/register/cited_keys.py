"""Which identifiers are meant when someone cites a source's key."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import checkpoint, warn
from ..data.text import as_text
from ..vintage.keys import Key
from .columns import IDENTIFIERS
from .earlier_features import key_eras
from .history import History, Vintage, up_to, vintage_named


class _Holder(NamedTuple):
    stable_id: str | None  # None for a feature that waits in a carried case
    first: int  # the positions of the vintages that show it
    last: int


def cited_ids(history: History, cited: str, key_in: str = "") -> list[str]:
    """The identifier that is `cited`, or else those that have it as their key, or `ID_UNKNOWN`.

    With a label in `key_in` it is always a key, as of that vintage.
    """
    own = [as_text(cited)]
    is_key = as_text(key_in) or not len(history.rows(IDENTIFIERS, "stable_id", own))
    return _holders_of_key(history, own[0], key_in) if is_key else own


def _holders_of_key(history: History, key: str, label: str) -> list[str]:
    """The identifiers of the features with this key, sorted, or `ID_UNKNOWN`.

    They are those of the vintage `label`, or for a blank one those of the last to have the key.
    """
    if as_text(label):
        vintage, ids = _as_of(history, key, vintage_named(history, label))
    else:
        vintage, ids = _latest(history, key)
    if len(ids) > 1:
        warn(
            f'The key is on several features of vintage "{vintage.label}". All are traced: '
            f"{some_of(ids)}."
        )
    return ids


def _as_of(history: History, key: str, first: Vintage) -> tuple[Vintage, list[str]]:
    """A feature that waited in a carried case is followed to the vintage that settled it."""
    holders = _holders(history, key, first.position)
    for vintage in history.vintages[len(up_to(history, first)) - 1 :]:
        ids, waits = _shown(holders, vintage)
        if ids or not waits:
            break
    if not ids:
        raise _unknown(key, first if waits or vintage != first else None, first)
    if vintage != first:
        warn(
            f'In vintage "{first.label}" the key is on a feature that waited in a carried case. It '
            f'is traced as of "{vintage.label}", where it has an identifier.'
        )
    return vintage, ids


def _latest(history: History, key: str) -> tuple[Vintage, list[str]]:
    holders, at = _holders(history, key), {each.position: each for each in history.vintages}
    waiting = at.get(max((each.last for each in holders if not each.stable_id), default=0))
    vintage = at.get(max((each.last for each in holders if each.stable_id), default=0))
    if vintage is None:
        raise _unknown(key, waiting, None)
    ids, _ = _shown(holders, vintage)
    if others := [each for each in holders if each.stable_id and each.stable_id not in ids]:
        labels = (each.label for each in history.vintages if _shown(others, each)[0])
        warn(
            f'The key is traced as of vintage "{vintage.label}". It was on other features in '
            f"{some_of(labels)}: to trace those, give that VINTAGE."
        )
    if waiting and waiting.position >= vintage.position:
        warn(
            f'In vintage "{waiting.label}" the key is on a feature that waits in a carried case, '
            f'with no identifier. It is traced as of "{vintage.label}".'
        )
    return vintage, ids


def _holders(history: History, key: str, since: int = 1) -> list[_Holder]:
    """Every version of a feature that has the key, in the vintages from this position on."""
    holders: list[_Holder] = []
    for era, fields in _keyed_eras(history) if key else ():
        if era[-1].position >= since:
            found = history.versions(era, None, fields)
            layer = found.layer
            rows = Key.of(layer.table, fields).texts(np.arange(len(layer.ids))) == key
            holders += map(_Holder, layer.ids[rows], found.first[rows], found.last[rows])
            checkpoint()
    return holders


def _keyed_eras(history: History) -> Iterator[tuple[Sequence[Vintage], tuple[str, ...]]]:
    """With the fields of their key. A vintage without one has the key that the next gave it."""
    for era in key_eras(history):
        if era[0].key_fields:
            yield era, era[0].key_fields
            continue
        following = history.vintages[len(up_to(history, era[0])) :]
        for vintage, later in zip(era, following, strict=False):
            if later.previous_key_fields:
                yield [vintage], later.previous_key_fields


def _shown(holders: list[_Holder], vintage: Vintage) -> tuple[list[str], bool]:
    """The identifiers that have the key there, and whether a feature without one has it."""
    ids = [each.stable_id for each in holders if each.first <= vintage.position <= each.last]
    return sorted(filter(None, ids)), not all(ids)


def _unknown(key: str, waiting: Vintage | None, asked: Vintage | None) -> FeatureIdentityError:
    if waiting:
        return FeatureIdentityError(
            "ID_UNKNOWN",
            f'In vintage "{waiting.label}", "{key[:80]}" is the key of a feature in a carried '
            "case, which has got no identifier. The table carried_cases lists the identifiers "
            "that it may come from.",
        )
    where = f" in vintage {asked.label}" if asked else ""
    return FeatureIdentityError(
        "ID_UNKNOWN",
        f'The register never issued "{key[:80]}", and no feature has it as its key{where}. Check '
        "its letter case and leading zeros. The parts of a key are joined by a bar.",
    )
