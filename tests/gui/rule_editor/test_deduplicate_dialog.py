"""The real dialog: fields are picked from lists, and what is picked is what runs."""

import gc
import json

import pytest
from duplicates import layer
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingModelAlgorithm,
    QgsProject,
)
from qgis.gui import QgsGui, QgsProcessingGui
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject
from qgis.PyQt.QtWidgets import QComboBox, QDialogButtonBox, QToolButton, QWidget
from running import memory_layer, run
from tables import point

from feature_identity.algorithms.common.dialog_layout import TABLES
from feature_identity.gui.rule_editor.rule_tables import RuleTable
from feature_identity.gui.rule_editor.rule_widgets import Factories


def algorithm(name="deduplicate"):
    return QgsApplication.processingRegistry().createAlgorithmById(f"featureidentity:{name}")


@pytest.fixture(autouse=True)
def factories():
    registered = Factories()
    yield
    registered.remove()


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
    return panel.findChild(RuleTable, name)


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


def test_a_presets_fields_are_guessed_and_can_be_changed(panel):
    panel.setParameters({"PRESET": 2})
    guessed = json.loads(panel.createProcessingParameters()["PRESET_FIELDS"])
    assert (guessed["name"], guessed["feature_id"]) == ("title", "id")
    table_of(panel, "PRESET_FIELDS").pickers["feature_id"].setCurrentText("rank")
    values = panel.createProcessingParameters()
    assert json.loads(values["PRESET_FIELDS"]) == guessed | {"feature_id": "rank"}
    panel.setParameters({"PRESET": 0})
    panel.setParameters(values)
    assert panel.createProcessingParameters()["PRESET_FIELDS"] == values["PRESET_FIELDS"]


def test_a_script_gets_no_guess(panel):
    with pytest.raises(QgsProcessingException, match="FIELD_MISSING"):
        run("deduplicate", INPUT=panel.createProcessingParameters()["INPUT"], PRESET=2)


@pytest.mark.parametrize("name", ["deduplicate", "matchvintages", "updateregister"])
def test_at_most_eight_inputs_come_before_advanced(name):
    made = algorithm(name)
    first = [
        each.name()
        for each in made.parameterDefinitions()
        if not each.isDestination() and not each.flags() & Qgis.ProcessingParameterFlag.Advanced
    ]
    assert "PRESET" in first
    assert len(first) <= 8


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


def test_a_step_of_a_model_has_the_tables_and_keeps_their_text(monkeypatch):
    from processing.modeler.ModelerParametersDialog import ModelerParametersDialog

    monkeypatch.setattr("processing.modeler.ModelerParametersDialog.iface", None)
    model = QgsProcessingModelAlgorithm()
    dialog = ModelerParametersDialog(algorithm(), model)
    dialog.show()
    gc.collect()
    table_of(dialog, "AGREEMENT").set_value("street; number")
    assert [row.cells[0].currentText() for row in table_of(dialog, "AGREEMENT").rows] == [
        "street",
        "number",
    ]
    presets = dialog.widget.widget.wrappers["PRESET"].findChildren(QComboBox)
    next(each for each in presets if each.findText("lines") >= 0).setCurrentText("lines")
    table_of(dialog, "PRESET_FIELDS").pickers["name"].setCurrentText("title")
    sources = dialog.createAlgorithm().parameterSources()
    assert sources["AGREEMENT"][0].staticValue() == "street; number"
    assert json.loads(sources["PRESET_FIELDS"][0].staticValue())["name"] == "title"
    dialog.close()


def test_a_row_of_a_batch_opens_the_table_with_its_layers_fields(panel, monkeypatch):
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    monkeypatch.setattr("processing.gui.BatchPanel.iface", None)
    dialog = BatchAlgorithmDialog(algorithm())
    rows = dialog.mainWidget()
    column = rows.parameter_to_column
    layer_id = panel.createProcessingParameters()["INPUT"]
    rows.wrappers[0][column["INPUT"]].setParameterValue(layer_id, dialog.processingContext())
    gc.collect()
    cell = rows.tblParameters.cellWidget(1, column["AGREEMENT"])
    cell.findChild(QToolButton).click()
    cell.findChild(RuleTable).add()
    cell.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()
    assert json.loads(rows.valueForParameter(0, "AGREEMENT")) == [{"field": "id"}]
    dialog.close()


