"""A list of things, one to a row."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from dermtriage.gui.widgets import theme
from dermtriage.records import Capture, Records, RecordsError
from dermtriage.runtime.decide.policy import Status

T = TypeVar("T")
_ICON = QSize(56, 42)


@dataclass(frozen=True)
class Marked:
    """A cell with a status's colour and shape."""

    status: Status
    text: str

    def __str__(self) -> str:
        return self.text


class Table(QTreeWidget, Generic[T]):
    """`columns` gives each heading its width. Only the user selects a row, unless told to."""

    def __init__(self, name: str, columns: dict[str, int], cells: Callable[[T], Sequence[object]]):
        super().__init__()
        self.things: list[T] = []
        #: What it says while it has no rows.
        self.empty = ""
        self._cells = cells
        self.setAccessibleName(name)
        self.setHeaderLabels(list(columns))
        self.setRootIsDecorated(False)
        self.setIconSize(_ICON)
        self.setAllColumnsShowFocus(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for place, width in enumerate(columns.values()):
            self.setColumnWidth(place, width)

    @property
    def chosen(self) -> T | None:
        rows = self.selectionModel().selectedRows()
        return self.things[rows[0].row()] if rows else None

    def present(self, things: Sequence[T], empty: str = "", icons: Sequence[QImage] = ()) -> None:
        self.clear()
        self.things, self.empty = [], empty
        self.extend(things, icons)
        self.viewport().update()

    def extend(self, things: Sequence[T], icons: Sequence[QImage] = ()) -> None:
        self.things += things
        for at, thing in enumerate(things):
            cells = self._cells(thing)
            item = QTreeWidgetItem(self, [" ".join(str(cell or "").split()) for cell in cells])
            if icons:
                icon, picture = QIcon(), QPixmap(icons[at])
                for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):  # Never tinted.
                    icon.addPixmap(picture, mode)
                item.setIcon(0, icon)
            for place, cell in enumerate(cells):
                if isinstance(cell, Marked):
                    item.setData(place, Qt.ItemDataRole.DecorationRole, _mark(cell.status))

    def select(self, wanted: Callable[[T], object]) -> None:
        for at, thing in enumerate(self.things):
            if wanted(thing):
                self.setCurrentIndex(self.model().index(at, 0))
                return

    def paintEvent(self, event: QPaintEvent) -> None:  # noqa: N802
        super().paintEvent(event)
        if not self.things:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.colour(theme.Role.PlaceholderText))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(24, 0, -24, 0), flags, self.empty)


def _mark(status: Status) -> QPixmap:
    mark = QPixmap(44, 44)
    mark.fill(Qt.GlobalColor.transparent)
    with QPainter(mark) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        theme.fill(painter, QRectF(mark.rect()), QColor(theme.STATUS[status][0]), 9)
        theme.draw_symbol(painter, QRectF(6, 6, 32, 32), status)
    mark.setDevicePixelRatio(2)
    return mark


def icon_of(store: Records, capture: Capture | None) -> QImage:
    """Within a job. A lost thumbnail must not hide its capture from a list."""
    icon = QImage(_ICON * 2, QImage.Format.Format_ARGB32_Premultiplied)
    icon.fill(Qt.GlobalColor.transparent)
    if capture:
        with suppress(RecordsError), QPainter(icon) as painter:
            image = QImage.fromData(store.thumbnail(capture))
            size = image.size().scaled(icon.size(), Qt.AspectRatioMode.KeepAspectRatio)
            smooth = Qt.TransformationMode.SmoothTransformation
            painter.drawImage(0, 0, image.scaled(size, mode=smooth))
    return icon
