"""On too old a Python or library, the plugin loads and says what to install."""

import ast
import os
import re
import shutil
import sys
from pathlib import Path

import shapely
from running import qgis_process

from feature_identity.algorithms import provider as provider_module

LOADED_FIRST = [
    "__init__.py",
    "plugin.py",
    "algorithms/__init__.py",
    "algorithms/provider.py",
    "layers/__init__.py",
    "layers/translate_text.py",
]


def said_with(modules, tmp_path, monkeypatch, **parameters):
    for name, text in modules.items():
        (tmp_path / f"{name}.py").write_text(text)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{os.environ['PYTHONPATH']}")
    done = qgis_process("deduplicate", check=False, **parameters)
    assert done.returncode != 0
    assert "Traceback" not in done.stdout + done.stderr
    return done.stderr


def test_old_or_broken_libraries_are_named_together(tmp_path, monkeypatch):
    modules = {
        "shapely": '__version__ = "1.8.5"',
        "pyproj": 'raise ValueError("numpy.dtype size changed")',
    }
    said = said_with(modules, tmp_path, monkeypatch)
    assert re.search(r'install --no-deps .*" "shapely==2.1.\*" "pyproj>=3.3" with', said)


def test_numpy_is_never_left_to_pip(tmp_path, monkeypatch):
    modules = {"sitecustomize": 'import numpy; numpy.__version__ = "1.20.1"'}
    said = said_with(modules, tmp_path, monkeypatch)
    assert "Install a later QGIS" in said
    assert "pip install" not in said


def test_a_package_in_the_advised_folder_comes_before_the_systems(tmp_path, monkeypatch):
    profile = Path(os.environ["PRIVATE_QGIS_SETTINGS"])
    own = shutil.copytree(profile, tmp_path / "settings", symlinks=True)
    for name in ("PRIVATE_QGIS_SETTINGS", "QGIS_CUSTOM_CONFIG_PATH"):
        monkeypatch.setenv(name, str(own))
    said = said_with({"shapely": '__version__ = "1.8.5"'}, tmp_path, monkeypatch)
    folder = Path(re.search(r'--target "(.*?)"', said)[1])
    assert own in folder.parents
    (folder / "shapely").symlink_to(Path(shapely.__file__).parent)
    (names := tmp_path / "names.csv").write_text("name\nAda\nAda\n")
    qgis_process("deduplicate", INPUT=names, OUTPUT=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().count("Ada") == 1


def test_a_run_names_a_broken_pyproj(tmp_path, monkeypatch):
    modules = {"pyproj": 'raise ValueError("numpy.dtype size changed")'}
    (points := tmp_path / "points.csv").write_text("name\nAda\n")
    said = said_with(modules, tmp_path, monkeypatch, INPUT=points, OUTPUT=tmp_path / "out.csv")
    assert '" "pyproj>=3.3" with' in said


def test_too_old_a_python_loads_no_algorithm_and_says_why(monkeypatch):
    monkeypatch.setattr(provider_module, "LOWEST_PYTHON", (3, sys.version_info.minor + 1))
    provider = provider_module.Provider()
    provider.refreshAlgorithms()
    assert provider.algorithms() == []
    assert f"this QGIS has Python 3.{sys.version_info.minor}." in provider.warningMessage()


def test_what_loads_before_that_check_suits_python_3_9(checkout):
    for name in LOADED_FIRST:
        tree = ast.parse((checkout / name).read_text(encoding="utf-8"), feature_version=(3, 9))
        # `int | None` parses, but fails as the function is defined.
        assert not [node for node in ast.walk(tree) if isinstance(node, ast.BitOr)], name
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.level:
                assert f"{node.module.replace('.', '/')}.py" in LOADED_FIRST, name
            elif isinstance(node, ast.Import | ast.ImportFrom):
                library = getattr(node, "module", node.names[0].name).partition(".")[0]
                assert library in {"qgis", *sys.stdlib_module_names}, name


def test_the_lowest_versions_are_those_of_the_wheel(checkout):
    project = (checkout / "pyproject.toml").read_text(encoding="utf-8")
    listed = re.search(r"(?m)^dependencies = (.*)", project)[1].replace(".0", "")
    wanted = [f"{name}>={lowest}" for name, lowest in provider_module.LIBRARIES.values()]
    assert ast.literal_eval(listed) == wanted
    assert 'requires-python = ">={}.{}"'.format(*provider_module.LOWEST_PYTHON) in project
