"""How what a run read differs from the layer as it is saved. It is no part of `run_id`."""

from dataclasses import dataclass

from .number_wording import counted, listed
from .table import Field

LEFT_OUT = Field(
    "left_out",
    meaning="Each input's filter, selection, feature limit or unsaved edits, and the rows left out",
)


@dataclass(frozen=True)
class LeftOut:
    """Of one input. `str` gives the sentence for the log and the reports."""

    layer: str
    filters: tuple[str, ...] = ()  # the layer's own, then the parameter's expression
    selection: bool = False
    limit: int | None = None
    edits: tuple[int, int, int] | None = None  # unsaved: rows added, changed and deleted
    rows: int | None = None  # how many were left out; None where the source cannot count them
    rows_read: int = 0

    def __bool__(self) -> bool:
        return bool(self.filters or self.selection or self.edits) or self.limit is not None

    def __str__(self) -> str:
        causes = [f"the filter {text}" for text in self.filters]
        if self.selection:
            causes.append("a selection")
        if self.limit is not None:
            causes.append(f"a feature limit of {self.limit:,}")
        if self.edits is not None:
            counts = zip(self.edits, ("added", "changed", "deleted"), strict=True)
            detail = ", ".join(f"{count:,} {what}" for count, what in counts if count)
            causes.append(f"unsaved edits ({detail})" if detail else "unsaved edits")
        rows = "an unknown number of rows" if self.rows is None else counted(self.rows, "row")
        return (
            f'The layer "{self.layer}" was read with {listed(causes)}: {rows} left out, '
            f"{self.rows_read:,} read."
        )
