"""What people type where they know no value."""

import re

_WORDS = """
unknown, unkn, not known, unnamed, no name, noname, nameless, untitled, n/a, n.a., #n/a, none, null,
nil, nan, tbd, tba, tbc, not available, not applicable, not specified, unspecified, undefined,
no data, nodata, missing, blank, xxx, unbekannt, ohne namen, namenlos, unbenannt, keine angabe,
k.a., n.n., inconnu, inconnue, sans nom, néant, non renseigné, desconocido, desconocida, sin nombre,
sin datos, s/n, s/d, ninguno, sconosciuto, sconosciuta, senza nome, ignoto, n.d., onbekend,
naamloos, n.v.t., desconhecido, desconhecida, sem nome, sem denominação, nieznany, nieznana,
nieznane, brak, brak nazwy, brak danych, bez nazwy, neznámý, neznámé, bez názvu, nepoznato, neznano,
ismeretlen, névtelen, necunoscut, okänd, okänt, ukjent, ukendt, tuntematon, teadmata, nezināms,
nežinoma, bilinmiyor, bilinmeyen, isimsiz, tidak diketahui, tanpa nama, không rõ, không tên,
haijulikani, άγνωστο, χωρίς όνομα, неизвестно, неизвестный, без названия, нет данных, н/д, б/н,
невідомо, без назви, непознато, غير معروف, مجهول, بدون اسم, نامشخص, ناشناخته, לא ידוע, ללא שם,
अज्ञात, অজানা, ไม่ทราบ, ไม่มีชื่อ, ไม่ระบุ, 不明, 名称不明, 名称なし, なし, 未知, 不详, 不詳, 无, 無,
无名, 未命名, 미상, 없음, 알 수 없음, 이름 없음
"""
_IGNORED = re.compile(r"""[\s()\[\]<>"'?!_*-]+|\.$""")


def _plain(text: str) -> str:
    return _IGNORED.sub("", text.replace("İ", "i").casefold())


_PLACEHOLDERS = frozenset(map(_plain, _WORDS.split(",")))


def drop_placeholders(text: str) -> str:
    """Makes a blank of "Unknown", "N/A" and the like, and of text without a letter or digit."""
    return text if any(map(str.isalnum, text)) and _plain(text) not in _PLACEHOLDERS else ""
