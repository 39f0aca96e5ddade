"""The GPU, through whichever CUDA bindings are installed."""

from dermtriage.runtime.errors import BackendError
from dermtriage.runtime.run.backends.probe import first_installed
from dermtriage.runtime.run.backends.tensorrt.interface import Device, Work

__all__ = ["Device", "Work", "open_device"]


def open_device() -> Device:
    bindings = first_installed("cuda.bindings", "pycuda", extra="tensorrt")
    try:
        if bindings == "pycuda":
            from dermtriage.runtime.run.backends.tensorrt.with_pycuda import PyCudaDevice

            return PyCudaDevice()
        from dermtriage.runtime.run.backends.tensorrt.with_bindings import BindingsDevice

        return BindingsDevice()
    except (ImportError, RuntimeError) as error:  # They do not fit this driver.
        raise BackendError(f"{bindings} does not load: {error}") from error
