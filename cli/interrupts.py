"""Ctrl-C, as a `KeyboardInterrupt` that is raised only where it can be caught."""

import _thread
import os
import signal
import sys
import threading
from types import FrameType
from typing import Any


class Interrupts:
    """Holds Ctrl-C back while Python is in an import or a destructor, and raises it after.

    In an import it can become an `ImportError` or an abort. In a destructor it is printed and lost.
    If the process `ends` with the command, a Ctrl-C during its clean-up ends it at once.
    """

    def __init__(self, ends: bool) -> None:
        self._ends = ends
        self._again: threading.Timer | None = None
        self._pending = False

    def __enter__(self) -> "Interrupts":
        main = threading.current_thread() is threading.main_thread()
        self._active = main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        self._outer_imports = _imports(sys._getframe())
        if self._active:
            self._hook, sys.unraisablehook = sys.unraisablehook, self._unraisable
            signal.signal(signal.SIGINT, self._interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        if self._active:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            if self._again:
                self._again.cancel()
                self._again.join()
            sys.unraisablehook = self._hook
            signal.signal(signal.SIGINT, _quit if self._ends else signal.default_int_handler)

    def check(self) -> None:
        """Raise one that is being held back."""
        if self._pending:
            raise KeyboardInterrupt

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        if _imports(frame) > self._outer_imports:
            self._hold()
        else:
            self._pending = False
            raise KeyboardInterrupt

    def _unraisable(self, error: Any) -> None:
        if error.exc_type is KeyboardInterrupt:
            self._hold()
        else:
            self._hook(error)

    def _hold(self) -> None:
        if self._again:
            self._again.cancel()
        self._pending, self._again = True, threading.Timer(0.02, _interrupt_main)
        self._again.start()


def _imports(frame: FrameType | None) -> int:
    """How many of the frames that lead to this one are the import system's."""
    count = 0
    while frame:
        count += frame.f_code.co_filename.startswith("<frozen importlib")
        frame = frame.f_back
    return count


def _interrupt_main() -> None:
    if hasattr(signal, "pthread_kill"):  # A real signal also ends a system call that is waiting.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


def _quit(*_: object) -> None:
    try:
        sys.stdout.flush()
    finally:
        os._exit(130)
