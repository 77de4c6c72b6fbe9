"""All that is put on one output layer, whether it is being loaded or its style is being stored."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from ..core.data.table import Table
from ..core.vintage.event_names import EDITED
from ..core.vintage.outputs.columns import STABLE_ID
from ..layers.location import FILE, Location
from ..layers.open_files import opened_layer
from .forms import add_map_tip, label_fields
from .legends import Redraws, draw, group_sizes, label_group_sizes, legend_for
from .run_settings import RunSettings
from .shading import Shading
from .stored_style import store_style, style_of
from .temporal import follow_time


@dataclass(frozen=True)
class LayerStyle:
    """The legend, form and map tip of the output named `output`."""

    output: str
    ours: frozenset[str]  # the columns that we added, as against the source's
    has_sides: bool  # whether the job compares two vintages
    rows: int
    settings: RunSettings | None = None
    shading: Shading | None = None
    redraws: Redraws | None = None
    sizes: dict[str, int] = field(default_factory=dict)  # see `group_sizes`
    counts: Counter[str] = field(default_factory=Counter)  # by class

    def counting(self, table: Table) -> "LayerStyle":
        """The same, with the number of the table's rows in each class after its label."""
        if self.output == "MATCHES" and table.geometry:
            return replace(self, sizes=group_sizes(table))
        legend = legend_for(self.output, self.ours, self.has_sides, self.redraws)
        return replace(self, counts=legend.count(table)) if legend and table.geometry else self

    def put_on(self, layer: Any) -> None:
        """Style a layer that holds the output. A format may have cut some columns' names."""
        ours = self.ours.intersection(layer.fields().names())
        legend, counts = legend_for(self.output, ours, self.has_sides, self.redraws), self.counts
        if legend and not legend.shows_edits:
            counts = counts + Counter(retained=counts[EDITED])
        # A register's vintage has nothing of ours but the identifiers.
        is_vintage = self.output == "OUTPUT" and ours == {STABLE_ID.name}
        drawn_as = "VINTAGE" if is_vintage else self.output
        draw(layer, drawn_as, legend, self.rows, counts)
        if self.shading:
            self.shading.draw(layer)
        if self.sizes and "absorbed_id" in ours:
            label_group_sizes(layer, self.sizes)
        follow_time(layer, ours)
        label_fields(layer, self.output, ours)
        if layer.isSpatial():
            add_map_tip(layer, ours)
        if self.settings:
            self.settings.keep_on(layer)
        layer.triggerRepaint()

    def store_in(self, location: Location) -> None:
        """Make it the default style of a GeoPackage's table."""
        with opened_layer(location.source, FILE) as layer:
            self.put_on(layer)
            qml = style_of(layer)
        store_style(qml, location)  # with the layer still open, the file would stay in WAL mode
