"""One run of an algorithm: its parameters as plain values, its inputs, and its outputs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingUtils,
    QgsProperty,
    QgsSettings,
    QgsVariantUtils,
)

from ...core.data.did_you_mean import did_you_mean
from ...core.data.errors import FeatureIdentityError
from ...core.data.left_out import LEFT_OUT, LeftOut
from ...core.data.outcome import Outcome
from ...core.data.progress import Observer, checkpoint, phase, warn
from ...core.data.spreadsheet import as_written
from ...core.data.table import Table
from ...core.data.text import as_truth
from ...layers.location import Location
from ...layers.translate_text import tr
from ...styling.shading import Shading

if TYPE_CHECKING:
    from ...layers.read.columns import Box
    from .main_thread_inputs import Prepared

# The metadata of a destination that is added to, and so may exist.
ADDED_TO = {"widget_wrapper": {"dontconfirmoverwrite": True}}
_OUR_HEADINGS = ("case_id", "absorbed_id", "predecessor_id", "run_id")


@dataclass(frozen=True)
class Written:
    """A sink that was written, for whoever styles or loads it."""

    destination: str  # as QGIS opens it: a path, a layer's id, or a table's address
    location: Location
    table: Table


class Log(Observer):
    """The engine's progress and warnings, shown through Processing's feedback."""

    def __init__(self, feedback: Any, worded: Callable[[str], str], threads: int) -> None:
        self._feedback, self._worded, self.threads = feedback, worded, threads
        self.warnings: list[str] = []
        self.commit_notice = ""  # set once a register has changed, when it is too late to cancel

    def cancelled(self) -> bool:
        return self._feedback.isCanceled() and not self.commit_notice

    def moved(self, fraction: float) -> None:
        self._feedback.setProgress(100 * fraction)

    def started(self, label: str) -> None:
        self._feedback.setProgressText(self._worded(label))

    def finished(self, label: str, seconds: float) -> None:
        if seconds >= 0.1:
            self._feedback.pushDebugInfo(f"{self._worded(label)}: {seconds:.1f} s")

    def noted(self, message: str) -> None:
        self._feedback.pushInfo(self._worded(message))

    def warned(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self._feedback.pushWarning(self._worded(message))


def _allowed_threads(context: Any) -> int:
    """The lower of the limits in the dialog's settings and in Processing's options."""
    in_options = QgsSettings().value("Processing/Configuration/MAX_THREADS", 0, int)
    limits = [limit for limit in (context.maximumThreads(), in_options) if limit > 0]
    return min(limits, default=Observer.threads)


class Run:
    """What an algorithm's `work` is handed. `name` is always the name of a parameter."""

    def __init__(
        self,
        algorithm: Any,
        parameters: dict[str, Any],
        context: Any,
        feedback: Any,
        inputs: "Prepared",
    ) -> None:
        from ...layers.qgis_reprojector import QgisReprojector
        from ...layers.write.outputs import RunOutputs

        self.algorithm, self.parameters, self.context = algorithm, parameters, context
        self.feedback, self.sources = feedback, inputs.sources
        self.log = Log(feedback, algorithm.worded, _allowed_threads(context))
        self.reprojector = QgisReprojector(context.transformContext())
        self.outputs = RunOutputs(context)
        self.written: dict[str, Written] = {}
        self.destinations: dict[str, str] = {}
        self.refusal: FeatureIdentityError | None = None  # raised once the outputs are in place
        self.outcome: Outcome | None = None  # of a job, for those who style its outputs
        self.left_out: dict[str, LeftOut] = {}  # of the inputs that were not read as saved
        self.shadings: dict[str, Shading] = {}  # by output, for a map of its figures
        self.page = ""  # the HTML of a job's report, if it was made
        self._model_layers = inputs.of_model
        self._locations: dict[str, Location] = {}

    def has(self, name: str) -> bool:
        """Whether a value was given. A default is none."""
        return self._given(name) is not None

    def text(self, name: str) -> str:
        """Without spaces around it. "" where it was left empty."""
        return self._read("String", name).strip()

    def number(self, name: str) -> float | None:
        """None where it was left empty, which is not 0."""
        default = self.algorithm.parameterDefinition(name).defaultValue()
        return self._read("Double", name) if self.has(name) or _is_set(default) else None

    def flag(self, name: str) -> bool:
        """A switch, which may be given as a word such as yes or off."""
        # Qt would take the texts "no" and "off" for true.
        if not isinstance(value := self._given(name), str):
            return self._read("Boolean", name)
        if (truth := as_truth(value)) is None:
            raise FeatureIdentityError(
                "PARAMETER_INVALID", f'{name} is "{value[:80]}". Write true or false.'
            )
        return truth

    def choice(self, name: str) -> int:
        """The position of the option that was chosen."""
        return self._read("Enum", name)

    def fields(self, name: str) -> list[str]:
        """The names of the fields that were chosen."""
        return [field for field in self._read("Strings", name) if field.strip()]

    def path(self, name: str) -> Path | None:
        """An input file. None where it was left empty."""
        return Path(self._read("File", name)) if self.has(name) else None

    def crs(self, name: str) -> str | None:
        """As the engine names a CRS. None where it was left empty."""
        from ...layers.qgis_reprojector import crs_text

        value = self._given(name)
        crs = crs_text(self._read("Crs", name))
        if not crs and isinstance(value, str):
            raise FeatureIdentityError(
                "CRS_UNKNOWN", f'{name} "{value[:80]}" is no known CRS. Give a code: EPSG:25832.'
            )
        return crs or None

    def table(
        self, name: str, share: float = 0.1, within: "Box | None" = None, **sheet: Any
    ) -> Table:
        """An input layer, read in `share` of the progress bar. For the rest, see `Source.read`."""
        if name not in self.sources:
            raise FeatureIdentityError(
                "INPUT_UNREADABLE", f"{name} is missing, or QGIS cannot open it as a layer."
            )
        with phase(share, tr("Reading {input}").format(input=name)):
            table = self.sources[name].read(within, **sheet)
        self.algorithm.wording.know_fields(table.names)
        if left_out := self.sources[name].left_out(None if within else len(table)):
            self.left_out[name] = left_out
            warn(f"{name}: {left_out}")
            return replace(table, left_out=str(left_out))
        return table

    def sheet(
        self, name: str, *headings: str, share: float = 0.1, drop_labels: bool = True
    ) -> Table:
        """A table that may come from a spreadsheet. `headings` may each be its code field."""
        return self.table(name, share, headings=headings, drop_labels=drop_labels)

    def audit_table(self, name: str, *headings: str) -> Table:
        """One of our own tables, given back, perhaps by way of a spreadsheet."""
        table = self.sheet(name, *headings, *_OUR_HEADINGS, share=0.01, drop_labels=bool(headings))
        return as_written(table, self.sources[name].location.suffix)

    def wants(self, name: str) -> bool:
        """Whether this output was asked for."""
        return name in self._locations

    def location(self, name: str) -> Location:
        """Where an output that was asked for will be."""
        return self._locations[name]

    def write(self, name: str, table: Table) -> None:
        """Write a sink, unless it was skipped. It takes its place when the run succeeds."""
        if self.wants(name):
            if LEFT_OUT in self.algorithm.columns.get(name, ()):
                said = " ".join(f"{side}: {rows}" for side, rows in self.left_out.items()) or None
                table = table.extended(Table.of([LEFT_OUT], {LEFT_OUT.name: said}, len(table)))
            location = self._locations[name]
            value: Any = self.parameters.get(name)
            defined = isinstance(value, QgsProcessingOutputLayerDefinition)
            options = value.createOptions if defined else {}
            self.destinations[name] = self.outputs.write_layer(name, table, location, options)
            self.written[name] = Written(self.destinations[name], location, table)

    def write_text(self, name: str, text: str) -> None:
        """Write a file output as UTF-8, unless it was skipped."""
        if self.wants(name):
            path = Path(self._locations[name].address)
            if text.startswith("<!DOCTYPE html>"):
                text = self.algorithm.wording.page(text)
            with self.outputs.file(name, path) as draft:
                draft.write_text(text, encoding="utf-8", newline="\n")
            self.destinations[name] = str(path)

    def committed(self, sentence: str) -> None:
        """Call this straight after a change to a register, with a sentence that says what it is.

        Cancel is ignored from then on, and any later failure says that the commit stands.
        """
        self.log.commit_notice = tr("The commit stands. {}").format(sentence)
        self.feedback.pushInfo(sentence)

    @contextmanager
    def outputs_on_success(self) -> Iterator[None]:
        """Refuse unsafe destinations first. Outputs appear only if the block ends well."""
        self._check_names()
        try:
            self._claim_destinations()
            yield
            checkpoint()
            self.outputs.commit()
        finally:
            self.outputs.discard()
        self._load_on_completion()

    def _check_names(self) -> None:
        """QGIS ignores a misspelt parameter, so the run would go on without that setting.

        A script may give several of the plugin's tools one set of parameters. Another tool's
        name passes, unless it looks like short for one of this tool's, as `ID_FIELD` does.
        """
        own = [each.name() for each in self.algorithm.parameterDefinitions()]
        tools = self.algorithm.provider().algorithms() if self.algorithm.provider() else []
        for name in sorted(filter(self.has, set(self.parameters) - set(own))):
            longer = [each for each in own if each.endswith(f"_{name}") and not self.has(each)]
            is_another_tools = any(
                name == e.name() for t in tools for e in t.parameterDefinitions()
            )
            said = f'This tool has no parameter "{name[:80]}".'
            if longer or not is_another_tools:
                advice = did_you_mean(name, longer or own)
                raise FeatureIdentityError("PARAMETER_INVALID", f"{said} {advice}")
            warn(f"{said} It belongs to another tool, and was not used.")

    def _claim_destinations(self) -> None:
        for name, location in self._model_layers:
            self.outputs.protect(name, location)
        for name, source in self.sources.items():
            for location in (source.location, *source.joined):
                self.outputs.protect(name, location)
        for definition in self.algorithm.parameterDefinitions():
            name = definition.name()
            if isinstance(definition, QgsProcessingParameterFile) and (path := self.path(name)):
                self.outputs.protect(name, Location.of_file(path))
        for definition in self.algorithm.destinationParameterDefinitions():
            name, value = definition.name(), self._given(definition.name())
            if isinstance(definition, QgsProcessingParameterFeatureSink) and value is not None:
                self._locations[name] = Location.of_destination(
                    str(value), definition.description()
                )
            elif isinstance(definition, QgsProcessingParameterFileDestination) and value:
                self._locations[name] = Location.of_file(Path(self._read("FileOutput", name)))
            if name in self._locations and definition.metadata() != ADDED_TO:
                self.outputs.claim(name, self._locations[name])

    def _load_on_completion(self) -> None:
        for name, written in self.written.items():
            value = self.parameters.get(name)
            if isinstance(value, QgsProcessingOutputLayerDefinition) and value.destinationProject:
                details = QgsProcessingContext.LayerDetails(
                    value.destinationName or self.algorithm.parameterDefinition(name).description(),
                    value.destinationProject,
                    name,
                    QgsProcessingUtils.LayerHint.Vector,
                )
                self.context.addLayerToLoadOnCompletion(written.destination, details)

    def _read(self, kind: str, name: str) -> Any:
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context)

    def _given(self, name: str) -> Any:
        """The value as it was passed, with expressions evaluated. None where it is empty."""
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        return value if _is_set(value) else None


def _is_set(value: Any) -> bool:
    if isinstance(value, list):  # a dialog's untouched matrix holds one NULL
        return any(map(_is_set, value))
    if isinstance(value, str):
        return bool(value)
    return value is not None and not QgsVariantUtils.isNull(value)
