"""What a forked child inherits: the libraries' thread pools, but not their threads."""

import ctypes
import os
import sys
import threading
import weakref

from dermtriage.runtime.errors import BackendError
from dermtriage.runtime.run.backends.base import Backend, Outputs
from dermtriage.runtime.types import Pixels


class Guarded:
    """A backend that threads take turns at, and that only the process that opened it destroys."""

    def __init__(self, backend: Backend) -> None:
        self.backend: Backend | None = backend
        self._lock = threading.Lock()
        self._inherited = False
        _open.add(self)

    def run(self, image: Pixels) -> Outputs:
        with self._lock:
            if self.backend is None:
                raise BackendError("the classifier is closed")
            return self.backend.run(image)

    def close(self) -> None:
        with self._lock:
            backend, self.backend = self.backend, None
            if backend is not None and not self._inherited:
                backend.close()

    def _inherit(self) -> None:
        # Its destructor would wait for ever for threads that are not here, even at exit.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.backend))
        if self._lock.locked():  # Another thread was running it, and has left it half done.
            self.backend = None
        self._lock, self._inherited = threading.Lock(), True


_open: weakref.WeakSet[Guarded] = weakref.WeakSet()
#: The backends that `auto` passes over in this process.
unsafe: set[str] = set()


def _in_child() -> None:
    for each in _open:
        each._inherit()
    if sys.modules.get("openvino"):  # A new model on its inherited pool can abort at exit.
        unsafe.add("openvino")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
