"""The profile as one page: first what to change, then the evidence for it."""

from collections.abc import Sequence
from dataclasses import astuple

from ..core.data.colours import BLUE, VERMILION
from ..core.data.number_wording import percent
from ..core.profile.advice import Advice, about
from ..core.profile.forecast import EXACT, ROUGH, Forecast
from ..core.profile.job import Profile
from ..core.profile.profile_counts import COUNTS
from ..core.profile.rule_profile import RuleProfile
from ..core.profile.vote_statistics import MATCH, REVIEW
from . import dry_run_plots
from .decisions_section import decisions_section
from .markup import Content, Html, tag
from .page_layout import (
    GOOD,
    aside,
    bullets,
    code,
    grid,
    notice,
    page,
    section,
    side_by_side,
    tiles,
)
from .plots import Series, bars
from .rule_description import rule_in_words
from .sample_pairs import sample_pairs
from .shared_sections import warned

_HEADS = [
    "Pairs to compare",
    "Absorbed",
    "Cases",
    "Records in review",
    "Largest case",
    "Largest merge",
]
_TILES = ("PAIR_COUNT", "ABSORBED_COUNT", "REVIEW_COUNT", "IN_REVIEW_COUNT")


def profile_page(profile: Profile, warnings: Sequence[str]) -> str:
    """The whole page as HTML. `warnings` are those of the run's log."""
    counts, rule_profiles = profile.counts, profile.rule_profiles
    several = len(rule_profiles) > 1
    by_rule = zip(rule_profiles, profile.forecasts, strict=True)
    return page(
        f"Dry run on {profile.records.table.name}",
        f"What version {profile.manifest.manifest_version} of the manifest would do. "
        f"Nothing was changed. Distances are in {_units(profile)}.",
        tiles(
            [
                (COUNTS["INPUT_COUNT"], f"{counts['INPUT_COUNT']:,}"),
                *((COUNTS[name], about(counts[name], profile.exactness)) for name in _TILES),
            ]
        ),
        aside(_how_exact(profile)),
        _forecasts("Rule", [(profiled.rule.name, found) for profiled, found in by_rule])
        if several
        else None,
        section(
            "What to change",
            warned(warnings),
            (
                [tag("h3", profiled.rule.name) if several else None, _advice(advice)]
                for profiled, advice in zip(rule_profiles, profile.advice, strict=True)
            ),
        ),
        decisions_section(profile.lessons, rule_profiles) if profile.lessons else None,
        (_evidence(profiled, several) for profiled in rule_profiles),
    )


def _units(profile: Profile) -> str:
    working_crs = profile.records.working_crs
    if profile.manifest.crs and not working_crs.geodesic:
        return f"the units of {working_crs.crs}"
    return "metres" if working_crs.crs else "the layer's own units"


def _how_exact(profile: Profile) -> str:
    if profile.exactness == EXACT:
        return "These counts are exact: a run with no decisions gives the same."
    scale = profile.rule_profiles[0].sample.scale
    text = "Figures marked ≈ are estimates. "
    if scale > 1:
        text += (
            f"The rules were tried on {percent(1, scale)} of the records, in whole neighbourhoods. "
            "Blocks, blanks and limits are those of the whole layer, before any merge. "
        )
        if any(
            s.rule.spatial.unlocated == "compare" and s.counts.unlocated
            for s in profile.rule_profiles
        ):
            text += "Records without geometry met only that sample, so a run will find more. "
    if profile.exactness == ROUGH:
        text += (
            "A rule has too many pairs to try, so it was tried on records picked at random: read "
            "its figures as orders of magnitude. Rules after it see none of its merges."
        )
    return text


def _advice(advice: list[Advice]) -> Content:
    return [
        notice(
            one.level,
            one.headline,
            one.text,
            bullets([code(change), f": {effect}"] for change, effect in one.options)
            if one.options
            else None,
        )
        for one in advice
    ] or notice(GOOD, "Nothing stands out.", "Read the sample pairs before you trust the rule.")


def _forecasts(
    first: str, rows: Sequence[tuple[Content, Forecast]], chosen: int | None = None
) -> Html:
    def cells(found: Forecast) -> list[str]:
        return [about(count, found.exactness) for count in astuple(found)[: len(_HEADS)]]

    lines = ([label, *cells(found)] for label, found in rows)
    return grid([first, *_HEADS], lines, numbers=range(1, 7), chosen=chosen)


def _evidence(profiled: RuleProfile, several: bool) -> Content:
    def part(title: str, *content: Content) -> Html:
        return section(f"{profiled.rule.name}: {title.lower()}" if several else title, content)

    by_radius = [trial.forecast for trial in profiled.radii]
    changes = [(code(trial.change), trial.forecast) for trial in profiled.changes]
    return [
        part(
            "Pairs and records",
            aside(
                "A copy counts as one pair. The bars of distances and scores are logarithmic.",
                None
                if profiled.pair_samples.exact
                else " Counts of pairs are scaled up from a sample.",
            ),
            side_by_side(
                dry_run_plots.distances(profiled),
                dry_run_plots.scores(profiled),
                dry_run_plots.votes(profiled, MATCH, "Votes on the matches", "Pairs."),
                dry_run_plots.votes(profiled, REVIEW, "Votes on the pairs in review", "Pairs."),
                dry_run_plots.overlooked(profiled),
                dry_run_plots.blanks(profiled),
                dry_run_plots.blocks(profiled),
            ),
        ),
        part(
            "What changes would do",
            aside(
                "Each is one change, run through the engine.",
                " Later rules may still settle some of these cases." if several else None,
            ),
            bars(
                "Other distances",
                "Records.",
                [trial.change.rpartition(", ")[2] for trial in profiled.radii],
                [
                    Series("absorbed", BLUE, [found.absorbed for found in by_radius]),
                    Series("in review", VERMILION, [found.in_review for found in by_radius]),
                ],
            ),
            _forecasts(
                "Change",
                [*((code(trial.change), trial.forecast) for trial in profiled.radii), *changes],
                profiled.own_radius,
            ),
        ),
        part("Sample pairs", sample_pairs(profiled)),
        part("The rule", rule_in_words(profiled.rule)),
    ]
