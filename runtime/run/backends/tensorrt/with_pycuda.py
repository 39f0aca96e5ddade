"""A `Device` through `pycuda`, which has no CUDA graphs."""

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycuda import driver

from dermtriage.runtime.errors import DeviceError
from dermtriage.runtime.run.backends.tensorrt.interface import Work


@contextmanager
def _checked() -> Iterator[None]:
    try:
        yield
    except driver.Error as error:
        raise DeviceError(" ".join(str(error).split())) from error


@contextmanager
def _until(release: Callable[[], None]) -> Iterator[None]:
    try:
        yield
    finally:
        with _checked():
            release()


@functools.cache
def _primary_context() -> Any:
    """Unlike the context of `pycuda.autoinit`, this one serves every thread.

    It is kept until the process ends: pycuda's `detach` would leave it current, and dead.
    """
    return driver.Device(0).retain_primary_context()


class PyCudaDevice:
    @_checked()
    def __init__(self) -> None:
        driver.init()
        device = driver.Device(0)
        major, minor = device.compute_capability()
        self.name = f"{device.name()} ({major}.{minor})"
        self._context = _primary_context()
        with ExitStack() as held:
            with self.current():
                self._stream = driver.Stream(1)  # CU_STREAM_NON_BLOCKING
                held.callback(self._destroy_stream)
            self._held = held.pop_all()
        self.stream = int(self._stream.handle)

    @contextmanager
    def current(self) -> Iterator[None]:
        with _checked():
            self._context.push()
        with _until(self._context.pop):
            yield

    @contextmanager
    def allocate(self, size: int) -> Iterator[int]:
        with _checked():
            memory = driver.mem_alloc(size)
        with _until(memory.free):
            yield int(memory)

    @contextmanager
    def pinned(self, size: int) -> Iterator[NDArray[np.uint8]]:
        with _checked():
            array = driver.pagelocked_empty(size, np.uint8)
        with _until(array.base.free):
            yield array

    @_checked()
    def upload(self, address: int, source: NDArray[Any]) -> None:
        driver.memcpy_htod_async(address, source, self._stream)

    @_checked()
    def download(self, target: NDArray[Any], address: int) -> None:
        driver.memcpy_dtoh_async(target, address, self._stream)

    def capture(self, work: Work) -> nullcontext[Work]:
        return nullcontext(work)

    @_checked()
    def synchronize(self) -> None:
        self._stream.synchronize()

    def close(self) -> None:
        self._held.close()

    def _destroy_stream(self) -> None:
        with self.current():
            del self._stream  # pycuda has no other way to destroy one.
