"""The crosswalk between any two vintages of a register."""

from typing import Any

from ..core.crosswalk.columns import AMOUNT, PART_OF, WEIGHTED_BY, WEIGHTS
from ..core.data.progress import phase
from ..core.vintage.outputs.columns import CROSSWALK_FIELDS
from .common.base import REGISTER, tr
from .common.run import Run
from .parameters import register as shared
from .parameters.plain import Choice, add_string, chosen_word
from .parameters.weights import WithWeights


class ComposeCrosswalk(WithWeights):
    ID = "composecrosswalk"
    TITLE = tr("Compose crosswalk")
    GROUP = REGISTER
    TAGS = tr("concordance,correspondence,lookup,weights,vintage,chain,backward").split(",")
    HELP = tr(
        "Links the identifiers of any two vintages of a register, forward or backward in time.\n"
        "By lineage, weights are multiplied along the way, so applying this crosswalk gives the "
        "sums that applying each year's in turn would. They assume that a value is spread "
        "evenly over its feature. A share that was retired on the way is a retired row with "
        "that weight.\n"
        "By ground, the two vintages' polygons are laid on each other, so figures follow a "
        "boundary that moved. That is the one to use for statistics."
    )

    def declare(self) -> None:
        shared.add_register(self)
        add_string(
            self,
            "FROM_VINTAGE",
            tr("From vintage"),
            tr(
                "The label of the vintage that you have. Left empty, the crosswalk leads from "
                "every vintage, for a table of several years."
            ),
            optional=True,
        )
        add_string(
            self,
            "TO_VINTAGE",
            tr("To vintage"),
            tr("The label of the one that you want, later or earlier. Left empty, the latest."),
            optional=True,
        )
        choice = Choice("WEIGHTS", tr("Weights"), WEIGHTS, {})
        choice.setDefaultValue(0)
        self.add(
            choice,
            tr(
                "lineage follows what each feature became. ground follows where its area or its "
                'people are now, as "Build crosswalk" does, and alone takes weights.'
            ),
        )
        self.add_weights()
        self.add_sink(
            "CROSSWALK",
            tr("Crosswalk"),
            tr("A row for each link. By lineage, every feature of both vintages is in it."),
            (*CROSSWALK_FIELDS, WEIGHTED_BY, AMOUNT, PART_OF),
            spatial=False,
            optional=False,
        )
        self.add_count("LINK_COUNT", tr("Rows in the crosswalk"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.crosswalk.from_register import crosswalk_between

        labels = run.text("FROM_VINTAGE"), run.text("TO_VINTAGE")
        word = chosen_word(run, "WEIGHTS", WEIGHTS) or WEIGHTS[0]
        with (
            self.weights(run) as (layer, grid),
            phase(0.7, tr("Composing")),
            shared.opened(run) as register,
        ):
            crosswalk = crosswalk_between(
                register, *labels, word, run.reprojector, layer, run.text("WEIGHT_FIELD"), grid
            )
        with phase(1.0, tr("Writing {output}").format(output="CROSSWALK")):
            run.write("CROSSWALK", crosswalk)
        return {"LINK_COUNT": len(crosswalk)}
