"""Writing rules as a manifest that reads back as the same rules."""

from dataclasses import fields
from typing import Any

import yaml

from .rule import AUTO, Manifest, Rule, Vote


class _Inline(dict[str, Any]):
    """Keys that are written on one line, between braces."""


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    # Only double quotes bring every kind of line break back as it was.
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, None if text.isprintable() else '"'
    )


_Dumper.add_representer(str, _text)
_Dumper.add_representer(
    _Inline, lambda dumper, keys: dumper.represent_mapping("tag:yaml.org,2002:map", keys, True)
)


def manifest_text(manifest: Manifest) -> str:
    """The manifest as YAML. Optional keys that hold their defaults are left out."""
    top = {
        "manifest_version": manifest.manifest_version,
        "crs": manifest.crs or AUTO,
        "optional_fields": list(manifest.optional_fields),
        "synonyms": {each.name: list(map(list, each.groups)) for each in manifest.synonyms},
        "rules": [_rule(rule) for rule in manifest.rules],
    }
    return yaml_text({key: value for key, value in top.items() if value not in ([], {})})


def yaml_text(top: dict[str, Any]) -> str:
    """Plain values and `vote_entry`s as a YAML file, with the keys in their given order."""
    return yaml.dump(
        top, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=999
    )


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(str, value))
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e15 else float(value)
    return value


def _keys(part: Any, *always: str) -> _Inline:
    keys = _Inline(
        (field.name, _plain(getattr(part, field.name)))
        for field in fields(part)
        if field.name in always or getattr(part, field.name) != field.default
    )
    if len(keys.get("normalize", ())) == 1:
        keys["normalize"] = keys["normalize"][0]
    return keys


def vote_entry(vote: Vote) -> _Inline:
    """The keys that `read_vote` reads back as this vote."""
    return _keys(vote, "normalize") if vote.field and vote.compare == "exact" else _keys(vote)


def _rule(rule: Rule) -> dict[str, Any]:
    written = _keys(rule, "on_unresolved") | {
        "blocking_key": [_keys(key) if key.normalize else key.field for key in rule.blocking_key],
        "spatial": _keys(rule.spatial, *["tolerance"] * (rule.spatial.predicate == "equals")),
        "agreement": [vote_entry(vote) for vote in rule.agreement],
        "auto_match": _Inline(auto_match=_plain(rule.auto_match), review=_plain(rule.review)),
        "survivor": [_keys(step, "ranking" if step.ranking else "order") for step in rule.survivor],
    }
    if "merge" in written:
        written["merge"] = _keys(rule.merge, "attributes", "geometry")
    if rule.other_names:
        written["other_names"] = _keys(rule.other_names)
    del written["review"]
    return {"thresholds" if key == "auto_match" else key: value for key, value in written.items()}
