"""Reading a graph's inner tensors for real images."""

from collections.abc import Iterator, Sequence

import onnx
from tqdm import tqdm

from dermtriage.runtime.metadata import Metadata
from dermtriage.runtime.run.backends.ort import onnxruntime
from dermtriage.runtime.run.masks import draw_masks
from dermtriage.runtime.types import Floats, Pixels


def probe(
    model: onnx.ModelProto, tensors: Sequence[str], images: Sequence[Pixels], metadata: Metadata
) -> Iterator[list[Floats]]:
    """The named tensors for each image, in one pass. Only the nodes that they need are run."""
    needed, nodes = set(tensors), []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    graph = onnx.helper.make_graph(
        nodes[::-1],
        "probe",
        [each for each in model.graph.input if each.name in needed],
        [
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            for name in dict.fromkeys(tensors)
        ],
        [each for each in model.graph.initializer if each.name in needed],
    )
    part = onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        part.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    masks = draw_masks(metadata.sites, 1, metadata.seed)
    feed = {name: mask for name, mask in masks.items() if name in needed}
    for image in tqdm(images, "measuring", unit="image", leave=False, disable=None):
        yield session.run(tensors, {"image": image[None], **feed})
