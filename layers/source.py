"""An input layer, and the ordinary way to read it: feature by feature, through QGIS."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsVectorLayer,
    QgsWkbTypes,
)

from ..core.data.arrays import objects
from ..core.data.errors import FeatureIdentityError
from ..core.data.left_out import LeftOut
from ..core.data.progress import checkpoint, note
from ..core.data.spreadsheet import TEXT_FILES
from ..core.data.table import ROW_KEY_NAMES, Field, Geometry, Kind, Table, stacked
from .column_builder import DiffersError
from .column_reader import read_by_columns, reason_to_stand_aside
from .location import Location
from .message_capture import capture_messages
from .qgis_reprojector import crs_text
from .qgis_values import column_of, field_of
from .restrictions import Restrictions

_ROWS_AT_ONCE = 10_000
# Otherwise Processing would drop, or stop at, an invalid geometry before we see it.
_UNCHECKED = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
# In other formats, such as GeoJSON, what QGIS calls the key is an attribute of the user's own.
_NUMBERING_FORMATS = ("GPKG", "SQLite", "OpenFileGDB", "FileGDB")


@dataclass(frozen=True)
class Source:
    """All that reading needs, taken from the layer while on its own thread."""

    features: Any
    name: str
    location: Location
    joined: tuple[Location, ...]
    fields: tuple[Field, ...]
    layer_id: str = field(default="", repr=False)
    encoding: str = ""
    not_by_columns: str = "it was not examined"  # why the column reader stands aside, or ""
    restrictions: Restrictions = Restrictions()  # noqa: RUF009 (it is frozen)

    def left_out(self, rows_read: int | None = None) -> LeftOut | None:
        """None unless the input has a filter, a selection, a feature limit or unsaved edits.

        Any thread may ask, also before a run. Without `rows_read`, the rows are counted.
        """
        if not self.restrictions.causes:
            return None
        if rows_read is None:
            ids = QgsFeatureRequest().setNoAttributes().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
            rows_read = sum(1 for _ in self.features.getFeatures(ids, _UNCHECKED))
        rows = self.restrictions.all_rows - rows_read
        return replace(
            self.restrictions.causes, rows=rows if rows >= 0 else None, rows_read=rows_read
        )

    def same_as(self, other: "Source") -> bool:
        """Whether both are one file's or table's rows, under the same filters."""
        mine, theirs = self.location, other.location
        one_table = mine.table.casefold() == theirs.table.casefold()
        one_layer = mine == theirs or bool(mine.path and one_table and mine.overlaps(theirs))
        own, others = (replace(each.restrictions.causes, layer="") for each in (self, other))
        # Two layers on one file each have their own selection and edits.
        apart = (own.selection or own.edits) and self.layer_id != other.layer_id
        return one_layer and own == others and not apart

    def read(self) -> Table:
        """All rows, or `INPUT_UNREADABLE`. A task may call this."""
        _require_plain_text(self.location, self.encoding)
        expected = self.features.featureCount()
        if not (reason := self.not_by_columns):
            try:
                return read_by_columns(self.location, self._table([]), expected)
            except DiffersError as error:
                reason = str(error)
        if not 0 <= expected < _ROWS_AT_ONCE:  # for fewer rows it makes no difference
            note(f'"{self.name}" is read feature by feature, which is slower, because {reason}.')
        with capture_messages() as heard:
            table = self._read_features(expected)
        if heard.failures or (heard.logged and len(table) != expected):
            raise FeatureIdentityError(
                "INPUT_UNREADABLE",
                f'The layer "{self.name}" could not be read whole. Its file may be cut short or '
                f"damaged, or its connection lost. Check it, and run again.{heard.cause}",
            )
        return table

    def _read_features(self, expected: int) -> Table:
        features = self.features.getFeatures(QgsFeatureRequest(), _UNCHECKED)
        parts = [self._table([])]
        while batch := list(islice(features, _ROWS_AT_ONCE)):
            parts.append(self._table(batch))
            checkpoint(len(batch) / expected if expected > 0 else 0.01)
        return stacked(parts)

    def _table(self, features: list[Any]) -> Table:
        rows = [feature.attributes() for feature in features]
        cells = zip(*rows, strict=True) if rows else [()] * len(self.fields)
        columns = tuple(map(column_of, self.fields, cells))
        declared = self.features.wkbType()
        if declared == Qgis.WkbType.NoGeometry:
            return Table(columns, None, self.name)
        wkb = objects(_wkb(feature.geometry()) for feature in features)
        crs = crs_text(self.features.sourceCrs())
        return Table(columns, Geometry(wkb, crs, int(_iso_type(declared))), self.name)


def open_source(
    algorithm: Any, name: str, parameters: dict[str, Any], context: Any
) -> Source | None:
    """The algorithm's input parameter `name`, or None if it is unset. Main thread only."""
    features = algorithm.parameterAsSource(parameters, name, context)
    if features is None:
        return None
    value = parameters.get(name)
    definition = value if isinstance(value, QgsProcessingFeatureSourceDefinition) else None
    layer = algorithm.parameterAsVectorLayer(
        {name: definition.source if definition else value}, name, context
    )
    return source_of(layer, features, definition)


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
    reason = reason_to_stand_aside(layer, source.location)
    if restrictions.causes and not reason:
        reason = "only some of its rows are wanted"
    encoding = layer.dataProvider().encoding()
    return replace(source, encoding=encoding, not_by_columns=reason, restrictions=restrictions)


