"""The review panel's widgets. `panel.py` says what they do."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from qgis.core import QgsProject
from qgis.PyQt.QtCore import QRect, Qt, QTimer
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QLineEdit,
    QListView,
    QMenu,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ...layers.translate_text import tr
from .case_list import ORDERS, SIZES
from .marked_words import MemberCells
from .member_table import tooltip
from .state import ReviewState

MOST_FITTED = 12  # members
NO_FOCUS = Qt.FocusPolicy.NoFocus  # a click on a button leaves the keys working


class Form(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.layers = _choice()
        self.left = _label(bold=True)
        self.left.setWordWrap(False)
        self.cause, self.size_filter, self.order = (_choice() for _ in range(3))
        self.size_filter.addItems(list(SIZES))
        self.order.addItems(ORDERS)
        self.options = _button("☰", tr("What is listed, and how the map is drawn"))
        self.options.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.options.setMenu(QMenu(self))
        self.in_view, self.list_decided, self.fade = map(
            self.options.menu().addAction,
            (
                tr("Only Cases in the Present View"),
                tr("List Decided Cases"),
                tr("Fade the Map (F)"),
            ),
        )
        for action in self.options.menu().actions():
            action.setCheckable(True)
        self.fade.setChecked(True)
        self.cases = QListView(uniformItemSizes=True)
        self.cases.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

        self.reason = QPlainTextEdit(readOnly=True, focusPolicy=NO_FOCUS)
        self.reason.setFrameShape(QFrame.Shape.NoFrame)
        self.reason.viewport().setAutoFillBackground(False)
        self.members = _member_table()
        self._refit = QTimer(self, singleShot=True, interval=0, timeout=self.fit_members)
        self.members.horizontalHeader().sectionResized.connect(self._refit_soon)
        self.accept = _button(tr("Accept (Enter)"), tr("Give the answer that is proposed"))
        self.alike = _button(tr("All Like This (M)"), tr("Decide all cases like this one at once"))
        self.link = _button(
            tr("Link (L)"),
            tr("Link the selected members or, with one selected, all that are undecided"),
        )
        self.separate = _button(
            tr("Separate (S)"),
            tr("Separate the selected members or, with one selected, all that are undecided"),
        )
        self.continues = _button(
            tr("Continue (K)"),
            tr(
                "One feature keeps its identifier, and annexes or loses the other members. Select "
                "its previous and its current member, or take the pair that is shown"
            ),
        )
        self.back = _button(tr("Back (B)"), tr("Go to the case before"))
        self.skip = _button(tr("Skip (N)"), tr("Go to the next case"))
        self.undo = _button(tr("Undo (U)"), tr("Take back the last decision"))
        part_tip = tr(
            "Where a case holds several things, sort its members into groups, and each group is "
            "linked by itself. This puts the selected member into group {0}, and selects the next. "
            "The keys 1 to 9 all work"
        )
        self.parts = [_button(tr("Group {}").format(n), part_tip.format(n)) for n in (1, 2, 3)]
        self.sorting = QLabel()
        self.sorting.setFixedWidth(
            self.fontMetrics().horizontalAdvance(tr("Put {} in").format("W…"))
        )
        self.alone = _button(tr("Alone (0)"), tr("The selected members stand alone"))
        self.reopen = _button(tr("Clear (C)"), tr("Clear this case's decisions"))
        self.zoom = _button(tr("Zoom (Z)"), tr("Zoom to the selected members, or back to the case"))
        self.pick = _button(
            tr("Pick (P)"), tr("Pick members on the map, or add a feature to the case")
        )
        self.pick.setCheckable(True)
        # Beside each answer, what it will do.
        answers = (self.accept, self.link, self.separate, self.continues)
        self.outcomes = {button: _label() for button in answers}
        self.reviewer = QLineEdit(placeholderText=tr("Reviewer"), toolTip=tr("Reviewer"))
        self.note = QLineEdit(placeholderText=tr("Note on this case"))

        self.message = _label()
        self.message.setStyleSheet("background: rgba(230, 159, 0, 60); padding: 4px")
        self.message.setMaximumHeight(self.fontMetrics().lineSpacing() * 6)
        self.message.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.message.hide()
        self.saved_in = _label()
        self.saved_in.setWordWrap(False)
        self.save_as = QToolButton(text=tr("Save as…"), autoRaise=True, focusPolicy=NO_FOCUS)
        self.commit = QCheckBox(tr("Commit the vintage to the register"), focusPolicy=NO_FOCUS)
        self.run = QPushButton(tr("Run again with these decisions"), focusPolicy=NO_FOCUS)
        self.dialog = _button("…", tr("Open the job's dialog, filled in"))
        self.progress = QProgressBar()
        self.cancel = _button(tr("Cancel"), "")
        self.running = _box(QHBoxLayout, self.progress, self.cancel, stretch=self.progress)
        self.running.hide()
        self._lay_out()

    def _lay_out(self) -> None:
        answers = _box(QGridLayout)
        answers.layout().setColumnStretch(1, 1)
        answers.layout().setSpacing(5)
        for row, (button, outcome) in enumerate(self.outcomes.items()):
            place = Qt.AlignmentFlag.AlignVCenter if row else Qt.AlignmentFlag.AlignBottom
            answers.layout().addWidget(button, row, 0, place)
            answers.layout().addWidget(outcome, row, 1)
            outcome.setStyleSheet("QLabel { padding: 0; margin: 0; border: 0 }")  # themes add some
            # Fixed, so that the buttons stay where they are and the dock fits a small screen.
            outcome.setFixedHeight(self.fontMetrics().lineSpacing() * 2)
        self.deciding = _box(
            QVBoxLayout,
            answers,
            _box(
                QHBoxLayout,
                self.sorting,
                *self.parts,
                self.alone,
                self.pick,
            ),
            _box(QHBoxLayout, self.alike, self.back, self.skip, self.undo, self.reopen),
            _box(QHBoxLayout, self.reviewer, self.note, self.zoom, stretch=self.note),
        )
        for box in (answers, self.deciding):  # else wrapping labels let the buttons be squeezed
            box.layout().setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        line = self.fontMetrics().height()
        for widget in (self.cases, self.reason, self.members):
            widget.setMinimumHeight(2 * line)
            split.addWidget(widget)
        split.setSizes([7 * line, 4 * line, 14 * line])  # they keep these shares of any height
        self.idle = _box(
            QVBoxLayout,
            _box(QHBoxLayout, self.saved_in, self.save_as, stretch=self.saved_in),
            self.commit,
            _box(QHBoxLayout, self.run, self.dialog, stretch=self.run),
        )
        heading = _box(QHBoxLayout, self.layers, self.left, stretch=self.layers)
        self.filters = _box(
            QHBoxLayout, self.cause, self.size_filter, self.order, self.options, stretch=self.cause
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 4, 4, 4)
        column.setSpacing(3)
        # The message lies above the buttons, so that they do not move from under the pointer.
        for widget in (
            heading,
            self.filters,
            split,
            self.message,
            self.deciding,
            self.idle,
            self.running,
        ):
            column.addWidget(widget, int(widget is split))

    def fit_members(self) -> None:
        """A small case fills the width and shows its values whole. A large one scrolls."""
        table, modes = self.members, QHeaderView.ResizeMode
        is_small = table.model().columnCount() <= MOST_FITTED
        table.horizontalHeader().setSectionResizeMode(
            modes.Stretch if is_small else modes.Interactive
        )
        if is_small:
            table.resizeRowsToContents()
        self._refit.stop()

    def _refit_soon(self, *_: Any) -> None:
        self._refit.start()

    def say(self, message: str) -> None:
        self.message.setText(message)
        self.message.setToolTip(tooltip(message))
        self.message.setVisible(bool(message))

    def list_layers(self, layers: Iterable[Any], current: Any) -> None:
        self.layers.clear()
        root = QgsProject.instance().layerTreeRoot()
        for layer in layers:
            node = root.findLayer(layer)
            group = "" if node is None else node.parent().name()
            self.layers.addItem(f"{group} / {layer.name()}" if group else layer.name(), layer.id())
        self.layers.setCurrentIndex(self.layers.findData(current.id()) if current else -1)

    def list_causes(self, state: ReviewState | None) -> None:
        """With the number of open cases of each, the commonest first."""
        counts = Counter(case.cause for case in state.cases.open) if state else Counter[str]()
        chosen = state and state.listing.cause
        counts.update({chosen: 0} if chosen else {})
        self.cause.clear()
        self.cause.addItem(tr("Any cause"))
        for cause, count in sorted(counts.items(), key=lambda each: (-each[1], each[0])):
            self.cause.addItem(f"{cause} ({count:,})", cause)
        self.cause.setCurrentIndex(max(0, self.cause.findData(chosen)))
        self.cause.view().setMinimumWidth(min(self.cause.view().sizeHintForColumn(0), 700))

    def show_outcomes(self, outcomes: dict[Any, str], instead: str) -> None:
        """By button. One that has none cannot be pressed. `instead` stands in for a proposal."""
        for button, label in self.outcomes.items():
            label.setText(words := outcomes.get(button, instead if button is self.accept else ""))
            label.setToolTip(tooltip(words))
            if button is self.accept:  # it is the topmost, so no button moves as it grows
                line = self.fontMetrics().lineSpacing()
                space = QRect(0, 0, label.width(), 0)
                needed = self.fontMetrics().boundingRect(space, Qt.TextFlag.TextWordWrap, words)
                label.setFixedHeight(min(max(needed.height(), 2 * line), 5 * line))
            fits = label.heightForWidth(label.width()) <= label.height()
            label.setAlignment(Qt.AlignmentFlag.AlignVCenter if fits else Qt.AlignmentFlag.AlignTop)
            button.setEnabled(button in outcomes)

    def show_chosen(self, letters: str) -> None:
        """Name the selected members beside the buttons that sort them."""
        self.sorting.setText(tr("Put {} in").format(letters or "…"))

    def show_state(self, state: ReviewState | None) -> None:
        self.deciding.setEnabled(state is not None and not self.running.isVisibleTo(self))
        self.idle.setEnabled(state is not None)
        self.filters.setEnabled(state is not None)
        self.cases.viewport().update()
        for widget in (self.continues, self.outcomes[self.continues]):
            widget.setVisible(state is not None and state.is_between_vintages)
        if state is None:
            self.left.clear()
            self.saved_in.clear()
            return
        left, total = len(state.cases.open), len(state.cases.all)
        self.left.setText(tr("{:,} of {:,} left").format(left, total) if total else tr("No cases"))
        self.undo.setEnabled(state.can_undo)
        file = state.location.path
        self.saved_in.setToolTip(tooltip(str(file)) if file else "")
        if state.is_lasting:
            name = file.name if file else state.location.table
            self.saved_in.setText(tr("Saved as you go, in {}").format(name))
        else:
            self.saved_in.setText(tr("Your first decision moves this layer to a file."))

    def show_running(self, is_running: bool) -> None:
        self.progress.setValue(0)
        self.running.setVisible(is_running)
        self.idle.setVisible(not is_running)
        for widget in (self.deciding, self.layers):
            widget.setEnabled(not is_running)


def _label(bold: bool = False) -> Any:
    label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setFocusPolicy(NO_FOCUS)
    label.setMinimumWidth(80)  # else one long word, such as a path, widens the dock
    font = label.font()
    font.setBold(bold)
    label.setFont(font)
    return label


def _choice() -> Any:
    choice = QComboBox(focusPolicy=NO_FOCUS, minimumContentsLength=8)
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return choice


def _button(text: str, tip: str) -> Any:
    button = QToolButton(text=text, toolTip=tip, focusPolicy=NO_FOCUS)
    button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
    return button


def _member_table() -> Any:
    table = QTableView(tabKeyNavigation=False, cornerButtonEnabled=False)
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectColumns)
    table.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    table.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    table.setItemDelegate(MemberCells(table))
    line = table.fontMetrics().height()
    table.verticalHeader().setMaximumSectionSize(line * 12)
    table.verticalHeader().setDefaultSectionSize(2 * line + 6)
    table.verticalHeader().setMinimumSectionSize(line)
    table.verticalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignTop)
    table.verticalHeader().setMaximumWidth(line * 6)
    table.verticalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
    # In a narrow column, a centred heading would lose its letter first.
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
    table.horizontalHeader().setMinimumSectionSize(line * 7 // 2)
    return table


def _box(kind: Any, *widgets: Any, stretch: Any = None) -> Any:
    box = QWidget()
    layout = kind(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
    return box
