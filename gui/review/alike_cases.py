"""Deciding all the cases that are like the one in hand, after a look at some of them."""

import html
from collections.abc import Callable
from functools import partial
from textwrap import shorten
from typing import Any

import numpy as np
import shapely
from qgis.PyQt.QtCore import QPointF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPen, QPixmap, QPolygonF
from qgis.PyQt.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QLabel

from ...core.review.cases import LINKED, SEPARATE
from ...core.review.effects import letter
from ...core.review.proposals import Proposal
from ...layers.translate_text import tr
from ..layer_values import cell_text
from ..save_layers import Refusal
from ..waiting import in_turn
from .answers import Choices, fault_in, for_the_rest, outcome, proposed
from .layer import Case, in_batches
from .marked_words import LONG, marked
from .overlay import MEMBERS, role
from .state import ReviewState

COLUMNS, SHOWN = 3, 6
LONGEST = 120  # characters of a value
WIDTH, HEIGHT, EDGE = 230, 130, 14  # of a sketch, in pixels


def alike(state: ReviewState) -> dict[Case, Proposal | None]:
    """The listed open cases whose proposals rest on the same kind of evidence as this one's.

    If it has no proposal, they are those with none, and with its cause and its numbers of members.
    """
    case = state.case
    if case is None or case.is_begun:
        raise Refusal(tr("Turn to a case that has no decision yet, to find those like it."))
    own = state.evidence.proposal(case, state.cases.features(case))
    others = [each for each in state.listed.cases if each is not case and not each.is_begun]
    if own is None:
        others = [each for each in others if (each.cause, each.shape) == (case.cause, case.shape)]
    found = {case: own}
    for batch in in_turn(in_batches(others), tr("Comparing the cases…"), can_stop=True):
        for each, features in state.cases.features_of(batch).items():
            proposal = state.evidence.proposal(each, features)
            if (proposal and proposal.kind) == (own and own.kind):
                found[each] = proposal
    return found


def _for_all(cases: list[Case], choose: Callable[[Case], Choices]) -> dict[Case, Choices]:
    """One answer for every case, or nothing if the job would refuse it for any."""
    answers = {}
    for case in in_turn(cases, tr("Checking the answers…")):
        answers[case] = choose(case)
        if fault_in(case, answers[case]):
            return {}
    return answers


