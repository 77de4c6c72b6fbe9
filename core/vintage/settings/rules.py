"""The settings of a match as a rules file; the presets; and which setting wins over which."""

import json
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...data.did_you_mean import did_you_mean
from ...data.errors import FeatureIdentityError
from ...data.progress import note
from ...data.text import as_truth
from ...rules.manifest import read_vote
from ...rules.manifest_writer import vote_entry, yaml_text
from ...rules.rule import Vote, keys_of
from ...rules.rule_values import parse_votes, usual_normalizers
from ...rules.yaml_reader import Value, read_yaml
from .options import (
    AUTO,
    KEY,
    KEY_ROLES,
    NO_PRESET,
    ON_OPEN_CASES,
    ON_RETURN,
    RANGES,
    WORKABLE,
    MatchOptions,
)

Settings = dict[str, Any]
"""Values by the name of their parameter, in lower case. What is left empty is absent."""

PRESETS = (NO_PRESET, "parcels", "zones", "buildings", "roads", "assets", AUTO)  # only append
_FOLDER = Path(__file__).resolve().parents[3] / "resources" / "vintage_presets"
_CHOICES = {
    "preset": PRESETS,
    "key_role": KEY_ROLES,
    "on_open_cases": ON_OPEN_CASES,
    "on_return": ON_RETURN,
}
_TEXTS = ("previous_id_field", "current_id_field", "crs", "id_pattern")
_FIELD_LISTS = ("previous_key_field", "current_key_field", "compare_fields", "keep_fields")
SWITCHES = ("allow_offset", "remove_offset", "code_continues")
KEYS = (
    *_CHOICES,
    *_TEXTS,
    *_FIELD_LISTS,
    "renamed_fields",
    "match_fields",
    *RANGES,
    *SWITCHES,
    "worked_out",
)
# A register knows its own keys and pattern, and each run must ask to go on without a person.
_NOT_REMEMBERED = (
    "previous_id_field",
    "previous_key_field",
    "current_key_field",
    "keep_fields",
    "renamed_fields",
    "id_pattern",
    "on_open_cases",
    "on_return",
    "worked_out",
)
# Lifting a guard for one odd delivery must not lift it for every later year.
_GUARDS = ("allow_offset", "max_retired_share")


def parse_rules(source: str | bytes) -> Settings:
    """The settings in a rules file's content, or `RULE_INVALID` with every fault and its line."""
    whole = read_yaml(source, "rules file")
    top = whole.section(KEYS, required=[])
    settings: Settings = {key: _read(top[key]) for key in KEYS if top[key]}
    changed, retained = settings.get("changed_ratio"), settings.get("retained_ratio")
    if changed and retained and changed > retained:
        top["changed_ratio"].fault("changed_ratio must not be above retained_ratio.")
    whole.faults.refuse_if_any()
    return settings


def _read(value: Value) -> Any:
    key = value.key
    if key in _CHOICES:
        return value.choice(_CHOICES[key])
    if key in SWITCHES:
        return _switch(value)
    if key in _FIELD_LISTS:
        return tuple(entry.text() for entry in value.one_or_more())
    if key == "renamed_fields":
        return tuple(map(_pair_of_names, value.items()))
    if key == "worked_out":
        return tuple(entry.choice(WORKABLE) for entry in value.items())
    if key == "match_fields":
        return tuple(vote for entry in value.one_or_more() for vote in _votes(entry))
    if key in RANGES:
        least, most = RANGES[key]
        if (number := value.number(most=most)) is not None and number < least:
            value.fault(f"{key} must be {least:g} or more, but is {number:g}.")
        return number
    return value.text()


def _pair_of_names(entry: Value) -> tuple[str | None, ...]:
    names = tuple(name.text() for name in entry.items(at_least_one=True))
    if names and len(names) != 2:
        entry.fault("an entry of renamed_fields must be two names. Write [old, new].")
    return names


def _switch(value: Value) -> bool:
    word = value.text()
    if word and as_truth(word) is None:
        value.choice(("true", "false"))  # which words the fault
    return bool(word and as_truth(word))


def _votes(entry: Value) -> tuple[Vote, ...]:
    """As in the parameter: a plain name will do, and letter case counts only if it is asked to."""
    if not entry.has_keys:
        return parse_votes(entry.text(), name="match_fields")
    keys = entry.section(keys_of(Vote), required=[])
    if keys["normalize"] or not keys["field"]:
        return (read_vote(entry),)
    compare = keys["compare"].text() or "exact"
    usual = read_yaml(f"normalize: {usual_normalizers(compare)}").node
    if entry.node and usual:
        entry.node.value += usual.value
    return (read_vote(entry),)


