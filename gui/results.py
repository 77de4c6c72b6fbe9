"""Looking after results in the project: saving one whole, replacing it, and keeping counts true."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsCategorizedSymbolRenderer, QgsLayerTree, QgsProject
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QStandardPaths
from qgis.PyQt.QtWidgets import QAction

from ..algorithms.provider import NAME
from ..layers.translate_text import tr
from ..styling.layer_group import OUTPUT, RESULT, siblings
from ..styling.run_settings import Destination, RunSettings
from .save_layers import Refusal, ask_for_path, default_path, is_temporary, move_to_file
from .waiting import waiting

OWN_WORK = "feature_identity/own_work"  # a person has edited or restyled this layer
CARRIED = ("REVIEW", "MATCHES")  # what a person writes in these goes into the next run
_COUNT = re.compile(r" \([\d,]+( features?)?\)$")


class Results(QObject):
    """Adds "Save Results" to the window, and watches the results' layers, until `unload`."""

    def __init__(self, iface: Any) -> None:
        super().__init__()
        self._iface = iface
        self._action = QAction(tr("Save Results…"), self)
        self._action.setObjectName("FeatureIdentitySaveResults")
        self._action.triggered.connect(self._save_selected)
        iface.addPluginToVectorMenu(NAME, self._action)
        iface.layerTreeView().contextMenuAboutToShow.connect(self._offer)
        QgsProject.instance().readProject.connect(self._check_reopened)

    def unload(self) -> None:
        QgsProject.instance().readProject.disconnect(self._check_reopened)
        self._iface.layerTreeView().contextMenuAboutToShow.disconnect(self._offer)
        self._iface.removePluginVectorMenu(NAME, self._action)
        sip.delete(self)

    def watch(self, layers: Iterable[Any]) -> None:
        for layer in layers:
            layer.afterCommitChanges.connect(self._note_edit)
            layer.styleChanged.connect(self._note_style)

    def save(self, layer: Any) -> None:
        """Ask for a GeoPackage, and move there the temporary layers of this layer's result."""
        bar = self._iface.messageBar()
        if layer is None or not unsaved(layer):
            bar.pushInfo(NAME, tr("There is no temporary result to save."))
            return
        settings = next(filter(None, map(RunSettings.on, siblings(layer).values())), None)
        start = default_path(
            str(settings.values.get("DATASET_ID", "")) if settings else "", "results"
        )
        if not QgsProject.instance().homePath():
            documents = QStandardPaths.StandardLocation.DocumentsLocation
            start = Path(QStandardPaths.writableLocation(documents), start.name)
        if path := ask_for_path(self._iface.mainWindow(), tr("Save Results"), start):
            try:
                with waiting(self._iface.mainWindow()):
                    save_result(layer, path)
            except Refusal as refusal:
                bar.pushWarning(NAME, str(refusal))
            else:
                self._iface.layerTreeView().viewport().update()  # or it still shows "temporary"
                bar.pushSuccess(NAME, tr("The results are saved in {}.").format(path.name))

    def _selected(self) -> list[Any]:
        """The unsaved results' layers in the group or layer that is current in the layer tree."""
        node = self._iface.layerTreeView().currentNode()
        if node is None:
            return []
        nodes = node.findLayers() if QgsLayerTree.isGroup(node) else [node]
        return [each.layer() for each in nodes if each.layer() and unsaved(each.layer())]

    def _save_selected(self) -> None:
        nodes = QgsProject.instance().layerTreeRoot().findLayers()
        topmost = (node.layer() for node in nodes if node.layer() and unsaved(node.layer()))
        self.save(next(iter(self._selected() or topmost), None))

    def _offer(self, menu: Any) -> None:
        if self._selected():
            menu.addSeparator()
            menu.addAction(self._action)

    def _note_edit(self) -> None:
        self._note_style()
        forget_counts(self.sender())

    def _note_style(self) -> None:
        self.sender().setCustomProperty(OWN_WORK, True)

    def _check_reopened(self, *_: Any) -> None:
        """A project keeps a temporary layer and its legend, but none of its features."""
        ours = [e for e in QgsProject.instance().mapLayers().values() if e.customProperty(RESULT)]
        self.watch(ours)
        emptied = [each for each in ours if is_temporary(each) and each.featureCount() <= 0]
        for layer in emptied:
            forget_counts(layer)
        if emptied:
            words = tr(
                "This project's temporary results are empty, since QGIS does not keep them. Run "
                "the job again, and then choose Save Results."
            )
            self._iface.messageBar().pushMessage(NAME, words, Qgis.MessageLevel.Info, 0)


