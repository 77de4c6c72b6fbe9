"""A delivery that was read through a filter, a selection or a limit must not retire the rest."""

import re

from ..data.errors import FeatureIdentityError
from ..data.number_wording import counted
from .history import Vintage

# The sentence of a `LeftOut`. A register stores it with each vintage.
_SENTENCE = re.compile(r'The layer ".*?" was read with (.*): ([^:]*) left out, [^:]*', re.DOTALL)
_EDITS = re.compile(r"(^|, | and )unsaved edits( \([^()]*\))?$")
_BY_CHANCE = re.compile(r"(^|, | and )(a selection|a feature limit of [0-9,]+)$")


def refusal_of_filter(
    left_out: str, previous: Vintage, retired: int
) -> FeatureIdentityError | None:
    """`DELIVERY_FILTERED` if the rows that were `left_out` may be among the `retired`, else None.

    The filter that the `previous` vintage had too is how the layer is meant. Two selections are
    never taken for the same.
    """
    restriction = _restriction(left_out)
    is_usual = restriction == _restriction(previous.delivery_filter or "")
    if not (retired and restriction) or (is_usual and not _BY_CHANCE.search(restriction)):
        return None
    return FeatureIdentityError(
        "DELIVERY_FILTERED",
        f"{left_out} Committing it would retire {counted(retired, 'feature')}, so nothing was "
        "committed. Give the whole layer, or give COVERAGE if the delivery is for one area only. "
        "If the rows that were left out are really to be retired, set ALLOW_FILTER.",
    )


def _restriction(sentence: str) -> str:
    """What kept rows out, in words, or "" if nothing did. Unsaved edits are the user's own work."""
    found = _SENTENCE.fullmatch(sentence)
    return _EDITS.sub("", found[1]) if found and found[2] != "0 rows" else ""
