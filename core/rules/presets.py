"""Rules that come with the plugin, and how to fit their fields to a layer's."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..data.did_you_mean import did_you_mean
from ..data.errors import FeatureIdentityError, some_of
from .languages import LANGUAGES
from .manifest import parse_manifest, rules_for
from .rule import CONTENT_HASH, Manifest, OtherNames, Preference, Rule
from .voters import ROUNDING

# Dialogs store a position, so presets are only ever appended.
PRESETS = ("addresses", "places", "settlements", "buildings", "parcels", "lines")
_FOLDER = Path(__file__).resolve().parents[2] / "resources" / "presets"


def preset_path(name: str) -> Path:
    if name not in PRESETS:
        raise FeatureIdentityError(
            "RULE_INVALID", f'There is no preset "{name[:80]}". {did_you_mean(name, PRESETS)}'
        )
    return _FOLDER / f"{name}.yaml"


def preset(name: str, language: str = "en") -> Manifest:
    """One of `PRESETS` with the words of one of `LANGUAGES`, under the field names of its file."""
    if language not in LANGUAGES:
        raise FeatureIdentityError(
            "RULE_INVALID",
            f'There is no language "{language[:80]}". {did_you_mean(language, LANGUAGES)}',
        )
    return parse_manifest(re.sub(r"_en\b", f"_{language}", preset_path(name).read_text("utf-8")))


def fields_of(manifest: Manifest) -> list[str]:
    """Every field of the layer that the rules name, in the order in which they do."""
    return list(dict.fromkeys(name for rule in manifest.rules for name in rule.named_fields))


def with_fields(manifest: Manifest, mapping: Mapping[str, str | None]) -> Manifest:
    """The rules with their fields renamed to the layer's. Those not in `mapping` stay as they are.

    A field mapped to None or "" is one that the layer lacks. The rules then judge as they would if
    it were blank in every record, and an identifier gives way to `content_hash`. So is each of the
    manifest's `optional_fields` that `mapping` leaves out.
    """
    known = fields_of(manifest)
    if unknown := [name for name in mapping if name not in known]:
        raise FeatureIdentityError(
            "RULE_INVALID",
            f"The rules use no field {some_of(unknown)}. They use {some_of(known, most=30)}.",
        )
    mapping = {**dict.fromkeys(manifest.optional_fields), **mapping}
    names = {name: mapping.get(name, name) or "" for name in known}
    rules = [_renamed(rule, names) for rule in manifest.rules]
    able = tuple(rule for rule in rules if rule is not None)
    if None in rules and all(rule.only_identical for rule in able):
        raise FeatureIdentityError(
            "RULE_INVALID",
            f"Without {some_of(name for name in known if not names[name])} these rules can match "
            "nothing. Choose the layer's fields for them.",
        )
    return replace(manifest, rules=able, optional_fields=())


def rules_to_run(manifest: Manifest, layer_name: str | None, input_name: str) -> tuple[Rule, ...]:
    """The rules for one input, less their use of optional fields that nobody has mapped."""
    fitted = with_fields(manifest, {}) if manifest.optional_fields else manifest
    return rules_for(fitted, layer_name, input_name)


def _renamed(rule: Rule, names: dict[str, str]) -> Rule | None:
    """None if too few votes are left for any pair to count."""
    lacking = [vote for vote in rule.agreement if vote.field and not names[vote.field]]
    agreed = sum(vote.weight for vote in lacking if vote.both_blank == "agrees")
    completed = sum(vote.weight for vote in lacking if vote.both_blank == "completes")
    review = max(0.0, rule.review - agreed)
    steps = [replace(step, prefer=names.get(step.prefer, step.prefer)) for step in rule.survivor]
    if not steps[-1].prefer:
        steps.append(Preference(CONTENT_HASH))

    def mapped(fields: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(None, map(names.get, fields)))

    others = rule.other_names or OtherNames("")
    others = replace(
        others, of=names.get(others.of, ""), field=names.get(others.field or "") or None
    )
    renamed = replace(
        rule,
        blocking_key=tuple(
            replace(key, field=names[key.field]) for key in rule.blocking_key if names[key.field]
        ),
        spatial=replace(
            rule.spatial, accuracy_field=names.get(rule.spatial.accuracy_field or "") or None
        ),
        agreement=tuple(
            replace(
                vote,
                field=names.get(vote.field or ""),
                followed_by=names.get(vote.followed_by or "") or None,
            )
            for vote in rule.agreement
            if vote not in lacking
        ),
        auto_match=max(review, rule.auto_match - agreed - completed),
        review=review,
        one_per_source=names.get(rule.one_per_source or "") or None,
        survivor=tuple(step for step in steps if step.prefer),
        merge=replace(rule.merge, collect=mapped(rule.merge.collect), sum=mapped(rule.merge.sum)),
        other_names=others if others.of and (others.field or others.absorbed) else None,
    )
    return renamed if renamed.top_score >= review - ROUNDING else None
