"""Which identifiers are meant when someone cites a source's key."""

import numpy as np

from ..data.errors import FeatureIdentityError, some_of
from ..data.progress import checkpoint, warn
from ..data.text import as_text
from ..vintage.keys import Key
from .history import History, Vintage, vintage_named


def holders_of_key(history: History, key: str, label: str) -> list[str]:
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
    for vintage in history.vintages[history.vintages.index(first) :]:
        ids, waits = _with_key(history, vintage, key)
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
    found = [(vintage, *_with_key(history, vintage, key)) for vintage in history.vintages]
    named = [(vintage, ids) for vintage, ids, _ in found if ids]
    waiting = next((vintage for vintage, _, waits in reversed(found) if waits), None)
    if not named:
        raise _unknown(key, waiting, None)
    vintage, ids = named.pop()
    if others := [earlier.label for earlier, theirs in named if not set(theirs) <= set(ids)]:
        warn(
            f'The key is traced as of vintage "{vintage.label}". It was on other features in '
            f"{some_of(others)}: to trace those, give that VINTAGE."
        )
    if waiting and waiting.position >= vintage.position:
        warn(
            f'In vintage "{waiting.label}" the key is on a feature that waits in a carried case, '
            f'with no identifier. It is traced as of "{vintage.label}".'
        )
    return vintage, ids


def _with_key(history: History, vintage: Vintage, key: str) -> tuple[list[str], bool]:
    """The identifiers that have the key there, and whether a feature without one has it."""
    later = history.vintages[history.vintages.index(vintage) + 1 :]
    fields = vintage.key_fields or (later[0].previous_key_fields if later else ())
    if not fields or not key:
        return [], False
    layer = history.columns(vintage, fields)
    ids = layer.ids[Key.of(layer.table, fields).texts(np.arange(len(layer.ids))) == key].tolist()
    checkpoint()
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
