"""Reading a graph's inner tensors for real images."""

from collections.abc import Iterator, Sequence

import onnx
from onnx.utils import Extractor
from tqdm import tqdm

from dermtriage.runtime.metadata import Metadata
from dermtriage.runtime.run.backends.ort import onnxruntime
from dermtriage.runtime.run.masks import draw_masks
from dermtriage.runtime.types import Floats, Pixels


def probe(
    model: onnx.ModelProto, tensors: Sequence[str], images: Sequence[Pixels], metadata: Metadata
) -> Iterator[list[Floats]]:
    """The named tensors for each image, in one pass. Only the nodes that they need are run."""
    feed = draw_masks(metadata.sites, 1, metadata.seed)
    extractor = Extractor(onnx.shape_inference.infer_shapes(model))
    part = extractor.extract_model(["image", *feed], list(dict.fromkeys(tensors)))
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        part.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    for image in tqdm(images, "measuring", unit="image", leave=False, disable=None):
        yield session.run(tensors, {"image": image[None], **feed})
