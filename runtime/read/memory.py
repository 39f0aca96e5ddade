"""A lack of memory is one picture's error."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from dermtriage.runtime.errors import ImageError

#: How OpenCV, Pillow, libjpeg, libheif and C++ say it, where they raise no `MemoryError`.
_SAID = re.compile(
    "insufficient memory|out of memory|memory allocation|bad.alloc|(failed to|cannot) allocate",
    re.IGNORECASE,
)


class NoMemoryError(ImageError):
    """There may be enough later, or for a smaller picture."""


@contextmanager
def enough_memory() -> Iterator[None]:
    """Any error that leaves here also lets go of the pixels that its traceback held."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        lacking = False
        while cause:
            lacking |= isinstance(cause, MemoryError) or bool(_SAID.search(str(cause)))
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__cause__
        if lacking and not isinstance(error, NoMemoryError):
            raise NoMemoryError("not enough memory for this picture") from error
        raise
