"""The real dialog: fields are picked from lists, and what is picked is what runs."""

import gc
import json

import pytest
from duplicates import layer
from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsProject
from qgis.PyQt.QtWidgets import QLineEdit
from running import memory_layer, run
from tables import point


def algorithm():
    return QgsApplication.processingRegistry().createAlgorithmById("featureidentity:deduplicate")


@pytest.fixture
def panel(qgis_iface, monkeypatch):
    from processing.gui.AlgorithmDialog import AlgorithmDialog

    # Processing does without a main window, but not with half of one.
    monkeypatch.setattr("processing.gui.ParametersPanel.iface", None)

    shrines = layer(
        [point(0, 0)] * 3, title=["Wat Phra Kaew", "wat phra keaw", "Noodles"], rank=[1, 2, 3]
    )
    QgsProject.instance().addMapLayer(memory_layer(shrines))
    dialog = AlgorithmDialog(algorithm(), parent=qgis_iface.mainWindow())
    gc.collect()
    yield dialog.mainWidget()
    dialog.close()
    QgsProject.instance().clear()


def table_of(panel, name):
    return panel.wrappers[name].table


def kept(panel):
    return run("deduplicate", **panel.createProcessingParameters()).table("OUTPUT")["id"].tolist()


def test_untouched_it_asks_for_exact_copies(panel):
    values = panel.createProcessingParameters()
    assert [values[name] for name in ("AGREEMENT", "SURVIVOR", "PRESET_FIELDS")] == [None] * 3
    assert kept(panel) == [1, 2, 3]


def test_a_fuzzy_vote_and_a_survivor_picked_from_lists(panel):
    votes, survivor = table_of(panel, "AGREEMENT"), table_of(panel, "SURVIVOR")
    votes.add()
    field, _, compare, bar, _, _ = votes.rows[0].cells
    assert not field.isEditable()
    assert [field.itemText(place) for place in range(3)] == ["id", "title", "rank"]
    field.setCurrentText("title")
    compare.setCurrentText("jaro_winkler")
    assert bar.value() == 0.9
    survivor.identifier.setCurrentText("id")
    survivor.add()
    survivor.rows[0].cells[0].setCurrentText("rank")
    survivor.rows[0].cells[1].choose("desc")
    assert kept(panel) == [2, 3]


def test_a_presets_fields_are_mapped_to_the_layers(panel):
    panel.setParameters({"PRESET": 2})
    pickers = table_of(panel, "PRESET_FIELDS").pickers
    assert json.loads(panel.createProcessingParameters()["PRESET_FIELDS"]) == {}
    pickers["name"].setCurrentText("title")
    pickers["feature_id"].setCurrentText("id")
    values = panel.createProcessingParameters()
    assert json.loads(values["PRESET_FIELDS"]) == {"name": "title", "feature_id": "id"}
    panel.setParameters({"PRESET": 0})
    panel.setParameters(values)
    assert panel.createProcessingParameters()["PRESET_FIELDS"] == values["PRESET_FIELDS"]


def test_editing_a_stored_vote_keeps_what_the_table_does_not_offer(panel):
    stored = (
        "[{field: title, normalize: [fold_accents, casefold], both_blank: agrees}, {within: 5}]"
    )
    panel.setParameters({"AGREEMENT": stored})
    table_of(panel, "AGREEMENT").rows[0].cells[-1].setValue(2)
    assert json.loads(panel.createProcessingParameters()["AGREEMENT"]) == [
        {
            "field": "title",
            "normalize": ["fold_accents", "casefold"],
            "both_blank": "agrees",
            "weight": 2,
        },
        {"within": 5},
    ]


def test_a_value_that_cannot_be_shown_is_kept(panel):
    panel.setParameters({"AGREEMENT": "[{field"})
    assert panel.createProcessingParameters()["AGREEMENT"] == "[{field"


def test_a_model_keeps_its_votes_as_text(monkeypatch):
    from processing.modeler.ModelerParametersDialog import ModelerParametersDialog

    monkeypatch.setattr("processing.modeler.ModelerParametersDialog.iface", None)
    model = QgsProcessingModelAlgorithm()
    dialog = ModelerParametersDialog(algorithm(), model)
    dialog.widget.widget.wrappers["AGREEMENT"].findChild(QLineEdit).setText("street; number")
    (source,) = dialog.createAlgorithm().parameterSources()["AGREEMENT"]
    assert source.staticValue() == "street; number"
