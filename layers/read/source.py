"""An input layer: what is taken from it on the main thread, and which reader gets its rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsRectangle,
    QgsVectorLayer,
)

from ...core.data.arrays import Ints, objects
from ...core.data.errors import FeatureIdentityError, some_of
from ...core.data.left_out import LeftOut
from ...core.data.progress import note, phase
from ...core.data.spreadsheet import TEXT_FILES, WORKBOOKS
from ...core.data.table import ROW_KEY_NAMES, Column, Geometry, Kind, Table, same_values
from ..file_contents import other_tables
from ..location import DATABASE_FILES, Location, locations_behind
from ..message_capture import capture_messages
from ..qgis_reprojector import crs_text
from ..qgis_values import field_of
from .column_builder import DiffersError
from .columns import Box, read_by_columns
from .features import count_features, iso_type, read_features
from .gdal_table import GdalTable
from .postgis import PostgisTable
from .restrictions import Restrictions
from .sheet import Sheet
from .sheet_values import table_of
from .stored_values import Suspects, restored, suspects_of

_ROWS_WORTH_A_NOTE = 10_000  # for fewer, it makes no difference which reader is used
_ROWS_CHECKED = 100
_FAR = 1e30  # stands in for infinity, which a spatial index does not take
# In other formats, such as GeoJSON, what QGIS calls the key is an attribute of the user's own.
_NUMBERING_FORMATS = ("GPKG", "SQLite", "OpenFileGDB", "FileGDB")


@dataclass(frozen=True)
class Source:
    """All that reading needs, taken from the layer while on its own thread."""

    features: Any  # a QgsProcessingFeatureSource
    empty: Table  # the layer's name, fields, CRS and geometry type, with no rows
    location: Location
    joined: tuple[Location, ...]  # and whatever else it gets rows from
    layer_id: str = field(repr=False)
    restrictions: Restrictions = Restrictions()  # noqa: RUF009 (it is frozen)
    not_as_stored: str = "it was not examined"  # why only QGIS can read it, or ""
    file: GdalTable | None = None
    sheet: Sheet | None = None
    added: tuple[str, ...] = ()  # the names of joined and virtual fields
    postgis: PostgisTable | None = None
    choices: tuple[str, ...] = ()  # the tables of a file, if it was given without naming one

    @property
    def name(self) -> str:
        return self.empty.name

    @property
    def headings(self) -> list[str]:
        """A sheet's headings, if QGIS must have found the right ones, since it found geometry."""
        return self.empty.names if self.empty.geometry else []

    def left_out(self, rows_read: int | None = None) -> LeftOut | None:
        """None unless the input has a filter, a selection, a feature limit or unsaved edits.

        Any thread may ask, also before a run. Without `rows_read`, the rows are counted.
        """
        if not self.restrictions.causes:
            return None
        read = count_features(self.features) if rows_read is None else rows_read
        rows = self.restrictions.all_rows - read
        if rows == 0 and self.restrictions.by_type_alone:
            return None
        return replace(self.restrictions.causes, rows=rows if rows >= 0 else None, rows_read=read)

    def same_as(self, other: "Source") -> bool:
        """Whether both are one file's or table's rows, under the same filters."""
        mine, theirs = self.location, other.location
        one_table = mine.table.casefold() == theirs.table.casefold()
        one_layer = mine == theirs or bool(mine.path and one_table and mine.overlaps(theirs))
        own, others = (replace(each.restrictions.causes, layer="") for each in (self, other))
        # Two layers on one file each have their own selection and edits.
        apart = (own.selection or own.edits) and self.layer_id != other.layer_id
        return one_layer and own == others and not apart

    def read(
        self, within: Box | None = None, headings: Sequence[str] = (), drop_labels: bool = False
    ) -> Table:
        """All rows, or `INPUT_UNREADABLE`. A task may call this.

        With `within`, a box in the layer's CRS, rows whose own box does not meet it may be missing.
        `headings` are names for the code field of a CSV file or a workbook. They show which row
        is its header, and with them the cells of a CSV file stay text. `drop_labels` leaves
        out a row of labels under that header.
        """
        if len(self.choices) > 1:
            file = Path(self.location.address).name
            raise FeatureIdentityError(
                "INPUT_UNREADABLE",
                f'"{file}" holds the tables {some_of(self.choices, most=30)}. Add one of them to '
                f'QGIS, or give it as "{file}|layername={self.choices[0]}".',
            )
        if self.sheet is not None:
            return self._from_sheet(self.sheet, headings, drop_labels)
        if within is not None and self.empty.geometry and self.restrictions.causes.limit is None:
            within = tuple(np.clip(within, -_FAR, _FAR).tolist())
        else:
            within = None
        try:
            return self._by_columns(within)
        except DiffersError as reason:
            if not 0 <= self.features.featureCount() < _ROWS_WORTH_A_NOTE:
                note(
                    f'"{self.name}" is read feature by feature, which is slower, because {reason}.'
                )
            box = within and QgsFeatureRequest().setFilterRect(QgsRectangle(*within))
            shown, ids = read_features(self.features, self.empty, box)
            return self._as_stored(shown, ids, whole=within is None)

    def _from_sheet(self, sheet: Sheet, headings: Sequence[str], drop_labels: bool) -> Table:
        """The file gives the cells. QGIS says which rows it shows, and adds its joined fields."""
        cells = sheet.read(headings or self.headings, drop_labels)
        own = tuple(column for column in self.empty.columns if column.name not in self.added)
        table = table_of(sheet, cells, replace(self.empty, columns=own), as_text=bool(headings))
        if not (self.restrictions.causes or self.added):
            return table
        with phase(0.0):
            shown, ids = read_features(self.features, self.empty)
        _, rows, shown_rows = np.intersect1d(cells.ids, ids, return_indices=True)
        table, added = table.take(rows), (shown[name].take(shown_rows) for name in self.added)
        return replace(table, columns=(*table.columns, *added))

    def _by_columns(self, within: Box | None) -> Table:
        if self.not_as_stored:
            raise DiffersError(self.not_as_stored)
        count = self.features.featureCount()
        if self.file is not None:
            return read_by_columns(self.file, self.empty, count, within)
        if self.postgis is None:
            raise DiffersError("it is neither a plain file nor a PostGIS table")
        table = self.postgis.read(self.empty, count)
        # That reader redoes QGIS's work, so each run checks it against the QGIS at hand.
        first = QgsFeatureRequest().setLimit(_ROWS_CHECKED)
        with phase(0.0):
            shown, _ = read_features(self.features, self.empty, first)
        if not same_values(shown, table.take(slice(_ROWS_CHECKED))):
            raise DiffersError("QGIS reads its first rows in another way")
        return table

    def _as_stored(self, shown: Table, ids: Ints, whole: bool) -> Table:
        """With the values put back that QGIS changed or dropped."""
        whole, edited = whole and not self.restrictions.causes, self.restrictions.edited
        if self.postgis is not None and self.restrictions.causes.edits is None:
            with suppress(DiffersError):
                return self.postgis.checked(shown)
        if self.file is None:
            return shown
        suspects: Suspects = {}
        # What GDAL cannot open a second time stays as QGIS read it.
        with capture_messages(), suppress(RuntimeError):
            for name, feature_id, text in suspects_of(self.file, shown, ids, whole):
                if feature_id not in edited:
                    suspects.setdefault(name, {})[feature_id] = text
        return restored(shown, ids, suspects, "feature")


