"""Carrying merges that were marked wrong in `MATCHES` into the review layer, the lasting record."""

from typing import Any

from qgis.core import QgsFeatureRequest, QgsVectorLayerUtils

from ...layers.translation import tr
from ...styling.layer_group import siblings
from .review_layer import Answer, NotDone, cell_text, saved_edit


def carry_wrong_merges(review: Any) -> None:
    matches = siblings(review).get("MATCHES")
    if matches is None or matches.fields().indexOf("decision") < 0:
        return
    marked = matches.getFeatures(QgsFeatureRequest().setFilterExpression("trim(decision) <> ''"))
    caseless = QgsFeatureRequest().setFilterExpression(
        "coalesce(case_id, '') = '' AND decision <> ''"
    )
    known = {cell_text(row["member_id"]) for row in review.getFeatures(caseless)}
    fields = review.fields()
    rows = []
    for merge in marked:
        cells = merge.attributeMap()
        cells = {name: cells[name] for name in Answer._fields if name in cells}
        cells["member_id"] = cell_text(merge["absorbed_id"])
        if cells["member_id"] not in known:
            values = {
                fields.indexOf(name): v for name, v in cells.items() if name in fields.names()
            }
            rows.append(QgsVectorLayerUtils.createFeature(review, attributes=values))
    if rows:
        with saved_edit(review):
            if not review.addFeatures(rows):
                raise NotDone(tr("The merges marked wrong could not be added to the review layer."))
