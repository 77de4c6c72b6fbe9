"""What every algorithm shares: how it is declared, and how a run begins and ends."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFileDestination,
)
from qgis.PyQt.QtGui import QIcon

from ...core.data.errors import FeatureIdentityError
from ...core.data.outcome import RefusedOutcomeError
from ...core.data.progress import CancelledError, watched
from ...core.data.table import Field
from ...layers.translate_text import tr
from ..provider import ICONS, unmet_needs
from .dialog_layout import fill_in, lay_out
from .run import Run
from .window_runs import PersonsFeedback, ask_again, batch_of, is_from_window
from .wording import Wording

if TYPE_CHECKING:
    from .main_thread_inputs import Prepared

__all__ = ["DUPLICATES", "REGISTER", "STATISTICS", "VINTAGES", "Algorithm", "Group", "tr"]


@dataclass(frozen=True)
class Group:
    """A group of Processing's toolbox."""

    id: str  # also the name of its icon
    title: str


DUPLICATES = Group("duplicates", tr("Duplicates"))
VINTAGES = Group("vintages", tr("Vintages"))
REGISTER = Group("register", tr("Register"))
STATISTICS = Group("statistics", tr("Statistics"))


class Algorithm(QgsProcessingAlgorithm):
    """A subclass sets the constants, declares its parameters, and does its work.

    Every start of QGIS declares every algorithm. So the engine, the readers and writers, and the
    reports are imported where they are called, and not at the top of a file.
    """

    ID: ClassVar[str]
    TITLE: ClassVar[str]
    GROUP: ClassVar[Group]
    TAGS: ClassVar[Sequence[str]]
    HELP: ClassVar[str]  # paragraphs; the first is the summary

    def __init__(self) -> None:
        super().__init__()
        self.columns: dict[str, Sequence[Field]] = {}
        self.in_window = False  # whether a person started this run, and can be asked
        self.batch = ""  # see `batch_of`
        self.wording = Wording()
        self._prepared: Prepared | None = None

    def declare(self) -> None:
        """Add the parameters and outputs, in the order in which the dialog shows them."""
        raise NotImplementedError

    def work(self, run: Run) -> dict[str, Any]:
        """Do the work, perhaps in a task. Returns the results that are no written outputs."""
        raise NotImplementedError

    def add(self, parameter: Any, help_text: str, advanced: bool = False) -> None:
        """Add any `QgsProcessingParameterDefinition`, with its help."""
        parameter.setHelp(help_text)
        if advanced:
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
        self.addParameter(parameter)

    def add_sink(
        self,
        name: str,
        title: str,
        help_text: str,
        columns: Sequence[Field] = (),
        spatial: bool = True,
        by_default: bool = True,
        optional: bool | None = None,
    ) -> None:
        """Add a layer output. `columns` are those that the plugin adds to the user's own.

        With `optional` None, every output but `OUTPUT` can be skipped. So can `OUTPUT` where
        the run may commit, since the register then holds the result.
        """
        if optional is None:
            optional = name != "OUTPUT" or self.parameterDefinition("COMMIT") is not None
        kinds = Qgis.ProcessingSourceType
        sink = QgsProcessingParameterFeatureSink(
            name,
            title,
            kinds.VectorAnyGeometry if spatial else kinds.Vector,
            optional=optional,
            createByDefault=by_default,
        )
        self.add(sink, help_text)
        self.columns[name] = columns

    def add_file(
        self, name: str, title: str, help_text: str, file_filter: str, optional: bool = True
    ) -> None:
        """Add a file output, such as a web page."""
        file = QgsProcessingParameterFileDestination(
            name, title, file_filter, optional=optional, createByDefault=not optional
        )
        self.add(file, help_text)

    def add_count(self, name: str, title: str) -> None:
        self.addOutput(QgsProcessingOutputNumber(name, title))

    def add_text(self, name: str, title: str) -> None:
        self.addOutput(QgsProcessingOutputString(name, title))

    def name(self) -> str:
        return self.ID

    def displayName(self) -> str:
        return self.TITLE

    def group(self) -> str:
        return self.GROUP.title

    def groupId(self) -> str:
        return self.GROUP.id

    def tags(self) -> list[str]:
        return list(self.TAGS)

    def shortHelpString(self) -> str:
        return self.HELP

    def shortDescription(self) -> str:
        return self.HELP.strip().partition("\n")[0]

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def svgIconPath(self) -> str:
        return str(ICONS / f"{self.GROUP.id}.svg")

    def createInstance(self) -> "Algorithm":
        return type(self)()

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.declare()
        lay_out(self)

    def createCustomParametersWidget(self, parent: Any = None) -> None:
        """Processing calls this just before it makes its own dialog."""
        fill_in(self)

    def worded(self, message: str) -> str:
        """In the window a setting is called by its label, and in a script by its name."""
        return self.wording.message(message)

    def prepareAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> bool:
        if needs := unmet_needs():
            raise QgsProcessingException(needs)
        from .main_thread_inputs import Prepared

        self.in_window, self.batch = is_from_window(context, feedback), batch_of(context)
        self.wording = Wording(self if self.in_window else None)
        self._prepared = Prepared.of(self, parameters, context, feedback)
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any]:
        # QGIS never frees an exception or its frames, so it must not come from one that holds rows.
        outcome = self._results_or_error(parameters, context, feedback)
        self.wording = Wording()  # it may hold rows
        if isinstance(outcome, str):
            raise QgsProcessingException(outcome)
        return outcome

    def _results_or_error(
        self, parameters: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any] | str:
        from .main_thread_inputs import Prepared
        from .present_outputs import present

        prepared, self._prepared = self._prepared or Prepared(), None
        run = Run(self, parameters, context, feedback, prepared)
        try:
            with watched(run.log):
                with run.outputs_on_success():
                    results = self._work_or_keep(run)
                present(run, prepared, results)
            self._log_results(results, feedback)
            if run.refusal is not None:
                raise run.refusal
        except Exception as error:
            ask_again(self.batch)
            if isinstance(feedback, PersonsFeedback):
                feedback.refusal = str(error)
            return f"{self._message(error)} {self.worded(run.log.commit_notice)}".rstrip()
        if feedback.isCanceled() and run.log.commit_notice:  # QGIS will call the task failed
            feedback.pushWarning(tr("It was too late to cancel. {}").format(run.log.commit_notice))
        return {**results, **run.destinations}

    def _work_or_keep(self, run: Run) -> dict[str, Any]:
        try:
            return self.work(run)
        except RefusedOutcomeError as refusal:
            return self.keep_refused(run, refusal)

    def keep_refused(self, run: Run, refusal: RefusedOutcomeError) -> dict[str, Any]:
        """An algorithm that has the refused result's outputs writes them. Any other just fails."""
        raise refusal

    def _log_results(self, results: dict[str, Any], feedback: Any) -> None:
        for output in self.outputDefinitions():
            if isinstance(count := results.get(output.name()), int):
                feedback.pushInfo(f"{output.description()}: {count:,}")

    def _message(self, error: Exception) -> str:
        """What the user is told. A fault of the plugin's own is shown with its traceback."""
        if isinstance(error, CancelledError):
            return tr("CANCELLED: No output was written.")
        if isinstance(error, MemoryError):
            return tr("OUT_OF_MEMORY: The input does not fit in memory. Run one region at a time.")
        if isinstance(error, FeatureIdentityError | QgsProcessingException):
            return self.worded(str(error))
        return "".join(traceback.format_exception(error))
