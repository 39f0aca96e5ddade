"""A folder into which a camera or a phone drops files."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from dermtriage.runtime import ImageError
from dermtriage.runtime.read.folders import find_images
from dermtriage.runtime.read.images import read_image

POLL = 0.3
#: Seconds for which an unreadable file may lie unchanged before it is given up as damaged.
PATIENCE = 15.0

#: A file's size and the time of its last change.
Stamp = tuple[int, int]


class Arrivals:
    """Tells which files are new and whole. Those that were there at first are not new."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._known: dict[Path, Stamp] | None = None
        self._growing: dict[Path, tuple[Stamp, float]] = {}

    def poll(self, now: float) -> list[Path]:
        """Raises `OSError` while the folder is away. It forgets nothing meanwhile."""
        next(self.folder.iterdir(), None)
        stamps = {path: stamp for path in find_images(self.folder) if (stamp := _stamp(path))}
        if self._known is None:
            self._known = stamps
        whole = []
        for path, stamp in stamps.items():
            if self._known.get(path) == stamp:
                continue
            before, since = self._growing.get(path, (None, now))
            if before != stamp:
                self._growing[path] = stamp, now
            elif now - since > PATIENCE or (_decodes(path) and _stamp(path) == stamp):
                del self._growing[path]
                self._known[path] = stamp
                whole.append(path)
        return whole


class Watcher:
    """Polls, since network shares send no events. `found` is called on the watcher's thread."""

    def __init__(self, folder: Path, found: Callable[[Path], None]) -> None:
        #: None until the folder has been looked at.
        self.reachable: bool | None = None
        self._stop = threading.Event()
        self.threads = (threading.Thread(None, self._run, "dermtriage-folder", (folder, found)),)
        self.threads[0].start()

    def stop(self) -> None:
        self._stop.set()

    def _run(self, folder: Path, found: Callable[[Path], None]) -> None:
        arrivals = Arrivals(folder)
        while not self._stop.is_set():
            try:
                for path in arrivals.poll(time.monotonic()):
                    found(path)
                self.reachable = True
            except OSError:
                self.reachable = False
            self._stop.wait(POLL)


def _stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _decodes(path: Path) -> bool:
    try:
        read_image(path)
    except ImageError:
        return False
    return True
