"""The usual abbreviations in street names. Each function takes lower-case words without accents.

Words are shortened, not spelt out: "St" cannot be told to be Street or Saint, and a long word that
many streets share would make them all look alike.
"""

import re


def _short_forms(listing: str) -> dict[str, str]:
    """From "st street saint, rd road": each group's first word stands for the others."""
    groups = [group.split() for group in listing.split(",")]
    return {word: group[0] for group in groups for word in group[1:]}


_ENGLISH = _short_forms(
    """st street str saint, ave avenue av aven avn, rd road, blvd boulevard boul blv, dr drive drv,
    ln lane, ct court crt, pl place, sq square, ter terrace terr tce, cres crescent cr,
    cir circle circ, cl close, hwy highway, pkwy parkway pky, expy expressway, fwy freeway,
    aly alley, trl trail, wy way, gdns gardens, gdn garden, grv grove, plz plaza, pde parade,
    esp esplanade, hts heights, xing crossing, tpke turnpike, rte route, cswy causeway, brg bridge,
    ctr center centre, mt mount, ft fort, pt point, pk park, jr junior, upr upper, lwr lower,
    n north, s south, e east, w west, ne northeast, nw northwest, se southeast, sw southwest,
    1 first, 2 second, 3 third, 4 fourth, 5 fifth, 6 sixth, 7 seventh, 8 eighth, 9 ninth, 10 tenth,
    11 eleventh, 12 twelfth, 13 thirteenth, 14 fourteenth, 15 fifteenth, 16 sixteenth,
    17 seventeenth, 18 eighteenth, 19 nineteenth, 20 twentieth"""
)
_ENGLISH_ORDINAL = re.compile(r"\b0*([1-9][0-9]*)(?:st|nd|rd|th)\b")

_GERMAN = _short_forms("st sankt, dr doktor, prof professor, bgm buergermeister")
_GERMAN_ENDINGS = {"strasse": "str", "platz": "pl", "chaussee": "ch", "promenade": "prom"}
_GERMAN_ENDING = re.compile(rf"({'|'.join(_GERMAN_ENDINGS)})(?![a-z])")

_FRENCH = _short_forms(
    """r rue, av avenue ave, bd boulevard boul bld blvd bvd, pl place, ch chemin che chem,
    imp impasse, all allee allees, rte route, sq square, qu quai, crs cours, fg faubourg fbg,
    pass passage, res residence, lot lotissement, prom promenade, rle ruelle, sen sentier,
    st saint, ste sainte, gal general gen, mal marechal, dr docteur, pdt president, 1er premier"""
)
_FRENCH_ARTICLES = frozenset(("de", "du", "des", "d", "la", "le", "les", "l"))


def english(text: str) -> str:
    return " ".join(_ENGLISH.get(word, word) for word in _ENGLISH_ORDINAL.sub(r"\1", text).split())


def german(text: str) -> str:
    shortened = _GERMAN_ENDING.sub(lambda ending: _GERMAN_ENDINGS[ending[0]], text)
    return " ".join(_GERMAN.get(word, word) for word in shortened.split())


def french(text: str) -> str:
    kept = [word for word in text.split() if word not in _FRENCH_ARTICLES] or text.split()
    return " ".join(_FRENCH.get(word, word) for word in kept)
