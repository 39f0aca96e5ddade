"""The TensorRT module that is installed, and its log."""

import functools
import importlib
import logging
from collections import deque
from typing import Any

from dermtriage.runtime.errors import BackendError
from dermtriage.runtime.run.backends.probe import first_installed

log = logging.getLogger(__name__)


class Library:
    """TensorRT keeps its first logger for good, so `load_library` makes only one of these."""

    def __init__(self, trt: Any) -> None:
        #: Such as "tensorrt 10.3.0".
        self.name = f"{trt.__name__} {trt.__version__}"
        self.rtx = trt.__name__ == "tensorrt_rtx"
        if not self.rtx and int(trt.__version__.split(".")[0]) < 10:
            raise BackendError(f"{self.name} is too old: 10 or later is needed")
        errors: deque[str] = deque(maxlen=1)

        class Logger(trt.ILogger):  # type: ignore[misc]
            def log(self, severity: Any, message: str) -> None:
                log.debug("%s", message)
                if int(severity) <= int(trt.ILogger.Severity.ERROR):
                    errors.append(" ".join(message.split()))

        self.trt, self.logger, self._errors = trt, Logger(), errors

    def failure(self, action: str) -> str:
        """TensorRT fails by returning nothing. The cause is the last error in its log."""
        cause = f": {self._errors.pop()}" if self._errors else ""
        return f"{self.name} cannot {action}{cause}"


_library = functools.cache(Library)


def load_library() -> Library:
    name = first_installed("tensorrt", "tensorrt_rtx", extra="tensorrt")
    try:
        return _library(importlib.import_module(name))
    except (ImportError, OSError) as error:
        raise BackendError(f"{name} does not import: {error}") from error
