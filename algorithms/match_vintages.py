"""Match this year's layer to last year's."""

from typing import Any

from ..core.data.progress import phase, warn
from ..core.vintage.outputs.columns import STABLE_ID
from ..core.vintage.settings.rules import match_options
from .common.base import VINTAGES, tr
from .common.job_base import Job
from .common.run import Run
from .parameters import vintages as shared
from .parameters.plain import add_field, add_string, add_table


class MatchVintages(Job):
    ID = "matchvintages"
    TITLE = tr("Match vintages")
    GROUP = VINTAGES
    TAGS = tr("change,detect,compare,crosswalk,identifier,split,merge,parcels,versions").split(",")
    HELP = tr(
        "Finds what became of each point, line or polygon between two vintages of a layer, and "
        "gives each current feature a stable identifier.\n"
        "Give it the two layers and their labels. It works out the rest, and says in the log "
        "what it found. Any setting that you give wins.\n"
        "A feature that is retained or changed keeps its identifier. One that is split, merged or "
        "retired loses it, and its successors get new ones. What is not clear becomes a review "
        "case, and has no identifier until a person decides.\n"
        "The run fails rather than guess if one layer is shifted against the other, or if much "
        "of the previous layer is missing. It refuses heaps of different geometries that make "
        "more than 50 million pairs; stacks of equal geometries make none.\n"
        "New identifiers never equal one in the two layers. But only a register knows all that "
        "were ever issued, so only a register can promise that an identifier is never reissued."
    )

    def declare(self) -> None:
        add_table(
            self,
            "PREVIOUS",
            tr("Previous vintage"),
            tr("The earlier layer, or the result of last year's match once it has no open case."),
        )
        add_string(
            self,
            "FROM_VINTAGE",
            tr("Label of the previous vintage (such as its year)"),
            tr("Such as its year. It is copied to the crosswalk."),
        )
        add_field(
            self,
            "PREVIOUS_ID_FIELD",
            tr("Identifiers to keep (a field of the previous vintage; else they are made)"),
            tr(
                "Unique and never blank; left empty, it is the layer's stable_id. A layer that has "
                "no such field is numbered first."
            ),
            "PREVIOUS",
        )
        add_field(
            self,
            "PREVIOUS_KEY_FIELD",
            tr("Previous code to match by (it may change, so it is only evidence)"),
            tr(
                "One field or several, such as street, number and unit. Codes may repeat, be "
                "renumbered or be recycled. They are copied to the crosswalk."
            ),
            "PREVIOUS",
            several=True,
        )
        shared.add_current(self)
        add_field(
            self,
            "KEEP_FIELDS",
            tr("Your own fields to keep"),
            tr(
                "Fields of the previous vintage, such as your notes and dates, that are copied to "
                "the result. Each piece of a split gets its parent's value. A merge takes that of "
                "its largest parent, and lists the others in VALUE_CHANGES."
            ),
            "PREVIOUS",
            several=True,
        )
        shared.add_matching(self)
        self.add_job_inputs()
        shared.add_match_outputs(self)
        self.add_sink(
            "PREVIOUS_OUTPUT",
            tr("Previous vintage with identifiers"),
            tr("The previous layer with its stable_id. Keep it if the layer had no identifiers."),
            (STABLE_ID,),
            by_default=False,
        )

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.vintage.job import match_vintages

        rules, current = shared.rules(run), run.table("CURRENT", 0.08)
        given = shared.given_settings(run, current) | {
            "previous_id_field": run.text("PREVIOUS_ID_FIELD") or None,
            "previous_key_field": tuple(run.fields("PREVIOUS_KEY_FIELD")),
            "keep_fields": tuple(dict.fromkeys(run.fields("KEEP_FIELDS"))),
        }
        options = match_options(run.text("FROM_VINTAGE"), run.text("TO_VINTAGE"), given, rules)
        previous = run.table("PREVIOUS", 0.08)
        has_ids = options.previous_id_field or previous.find(STABLE_ID.name) is not None
        if not has_ids and not run.wants("PREVIOUS_OUTPUT"):
            warn(
                "The previous layer is numbered first, and the crosswalk refers to those numbers. "
                "Ask for PREVIOUS_OUTPUT to keep them."
            )
        if run.sources["PREVIOUS"].same_as(run.sources["CURRENT"]):
            warn("PREVIOUS and CURRENT are the same layer, so no change can be found. Check both.")
        name, decisions = self.dataset_id(run, current), self.take_decisions(run)
        coverage = shared.coverage(run)
        with phase(0.5):
            outcome = match_vintages(
                previous, current, options, run.reprojector, name, decisions, coverage
            )
        return self.finish(run, outcome)
