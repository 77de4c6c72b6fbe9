"""Suggesting the word that was meant, where a field, key or option is misspelt."""

import difflib
from collections.abc import Collection


def nearest(word: str, known: Collection[str], cutoff: float = 0.6) -> str | None:
    """The known word that is most alike, letter case apart. None if none reaches `cutoff`."""
    by_folded = {each.casefold(): each for each in known}
    found = difflib.get_close_matches(word[:80].casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[found[0]] if found else None


def did_you_mean(word: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest of the known words, or all of them."""
    meant = nearest(word, known)
    return f'Did you mean "{meant}"?' if meant else f"Use one of: {', '.join(known)}."
