"""The crosswalk between any two vintages of a register."""

from typing import Any

from ..core.crosswalk.compose import compose
from ..core.data.progress import phase
from ..core.register.history import vintage_named
from ..core.vintage.vintage_columns import CROSSWALK_FIELDS
from .common import register_parameters as shared
from .common.base import REGISTER, Algorithm, tr
from .common.parameters import add_string
from .common.run import Run


class ComposeCrosswalk(Algorithm):
    ID = "composecrosswalk"
    TITLE = tr("Compose crosswalk")
    GROUP = REGISTER
    TAGS = tr("concordance,correspondence,lookup,weights,vintage,chain,backward").split(",")
    HELP = tr(
        "Links the identifiers of any two vintages of a register, forward or backward in time.\n"
        "Weights are multiplied along the way, so applying this crosswalk gives the sums that "
        "applying each year's in turn would. They assume that a value is spread evenly over its "
        "feature. A share that was retired on the way is a retired row with that weight."
    )

    def declare(self) -> None:
        shared.add_register(self)
        add_string(
            self, "FROM_VINTAGE", tr("From vintage"), tr("The label of the vintage that you have.")
        )
        add_string(
            self,
            "TO_VINTAGE",
            tr("To vintage"),
            tr("The label of the one that you want, later or earlier. Left empty, the latest."),
            optional=True,
        )
        self.add_sink(
            "CROSSWALK",
            tr("Crosswalk"),
            tr("A row for each link. Every feature of both vintages is in it."),
            CROSSWALK_FIELDS,
            spatial=False,
            optional=False,
        )
        self.add_count("LINK_COUNT", tr("Rows in the crosswalk"))

    def work(self, run: Run) -> dict[str, Any]:
        with phase(0.7, tr("Composing")), shared.opened(run) as register:
            ends = (vintage_named(register, run.text(n)) for n in ("FROM_VINTAGE", "TO_VINTAGE"))
            crosswalk = compose(register, *ends)
        with phase(1.0, tr("Writing {output}").format(output="CROSSWALK")):
            run.write("CROSSWALK", crosswalk)
        return {"LINK_COUNT": len(crosswalk)}
