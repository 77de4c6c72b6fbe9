"""Match a delivery against a register, and propose or commit it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import Qgis, QgsProcessingOutputFile, QgsProcessingParameterBoolean

from ..core.data.errors import FeatureIdentityError
from ..core.data.progress import phase, warn
from ..core.vintage.settings.options import ON_RETURN, REINSTATE
from .common.base import REGISTER, tr
from .common.job_base import Job
from .common.run import Run
from .common.window_runs import may_commit
from .parameters import register as shared
from .parameters import vintages as matching
from .parameters.plain import Choice, add_string, chosen_word

if TYPE_CHECKING:
    from ..core.register.history import Commit

# Of the parameters that "Match vintages" has too, these fall back on what the register knows.
_REMEMBERED = {
    "PRESET": tr(
        "Settings for a kind of layer. The register remembers those of a commit that used a preset "
        "or rules, and uses them while both are left empty. Choose none to clear them."
    ),
    "CURRENT_KEY_FIELD": tr(
        "The source's own code, of one field or several. KEY_ROLE says how much it "
        "counts. Left empty, it is the last vintage's key, if the delivery has those fields."
    ),
    "CURRENT_ID_FIELD": tr(
        "A field in which the delivery brings its identifiers. They decide, whatever the geometry. "
        "Left empty, it is the field that held them before, if the delivery has it."
    ),
    "ID_PATTERN": tr(
        "Text around {vintage}, {uuid} and {n}; {n:06} pads the number to six digits. Left empty, "
        "it is the last vintage's pattern."
    ),
    "DATASET_ID": tr("The register's own name is always used. Another name here draws a warning."),
}
_ON_RETURN = {
    "refuse": tr("it is a new feature, and may not bring its old identifier"),
    "reinstate": tr("it gets its old identifier back"),
}


class UpdateRegister(Job):
    ID = "updateregister"
    TITLE = tr("Update register")
    GROUP = REGISTER
    TAGS = tr("identifier,history,vintage,commit,propose,crosswalk,yearly,change").split(",")
    HELP = tr(
        "Matches a new delivery against a register's latest vintage, and proposes or commits it.\n"
        'The events and outputs are those of "Match vintages". A proposal leaves the register '
        "untouched: look at the changes, decide the open cases, then run again with the decisions "
        "and with Commit on.\n"
        "A commit is all or nothing, and is refused while a case is open, unless open cases are "
        "carried or reorganized. Repeating it changes nothing; other features under the same label "
        "are refused. The register remembers the decisions, and applies them when the same case "
        "comes up again.\n"
        "The delivery may have other fields, or another CRS, than the last one. It may not bring "
        "an identifier that has ended, unless that is reinstated. A commit of the wrong file is "
        'taken back with "Withdraw vintage".'
    )

    def declare(self) -> None:
        shared.add_register(self)
        matching.add_current(self)
        shared.add_merge_records(self, "CURRENT_ID_FIELD")
        self.add(
            QgsProcessingParameterBoolean("COMMIT", tr("Commit to the register"), False),
            tr("Off, the run only proposes. On, it adds the vintage to the register."),
        )
        matching.add_matching(self, can_carry=True)
        add_string(
            self,
            "PREVIOUS_KEY_FIELD",
            tr("Source's code in the register"),
            tr(
                "Fields of the latest vintage, separated by semicolons. Needed only to use "
                "another key than the one it was registered with."
            ),
            optional=True,
        )
        self.add(
            Choice("ON_RETURN", tr("When a retired feature comes back"), ON_RETURN, _ON_RETURN),
            tr(
                "Reinstate gives a feature its old identifier if it is back as it was, by that "
                "identifier or by the evidence that would have linked it. One that ended in a "
                "split, merge or absorption never returns. The default is refuse."
            ),
        )
        shared.add_vintage_date(self)
        shared.add_allow_filter(self)
        self.add_job_inputs()
        for name, help_text in _REMEMBERED.items():
            parameter = self.parameterDefinition(name)
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Optional)
            parameter.setHelp(help_text)
        matching.add_match_outputs(self)
        self.addOutput(QgsProcessingOutputFile("REGISTER", tr("Register")))
        self.add_count("ABSORBED_COUNT", tr("Identifiers absorbed"))
        self.add_count("COMMITTED_COUNT", tr("Vintages added to the register"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.register.audit import require_sound
        from ..core.register.job import propose
        from ..core.register.update_inputs import UpdateInputs

        path, label, rules = shared.register_path(run), run.text("TO_VINTAGE"), matching.rules(run)
        on_return = chosen_word(run, "ON_RETURN", ON_RETURN) or (rules or {}).get("on_return")
        with (
            phase(0.08, tr("Reading {input}").format(input="REGISTER")),
            shared.opened(run) as old,
        ):
            inputs = UpdateInputs.of(old, label, on_return == REINSTATE, run.text("VINTAGE_DATE"))
            if run.flag("COMMIT"):
                require_sound(old)
        if run.text("DATASET_ID") not in ("", inputs.dataset_id):
            warn(f'The register holds the data set "{inputs.dataset_id}", and that name is used.')
        current = run.table("CURRENT", 0.08)
        keys = shared.field_list(run, "PREVIOUS_KEY_FIELD")
        own = {"previous_key_field": keys, "on_return": on_return}
        options = inputs.match_options(matching.given_settings(run, current) | own, rules)
        given = (
            self.take_decisions(run),
            matching.coverage(run),
            shared.given_table(run, "MERGE_RECORDS"),
        )
        with phase(0.4):
            proposal = propose(inputs, current, options, run.reprojector, *given)
        is_due = run.flag("COMMIT") and not proposal.open_count and inputs.committed is None
        filtered = proposal.refusal_of_filter() if is_due and not run.flag("ALLOW_FILTER") else None
        # Outputs are drafted first: one that cannot be written then stops the commit.
        with phase(0.3 if is_due else 1.0), run.outputs.in_background():
            counts = self.finish(run, proposal.outcome)
            commit = proposal.commit(allow_filter=True) if is_due else None
        added = False
        if inputs.committed is not None:
            run.feedback.pushInfo(tr("The register has this vintage already, and is unchanged."))
        if filtered:
            run.refusal = filtered
        elif run.flag("COMMIT") and (proposal.open_count or run.refusal):  # as by FAIL_ON_REVIEW
            run.refusal = FeatureIdentityError(
                "REVIEW_PENDING",
                f"Open review cases: {counts['REVIEW_COUNT']:,}. Nothing was committed, and the "
                "output files were kept. Decide them in REVIEW, and give it back as DECISIONS.",
            )
        elif commit is not None:
            added = may_commit(run, proposal.outcome) and _commit(run, path, commit)
        return {**counts, "REGISTER": str(path), "COMMITTED_COUNT": int(added)}


def _commit(run: Run, path: Path, commit: "Commit") -> bool:
    from ..layers.gdal_connection import GdalConnection
    from ..storage.writer import commit_to

    with phase(1.0, tr("Committing")):
        added = commit_to(path, GdalConnection, commit)
        run.committed(tr('The register now has the vintage "{}".').format(run.text("TO_VINTAGE")))
    return added
