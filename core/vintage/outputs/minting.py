"""New identifiers. A pattern is only ever cut into text and three placeholders, never evaluated."""

import re
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...data.arrays import Ints, Objects
from ...data.digest import canonical_json
from ...data.errors import FeatureIdentityError
from ...data.progress import checkpoint
from ...data.table import Table
from ...data.text import apply, as_text
from .columns import STABLE_ID

MAX_PATTERN_LENGTH = 200
_TOKEN = re.compile(r"\{\{|\}\}|\{[^{}]*\}|[^{}]+|[{}]")
_NUMBER = re.compile(r"\{n(?::(?:0([1-9]|[12][0-9]))?d?)?\}")
_VINTAGE, _UUID = "{vintage}", "{uuid}"
# Issued identifiers derive from this value, so it must never change.
_NAMESPACE = uuid.UUID("7d0c5a3e-6b1f-4c58-9a27-e3f48b61d905")


@dataclass(frozen=True)
class IdMinter:
    """Makes the identifiers of one vintage, and refuses a faulty `ID_PATTERN`.

    With `has_register`, all earlier identifiers are known, so the pattern needs no label.
    """

    pattern: str
    dataset_id: str
    vintage: str
    has_register: bool = False

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise FeatureIdentityError(
                "ID_PATTERN_INVALID",
                f"ID_PATTERN {fault}. Write text around {{vintage}}, {{uuid}} and {{n}}, or "
                "{n:06} for six digits, as in P-{vintage}-{n:06}.",
            )

    def _fault(self) -> str | None:
        if len(self.pattern) > MAX_PATTERN_LENGTH:
            return f"is longer than {MAX_PATTERN_LENGTH} characters"
        if not self.pattern.isprintable():
            return "holds a line break or another invisible character"
        numbers = sum(bool(_NUMBER.fullmatch(token)) for token in self._tokens)
        for token in self._tokens:
            known = token in ("{{", "}}", _VINTAGE, _UUID) or _NUMBER.fullmatch(token)
            if token[0] in "{}" and not known:
                return f'holds "{token}", which is no placeholder'
        if numbers > 1:
            return "holds {n} more than once"
        if not numbers and _UUID not in self._tokens:
            return "needs {n} or {uuid}, or all features would get one identifier"
        if not self.has_register and not {_VINTAGE, _UUID} & set(self._tokens):
            return "needs {vintage} or {uuid}, since only a register knows what was issued before"
        return None

    @cached_property
    def _tokens(self) -> list[str]:
        return _TOKEN.findall(self.pattern.strip())

    @cached_property
    def _pieces(self) -> list[str | int | None]:
        """Text as it is, the number's width, or None for the UUID."""
        fixed = {"{{": "{", "}}": "}", _VINTAGE: as_text(self.vintage), _UUID: None}
        return [
            int(number[1] or 0) if (number := _NUMBER.fullmatch(token)) else fixed.get(token, token)
            for token in self._tokens
        ]

    def identifier(self, n: int) -> str:
        texts = [
            piece if isinstance(piece, str) else self._uuid(n) if piece is None else f"{n:0{piece}}"
            for piece in self._pieces
        ]
        return as_text("".join(texts))

    def _uuid(self, n: int) -> str:
        name = canonical_json([self.dataset_id, as_text(self.vintage), n])
        return str(uuid.uuid5(_NAMESPACE, name))

    def identifiers(self, places: Ints, reserved: int, known: Collection[str] = ()) -> Objects:
        """A new identifier for each of `places`, none of them among the `known` ones.

        `reserved` is the number of features in the layer, and a place counts from 0 in its
        canonical order. A feature gets the same identifier whichever others are asked for.
        """
        if not len(places):
            return np.empty(0, object)
        known = known if isinstance(known, set | frozenset) else set(known)
        numbers = places.astype(np.int64) + 1 + self._highest(known)
        minted = np.empty(len(places), object)
        waiting = np.arange(len(places))
        while len(waiting):
            minted[waiting] = apply(self.identifier, numbers[waiting])
            waiting = waiting[apply(known.__contains__, minted[waiting]).astype(bool)]
            numbers[waiting] += reserved  # no other feature's number is a multiple of that away
        return minted

    def _highest(self, known: Collection[str]) -> int:
        """The last number that this pattern has given, as far as the known identifiers tell."""
        if _UUID in self._tokens:
            return 0
        parts = [re.escape(p) if isinstance(p, str) else "0*([0-9]{1,15})" for p in self._pieces]
        highest = 0
        for found in filter(None, map(re.compile("".join(parts)).fullmatch, known)):
            highest = max(highest, int(found[1]))
        checkpoint(0.2)
        return highest


def with_stable_id(table: Table, identifiers: Objects) -> Table:
    """The table with a `stable_id` column, which holds one of `identifiers` for each row."""
    return table.extended(Table.of([STABLE_ID], {STABLE_ID.name: identifiers}, len(table)))
