"""Progress, warnings, Cancel and worker threads.

The run's observer is ambient, so that any loop can answer Cancel without being handed anything:

    with watched(observer):
        with phase(0.3, "Comparing pairs"):
            for rows in chunks(count, share=1.0):
                ...
"""

import os
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
CHUNK = 65_536


class CancelledError(Exception):
    """The user pressed Cancel."""


class Observer:
    """Whoever follows a run. This one ignores all but warnings."""

    def cancelled(self) -> bool:
        return False

    def moved(self, fraction: float) -> None:
        """The whole run is this far along."""

    def started(self, label: str) -> None:
        """A named phase begins."""

    def finished(self, label: str, seconds: float) -> None:
        """A named phase has ended."""

    def warned(self, message: str) -> None:
        warnings.warn(message, stacklevel=3)


@dataclass
class _Span:
    """The stretch of the progress bar that the running phase owns."""

    observer: Observer
    start: float
    width: float
    used: float = 0.0

    def advance(self, share: float) -> None:
        self.used = min(1.0, self.used + share)
        self.observer.moved(self.start + self.width * self.used)


_running: ContextVar[_Span] = ContextVar("running")


def _span() -> _Span:
    return _running.get(None) or _Span(Observer(), 0.0, 1.0)


@contextmanager
def _within(span: _Span) -> Iterator[None]:
    token = _running.set(span)
    try:
        yield
    finally:
        _running.reset(token)


@contextmanager
def watched(observer: Observer) -> Iterator[None]:
    with _within(_Span(observer, 0.0, 1.0)):
        yield


@contextmanager
def phase(share: float, label: str = "") -> Iterator[None]:
    """Spend `share` of the enclosing phase. A label is shown to the user, and timed."""
    checkpoint()
    outer = _span()
    share = min(share, 1.0 - outer.used)
    began = time.perf_counter()
    if label:
        outer.observer.started(label)
    with _within(
        _Span(outer.observer, outer.start + outer.width * outer.used, outer.width * share)
    ):
        yield
    outer.advance(share)
    if label:
        outer.observer.finished(label, time.perf_counter() - began)


def checkpoint(share: float = 0.0) -> None:
    """Answer Cancel, and move the bar by `share` of the running phase."""
    span = _span()
    if span.observer.cancelled():
        raise CancelledError
    if share:
        span.advance(share)


def warn(message: str) -> None:
    _span().observer.warned(message)


def chunks(count: int, size: int = CHUNK, share: float = 0.0) -> Iterator[slice]:
    """Slices that cover `count` rows, with a checkpoint after each."""
    for start in range(0, count, size):
        stop = min(start + size, count)
        yield slice(start, stop)
        checkpoint(share * (stop - start) / count)


def thread_count() -> int:
    return max(1, int(os.environ.get("FEATURE_IDENTITY_THREADS") or os.cpu_count() or 1))


def _awaited(future: Future[T]) -> T:
    while not wait([future], timeout=0.1).done:
        checkpoint()
    return future.result()


def attended(count: int, work: Callable[[], T]) -> T:
    """One long call on `count` rows, such as a sort. Cancel is answered while it runs."""
    if count < 16 * CHUNK:
        return work()
    pool = ThreadPoolExecutor(1)
    try:
        return _awaited(pool.submit(work))
    finally:
        pool.shutdown(wait=False)


def in_parallel(
    work: Callable[[slice], T], count: int, size: int = CHUNK, share: float = 0.0
) -> Iterator[T]:
    """The results of `work` on each chunk, in order, computed on all cores.

    `work` has no observer, and must not share a prepared geometry with another chunk.
    """
    if count <= size or thread_count() == 1:
        yield from map(work, chunks(count, size, share))
        return
    pending: deque[Future[T]] = deque()
    pool = ThreadPoolExecutor(thread_count())
    try:
        for rows in chunks(count, size, share):
            pending.append(pool.submit(work, rows))
            if len(pending) > thread_count():
                yield _awaited(pending.popleft())
        while pending:
            yield _awaited(pending.popleft())
    finally:
        pool.shutdown(cancel_futures=True)
