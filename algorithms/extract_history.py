"""A register's history as one layer, for the temporal controller."""

from typing import Any

from ..core.data.progress import phase
from ..core.register.columns import HISTORY_FIELDS
from .common.base import REGISTER, Algorithm, tr
from .common.run import Run
from .parameters import register as shared
from .parameters.plain import add_string


class ExtractHistory(Algorithm):
    ID = "extracthistory"
    TITLE = tr("Extract history")
    GROUP = REGISTER
    TAGS = tr("timeline,temporal,animate,past,version,change,time").split(",")
    HELP = tr(
        "Gives a register's whole history as one layer, or that of one feature.\n"
        "It has a row for each stretch of time in which a feature did not change, with its "
        "geometry and fields, what began the stretch, and which fields changed. A field that each "
        "export makes anew, such as a GlobalID, is no change.\n"
        "The layer is set up for the Temporal Controller, which shows the map as it was on any day."
    )

    def declare(self) -> None:
        shared.add_register(self)
        add_string(
            self,
            "IDENTIFIER",
            tr("Only this identifier or key"),
            tr(
                "A stable_id of any status, or else the source's code, as of the latest vintage "
                "that has it. Left empty, all features are given."
            ),
            optional=True,
        )
        self.add_sink(
            "OUTPUT",
            tr("History"),
            tr(
                "A row for each stretch, sorted by identifier and time. A GeoPackage also keeps "
                "the settings for the Temporal Controller."
            ),
            HISTORY_FIELDS,
        )
        self.add_count("OUTPUT_COUNT", tr("Rows in the history"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.register.cited_keys import cited_ids
        from ..core.register.stretches import stretches

        reading, cited = tr("Reading {input}").format(input="REGISTER"), run.text("IDENTIFIER")
        with phase(0.6, reading), shared.opened(run) as register:
            ids = cited_ids(register, cited) if cited else None
            rows = stretches(register, ids, run.reprojector)
        with phase(1.0, tr("Writing {output}").format(output="OUTPUT")):
            run.write("OUTPUT", rows)
        return {"OUTPUT_COUNT": len(rows)}
