import pytest
from register_files import DRIVERS, RegisterFile


@pytest.fixture(params=DRIVERS)
def register(request, tmp_path, warnings_given):
    """A register that does not exist yet, on each connection that can be had here."""
    return RegisterFile(tmp_path / "Flurstücke 'alt' #1.gpkg", DRIVERS[request.param])


@pytest.fixture
def one_register(tmp_path, warnings_given):
    """The same on one connection only, for the rules of history: GDAL's where there is QGIS."""
    return RegisterFile(tmp_path / "register.gpkg", list(DRIVERS.values())[-1])
