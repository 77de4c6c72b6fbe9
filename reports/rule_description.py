"""A rule in plain words: what it does, and what it cannot find."""

from ..core.data.number_wording import listed, setting
from ..core.rules.comparators import COMPARATORS
from ..core.rules.rule import Rule, Spatial, Vote
from .markup import Content, tag
from .page_layout import bullets, facts, grid

_CONFLICTS = {None: "", "distinct": "ruled out", "review": "review at best"}
_BLANKS = {"completes": "completes a match", "agrees": "agrees", "abstains": "no points"}
_UNLOCATED = {
    "skip": "are not compared",
    "compare": "are compared with their whole block, on fields alone",
    "copies": "are compared with each other",
}
_MERGES = {
    "none": "The survivor keeps its own values",
    "fill_nulls_from_losers": "The survivor's blanks are filled from the absorbed records",
    "keep_survivor": "keeps its geometry",
    "centroid_of_group": "moves to the group's centroid",
}
_GROUPS = {
    "clique": "A group merges only if every pair in it matches.",
    "connected": "A chain of matches merges.",
    "quarantine_group": "Nothing in a review case is merged.",
    "merge_matches": "The matches inside a review case are merged.",
}


def rule_in_words(rule: Rule) -> Content:
    keys = [
        key.field + (f" (after {', '.join(map(str, key.normalize))})" if key.normalize else "")
        for key in rule.blocking_key
    ]
    steps = (
        f"{s.prefer}, in the order {', '.join(s.ranking)}"
        if s.ranking
        else f"{s.prefer}, {'highest' if s.order == 'desc' else 'lowest'} first"
        for s in rule.survivor
    )
    kept = f" Every value of {listed(rule.merge.collect)} is kept." if rule.merge.collect else ""
    kept += f" It gets the total of {listed(rule.merge.sum)}." if rule.merge.sum else ""
    by_place = rule.spatial.predicate != "none"
    sources = f" It holds one record of each {rule.one_per_source} at most." * bool(
        rule.one_per_source
    )
    lines = {
        "Compares": f"Records that {_nearness(rule.spatial)}"
        + (f" and have the same {listed(keys)}." if keys else ".")
        + " They must be the same in every field but the identifier." * rule.only_identical
        + _other_names(rule)
        + f" Those without geometry {_UNLOCATED[rule.spatial.unlocated]}." * by_place,
        "Decides": _thresholds(rule),
        "Groups": f"{_GROUPS[rule.transitivity]}{sources} {_GROUPS[rule.on_unresolved]}",
        "Picks the survivor by": "; then ".join(steps) + ".",
        "Merges": f"{_MERGES[rule.merge.attributes]}, and it {_MERGES[rule.merge.geometry]}.{kept}",
    }
    heads = ["Vote", "Agrees when", "After", "Points", "If it differs", "Blank on both sides"]
    votes = [
        [
            vote_label(rule, n),
            vote_test(vote),
            ", ".join(map(str, vote.normalize)),
            setting(vote.weight),
            _if_it_differs(vote),
            _BLANKS[vote.both_blank] if vote.field else "",
        ]
        for n, vote in enumerate(rule.agreement)
    ]
    return [
        facts(lines.items()),
        grid(heads, votes, numbers=[3]) if votes else None,
        tag("h3", "What it cannot find"),
        bullets(_blind_spots(rule)),
    ]


def vote_label(rule: Rule, place: int) -> str:
    """Numbered, since a field may vote more than once."""
    vote = rule.agreement[place]
    return f"{place + 1}.\u00a0" + (vote.field or f"within\u00a0{setting(vote.within or 0)}")


def _other_names(rule: Rule) -> str:
    if (others := rule.other_names) is None:
        return ""
    sources = [f"those listed in {others.field}"] * bool(others.field)
    sources += ["those that it absorbed"] * others.absorbed
    return f" Beside its {others.of}, a record answers to {listed(sources)}."


def _thresholds(rule: Rule) -> str:
    if not rule.agreement:
        return "Without votes." if rule.only_identical else "By geometry alone."
    merges = f"A pair matches with {setting(rule.auto_match)} of {setting(rule.top_score)} points"
    if rule.review >= rule.auto_match:
        return f"{merges}."
    return f"{merges}, and goes to review with {setting(rule.review)}."


def _nearness(spatial: Spatial) -> str:
    within = f" within {setting(spatial.tolerance)}" if spatial.tolerance else ""
    stated = f" (less, where {spatial.accuracy_field} says so)" if spatial.accuracy_field else ""
    return {
        "dwithin": f"lie within {setting(spatial.radius or 0)} of each other{stated}",
        "intersects": "touch or overlap",
        "equals_exact": f"have the same vertices{within}",
        "equals": f"have the same shape{within}",
        "overlap": f"cover at least {setting(100 * (spatial.min_ratio or 0))}% of each other",
        "none": "lie anywhere",
    }[spatial.predicate]


def _if_it_differs(vote: Vote) -> str:
    penalty = f"{setting(vote.penalty)} off" if vote.penalty else ""
    return ", ".join(filter(None, [_CONFLICTS[vote.on_conflict], penalty]))


def vote_test(vote: Vote) -> str:
    """When the vote agrees, in words."""
    if vote.field is None:
        between = ", centre to centre" if vote.between == "centres" else ""
        return f"At most {setting(vote.within or 0)} apart{between}"
    test = COMPARATORS[vote.compare].meaning
    if vote.min_similarity is not None:
        test += f" ({vote.compare} ≥ {setting(vote.min_similarity)})"
    if vote.followed_by:
        test += f"; followed by {vote.followed_by}"
    if vote.neighbourhood:
        holders = f"over {vote.max_holders}" if vote.max_holders else "most"
        test += f"; less the words that {holders} hold within {setting(vote.neighbourhood)}"
    if vote.alone_within:
        test += f"; with no other record within {setting(vote.alone_within)}"
    elif vote.nothing_between:
        test += "; with no other record between the two"
    if vote.tolerance is not None:
        test += f" ({setting(vote.tolerance)})"
    return test + (f"; held by at most {vote.max_count:,} records" if vote.max_count else "")


def _blind_spots(rule: Rule) -> list[str]:
    by_place = rule.spatial.predicate != "none"
    spots = [f"Duplicates that do not {_nearness(rule.spatial)}."] * by_place
    if rule.blocking_key:
        keys = listed((key.field for key in rule.blocking_key), "or")
        spots.append(f"Duplicates that differ in {keys}, or of which only one has it filled in.")
    if by_place and rule.spatial.unlocated != "compare":
        spots.append("A duplicate of a located record that has no usable geometry itself.")
    votes = [vote for vote in rule.agreement if vote.field]
    loose = {vote.field for vote in votes if vote.compare != "exact"}
    if strict := list(
        dict.fromkeys(str(v.field) for v in votes if v.weight and v.field not in loose)
    ):
        spots.append(f"A slip of the pen in {listed(strict, 'or')}: it counts as a difference.")
    if vetoes := list(dict.fromkeys(str(v.field) for v in votes if v.on_conflict == "distinct")):
        spots.append(
            f"Duplicates with a wrong value in {listed(vetoes, 'or')}: a conflict there rules the "
            "pair out, with no review."
        )
    if votes and rule.review > 0:
        spots.append(
            f"Duplicates with so little in common that they earn under {setting(rule.review)} "
            "points. A value that is blank on one side earns none."
        )
    return [*spots, "Two different things that agree in all that it compares: they are merged."]
