"""Normalizers: each rewrites a value so that spellings of one thing become equal.

They take and give text. A result of "" is blank.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce, wraps

from ..data.table import Column
from ..data.text import Coded, as_text
from .languages import LANGUAGES
from .placeholders import drop_placeholders
from .rule import Synonyms


class _Translation(dict[int, str]):
    """A table for `str.translate` that works each character out when it first meets it."""

    def __init__(self, rewrite: Callable[[str], str]) -> None:
        self._rewrite = rewrite

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._rewrite(chr(code)))


def _plain_digit(letter: str) -> str:
    return str(unicodedata.decimal(letter, letter))


def _space_for_punctuation(letter: str) -> str:
    category = unicodedata.category(letter)
    if category == "Cf":  # soft hyphens and joiners, which cannot be seen
        return ""
    return " " if category[0] in "PZ" or category in ("Cc", "Sk") else _plain_digit(letter)


_PLAIN_DIGITS = _Translation(_plain_digit)
_SPACED = _Translation(_space_for_punctuation)
_APOSTROPHES = re.compile("(?<![0-9])['’‘`´ʼʻ]")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")
_BETWEEN_DIGITS = re.compile(r"(?<=[0-9]) +(?=[0-9])")
_WHOLE_NUMBER = re.compile(r"^(-?[0-9]+)\.0+$")
_LEADING_ZEROS = re.compile(r"^(-?)0+(?=[0-9])")
_PADDING = re.compile(r"(?<![0-9])0+(?=[0-9])")
_NUMBER_LABEL = re.compile(r"^(?:number|num|no|nr|n°)(?=[0-9])")
_UNIT_LABEL = re.compile(
    r"^(?:apartment|appartement|appt|apt|flat|unit|suite|ste|wohnung|whg)(?![^\W\d])\.?\s*", re.I
)
_BRACKETED = re.compile(r"[(\[（][^()\[\]（）]*[)\]）]")
_COMMA = re.compile(r"(?<![0-9])[,，،]|[,，،](?![0-9])")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = {"x" * (n // 10) + _ROMAN_UNITS[n % 10]: str(n) for n in range(1, 40)}
_DESIGNATOR = re.compile(rf"[0-9]+|(?<![^ 0-9])(?:[a-z]|{'|'.join(_ROMAN)})(?![^ 0-9])")
# Accents, and Hebrew and Arabic vowel points. The marks of Indic scripts and kana are letters.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u0655\u0670]")
_STROKES = str.maketrans(
    dict(zip("øØđĐłŁħĦðÐı", "oOdDlLhHdDi", strict=True))
    | {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "þ": "th", "Þ": "TH"}
    | dict(zip("ةىیک", "هييك", strict=True))  # Arabic letters that are typed for each other
)
_LOOKALIKES = str.maketrans("авекмнорстухіαβεζηικμνορτυχ", "abekmhopctyxiabezhikmnoptyx")
_LONG_SUFFIX = re.compile(r"([^\W\d])[^\W\d]{2,}")
_CONTRACTION = re.compile(r"\b([bcflpv])\.(le|z?za|so|go|lo|da|lli)\b", re.I)  # P.zza, V.le
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def casefold(text: str) -> str:
    """Ignores letter case and repeated spaces."""
    if text.isascii():
        return " ".join(text.lower().split())
    return " ".join(as_text(unicodedata.normalize("NFD", text).casefold()).split())


def casefold_strip_punctuation(text: str) -> str:
    """Ignores case, punctuation and spaces, but keeps one separator between digits."""
    sign = "-" if _NEGATIVE.fullmatch(text) else ""
    return sign + _BETWEEN_DIGITS.sub("-", casefold(text).translate(_SPACED)).replace(" ", "")


def strip_leading_zeros(text: str) -> str:
    """Drops the zeros that pad a number."""
    return _LEADING_ZEROS.sub(r"\1", _WHOLE_NUMBER.sub(r"\1", text.translate(_PLAIN_DIGITS)))


def fold_accents(text: str) -> str:
    """Drops accents and strokes from letters."""
    if text.isascii():
        return text
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).translate(_STROKES)


def strip_qualifier(text: str) -> str:
    """Drops what stands in brackets or after a comma, unless that is all there is."""
    return " ".join(_COMMA.split(_BRACKETED.sub(" ", text), maxsplit=1)[0].split()) or text


def words(text: str) -> str:
    """Ignores case and punctuation, but keeps words apart."""
    return " ".join(_APOSTROPHES.sub("", casefold(text)).translate(_SPACED).split())


def digits(text: str) -> str:
    """Keeps only the digits."""
    return "".join(filter(str.isdecimal, text)).translate(_PLAIN_DIGITS)


def designators(text: str) -> str:
    """Keeps only what tells siblings apart: numbers, single letters and Roman numerals."""
    return " ".join(_designators(words(text)))


def _designators(plain: str) -> list[str]:
    return [_ROMAN.get(word) or word.lstrip("0") or "0" for word in _DESIGNATOR.findall(plain)]


def short_words(text: str) -> str:
    """Keeps only the words of one or two letters, in any script: "NB", "Б"."""
    return " ".join(word for word in words(text).split() if len(word) <= 2)


def qualifier(text: str) -> str:
    """Keeps only what stands after the first comma, or else in brackets."""
    _, *after_comma = _COMMA.split(_BRACKETED.sub(" ", text), maxsplit=1)
    return " ".join(after_comma or [part[1:-1] for part in _BRACKETED.findall(text)])


def house_number(text: str) -> str:
    """Ignores case, spaces, padding zeros and a label such as "No."."""
    spaced = re.sub("[¼-¾]", r" \g<0>", strip_leading_zeros(text))
    plain = casefold_strip_punctuation(fold_accents(spaced).replace("\u2044", "/").strip())
    return _PADDING.sub("", _NUMBER_LABEL.sub("", plain))


def unit(text: str) -> str:
    """As `house_number`, and drops a label such as "Flat" or "Apt."."""
    return house_number(_UNIT_LABEL.sub("", text) or text)


def suffix_initials(text: str) -> str:
    """Shortens words to their initials, and reads Cyrillic and Greek lookalikes as Latin."""
    return _LONG_SUFFIX.sub(r"\1", casefold(text)).translate(_LOOKALIKES)


def street(language: str, text: str) -> str:
    """Abbreviates street types and titles, and drops articles."""
    known = LANGUAGES[language]
    short = known.short_street(_plain_words(language, text))
    return casefold_strip_punctuation(short) if known.compounds else short


def street_type(language: str, text: str) -> str:
    """Keeps only the street's type, abbreviated."""
    return LANGUAGES[language].street_type(_plain_words(language, text))


