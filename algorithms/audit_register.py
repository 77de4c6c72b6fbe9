"""Check that a register kept its promises."""

from typing import Any

from ..core.data.progress import phase, warn
from ..core.register.columns import VIOLATION_FIELDS
from .common.base import REGISTER, Algorithm, tr
from .common.run import Run
from .parameters import register as shared


class AuditRegister(Algorithm):
    ID = "auditregister"
    TITLE = tr("Audit register")
    GROUP = REGISTER
    TAGS = tr("check,validate,verify,integrity,history,identifier").split(",")
    HELP = tr(
        "Replays a register's history, and lists where it breaks its rules.\n"
        "Each identifier must be issued once, and once it has ended, be live again only if it is "
        "reinstated. The "
        "features, links and decisions of each vintage must be those that were committed. A "
        "violation means that the file was edited or damaged: restore it from a backup."
    )

    def declare(self) -> None:
        shared.add_register(self)
        self.add_sink(
            "OUTPUT",
            tr("Violations"),
            tr("A row for each violation. It is empty for a sound register."),
            VIOLATION_FIELDS,
            spatial=False,
            optional=True,
        )
        self.add_count("VIOLATION_COUNT", tr("Violations"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.register.audit import audit

        with phase(0.95, tr("Replaying")), shared.opened(run) as register:
            violations = audit(register)
        if len(violations):
            warn("The register was edited or damaged. See the violations, and restore a backup.")
        run.write("OUTPUT", violations)
        return {"VIOLATION_COUNT": len(violations)}
