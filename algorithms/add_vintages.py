"""Load many deliveries into a register, which is made if there is none."""

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from ..core.vintage.settings.options import ON_OPEN_CASES, ON_RETURN
from ..core.vintage.settings.rules import PRESETS
from ..layers.location import Location
from .common import window_runs
from .common.base import REGISTER, Algorithm, tr
from .common.run import ADDED_TO, Run
from .parameters import register as shared
from .parameters import vintages as matching
from .parameters.layer_list import LayerList
from .parameters.plain import Choice, chosen_word

_CHOICES = {"PRESET": PRESETS, "ON_OPEN_CASES": ON_OPEN_CASES, "ON_RETURN": ON_RETURN}


class AddVintages(Algorithm):
    ID = "addvintages"
    TITLE = tr("Add vintages")
    GROUP = REGISTER
    TAGS = tr("history,load,import,archive,years,batch,commit,backfill").split(",")
    HELP = tr(
        "Commits many deliveries to a register in one run, and makes the register if there is "
        "none.\n"
        "Each layer's name gives its label and its place in the order: meters_2017 is the vintage "
        "2017. Nobody reviews the cases of ten years ago, so a case ends as reorganized, and a "
        "feature that comes back gets its old identifier.\n"
        "Each vintage is committed by itself. If the run stops, run it again: it skips the "
        "vintages that are in."
    )

    def declare(self) -> None:
        self.add(
            LayerList("LAYERS", tr("Deliveries"), Qgis.ProcessingSourceType.VectorAnyGeometry),
            tr(
                "In any order. Each needs a year, a date or a number in its name. In a script, a "
                "path may have a wildcard: meters/*.gpkg."
            ),
        )
        register = QgsProcessingParameterFileDestination("REGISTER", tr("Register"), shared.FILES)
        register.setMetadata(ADDED_TO)
        self.add(register, tr("A register to add to, or a GeoPackage that does not exist yet."))
        self._add_choice(
            "PRESET",
            tr("Preset"),
            tr('As in "Update register". Left empty, the settings are worked out from the layers.'),
        )
        self._add_text(
            "KEY_FIELD",
            tr("Source's code"),
            tr("Fields of every layer, separated by semicolons. Left empty, it is worked out."),
        )
        self._add_text(
            "ID_FIELD",
            tr("Identifiers to adopt"),
            tr("A field of every layer that holds lasting identifiers, if the source has those."),
        )
        self._add_choice(
            "ON_OPEN_CASES",
            tr("When cases stay open"),
            tr(
                "The default, reorganize, gives the features of a case new identifiers, linked to "
                "the old ones. Carry leaves the case to be decided later. Review stops the run."
            ),
        )
        self._add_choice(
            "ON_RETURN",
            tr("When a retired feature comes back"),
            tr("The default, reinstate, gives it its old identifier. With refuse it is new."),
        )
        self.add(
            QgsProcessingParameterFile("RULES", tr("Rules file"), optional=True),
            tr('Any other setting of "Update register", for every vintage, as a YAML file.'),
            advanced=True,
        )
        share = tr("Largest share that may be retired")
        kind = Qgis.ProcessingNumberParameterType.Double
        self.add(
            QgsProcessingParameterNumber("MAX_RETIRED_SHARE", share, kind, None, True, 0, 1),
            tr("The run stops at a delivery that would retire more, since it may be cut off."),
            advanced=True,
        )
        self.add(
            QgsProcessingParameterBoolean(
                "ALLOW_OFFSET", tr("Allow a shift between the layers"), optional=True
            ),
            tr("Go on where a delivery is shifted against the one before it."),
            advanced=True,
        )
        shared.add_allow_filter(self)
        matching.add_id_pattern(self, default=None)
        self._add_text(
            "DATASET_ID",
            tr("Data set name"),
            tr("For a new register. Left empty, it comes from the layers' names, or the file's."),
        )
        self.add_count("COMMITTED_COUNT", tr("Vintages added to the register"))
        self.add_count("SKIPPED_COUNT", tr("Vintages that it had already"))

    def _add_choice(self, name: str, title: str, help_text: str) -> None:
        self.add(Choice(name, title, _CHOICES[name], {}), help_text, advanced=True)

    def _add_text(self, name: str, title: str, help_text: str) -> None:
        self.add(QgsProcessingParameterString(name, title, optional=True), help_text, advanced=True)

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.register.deliveries import summary, telling_name
        from ..layers.gdal_connection import GdalConnection
        from ..storage.many_commits import Batch

        path = self._register = shared.new_register_path(run)
        given: dict[str, Any] = {n.lower(): chosen_word(run, n, w) for n, w in _CHOICES.items()}
        given |= {
            "current_key_field": shared.field_list(run, "KEY_FIELD"),
            "current_id_field": run.text("ID_FIELD") or None,
            "id_pattern": run.text("ID_PATTERN") or None,
            "max_retired_share": run.number("MAX_RETIRED_SHARE"),
            "allow_offset": run.flag("ALLOW_OFFSET") if run.has("ALLOW_OFFSET") else None,
        }
        settings = given, matching.rules(run), run.text("DATASET_ID"), run.flag("ALLOW_FILTER")
        batch = Batch(path, GdalConnection, run.reprojector, *settings)
        # A wildcard finds the register too, once it lies among the deliveries.
        register = Location.of_file(path)
        sources = {name: s for name, s in run.sources.items() if not register.overlaps(s.location)}
        inputs = list(sources)
        names = [telling_name(each.name, each.location.path) for each in sources.values()]
        added = 0
        for vintage in batch.add(names, lambda index: run.table(inputs[index])):
            run.feedback.pushInfo(summary(vintage))
            added += 1
        return {
            "REGISTER": str(path),
            "COMMITTED_COUNT": added,
            "SKIPPED_COUNT": len(names) - added,
        }

    def postProcessAlgorithm(self, context: Any, feedback: Any) -> dict[str, Any]:
        """The run loads no layer, so a person is shown the way to what it made."""
        if self.in_window and window_runs.offer_history:
            window_runs.offer_history(str(self._register))
        return {}
