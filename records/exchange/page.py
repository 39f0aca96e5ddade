"""A4 pages, drawn in points. Qt shapes every script, and finds a font for each."""

import re
import sys
import threading
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QBuffer, QIODevice, QLoggingCategory, QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QGuiApplication,
    QImage,
    QPagedPaintDevice,
    QPageSize,
    QPainter,
    QPdfWriter,
    QPen,
    QTextLayout,
    QTextOption,
)

from dermtriage.records.errors import RecordsError

INK = "#1b1f24"
WIDTH, HEIGHT = 595, 842
#: Device units to a point: fonts come in whole units.
_SCALE = 10
_lock = threading.Lock()


class Page:
    """Text is always plain: nothing in it is markup."""

    def __init__(self, painter: QPainter, device: QPagedPaintDevice | None = None) -> None:
        self._painter, self._device = painter, device
        #: The scripts, such as CJK, of the characters that no font has.
        self.missing: set[str] = set()

    def turn(self) -> None:
        """Go on to a new page."""
        if self._device:
            self._device.newPage()

    def lines(
        self, text: str, width: float, size: float = 9.5, bold: bool = False, right: bool = False
    ) -> list["Line"]:
        """Wrap text, to be drawn a line at a time. Each paragraph has its own direction."""
        font = QFont(["Noto Sans", "Segoe UI", "Helvetica Neue", "DejaVu Sans"])
        font.setPixelSize(round(size * _SCALE))
        font.setBold(bold)
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        # Any spacing turns ligatures off, so that a reader's search finds "Griffin".
        font.setLetterSpacing(QFont.SpacingType.AbsoluteSpacing, 1 / 32)
        option = QTextOption()
        side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft
        option.setAlignment(side | Qt.AlignmentFlag.AlignAbsolute)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        lines = []
        for paragraph in text.split("\n"):
            paragraph, direction = _directed(paragraph)
            option.setTextDirection(direction)
            layout = QTextLayout(paragraph, font)
            layout.setTextOption(option)
            layout.setCacheEnabled(True)
            layout.beginLayout()
            while (line := layout.createLine()).isValid():
                line.setLineWidth(width * _SCALE)
            layout.endLayout()
            if _has_boxes(layout):
                self.missing |= _scripts_without_font(paragraph, font)
            lines += [Line(self._painter, layout, at, size) for at in range(layout.lineCount())]
        return lines

    def text(
        self,
        box: QRectF,
        text: str,
        size: float = 9.5,
        colour: str = INK,
        bold: bool = False,
        right: bool = False,
    ) -> None:
        """Wrap text in a box. It shrinks to fit, and only at 6 points loses its end to a mark."""
        shown = text
        while height(lines := self.lines(shown, box.width(), size, bold, right)) > box.height():
            if size > 6:
                size -= 0.5
                shown = text = " ".join(text.split()) if size < 8 else text
            elif text := text[: len(text) * 19 // 20]:
                shown = f"{text} [\u2026]"
            else:
                break
        for number, line in enumerate(lines):
            line.draw(box.x(), box.y() + number * line.height, colour)

    def fill(self, box: QRectF, colour: str) -> None:
        self._painter.fillRect(_scaled(box), QColor(colour))

    def ring(self, centre: QPointF, radius: float) -> None:
        """Black within white, which shows on any skin."""
        for colour, width in (("white", 2.4), ("black", 1)):
            self._painter.setPen(QPen(QColor(colour), width * _SCALE))
            self._painter.drawEllipse(centre * _SCALE, radius * _SCALE, radius * _SCALE)

    def picture(self, box: QRectF, jpeg: bytes) -> QRectF:
        """The whole picture, in its own proportions, at the top left of the box. Returns where."""
        image, box = QImage.fromData(jpeg), QRectF(box)
        box.setSize(image.size().toSizeF().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
        self._painter.drawImage(_scaled(box), image)
        return box


class Line:
    def __init__(self, painter: QPainter, layout: QTextLayout, number: int, size: float) -> None:
        self._painter, self._layout, self._number, self._size = painter, layout, number, size
        self.height = 1.3 * size

    def draw(self, x: float, y: float, colour: str = INK) -> None:
        """Every font's line is put on the same baseline."""
        line = self._layout.lineAt(self._number)
        self._painter.setPen(QColor(colour))
        line.draw(self._painter, QPointF(x * _SCALE, (y + self._size) * _SCALE - line.ascent()))


def height(lines: list[Line]) -> float:
    return sum(line.height for line in lines)


def render(title: str, draw: Callable[[Page], None]) -> bytes:
    """As PDF."""
    with _application():
        file = QBuffer()
        file.open(QIODevice.OpenModeFlag.WriteOnly)
        writer = QPdfWriter(file)
        writer.setTitle(title)
        writer.setCreator("dermtriage")
        writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
        writer.setPageMargins(QMarginsF())
        writer.setResolution(72 * _SCALE)
        paint(writer, draw)
        del writer  # It must not outlive the application.
        # Qt 6.8.0 ends the document's information wrongly. The mended bytes are just as many.
        return bytes(file.data().data()).replace(
            b"/Trapped /False\n2\n", b"/Trapped/False\n>>\n", 1
        )


def paint(device: QPagedPaintDevice, draw: Callable[[Page], None]) -> None:
    """On a printer or a PDF writer, scaled to its paper."""
    with QPainter(device) as painter:
        if not painter.isActive():
            raise RecordsError("the printer cannot be used")
        scale = min(device.width() / WIDTH, device.height() / HEIGHT) / _SCALE
        painter.scale(scale, scale)
        # Qt's own JPEG coding would compress a picture a second time.
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        draw(Page(painter, device))


@contextmanager
def _application() -> Iterator[None]:
    """Fonts need a Qt application. Where there is none, one runs meanwhile, with no display."""
    with _lock:
        if QGuiApplication.instance() is not None:
            yield
            return
        # Elsewhere the usual platform needs no display, and only it knows the system's fonts.
        platform = ["-platform", "offscreen"] if sys.platform == "linux" else []
        # Qt would report each font that it passes over in its search for a script.
        QLoggingCategory.setFilterRules("qt.text.font.db=false")
        application = QGuiApplication(["dermtriage", *platform])
        try:
            yield
        finally:
            application.shutdown()


def _directed(paragraph: str) -> tuple[str, Qt.LayoutDirection]:
    """Most of its letters decide, and not the first: an English line may begin with any name.

    A paragraph that begins with a left-to-right mark is English whatever it holds. There, each
    Arabic or Hebrew stretch is closed by such a mark, or it would draw in the numbers after it.
    """
    english = paragraph.startswith("\u200e")
    paragraph = paragraph.removeprefix("\u200e")
    sides = {"L": "L", "R": "R", "AL": "R", "NSM": "m"}
    kinds = "".join(sides.get(unicodedata.bidirectional(each), " ") for each in paragraph)
    if kinds.count("R") > kinds.count("L") and not english:
        return paragraph, Qt.LayoutDirection.RightToLeft
    for stretch in reversed(list(re.finditer("R([^L]*R)?m*", kinds))):
        paragraph = f"{paragraph[: stretch.end()]}\u200e{paragraph[stretch.end() :]}"
    return paragraph, Qt.LayoutDirection.LeftToRight


def _has_boxes(layout: QTextLayout) -> bool:
    return any(0 in run.glyphIndexes() for run in layout.glyphRuns())


def _scripts_without_font(paragraph: str, font: QFont) -> set[str]:
    found = set()
    for character in set(paragraph):
        layout = QTextLayout(character, font)
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        if _has_boxes(layout):
            found.add(unicodedata.name(character, "unknown").split()[0])
    return found


def _scaled(box: QRectF) -> QRectF:
    return QRectF(box.topLeft() * _SCALE, box.size() * _SCALE)
