"""A manifest's YAML as a tree of nodes that know their lines, within stated limits.

Nothing is constructed from it, and YAML's guesses at types are not used: the format says what each
value is, so a field named `no` and the version `1.10` stay as they were typed.
"""

import re
from typing import Any

import yaml

from ..data.errors import FeatureIdentityError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 20_000  # with every alias written out
_NO_BREAK_SPACING = re.compile(r"^(?:[^#\n]*[:-])? *\xa0", re.MULTILINE)
_STANDARD_TAGS = {f"tag:yaml.org,2002:{tag}" for tag in ("str", "int", "float", "seq", "map")}


def refusal(faults: list[str], *closing: str) -> FeatureIdentityError:
    count = "a fault" if len(faults) == 1 else f"{len(faults):,} faults"
    return FeatureIdentityError(
        "RULE_INVALID", "\n".join([f"The manifest has {count} to correct:", *faults, *closing])
    )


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
            raise refusal([f"line {event.start_mark.line + 1}: {fault}"])
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor and not is_alias:
            self._sizes[event.anchor] = self._values - before
        return node

    def _fault(self, event: Any, is_alias: bool) -> str | None:
        if self._depth > MAX_DEPTH:
            return f"nesting goes deeper than {MAX_DEPTH} levels. No rule needs that: flatten it."
        if self._values > MAX_VALUES:
            return f"over {MAX_VALUES:,} values, counting what aliases repeat. Split the manifest."
        if is_alias and event.anchor in self.anchors and event.anchor not in self._sizes:
            return f"the alias *{event.anchor[:80]} is inside what it stands for. Remove it."
        if not is_alias and event.tag and event.tag not in _STANDARD_TAGS:
            return f'the tag "{event.tag[:80]}" is unknown. Quote text that starts with "!".'
        return None


def document(source: str | bytes) -> yaml.Node:
    if len(source) > MAX_BYTES:
        raise refusal([f"The file is over {MAX_BYTES // 1024} KB. Check that it is a manifest."])
    try:
        root = yaml.compose(source, _Composer)
    except yaml.reader.ReaderError as error:
        raise refusal([_unreadable(error, source)]) from None
    except yaml.MarkedYAMLError as error:
        raise refusal([_malformed(error)]) from None
    except (ValueError, OverflowError):  # PyYAML's answer to an escape such as "\UFFFFFFFF"
        raise refusal(["A backslash in double quotes names no character. Use 'single'."]) from None
    if root is None:
        raise refusal(["line 1: the file is empty. It needs manifest_version, crs and rules."])
    return root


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
    before = (mark.buffer or "")[: mark.pointer + 1] if mark else ""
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
