import os
import time

import pytest
from postgis import Server


@pytest.fixture
def time_zone():
    """Call it to set the machine's time zone, for this test."""
    before = os.environ.get("TZ")

    def use(name):
        os.environ.pop("TZ", None) if name is None else os.environ.update(TZ=name)
        time.tzset()

    yield use
    use(before)


@pytest.fixture(scope="module")
def server():
    started = Server()
    yield started
    started.stop()
