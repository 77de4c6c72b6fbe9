"""What a run does only when a person started it in the window: it uses labels, and may ask."""

import inspect
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...core.data.arrays import Mask
from ...core.data.outcome import Outcome
from ...core.data.progress import CancelledError, checkpoint, warn
from ...core.data.table import Table
from ...core.vintage.event_names import AMBIGUOUS, REINSTATED
from ...layers.translate_text import tr

if TYPE_CHECKING:
    from .run import Run

# QGIS's classes for a dialog and a batch, and the plugin's own in `gui/background_run.py`.
_FEEDBACKS = (
    "QgsProcessingAlgorithmDialogFeedback",
    "QgsProcessingBatchFeedback",
    "WindowFeedback",
)
MOST_SHOWN = 1000

# Set once the plugin has a window. It is given a question, its details, and a test of whether
# the run was cancelled. It returns the answer, and may be called from a task.
ask: Callable[[str, str, Callable[[], bool]], bool] | None = None


def is_from_window(context: Any) -> bool:
    """True for a dialog, a batch, the review panel, and a model that one of these runs.

    False for every script, even one that runs in the console or has a dialog of its own.
    """
    if any(frame.function == "processAlgorithm" for frame in inspect.stack(0)):
        return False
    feedback = context.feedback()
    return feedback is not None and any(map(feedback.inherits, _FEEDBACKS))


def labels_of(algorithm: Any) -> dict[str, str]:
    """Each parameter's label by its name, less any remark in brackets."""
    found = {each.name(): each.description() for each in algorithm.parameterDefinitions()}
    found.pop("CRS", None)  # messages also use it as a plain word
    return {name: label.partition(" (")[0] for name, label in found.items()}


def with_labels(message: str, labels: dict[str, str]) -> str:
    """The message with labels for the names of parameters. Quoted text and paths stay."""
    return re.sub(
        r'"[^"]*"|(?<![\w/\\.-])[A-Z_]+(?![\w/\\-]|\.\w)',
        lambda word: f"“{labels[word[0]]}”" if word[0] in labels else word[0],
        message,
    )


def confirm_partial_start(run: "Run", rows: int) -> None:
    """Raises `CancelledError` if a person does not want a register of only part of a layer."""
    question = tr("Start the register with these {:,} features?").format(rows)
    if (parts := _parts_left_out(run)) and not _agrees(run, "\n\n".join([*parts, question]), ""):
        raise CancelledError


def may_commit(run: "Run", proposed: Outcome) -> bool:
    """Show a person what the commit would retire and mint, and wait. A script always may."""
    if not run.algorithm.in_window:
        return True
    lasting, changes = _identifiers(proposed["CROSSWALK"])
    counts = [tr("Identifiers that live on: {:,}").format(lasting)]
    counts += [f"{title}: {len(names):,}" for title, names in changes.items()]
    if cases := proposed.counts["REVIEW_COUNT"]:
        counts.append(tr("Cases that nobody has decided: {:,}").format(cases))
    question = tr("Commit the vintage {} to the register?").format(run.text("TO_VINTAGE"))
    details = (
        "\n".join([f"{title}:", *names[:MOST_SHOWN], "…" if names[MOST_SHOWN:] else ""])
        for title, names in changes.items()
        if names
    )
    paragraphs = [*_parts_left_out(run), question, "\n".join(counts)]
    if _agrees(run, "\n\n".join(paragraphs), "\n".join(details)):
        return True
    # In a model, the steps after this one would take the commit for made.
    if run.context.expressionContext().hasVariable("model_name"):
        raise CancelledError
    warn(tr("Nothing was committed, as you asked. The outputs show what a commit would do."))
    return False


def _identifiers(crosswalk: Table) -> tuple[int, dict[str, list[str]]]:
    """How many live on, and by title those that end or begin, each with its key."""
    events = crosswalk["event"].text.values()

    def keys(end: str, rows: Mask) -> dict[str, str]:
        columns = (crosswalk[f"{end}_{name}"].text.values(rows) for name in ("id", "key"))
        return {identifier: key for identifier, key in zip(*columns, strict=True) if identifier}

    usual = (events != AMBIGUOUS) & (events != REINSTATED)
    old, new = keys("predecessor", usual), keys("successor", usual)
    changes = {tr("To be retired"): (old, new), tr("To be minted"): (new, old)}
    if returning := keys("successor", events == REINSTATED):
        changes[tr("To be reinstated")] = (returning, {})
    return len(old.keys() & new.keys()), {
        title: sorted(f"{name}  {key}".rstrip() for name, key in own.items() if name not in other)
        for title, (own, other) in changes.items()
    }


def _agrees(run: "Run", question: str, details: str) -> bool:
    answer = not run.algorithm.in_window or ask is None or ask(question, details, run.log.cancelled)
    checkpoint()
    return answer


def _parts_left_out(run: "Run") -> list[str]:
    return [str(rows) for rows in run.left_out.values()]
