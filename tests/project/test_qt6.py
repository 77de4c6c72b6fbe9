"""What Qt 6 dropped, or QGIS may drop, is not used. No QGIS 4 can be installed here yet."""

import ast
import enum
import importlib
import re

from feature_identity.tools import package


def unscoped_enums(code):
    """`Qt.AlignLeft` is gone in Qt 6; `Qt.AlignmentFlag.AlignLeft` works in both."""
    nodes = list(ast.walk(ast.parse(code)))
    imported = {
        alias.asname or alias.name: getattr(importlib.import_module(node.module), alias.name)
        for node in nodes
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("qgis.")
        for alias in node.names
    }
    used = [n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)]
    values = {
        ast.unparse(n): getattr(imported[n.value.id], n.attr)
        for n in used
        if isinstance(imported.get(n.value.id), type)
    }
    return [n for n, v in values.items() if isinstance(v, int | enum.Enum) and type(v) is not int]


def test_the_check_finds_an_unscoped_enum():
    code = "from qgis.PyQt.QtCore import Qt\nQt.AlignLeft, Qt.AlignmentFlag.AlignLeft, Qt.Key"
    assert unscoped_enums(code) == ["Qt.AlignLeft"]


def test_qt_comes_through_qgis_with_scoped_enums(checkout):
    files = [(checkout / path).read_text() for path in package.shipped() if path.suffix == ".py"]
    assert [name for code in files for name in unscoped_enums(code)] == []
    assert re.findall(r"PyQt[56]|\bexec_\(|\bQRegExp\b|\bQVariant\.", "".join(files)) == []


def unstable_names(code):
    """The classes that QGIS says are no part of its stable API, and Processing's own modules."""
    return [
        alias.name
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.ImportFrom) and not node.level
        for alias in node.names
        if node.module.startswith("processing.")
        or (
            node.module in ("qgis.core", "qgis.gui")
            and re.search(
                r"not\s+(considered|part\s+of)[\w\s]*(stable|public)\s+API",
                getattr(importlib.import_module(node.module), alias.name).__doc__ or "",
            )
        )
    ]


def test_the_check_finds_the_class_that_qgis_4_renamed():
    code = "from qgis.gui import QgsGui, QgsProcessingAlgorithmDialogBase"
    assert unstable_names(code) == ["QgsProcessingAlgorithmDialogBase"]


def test_only_the_stable_api_of_qgis_is_imported(checkout):
    files = [(checkout / path).read_text() for path in package.shipped() if path.suffix == ".py"]
    assert [name for code in files for name in unstable_names(code)] == []
