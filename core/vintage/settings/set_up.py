"""Work out from the two layers whatever the user has left empty, and say what was found."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...data.arrays import Floats
from ...data.progress import note
from ...data.table import Table
from ...rules.rule_values import parse_votes
from ..features import Features
from ..inputs.prepare import Vintages
from ..measure.base import MIN_SAMPLE, NEAR_MISS
from ..measure.points import DEFAULT_TOLERANCE
from ..outputs.columns import STABLE_ID
from .clear_pairs import ClearPairs
from .layer_kind import layer_kind
from .moves import moves, noise, two_digits
from .options import AUTO, NO_PRESET, MatchOptions
from .rules import preset_settings
from .telling_fields import (
    FEWEST_PAIRS,
    NEARBY,
    NEARLY_UNIQUE,
    SharedField,
    agreeing_fields,
    identifying_field,
    paired_by_code,
    source_key,
)


def with_last_years_identifiers(options: MatchOptions, previous: Table) -> MatchOptions:
    """Where no field is named, the `stable_id` that an earlier match gave is the identifier."""
    column = previous.find(STABLE_ID.name)
    if options.previous_id_field or column is None:
        return options
    note(f"PREVIOUS has the field {column.name}, and its identifiers are kept.")
    return replace(options, previous_id_field=column.name)


def set_up(options: MatchOptions, features: Features, vintages: Vintages) -> MatchOptions:
    """The options with each of `worked_out` as the layers show it, and with their `findings`."""
    if options.preset == NO_PRESET or not options.worked_out:
        return options
    clear = ClearPairs.of(features, vintages.working_crs)
    found = _Findings(options)
    if options.preset == AUTO:
        kind, sentence = layer_kind(clear, vintages.dimension)
        found.add(sentence, **preset_settings(kind))
    is_blurred = vintages.dimension == 0 and 2 * len(clear) < len(clear.sampled)
    if is_blurred and (by_code := paired_by_code(clear, options.current_id_field)):
        found.say("Few are clearly in their old place, so the pairs are taken from a code.")
        clear = by_code
    if len(clear) < FEWEST_PAIRS:
        found.say("Too few features are clearly the same in both vintages to work out any more.")
    else:
        telling = _find_fields(found, clear, vintages.dimension)
        if vintages.dimension < 2:
            _find_noise(found, clear, vintages)
        if telling and telling.uniqueness >= NEARLY_UNIQUE:
            distances = moves(clear, *telling.lasting(), vintages.dimension)
            _find_usual_moves(found, clear, distances, 90, vintages)
            _find_long_moves(found, clear, distances, telling, vintages)
        elif clear.correspond:  # No field can follow the longer moves, so take in nearly all.
            distances = moves(clear, clear.old, clear.new, vintages.dimension)
            _find_usual_moves(found, clear, distances, 99, vintages)
    if names := features.made_anew:
        found.say(f"Each export makes {' and '.join(sorted(names))} anew, so that is no evidence.")
    note(found.options.findings)
    return found.options


class _Findings:
    """The options so far. A setting that the user gave is never replaced."""

    def __init__(self, options: MatchOptions) -> None:
        self.options = replace(options, findings="")

    def is_open(self, name: str) -> bool:
        return name in self.options.worked_out

    def say(self, sentence: str) -> None:
        self.options = replace(self.options, findings=f"{self.options.findings} {sentence}".strip())

    def add(self, sentence: str, **settings: Any) -> None:
        """Take those of the settings that are open. If none is, there is nothing to say."""
        if settings := {name: value for name, value in settings.items() if self.is_open(name)}:
            self.options = replace(self.options, **settings)
            self.say(sentence)


def _find_fields(found: _Findings, clear: ClearPairs, dimension: int) -> SharedField | None:
    """Returns the field that best tells how far features move."""
    options = found.options
    fields = agreeing_fields(clear, passed_over=options.current_id_field)
    named = (
        () if options.is_key_found else (*options.previous_key_fields, *options.current_key_fields)
    )
    keys = {name.casefold() for name in named}
    key = source_key([f for f in fields if not keys or f.new.name.casefold() in keys])
    if options.is_key_found:
        new = (key.new.name,) if key else ()
        old_names = {new_name: old_name for old_name, new_name in options.renamed_fields}
        old = (old_names.get(key.new.name, key.old.name),) if key else ()
        found.options = replace(options, previous_key_fields=old, current_key_fields=new)
        if key:
            found.say(f"{key.new.name} is the source's code: it agrees on {_share(key)}.")
    others = [f for f in fields if f is not key and f.new.name.casefold() not in keys]
    # A road's name is on all its pieces, so it does not say which piece is which.
    name = identifying_field([f for f in others if dimension != 1 or f.uniqueness >= NEARLY_UNIQUE])
    if name:
        found.add(
            f"{name.new.name} helps to identify a feature: it agrees on {_share(name)}, and on "
            f"{name.by_chance:.0%} of neighbours.",
            match_fields=parse_votes([{"field": name.new.name}]),
        )
    return key or name


def _share(field: SharedField) -> str:
    return f"{np.floor(field.agreement * 100):.0f}% of the clear pairs"


def _find_noise(found: _Findings, clear: ClearPairs, vintages: Vintages) -> None:
    wander, usual = noise(clear, vintages.dimension), found.options.match_distance
    if vintages.dimension == 0 and wander > DEFAULT_TOLERANCE / vintages.metres_per_unit:
        wander = wander if found.is_open("match_distance") else min(wander, usual)
        found.add(
            f"The coordinates are noisy, so a point within {_length(wander, vintages)} of its old "
            "place is retained.",
            tolerance=wander,
        )
    # Points within each other's noise must all be candidates, or a neighbour could be the only one.
    reach = min(wander, two_digits(clear.spacing / 2)) if vintages.dimension else wander
    if reach > usual:
        found.add(
            f"The noise calls for a match distance of {_length(reach, vintages)}.",
            match_distance=reach,
        )


def _find_usual_moves(
    found: _Findings, clear: ClearPairs, distances: Floats, percent: int, vintages: Vintages
) -> None:
    further = np.count_nonzero(distances > found.options.match_distance)
    if vintages.dimension or len(distances) < MIN_SAMPLE or further < FEWEST_PAIRS:
        return
    most = two_digits(min(np.percentile(distances, percent), clear.spacing / 2))
    if most > found.options.match_distance:
        found.add(
            f"Many points moved, so they are sought within {_length(most, vintages)}.",
            match_distance=most,
        )


def _find_long_moves(
    found: _Findings, clear: ClearPairs, distances: Floats, field: SharedField, vintages: Vintages
) -> None:
    further = distances[distances > found.options.match_distance]
    if len(distances) < MIN_SAMPLE or len(further) < FEWEST_PAIRS:
        return
    # A code may have been given to another thing. A name that is found once hardly ever is.
    if field.holds_codes:
        nearly_all = two_digits(min(np.percentile(further, 95), 2 * clear.spacing))
    else:
        nearly_all = two_digits(min(1.1 * further.max(), NEARBY * clear.spacing))
    boxes = clear.features.bounds[clear.sampled]
    extent = np.median(np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T))
    usual = extent if vintages.dimension else clear.spacing / 2  # what the measure would take
    if nearly_all > max(usual, NEAR_MISS * found.options.match_distance):
        found.add(
            f"Some moved further, so {field.new.name} is followed as far as "
            f"{_length(nearly_all, vintages)}.",
            search_distance=nearly_all,
        )


def _length(distance: float, vintages: Vintages) -> str:
    is_metric = vintages.working_crs.crs and vintages.metres_per_unit == 1
    return f"{distance:,g} {'m' if is_metric else 'map units'}"
