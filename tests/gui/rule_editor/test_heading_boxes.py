"""The real dialog of "Apply crosswalk" lists a published table's headings, and runs with them."""

import pytest
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtWidgets import QComboBox
from running import run

from feature_identity.gui.rule_editor.rule_widgets import Factories

TABLE = "Einwohner der Kreise\n\nName;Schlüssel;Bevölkerung;Fläche\nNord;01;5;1\nSüd;02;7;1\n"


@pytest.fixture
def panel(qgis_iface, monkeypatch):
    from processing.gui.AlgorithmDialog import AlgorithmDialog

    monkeypatch.setattr("processing.gui.ParametersPanel.iface", None)
    factories, registry = Factories(), QgsApplication.processingRegistry()
    algorithm = registry.createAlgorithmById("featureidentity:applycrosswalk")
    algorithm.createCustomParametersWidget()
    dialog = AlgorithmDialog(algorithm, parent=qgis_iface.mainWindow())
    yield dialog.mainWidget()
    dialog.close()
    factories.remove()
    QgsProject.instance().clear()


@pytest.mark.parametrize(("name", "encoding"), [("in.csv", "cp1252"), ("in.txt", "utf-16")])
def test_it_lists_the_headings_below_a_title(panel, tmp_path, name, encoding):
    (tmp_path / name).write_text(TABLE, encoding=encoding)
    (tmp_path / "links.csv").write_text("predecessor_id,successor_id\n01,a\n02,a\n")
    panel.setParameters({"INPUT": str(tmp_path / name), "CROSSWALK": str(tmp_path / "links.csv")})
    sums, old = (panel.findChild(QComboBox, each) for each in ("SUM_FIELDS", "FROM_FIELD"))
    assert list(map(sums.itemText, range(sums.count()))) == TABLE.splitlines()[2].split(";")
    assert list(map(old.itemText, range(old.count()))) == ["", "predecessor_id", "successor_id"]
    sums.setCheckedItems(["Fläche"])
    sums.setCheckedItems(["Bevölkerung"])
    given = panel.createProcessingParameters()
    assert (given["ID_FIELD"], given["SUM_FIELDS"]) == ("Schlüssel", ["Fläche", "Bevölkerung"])
    assert run("applycrosswalk", **given).table("OUTPUT")["Bevölkerung"].tolist() == [12]
