"""The engine's progress and warnings, shown through Processing's feedback."""

from typing import Any

from ...core.data.progress import Observer


class Log(Observer):
    def __init__(self, feedback: Any) -> None:
        self._feedback = feedback
        self.warnings: list[str] = []

    def cancelled(self) -> bool:
        return self._feedback.isCanceled()

    def moved(self, fraction: float) -> None:
        self._feedback.setProgress(100 * fraction)

    def started(self, label: str) -> None:
        self._feedback.setProgressText(label)

    def finished(self, label: str, seconds: float) -> None:
        if seconds >= 0.1:
            self._feedback.pushDebugInfo(f"{label}: {seconds:.1f} s")

    def warned(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self._feedback.pushWarning(message)
