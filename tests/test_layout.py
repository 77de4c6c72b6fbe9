"""Each folder imports only what `docs/architecture.md` allows it."""

import ast
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
BASE = {"core.data", "core.geometry", "core.review"}
JOBS = {f"core.{job}" for job in ("rules", "dedup", "profile", "vintage", "crosswalk", "register")}
CORE = BASE | JOBS
ARRAYS = {"numpy", "shapely", "pyproj"}
QGIS = {"qgis", "osgeo"}
PLUGIN = CORE | ARRAYS | QGIS | {"storage", "reports", "layers", "styling", "sqlite3", "yaml"}
MAY_IMPORT = {
    **dict.fromkeys(BASE, BASE | ARRAYS),
    **dict.fromkeys(JOBS, CORE | ARRAYS | {"yaml"}),
    "storage": CORE | ARRAYS | {"sqlite3"},
    "reports": CORE | ARRAYS,
    "layers": CORE | ARRAYS | QGIS | {"storage", "charset_normalizer"},
    "styling": CORE | ARRAYS | QGIS | {"layers"},
    "api": CORE | ARRAYS | {"storage", "reports", "geopandas", "pandas", "rasterio"},
    "algorithms": PLUGIN,
    "gui": PLUGIN | {"algorithms", "processing"},
}


def files_of(part):
    return sorted(CHECKOUT.joinpath(*part.split(".")).rglob("*.py"))


def imported_by(file):
    """Parts of the project and libraries. Of the standard library, only sqlite3 counts."""
    package = file.relative_to(CHECKOUT).parts[:-1]
    found = set()
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name.split(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else ()
            for alias in node.names:
                path = (*start, *(node.module.split(".") if node.module else ()), alias.name)
                found.add(".".join(path[:2]) if path[0] == "core" else path[0])
    return found - (sys.stdlib_module_names - {"sqlite3"})


@pytest.mark.parametrize("part", sorted(MAY_IMPORT))
def test_a_folder_imports_only_what_it_may(part):
    beyond = {file: imported_by(file) - MAY_IMPORT[part] - {part} for file in files_of(part)}
    assert beyond
    assert {name: others for name, others in beyond.items() if others} == {}


def test_the_engines_jobs_import_each_other_without_cycles():
    needs = {job: set().union(*map(imported_by, files_of(job))) & JOBS - {job} for job in JOBS}
    assert set(TopologicalSorter(needs).static_order()) == JOBS


def test_every_file_of_the_engine_is_in_a_package():
    found = {path.name for path in (CHECKOUT / "core").iterdir()} - {"__init__.py", "__pycache__"}
    assert {f"core.{name}" for name in found} == CORE


def test_processings_own_modules_are_imported_only_on_use():
    """QGIS may move them, and the plugin must still load."""
    for file in files_of("gui"):
        for node in ast.parse(file.read_text(encoding="utf-8")).body:
            assert not ast.unparse(node).startswith(("import processing", "from processing")), file


def test_the_wheel_has_every_package_of_the_engine():
    listed = (CHECKOUT / "pyproject.toml").read_text(encoding="utf-8")
    for file in (CHECKOUT / "core").rglob("__init__.py"):
        assert f'"feature_identity.{".".join(file.relative_to(CHECKOUT).parts[:-1])}"' in listed
