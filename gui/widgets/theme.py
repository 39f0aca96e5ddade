"""Colours, and the shape that goes with each status."""

from importlib.resources import files

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPalette, QPen, QPolygonF
from PySide6.QtWidgets import QApplication

from dermtriage.gui.state.settings import Theme
from dermtriage.runtime.decide.policy import Status

Role = QPalette.ColorRole

#: Light and dark.
_PALETTE = {
    (Role.Window,): ("#eef1f4", "#14171b"),
    (Role.Base, Role.ToolTipBase): ("#ffffff", "#1e2228"),
    (Role.AlternateBase,): ("#f1f3f6", "#242930"),
    (Role.Button,): ("#e1e6eb", "#323943"),
    (Role.Mid,): ("#d0d7de", "#3d4550"),
    (Role.Dark,): ("#98a2ad", "#6b7580"),
    (Role.Text, Role.WindowText, Role.ButtonText, Role.ToolTipText): ("#161b22", "#eef1f4"),
    (Role.PlaceholderText,): ("#55606c", "#a3adb8"),
    (Role.Highlight, Role.Accent): ("#4d5b6b", "#5d6d80"),
    (Role.HighlightedText,): ("#ffffff", "#ffffff"),
    (Role.Link,): ("#1f7fd6", "#6cb8ff"),
}
#: Each status's fill and ink. Blue, vermilion and yellow stay apart in colour blindness.
STATUS: dict[Status, tuple[str, str]] = {
    "accept": ("#0b67ad", "#ffffff"),
    "refer": ("#c23b00", "#ffffff"),
    "retake": ("#f5cf3d", "#1f1a00"),
}
#: Behind pictures, in both themes, so that their colours look the same.
STAGE = QColor("#0b0d10")
BENIGN, MALIGNANT = QColor("#4a9fdc"), QColor("#ee7a3c")


def apply(theme: Theme) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = theme == "dark" or (theme == "system" and system_is_dark)
    palette = QPalette(QColor(_PALETTE[(Role.Button,)][dark]))
    for roles, colours in _PALETTE.items():
        for role in roles:
            palette.setColor(role, QColor(colours[dark]))
    for role in (Role.Text, Role.WindowText, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, palette.color(Role.Dark))
    application.setPalette(palette)
    application.setStyleSheet(files(__package__).joinpath("style.qss").read_text("utf-8"))


def colour(role: Role) -> QColor:
    return QApplication.palette().color(role)


def set_font(painter: QPainter, pixels: int, bold: bool = False) -> None:
    font = painter.font()
    font.setPixelSize(pixels)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    painter.setFont(font)


def fill(painter: QPainter, box: QRectF, paint: QColor, radius: float) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(paint)
    painter.drawRoundedRect(box, radius, radius)


def draw_symbol(painter: QPainter, box: QRectF, status: Status) -> None:
    """On the status's own fill: a tick in a circle, a warning triangle, or an arrow in a square."""
    mark, shape = map(QColor, STATUS[status])
    painter.save()
    painter.translate(box.topLeft())
    painter.scale(box.width() / 100, box.height() / 100)
    painter.setBrush(shape)
    painter.setPen(_pen(shape, 10))
    if status == "accept":
        painter.drawEllipse(QRectF(7, 7, 86, 86))
        painter.setPen(_pen(mark, 12))
        painter.drawPolyline(_points((28, 52), (44, 68), (73, 35)))
    elif status == "refer":
        painter.drawPolygon(_points((50, 9), (95, 89), (5, 89)))
        painter.setPen(_pen(mark, 12))
        painter.drawLine(50, 36, 50, 60)
        painter.drawPoint(50, 78)
    else:
        painter.drawRoundedRect(QRectF(9, 9, 82, 82), 6, 6)
        painter.setPen(_pen(mark, 10))
        painter.drawArc(QRectF(26, 27, 48, 48), 55 * 16, 275 * 16)
        painter.setPen(_pen(mark, 3))
        painter.setBrush(mark)
        painter.drawPolygon(_points((78, 20), (78, 45), (53, 45)))
    painter.restore()


def _pen(paint: QColor, width: float) -> QPen:
    cap, join = Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
    return QPen(paint, width, Qt.PenStyle.SolidLine, cap, join)


def _points(*points: tuple[float, float]) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points])