def preset_settings(name: str) -> Settings:
    """The settings of one of `PRESETS`."""
    if name not in PRESETS:
        raise FeatureIdentityError(
            "RULE_INVALID",
            f'There is no preset "{str(name)[:80]}". {did_you_mean(str(name), PRESETS)}',
        )
    return {} if name in (NO_PRESET, AUTO) else parse_rules((_FOLDER / f"{name}.yaml").read_bytes())


def match_options(
    from_vintage: str,
    to_vintage: str,
    given: Mapping[str, Any],
    rules: Settings | None = None,
    stored: MatchOptions | None = None,
) -> MatchOptions:
    """Each setting as `given`, else from `rules`, else from the preset, else left to `set_up`.

    None and () are not given. `stored` holds the options of a register's latest vintage. What
    lasts of them stands in for `rules`, unless rules or a preset are given.
    """
    given = {key: value for key, value in given.items() if value is not None and value != ()}
    if rules is None and stored and stored.lasting and "preset" not in given:
        rules = dict(stored.lasting)
        listed = "; ".join(_as_yaml(rules).splitlines())
        note(f"The register remembers these settings, until PRESET is auto: {listed}")
    own = {"preset": AUTO, **(rules or {}), **given}
    inherited = {"id_pattern": stored.id_pattern} if stored else {}
    settings = {**inherited, **preset_settings(own["preset"]), **own}
    settings["worked_out"] = _left_open(own, given)
    lasting = {key: own[key] for key in own if key not in (*_NOT_REMEMBERED, *_GUARDS)}
    lasting |= {key: value for key, value in (rules or {}).items() if key in _GUARDS}
    is_remembered = rules is not None or own["preset"] not in (NO_PRESET, AUTO)
    return _as_options(from_vintage, to_vintage, settings, lasting if is_remembered else {})


def _left_open(own: Settings, given: Settings) -> tuple[str, ...]:
    """Those that nobody set, and those that a rules file says were worked out for it."""

    def is_set(name: str, settings: Settings) -> bool:
        keys = ("previous_key_field", "current_key_field") if name == KEY else (name,)
        return any(key in settings for key in keys)

    listed = [name for name in own.get("worked_out", ()) if not is_set(name, given)]
    unset = [name for name in WORKABLE if own["preset"] != NO_PRESET and not is_set(name, own)]
    return tuple(name for name in WORKABLE if name in (*listed, *unset))


def stored_options(report: Mapping[str, Any]) -> MatchOptions:
    """The options that a match ran with, from its report, which is what a register keeps.

    This is the one reader of stored settings. A setting that the report lacks has its default.
    """
    parameters = {name.lower(): value for name, value in json.loads(report["parameters"]).items()}
    filled = {key: parameters[key] for key in KEYS if parameters.get(key) not in (None, [])}
    lasting = parse_rules(report["rules"]) if report.get("rules") else {}
    settings = {**lasting, **parse_rules(yaml_text(filled))}
    settings |= {
        "preset": report.get("preset") or NO_PRESET,
        "findings": report.get("findings") or "",
    }
    label = report["to_vintage"]
    return _as_options(report.get("from_vintage") or label, label, settings, lasting)


def _as_options(
    from_vintage: str, to_vintage: str, settings: Settings, lasting: Settings
) -> MatchOptions:
    values = {_option(key): value for key, value in settings.items()}
    return MatchOptions(from_vintage, to_vintage, **values, lasting=tuple(lasting.items()))


def remembered_rules(options: MatchOptions) -> str | None:
    """What a register is to remember of these options, as a rules file; None if nothing."""
    return _as_yaml(dict(options.lasting)) or None


def rules_text(options: MatchOptions) -> str:
    """A rules file that repeats the match that ran with these options, and works nothing out."""
    settings = {key: getattr(options, _option(key)) for key in KEYS} | {"preset": NO_PRESET}
    origin = f", from the preset {options.preset}" if options.preset != NO_PRESET else ""
    said = f"The settings of a match{origin}. Give this file as RULES. {options.findings}"
    comment = textwrap.wrap("".join(c if c.isprintable() else " " for c in said), 98)
    return "".join(f"# {line}\n" for line in comment) + _as_yaml(settings)


def _option(key: str) -> str:
    return key.replace("key_field", "key_fields")


def _as_yaml(settings: Settings) -> str:
    written = {key: settings[key] for key in KEYS if settings.get(key) not in (None, ())}
    for key, value in written.items():
        if key == "renamed_fields":
            written[key] = list(map(list, value))
        elif isinstance(value, tuple):
            written[key] = list(map(vote_entry, value) if key == "match_fields" else value)
        elif key in RANGES:
            written[key] = float(value)
    return "".join(_line(key, value) for key, value in written.items())


def _line(key: str, value: Any) -> str:
    """Each key on a line of its own, where YAML would put plain values between braces."""
    text = yaml_text({key: value})
    return f"{text[1:-2]}\n" if text.startswith("{") else text
