"""Makes the checkout importable as `feature_identity`, whatever its folder is called,
and runs every test under Windows's rule for open files."""

import gc
import importlib.util
import os
import sys
import time
from pathlib import Path

import pytest
import windows_rule

CHECKOUT = Path(__file__).resolve().parents[1]
SHARED_DATA = CHECKOUT.parent / "shared" / "data"

spec = importlib.util.spec_from_file_location("feature_identity", CHECKOUT / "__init__.py")
sys.modules["feature_identity"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["feature_identity"])

HAS_QGIS = importlib.util.find_spec("qgis") is not None
if not HAS_QGIS:
    collect_ignore = ["algorithms", "gui", "layers", "project", "released", "styling"]


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    if windows_rule.can_be_loaded() and not windows_rule.is_loaded():
        config.pluginmanager.getplugin("capturemanager").stop_global_capturing()
        windows_rule.restart_with_library()


@pytest.fixture(scope="session", autouse=True)
def windows_rule_in_force(tmp_path_factory):
    log = tmp_path_factory.mktemp("windows_rule") / "faults.txt"
    log.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(windows_rule.LOG, str(log))
        patch.setenv(windows_rule.PROCESS, str(os.getpid()))
        yield


@pytest.fixture(autouse=True)
def no_open_file_is_renamed_or_deleted():
    yield
    if faults := windows_rule.taken_faults():
        pytest.fail(f"Windows would refuse to rename or delete these open files: {faults}")


@pytest.fixture
def not_on_windows(monkeypatch):
    """For a test of what only Linux and macOS allow."""
    monkeypatch.delenv(windows_rule.PROCESS)


@pytest.fixture(scope="session", autouse=HAS_QGIS)
def provider(qgis_app, qgis_processing):
    """A real QGIS, with the provider registered."""
    from qgis.core import QgsApplication, QgsProject

    from feature_identity.algorithms.provider import Provider

    os.environ["QGIS_CUSTOM_CONFIG_PATH"] = os.environ["PRIVATE_QGIS_SETTINGS"]
    os.environ.pop("QGIS_OPTIONS_PATH", None)
    made = Provider()
    QgsApplication.processingRegistry().addProvider(made)
    yield made
    QgsProject.instance().clear()
    gc.collect()  # a layer that a traceback holds would crash if it outlived QGIS


@pytest.fixture(scope="session")
def checkout():
    return CHECKOUT


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not beside this checkout, in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def warnings_given():
    """The warnings that the engine gives during the test."""
    from feature_identity.core.data.progress import Observer, watched

    given = []
    observer = Observer()
    observer.warned = given.append
    with watched(observer):
        yield given


@pytest.fixture
def in_berlin():
    """A time zone whose clocks skipped 2024-03-31T02:30."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()
