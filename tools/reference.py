"""Write docs/reference.md from the algorithms themselves. A test fails when it is out of date."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsProcessingParameterEnum, QgsVariantUtils

from feature_identity.algorithms.common.base import DUPLICATES, REGISTER, STATISTICS, VINTAGES
from feature_identity.algorithms.provider import Provider

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
HEAD = """\
# Reference

Every algorithm's parameters, outputs and columns. `make reference` writes this page from the code.

An algorithm's id is `featureidentity:` and the name in its heading. A parameter in bold is
required. Outputs that hold your features also hold their own fields; one that has the name of one
of our columns is kept with the prefix `src_`.
"""


def page(provider: Any) -> str:
    groups = [group.id for group in (DUPLICATES, VINTAGES, REGISTER, STATISTICS)]
    algorithms = sorted(provider.algorithms(), key=lambda a: (groups.index(a.groupId()), a.name()))
    seen: dict[Any, str] = {}
    return "\n".join([HEAD, *(line for a in algorithms for line in _section(a.create(), seen))])


def _section(algorithm: Any, seen: dict[Any, str]) -> Iterator[str]:
    """What an earlier algorithm has in the same words is only named."""
    name = algorithm.name()
    link = f"[`{name}`](#{name})"
    yield from (
        f"## {name}",
        "",
        f"**{algorithm.displayName()}.** {algorithm.shortDescription()}",
        "",
    )
    rows = []
    shared: dict[str, list[str]] = {}
    for parameter in algorithm.parameterDefinitions():
        row = _row(parameter)
        if seen.setdefault(row, link) == link or parameter.isDestination() or "**" in row:
            rows.append(row)
        else:
            shared.setdefault(seen[row], []).append(f"`{parameter.name()}`")
    yield from ("| Parameter | Type | Default | Meaning |", "|---|---|---|---|", *rows, "")
    for other, names in shared.items():
        yield from (f"As in {other}: {', '.join(names)}.", "")
    results = [
        o for o in algorithm.outputDefinitions() if not algorithm.parameterDefinition(o.name())
    ]
    if results:
        yield from ("| Result | Meaning |", "|---|---|")
        yield from (*(f"| `{o.name()}` | {o.description()} |" for o in results), "")
    for output, fields in algorithm.columns.items():
        here = f"`{output}` of {link}"
        if fields and seen.setdefault(tuple(fields), here) != here:
            yield from (f"`{output}` has the columns of {seen[tuple(fields)]}.", "")
        elif fields:
            yield from (f"| Column of `{output}` | Type | Meaning |", "|---|---|---|")
            yield from (
                f"| `{f.name}` | {_words(f.kind.value)} | {_cell(f.meaning)} |" for f in fields
            )
            yield ""


def _row(parameter: Any) -> str:
    default = parameter.defaultValue()
    unset = default is None or default == "" or QgsVariantUtils.isNull(default)
    optional = parameter.flags() & Qgis.ProcessingParameterFlag.Optional
    name = f"**`{parameter.name()}`**" if unset and not optional else f"`{parameter.name()}`"
    meaning = parameter.help()
    if isinstance(parameter, QgsProcessingParameterEnum):
        meaning += " " + "; ".join(f"{n}: {text}" for n, text in enumerate(parameter.options()))
    kind = {"source": "layer", "sink": "output layer", "string": "text"}.get(parameter.type())
    kind = kind or parameter.type().replace("Destination", " to write")
    return f"| {name} | {kind} | {'' if unset else f'`{default}`'} | {_cell(meaning)} |"


def _words(name: str) -> str:
    return name.replace("big_", "")


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    made = Provider()
    application.processingRegistry().addProvider(made)
    PAGE.write_text(page(made), encoding="utf-8")
