"""Give a related table today's identifiers."""

from typing import Any

from qgis.core import QgsProcessingParameterField

from ..core.crosswalk.columns import LINEAGE
from ..core.crosswalk.rekey_columns import (
    EACH,
    LARGEST,
    REKEY_COUNTS,
    REKEYED_FIELDS,
    SET_ASIDE_FIELDS,
    SPLIT_CHOICES,
    UNRESOLVED,
)
from ..core.data.progress import note, phase
from ..core.data.table import Table
from .common.base import VINTAGES, Algorithm, tr
from .common.run import Run
from .parameters.plain import Choice, add_field, add_table, chosen_word

_SPLIT_LABELS = {
    LARGEST: tr("the row follows the largest piece"),
    EACH: tr("the row is copied to every piece"),
    UNRESOLVED: tr("the row is set aside"),
}


class RekeyTable(Algorithm):
    ID = "rekeytable"
    TITLE = tr("Rekey a related table")
    GROUP = VINTAGES
    TAGS = tr("related,table,inspections,foreign key,relation,join,identifier,update").split(",")
    HELP = tr(
        "Gives a table that points at a layer, such as inspections or permits, the identifiers "
        "that the features have today.\n"
        "Every row and every other value stays as it is. The identifier's field gets the new "
        "identifier, and the old one is kept beside it as previous_id.\n"
        "A row whose feature was retired, or is still in review, is set aside with the reason, so "
        "that no row is lost.\n"
        'To add up or share out figures, use "Apply crosswalk" instead.'
    )

    def declare(self) -> None:
        add_table(
            self,
            "INPUT",
            tr("Related table"),
            tr("A layer, a CSV file or a spreadsheet, with any number of rows for each feature."),
        )
        self.add(
            QgsProcessingParameterField(
                "ID_FIELD", tr("Field that names the feature"), None, "INPUT"
            ),
            tr("It holds the previous vintage's identifiers, or the source's codes of that time."),
        )
        add_table(
            self,
            "CROSSWALK",
            tr("Crosswalk"),
            tr(
                'From "Match vintages", "Update register" or "Compose crosswalk". A register '
                "itself will do too, for rows of any of its vintages."
            ),
        )
        self.add(
            Choice("ON_SPLIT", tr("After a split"), SPLIT_CHOICES, _SPLIT_LABELS),
            tr("Where the rows of a feature go if it was split. Left empty, to the largest piece."),
        )
        add_field(
            self,
            "FROM_FIELD",
            tr("Crosswalk's field of old codes"),
            tr("Left empty, predecessor_id, or predecessor_key if the table holds those codes."),
            "CROSSWALK",
        )
        add_field(
            self,
            "TO_FIELD",
            tr("Crosswalk's field of new codes"),
            tr("Left empty, successor_id. To go on using the source's codes, successor_key."),
            "CROSSWALK",
        )
        self.add_sink(
            "OUTPUT",
            tr("Rekeyed table"),
            tr("The rows in their own order, with today's identifiers."),
            REKEYED_FIELDS,
        )
        self.add_sink(
            "UNRESOLVED",
            tr("Unresolved rows"),
            tr(
                "The rows that have no current identifier, unchanged. If this output is skipped "
                "they stay in OUTPUT, with a blank identifier and the reason as their event."
            ),
            SET_ASIDE_FIELDS,
        )
        for name, title in REKEY_COUNTS.items():
            self.add_count(name, tr(title))

    def work(self, run: Run) -> dict[str, Any]:
        from ..core.crosswalk.rekey import RekeyOptions, rekey_table

        options = RekeyOptions(
            run.text("ID_FIELD"),
            chosen_word(run, "ON_SPLIT", SPLIT_CHOICES) or LARGEST,
            run.text("FROM_FIELD") or None,
            run.text("TO_FIELD") or None,
        )
        table = run.sheet("INPUT", options.id_field, share=0.3, drop_labels=False)
        crosswalk = _crosswalk(run, options.from_field or "predecessor_id")
        with phase(0.2, tr("Looking up identifiers")):
            outcome = rekey_table(table, crosswalk, options, set_aside=run.wants("UNRESOLVED"))
        for name, share in (("OUTPUT", 0.4), ("UNRESOLVED", 0.09)):
            with phase(share, tr("Writing {output}").format(output=name)):
                run.write(name, outcome[name])
        return dict(outcome.counts)


def _crosswalk(run: Run, from_field: str) -> Table:
    """A register's own table of links omits those where nothing happened, so it is composed."""
    from ..core.crosswalk.from_register import crosswalk_between
    from ..layers.file_contents import is_register
    from ..layers.gdal_connection import GdalConnection
    from ..storage.reader import open_register

    path = run.sources["CROSSWALK"].location.path if "CROSSWALK" in run.sources else None
    if path is None or not is_register(path):
        return run.audit_table("CROSSWALK", from_field)
    with phase(0.1, tr("Composing")), open_register(path, GdalConnection) as register:
        note(f'CROSSWALK is a register, whose latest vintage is "{register.vintages[-1].label}".')
        return crosswalk_between(register, "", "", LINEAGE, run.reprojector)
