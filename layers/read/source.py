"""An input layer: what is taken from it on the main thread, and which reader gets its rows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
from ...core.data.left_out import LeftOut
from ...core.data.progress import note, phase
from ...core.data.spreadsheet import WORKBOOKS
from ...core.data.table import ROW_KEY_NAMES, Column, Geometry, Kind, Table, same_values
from ...storage.connection import free_name
from ..location import Location
from ..message_capture import capture_messages
from ..qgis_reprojector import crs_text
from ..qgis_values import field_of
from .column_builder import DiffersError
from .columns import Box, read_by_columns
from .csv_file import CsvFile
from .csv_reader import read_delimited_text, read_through_gdal
from .features import count_features, iso_type, read_features
from .gdal_table import GdalTable
from .postgis import PostgisTable
from .restrictions import Restrictions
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
    joined: tuple[Location, ...]
    layer_id: str = field(repr=False)
    restrictions: Restrictions = Restrictions()  # noqa: RUF009 (it is frozen)
    not_as_stored: str = "it was not examined"  # why only QGIS can read it, or ""
    file: GdalTable | None = None
    csv: CsvFile | None = None
    postgis: PostgisTable | None = None
    headings_id: int | None = None  # the feature that is really a sheet's row of headings

    @property
    def name(self) -> str:
        return self.empty.name

    def left_out(self, rows_read: int | None = None) -> LeftOut | None:
        """None unless the input has a filter, a selection, a feature limit or unsaved edits.

        Any thread may ask, also before a run. Without `rows_read`, the rows are counted.
        """
        if not self.restrictions.causes:
            return None
        read = count_features(self.features) if rows_read is None else rows_read
        rows = self.restrictions.all_rows - (self.headings_id is not None) - read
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

    def read(self, within: Box | None = None) -> Table:
        """All rows, or `INPUT_UNREADABLE`. A task may call this.

        With `within`, a box in the layer's CRS, rows whose own box does not meet it may be missing.
        """
        if within is not None and self.empty.geometry and self.restrictions.causes.limit is None:
            within = tuple(np.clip(within, -_FAR, _FAR).tolist())
        else:
            within = None
        if self.csv is not None:
            self.csv.require_plain_text()
            if (
                not self.empty.geometry
                and (found := self.csv.below_comments(self.name)) is not None
            ):
                return found
        try:
            return self._by_columns(within)[0]
        except DiffersError as reason:
            if not 0 <= self.features.featureCount() < _ROWS_WORTH_A_NOTE:
                note(
                    f'"{self.name}" is read feature by feature, which is slower, because {reason}.'
                )
            box = within and QgsFeatureRequest().setFilterRect(QgsRectangle(*within))
            shown, ids = read_features(self.features, self.empty, box)
            if self.headings_id is not None:
                note(f'The first row of the sheet "{self.name}" is taken for its headings.')
                return shown.take(ids != self.headings_id)
            return self._as_stored(shown, ids, whole=within is None)

    def _by_columns(self, within: Box | None) -> tuple[Table, Ints]:
        if self.not_as_stored:
            raise DiffersError(self.not_as_stored)
        if self.file is not None and self.csv is not None:
            table = read_through_gdal(self.csv, self.file, self.empty)
            return table, np.arange(len(table))
        count = self.features.featureCount()
        if self.file is not None and self.file.driver != "CSV":
            return read_by_columns(self.file, self.empty, count, within)
        if self.csv is not None:
            table = read_delimited_text(self.csv, self.empty, count)
        elif self.postgis is not None:
            table = self.postgis.read(self.empty, count)
        else:
            raise DiffersError("it is neither a plain file nor a PostGIS table")
        # These two readers redo QGIS's work, so each run checks them against the QGIS at hand.
        first = QgsFeatureRequest().setLimit(_ROWS_CHECKED)
        with phase(0.0):
            shown, _ = read_features(self.features, self.empty, first)
        if not same_values(shown, table.take(slice(_ROWS_CHECKED))):
            raise DiffersError("QGIS reads its first rows in another way")
        return table, np.arange(len(table))

    def _as_stored(self, shown: Table, ids: Ints, whole: bool) -> Table:
        """With the values put back that QGIS changed or dropped."""
        whole, edited = whole and not self.restrictions.causes, self.restrictions.edited
        if self.csv is not None:
            return self.csv.checked(shown, ids, whole, edited)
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
    return None if features is None else source_of(layer, features, definition)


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
    source = replace(
        source,
        restrictions=restrictions,
        not_as_stored=_not_as_stored(layer, restrictions.causes),
        file=file,
        csv=CsvFile.of(layer, source.location, file),
        postgis=PostgisTable.of(layer),
    )
    return _with_headings(source, file) if file and source.location.suffix in WORKBOOKS else source


def plain_source(layer: Any, features: Any) -> Source:
    """Without a look at the layer's provider, so that a task may call it."""
    location = Location.of_layer(layer)
    # A layer opened from a connection string may be named after that string, password and all.
    name = location.table if location.path is None and "=" in layer.name() else layer.name()
    joined = [join.joinLayer() for join in layer.vectorJoins()]
    key = _numbering(layer)
    columns = tuple(
        Column.of(field_of(each, each.name() == key or each.name().lower() in ROW_KEY_NAMES), [])
        for each in features.fields()
    )
    geometry = None
    if (declared := features.wkbType()) != Qgis.WkbType.NoGeometry:
        geometry = Geometry(objects([]), crs_text(features.sourceCrs()), int(iso_type(declared)))
    others = tuple(Location.of_layer(other) for other in joined if other is not None)
    return Source(features, Table(columns, geometry, name), location, others, layer.id())


def _not_as_stored(layer: Any, restricted: LeftOut) -> str:
    provider, fields = layer.dataProvider(), layer.fields()
    reasons = {
        "it has a filter": restricted.filters,
        "it is being edited": layer.isEditable() or provider.transaction() is not None,
        "only some of its rows are wanted": restricted,
        "it has joined or virtual fields": any(
            fields.fieldOrigin(i) != Qgis.FieldOrigin.Provider for i in range(len(fields))
        ),
        "its encoding is not UTF-8": provider.encoding().upper() not in ("UTF-8", ""),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _with_headings(source: Source, file: GdalTable) -> Source:
    """GDAL takes a sheet's headings for a record if all the cells below them are text too."""
    columns = source.empty.columns
    unnamed = all(re.fullmatch(r"Field\d+", c.name) and c.field.kind is Kind.TEXT for c in columns)
    if not unnamed or "HEADERS=DISABLE" in file.options:
        return source
    with capture_messages(), suppress(RuntimeError), file.opened() as (_, sheet):
        if (first := sheet.GetNextFeature()) is not None:
            named: list[Column] = []
            for column in columns:
                heading = first.GetFieldAsString(column.name).strip() or column.name
                name = free_name(heading, [each.name for each in named])
                named.append(Column.of(replace(column.field, name=name, alias=column.name), []))
            empty = replace(source.empty, columns=tuple(named))
            return replace(source, empty=empty, headings_id=first.GetFID())
    return source


def _numbering(layer: Any) -> str | None:
    """The name of the primary key, if it only numbers the rows."""
    keys = [layer.fields().at(index) for index in layer.primaryKeyAttributes()]
    if len(keys) != 1 or (
        layer.providerType() == "ogr" and layer.storageType() not in _NUMBERING_FORMATS
    ):
        return None
    numbers = field_of(keys[0]).kind in (Kind.INTEGER, Kind.BIG_INTEGER)
    return keys[0].name() if numbers or keys[0].typeName() == "uuid" else None
