"""Progress, warnings, Cancel and worker threads.

The run's observer is kept in a context variable, so any loop can answer Cancel without arguments:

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
from dataclasses import dataclass, replace
from typing import TypeVar

T = TypeVar("T")
CHUNK = 65_536


class CancelledError(Exception):
    """The user pressed Cancel."""


class Observer:
    """Receives a run's progress and messages. This default shows warnings alone."""

    threads = os.cpu_count() or 1  # how many the run may use

    def cancelled(self) -> bool:
        """Whether the user has pressed Cancel."""
        return False

    def moved(self, fraction: float) -> None:
        """The whole run is this far along."""

    def started(self, label: str) -> None:
        """A named phase begins."""

    def finished(self, label: str, seconds: float) -> None:
        """A named phase has ended."""

    def noted(self, message: str) -> None:
        """A remark for the log, which needs no action."""

    def warned(self, message: str) -> None:
        """Something that the user should check."""
        warnings.warn(message, stacklevel=3)


@dataclass
class _Bar:
    done: float = 0.0


@dataclass
class _Span:
    """The stretch of the progress bar that the running phase owns."""

    observer: Observer
    bar: _Bar
    width: float
    used: float = 0.0

    def part(self, share: float) -> "_Span":
        """Hand over `share` of this stretch, or what is left of it."""
        share = min(share, 1.0 - self.used)
        self.used += share
        return _Span(self.observer, self.bar, self.width * share)

    def advance(self, share: float) -> None:
        gained = self.part(share).width
        self.bar.done += gained
        self.observer.moved(min(1.0, self.bar.done))


_running: ContextVar[_Span] = ContextVar("running")


def _span() -> _Span:
    return _running.get(None) or _Span(Observer(), _Bar(), 1.0)


@contextmanager
def _within(span: _Span) -> Iterator[None]:
    token = _running.set(span)
    try:
        yield
    finally:
        _running.reset(token)


@contextmanager
def watched(observer: Observer) -> Iterator[None]:
    """Within this block, this thread's progress and messages go to `observer`."""
    with _within(_Span(observer, _Bar(), 1.0)):
        yield


@contextmanager
def phase(share: float, label: str = "") -> Iterator[None]:
    """Spend `share` of the enclosing phase. A label is shown to the user, and timed."""
    checkpoint()
    span, began = _span().part(share), time.perf_counter()
    if label:
        span.observer.started(label)
    with _within(span):
        yield
    span.advance(1.0)
    if label:
        span.observer.finished(label, time.perf_counter() - began)


def checkpoint(share: float = 0.0) -> None:
    """Answer Cancel, and move the bar by `share` of the running phase."""
    span = _span()
    if span.observer.cancelled():
        raise CancelledError
    span.advance(share)  # with no share, it still shows what `Background` work has gained


def warn(message: str) -> None:
    """Warn the user, in the log and on the run's web page."""
    _span().observer.warned(message)


def note(message: str) -> None:
    """Write a line to the log that is no warning."""
    _span().observer.noted(message)


def chunks(count: int, size: int = CHUNK, share: float = 0.0) -> Iterator[slice]:
    """Slices of `size` that cover `count` rows.

    Cancel is answered after each, and together they move the bar by `share` of the running phase.
    """
    for start in range(0, count, size):
        stop = min(start + size, count)
        yield slice(start, stop)
        checkpoint(share * (stop - start) / count)


def thread_count() -> int:
    """How many threads a run may use: FEATURE_IDENTITY_THREADS, or else what its observer says."""
    return max(1, int(os.environ.get("FEATURE_IDENTITY_THREADS") or _span().observer.threads))


def _awaited(future: Future[T]) -> T:
    while not wait([future], timeout=0.1).done:
        checkpoint()
    return future.result()


class Background(Observer):
    """Work that goes on beside the run, and fills what is left of the running phase's bar.

    Only the run's own thread talks to the run's observer, so the work must not warn.
    """

    def __init__(self, work: Callable[[], None]) -> None:
        self._stopped, self.threads = False, thread_count()
        span = replace(_span().part(1.0), observer=self)

        def follow() -> None:
            with _within(span), phase(1.0):
                work()

        pool = ThreadPoolExecutor(1)
        self._future = pool.submit(follow)
        pool.shutdown(wait=False)

    def cancelled(self) -> bool:
        return self._stopped

    def finish(self) -> None:
        """Wait for the work, answering Cancel, and raise what it raised."""
        _awaited(self._future)

    def stop(self) -> None:
        """End the work at its next checkpoint."""
        self._stopped = True
        wait([self._future])


def run_cancellable(count: int, work: Callable[[], T]) -> T:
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
    """The results of `work` on each chunk, in order, computed on the run's threads.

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