def open_source(
    algorithm: Any, name: str, parameters: dict[str, Any], context: Any
) -> Source | None:
    """The algorithm's input parameter `name`, or None if it is unset. Main thread only."""
    value = parameters.get(name)
    definition = value if isinstance(value, QgsProcessingFeatureSourceDefinition) else None
    layer = algorithm.parameterAsVectorLayer(
        {name: definition.source if definition else value}, name, context
    )
    # Given the text again, QGIS would open a table or scan a delimited text file again.
    opened = {name: layer} if layer is not None and definition is None else parameters
    features = algorithm.parameterAsSource(opened, name, context)
    if features is not None:
        source = source_of(layer, features, definition)
        is_by_path = (
            context.temporaryLayerStore().mapLayer(layer.id()) and "|layer" not in layer.source()
        )
        return replace(source, choices=_choices(source)) if is_by_path else source
    # QGIS opens no .txt file by its path, and not every CSV file.
    path = algorithm.parameterAsString(parameters, name, context) if value else ""
    return sheet_source(Location.of_file(Path(path)))


def _choices(source: Source) -> tuple[str, ...]:
    """QGIS opens a file's first table. That will do if it is the file's namesake or one layer."""
    path = source.location.path
    tables = other_tables(path) if path and source.location.suffix in DATABASE_FILES else {}
    if source.location.table not in tables:
        return ()
    return tuple(name for name, has in tables.items() if has or not source.empty.geometry)


