"""The parameters that say which of a table's figures are moved, and how."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from qgis.core import Qgis, QgsProcessingParameterBoolean, QgsProcessingParameterString

from ...core.crosswalk.columns import UNRESOLVED_FIELDS
from ...core.data.figures import COMMA, DECIMAL_MARKS, POINT
from ...core.data.progress import phase
from ...core.data.table import Table
from ...styling.shading import Shading
from ..common.base import Algorithm, tr
from ..common.run import Run
from .plain import Choice, add_field, chosen_word, entries

if TYPE_CHECKING:
    from ...core.crosswalk.job import Applied
    from ...core.crosswalk.options import ApplyOptions

_FIELD_LISTS = {
    "SUM_FIELDS": (
        tr("Counts to add up"),
        tr("Counts and amounts, such as people or hectares. Their totals are kept."),
    ),
    "MEAN_FIELDS": (
        tr("Rates to average"),
        tr("Rates, shares and levels, such as a percentage or a mean income."),
    ),
    "MEAN_WEIGHT_FIELD": (
        tr("Weight the rates by"),
        tr(
            "The count that the rates are of, such as households for an income: one field for all "
            "of them, or one for each in the same order. Left empty, the weight layer or grid "
            "serves. With neither, a run that joins zones is refused."
        ),
    ),
    "CATEGORY_FIELDS": (
        tr("Categories"),
        tr("Classes, such as a land use. Each new zone gets the one that covers most of it."),
    ),
    "MARGIN_FIELDS": (
        tr("Margins of error"),
        tr(
            "A margin of error for each of the counts, in the same order. The result is the root "
            "of the summed squares of each margin times its weight."
        ),
    ),
    "GROUP_FIELDS": (
        tr("Fields to group by"),
        tr(
            "For a table with several rows for each zone, the fields that tell them apart, such "
            "as year and sex. The result has a row for each new zone and group."
        ),
    ),
}
_SWITCHES = {
    "ROUND_SUMS": (
        tr("Round counts to whole numbers"),
        tr("Each is rounded up or down, so that they still add up to the same totals."),
    ),
    "BOUNDS": (
        tr("Add the least and the most that each count can be"),
        tr("As <field>_min and <field>_max. They hold wherever people live inside the old zones."),
    ),
    "ADD_REPEATED": (
        tr("Add up the rows of a code that repeats"),
        tr("For rows that are parts of a whole, such as one per firm. Otherwise they are refused."),
    ),
    "MEANS_BY_AREA": (
        tr("Weight the rates by area"),
        tr(
            "For a property of the ground or of a line, such as a land price or a width. It is "
            "wrong for a rate of people, since they are not spread evenly."
        ),
    ),
}


def add_figures(algorithm: Algorithm, plain: Collection[str]) -> None:
    """Add the roles of the fields of `INPUT`, and how its cells are read.

    Those that are not named in `plain` go under "Advanced".
    """
    before = {parameter.name() for parameter in algorithm.parameterDefinitions()}
    for name, (title, help_text) in _FIELD_LISTS.items():
        add_field(algorithm, name, title, help_text, "INPUT", several=True)
    for name, (title, help_text) in _SWITCHES.items():
        algorithm.add(QgsProcessingParameterBoolean(name, title, False), help_text)
    algorithm.add(
        QgsProcessingParameterString(
            "MISSING_VALUES", tr("Values that mean no figure"), None, False, True
        ),
        tr(
            "Separated by semicolons, such as -99; 250,000+. The usual marks, such as a dash, (X), "
            "NA or -666666666, are blank without it. Write none to say that a number which looks "
            "like a code for no data is a figure."
        ),
    )
    examples = {POINT: "1,234.5", COMMA: "1.234,5"}
    algorithm.add(
        Choice("DECIMAL_MARK", tr("Decimal mark"), DECIMAL_MARKS, examples),
        tr("Settles 1,250 and 1.250 where the table itself does not show which is meant."),
    )
    added = {parameter.name() for parameter in algorithm.parameterDefinitions()} - before
    make_advanced(algorithm, added - set(plain))


def make_advanced(algorithm: Algorithm, names: Collection[str]) -> None:
    for parameter in map(algorithm.parameterDefinition, names):
        parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)


def add_accounts(algorithm: Algorithm) -> None:
    """Add the outputs that say where each total went."""
    algorithm.add_sink(
        "UNRESOLVED",
        tr("Unresolved rows"),
        tr("The rows, or shares of rows, that reach no new zone, with the reason."),
        UNRESOLVED_FIELDS,
    )
    algorithm.add_file(
        "HTML_REPORT",
        tr("Report as a web page"),
        tr("The totals before and after, what was not moved, and how much is certain."),
        tr("HTML files (*.html)"),
    )
    algorithm.add_count("OUTPUT_COUNT", tr("Rows in the result"))
    algorithm.add_count("UNRESOLVED_COUNT", tr("Unresolved rows"))


def figure_options(run: Run, **further: Any) -> "ApplyOptions":
    """The options that `add_figures` declared, with `ID_FIELD` and the `further` that are given."""
    from ...core.crosswalk.options import ApplyOptions

    given: dict[str, Any] = {name.lower(): run.fields(name) for name in _FIELD_LISTS}
    given |= {name.lower(): run.flag(name) for name in _SWITCHES}
    given["missing_values"] = entries(run, "MISSING_VALUES")
    given["decimal_mark"] = chosen_word(run, "DECIMAL_MARK", DECIMAL_MARKS)
    return ApplyOptions(run.text("ID_FIELD"), **{k: v for k, v in (given | further).items() if v})


def write_figures(run: Run, applied: "Applied", outputs: dict[str, Table]) -> None:
    """Write the layers and the web page. A result with shapes is shaded by its first figure."""
    from ...reports.statistics_page import statistics_page

    options = applied.options
    moved = (*options.sum_fields, *options.mean_fields, *options.category_fields)
    if outputs["OUTPUT"].geometry is not None and moved:
        as_categories = not (options.sum_fields or options.mean_fields)
        run.shadings["OUTPUT"] = Shading.of(applied.moved_column(moved[0]), as_categories)
    for name in filter(run.wants, outputs):
        with phase(0.1, tr("Writing {output}").format(output=name)):
            run.write(name, outputs[name])
    if run.wants("HTML_REPORT") or run.algorithm.in_window:  # whose message bar offers it
        run.page = statistics_page(applied, run.log.warnings)
        run.write_text("HTML_REPORT", run.page)
