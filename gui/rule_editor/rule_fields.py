"""Which of the input's fields the rule reads, as far as a dialog's settings say."""

from contextlib import suppress
from pathlib import Path

from ...core.data.errors import FeatureIdentityError
from ...core.rules import rule_values
from ...core.rules.field_guesses import IDENTIFIER, ROLES, guess_fields
from ...core.rules.manifest import parse_manifest
from ...core.rules.presets import preset, with_fields
from ...core.rules.rule import CONTENT_HASH, Manifest
from .other_settings import OtherSettings

_FIELD_SETTINGS = ("BLOCKING_FIELDS", "ACCURACY_FIELD", "ONE_PER_SOURCE")
RULE_SETTINGS = (
    *("INPUT", "MANIFEST", "PRESET", "PRESET_FIELDS", "AGREEMENT", "SURVIVOR", "COLLECT_FIELDS"),
    *_FIELD_SETTINGS,
)


def rule_fields(settings: OtherSettings) -> dict[str, str]:
    """The compared fields and then the identifier, each with its likely one of `ROLES`, or "".

    Empty while the settings make no rule.
    """
    with suppress(FeatureIdentityError, OSError):
        compared, identifier = _fields(settings)
        roles = guess_fields(
            [r for r in ROLES if r != IDENTIFIER], dict.fromkeys(compared, ()), False
        )
        roles |= rule_values.field_mapping(settings.value("PRESET_FIELDS"))
        role_of = {field: role for role, field in roles.items()}
        return {name: role_of.get(name, "") for name in compared} | {identifier: IDENTIFIER}
    return {}


def _fields(settings: OtherSettings) -> tuple[list[str], str]:
    known = settings.fields("INPUT") or []
    steps = [
        str(step.get("prefer")) for step in rule_values.steps(settings.value("SURVIVOR"), known)
    ]
    if manifest := _manifest(settings):
        compared = [name for rule in manifest.rules for name in rule.compared_fields]
        steps = steps or [manifest.rules[0].survivor[-1].prefer]
    elif settings.value("AGREEMENT"):
        votes = rule_values.votes(settings.value("AGREEMENT"), known)
        compared = [str(vote["field"]) for vote in votes if vote.get("field")]
    else:  # copies are equal in every field
        spared = [*steps, *(settings.value("COLLECT_FIELDS") or ())]
        compared = [name for name in settings.content_fields("INPUT") if name not in spared]
    for value in filter(None, map(settings.value, _FIELD_SETTINGS)):
        compared += [value] if isinstance(value, str) else value
    return list(filter(None, compared)), steps[-1] if steps else CONTENT_HASH


def _manifest(settings: OtherSettings) -> Manifest | None:
    if "MANIFEST" in settings.widgets:
        return with_fields(parse_manifest(Path(settings.value("MANIFEST") or "").read_bytes()), {})
    if name := settings.preset():
        return with_fields(preset(name), rule_values.field_mapping(settings.value("PRESET_FIELDS")))
    return None
