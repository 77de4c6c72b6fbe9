"""The zip, the wheel and a git URL, each installed as a stranger would."""

import configparser
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from running import qgis_process
from samples import addresses, parcels
from window import in_window

from feature_identity.tools import package
from feature_identity.tools.layer_files import write_file

# What "Install from ZIP" calls, and then a reload, in the real QGIS window.
INSTALL = """
import os, traceback, pyplugin_installer, qgis.utils
from qgis.core import QgsApplication, QgsSettings
def algorithms():
    provider = QgsApplication.processingRegistry().providerById("featureidentity")
    return provider and len(provider.algorithms())
try:
    pyplugin_installer.instance().installFromZipFile({zip!r})
    seen = [algorithms()]
    qgis.utils.reloadPlugin("feature_identity")
    seen += [algorithms(), qgis.utils.unloadPlugin("feature_identity"), algorithms()]
    QgsSettings().sync()
    print("seen", seen, flush=True)
except Exception:
    print(traceback.format_exc(), flush=True)
os._exit(0)
"""
BOTH_JOBS = """
import sys, geopandas, pandas, shapely
from feature_identity import api
shapes = [shapely.Point(9, 50), shapely.Point(9, 50.0001)]
names = {"feature_id": [1, 2], "name": ["Aue"] * 2}
towns = geopandas.GeoDataFrame(names, geometry=shapes, crs=4326)
plots = geopandas.GeoDataFrame(geometry=[shapely.box(9, 50, 9.001, 50.001)], crs=4326)
print(api.deduplicate(towns, api.preset("settlements")).counts["ABSORBED_COUNT"])
print(api.match_vintages(plots, plots, 1, 2).counts["RETAINED_COUNT"])
register = api.Register.create("register.gpkg", plots, 1)
print(register.update(plots, 2, preset="parcels", commit=True).counts["COMMITTED_COUNT"])
halves = [shapely.box(x, 50, x + 0.0005, 50.001) for x in (9, 9.0005)]
edited = {"edited": [pandas.Timestamp("2020-01-01T10:00:00.25Z")] * 2}
geopandas.GeoDataFrame(edited, geometry=halves, crs=4326).to_file("halves.gpkg")
print(api.__file__.startswith(sys.prefix))
"""
CONTINUED = """
import geopandas
from feature_identity import api
register, halves = api.Register.open("register.gpkg"), geopandas.read_file("halves.gpkg")
print(register.update(halves, 3, commit=True).counts["COMMITTED_COUNT"])
print(*register.trace("1-000001").current_ids)
print(register.update(halves, 4, commit=True).counts["COMMITTED_COUNT"], len(register.audit()))
begun, own = api.Register.open("begun.gpkg"), api.Register.create("own.gpkg", halves, 1)
for each in (begun, own):
    print(*each.update(halves.dissolve(), 2, commit=True)["OUTPUT"]["stable_id"], len(each.audit()))
print(begun.extract(1)["stable_id"].equals(own.extract(1)["stable_id"]))
"""


@pytest.fixture(scope="module")
def plugin_zip(tmp_path_factory):
    return package.write_zip(tmp_path_factory.mktemp("dist"))


@pytest.fixture
def empty_profile(tmp_path, monkeypatch):
    """QGIS's settings, with no way to the checkout."""
    monkeypatch.setenv("QGIS_CUSTOM_CONFIG_PATH", str(tmp_path / "settings"))
    paths = os.environ["PYTHONPATH"].split(os.pathsep)
    ours = os.environ["PRIVATE_QGIS_SETTINGS"]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(p for p in paths if not p.startswith(ours)))
    monkeypatch.chdir(tmp_path)
    assert "featureidentity" not in call("qgis_process", "list")
    return tmp_path / "settings"


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_both_jobs(folder):
    layers = [addresses(), *parcels()]
    points, before, after = (write_file(t, folder / f"{n}.gpkg") for n, t in enumerate(layers))
    rule = {"RADIUS": 2, "AGREEMENT": "street;number;unit"}
    assert qgis_process("deduplicate", INPUT=points, **rule, OUTPUT="d.gpkg")["ABSORBED_COUNT"] == 2
    labels = {"FROM_VINTAGE": 1, "TO_VINTAGE": 2, "OUTPUT": "m.gpkg"}
    assert qgis_process("matchvintages", PREVIOUS=before, CURRENT=after, **labels)["SPLIT_COUNT"]


