"""What an answer to a case will do, in one line, with the members named by their letters."""

from collections.abc import Collection, Sequence

from .cases import CURRENT, PREVIOUS, REFERENCE

Part = tuple[int, ...]  # members that belong together, by their positions in the case
MOST_NAMED = 5


def letter(position: int) -> str:
    """A, B, ... Z, AA. Members get letters because parts get digits."""
    return (letter(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def letters(positions: Sequence[int]) -> str:
    """Such as "A, B and C", or "A, B, C, D and 9 more"."""
    names = [letter(position) for position in positions[:MOST_NAMED]]
    if len(positions) > MOST_NAMED:
        names[-1] = f"{len(positions) - MOST_NAMED + 1:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def effect(
    parts: Sequence[Part],
    sides: Sequence[str],
    lasting: Collection[int] = (),
    settled: Collection[int] = (),
) -> str:
    """`sides` has each member's side, which is "" among duplicates.

    A part of one member stands alone. `lasting` are the members whose decision is `continues`.
    `settled` are those that keep the event that the job gave them, if they stand alone.
    """
    alone = sorted(part[0] for part in parts if len(part) == 1)
    clauses = [_linked(part, sides, lasting) for part in parts if len(part) > 1]
    if len(clauses) > MOST_NAMED:
        clauses[MOST_NAMED - 1 :] = [f"{len(clauses) - MOST_NAMED + 1:,} more links"]
    for side, one, several in (
        (PREVIOUS, "retires", "retire"),
        (CURRENT, "gets a new identifier", "get new identifiers"),
        ("", "stays a record of its own", "stay separate records"),
    ):
        own = [each for each in alone if sides[each] == side and each not in settled]
        clauses.append(_clause(own, one, several))
    unchanged = [each for each in alone if each in settled or sides[each] == REFERENCE]
    clauses.append(_clause(unchanged, "stays as it is", "stay as they are"))
    return "; ".join(filter(None, clauses))


def _linked(part: Part, sides: Sequence[str], lasting: Collection[int]) -> str:
    old, new = ([each for each in part if sides[each] == side] for side in (PREVIOUS, CURRENT))
    if held := [each for each in part if sides[each] == REFERENCE]:
        others = [each for each in part if each not in held]
        return f"{_clause(others, 'is', 'are')} absorbed by {letters(held)}, which is already held"
    if not old or not new:
        return f"{letters(part)} {'are linked' if old or new else 'merge into one record'}"
    before, after = ([n for n in side if n in lasting or len(part) == 2] for side in (old, new))
    if before and after:
        kept = f"{letters(after)} keep the identifiers of {letters(before)}"
        clauses = (
            kept if after[1:] else f"{letter(after[0])} keeps {letter(before[0])}'s identifier",
            _clause([n for n in old if n not in before], "retires, annexed", "retire, annexed"),
            _clause([n for n in new if n not in after], "is new, detached", "are new, detached"),
        )
        return "; ".join(filter(None, clauses))
    event = "split" if len(old) == 1 else "merged" if len(new) == 1 else "reorganized"
    return f"{_clause(old, 'retires', 'retire')}, {event} into the new {letters(new)}"


def _clause(positions: Sequence[int], one: str, several: str) -> str:
    return f"{letters(positions)} {several if positions[1:] else one}" if positions else ""
