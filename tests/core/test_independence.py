"""The engine stands alone, and the rest is ready for Qt 6."""

import re


def test_the_engine_imports_neither_qt_nor_qgis_nor_gdal(checkout):
    forbidden = re.compile(r"(?m)^\s*(from|import) (qgis|osgeo|PyQt|processing|\.+(algorithms|gui))\b")
    files = list((checkout / "core").rglob("*.py"))
    assert files
    assert [file.name for file in files if forbidden.search(file.read_text())] == []


def test_qt_comes_through_qgis_with_scoped_enums(checkout):
    # Qt.AlignLeft and exec_ are gone in Qt 6; Qt.AlignmentFlag.AlignLeft works in both.
    outdated = re.compile(r"PyQt[56]|\bQt\.[A-Z]\w+\b(?![.(])|\bexec_\(")
    files = [file for folder in ("algorithms", "gui") for file in (checkout / folder).rglob("*.py")]
    assert [found for file in files for found in outdated.findall(file.read_text())] == []