def test_the_zip_meets_the_plugin_sites_rules(plugin_zip, tmp_path, checkout):
    with zipfile.ZipFile(plugin_zip) as archive:
        names = archive.namelist()
        archive.extractall(tmp_path)
    assert {name.split("/")[0] for name in names} == {"feature_identity"}
    assert "feature_identity/LICENSE" in names
    assert not [name for name in names if re.search(r"/(tests|\.|__pycache__)|\.(so|pyc)$", name)]
    assert plugin_zip.stat().st_size < 25 * 2**20
    metadata = configparser.ConfigParser()
    metadata.read(tmp_path / "feature_identity" / "metadata.txt")
    general = metadata["general"]
    needed = ["name", "description", "about", "author", "email", "repository", "tracker"]
    assert all(general[key] for key in [*needed, "qgisMinimumVersion", "homepage"])
    assert f"feature_identity/{general['icon']}" in names
    assert f'version = "{general["version"]}"' in (checkout / "pyproject.toml").read_text()
    call("bandit", "--quiet", "--recursive", tmp_path)


def test_the_zip_installs_reloads_and_runs_both_jobs(plugin_zip, empty_profile, tmp_path):
    (tmp_path / "install.py").write_text(INSTALL.format(zip=str(plugin_zip)))
    start = ["--nologo", "--noversioncheck", "--profiles-path", empty_profile]
    said = in_window(["qgis", *start, "--code", tmp_path / "install.py"], tmp_path)
    assert "seen [19, 19, True, None]" in said
    run_both_jobs(tmp_path)


def test_make_install_switches_the_plugin_on(checkout, empty_profile, tmp_path):
    for _ in range(2):
        call("make", "install", cwd=checkout)
    run_both_jobs(tmp_path)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip_installs_the_engine_without_qgis(checkout, tmp_path, way):
    source, python = tmp_path / "a copy", tmp_path / "venv" / "bin" / "python"
    api = (path.relative_to(checkout) for path in checkout.glob("api/*.py"))
    for file in {*package.shipped(), *api, "pyproject.toml"}:
        (source / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(checkout / file, source / file)
    plain = {"env": {k: v for k, v in os.environ.items() if not re.match("PYTHON|PROJ|GDAL", k)}}
    # pip deletes its own temporary files while they are open, as Python can on Windows too.
    for_pip = {"env": {k: v for k, v in plain["env"].items() if k != "LD_PRELOAD"}}
    call(sys.executable, "-m", "venv", tmp_path / "venv", **plain)
    if way == "wheel":
        call(python, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, source, **for_pip)
        address = next(tmp_path.glob("*.whl")).as_uri()
    else:
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
            call("git", *step, cwd=source)
        address = f"git+{source.as_uri().replace('file://', 'file://localhost')}"
    wanted = f"feature-identity[geopandas] @ {address}"
    call(python, "-m", "pip", "install", "--no-compile", wanted, **for_pip)
    shutil.rmtree(source)
    assert call(python, "-c", BOTH_JOBS, cwd=tmp_path, **plain).split() == ["1", "1", "1", "True"]
    # QGIS continues the register that Python began, and Python those that QGIS continued or began.
    register, halves = tmp_path / "register.gpkg", tmp_path / "halves.gpkg"
    given = {
        "REGISTER": register,
        "CURRENT": halves,
        "TO_VINTAGE": 3,
        "OUTPUT": tmp_path / "o.gpkg",
    }
    assert qgis_process("updateregister", **given, COMMIT=True)["SPLIT_COUNT"] == 1
    begun = {"REGISTER": tmp_path / "begun.gpkg", "OUTPUT": tmp_path / "o.gpkg"}
    qgis_process("createregister", INPUT=halves, VINTAGE=1, **begun)
    said = call(python, "-c", CONTINUED, cwd=tmp_path, **plain)
    assert said.splitlines() == ["0", "3-000001 3-000002", "1 0", *["2-000001 0"] * 2, "True"]
    folders = [path.parent.relative_to(checkout) for path in checkout.glob("core/**/__init__.py")]
    imports = (f"import feature_identity.{'.'.join(folder.parts)}" for folder in folders)
    call(python, "-c", "; ".join(imports), **plain)
