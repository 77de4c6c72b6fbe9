"""Showing, within the cells of one field, the very words in which the members differ."""

import html
import re
from collections.abc import Sequence
from math import ceil
from typing import Any

from qgis.PyQt.QtCore import QPointF, QRectF, QSize, Qt
from qgis.PyQt.QtGui import QAbstractTextDocumentLayout, QPalette, QTextDocument, QTextOption
from qgis.PyQt.QtWidgets import QStyle, QStyledItemDelegate

MARKED = Qt.ItemDataRole.UserRole  # the role under which a model gives a cell as HTML
LONG, AROUND = 60, 15  # of a longer stretch that all share, this many characters stay at each end
# In scripts without spaces, a character is the word.
_WORD = re.compile(r"([\u3040-\u9fff]|\d+(?:[.,]\d+)*|[^\W\d\u3040-\u9fff]+)")
_MARK = '<span style="background:rgba(230,159,0,0.55)">{}</span>'


def marked(cells: Sequence[str]) -> list[str]:
    """Each cell as HTML, with a mark on each word that another filled cell lacks."""
    pieces = [_WORD.split(cell) for cell in cells]
    words = [{word.casefold() for word in each[1::2]} for each in pieces if each[1:]]
    shared = set.intersection(*words) if words else set()
    return [_with_marks(each, shared) for each in pieces]


def _with_marks(pieces: list[str], shared: set[str]) -> str:
    shown, plain = [], ""
    for place, piece in enumerate(pieces):
        if place % 2 and piece.casefold() not in shared:
            shown += [_shortened(plain), _MARK.format(html.escape(piece))]
            plain = ""
        else:
            plain += piece
    return "".join([*shown, _shortened(plain) if shown else html.escape(plain)])


def _shortened(text: str) -> str:
    return html.escape(text if len(text) <= LONG else f"{text[:AROUND]} … {text[-AROUND:]}")


class MemberCells(QStyledItemDelegate):
    """Wraps a cell where Qt would cut it, and frames the selected member.

    The usual highlight would cover the marks.
    """

    def paint(self, painter: Any, option: Any, index: Any) -> None:
        cell, is_selected = option.rect, option.state & QStyle.StateFlag.State_Selected
        if index.row() == 0:
            super().paint(painter, option, index)
        else:
            painter.fillRect(cell, option.palette.base())
            if tint := index.data(Qt.ItemDataRole.BackgroundRole):
                painter.fillRect(cell, tint)
            context = QAbstractTextDocumentLayout.PaintContext()
            context.palette.setColor(QPalette.ColorRole.Text, option.palette.text().color())
            painter.save()
            painter.setClipRect(QRectF(cell))
            painter.translate(QPointF(cell.topLeft()))
            document = self._document(option, index)
            document.documentLayout().draw(painter, context)
            painter.restore()
        if is_selected:
            for left in (cell.left(), cell.right() - 1):
                painter.fillRect(left, cell.top(), 2, cell.height() + 1, option.palette.highlight())

    def sizeHint(self, option: Any, index: Any) -> QSize:
        size = self._document(option, index).size()
        return QSize(ceil(size.width()), ceil(size.height()))

    def _document(self, option: Any, index: Any) -> QTextDocument:
        document, wrapping = QTextDocument(), QTextOption()
        wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        document.setDefaultTextOption(wrapping)
        document.setDefaultFont(option.font)
        document.setDocumentMargin(2)
        document.setHtml(index.data(MARKED))
        document.setTextWidth(self.parent().columnWidth(index.column()) - 1)
        return document
