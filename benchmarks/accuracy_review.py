"""How many keys the review panel needs, and how often its proposals agree with hidden codes."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest

from feature_identity.algorithms.provider import Provider
from feature_identity.core.data.table import Field, Kind, Table
from feature_identity.core.review.cases import CURRENT, PREVIOUS
from feature_identity.core.review.effects import Part
from feature_identity.gui.layer_values import cell_text
from feature_identity.gui.review.alike_cases import AlikeDialog, alike
from feature_identity.gui.review.panel import ReviewPanel
from feature_identity.tools.layer_files import read_file, write_file

CODES = {"parcels": "ML", "streets": "ID", "intersections": "NodeNumber"}
CODES |= {"osm/buildings": "osm", "osm/roads": "osm"}
_provider: list[Any] = []


def lasting_codes(old: Iterable[str], new: Iterable[str]) -> set[str]:
    """Those that each layer has exactly once. Only they can judge."""
    before, after = Counter(old), Counter(new)
    return {code for code in before if code and before[code] == after[code] == 1}


def agrees(parts: Sequence[Part], codes: Sequence[str], lasting: set[str]) -> bool | None:
    """Whether each member with a lasting code is in one part with its other self.

    `codes` has an entry for each member of the case. None where no decided member has such a code.
    """
    found = [
        sum(codes[other] == codes[each] for other in part) == 2
        for part in parts
        for each in part
        if codes[each] in lasting
    ]
    return all(found) if found else None


def keys_to_clear(panel: Any, code: str, lasting: set[str]) -> int:
    """Decide every case as a steward who trusts the codes would, and count the keys.

    A proposal is accepted unless it parts two members with one lasting code, and several alike
    ones at once. With none to accept, such pairs are typed into parts and the rest is separated.
    """
    state, count = panel.state, 0

    def pairs(case: Any) -> list[set[int]]:
        codes = [cell_text(row[code]) for row in state.cases.features(case)]
        waiting = [n for n, member in enumerate(case.members) if member.is_waiting]
        found = ({n for n in waiting if codes[n] == each} for each in lasting.intersection(codes))
        return [pair for pair in found if len(pair) == 2]

    def is_right(case: Any, proposal: Any) -> bool:
        return all(any(pair <= set(part) for part in proposal.parts) for pair in pairs(case))

    while state.cases.open:
        case, proposal = state.case, panel.view.proposal(state)
        if proposal and is_right(case, proposal):
            similar = {} if case.is_begun else alike(state)
            keys = (
                "m" if len(similar) > 2 and all(map(is_right, similar, similar.values())) else "\r"
            )
        elif found := pairs(case):
            part_of = {n: str(part) for part, pair in enumerate(found, 1) for n in pair}
            keys = "".join(part_of.get(n, "0") for n, m in enumerate(case.members) if m.is_waiting)
            keys = "l" if keys == "11" else keys
        else:
            keys = "s"
        left = sum(len(each.waiting) for each in state.cases.open)
        QTest.keyClicks(panel.form.members, keys)
        for dialog in filter(AlikeDialog.isVisible, panel.findChildren(AlikeDialog)):
            QTest.keyClick(dialog, Qt.Key.Key_Return)
            count += 1
        count += len(keys)
        if left == sum(len(each.waiting) for each in state.cases.open):
            raise RuntimeError(f"{keys!r} decided nothing. {panel.form.message.text()}")
    return count


def review_file(algorithm: str, folder: Path, **parameters: Any) -> Path:
    """Run a job, and give the GeoPackage that has its cases."""
    registry, path = QgsApplication.processingRegistry(), folder / "review.gpkg"
    if not registry.providerById("featureidentity"):
        _provider.append(Provider())
        registry.addProvider(_provider[0])
    outputs, feedback = {"OUTPUT": "memory:", "REVIEW": str(path)}, QgsProcessingFeedback(False)
    job = registry.createAlgorithmById(f"featureidentity:{algorithm}")
    if not job.run(parameters | outputs, QgsProcessingContext(), feedback)[1]:
        raise RuntimeError(feedback.textLog())
    return path


@contextmanager
def _panel_on(old: Path, new: Path) -> Iterator[Any]:
    """With the cases of a match that has no preset and no key."""
    layers = {"PREVIOUS": str(old), "CURRENT": str(new), "FROM_VINTAGE": "1", "TO_VINTAGE": "2"}
    with tempfile.TemporaryDirectory() as folder:
        layer = QgsVectorLayer(str(review_file("matchvintages", Path(folder), **layers)))
        canvas = QgsMapCanvas()
        panel = ReviewPanel(canvas)
        panel.show()
        panel.review(layer)
        yield panel
        panel.dispose()


def judged_blind(old: Table, new: Table, code: str) -> Counter[bool | str | None]:
    """The cases by what `agrees` says of their proposals, or "none". The panel sees no field."""
    codes = np.concatenate([old[code].text.values(), new[code].text.values()])
    lasting, verdicts = lasting_codes(codes[: len(old)], codes[len(old) :]), Counter[Any]()
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{side}.gpkg") for side in (PREVIOUS, CURRENT)]
        for table, start, file in zip((old, new), (0, len(old)), files, strict=True):
            numbers = {"row": np.arange(len(table)) + start}
            bare = Table.of([Field("row", Kind.INTEGER)], numbers, len(table), table.geometry)
            write_file(replace(bare, name=file.stem), file)
        with _panel_on(*files) as panel:
            for case in panel.state.cases.all.values():
                features = panel.state.cases.features(case)
                own = [codes[row["row"]] for row in features]
                proposal = panel.state.evidence.proposal(case, features)
                verdicts[agrees(proposal.parts, own, lasting) if proposal else "none"] += 1
    return verdicts


def rows(data: Path) -> Iterator[tuple[str, str, str]]:
    for name, code in CODES.items():
        files = [data / name / f"{stem}.gpkg" for stem in ("old", "new")]
        old, new = map(read_file, files)
        if name in ("parcels", "streets"):
            lasting = lasting_codes(old[code].text.values(), new[code].text.values())
            with _panel_on(*files) as panel:
                cases, keys = len(panel.state.cases.open), keys_to_clear(panel, code, lasting)
            yield name, "Keys to clear the cases", f"{keys:,} for {cases:,}"
        found = judged_blind(old, new, code)
        judged = found[True] + found[False]
        yield name, "Proposals that hidden codes confirm", f"{found[True]:,} of {judged:,}"
        yield name, "Cases with no proposal", f"{found['none']:,} of {found.total():,}"
