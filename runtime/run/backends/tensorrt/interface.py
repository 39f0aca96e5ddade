"""The little of CUDA that an engine needs."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Work = Callable[[], None]


class Device(Protocol):
    """The first GPU's primary context, and one stream. Any CUDA failure is a `DeviceError`."""

    #: The GPU's name and compute capability.
    name: str
    stream: int

    def current(self) -> AbstractContextManager[None]:
        """Make the context this thread's. All that follows needs it, but for `close`."""

    def allocate(self, size: int) -> AbstractContextManager[int]:
        """The address of so many bytes on the device."""

    def pinned(self, size: int) -> AbstractContextManager[NDArray[np.uint8]]:
        """So many bytes of page-locked host memory."""

    def upload(self, address: int, source: NDArray[Any]) -> None:
        """Queue a copy to the device."""

    def download(self, target: NDArray[Any], address: int) -> None:
        """Queue a copy from the device."""

    def capture(self, work: Work) -> AbstractContextManager[Work]:
        """The quickest way to queue what `work` queues, again and again."""

    def synchronize(self) -> None:
        """Wait for all that is queued."""

    def close(self) -> None: ...
