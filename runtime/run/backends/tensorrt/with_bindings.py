"""A `Device` through NVIDIA's `cuda-bindings`, with a CUDA graph."""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from dermtriage.runtime.errors import DeviceError
from dermtriage.runtime.run.backends.tensorrt.interface import Work


def _call(function: Any, *arguments: object) -> Any:
    """Every call goes through here, so that no status is ignored."""
    status, *results = function(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise DeviceError(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None


@contextmanager
def _owned(handle: Any, release: Any) -> Iterator[Any]:
    try:
        yield handle
    finally:
        _call(release, handle)


class BindingsDevice:
    def __init__(self) -> None:
        _call(driver.cuInit, 0)
        device = _call(driver.cuDeviceGet, 0)
        name = _call(driver.cuDeviceGetName, 256, device).partition(b"\0")[0].decode()
        major, minor = (
            _call(driver.cuDeviceGetAttribute, attribute, device)
            for attribute in (
                driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self.name = f"{name} ({major}.{minor})"
        with ExitStack() as held:
            self._context = _call(driver.cuDevicePrimaryCtxRetain, device)
            held.callback(_call, driver.cuDevicePrimaryCtxRelease, device)
            with self.current():
                flags = int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
                self._stream = _call(driver.cuStreamCreate, flags)
                held.callback(self._destroy_stream)
            self._held = held.pop_all()
        self.stream = int(self._stream)

    @contextmanager
    def current(self) -> Iterator[None]:
        _call(driver.cuCtxPushCurrent, self._context)
        try:
            yield
        finally:
            _call(driver.cuCtxPopCurrent)

    @contextmanager
    def allocate(self, size: int) -> Iterator[int]:
        with _owned(_call(driver.cuMemAlloc, size), driver.cuMemFree) as address:
            yield int(address)

    @contextmanager
    def pinned(self, size: int) -> Iterator[NDArray[np.uint8]]:
        with _owned(_call(driver.cuMemHostAlloc, size, 0), driver.cuMemFreeHost) as address:
            yield np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(int(address)))

    def upload(self, address: int, source: NDArray[Any]) -> None:
        _call(driver.cuMemcpyHtoDAsync, address, source.ctypes.data, source.nbytes, self._stream)

    def download(self, target: NDArray[Any], address: int) -> None:
        _call(driver.cuMemcpyDtoHAsync, target.ctypes.data, address, target.nbytes, self._stream)

    @contextmanager
    def capture(self, work: Work) -> Iterator[Work]:
        with ExitStack() as held:
            # In this mode the host application's other threads may go on using CUDA.
            mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
            _call(driver.cuStreamBeginCapture, self._stream, mode)
            try:
                work()
            finally:
                graph = _call(driver.cuStreamEndCapture, self._stream)
                held.callback(_call, driver.cuGraphDestroy, graph)
            executable = _call(driver.cuGraphInstantiate, graph, 0)
            held.callback(_call, driver.cuGraphExecDestroy, executable)
            yield lambda: _call(driver.cuGraphLaunch, executable, self._stream)

    def synchronize(self) -> None:
        _call(driver.cuStreamSynchronize, self._stream)

    def close(self) -> None:
        self._held.close()

    def _destroy_stream(self) -> None:
        with self.current():
            _call(driver.cuStreamDestroy, self._stream)
