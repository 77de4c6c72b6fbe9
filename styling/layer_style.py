"""All that is put on one output layer, whether it is being loaded or its style is being stored."""

from collections import Counter
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from qgis.core import Qgis, QgsGeometry, QgsWkbTypes

from ..core.data.table import Table
from ..layers.location import MEMORY
from ..layers.qgis_reprojector import bare_layer
from .forms import add_map_tip, label_fields
from .legends import draw, legend_for
from .run_settings import RunSettings


@dataclass(frozen=True)
class LayerStyle:
    output: str
    ours: frozenset[str]  # the columns that we added, as against the source's
    has_sides: bool
    rows: int
    recipe: RunSettings | None = None
    counts: Counter[str] | None = None  # by class

    def put_on(self, layer: Any) -> None:
        ours = self.ours.intersection(layer.fields().names())
        legend = legend_for(self.output, ours, self.has_sides)
        if legend and self.counts:
            legend = legend.counting(self.counts)
        draw(layer, self.output, legend, self.rows)
        label_fields(layer, self.output, ours)
        if layer.isSpatial():
            add_map_tip(layer, ours)
        if self.recipe:
            self.recipe.keep_on(layer)
        layer.triggerRepaint()

    def on_stand_in(self, table: Table) -> Any:
        """An empty layer like the table, dressed. It is made far sooner than a file is opened."""
        fields = "&".join(f"field={quote(name, safe='')}:string" for name in table.content.names)
        layer = bare_layer(f"{QgsWkbTypes.displayString(_wkb_type(table))}?{fields}", MEMORY)
        self.put_on(layer)
        return layer


def _wkb_type(table: Table) -> Any:
    """QGIS opens a table of no declared type as the type of its first geometry."""
    if table.geometry is None:
        return Qgis.WkbType.NoGeometry
    if table.geometry.wkb_type:
        return Qgis.WkbType(table.geometry.wkb_type)
    first = QgsGeometry()
    first.fromWkb(next(filter(None, table.geometry.wkb), b""))
    return first.wkbType()
