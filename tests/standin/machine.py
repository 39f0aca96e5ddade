"""A machine with the stand-in GPU and TensorRT. It proves logic, and yields no figure."""

from contextlib import contextmanager

import pytest

from dermtriage.runtime.run.backends import probe
from tests.standin import bindings, tensorrt
from tests.standin.gpu import Gpu


@contextmanager
def standin(cuda=bindings, **library):
    """Yields the TensorRT module, whose `gpu` is the device. On leaving, nothing may be held."""
    gpu = Gpu()
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(probe, "require_driver", lambda: None)
        cuda.install(gpu, monkeypatch)
        yield tensorrt.install(gpu, monkeypatch, **library)
    gpu.check_released()
    # pycuda's context is kept for the life of the process.
    assert gpu.retained <= (cuda is not bindings)
