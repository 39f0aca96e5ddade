"""The processor's cores, of which a power mode or a container may leave only some."""

import os
import platform
import subprocess
import sys
from pathlib import Path

CPUS = Path("/sys/devices/system/cpu")


def usable_cores() -> int:
    """The physical cores that this process may run on. 0, where the system does not say."""
    if not hasattr(os, "sched_getaffinity"):
        return 0
    allowed = os.sched_getaffinity(0)
    return len({_read(f"cpu{each}/topology/thread_siblings_list") or each for each in allowed})


def require_safe_import(module: str) -> None:
    """On Arm with cores offline, some releases of ONNX Runtime abort the process on import.

    No exception can report that, so there, and only there, another process tries it first.
    """
    offline = platform.machine() == "aarch64" and _read("online") != _read("present")
    # In a program that embeds Python, `sys.executable` may be that program.
    if not offline or module in sys.modules or "python" not in Path(sys.executable or "").name:
        return
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-B", "-c", f"import {module}"]
    if subprocess.run(command, env=environment, capture_output=True).returncode < 0:
        raise ImportError(
            f"{module} aborts while only the cores {_read('online')} of {_read('present')} are "
            'online: choose a power mode with all of them, or run: pip install "onnxruntime<1.21"'
        )


def _read(name: str) -> str:
    try:
        return (CPUS / name).read_text().strip()
    except OSError:
        return ""