def plain_source(layer: Any, features: Any) -> Source:
    """Without a look at the layer's provider, so that a task may call it."""
    location = Location.of_layer(layer)
    # A layer opened from a connection string may be named after that string, password and all.
    name = location.table if location.path is None and "=" in layer.name() else layer.name()
    joined = [join.joinLayer() for join in layer.vectorJoins()]
    key = _numbering(layer)
    fields = tuple(
        field_of(each, each.name() == key or each.name().lower() in ROW_KEY_NAMES)
        for each in features.fields()
    )
    others = tuple(Location.of_layer(other) for other in joined if other is not None)
    return Source(features, name, location, others, fields, layer.id())


def _require_plain_text(location: Location, encoding: str) -> None:
    """QGIS would read on, with a question mark for a strange letter and nothing after a NUL."""
    path = location.path
    if not (
        path and path.is_file() and location.suffix in TEXT_FILES and encoding.upper() == "UTF-8"
    ):
        return
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        raise FeatureIdentityError(
            "INPUT_UNREADABLE",
            f'The encoding of {location} is not UTF-8. Save it as "CSV UTF-8", or load it in '
            "QGIS and set its encoding in the layer's properties.",
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise FeatureIdentityError(
            "INPUT_UNREADABLE",
            f'Line {line} of {location} holds a NUL character. Remove it, or save as "CSV UTF-8".',
        )


def _numbering(layer: Any) -> str | None:
    """The name of the primary key, if it only numbers the rows."""
    keys = [layer.fields().at(index) for index in layer.primaryKeyAttributes()]
    if len(keys) != 1 or (
        layer.providerType() == "ogr" and layer.storageType() not in _NUMBERING_FORMATS
    ):
        return None
    numbers = field_of(keys[0]).kind in (Kind.INTEGER, Kind.BIG_INTEGER)
    return keys[0].name() if numbers or keys[0].typeName() == "uuid" else None


def _iso_type(wkb_type: Any) -> Any:
    """QGIS has a second, older set of codes for geometry with Z."""
    flat = QgsWkbTypes.flatType(wkb_type)
    return QgsWkbTypes.zmType(flat, QgsWkbTypes.hasZ(wkb_type), QgsWkbTypes.hasM(wkb_type))


def _wkb(geometry: Any) -> bytes | None:
    if geometry.isNull():
        return None
    wkb = bytes(geometry.asWkb())
    if wkb[4] & 0x80:
        shape = geometry.get()
        shape.convertTo(_iso_type(shape.wkbType()))
        return bytes(shape.asWkb())
    return wkb
