"""Start a register from a first vintage."""

from typing import Any

from qgis.core import QgsProcessingParameterString

from ..core.data.progress import phase
from ..core.vintage.outputs.columns import STABLE_ID
from ..core.vintage.settings.options import DEFAULT_PATTERN
from .common.base import REGISTER, Algorithm, tr
from .common.run import Run
from .common.window_runs import confirm_partial_start
from .parameters import register as shared
from .parameters import vintages as matching
from .parameters.plain import add_field, add_layer, add_string


class CreateRegister(Algorithm):
    ID = "createregister"
    TITLE = tr("Create register")
    GROUP = REGISTER
    TAGS = tr("identifier,stable,persistent,history,vintage,start,geopackage").split(",")
    HELP = tr(
        "Starts a register: one GeoPackage that holds a layer's whole history, and makes sure "
        "that no identifier is ever reissued.\n"
        "The first vintage keeps the identifiers that it has, or gets new ones. Later vintages are "
        'added with "Update register". QGIS opens the file without this plugin.\n'
        "An existing file is never replaced. The register is the only copy of the history, so give "
        "it a lasting place, and back it up."
    )

    def declare(self) -> None:
        add_layer(
            self, "INPUT", tr("First vintage"), tr("Points, lines or polygons, without duplicates.")
        )
        add_string(
            self,
            "VINTAGE",
            tr("Label of the vintage (such as its year)"),
            tr("Such as its year. It goes into new identifiers, and cannot be changed later."),
        )
        add_field(
            self,
            "ID_FIELD",
            tr("Identifiers to adopt"),
            tr(
                "A field that is unique and never blank. Later deliveries that have it are matched "
                "by it. Left empty, it is the layer's stable_id, or else identifiers are issued."
            ),
            "INPUT",
        )
        add_field(
            self,
            "KEY_FIELD",
            tr("Code to match by (it may change, so it is only evidence)"),
            tr(
                "One field or several. Codes may repeat, be renumbered or be recycled. They are "
                "copied to crosswalks, and settle what geometry leaves open in later updates."
            ),
            "INPUT",
            several=True,
        )
        shared.add_merge_records(self, "ID_FIELD")
        shared.add_vintage_date(self)
        matching.add_id_pattern(self)
        self.add(
            QgsProcessingParameterString("DATASET_ID", tr("Data set name"), optional=True),
            tr("The lasting name, used in what is published. Left empty, it is the layer's name."),
            advanced=True,
        )
        self.add_file(
            "REGISTER",
            tr("Register"),
            tr("A GeoPackage that does not exist yet."),
            shared.FILES,
            optional=False,
        )
        self.add_sink(
            "OUTPUT",
            tr("First vintage with identifiers"),
            tr("The layer with its stable_id."),
            (STABLE_ID,),
        )
        self.add_count("OUTPUT_COUNT", tr("Features registered"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.register.commits import first_commit, vintage_label
        from ..core.vintage.outputs.minting import IdMinter
        from ..layers.gdal_connection import GdalConnection
        from ..storage.writer import create_register, require_unused

        path = shared.new_register_path(run)
        require_unused(path)
        label, table = vintage_label(run.text("VINTAGE")), run.table("INPUT")
        confirm_partial_start(run, len(table))
        name = run.text("DATASET_ID") or table.name
        mint = IdMinter(run.text("ID_PATTERN") or DEFAULT_PATTERN, name, label, has_register=True)
        fields = run.text("ID_FIELD") or None, tuple(run.fields("KEY_FIELD"))
        matches = shared.given_table(run, "MERGE_RECORDS")
        date = run.text("VINTAGE_DATE")
        with phase(0.25, tr("Issuing identifiers")):
            commit = first_commit(table, mint, run.reprojector, *fields, matches, date)
        with phase(0.2, tr("Writing {output}").format(output="OUTPUT")):
            run.write("OUTPUT", commit.layer.identified())
        with phase(1.0, tr("Writing {output}").format(output="REGISTER")):
            create_register(path, GdalConnection, name, commit)
            run.committed(tr('The register "{}" was created.').format(path.name))
        return {"REGISTER": str(path), "OUTPUT_COUNT": len(table)}
