"""Take a register's latest commit back."""

from typing import Any

from qgis.core import QgsProcessingOutputFile

from ..core.data.progress import phase
from .common.base import REGISTER, Algorithm, tr
from .common.run import Run
from .parameters import register as shared
from .parameters.plain import add_string


class WithdrawVintage(Algorithm):
    ID = "withdrawvintage"
    TITLE = tr("Withdraw vintage")
    GROUP = REGISTER
    TAGS = tr("undo,revert,roll back,take back,mistake,commit,history").split(",")
    HELP = tr(
        "Takes back a register's latest commit, such as that of a wrong file.\n"
        "What the commit ended is live again, and its label is free. The identifiers that it "
        "issued get the status withdrawn and are never issued again, though a delivery may bring "
        "again those that it brought itself. The register keeps the fact and the reason.\n"
        "The vintage's features and decisions are deleted. To go back further, withdraw again. "
        "The first vintage cannot be withdrawn."
    )

    def declare(self) -> None:
        shared.add_register(self)
        add_string(
            self,
            "VINTAGE",
            tr("Vintage"),
            tr("The label of the latest, so that a repeated command takes back nothing more."),
        )
        add_string(self, "REASON", tr("Reason"), tr("It is stored, and published in the lineage."))
        self.addOutput(QgsProcessingOutputFile("REGISTER", tr("Register")))
        self.add_count("WITHDRAWN_COUNT", tr("Identifiers withdrawn"))
        self.add_count("RESTORED_COUNT", tr("Identifiers that are live again"))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.register.withdrawal import withdrawal_of
        from ..layers.gdal_connection import GdalConnection
        from ..storage.writer import withdraw_from

        path, reading = shared.register_path(run), tr("Reading {input}").format(input="REGISTER")
        with phase(0.5, reading), shared.opened(run) as register:
            withdrawal = withdrawal_of(register, run.text("VINTAGE"), run.text("REASON"))
        with phase(1.0, tr("Withdrawing")):
            withdraw_from(path, GdalConnection, withdrawal)
            run.committed(tr('The vintage "{}" is withdrawn.').format(withdrawal.vintage.label))
        return {**withdrawal.counts, "REGISTER": str(path)}
