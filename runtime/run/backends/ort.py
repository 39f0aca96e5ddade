"""ONNX Runtime, with its telemetry off. Import it from here, never directly.

As it is imported, it writes a device id under the user's home and starts an uploader, unless one
variable is set. It reads the variable only then, so the environment is put back.
"""

import os

from dermtriage.runtime.run.backends.cores import require_safe_import

__all__ = ["onnxruntime"]

_SWITCH = "ORT_DISABLE_TELEMETRY"
_chosen = _SWITCH in os.environ
os.environ.setdefault(_SWITCH, "1")
try:
    require_safe_import("onnxruntime")
    import onnxruntime

    # Uninstalling one of its two packages leaves an empty folder, which imports.
    from onnxruntime import InferenceSession  # noqa: F401
finally:
    if not _chosen:
        del os.environ[_SWITCH]
