"""A JPEG, whole or not at all.

libjpeg fills in what is missing with grey, and only warns. Pillow drops the warning, so Pillow
reads the header and simplejpeg, which gives the same pixels and raises, reads the picture.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from dermtriage.runtime.errors import ImageError
from dermtriage.runtime.types import Pixels

SCAN, END = 0xDA, 0xD9
#: The markers of a frame's header. The last is JPEG-LS.
FRAMES = (0xC0, 0xC1, 0xC2, 0xC3, 0xC9, 0xCA, 0xCB, 0xF7)
PROGRESSIVE, LOSSLESS = (0xC2, 0xCA), (0xC3, 0xCB)
#: Cameras pad their data with up to this many bytes.
_PADDING = 64
#: Any marker but a restart or the start, which have no length.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_CUT = "the image is damaged or cut short: a part of the picture is missing"


class Segment(NamedTuple):
    marker: int
    start: int
    body: bytes

    @property
    def end(self) -> int:
        return self.start + 4 + len(self.body)


def segments(content: bytes) -> Iterator[Segment]:
    """Those of the first picture in a file, up to its end marker."""
    place = 0
    while found := _MARKER.search(content, place):
        start, marker = found.start(), found[0][1]
        length = 0 if marker == END else int.from_bytes(content[start + 2 : start + 4], "big")
        yield (segment := Segment(marker, start, content[start + 4 : start + 2 + length]))
        if marker == END:
            return
        place = segment.end


def frame_header(content: bytes) -> Segment:
    for segment in segments(content):
        if segment.marker in FRAMES:
            return segment
    raise ImageError(_CUT)


def load(header: JpegImageFile, enough: int | None = None) -> tuple[Pixels, int]:
    """RGB or CMYK pixels, and the reduction by 1, 2, 4 or 8 that leaves both sides `enough`."""
    assert header.fp
    header.fp.seek(0)
    content = header.fp.read()
    if not content.endswith(b"\xff\xd9"):  # If that is all it lacks, the picture is whole.
        content += b"\xff\xd9"
    frame = frame_header(content)
    _check_scans(content, frame)
    room = min(header.size) // enough if enough and frame.marker not in LOSSLESS else 1
    scale = max(each for each in (1, 2, 4, 8) if each <= max(room, 1))
    width, height = (-(-side // scale) for side in header.size)
    cmyk = header.mode == "CMYK"
    try:
        pixels: Pixels = simplejpeg.decode_jpeg(
            content, "CMYK" if cmyk else "RGB", min_height=height, min_width=width
        )
    except ValueError as complaint:
        if "memory" in str(complaint):
            raise MemoryError from complaint
        if _means_damage(str(complaint), content, frame):
            raise ImageError(_CUT) from complaint
        pixels = _leniently(content, "CMYK" if cmyk else "RGB", (width, height), scale)
    return (~pixels if cmyk else pixels), scale  # Adobe stores its inks inverted.


def _check_scans(content: bytes, frame: Segment) -> None:
    """A file that ends between two scans gets no warning. It is blurred, or lacks a colour."""
    missing = {(component, index) for component in frame.body[6::3] for index in range(64)}
    for marker, _, body in segments(content):
        if marker == SCAN:
            first, last, bits = body[-3:] if frame.marker in PROGRESSIVE else (0, 63, 0)
            if not bits & 15:
                missing -= {(each, at) for each in body[1:-3:2] for at in range(first, last + 1)}
            if not missing:
                return
    raise ImageError(_CUT)


def _means_damage(complaint: str, content: bytes, frame: Segment) -> bool:
    """Cameras leave padding and odd headers in good pictures, and libjpeg warns of those too."""
    end = max(each.start for each in segments(content))
    # A file that was given its size before it was copied ends in zeros, which decode as a picture.
    zeros = end - len(content[:end].rstrip(b"\0"))
    if not (spare := re.search(r"(\d+) extraneous bytes before marker 0x(\w\w)", complaint)):
        return zeros > _PADDING or bool(re.search("Corrupt|Premature|Inconsistent", complaint))
    count, marker = int(spare[1]), int(spare[2], 16)
    if marker == END:
        return abs(count - zeros) > _PADDING
    in_header = not 0xD0 <= marker <= 0xD7 and frame.marker not in PROGRESSIVE
    return zeros > _PADDING or (count > _PADDING and not in_header)


def _leniently(content: bytes, mode: str, size: tuple[int, int], scale: int) -> Pixels:
    """libjpeg reports only its first warning, so the grey of a later fault is looked for."""
    pixels = np.array(Image.frombytes(mode, size, content, "jpeg", mode, "", scale, 0))
    if (pixels[-1, -2:] == 128).all():
        raise ImageError(_CUT)
    return pixels
