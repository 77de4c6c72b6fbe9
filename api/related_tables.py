"""Giving a data frame that points at a layer today's identifiers."""

from typing import Any

from ..core.crosswalk import rekey
from ..core.crosswalk.rekey_columns import LARGEST
from .conversions import Result, as_crosswalk
from .dataframes import as_table


def rekey_table(
    table: Any,
    crosswalk: Any,
    id_field: str,
    *,
    on_split: str = LARGEST,
    from_field: str | None = None,
    to_field: str | None = None,
) -> Result:
    """Every row of `table`, in `OUTPUT` or in `UNRESOLVED`, as `rekeytable` gives them.

    `crosswalk` is a data frame, or a result that has one.
    """
    options = rekey.RekeyOptions(id_field, on_split, from_field, to_field)
    return Result(rekey.rekey_table(as_table(table, "table"), as_crosswalk(crosswalk), options))
