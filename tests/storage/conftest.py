import pytest
from register_files import DRIVERS, RegisterFile


@pytest.fixture(params=DRIVERS)
def register(request, tmp_path, warnings_given):
    """A register that does not exist yet, on each connection that can be had here."""
    return RegisterFile(tmp_path / "Flurstücke 'alt' #1.gpkg", DRIVERS[request.param])
