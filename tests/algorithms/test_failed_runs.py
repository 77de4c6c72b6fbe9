"""What a run that failed or was cancelled leaves in QGIS."""

import gc

import pytest
from qgis.core import QgsProcessingException
from running import Feedback, file_layer, memory_layer, run
from samples import addresses

from feature_identity.algorithms.deduplicate import Deduplicate
from feature_identity.core.data.table import Table
from feature_identity.layers.read.source import Source


def rows_and_sources_held():
    gc.collect()
    return sum(type(each) in (Table, Source) for each in gc.get_objects())


@pytest.mark.parametrize(
    ("field", "cancel_at", "message"), [("misspelt", 101, "misspelt"), (None, 50, "CANCELLED")]
)
def test_its_rows_and_open_inputs_are_freed(tmp_path, field, cancel_at, message):
    path = file_layer(addresses(), tmp_path / "in.gpkg").source()
    feedback, before = Feedback(), rows_and_sources_held()
    feedback.progressChanged.connect(lambda percent: percent > cancel_at and feedback.cancel())
    with pytest.raises(QgsProcessingException, match=message):
        run("deduplicate", feedback, INPUT=path, SURVIVOR=field)
    assert rows_and_sources_held() == before


def test_an_unexpected_fault_shows_its_traceback_and_frees_the_rows(tmp_path):
    class Faulty(Deduplicate):
        def work(self, run):
            rows = run.table("INPUT")
            return {"COUNT": len(rows) / 0}

    path = file_layer(addresses(), tmp_path / "in.gpkg").source()
    before = rows_and_sources_held()
    with pytest.raises(QgsProcessingException, match=r"(?s)in work.*ZeroDivisionError"):
        run(Faulty().create(), INPUT=path)
    assert rows_and_sources_held() == before


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("PREVIOUS_ID_FEILD", "PREVIOUS_ID_FIELD"),
        ("tolerance", "TOLERANCE"),
        ("ID_FIELD", "_FIELD"),
    ],
)
def test_a_misspelt_parameter_is_refused_where_qgis_would_ignore_it(slip, meant):
    layers = {"PREVIOUS": memory_layer(addresses()), "CURRENT": memory_layer(addresses())}
    with pytest.raises(QgsProcessingException, match=f'PARAMETER_INVALID.*"{slip}".*{meant}'):
        run("matchvintages", **layers, FROM_VINTAGE="1", TO_VINTAGE="2", **{slip: "id"})


def test_a_parameter_of_another_tool_is_passed_over():
    result = run("deduplicate", INPUT=memory_layer(addresses()), TO_VINTAGE="2024")
    assert result["INPUT_COUNT"] == len(addresses())
    assert any('"TO_VINTAGE"' in warning for warning in result.warnings)
