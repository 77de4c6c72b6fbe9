"""Telling whether a person started a run in the window, and asking them before a commit."""

import inspect
import uuid
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any

from qgis.core import QgsApplication, QgsProcessingBatchFeedback, QgsProcessingFeedback
from qgis.PyQt.QtCore import QThread

from ...core.data.arrays import Mask
from ...core.data.outcome import Outcome
from ...core.data.progress import CancelledError, checkpoint, warn
from ...core.data.table import Table
from ...core.vintage.event_names import AMBIGUOUS, REINSTATED
from ...layers.translate_text import tr

if TYPE_CHECKING:
    from .run import Run

MOST_SHOWN = 1000
Reply = Enum("Reply", "YES YES_TO_ALL NO NO_TO_ALL")

# Set while the plugin has a window. It is given a question, its details, whether the run is a row
# of a batch, and a test of whether the run was cancelled. It may be called from a task.
ask: Callable[[str, str, bool, Callable[[], bool]], Reply] | None = None
# Also set while there is a window. It is given the path of a register that a person has filled.
offer_history: Callable[[str], None] | None = None
_for_all: dict[str, Reply] = {}  # by batch, the reply that stands for its remaining rows


class PersonsFeedback(QgsProcessingFeedback):
    """The feedback of a run that a person started from one of the plugin's own buttons."""

    refusal = ""  # why the run failed, before it was reworded for the window


def is_from_window(context: Any, feedback: Any) -> bool:
    """True for a dialog, a batch, the review panel, and a model that one of these runs.

    QGIS does not say who started a run. So in the window a run counts as a person's, and asks
    before it commits, unless something shows that a script started it.
    """
    if any(map(_is_in_script, inspect.stack(0)[1:])):
        return False
    feedback = context.feedback() or feedback  # a model gives each step a feedback of its own
    if isinstance(feedback, PersonsFeedback):
        return True
    is_scripts_own = not type(feedback).__module__.startswith(("qgis.", "processing."))
    is_on_main_thread = QThread.currentThread() == QgsApplication.instance().thread()
    return ask is not None and is_on_main_thread and not is_scripts_own


def _is_in_script(call: inspect.FrameInfo) -> bool:
    is_processings = call.frame.f_globals.get("__name__", "").startswith("processing")
    return call.function == "processAlgorithm" or (
        is_processings and call.function in ("run", "runAndLoadResults")
    )


def batch_of(context: Any) -> str:
    """A name that all rows of one batch share, or "" outside a batch. Main thread only."""
    feedback = context.feedback()
    if feedback is None or not feedback.inherits(QgsProcessingBatchFeedback.__name__):
        return ""
    if not feedback.objectName():
        feedback.setObjectName(uuid.uuid4().hex)
    return feedback.objectName()


def ask_again(batch: str) -> None:
    """After a row has failed, "Yes to All" would commit the next vintage with one left out."""
    if _for_all.get(batch) is Reply.YES_TO_ALL:
        del _for_all[batch]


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
    batch = run.algorithm.batch
    if not run.algorithm.in_window or ask is None:
        reply = Reply.YES
    else:
        reply = _for_all.get(batch) or ask(question, details, bool(batch), run.log.cancelled)
    if reply in (Reply.YES_TO_ALL, Reply.NO_TO_ALL):
        _for_all[batch] = reply
    checkpoint()
    return reply in (Reply.YES, Reply.YES_TO_ALL)


def _parts_left_out(run: "Run") -> list[str]:
    return [str(rows) for rows in run.left_out.values()]
