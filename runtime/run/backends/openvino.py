"""OpenVINO on the CPU: in bfloat16 where the processor has it, and in INT8 for an INT8 file."""

import hashlib
import logging
import sys
import threading
from typing import Any

import numpy as np

from dermtriage.runtime.errors import BackendError, DeviceError
from dermtriage.runtime.model import Model
from dermtriage.runtime.run.backends.base import Outputs, Settings, output_names
from dermtriage.runtime.run.backends.cache import CachedEngine
from dermtriage.runtime.run.backends.heap import trim_heap
from dermtriage.runtime.run.masks import Masks
from dermtriage.runtime.types import Pixels

# Importing OpenVINO's model converter writes under the user's home and sends telemetry. The
# package goes on without it if that import fails, so it is made to fail, this once.
_CONVERTER = "openvino.tools.ovc"
_blocked = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
try:
    import openvino
finally:
    if _blocked:
        del sys.modules[_CONVERTER]

log = logging.getLogger(__name__)


class OpenVinoBackend:
    name = "openvino"

    def __init__(self, model: Model, masks: Masks, settings: Settings) -> None:
        try:
            compiled = _compiled(model, masks, settings)
            self._request = compiled.create_infer_request()
        except RuntimeError as error:
            raise BackendError(f"OpenVINO cannot load the model: {_one_line(error)}") from error
        self._names = output_names(name for each in compiled.outputs for name in each.names)
        self._lock = threading.Lock()
        trim_heap()

    def run(self, image: Pixels) -> Outputs:
        with self._lock:
            try:
                outputs = self._request.infer(image[None])
            except RuntimeError as error:
                raise DeviceError(f"OpenVINO failed: {_one_line(error)}") from error
            return Outputs(*(np.asarray(outputs[name]) for name in self._names))

    def close(self) -> None:
        self._request = None


def _compiled(model: Model, masks: Masks, settings: Settings) -> Any:
    """The compiled graph: from `cache_dir` if one is named and has it, and kept there if not."""
    core = openvino.Core()
    abilities = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    options = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": settings.threads or 0,
        "ENABLE_CPU_PINNING": False,
        # Left alone, OpenVINO takes FP16 on Arm, which can overflow.
        "INFERENCE_PRECISION_HINT": "bf16" if "BF16" in abilities else "f32",
    }
    cached = None
    if settings.cache_dir:
        drawn = hashlib.sha256(b"".join(mask.tobytes() for mask in masks.values())).hexdigest()
        library = f"OpenVINO {openvino.get_version()}, masks {drawn}"
        device = f"{core.get_property('CPU', 'FULL_DEVICE_NAME')} {abilities}"
        passes = next(map(len, masks.values()), 1)
        cached = CachedEngine(settings.cache_dir, model.id, passes, library, device)
        if plan := cached.read():
            try:
                return core.import_model(plan, "CPU", options)
            except RuntimeError as error:
                log.warning("%s is stale, and is built again: %s", cached.path, _one_line(error))
    graph = _with_masks(core.read_model(model.content), masks)
    _free_prefix(graph)
    compiled = core.compile_model(graph, "CPU", options)
    if cached:
        cached.keep(compiled.export_model().getvalue())
    return compiled


def _with_masks(graph: Any, masks: Masks) -> Any:
    """The masks become constants, which fixes every shape and leaves the image the only input."""
    for parameter in graph.get_parameters():
        if (mask := masks.get(parameter.friendly_name)) is not None:
            parameter.output(0).replace(openvino.op.Constant(mask).output(0))
            graph.remove_parameter(parameter)
    graph.validate_nodes_and_infer_types()
    return graph


def _free_prefix(graph: Any) -> None:
    """Take the distance's norm by a matrix product.

    OpenVINO keeps in FP32 whatever reaches an output without one, and through the distance's
    features that would be every concatenation of the prefix.
    """
    norm = graph.output("distance").node.input_value(0)
    if norm.node.get_type_name() == "ReduceL2":
        ops, white = openvino.opset13, norm.node.input_value(0)
        square = ops.reshape(ops.matmul(white, white, False, True), [1], False)
        norm.replace(ops.sqrt(square).output(0))


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
