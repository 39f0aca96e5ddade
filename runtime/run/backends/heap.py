"""Giving freed memory back to the system."""

import ctypes
import platform


def trim_heap() -> None:
    """Optimising a graph frees some 100 MB of weights' copies, which glibc would keep resident."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
