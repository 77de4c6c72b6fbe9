"""Reading a case's `reason`, which is all that a review layer says of the votes."""

import re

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
    if reason.startswith("Matches"):
        return "A chain of matches"
    if votes:
        return ", ".join(faults.values()) or "No vote differs"
    return re.sub(r'"[^"]*"|\d+(\.\d+)?%?', "…", reason).partition(". ")[0].rstrip(".")[:120]


def _votes(reason: str) -> list[tuple[str, str]]:
    found = _VOTE.findall(re.sub(r'"[^"]*"', "", reason))
    return [(name, state) for name, state in found if not name.startswith("within ")]
