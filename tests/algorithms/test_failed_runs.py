"""What a run that failed or was cancelled leaves in QGIS."""

import gc

import pytest
from qgis.core import QgsProcessingException
from running import Feedback, file_layer, run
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
