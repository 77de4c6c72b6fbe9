"""Write what a data portal needs with a vintage."""

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingParameterFolderDestination, QgsProcessingParameterString

from ..core.data.progress import phase
from .common.base import REGISTER, Algorithm, tr
from .common.run import Run
from .parameters import register as shared
from .parameters.plain import add_string, add_table


class PublishVintage(Algorithm):
    ID = "publishvintage"
    TITLE = tr("Publish vintage")
    GROUP = REGISTER
    TAGS = tr("portal,open data,dcat,iso 19157,lineage,metadata,forwarding,export").split(",")
    HELP = tr(
        "Writes the files that a data portal needs beside a vintage. Nothing is uploaded.\n"
        "They are the crosswalk from the vintage before, and a forwarding table from every "
        "identifier that has ended to the live ones, as CSV and, where GDAL can, Parquet; a "
        "lineage manifest; the ISO 19157 completeness commission; and a DCAT record.\n"
        "The crosswalk's notes name reviewers and hold their remarks. For the layer itself, use "
        '"Extract vintage".'
    )

    def declare(self) -> None:
        shared.add_register(self)
        add_string(
            self, "VINTAGE", tr("Vintage"), tr("Its label. Left empty, the latest."), optional=True
        )
        add_table(
            self,
            "REPORT",
            tr("Report of the deduplication"),
            tr(
                "The REPORT of the run that deduplicated this vintage. It gives the lineage its "
                "rules, and the quality element its count, blocking key and radius."
            ),
            optional=True,
        )
        self.add(
            QgsProcessingParameterString("BASE_URL", tr("Address of the folder"), optional=True),
            tr("Where the files will be served. Left empty, the DCAT record's links are relative."),
            advanced=True,
        )
        self.add(
            QgsProcessingParameterFolderDestination("OUTPUT_FOLDER", tr("Folder")),
            tr("One for each vintage. Files that this register published there are replaced."),
        )

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.register import dcat_record, publish
        from ..core.register.audit import require_sound
        from ..core.register.forwarding import forwarding
        from ..core.register.history import vintage_named
        from ..core.register.iso_quality import commission
        from ..core.register.stored_links import crosswalk_to
        from ..layers.gdal_connection import GdalConnection
        from ..layers.write.publish_folder import Folder
        from ..storage.writer import record_publication

        path = Path(self.parameterAsFileOutput(run.parameters, "OUTPUT_FOLDER", run.context))
        folder = Folder("OUTPUT_FOLDER", path, run.outputs)
        report = shared.given_table(run, "REPORT")
        reading = tr("Reading {input}").format(input="REGISTER")
        with phase(0.4, reading), shared.opened(run) as register:
            require_sound(register)
            vintage = vintage_named(register, run.text("VINTAGE"))
            removal = None if report is None else publish.deduplication(report, vintage)
            lineage = publish.lineage(register, vintage, removal)
            crosswalk, forwards = crosswalk_to(register, vintage), forwarding(register, vintage)
        name, labels = register.dataset_id, [each["vintage"] for each in lineage["vintages"]]
        with phase(1.0, tr("Writing {output}").format(output="OUTPUT_FOLDER")):
            publish.require_replaceable(path / "lineage.json", lineage)
            files = [*folder.table("crosswalk", crosswalk), *folder.table("forwarding", forwards)]
            quality = commission(dcat_record.title(name, vintage.label), removal)
            files.append(folder.text("quality.xml", quality))
            lineage = publish.with_files(lineage, vintage, files)
            files.append(folder.text("lineage.json", publish.json_text(lineage)))
            record = dcat_record.record(name, labels, files, run.text("BASE_URL"))
            folder.text("dcat.jsonld", publish.json_text(record))
            record_publication(shared.register_path(run), GdalConnection, vintage)
        return {"OUTPUT_FOLDER": str(path)}
