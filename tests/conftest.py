"""Makes the checkout importable as `feature_identity`, whatever its folder is called."""

import importlib.util
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
SHARED_DATA = CHECKOUT.parent / "shared" / "data"

spec = importlib.util.spec_from_file_location("feature_identity", CHECKOUT / "__init__.py")
sys.modules["feature_identity"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["feature_identity"])

if importlib.util.find_spec("qgis") is None:
    collect_ignore = ["plugin"]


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
    from feature_identity.core.progress import Observer, watched

    given = []
    observer = Observer()
    observer.warned = given.append
    with watched(observer):
        yield given
