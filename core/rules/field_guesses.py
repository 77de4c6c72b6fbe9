"""Guessing what a layer's fields hold, from their names and values.

A guess is only ever shown: in the dialog, the panel or a page. No script's result rests on one.
"""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

IDENTIFIER = "feature_id"
FITTING = 0.8  # the share of a field's values that must have the form of its role
_STREET_TYPES = (
    "st|street|rd|road|ave?|avenue|blvd|boulevard|dr|drive|ln|lane|way|ct|court|pl|place|ter|"
    "terrace|close|rue|chemin|impasse|allee|calle|avenida|via|viale|piazza|rua"
)
_STREET = rf".*(\b({_STREET_TYPES})\b|(strasse|str|weg|gasse|platz|straat|laan)\b).*"
_NUMBER, _ADDRESS = "(num|number|no|nr|nbr|nummer|numero)", "(addr?|address|adr|adresse)"
_CODES = ("id|code|ref|key", r"(?!f?id$|object|global|zip|post|ogc).*(id|code|number)")
_WORDS = r".*[^\W\d]{2}.*"


@dataclass(frozen=True)
class _Role:
    """Patterns. A name is matched in lower case, with nothing between its words."""

    name: str  # a field's name that says it plainly
    hint: str  # a name that may mean it
    value: str
    telling: str = ""  # values that say it whatever the name
    distinct: float = 0.0  # the least share of different values, for a guess by values alone


_ROLES = {
    "street_name": _Role(
        r"(addr?|full)?(st|str|street|road|rd)(name|nam|nm)(full)?|(addr)?street|stra(ss|s)e(nname)?"
        r"|(nom|libelle)?(de)?(la)?(voie|rue)|calle|via|straat(naam)?|openbareruimte(naam)?"
        r"|rua|logradouro|thoroughfare",
        r".*(street|road|strasse|voie|straat|calle).*",
        _WORDS,
        rf"(?!\d+\s)(?=.*\S\s*\S{{4}}){_STREET}",
    ),
    "street_type": _Role(
        r"(st|str|street|road|rd)(post?)?(type?|suffix|sfx|suf)|post?type?|type(de)?voie|tipovia",
        r".*street.*(type|suffix)",
        r"\D{1,12}",
        rf"({_STREET_TYPES})\.?",
    ),
    "house_number": _Role(
        rf"{_ADDRESS}?(house|hse|haus|huis|st|str|street|civic|building)?{_NUMBER}|hnr?|hno|civico?",
        rf".*(house|haus|huis|civic|{_ADDRESS}).*{_NUMBER}.*",
        r"\d{1,6}\b.{0,7}|\d{1,6}\w{1,3}",
    ),
    "number_suffix": _Role(
        rf"({_ADDRESS}|house|hn|hnr|st)?({_NUMBER}|n)?(suffix|sfx|suf)|(haus|hnr|adr)?(nummer)?zusatz"
        r"|rep|indice(de)?(repetition)?|huisletter|esponente",
        rf".*{_NUMBER}.*(suffix|sfx|suf|ext)",
        rf"(?!({_STREET_TYPES})\.?$).{{1,9}}",
    ),
    "unit_designator": _Role(
        rf"({_ADDRESS}|sub)?(unit|apt|apartment|flat|suite)({_NUMBER}|id|designator|value)?"
        r"|wohnung|(huisnummer)?toevoeging|interno",
        r".*(unit|apartment|flat|suite)(?!s|type|count).*",
        r".{1,20}",
    ),
    "postcode": _Role(
        rf"({_ADDRESS})?(zip|post|postal)(code|cd|5)?|plz|postleitzahl|cod(e|igo)post(al)?|cp|cap|cep",
        r".*(zip|postcode|postal|plz).*",
        r"(?=.*\d)[\w -]{3,10}",
        r"\d{5}-\d{4}|[a-z]\d[a-z] ?\d[a-z]\d|[a-z]{1,2}\d\w? ?\d[a-z]{2}|\d{4} ?[a-z]{2}",
    ),
    "name": _Role(
        r"(place|poi|business|site|full|feature|street|st|road)?(name|nom|naam|nombre|nome)|title"
        r"|label|bezeichnung|street",
        r".*(name|title|label).*",
        _WORDS,
        r"\D*[^\W\d]{3}\D*",
        0.5,
    ),
    "other_names": _Role(
        r"(other|alt|alternate|alternative|variant)names?|alias(es)?|aka", r"(?!)", r".+"
    ),
    "address": _Role(
        rf"(full|street|site|situs)?{_ADDRESS}(full|line)?1?|anschrift|direccion|indirizzo|adres",
        r".*(address|adresse|addr).*",
        r"(?=.*\d).*[^\W\d]{2}.*",
        rf"(?=.*\d){_STREET}",
    ),
    "parcel_number": _Role(
        rf"(parcel|parcelle|plot|lot|tax)({_NUMBER}|id|code|ref)?|apn|pin|pid|bbl|ml|maplot|blklot"
        r"|flurstueck\w*|flstkennz|idu|refcat",
        r".*(parcel|cadast|flurst|perceel).*",
        r".*\d.*",
    ),
    IDENTIFIER: _Role(
        r"(feature|object|global|record|unique|osm|gml|o|u|g|uu|gu)?id|identifier",
        r".*id",
        r".+",
    ),
}
ROLES = tuple(_ROLES)  # what can be guessed, by the presets' names for it


