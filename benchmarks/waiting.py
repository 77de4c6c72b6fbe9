"""How long the largest runs keep a person waiting, as background tasks beside an event loop."""

import os
import tempfile
import time
from collections.abc import Iterable
from itertools import pairwise

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtCore import QEventLoop, QTimer

from feature_identity.algorithms.provider import Provider
from feature_identity.benchmarks import speed

CANCEL_AT = (20, 50, 80)  # per cent


class Watch(QgsProcessingFeedback):
    """The moments at which things happened during one run."""

    def __init__(self, cancel_at: float) -> None:
        super().__init__(False)
        self._cancel_at = cancel_at
        self.polls: list[float] = []
        self.ticks: list[float] = []
        self.moves: dict[float, float] = {}
        self.pressed = self.ended = 0.0

    def isCanceled(self) -> bool:
        self.polls.append(time.perf_counter())
        return super().isCanceled()

    def tick(self) -> None:
        self.ticks.append(time.perf_counter())
        self.moves.setdefault(self.progress(), self.ticks[-1])
        if self.progress() >= self._cancel_at and not self.pressed:
            self.pressed = self.ticks[-1]
            self.cancel()


def watched(work: speed.Work, cancel_at: float = 101) -> Watch:
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(work.algorithm)
    context, watch, loop, timer = QgsProcessingContext(), Watch(cancel_at), QEventLoop(), QTimer()
    task = QgsProcessingAlgRunnerTask(algorithm, work.parameters, context, watch)
    task.executed.connect(lambda succeeded, _: loop.exit(int(succeeded)))
    timer.timeout.connect(watch.tick)
    timer.start(20)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        QgsApplication.taskManager().addTask(task)
        if not loop.exec() and not watch.pressed:
            raise SystemExit(watch.textLog())
        watch.ended = time.perf_counter()
        os.chdir(speed.FOLDER)
    timer.stop()
    return watch


def _longest_gap(moments: Iterable[float]) -> float:
    return max(later - earlier for earlier, later in pairwise(moments))


if __name__ == "__main__":
    works = {
        "10,000,000 points": speed.deduplication(10_000_000),
        "2,000,000 parcels": speed.match(2_000_000),
    }
    application = QgsApplication([], False)
    application.initQgis()
    application.processingRegistry().addProvider(provider := Provider())
    print(
        "| Work | Bar still | Events wait | Cancel unheard | Cancel takes |",
        "|---" * 5 + "|",
        sep="\n",
    )
    for title, work in works.items():
        whole = watched(work)
        gaps = map(_longest_gap, [whole.moves.values(), whole.ticks, whole.polls])
        cancels = max(run.ended - run.pressed for run in (watched(work, at) for at in CANCEL_AT))
        print(f"| {title} |", *(f"{seconds:.1f} |" for seconds in (*gaps, cancels)), flush=True)
    application.exitQgis()