def unsaved(layer: Any) -> dict[str, Any]:
    """The temporary layers of this layer's result, by output name."""
    return {
        name: each
        for name, each in siblings(layer).items()
        if each.isValid() and is_temporary(each)
    }


def save_result(layer: Any, path: Path) -> None:
    """Each layer becomes a table, named after its output. Running again then writes files too."""
    layers, result = unsaved(layer), siblings(layer).values()
    saved = {name: Destination(str(path), name.lower()) for name in layers}
    before = {each: (RunSettings.on(each), each.customProperty(OWN_WORK)) for each in result}
    for each, (settings, _) in before.items():
        if settings:
            moved = {name: saved.get(name, old) for name, old in settings.destinations.items()}
            replace(settings, destinations=moved).keep_on(each)  # now, so that the file has them
    try:
        move_to_file({name.lower(): each for name, each in layers.items()}, path)
    except Refusal:
        for each, (settings, _) in before.items():
            if settings:
                settings.keep_on(each)
        raise
    finally:
        for each, (_, is_own_work) in before.items():
            each.setCustomProperty(OWN_WORK, bool(is_own_work))


def forget_counts(layer: Any) -> None:
    """Take the numbers of features out of a legend, where they no longer hold."""
    renderer = layer.renderer() if layer.isSpatial() else None
    if isinstance(renderer, QgsCategorizedSymbolRenderer):
        for place, category in enumerate(renderer.categories()):
            renderer.updateCategoryLabel(place, _COUNT.sub("", category.label()))
        layer.legend().itemsChanged.emit()


def supersede(earlier: Any, later: Any) -> None:
    """Take the result that the layer `earlier` is part of out of the project. Its files stay.

    A layer stays too, hidden, if a person has worked on it or if another run reads it. The group
    of the layer `later` takes the earlier one's name.
    """
    project = QgsProject.instance()
    root, layers = project.layerTreeRoot(), list(siblings(earlier).values()) or [earlier]
    others = (each for each in project.mapLayers().values() if each not in layers)
    read = {
        i.layer_id
        for each in filter(None, map(RunSettings.on, others))
        for i in each.inputs.values()
    }
    old, new = (_group_of(each) for each in (earlier, later))
    for layer in layers:
        is_own_work = layer.customProperty(OWN_WORK) or layer.isEditable()
        if layer.id() not in read and (layer.customProperty(OUTPUT) in CARRIED or not is_own_work):
            layer.commitChanges()  # or QGIS would ask about the marks in the merge record
            project.removeMapLayer(layer)
        elif (node := root.findLayer(layer)) is not None:
            node.setItemVisibilityChecked(False)
            node.setExpanded(False)
    if old is not None and new is not None:
        new.setName(old.name())
        if old.children():
            old.setName(tr("{} (earlier)").format(old.name()))
            old.setExpanded(False)
        else:
            old.parent().removeChildNode(old)


def _group_of(layer: Any) -> Any:
    """The group that holds this layer's result and nothing else, or None."""
    node, token = (
        QgsProject.instance().layerTreeRoot().findLayer(layer),
        layer.customProperty(RESULT),
    )
    if not token or node is None or (group := node.parent()).parent() is None:
        return None
    tokens = {each.layer() and each.layer().customProperty(RESULT) for each in group.findLayers()}
    return group if tokens == {token} else None
