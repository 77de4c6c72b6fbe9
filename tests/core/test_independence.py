"""The engine stands alone."""

import re


def test_the_engine_imports_neither_qt_nor_qgis_nor_gdal(checkout):
    forbidden = re.compile(
        r"(?m)^\s*(from|import) (qgis|osgeo|PyQt|processing|\.+(algorithms|gui))\b"
    )
    files = list((checkout / "core").rglob("*.py"))
    assert files
    assert [file.name for file in files if forbidden.search(file.read_text())] == []
