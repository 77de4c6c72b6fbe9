"""The words of streets, house numbers and places in each language.

All text here is in lower case, without accents or punctuation. A list such as "st street saint,
rd road" is read as groups, in each of which the first word stands for the others. Words are
shortened, not spelt out: "St" cannot be told to be Street or Saint, and a long word that many
streets share would make them all look alike.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

_NAME = re.compile(r"\D{2,}")
_FOREIGN_TYPE = re.compile(
    "^(?:street|road|rue|chemin|calle|carrer|avenida|via|viale|piazza|rua|jalan|de|du|des|del|della"
    "|di|da|do|la)$|(?:strasse|str|weg|gasse|platz|allee|straat|laan|gatan|gade|vej|veien)$"
)


def _short_forms(listing: str) -> dict[str, str]:
    groups = [group.split() for group in listing.split(",")]
    return {word: group[0] for group in groups for word in group}


@dataclass(frozen=True)
class Language:
    street_types: str  # abbreviated by `short_street`
    street_words: str  # titles and the like, abbreviated too
    other_street_types: str  # known as types, and left as they are
    suffixes: str  # of house numbers
    place_words: str
    place_labels: str  # phrases that say only what kind of place a name stands for
    fillers: str  # left out of a name at will: "and", and the legal forms of companies
    sibling_words: str  # they tell two streets or places of one name apart
    articles: str = ""
    ordinal: str = ""  # the ending of a number such as 2nd, as a pattern
    type_first: bool = False  # Rue Haute, but High Street
    compounds: bool = False  # a type or a sibling word may be part of a longer word
    elides: bool = False  # an apostrophe stands between two words

    @cached_property
    def _streets(self) -> dict[str, str]:
        return _short_forms(f"{self.street_words}, {self.street_types}")

    @cached_property
    def _types(self) -> dict[str, str]:
        return _short_forms(f"{self.other_street_types}, {self.street_types}")

    @cached_property
    def _places(self) -> dict[str, str]:
        return _short_forms(f"{self.sibling_words}, {self.place_words}")

    @cached_property
    def _suffixes(self) -> dict[str, str]:
        return _short_forms(self.suffixes)

    @cached_property
    def siblings(self) -> dict[str, str]:
        return _short_forms(self.sibling_words)

    @cached_property
    def _abbreviated_ending(self) -> re.Pattern[str]:
        return re.compile(rf"(?:{'|'.join(_short_forms(self.street_types))})(?![a-z])")

    @cached_property
    def _type_ending(self) -> re.Pattern[str]:
        endings = (word for word in self._types if word != "ch")  # Bach is no Chaussee
        return re.compile(rf"(?:{'|'.join(endings)})$")

    @cached_property
    def _sibling_start(self) -> re.Pattern[str]:
        return re.compile(rf"(?:{'|'.join(w for w in self.siblings if len(w) > 2)})(?=[a-z]{{3}})")

    @cached_property
    def _label(self) -> re.Pattern[str]:
        labels = (" ".join(label.split()) for label in self.place_labels.split(","))
        return re.compile(rf"^(?:{'|'.join(sorted(labels, key=len, reverse=True))}) ")

    @cached_property
    def _ordinal_ending(self) -> re.Pattern[str]:
        return re.compile(rf"\b0*([1-9][0-9]*)(?:{self.ordinal})\b")

    @cached_property
    def _articles(self) -> frozenset[str]:
        return frozenset(self.articles.split())

    @cached_property
    def _fillers(self) -> frozenset[str]:
        return frozenset(self.fillers.split())

    def _shortened(self, text: str, forms: dict[str, str]) -> str:
        if self.ordinal:
            text = self._ordinal_ending.sub(itemgetter(1), text)
        parts = text.split()
        kept = [word for word in parts if word not in self._articles] or parts
        return " ".join(map(forms.get, kept, kept))

    def short_street(self, text: str) -> str:
        if self.compounds:
            text = self._abbreviated_ending.sub(lambda found: self._streets[found[0]], text)
        return self._shortened(text, self._streets)

    def street_type(self, text: str) -> str:
        """The type that the name begins or ends with, as is usual in the language; else ""."""
        parts = [word for word in text.split() if not word[0].isdigit()]
        if self.type_first:
            return next((self._types[word] for word in parts if word in self._types), "")
        for place, word in reversed(list(enumerate(parts))):
            ending = self._type_ending.search(word) if self.compounds else None
            # A first word is no type: St John, Court End.
            if ending or (word in self._types and (place or text[0].isdigit())):
                return self._types[ending[0] if ending else word]
        return ""

    def street_name(self, text: str) -> str:
        """The words that are no type. Of two types in a row, one is the name: Quay Lane."""
        parts = [w for w in self._shortened(text, self._streets).split() if _NAME.fullmatch(w)]
        beside = ["", *parts] if self.type_first else [*parts[1:], ""]
        named = [
            word
            for word, other in zip(parts, beside, strict=False)
            if word not in self._types or other in self._types
        ]
        if self.compounds:
            named = [self._type_ending.sub("", word) or word for word in named]
        # Under the wrong language, Rue de Lyon must still differ from Rue de Paris.
        own = (_FOREIGN_TYPE.sub("", word) for word in named)
        return " ".join(filter(None, own)) or " ".join(named)

    def short_suffixes(self, text: str) -> str:
        return re.sub("[a-z]+", lambda word: self._suffixes.get(word[0], word[0]), text)

    def short_place(self, text: str) -> str:
        parts = self._label.sub("", text).split()
        kept = [word for word in parts if word not in self._fillers] or parts
        return self._shortened(" ".join(kept), self._places)

    def sibling_word(self, word: str) -> str:
        """The sibling word that a compound begins with, or else the word itself."""
        start = self._sibling_start.match(word) if self.compounds else None
        return self.siblings[start[0]] if start and word not in self.siblings else word


# Dialogs store a position, so languages are only ever appended.
LANGUAGES = {
    "en": Language(
        street_types="""st street str, ave avenue av aven avn, rd road, blvd boulevard boul blv,
        dr drive drv, ln lane, ct court crt, pl place, sq square, ter terrace terr tce,
        cres crescent cr, cir circle circ, cl close, hwy highway, pkwy parkway pky,
        expy expressway, fwy freeway, aly alley, trl trail, wy way, gdns gardens, grv grove,
        plz plaza, pde parade, esp esplanade, xing crossing, tpke turnpike, cswy causeway""",
        street_words="""st saint, gdn garden, hts heights, rte route, brg bridge, ctr center centre,
        mt mount, ft fort, pt point, pk park, jr junior, upr upper, lwr lower, n north, s south,
        e east, w west, ne northeast, nw northwest, se southeast, sw southwest, 1 first, 2 second,
        3 third, 4 fourth, 5 fifth, 6 sixth, 7 seventh, 8 eighth, 9 ninth, 10 tenth, 11 eleventh,
        12 twelfth, 13 thirteenth, 14 fourteenth, 15 fifteenth, 16 sixteenth, 17 seventeenth,
        18 eighteenth, 19 nineteenth, 20 twentieth""",
        other_street_types="""mews, row, walk, path, loop, rise, quay, wharf, yard, cove cv,
        vale, chase, pike, bypass, passage, promenade""",
        suffixes="b bis, t ter, r rear, f front",
        place_words="""st saint, ste sainte, mt mount, ft fort, pt point, ctr center centre,
        hts heights, spgs springs, jct junction, 1 first, 2 second, 3 third, 4 fourth, 5 fifth""",
        place_labels="""city of, town of, village of, borough of, township of, municipality of,
        parish of, hamlet of, royal borough of, london borough of, the city of, the town of, the""",
        fillers="the and inc incorporated ltd limited llc llp plc pte pty corp corporation",
        sibling_words="""n north northern northbound, s south southern southbound,
        e east eastern eastbound, w west western westbound, ne northeast, nw northwest,
        se southeast, sw southwest, upr upper, lwr lower nether, old, new, great gt greater,
        little lesser, inner, outer, middle mid""",
        ordinal="st|nd|rd|th",
    ),
    "de": Language(
        street_types="str strasse, pl platz, ch chaussee, prom promenade",
        street_words="st sankt, dr doktor, prof professor, bgm buergermeister",
        other_street_types="""weg, gasse, allee, ring, damm, ufer, steig stieg, pfad, markt, hof,
        graben, wall, zeile, kamp, park, berg, siedlung""",
        suffixes="h hinterhaus hh, v vorderhaus vh, r rueckgebaeude ruckgebaude rgb",
        place_words="st sankt, b bei, a am an, i im in, d der dem, bhf bahnhof bf",
        place_labels="""stadt, gemeinde, hansestadt, landeshauptstadt, kreisstadt, marktgemeinde,
        ortsgemeinde, stadtgemeinde, freie und hansestadt, ortsteil, ot""",
        fillers="und gmbh mbh ag kg ohg gbr",
        sibling_words="""nord noerdliche, sued suedliche, ost oestliche, west westliche,
        ober obere oberer oberes, unter untere unterer unteres, nieder, alt alte alter altes,
        neu neue neuer neues, gross grosse grosser grosses gr, klein kleine kleiner kleines kl,
        vorder vordere vorderer, hinter hintere hinterer, mittel mitte mittlere""",
        compounds=True,
    ),
    "fr": Language(
        street_types="""r rue, av avenue ave, bd boulevard boul bld blvd bvd, pl place,
        ch chemin che chem, imp impasse, all allee allees, rte route, sq square, qu quai,
        crs cours, pass passage, res residence, lot lotissement, prom promenade, rle ruelle,
        sen sentier""",
        street_words="""fg faubourg fbg, st saint, ste sainte, gal general gen, mal marechal,
        dr docteur, pdt president, 1er premier""",
        other_street_types="""cite, clos, cour, villa, voie, esplanade espl, hameau ham,
        montee mte, traverse tra, venelle, parvis, mail""",
        suffixes="b bis, t ter, q quater, c quinquies",
        place_words="st saint, ste sainte, mt mont, sur s, sous ss",
        place_labels="ville de, ville d, commune de, commune d, village de, municipalite de",
        fillers="et sarl sas eurl sci cie",
        sibling_words="""nord, sud, est, ouest, haut haute hauts hautes, bas basse basses,
        vieux vieille vieil, neuf neuve nouveau nouvelle, grand grande, petit petite,
        dessus, dessous, superieur superieure, inferieur inferieure""",
        articles="de du des d la le les l",
        type_first=True,
        elides=True,
    ),
    "es": Language(
        street_types="""c calle cl cll, av avenida avda avd, pl plaza pza plz, po paseo pso,
        ctra carretera, cm camino cno, rda ronda, trav travesia trv, pje pasaje psje,
        cjon callejon, gta glorieta, rbla rambla, urb urbanizacion, blvr bulevar, cra carrera kr,
        czda calzada""",
        street_words="""s san, sta santa, sto santo, gral general, dr doctor, pdte presidente,
        ntra nuestra, sra senora, 1 primero primera, 2 segundo segunda, 3 tercero tercera""",
        other_street_types="via, cuesta, alameda, senda, vereda, diagonal dg, poligono pol",
        suffixes="b bis, t ter, d duplicado dup dupl",
        place_words="sta santa, sto santo, pto puerto, cd ciudad, gral general",
        place_labels="ciudad de, municipio de, villa de, ayuntamiento de, pueblo de, concello de",
        fillers="y sl slu cia",
        sibling_words="""norte, sur, este oriente, oeste poniente, alto alta, bajo baja, arriba,
        abajo, viejo vieja, nuevo nueva, mayor, menor, grande, chico chica""",
        articles="de del el la las los",
        type_first=True,
    ),
    "it": Language(
        street_types="""v via, vle viale, pza piazza pzza, ple piazzale, cso corso, lgo largo,
        vic vicolo vlo, str strada, cda contrada, loc localita, trav traversa, gall galleria,
        bgo borgo, sal salita""",
        street_words="""s san santa santo sant, gen generale, dott dottor dottore, prof professore,
        mons monsignor, flli fratelli, 1 primo, 2 secondo, 4 quattro iv, 20 venti xx,
        25 venticinque xxv""",
        other_street_types="calle, campo, lungomare, rotonda, piazzetta, stradone, riva",
        suffixes="b bis, t ter, q quater, r rosso, n nero",
        place_words="s san santa santo sant, mte monte, cast castello",
        place_labels="comune di, citta di, frazione di, frazione, localita",
        fillers="srl snc sas",
        sibling_words="""nord, sud, est, ovest, alto alta, basso bassa, sopra, sotto,
        superiore sup, inferiore inf, vecchio vecchia, nuovo nuova, grande maggiore,
        piccolo piccola minore""",
        articles="di del dello della dell dei degli delle d il lo la l le",
        type_first=True,
        elides=True,
    ),
    "nl": Language(
        street_types="str straat, ln laan, pln plein, gr gracht, sngl singel, stwg steenweg",
        street_words="""st sint, burg burgemeester, dr dokter doctor, prof professor, kon koningin
        koning, pr prins prinses, v van, d de der den, 1e eerste 1ste, 2e tweede 2de,
        3e derde 3de""",
        other_street_types="""weg, kade, dijk, steeg, pad, hof, dreef, markt, plantsoen, park,
        baan, wal, lei, boulevard""",
        suffixes="b bis, h huis hs, r rood rd, z zwart zw, bv boven, bn beneden",
        place_words="st sint, a aan ad, d de den der",
        place_labels="gemeente, stad, dorp",
        fillers="en het bv nv vof",
        sibling_words="""noord noorder, zuid zuider, oost ooster, west wester, boven opper,
        beneden neder, oud oude, nieuw nieuwe, groot grote, klein kleine, hoog hoge, laag lage,
        lange, korte, binnen, buiten""",
        compounds=True,
    ),
    "pt": Language(
        street_types="""r rua, av avenida, pc praca pca, tv travessa trav, lg largo lgo,
        estr estrada, al alameda, rod rodovia, bc beco, cc calcada, pct praceta, cam caminho,
        urb urbanizacao""",
        street_words="""s sao, sta santa, sto santo, dr doutor, prof professor, eng engenheiro,
        gen general gal, pres presidente, cel coronel, d dom dona, n nossa, sra senhora""",
        other_street_types="viela, ladeira, rotunda, cais, quadra, via",
        suffixes="b bis, f fundos fds, fr frente",
        place_words="s sao, sta santa, sto santo, v vila",
        place_labels="cidade de, cidade do, municipio de, municipio do, concelho de, freguesia de",
        fillers="lda ltda cia",
        sibling_words="""norte, sul, leste este, oeste, alto alta, baixo baixa, cima, velho velha,
        novo nova, grande maior, pequeno pequena menor""",
        articles="de do da dos das",
        type_first=True,
    ),
}
