"""What keeps a run from seeing a layer as it is saved: filters, a selection, a limit, edits."""

from dataclasses import dataclass
from typing import Any

from qgis.core import QgsDataSourceUri, QgsProviderRegistry

from ...core.data.left_out import LeftOut
from ..location import FILE
from ..qgis_reprojector import bare_layer


@dataclass(frozen=True)
class Restrictions:
    """Taken from a layer on its own thread. The default is none."""

    causes: LeftOut = LeftOut("")  # noqa: RUF009 (it is frozen)
    all_rows: int = -1  # saved or added since, with no filter; -1 if unknown
    edited: frozenset[int] = frozenset()  # ids of features whose values are not those saved
    by_type_alone: bool = False  # QGIS sets this filter itself, on a file of mixed geometry types

    @classmethod
    def of(cls, layer: Any, name: str, definition: Any = None) -> "Restrictions":
        """`definition` is the parameter's `QgsProcessingFeatureSourceDefinition`, if it has one."""
        parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
        kind = parts.get("geometryType") if layer.providerType() == FILE else None
        own = [layer.subsetString().strip(), kind and f"geometrytype={kind}"]
        edits, edited = None, set()
        if layer.isModified():
            buffer = layer.editBuffer()
            edited = {*buffer.changedAttributeValues(), *buffer.changedGeometries()}
            edits = len(buffer.addedFeatures()), len(edited), len(buffer.deletedFeatureIds())
        causes = LeftOut(
            name,
            tuple(filter(None, [*own, definition and definition.filterExpression.strip()])),
            bool(definition and definition.selectedFeaturesOnly),
            definition.featureLimit if definition and definition.featureLimit >= 0 else None,
            edits,
        )
        if not causes:
            return cls()
        saved = saved_rows(layer, filtered=any(own))
        # In a transaction, the provider counts the edits already.
        added = edits[0] if edits and layer.dataProvider().transaction() is None else 0
        by_type_alone = causes == LeftOut(name, (f"geometrytype={kind}",))
        return cls(causes, saved + added if saved >= 0 else -1, frozenset(edited), by_type_alone)


def saved_rows(layer: Any, filtered: bool = False) -> int:
    """How many rows the layer has without its filter and its unsaved edits. -1 if unknown.

    They are counted on a second layer, since changing the user's own filter would redraw the map.
    """
    provider = layer.providerType()
    if provider == "postgres":
        uri = QgsDataSourceUri(layer.source())
        uri.setSql("")
        uri.setUseEstimatedMetadata(False)
        whole = bare_layer(uri.uri(False), provider)
    elif not filtered:
        return layer.dataProvider().featureCount()
    elif provider == FILE:
        parts = QgsProviderRegistry.instance().decodeUri(FILE, layer.source())
        kept = {key: value for key, value in parts.items() if key not in ("subset", "geometryType")}
        whole = bare_layer(QgsProviderRegistry.instance().encodeUri(FILE, kept), FILE)
    else:
        whole = layer.clone()
        whole.setSubsetString("")
    return whole.featureCount() if whole.isValid() else -1
