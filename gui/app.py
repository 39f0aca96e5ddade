"""Putting the workstation together."""

import signal
import sys
from pathlib import Path

from PySide6.QtCore import QLibraryInfo, QLocale, QObject, Qt, QTimer, QTranslator, Signal
from PySide6.QtWidgets import QApplication

from dermtriage.gui.state.engine import ModelOptions
from dermtriage.gui.state.sources import Source
from dermtriage.gui.state.station import Station
from dermtriage.gui.state.workers import Mailbox
from dermtriage.gui.widgets.window import Window
from dermtriage.runtime.read.folders import IMAGE_SUFFIXES


class _Postman(QObject):
    """Delivers a mailbox on Qt's thread."""

    _woken = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.mailbox = Mailbox(self._woken.emit)
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self) -> None:
        self.mailbox.deliver()


def open_window(folder: Path, options: ModelOptions, source: str | None = None) -> Window:
    """Show the window, and only then start on anything slow. `source` may be an image file."""
    QApplication.setStyle("Fusion")
    postman = _Postman()
    station = Station(folder, options, postman.mailbox)
    window = Window(station)
    postman.setParent(window)
    window.appear()
    chosen = None if source is None else Source.parse(source)
    if chosen and chosen.kind == "video" and Path(chosen.address).suffix.lower() in IMAGE_SUFFIXES:
        station.start()
        station.open_files([Path(chosen.address)])
    else:
        station.start(chosen)
    return window


def run(folder: Path, options: ModelOptions, source: str | None = None) -> int:
    application = QApplication(["dermtriage"])
    translator = QTranslator(application)  # Of Qt's own strings, such as the file dialog's.
    translations = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if translator.load(QLocale(), "qtbase", "_", translations):
        application.installTranslator(translator)
    window = open_window(folder, options, source)
    sys.excepthook = lambda kind, error, trace: window.station.fail(error)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, application.exit))
    try:
        return application.exec()
    finally:
        window.shut_down()
