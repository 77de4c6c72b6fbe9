"""How the algorithms' dialogs are laid out and filled in. No script's result depends on it."""

from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProcessingParameterField, QgsProject, QgsSettings
from qgis.PyQt.QtCore import QStandardPaths

LAST_REGISTER = "feature_identity/register"
# The parameters that `gui/rule_editor` has a table for. Without it they are plain text.
TABLES = ("AGREEMENT", "MATCH_FIELDS", "SURVIVOR", "PRESET_FIELDS", "REFERENCE_FIELDS", "SYNONYMS")
# Its other widgets: the label of a new vintage, one of a register's vintages, a field of codes, the
# fields that only the previous layer has, a table's headings, and a switch that can be left empty.
LABEL, VINTAGE, CODE, OWN_FIELDS, HEADINGS, SWITCH = BOXES = (
    "LABEL",
    "VINTAGE",
    "CODE",
    "OWN_FIELDS",
    "HEADINGS",
    "SWITCH",
)
SWITCHES = ("ALLOW_OFFSET", "REMOVE_OFFSET", "CODE_CONTINUES")  # a rules file can set these too
LABELLED = {"FROM_VINTAGE": "PREVIOUS", "TO_VINTAGE": "CURRENT", "VINTAGE": "INPUT"}
_CURRENT = ("CURRENT", "TO_VINTAGE", "PRESET")
# By algorithm, the inputs that are not under "Advanced".
_FIRST = {
    "deduplicate": (
        *("INPUT", "PRESET", "PRESET_FIELDS", "LANGUAGE"),
        *("RADIUS", "AGREEMENT", "REFERENCE", "REFERENCE_FIELDS"),
    ),
    "matchvintages": ("PREVIOUS", "FROM_VINTAGE", "PREVIOUS_ID_FIELD", *_CURRENT, "KEEP_FIELDS"),
    "rekeytable": ("INPUT", "ID_FIELD", "CROSSWALK", "ON_SPLIT"),
    "updateregister": ("REGISTER", *_CURRENT, "CURRENT_ID_FIELD", "DECISIONS", "COMMIT"),
}


def widget_type(name: str) -> str:
    """What the widget factory for one of the `TABLES` or `BOXES` is registered as."""
    return f"feature_identity_{name.lower()}"


def lay_out(algorithm: Any) -> None:
    """Once its parameters are declared: name their widgets, and move most under "Advanced"."""
    first, advanced = _FIRST.get(algorithm.name()), Qgis.ProcessingParameterFlag.Advanced
    for parameter in algorithm.parameterDefinitions():
        if (name := parameter.name()) in TABLES:
            _show_as(name, parameter)
        elif name in LABELLED and algorithm.parameterDefinition(LABELLED[name]):
            _show_as(LABEL, parameter)
        elif name in LABELLED and algorithm.parameterDefinition("REGISTER"):
            _show_as(VINTAGE, parameter)
        elif name in SWITCHES:
            _show_as(SWITCH, parameter)
        if first and not parameter.isDestination():
            flags = parameter.flags() | advanced
            parameter.setFlags(flags ^ advanced if name in first else flags)


def _show_as(widget: str, parameter: Any) -> None:
    parameter.setMetadata({"widget_wrapper": {"widget_type": widget_type(widget)}})


def fill_in(algorithm: Any) -> None:
    """Set what a dialog starts with. Main thread only."""
    from .first_layers import first_layers

    for name, layer in first_layers(algorithm).items():
        algorithm.parameterDefinition(name).setGuiDefaultValueOverride(layer.id())
    for parameter in algorithm.parameterDefinitions():
        is_required = not parameter.flags() & Qgis.ProcessingParameterFlag.Optional
        is_field = isinstance(parameter, QgsProcessingParameterField)
        if is_required and is_field and not parameter.allowMultiple():
            _show_as(CODE, parameter)  # QGIS's own box would open on the first field
        elif parameter.name() == "KEEP_FIELDS":
            _show_as(OWN_FIELDS, parameter)
        elif is_field and _is_table(algorithm, parameter.parentLayerParameterName()):
            _show_as(HEADINGS, parameter)  # QGIS's own box would list the cells of a title
    if (numbered := algorithm.parameterDefinition("PREVIOUS_OUTPUT")) is not None:
        numbered.setCreateByDefault(True)  # the crosswalk may refer to numbers that only it has
    if (register := algorithm.parameterDefinition("REGISTER")) is not None:
        _offer_register(register)


def _is_table(algorithm: Any, name: str) -> bool:
    """Whether an input may be a table as an office publishes it."""
    takes_any = Qgis.ProcessingSourceType.Vector in algorithm.parameterDefinition(name).dataTypes()
    return takes_any and name in ("INPUT", "CROSSWALK")


def _offer_register(register: Any) -> None:
    last = Path(QgsSettings().value(LAST_REGISTER, ""))
    if register.isDestination():
        documents = QStandardPaths.writableLocation(
            QStandardPaths.StandardLocation.DocumentsLocation
        )
        folders = [QgsProject.instance().homePath(), last.is_file() and last.parent, documents]
        folder = next((Path(each) for each in folders if each and Path(each).is_dir()), Path.home())
        paths = (folder / ("register.gpkg" if n == 1 else f"register_{n}.gpkg") for n in count(1))
        register.setGuiDefaultValueOverride(str(next(each for each in paths if not each.exists())))
    elif last.is_file():
        register.setGuiDefaultValueOverride(str(last))