def street_name(language: str, text: str) -> str:
    """Keeps only the street's own name, without its type, numbers or single letters."""
    return LANGUAGES[language].street_name(_plain_words(language, text))


def house_number_in(language: str, text: str) -> str:
    """As `house_number`, and shortens suffixes such as "bis" to a letter."""
    return house_number(LANGUAGES[language].short_suffixes(fold_accents(casefold(text))))


def place(language: str, text: str) -> str:
    """Abbreviates a place's name, and drops labels such as "City of"."""
    return LANGUAGES[language].short_place(_plain_words(language, text))


def siblings(language: str, text: str) -> str:
    """As `designators`, and keeps words such as upper and lower, or east and west."""
    known = LANGUAGES[language]
    parts = [
        known.sibling_word(word) for word in known.short_place(_plain_words(language, text)).split()
    ]
    return " ".join(sorted({*(known.siblings.keys() & parts), *_designators(" ".join(parts))}))


def _plain_words(language: str, text: str) -> str:
    known = LANGUAGES[language]
    if language == "de":
        text = casefold(text).translate(_UMLAUTS)
    elif language == "it":
        text = _CONTRACTION.sub(r"\1\2", text)
    return words(fold_accents(_APOSTROPHES.sub(" ", text) if known.elides else text))


def _in_every_language(
    name: str, normalizer: Callable[[str, str], str]
) -> dict[str, Callable[[str], str]]:
    return {f"{name}_{code}": wraps(normalizer)(partial(normalizer, code)) for code in LANGUAGES}


NORMALIZERS: dict[str, Callable[[str], str]] = {
    **{
        normalizer.__name__: normalizer
        for normalizer in (
            casefold,
            casefold_strip_punctuation,
            strip_leading_zeros,
            fold_accents,
            strip_qualifier,
            house_number,
            digits,
            words,
            designators,
            qualifier,
            unit,
            drop_placeholders,
            suffix_initials,
            short_words,
        )
    },
    **_in_every_language("street", street),
    **_in_every_language("street_type", street_type),
    **_in_every_language("street_name", street_name),
    **_in_every_language("house_number", house_number_in),
    **_in_every_language("place", place),
    **_in_every_language("siblings", siblings),
}


@lru_cache(maxsize=16)
def _with_synonyms(synonyms: Synonyms) -> Callable[[str], str]:
    """As `words`; then each listed word or phrase becomes its group's first, the longest first."""
    listed = {words(entry): words(group[0]) for group in synonyms.groups for entry in group}
    first = {fold_accents(entry): short for entry, short in listed.items()} | listed
    phrases = "|".join(map(re.escape, sorted(first, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\S)(?:{phrases})(?!\S)")
    return lambda text: pattern.sub(lambda found: first[found[0]], words(text))


def _normalizer(step: str | Synonyms) -> Callable[[str], str]:
    return NORMALIZERS[step] if isinstance(step, str) else _with_synonyms(step)


def normalize_text(text: str, steps: Sequence[str | Synonyms]) -> str:
    """One value after these normalizers, in order."""
    for step in steps:
        text = text and as_text(_normalizer(step)(text))
    return text


def rewritten(values: Coded, step: str | Synonyms) -> Coded:
    """After one normalizer. Each distinct value is rewritten once."""
    normalizer = _normalizer(step)
    return values.map(lambda text: as_text(normalizer(text)))


def normalized(column: Column, steps: Sequence[str | Synonyms]) -> Coded:
    """The column after these normalizers, in order."""
    return reduce(rewritten, steps, column.text)
