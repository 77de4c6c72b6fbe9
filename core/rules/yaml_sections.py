"""Reading typed values from a manifest's nodes, noting every fault instead of stopping at one.

A faulty or absent value reads as None, or as the default given.
"""

import difflib
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import yaml

from .yaml_document import refusal

MAX_FAULTS = 100
_NUMBER = re.compile(r"[-+]?([0-9]+(_[0-9]+)*(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class Faults:
    def __init__(self) -> None:
        self._found: dict[tuple[int, str], None] = {}

    def __len__(self) -> int:
        return len(self._found)

    def add(self, node: yaml.Node, message: str) -> None:
        self._found[node.start_mark.line + 1, message] = None
        if len(self._found) == MAX_FAULTS:
            self.refuse_if_any("Checking stopped here. Check that this file is a manifest.")

    def refuse_if_any(self, *closing: str) -> None:
        if self._found:
            ordered = sorted(self._found, key=lambda fault: fault[0])
            raise refusal([f"line {line}: {message}" for line, message in ordered], *closing)


def hint(word: str, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(word[:80].casefold(), list(known), n=1)
    return f'Did you mean "{nearest[0]}"?' if nearest else f"Use one of: {', '.join(known)}."


def _shown(node: yaml.Node) -> str:
    if isinstance(node, yaml.ScalarNode):
        return "empty" if node.tag == _NULL else f'"{repr(node.value[:80])[1:-1]}"'
    return "a list" if isinstance(node, yaml.SequenceNode) else "a set of keys"


@dataclass(frozen=True)
class Value:
    """What stands under one key. `node` is None where the key is absent."""

    key: str
    node: yaml.Node | None
    faults: Faults

    def __bool__(self) -> bool:
        return self.node is not None

    def fault(self, message: str) -> None:
        if self.node is not None:
            self.faults.add(self.node, message)

    def _must_be(self, wanted: str, advice: str = "") -> None:
        if self.node is not None:
            self.fault(f"{self.key} must be {wanted}, but is {_shown(self.node)}. {advice}".strip())

    def _typed(self) -> str:
        is_text = isinstance(self.node, yaml.ScalarNode) and self.node.tag != _NULL
        return self.node.value if self.node and is_text else ""

    def text(self) -> str | None:
        if not self._typed().strip():
            self._must_be("text")
        elif re.search("[\0\ud800-\udfff]", self._typed()):
            self._must_be("text that can be printed")
        else:
            return self._typed()
        return None

    def choice(self, known: Collection[str]) -> str | None:
        if self._typed() in known:
            return self._typed()
        if self.node and self._typed():
            self.fault(f"{self.key} cannot be {_shown(self.node)}. {hint(self._typed(), known)}")
        else:
            self._must_be(f"one of {', '.join(known)}")
        return None

    def number(self, positive: bool = False, most: float = math.inf) -> float | None:
        typed = self._typed()
        number = float(typed) if len(typed) < 80 and _NUMBER.fullmatch(typed) else math.nan
        if math.isfinite(number) and 0 <= number <= most and (number or not positive):
            return number + 0.0
        wanted = "a number above 0" if positive else "a number of 0 or more"
        self._must_be(
            wanted + (f", and at most {most:g}" if most < math.inf else ""),
            "Write it like 2.5 or 1000, with no unit." if math.isnan(number) else "",
        )
        return None

    def count(self) -> int | None:
        number = self.number(positive=True, most=1e15)
        if number is not None and not number.is_integer():
            self._must_be("a whole number")
            return None
        return None if number is None else int(number)

    def items(self, at_least_one: bool = False) -> list["Value"]:
        if not isinstance(self.node, yaml.SequenceNode):
            self._must_be("a list", "Write [a, b], or one entry a line, each after a dash.")
            return []
        if at_least_one and not self.node.value:
            self.fault(f"{self.key} needs at least one entry.")
        return [Value(f"an entry of {self.key}", node, self.faults) for node in self.node.value]

    def one_or_more(self) -> list["Value"]:
        return self.items() if isinstance(self.node, yaml.SequenceNode) else [self] * bool(self)

    @property
    def has_keys(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def section(self, known: Collection[str], required: Collection[str] | None = None) -> "Section":
        """Unless told otherwise, every known key is required."""
        section = Section(self, known)
        section.require(*(known if required is None else required))
        return section

    def entries(self) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        """Keys and their values, then those that `<<` brings in, which give way to them."""
        if not isinstance(self.node, yaml.MappingNode):
            self._must_be("a set of keys", "Write key: value, with a space after the colon.")
            return
        lines: dict[str, int] = {}
        for key, value in self.node.value:
            if not isinstance(key, yaml.ScalarNode):
                self.faults.add(key, f"a key must be a word, but is {_shown(key)}.")
            elif key.value in lines:
                message = f"the key {_shown(key)} is repeated (first on line {lines[key.value]})."
                self.faults.add(key, f"{message} Keep one.")
            else:
                lines[key.value] = key.start_mark.line + 1
                if key.tag != _MERGE:
                    yield key, value
        for key, value in self.node.value:
            if key.tag == _MERGE:
                for merged in Value("<<", value, self.faults).one_or_more():
                    yield from merged.entries()


class Section:
    """A set of keys, of which any that the format does not know is a fault."""

    def __init__(self, whole: Value, known: Collection[str]) -> None:
        self._whole = whole
        self._nodes: dict[str, yaml.Node] = {}
        for key, node in whole.entries():
            if key.value in known:
                self._nodes.setdefault(key.value, node)
            else:
                whole.faults.add(key, f"unknown key {_shown(key)}. {_key_advice(key.value, known)}")

    def __getitem__(self, key: str) -> Value:
        return Value(key, self._nodes.get(key), self._whole.faults)

    def require(self, *keys: str, because: str = "") -> None:
        for key in keys:
            if self._whole.has_keys and key not in self._nodes:
                self._whole.fault(f'the key "{key}" is missing from {self._whole.key}{because}.')

    def forbid(self, *keys: str, because: str) -> None:
        for key in keys:
            self[key].fault(f"{key} {because}. Remove it.")


def _key_advice(key: str, known: Collection[str]) -> str:
    if key.isdecimal():  # between braces, "radius: 2,5" is a radius of 2 and a key 5
        return "A comma ends a value: write numbers like 2.5 or 1000."
    if ":" in key:
        return "Put a plain space after the colon."
    return "Indent with plain spaces." if key != key.strip() else hint(key, known)
