"""The values of `AGREEMENT`, `SURVIVOR` and `PRESET_FIELDS`, as scripts and models give them.

Each is a plain list (`street; number`), or entries as a manifest has them, in YAML or JSON. Here
they become those entries, with every value as text; the manifest's own parser then checks them.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import yaml

from ..data.errors import FeatureIdentityError
from .comparators import COMPARATORS, TOLERANCE
from .manifest import read_vote
from .rule import COMPLETENESS, HAS_GEOMETRY, MEASURES, Vote
from .yaml_reader import read_yaml

Entry = dict[str, Any]
_YAML = re.compile(r"\s*(\[|\{|-\s)")
_MAPPINGS = {
    "PRESET_FIELDS": "preset_field=layer_field",
    "REFERENCE_FIELDS": "input_field=reference_field",
}
_ORDERED = re.compile(r"(.+?)[\s:]+(asc|desc)(?:ending)?", re.IGNORECASE)


def parse_votes(
    value: Any, fields: Collection[str] = (), name: str = "AGREEMENT"
) -> tuple[Vote, ...]:
    """The checked votes of the parameter `name`, or `RULE_INVALID`. See `votes` for the rest."""
    entries = replace(read_yaml(yaml.safe_dump(votes(value, fields, name))), key=name)
    found = tuple(map(read_vote, entries.items()))
    try:
        entries.faults.refuse_if_any()
    except FeatureIdentityError as error:
        raise _invalid(f"Correct {name}:\n{faults_of(error)}") from None
    return found


def votes(value: Any, fields: Collection[str] = (), name: str = "AGREEMENT") -> list[Entry]:
    """Unchecked entries from text, a list, a dictionary or None.

    `fields` are the layer's own names, which are never split at a comma or a semicolon.
    """
    items = _items(name, value, fields)
    found: list[Entry] = [{"field": item} if isinstance(item, str) else item for item in items]
    for vote in found:
        if "field" in vote:
            vote.setdefault("normalize", usual_normalizers(str(vote.get("compare", "exact"))))
    return found


def usual_normalizers(compare: str) -> list[str]:
    """Where none is named, letter case does not count."""
    if compare in COMPARATORS and COMPARATORS[compare].limit_key == TOLERANCE:
        return []
    return ["casefold"] if compare in ("exact", "levenshtein", "jaro_winkler") else ["words"]


def steps(value: Any, fields: Collection[str] = ()) -> list[Entry]:
    """Unchecked survivor steps, each with its order. The arguments are as for `votes`."""
    found = []
    for item in _items("SURVIVOR", value, fields):
        step = item if isinstance(item, dict) else {"prefer": item}
        if isinstance(item, str) and item not in fields and (ordered := _ORDERED.fullmatch(item)):
            step = {"prefer": ordered[1], "order": ordered[2].lower()}
        if "ranking" not in step:
            step.setdefault("order", usual_order(step.get("prefer"), fields))
        found.append(step)
    return found


def usual_order(prefer: Any, fields: Collection[str] = ()) -> str:
    """The order of a survivor step that names none."""
    is_measured = prefer in MEASURES and prefer not in map(str.casefold, fields)
    return "desc" if is_measured or prefer in (COMPLETENESS, HAS_GEOMETRY) else "asc"


def synonyms(value: Any) -> Entry:
    """`{saints: [[St, Saint], [Ste, Sainte]]}` as a dictionary, unchecked."""
    text = value.strip() if isinstance(value, str) else None
    items = _items("SYNONYMS", f"{{{text}}}" if text and text[0] not in "{[" else value, ())
    if not all(isinstance(item, dict) for item in items):
        raise _invalid("SYNONYMS needs a name for its lists. Write {saints: [[St, Saint]]}.")
    return {name: groups for item in items for name, groups in item.items()}


def field_mapping(value: Any, name: str = "PRESET_FIELDS") -> dict[str, str]:
    """`street_name=STREET; postcode=`, where the layer has no postcode."""
    mapping: dict[str, str] = {}
    for item in _items(name, value, ()):
        if isinstance(item, dict):
            mapping |= {role: str(field or "") for role, field in item.items()}
        elif "=" in item:
            role, _, field = item.partition("=")
            mapping[role.strip()] = field.strip()
        else:
            raise _invalid(f'{name} holds "{item[:80]}". Write {_MAPPINGS[name]}.')
    return mapping


def written(entries: list[Entry] | Entry) -> str:
    """Entries as the text of a parameter."""
    return json.dumps(entries, ensure_ascii=False)


def _items(name: str, value: Any, fields: Collection[str]) -> list[Any]:
    if isinstance(value, list | tuple):
        return [item for part in value for item in _items(name, part, fields)]
    if isinstance(value, Mapping):
        return [dict(value)]
    text = "" if value is None else str(value)
    if text.casefold() in map(str.casefold, fields):
        return [text]
    if not _YAML.match(text):
        parts = re.split("[;\n]" if ";" in text else "[,\n]", text)
        return [part.strip() for part in parts if part.strip()]
    try:
        parsed = _plain(read_yaml(text).node)
    except FeatureIdentityError as error:
        raise _invalid(f"{name} cannot be read. {faults_of(error)}") from None
    items = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(item, str | dict) for item in items):
        raise _invalid(f"Each entry of {name} must be a field's name, or keys between braces.")
    return items


def _plain(node: Any) -> Any:
    if isinstance(node, yaml.MappingNode):
        keys = [str(key.value) for key, _ in node.value]
        if repeated := sorted({key for key in keys if keys.count(key) > 1}):
            raise _invalid(f'The key "{repeated[0][:80]}" is repeated. Keep one.')
        return dict(zip(keys, (_plain(value) for _, value in node.value), strict=True))
    if isinstance(node, yaml.SequenceNode):
        return list(map(_plain, node.value))
    return None if node.tag.endswith(":null") else node.value


def faults_of(error: FeatureIdentityError) -> str:
    """A manifest's faults without their heading and lines, which mean nothing in a dialog."""
    return re.sub(r"(?m)\AThe manifest has .*\n|^line \d+: ", "", error.message)


def _invalid(message: str) -> FeatureIdentityError:
    return FeatureIdentityError("RULE_INVALID", message)