def guess_fields(
    roles: Sequence[str], sample: Mapping[str, Sequence[str]], is_whole: bool
) -> dict[str, str]:
    """The layer's field for each of a preset's `roles` that has a likely one. None serves twice.

    `sample` holds the values of the layer's first rows by field, with "" for a blank. Only if it
    `is_whole` can a field be seen to be unique, and be guessed as the identifier.
    """
    scored = []
    for position, (field, values) in enumerate(sample.items()):
        distinct = list(dict.fromkeys(filter(None, values)))
        is_unique = is_whole and len(distinct) == len(values)
        some = list(map(_plain, distinct[:200]))
        variety = len(distinct) / max(1, sum(map(bool, values)))
        for role in roles:
            if field.casefold() == role:
                scored.append((4, -position, role, field))
            elif role in _ROLES and (is_unique or role != IDENTIFIER):
                scored.append((_score(_ROLES[role], field, some, variety), -position, role, field))
    guesses: dict[str, str] = {}
    for score, _, role, field in sorted(scored, reverse=True):
        if score and role not in guesses and field not in guesses.values():
            guesses[role] = field
    return guesses


def likely_preset(fields: Collection[str], dimension: int | None) -> str | None:
    """From a layer's field names, and whether it has points (0), lines (1) or polygons (2)."""
    found = guess_fields(ROLES, dict.fromkeys(fields, ()), False)
    if dimension == 2:
        return "parcels" if "parcel_number" in found else "buildings"
    if dimension == 1:
        return "lines"
    if {"street_name", "house_number"} <= found.keys() and "name" not in found:
        return "addresses"
    return "places" if dimension == 0 and "name" in found else None


def naming_fields(fields: Sequence[str]) -> list[str]:
    """The fields by which a person would know a feature, to judge by their names: an address, or
    a code and a name. Empty if none is likely.
    """
    blank = dict.fromkeys(fields, ())
    parts = ("house_number", "number_suffix", "street_name", "unit_designator")
    if {"house_number", "street_name"} <= (address := guess_fields(parts, blank, False)).keys():
        return [address[part] for part in parts if part in address]
    found = guess_fields(("name", "address"), blank, False)
    return list(filter(None, [code_field(fields), found.get("name") or found.get("address")]))


def code_field(fields: Sequence[str]) -> str | None:
    """The field whose name most suggests the source's own code, if any does."""
    parcel = guess_fields(("parcel_number",), dict.fromkeys(fields, ()), False).values()
    codes = [f for pattern in _CODES for f in fields if re.fullmatch(pattern, f, re.IGNORECASE)]
    return next(iter([*parcel, *codes]), None)


def _score(role: _Role, field: str, values: list[str], variety: float) -> int:
    """3 for a plain name, 2 for a hint with fitting values, 1 for telling values, else 0."""

    def fit(pattern: str) -> bool:
        fitting = sum(bool(re.fullmatch(pattern, value[:200])) for value in values)
        return fitting >= FITTING * len(values)

    name = re.sub(r"[\W_]", "", _plain(field))
    if re.fullmatch(role.name, name) and fit(role.value):
        return 3
    if not values:
        return 0
    is_told = bool(role.telling) and variety >= role.distinct and fit(role.telling)
    is_hinted = re.fullmatch(role.hint, name) and fit(role.value)
    return 2 if is_hinted else int(is_told)


def _plain(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold())).strip()
