"""The commands of `docs/updating.md` give the rows that it shows."""

import re
import shlex
from collections import defaultdict

from running import run

from feature_identity.layers.standalone_files import read_file
from feature_identity.tools import town

TABLE = re.compile(r"(?m)^\| (\w[^\n]*) \|\n\|[-|]+\n((?:\|.*\n)+)")


def cells(line):
    return [cell.strip() for cell in line.removeprefix("|").removesuffix("|").split("|")]


def test_the_example_gives_what_the_page_shows(checkout, tmp_path, monkeypatch):
    page = (checkout / "docs" / "updating.md").read_text(encoding="utf-8")
    town.build(tmp_path)
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"(?m)^qgis_process run \w+:(\w+) -- (.*)", page.replace("\\\n", ""))
    for algorithm, arguments in commands:
        given = defaultdict(list)
        for name, value in (word.split("=") for word in shlex.split(arguments)):
            given[name].append(str(tmp_path / value) if "." in value else value)
        run(algorithm, **{name: each if each[1:] else each[0] for name, each in given.items()})

    # A table of results follows the name of its file, and has field names for headings.
    results = [found for found in TABLE.finditer(page) if found[1][0].islower()]
    assert (len(commands), len(results)) == (4, 5)
    for found in results:
        file = re.findall(r"`(\w+\.(?:gpkg|csv))`", page[: found.start()])[-1]
        columns = read_file(tmp_path / file).require(cells(found[1]))
        rows = [list(row) for row in zip(*(c.text.values() for c in columns), strict=True)]
        assert [row for row in map(cells, found[2].splitlines()) if row not in rows] == [], file
    (quoted,) = re.findall(r'alike: "(.*)"', page)
    assert quoted in (tmp_path / "update.html").read_text(encoding="utf-8")
