"""The settings that would settle a case. One that is in force, or has no effect, is not advised."""

from collections.abc import Iterable

from ..settings.options import EVIDENCE, NO_PRESET, MatchOptions

_PRESETS = {"points": "assets", "lines": "roads", "polygons": "buildings"}


def advice(remedies: Iterable[str], kind: str, options: MatchOptions) -> str:
    """Those of the remedies that are open to this run, in words. `kind` is that of the geometry."""
    has_key = bool(options.previous_key_fields and options.current_key_fields)
    is_points = kind == "points"
    is_loose = (options.clear_margin if is_points else options.loose_ratio) is not None
    # A preset that reads polygons strictly was chosen for the kind of layer, and is right.
    may_loosen = not is_loose and (kind != "polygons" or options.preset == NO_PRESET)
    known = {
        "identifier": ("CURRENT_ID_FIELD", not options.current_id_field),
        "id_as_key": ("naming the field as CURRENT_KEY_FIELD, not as CURRENT_ID_FIELD", True),
        "key": ("the source's code as PREVIOUS_KEY_FIELD and CURRENT_KEY_FIELD", not has_key),
        "evidence": ("KEY_ROLE=evidence", has_key and options.key_role != EVIDENCE),
        "no_key": ("no key, if the source reuses its codes", has_key),
        "votes": ("a name or address in MATCH_FIELDS", not options.match_fields),
        "no_review": (
            "MATCH_FIELDS without on_conflict: review",
            any(v.on_conflict == "review" for v in options.match_fields),
        ),
        "preset": (f"PRESET={_PRESETS[kind]}", may_loosen),
        "search": ("a larger SEARCH_DISTANCE", True),
        "further": ("a larger MATCH_DISTANCE", kind != "polygons"),
        "nearer": ("a smaller MATCH_DISTANCE", kind != "polygons"),
        "changed": ("a lower CHANGED_RATIO", not is_points and not is_loose),
        "part_of": ("a lower PART_OF_RATIO", not is_points and not is_loose),
        "loose": ("a lower LOOSE_RATIO", not is_points and is_loose),
    }
    text = "; or ".join(words for words, is_open in map(known.__getitem__, remedies) if is_open)
    return text[:1].upper() + text[1:] if text else "No setting: a person must decide"
