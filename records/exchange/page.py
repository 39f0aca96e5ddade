"""One A4 page of PDF, drawn in points. Qt shapes every script, and finds a font for each."""

import sys
import threading
from collections.abc import Callable

from PySide6.QtCore import QBuffer, QIODevice, QLoggingCategory, QMarginsF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QGuiApplication,
    QImage,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextOption,
)

INK = "#1b1f24"
#: Device units to a point: fonts come in whole units.
_SCALE = 10
_lock = threading.Lock()


class Page:
    """Text is always plain: nothing in it is markup."""

    def __init__(self, painter: QPainter) -> None:
        self._painter = painter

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
        box, option = _scaled(box), QTextOption()
        side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft
        option.setAlignment(side | Qt.AlignmentFlag.AlignAbsolute)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTextDirection(Qt.LayoutDirection.LayoutDirectionAuto)

        def height(paragraph: str) -> float:
            return self._painter.boundingRect(box, paragraph or " ", option).height()

        def fits(shown: str, size: float) -> bool:
            font = QFont(["Noto Sans", "Segoe UI", "Helvetica Neue", "DejaVu Sans"])
            font.setPixelSize(round(size * _SCALE))
            font.setBold(bold)
            font.setFeature(QFont.Tag("liga"), 0)  # So that a reader's search finds "Griffin".
            self._painter.setFont(font)
            return sum(map(height, shown.split("\n"))) <= box.height()

        while not fits(text, size) and size > 6:
            size -= 0.5
            if size < 8:
                text = " ".join(text.split())
        shown = text
        while not fits(shown, size) and text:
            text = text[: len(text) * 19 // 20]
            shown = f"{text} [\u2026]"
        self._painter.setPen(QColor(colour))
        for paragraph in shown.split("\n"):  # Each has its own direction of writing.
            self._painter.drawText(box, paragraph, option)
            box.translate(0, height(paragraph))

    def fill(self, box: QRectF, colour: str) -> None:
        self._painter.fillRect(_scaled(box), QColor(colour))

    def picture(self, box: QRectF, jpeg: bytes) -> None:
        """The whole picture, in its own proportions, at the top left of the box."""
        image, box = QImage.fromData(jpeg), _scaled(box)
        box.setSize(image.size().toSizeF().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
        self._painter.drawImage(box, image)


def render(title: str, draw: Callable[[Page], None]) -> bytes:
    """Fonts need a Qt application. Where there is none, one runs for this call, with no display."""
    with _lock:
        if QGuiApplication.instance() is not None:
            return _render(title, draw)
        # Elsewhere the usual platform needs no display, and only it knows the system's fonts.
        platform = ["-platform", "offscreen"] if sys.platform == "linux" else []
        # Qt would report each font that it passes over in its search for a script.
        QLoggingCategory.setFilterRules("qt.text.font.db=false")
        application = QGuiApplication(["dermtriage", *platform])
        try:
            return _render(title, draw)
        finally:
            application.shutdown()


def _render(title: str, draw: Callable[[Page], None]) -> bytes:
    file = QBuffer()
    file.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(file)
    writer.setTitle(title)
    writer.setCreator("dermtriage")
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    writer.setResolution(72 * _SCALE)
    with QPainter(writer) as painter:
        # Qt's own JPEG coding would compress a picture a second time.
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        draw(Page(painter))
    return bytes(file.data().data())


def _scaled(box: QRectF) -> QRectF:
    return QRectF(box.topLeft() * _SCALE, box.size() * _SCALE)
