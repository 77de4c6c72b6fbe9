"""Reading a YAML file of rules within stated limits, with every fault and its line.

    top = read_yaml(content, "rules file")
    keys = top.section(["radius", "fields"], required=["radius"])
    radius = keys["radius"].number()
    top.faults.refuse_if_any()

A value that is absent or at fault reads as None, so reading goes on and all faults are reported
together. YAML's guesses at types are not used: the caller says what each value is, so a field named
`no` and the version `1.10` stay as they were typed.
"""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from ..data.did_you_mean import did_you_mean
from ..data.errors import FeatureIdentityError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 20_000  # with every alias written out
_NO_BREAK_SPACING = re.compile(r"^(?:[^#\n]*[:-])? *\xa0", re.MULTILINE)
_STANDARD_TAGS = {f"tag:yaml.org,2002:{tag}" for tag in ("str", "int", "float", "seq", "map")}
MAX_FAULTS = 100
_NUMBER = re.compile(r"[-+]?([0-9]+(_[0-9]+)*(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class Faults:
    """What is wrong with one file. `kind` names it in messages: "manifest", "rules file"."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._found: dict[tuple[int, str], None] = {}

    def __len__(self) -> int:
        return len(self._found)

    def add(self, node: yaml.Node, message: str) -> None:
        self._found[node.start_mark.line + 1, message] = None
        if len(self._found) == MAX_FAULTS:
            self.refuse_if_any(f"Checking stopped here. Check that this file is a {self.kind}.")

    def refuse_if_any(self, *closing: str) -> None:
        """Raise `RULE_INVALID` with every fault so far, in the order of their lines."""
        if self._found:
            ordered = sorted(self._found, key=lambda fault: fault[0])
            raise _refusal(self.kind, [f"line {line}: {text}" for line, text in ordered], *closing)


def _refusal(kind: str, faults: list[str], *closing: str) -> FeatureIdentityError:
    count = "a fault" if len(faults) == 1 else f"{len(faults):,} faults"
    return FeatureIdentityError(
        "RULE_INVALID", "\n".join([f"The {kind} has {count} to correct:", *faults, *closing])
    )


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
        """Note a fault on this value's line."""
        if self.node is not None:
            self.faults.add(self.node, message)

    def _must_be(self, wanted: str, advice: str = "") -> None:
        if self.node is not None:
            self.fault(f"{self.key} must be {wanted}, but is {_shown(self.node)}. {advice}".strip())

    def _typed(self) -> str:
        is_text = isinstance(self.node, yaml.ScalarNode) and self.node.tag != _NULL
        return self.node.value if self.node and is_text else ""

    def text(self) -> str | None:
        """As it was typed. Blank text is a fault."""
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
            self.fault(
                f"{self.key} cannot be {_shown(self.node)}. {did_you_mean(self._typed(), known)}"
            )
        else:
            self._must_be(f"one of {', '.join(known)}")
        return None

    def truth(self) -> bool | None:
        word = self.choice(("true", "false"))
        return None if word is None else word == "true"

    def number(self, positive: bool = False, most: float = math.inf) -> float | None:
        """A decimal number from 0 (or above 0, if `positive`) to `most`."""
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
        """A whole number above 0."""
        number = self.number(positive=True, most=1e15)
        if number is not None and not number.is_integer():
            self._must_be("a whole number")
            return None
        return None if number is None else int(number)

    def items(self, at_least_one: bool = False) -> list["Value"]:
        """The entries of a list; none where the key is absent."""
        if not isinstance(self.node, yaml.SequenceNode):
            self._must_be("a list", "Write [a, b], or one entry a line, each after a dash.")
            return []
        if at_least_one and not self.node.value:
            self.fault(f"{self.key} needs at least one entry.")
        return [Value(f"an entry of {self.key}", node, self.faults) for node in self.node.value]

    def one_or_more(self) -> list["Value"]:
        """As `items`, but a single value counts as a list of one."""
        return self.items() if isinstance(self.node, yaml.SequenceNode) else [self] * bool(self)

    @property
    def has_keys(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def section(self, known: Collection[str], required: Collection[str] | None = None) -> "Section":
        """The keys under this value. Unless `required` is given, all the `known` ones are."""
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
    return "Indent with plain spaces." if key != key.strip() else did_you_mean(key, known)


class _OverLimitError(Exception):
    """A fault that stops the reading, with its line."""


class _Composer(yaml.SafeLoader):
    def __init__(self, source: str | bytes) -> None:
        super().__init__(source)
        self._depth = self._values = 0
        self._sizes: dict[str, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        before = self._values
        is_alias = isinstance(event, yaml.AliasEvent)
        self._values += self._sizes.get(event.anchor, 1) if is_alias else 1
        self._depth += 1
        if fault := self._fault(event, is_alias):
            raise _OverLimitError(f"line {event.start_mark.line + 1}: {fault}")
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor and not is_alias:
            self._sizes[event.anchor] = self._values - before
        return node

    def _fault(self, event: Any, is_alias: bool) -> str | None:
        if self._depth > MAX_DEPTH:
            return f"nesting goes deeper than {MAX_DEPTH} levels. No rule needs that: flatten it."
        if self._values > MAX_VALUES:
            return f"over {MAX_VALUES:,} values, counting what aliases repeat. Split the file."
        if is_alias and event.anchor in self.anchors and event.anchor not in self._sizes:
            return f"the alias *{event.anchor[:80]} is inside what it stands for. Remove it."
        if not is_alias and event.tag and event.tag not in _STANDARD_TAGS:
            return f'the tag "{event.tag[:80]}" is unknown. Quote text that starts with "!".'
        return None


def read_yaml(source: str | bytes, kind: str = "manifest") -> Value:
    """A file's content as its top value. `RULE_INVALID` if it is too large, empty or not YAML."""
    if len(source) > MAX_BYTES:
        raise _refusal(
            kind, [f"The file is over {MAX_BYTES // 1024} KB. Check that it is a {kind}."]
        )
    try:
        if root := yaml.compose(source, _Composer):
            return Value(f"the {kind}", root, Faults(kind))
        needs = "manifest_version, crs and rules" if kind == "manifest" else "at least one key"
        fault = f"line 1: the file is empty. It needs {needs}."
    except _OverLimitError as error:
        fault = str(error)
    except yaml.reader.ReaderError as error:
        fault = _unreadable(error, source)
    except yaml.MarkedYAMLError as error:
        fault = _malformed(error)
    except (ValueError, OverflowError):  # PyYAML's answer to an escape such as "\UFFFFFFFF"
        fault = "A backslash in double quotes names no character. Use 'single'."
    raise _refusal(kind, [fault])


def _unreadable(error: yaml.reader.ReaderError, source: str | bytes) -> str:
    if isinstance(source, bytes) and error.encoding == "unicode":  # it counts letters, not bytes
        source = source.decode(errors="replace")
    before = source[: error.position]
    line = 1 + (before.count("\n") if isinstance(before, str) else before.count(b"\n"))
    return (
        f"line {line}: character {error.character:#04x} is not UTF-8 text. "
        "Save the file as plain text with the encoding UTF-8."
    )


def _malformed(error: yaml.MarkedYAMLError) -> str:
    mark = error.problem_mark or error.context_mark
    problem = ", ".join(part[:200] for part in (error.context, error.problem) if part)
    before = (mark.buffer or "")[: (mark.pointer or 0) + 1] if mark else ""
    if "'\\t'" in problem:
        advice = "YAML allows no tabs here: use spaces."
    elif "'`'" in problem:
        advice = "Remove the backticks that were copied with the text."
    elif spacing := _NO_BREAK_SPACING.search(before):
        line = before.count("\n", 0, spacing.end()) + 1
        advice = f"Line {line} has a no-break space, as web pages do: type a plain one."
    elif error.context_mark and mark and error.context_mark.line != mark.line:
        opened = error.context_mark.line + 1
        advice = f"Check the indentation, brackets and quotes from line {opened} on."
    else:
        advice = "Check the indentation, brackets and quotes, and that a space follows each colon."
    return f"line {mark.line + 1 if mark else 1}: this is not valid YAML ({problem}). {advice}"
