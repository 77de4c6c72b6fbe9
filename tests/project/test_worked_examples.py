"""The commands on the manual's pages run in the demo's folder, and give the rows that they show."""

import re
import shlex
from collections import defaultdict
from pathlib import Path

import pytest
from running import run

from feature_identity.core.register.history import with_values
from feature_identity.tools import town
from feature_identity.tools.layer_files import read_file, write_file

TABLE = re.compile(r"(?m)^\| (\w[^\n]*) \|\n\|[-|]+\n((?:\|.*\n)+)")


@pytest.fixture
def page(checkout, tmp_path, monkeypatch):
    town.build(tmp_path)
    monkeypatch.chdir(tmp_path)
    return lambda name: (checkout / "docs" / name).read_text(encoding="utf-8")


def cells(line):
    return [cell.strip() for cell in line.removeprefix("|").removesuffix("|").split("|")]


def run_commands(text):
    """Gives the results of each."""
    text = text.replace("\\\n", "").replace("$(date +%F)", "2026-01-31")
    results = []
    for algorithm, arguments in re.findall(r"(?m)^qgis_process run \w+:(\w+) -- (.*)", text):
        given = defaultdict(list)
        for name, value in (word.split("=") for word in shlex.split(arguments)):
            given[name].append(str(Path(value).absolute()) if re.search("[./]", value) else value)
        parameters = {name: each if each[1:] else each[0] for name, each in given.items()}
        results.append(run(algorithm, **parameters))
    return results


def checked_tables(text):
    """A table of results follows the name of its file, and has field names for headings."""
    results = [found for found in TABLE.finditer(text) if found[1][0].islower()]
    for found in results:
        file = re.findall(r"`(\w+\.(?:gpkg|csv))`", text[: found.start()])[-1]
        columns = read_file(Path(file).absolute()).require(cells(found[1]))
        rows = [list(row) for row in zip(*(c.text.values() for c in columns), strict=True)]
        assert [row for row in map(cells, found[2].splitlines()) if row not in rows] == [], file
    return len(results)


def test_keeping_a_layer_up_to_date(page):
    text = page("updating.md")
    assert (len(run_commands(text)), checked_tables(text)) == (4, 5)
    (quoted,) = re.findall(r'alike: "(.*)"', text)
    assert quoted in Path("update.html").read_text(encoding="utf-8")


def test_the_register(page):
    text = page("register.md")
    loaded, _, _ = run_commands(text)
    (quoted,) = re.findall(r"(?m)^> (.*)", text)
    assert (quoted in loaded.infos, checked_tables(text)) == (True, 2)


def test_the_yearly_routine(page):
    before, after = page("yearly-routine.md").split("## 3. Review")
    assert run_commands(before)[-1]["REVIEW_COUNT"] > 0
    review = read_file(Path("review.gpkg"))
    decisions = ["linked" if role == "member" else None for role in review["case_role"].tolist()]
    Path("review.gpkg").unlink()
    write_file(with_values(review, {"decision": decisions}), Path("review.gpkg").absolute())
    ((content, name),) = re.findall(r"printf '(.*)' > (.*)", after)
    Path(name).write_text(content.replace(r"\n", "\n"))
    results = run_commands(after)

    def counts(name):
        return [each[name] for each in results if name in each]

    assert (counts("COMMITTED_COUNT"), counts("VIOLATION_COUNT")) == ([1, 1, 1], [0, 0])
    assert (counts("WITHDRAWN_COUNT"), counts("ABSORBED_COUNT")[-1] > 0) == ([0], True)
    assert "<gco:Record>0<" in Path("published/2025/quality.xml").read_text(encoding="utf-8")
    moved = read_file(Path("residents_2025.csv"))["residents"].tolist()
    assert sum(map(float, moved)) == pytest.approx(11)
