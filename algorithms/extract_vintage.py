"""One vintage of a register, as it was."""

from dataclasses import replace
from typing import Any

from ..core.data.progress import phase
from ..core.vintage.outputs.columns import STABLE_ID
from .common.base import REGISTER, Algorithm, tr
from .common.run import Run
from .parameters import register as shared
from .parameters.plain import add_string


class ExtractVintage(Algorithm):
    ID = "extractvintage"
    TITLE = tr("Extract vintage")
    GROUP = REGISTER
    TAGS = tr("snapshot,history,export,version,archive,year").split(",")
    HELP = tr(
        "Gives back a vintage of a register as it went in, with its identifiers.\n"
        "It has its own fields, types, CRS and row order, whatever later deliveries changed. A "
        "partial delivery comes with the features that were kept from outside its coverage."
    )

    def declare(self) -> None:
        shared.add_register(self)
        add_string(
            self, "VINTAGE", tr("Vintage"), tr("Its label. Left empty, the latest."), optional=True
        )
        self.add_sink("OUTPUT", tr("Vintage"), tr("The layer with its stable_id."), (STABLE_ID,))
        self.add_count("OUTPUT_COUNT", tr("Features"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.register.deliveries import dataset_name
        from ..core.register.history import extracted, vintage_named

        reading = tr("Reading {input}").format(input="REGISTER")
        with phase(0.5, reading), shared.opened(run) as register:
            layer = extracted(register, run.text("VINTAGE"))
            label = vintage_named(register, run.text("VINTAGE")).label
            name = dataset_name(register.dataset_id) or register.dataset_id  # less its first year
            layer = replace(layer, name=f"{name} {label}")
        with phase(1.0, tr("Writing {output}").format(output="OUTPUT")):
            run.write("OUTPUT", layer)
        return {"OUTPUT_COUNT": len(layer)}
