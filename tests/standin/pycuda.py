"""The stand-in GPU behind `pycuda.driver`."""

import sys
from types import SimpleNamespace

import numpy as np

from tests.standin.gpu import FaultError
from tests.standin.modules import add_module


def install(gpu, monkeypatch):
    def acquires(name, function, survives_loss=False):
        def called(*arguments):
            try:
                gpu.call(name, survives_loss)
                return function(*arguments)
            finally:
                del arguments  # pycuda is compiled, so no traceback holds its arguments.

        return called

    def releases(name, function, survives_loss=False):
        def called():
            try:
                gpu.call(name, survives_loss)
            finally:
                function()

        return called

    def retain():
        gpu.retained += 1
        return SimpleNamespace(
            push=acquires("push", gpu.push, True), pop=releases("pop", gpu.pop, True)
        )

    class Stream:
        def __init__(self, flags):
            self.handle = handle = gpu.hold("stream")
            self.synchronize = acquires("synchronize", lambda: gpu.synchronize(handle))

        def __del__(self):
            gpu.free("stream", self.handle)

    class Allocation:
        def __init__(self, size):
            self.address = gpu.allocate(size)
            self.free = releases("free", lambda: gpu.free("memory", self.address))

        def __int__(self):
            return self.address

    class Pinned:
        def __init__(self, size, dtype):
            address = gpu.allocate_pinned(size * np.dtype(dtype).itemsize)
            self.__array_interface__ = gpu.get("pinned", address).view(dtype).__array_interface__
            self.free = releases("free", lambda: gpu.free("pinned", address))

    device = SimpleNamespace(
        name=acquires("name", lambda: gpu.name),
        compute_capability=acquires("compute_capability", lambda: (8, 7)),
        retain_primary_context=acquires("retain_primary_context", retain),
    )
    functions = {
        "init": lambda: None,
        "Device": lambda ordinal: device,
        "Stream": Stream,
        "mem_alloc": Allocation,
        "pagelocked_empty": lambda size, dtype: np.asarray(Pinned(size, dtype)),
        "memcpy_htod_async": lambda address, source, stream: gpu.upload(
            address, source.ctypes.data, source.nbytes, stream.handle
        ),
        "memcpy_dtoh_async": lambda target, address, stream: gpu.download(
            target.ctypes.data, address, target.nbytes, stream.handle
        ),
    }
    driver = SimpleNamespace(
        Error=FaultError, **{name: acquires(name, each) for name, each in functions.items()}
    )
    add_module(monkeypatch, "pycuda", driver=driver)
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    sys.modules.pop("dermtriage.runtime.run.backends.tensorrt.with_pycuda", None)