def model_layers(context: Any) -> Iterator[tuple[str, Location]]:
    """For a step of a model, the layers that the model was given and that earlier steps wrote."""
    expressions = context.expressionContext()
    if (index := expressions.indexOfScope("algorithm_inputs")) >= 0:
        scope = expressions.scope(index)
        for name in scope.variableNames():
            if f"{name}_minx" in scope.variableNames():  # only a layer has an extent
                value = scope.variable(name)
                if isinstance(value, str):
                    value = QgsProcessingUtils.mapLayerFromString(value, context)
                if isinstance(value, QgsVectorLayer):
                    yield f'"{name}" of the model', Location.of_layer(value)


def source_of(layer: Any, features: Any, definition: Any = None) -> Source:
    """`features` is Processing's view of `layer`, through the parameter's `definition` if any."""
    source = plain_source(layer, features)
    restrictions = Restrictions.of(layer, source.name, definition)
    file = GdalTable.of(layer, source.location)
    return replace(
        source,
        joined=locations_behind(layer),
        restrictions=restrictions,
        not_as_stored=_not_as_stored(layer, restrictions.causes),
        file=file,
        added=_added_fields(layer),
        sheet=Sheet.of(layer, source.location, file),
        postgis=PostgisTable.of(layer),
    )


def sheet_source(location: Location) -> Source | None:
    """A CSV file or a workbook, read without QGIS. None if there is no such file at `location`."""
    path = location.path
    if path is None or location.suffix not in TEXT_FILES + WORKBOOKS or not path.is_file():
        return None
    return Source(None, Table((), None, path.stem), location, (), "", sheet=Sheet(path, {}))


def plain_source(layer: Any, features: Any) -> Source:
    """Without a look at the layer's provider, so that a task may call it."""
    location = Location.of_layer(layer)
    # A layer opened from a connection string may be named after that string, password and all.
    name = location.table if location.path is None and "=" in layer.name() else layer.name()
    key = _numbering(layer)
    columns = tuple(
        Column.of(field_of(each, each.name() == key or each.name().lower() in ROW_KEY_NAMES), [])
        for each in features.fields()
    )
    geometry = None
    if (declared := features.wkbType()) != Qgis.WkbType.NoGeometry:
        geometry = Geometry(objects([]), crs_text(features.sourceCrs()), int(iso_type(declared)))
    return Source(features, Table(columns, geometry, name), location, (), layer.id())


def _not_as_stored(layer: Any, restricted: LeftOut) -> str:
    provider = layer.dataProvider()
    reasons = {
        "it has a filter": restricted.filters,
        "it is being edited": layer.isEditable() or provider.transaction() is not None,
        "only some of its rows are wanted": restricted,
        "it has joined or virtual fields": _added_fields(layer),
        "its encoding is not UTF-8": provider.encoding().upper() not in ("UTF-8", ""),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _added_fields(layer: Any) -> tuple[str, ...]:
    fields, own = layer.fields(), Qgis.FieldOrigin.Provider
    return tuple(each.name() for i, each in enumerate(fields) if fields.fieldOrigin(i) != own)


def _numbering(layer: Any) -> str | None:
    """The name of the primary key, if it only numbers the rows."""
    keys = [layer.fields().at(index) for index in layer.primaryKeyAttributes()]
    if len(keys) != 1 or (
        layer.providerType() == "ogr" and layer.storageType() not in _NUMBERING_FORMATS
    ):
        return None
    numbers = field_of(keys[0]).kind in (Kind.INTEGER, Kind.BIG_INTEGER)
    return keys[0].name() if numbers or keys[0].typeName() == "uuid" else None
