"""A run keeps to Processing's limits on threads."""

import threading

import pytest
from qgis.core import QgsProcessingContext, QgsSettings
from running import Feedback

from feature_identity.algorithms.common.base import Algorithm
from feature_identity.core.data.progress import in_parallel, thread_count

OPTION = "Processing/Configuration/MAX_THREADS"


class CountThreads(Algorithm):
    ID = TITLE = HELP = "countthreads"

    def declare(self):
        pass

    def work(self, run):
        used = set(in_parallel(lambda _: threading.get_ident(), 50, size=1))
        return {"ALLOWED": thread_count(), "OTHERS": bool(used - {threading.get_ident()})}


@pytest.mark.parametrize(
    ("in_dialog", "in_options", "allowed"), [(1, None, 1), (8, 1, 1), (3, 5, 3), (3, None, 3)]
)
def test_the_lower_limit_holds(monkeypatch, request, in_dialog, in_options, allowed):
    monkeypatch.delenv("FEATURE_IDENTITY_THREADS", raising=False)
    request.addfinalizer(lambda: QgsSettings().remove(OPTION))
    if in_options:
        QgsSettings().setValue(OPTION, in_options)
    context = QgsProcessingContext()
    context.setMaximumThreads(in_dialog)
    results, _ = CountThreads().create().run({}, context, Feedback(), {}, False)
    assert results == {"ALLOWED": allowed, "OTHERS": allowed > 1}
