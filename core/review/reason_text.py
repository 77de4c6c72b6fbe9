"""Reading a case's `reason`, which is all that a review layer says of the votes."""

import re
from collections.abc import Mapping

# After the values are gone: `street agrees: ; unit [words] differs: `.
_VOTE = re.compile(r"(?:[.;] )([^.;:]+?)(?: \[[^]]*\])? (agrees|differs|is blank on \w+|is too)\b")


def voted_fields(reason: str) -> list[str]:
    """The fields that the rule compared, in its order. Empty for a case between vintages."""
    return list(dict.fromkeys(name for name, _ in _votes(reason)))


def cause_in(reason: str) -> str:
    """The reason without what is particular to one case, so that alike cases have the same."""
    votes = _votes(reason)
    faults = {name: f"{name} is blank on one side" for name, state in votes if "one" in state}
    faults |= {name: f"{name} differs" for name, state in votes if state == "differs"}
    if obstacle := re.match(r"Matches .*?, but ([^.]+)", re.sub(r'"[^"]*"', "", reason)):
        return obstacle[1].capitalize()
    if votes:
        return ", ".join(faults.values()) or "No vote differs"
    return re.sub(r'"[^"]*"|\d+(\.\d+)?%?', "…", reason).partition(". ")[0].rstrip(".")[:120]


def is_made_up(identifier: str) -> bool:
    """Whether it is a `content_hash` or holds a UUID, and so tells a person nothing."""
    return bool(re.search(r"^h[0-9a-f]{16}(-\d+)?$|[0-9a-f]{8}(-[0-9a-f]{4}){3}-", identifier))


def with_names(reason: str, names: Mapping[str, str]) -> str:
    """The reason, with these names for the made-up identifiers that it quotes."""
    return re.sub(
        r'"([^"]*)"',
        lambda quoted: names.get(quoted[1], quoted[0]) if is_made_up(quoted[1]) else quoted[0],
        reason,
    )


def _votes(reason: str) -> list[tuple[str, str]]:
    found = _VOTE.findall(re.sub(r'"[^"]*"', "", reason))
    return [(name, state) for name, state in found if not name.startswith("within ")]
