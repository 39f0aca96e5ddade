"""Ways in for pictures: the source menu, and opening, dropping and pasting."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData
from PySide6.QtGui import QImage, QImageWriter
from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from dermtriage.gui.state.guidance import source_name
from dermtriage.gui.state.sources import Source
from dermtriage.gui.state.station import Station
from dermtriage.gui.state.words import _
from dermtriage.gui.widgets.dialogs import Form, choose_files, choose_folder
from dermtriage.gui.widgets.parts import caption
from dermtriage.runtime import InputError
from dermtriage.runtime.read.folders import IMAGE_SUFFIXES


class SourceMenu(QMenu):
    def __init__(self, window: QWidget, station: Station) -> None:
        super().__init__(window)
        self._window, self._station = window, station
        self._listed: tuple[list[str], str] | None = None
        self.aboutToShow.connect(station.find_cameras)

    def present(self) -> None:
        station = self._station
        current = source_name(station) if station.source.kind == "camera" else ""
        if self._listed == (station.cameras, current):
            return
        self._listed = station.cameras, current
        for action in self.actions():
            self.removeAction(action)
            action.deleteLater()  # One of them may be the action that led here.
        for name in station.cameras:
            action = self.addAction(caption(self, name, 400), partial(self._use, "camera", name))
            action.setCheckable(True)
            action.setChecked(name == current)
        if not station.cameras:
            self.addAction(_("First camera that is plugged in"), partial(self._use, "camera", ""))
        self.addSeparator()
        self.addAction(_("Watch a folder…"), self._folder)
        self.addAction(_("Video file…"), self._video)
        self.addAction(_("Stream…"), self._stream)

    def _use(self, kind: str, address: object) -> None:
        self._listed = None
        self._station.configure(source=Source(kind, str(address)))  # type: ignore[arg-type]

    def _folder(self) -> None:
        choose_folder(self._window, _("Watch a folder"), partial(self._use, "folder"))

    def _video(self) -> None:
        choose_files(self._window, _("Video file"), "", lambda paths: self._use("video", paths[0]))

    def _stream(self) -> None:
        def use() -> None:
            if "://" not in address.text():
                raise InputError(_("A stream's address begins with rtsp:// or http://"))
            self._use("stream", address.text().strip())
            form.accept()

        source = self._station.source
        address = QLineEdit(source.address if source.kind == "stream" else "")
        address.setPlaceholderText("rtsp://…")
        form = Form(
            self._window, self._station, _("Stream"), {_("Address"): address}, _("Connect"), use
        )
        form.open()


def open_images(window: QWidget, station: Station) -> None:
    patterns = " ".join(f"*{suffix}" for suffix in sorted(IMAGE_SUFFIXES))
    kinds = f"{_('Images')} ({patterns});;{_('All files')} (*)"
    choose_files(window, _("Open images"), kinds, station.open_files)


def local_files(data: QMimeData) -> list[Path]:
    """A link to the web is not followed."""
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def take(data: QMimeData | None, station: Station) -> None:
    """Assess what was dropped or pasted."""
    if data and (paths := local_files(data)):
        station.open_files(paths)
    elif data and (read := _picture(data)):
        station.open(_("Pasted picture"), read)
    else:
        station.say(_("There is no picture or file to paste."))


def _picture(data: QMimeData) -> Callable[[], bytes] | None:
    """The file's own bytes where they are on offer, since they hold its colour profile."""
    for kind in ("image/png", "image/jpeg"):
        if data.hasFormat(kind) and (content := data.data(kind).data()):
            return partial(bytes, content)
    return partial(_encoded, QImage(data.imageData())) if data.hasImage() else None


def _encoded(image: QImage) -> bytes:
    buffer = QBuffer()
    QImageWriter(buffer, b"png").write(image)
    return bytes(buffer.data().data())
