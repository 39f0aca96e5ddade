"""ONNX Runtime with a CUDA provider, whose work the CPU does."""

from types import SimpleNamespace

import numpy as np

from dermtriage.runtime.run.backends import probe
from dermtriage.runtime.run.backends.ort import onnxruntime

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def install(monkeypatch):
    """Returns what a test may read and set. `error` is added to every output."""
    state = SimpleNamespace(starts=True, lost=False, error=0.0, uploads=0, from_host=set())
    session, upload = onnxruntime.InferenceSession, onnxruntime.OrtValue.ortvalue_from_numpy

    class Session(session):
        """Like the real one, it moves to the CPU without a word unless it is told not to."""

        def __init__(self, content, options=None, providers=(), **rest):
            super().__init__(content, options, [CPU], **rest)
            self.on_gpu = state.starts and any(CUDA in each for each in providers)

        def get_providers(self):
            return [CUDA, CPU] if self.on_gpu else [CPU]

        def run(self, names, feed):
            if self.on_gpu and state.lost and not self._enable_fallback:
                raise RuntimeError("CUDA failure 700:\nan illegal memory access")
            state.from_host |= {name for name in feed if isinstance(feed[name], np.ndarray)}
            return [
                each + np.float32(state.error * self.on_gpu) for each in super().run(names, feed)
            ]

    def to_device(array, device):
        state.uploads += device == "cuda"
        return upload(array)

    monkeypatch.setattr(probe, "require_driver", lambda: None)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcudnn.so.9"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime.OrtValue, "ortvalue_from_numpy", to_device)
    return state