class AlikeDialog(QDialog):
    """`decide` is called with the choices for every case, if the steward agrees."""

    def __init__(
        self, state: ReviewState, decide: Callable[[dict[Case, Choices]], None], parent: Any
    ) -> None:
        found = alike(state)
        super().__init__(parent, windowTitle=tr("Cases Like This One"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state, self._cases, self._page = state, list(found), 0
        answers: dict[str, Callable[[Case], Choices]] = {
            tr("&Link All {:,}"): partial(for_the_rest, decision=LINKED),
            tr("&Separate All {:,}"): partial(for_the_rest, decision=SEPARATE),
        }
        words = tr("{:,} open cases have this cause and this many members, and no proposal.")
        if own := found[self._cases[0]]:
            answers = {tr("&Accept All {:,} Proposals"): lambda c: proposed(c, found[c] or own)}
            words = tr("{:,} open cases have a proposal for a reason like this one: ") + "{}."
        self._answers = {
            title: choices
            for title, choose in answers.items()
            if (choices := _for_all(self._cases, choose))
        }
        self.heading = QLabel(words.format(len(found), own and own.reason), wordWrap=True)
        self.heading.setTextFormat(Qt.TextFormat.PlainText)
        self.buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Cancel, rejected=self.reject
        )
        # Enter accepts proposals, but does not choose between two answers.
        default = self.buttons.button(QDialogButtonBox.StandardButton.Cancel)
        for title, choices in self._answers.items():
            button = self.buttons.addButton(
                title.format(len(found)), QDialogButtonBox.ButtonRole.ActionRole
            )
            button.clicked.connect(self.accept)
            button.clicked.connect(lambda _=False, choices=choices: decide(choices))
            button.setAutoDefault(False)
            default = button if own else default
        others = self.buttons.addButton(tr("Show &Others"), QDialogButtonBox.ButtonRole.ResetRole)
        others.setEnabled(len(found) > SHOWN)
        others.setAutoDefault(False)
        others.clicked.connect(self._show_sample)
        grid = QGridLayout(self)
        grid.addWidget(self.heading, 0, 0, 1, COLUMNS)
        self.tiles = [(QLabel(), QLabel(wordWrap=True)) for _ in range(min(SHOWN, len(found)))]
        for number, (sketch, caption) in enumerate(self.tiles):
            sketch.setFixedSize(WIDTH, HEIGHT)
            caption.setFixedWidth(WIDTH)
            grid.addWidget(sketch, 1 + number // COLUMNS * 2, number % COLUMNS)
            grid.addWidget(
                caption, 2 + number // COLUMNS * 2, number % COLUMNS, Qt.AlignmentFlag.AlignTop
            )
        grid.addWidget(self.buttons, grid.rowCount(), 0, 1, COLUMNS)
        state.cases.reread.connect(self.reject)
        state.destroyed.connect(self.reject)
        default.setDefault(True)
        default.setFocus()
        self._show_sample()

    def _show_sample(self) -> None:
        """Spread evenly over the cases, and other ones each time."""
        step, evidence = len(self._cases) / len(self.tiles), self._state.evidence
        for number, (sketch, caption) in enumerate(self.tiles):
            case = self._cases[(int(number * step) + self._page) % len(self._cases)]
            features = self._state.cases.features(case)
            sketch.setPixmap(_sketch(case, evidence.shapes(features)))
            lines = [_values(name, features) for name in evidence.telling_fields(case)[:2]]
            for title, choices in self._answers.items():
                label = f"{title[1:].partition(' ')[0]}: " if len(self._answers) > 1 else ""
                lines.append(html.escape(label + outcome(case, choices[case])))
            caption.setText("<p>" + "<br>".join(lines))
        self._page += 1
        self.resize(self.sizeHint())  # Qt would stop at two thirds of the screen


def _values(name: str, features: list[Any]) -> str:
    """As HTML, what the first members hold in a field, with a mark on the words that differ."""
    cells = [cell_text(row[name]) or "∅" for row in features]
    if len(set(cells)) == 1:
        return html.escape(tr("Same {}: {}").format(name, shorten(cells[0], LONG, placeholder="…")))
    shown = marked([cell[:LONGEST] for cell in cells[:4]]) + ["…"] * (len(cells) > 4)
    return f"{html.escape(name)}: {' / '.join(shown)}"


def _sketch(case: Case, shapes: Any) -> Any:
    """The members in the map's colours, each with its letter."""
    picture = QPixmap(WIDTH, HEIGHT)
    picture.fill(QColor("white"))
    points = shapely.get_coordinates(shapes)
    if not len(points):
        return picture
    low, high = points.min(axis=0), points.max(axis=0)
    scale = min((np.array([WIDTH, HEIGHT]) - 2 * EDGE) / np.maximum(high - low, 5))
    drawn = shapely.transform(
        shapes, lambda xy: (xy - (low + high) / 2) * [scale, -scale] + [WIDTH / 2, HEIGHT / 2]
    )
    painter = QPainter(picture)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for position in reversed(range(len(drawn))):  # the previous features' dashes go on top
        stroke, shape = MEMBERS[role(case.members[position])], drawn[position]
        painter.setPen(QPen(QColor(stroke.colour), stroke.width * 0.6, stroke.dash))
        for part in shapely.get_parts(shape):
            line = [
                QPointF(*xy)
                for xy in shapely.get_coordinates(getattr(part, "exterior", part)).tolist()
            ]
            if len(line) == 1:
                painter.drawEllipse(line[0], stroke.icon_size / 3, stroke.icon_size / 3)
            painter.drawPolyline(QPolygonF(line))
        for x, y in shapely.get_coordinates(shapely.point_on_surface(shape)).tolist():
            painter.drawText(QPointF(x - 12 + 11 * (position % 3), y - 5), letter(position))
    painter.end()
    return picture
