"""The real dialog of "Match vintages": the own fields that it offers, and its switches."""

import json

import pytest
from matching import strips
from qgis.core import QgsApplication, QgsProject
from running import TEMPORARY, memory_layer, run
from tables import table

from feature_identity.gui.rule_editor.own_fields_box import OwnFieldsBox
from feature_identity.gui.rule_editor.rule_widgets import Factories
from feature_identity.gui.rule_editor.switch_box import SwitchBox


@pytest.fixture
def panel(qgis_iface, monkeypatch):
    from processing.gui.AlgorithmDialog import AlgorithmDialog

    monkeypatch.setattr("processing.gui.ParametersPanel.iface", None)
    factories = Factories()
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(
        "featureidentity:matchvintages"
    )
    algorithm.createCustomParametersWidget()
    dialog = AlgorithmDialog(algorithm, parent=qgis_iface.mainWindow())
    yield dialog.mainWidget()
    dialog.close()
    factories.remove()
    QgsProject.instance().clear()


def added(**fields):
    layer = memory_layer(table(strips(0, 10), **{name: [value] for name, value in fields.items()}))
    return QgsProject.instance().addMapLayer(layer).id()


def test_it_offers_what_only_the_previous_layer_has_and_runs_what_is_ticked(panel):
    ours = {"stable_id": "a", "event": "retained", "case_id": None}
    previous = added(use="shop", notes="damp", seen="May", fee=1, **ours)
    given = {"PREVIOUS": previous, "CURRENT": added(USE="shop", rate=2)}
    panel.setParameters(given | {"FROM_VINTAGE": "1", "TO_VINTAGE": "2"})
    box = panel.findChild(OwnFieldsBox)
    assert [box.itemText(n) for n in range(box.count())] == ["notes", "seen", "fee"]
    assert box.defaultText() == "None. Left behind: notes, seen, fee"
    assert panel.createProcessingParameters()["KEEP_FIELDS"] is None

    box.setCheckedItems(["notes"])
    panel.setParameters({"RENAMED_FIELDS": ["fee", "rate"]})
    found = run("matchvintages", **panel.createProcessingParameters())
    assert found.table("OUTPUT")["notes"].tolist() == ["damp"]
    assert found.table("VALUE_CHANGES")["field"].tolist() == ["rate"]

    panel.setParameters({"PREVIOUS": added(use="shop", other="x")})
    assert panel.createProcessingParameters()["KEEP_FIELDS"] is None


@pytest.mark.parametrize(("choice", "in_effect"), [("[Not set]", True), ("No", False)])
def test_only_a_switch_that_was_set_overrules_the_file(panel, tmp_path, choice, in_effect):
    rules = tmp_path / "rules.yaml"
    rules.write_text("remove_offset: true")
    layer = QgsProject.instance().addMapLayer(memory_layer(table(strips(0, 10)))).id()
    labels = {"FROM_VINTAGE": "1", "TO_VINTAGE": "2"}
    panel.setParameters({"PREVIOUS": layer, "CURRENT": layer, "RULES": str(rules), **labels})
    panel.findChild(SwitchBox, "REMOVE_OFFSET").setCurrentText(choice)
    found = run("matchvintages", **panel.createProcessingParameters() | {"REPORT": TEMPORARY})
    (report,) = found.table("REPORT").rows()
    assert json.loads(report["parameters"])["REMOVE_OFFSET"] is in_effect
