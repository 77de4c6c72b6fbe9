"""Reading a case's `reason` and `votes`, which are all that a review layer says of the rule."""

import re
from collections.abc import Mapping

# After the values are gone: `street agrees: ; unit [words] differs: `.
_VOTE = re.compile(
    r"(?:^|[.;] )([^.;:]+?)(?: \[[^]]*\])? (agrees|differs|is blank on \w+|is too)\b"
)
_ON_DISTANCE = ("within ", "centres within ")
# What follows "but" in the reason for a case of duplicates, after the values are gone.
_CAUSES = {
    r", but [A-Z]+'s (.+?) (?:is|has)  ": r"\1 differs",
    r", but [A-Z]+ has no ([^.]+)": r"\1 is blank on one side",
    r", but [A-Z]+ and [A-Z]+ are over ": "They lie too far apart",
    r", but another record lies ": "Another record lies near them",
    r", but they score ": "No vote differs",
}


def voted_fields(votes: str) -> list[str]:
    """The fields that the rule compared, in its order. Empty for a case between vintages."""
    return list(dict.fromkeys(name for name, _ in _votes(votes)))


def cause_in(reason: str) -> str:
    """The reason without what is particular to one case, so that alike cases have the same."""
    if obstacle := re.match(r"(?:[A-Z]+ m|M)atches .*?, but ([^.:]+)", _unquoted(reason)):
        return obstacle[1].capitalize()
    for pattern, cause in _CAUSES.items():
        if found := re.search(pattern, _unquoted(reason)):
            return found.expand(cause)
    if votes := _votes(reason.partition(". ")[2]):  # a stored review layer may list them here
        faults = {name: f"{name} is blank on one side" for name, state in votes if "one" in state}
        faults |= {name: f"{name} differs" for name, state in votes if state == "differs"}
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


def _unquoted(text: str) -> str:
    return re.sub(r'"[^"]*"', "", text)


def _votes(text: str) -> list[tuple[str, str]]:
    found = _VOTE.findall(_unquoted(text))
    return [(name, state) for name, state in found if not name.startswith(_ON_DISTANCE)]
