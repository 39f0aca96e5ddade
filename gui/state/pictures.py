"""Image files, on their way to the model and to the screen."""

from collections.abc import Callable
from pathlib import Path

import cv2

from dermtriage.gui.state.words import _
from dermtriage.runtime import ImageError
from dermtriage.runtime.read.images import MAX_BYTES, read_image
from dermtriage.runtime.types import Pixels

#: The longest side at which a file's picture is kept for the screen.
SHOWN_SIDE = 2048


def reader(path: Path) -> Callable[[], bytes]:
    """The file is read once, so what is assessed, shown and kept cannot differ."""

    def read() -> bytes:
        if path.exists() and not path.is_file():
            raise ImageError(_("This is not an image file."))
        if path.stat().st_size > MAX_BYTES:
            text = _("An image file may be at most {size} MB.")
            raise ImageError(text.format(size=MAX_BYTES // 10**6))
        return path.read_bytes()

    return read


def as_file(original: bytes | Pixels) -> bytes:
    """A frame becomes a PNG, by OpenCV: Pillow's encoder holds the GIL, and stalls the window."""
    if isinstance(original, bytes):
        return original
    return cv2.imencode(".png", cv2.cvtColor(original, cv2.COLOR_RGB2BGR))[1].tobytes()


def for_screen(content: bytes) -> Pixels:
    pixels = read_image(content)
    if (scale := SHOWN_SIDE / max(pixels.shape)) >= 1:
        return pixels
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype("uint8", copy=False)