def test_a_references_fields_are_guessed_and_only_those_that_differ_are_stored(panel):
    delivery = panel.createProcessingParameters()["INPUT"]
    held = layer([point(0, 0)], id=[7], PLACE_NAME=["Wat Phra Kaew"], kind=["temple"])
    held = QgsProject.instance().addMapLayer(memory_layer(held)).id()
    panel.setParameters({"INPUT": delivery, "AGREEMENT": "title", "SURVIVOR": "id"})
    assert panel.createProcessingParameters()["REFERENCE_FIELDS"] is None
    panel.setParameters({"REFERENCE": held})
    assert list(table_of(panel, "REFERENCE_FIELDS").pickers) == ["title", "id"]
    assert panel.createProcessingParameters()["REFERENCE_FIELDS"] == '{"title": "PLACE_NAME"}'
    assert kept(panel) == [2, 3]

    table_of(panel, "REFERENCE_FIELDS").pickers["title"].setCurrentText("kind")
    table_of(panel, "AGREEMENT").set_value("title; rank")
    stored = json.loads(panel.createProcessingParameters()["REFERENCE_FIELDS"])
    assert stored == {"title": "kind", "rank": ""}
    panel.setParameters({"REFERENCE": None})
    assert panel.createProcessingParameters()["REFERENCE_FIELDS"] is None


def test_synonyms_and_a_ranking_are_typed_into_their_tables(panel):
    synonyms, votes = table_of(panel, "SYNONYMS"), table_of(panel, "AGREEMENT")
    synonyms.add()
    assert panel.createProcessingParameters()["SYNONYMS"] is None
    synonyms.rows[0].cells[1].setText('Kaew, keaw, "a, b"')
    stored = json.loads(panel.createProcessingParameters()["SYNONYMS"])
    assert stored == {"synonyms": [["Kaew", "keaw", "a, b"]]}
    votes.set_value("title")
    votes.rows[0].cells[1].setCurrentText("synonyms")
    assert kept(panel) in ([1, 3], [2, 3])

    survivor = table_of(panel, "SURVIVOR")
    for best in (1, 2):
        survivor.set_value("area; id")
        prefer, order, ranking = survivor.rows[0].cells
        assert (prefer.currentText(), order.value()) == ("(area)", "desc")
        prefer.setCurrentText("rank")
        order.setCurrentText("these values")
        ranking.setText(f"{best}, 3")
        assert kept(panel) == [best, 3]


@pytest.mark.parametrize("name", ["rule", "deduplicate_then_match", "yearly_update"])
def test_the_steps_of_a_released_model_open_and_keep_their_values(name, checkout, monkeypatch):
    from processing.modeler.ModelerParametersDialog import ModelerParametersDialog

    def values(step):
        sources = step.parameterSources().items()
        return {key: (each[0].source(), each[0].staticValue()) for key, each in sources}

    monkeypatch.setattr("processing.modeler.ModelerParametersDialog.iface", None)
    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(checkout / "tests" / "fixtures" / "d94af19" / f"{name}.model3"))
    for step_id, step in model.childAlgorithms().items():
        dialog = ModelerParametersDialog(step.algorithm().create(), model, step_id)
        dialog.show()
        saved = values(dialog.createAlgorithm())
        assert {key: saved[key] for key in values(step)} == values(step)
        assert not any(saved[key][1] for key in TABLES if key in saved.keys() - values(step).keys())
        dialog.close()


def test_a_batch_cell_outlives_the_garbage_collection_of_its_dialog():
    """The collector empties a function before it frees the dialog, so none may run at that time."""
    kind, made = QgsProcessingGui.WidgetType.Batch, algorithm()
    gc.collect()
    gc.disable()
    for _ in range(3):
        wrapper = QgsGui.processingGuiRegistry().createParameterWidgetWrapper(
            made.parameterDefinition("AGREEMENT"), kind
        )
        cell = wrapper.createWrappedWidget(QgsProcessingContext())
        garbage = [dialog := QWidget()]
        garbage.append(garbage)
        cell.setParent(dialog)
        wrapper.setParent(dialog)
        # PyQGIS gives the cell a later Python object, which the collector reaches last.
        sip.transferto(cell, None)
        address, ended = sip.unwrapinstance(cell), QObject(cell)
        sip.setdeleted(cell)
        sip.transferto(sip.wrapinstance(address, QWidget), dialog)
        del wrapper, cell, dialog, garbage
        gc.collect()
    gc.enable()
    assert sip.isdeleted(ended)
