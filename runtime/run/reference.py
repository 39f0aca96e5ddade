"""Known answers: a picture that needs no file, and the check of a backend's outputs for it."""

import numpy as np

from dermtriage.runtime.metadata import Metadata
from dermtriage.runtime.run.backends.base import Outputs
from dermtriage.runtime.run.masks import splitmix64
from dermtriage.runtime.types import Pixels

#: How far a logit may stray, as a share of the largest (or of 1), by the model's precision.
#: It leaves room for FP16 arithmetic, and for INT8 kernels that round differently.
TOLERANCE = {"fp16": 0.03, "int8": 0.15}


def reference_image(size: int) -> Pixels:
    """A grainy brown spot on skin, in integer arithmetic, so that it is the same everywhere."""
    y, x = np.indices((size, size))
    depth = np.clip(384 - 1024 * ((2 * x - size) ** 2 + (2 * y - size) ** 2) // size**2, 0, 256)
    grain = (splitmix64(0, size * size) >> np.uint64(60)).astype(int).reshape(size, size, 1)
    skin, spot = np.array([216, 160, 150]), np.array([110, 66, 50])
    pixels = (skin * (256 - depth[..., None]) + spot * depth[..., None]) // 256 + grain
    return np.asarray(pixels, np.uint8)


def disagreement(outputs: Outputs, metadata: Metadata, coarse: bool = False) -> str | None:
    """What is wrong with the outputs for `reference_image` under the default masks, if anything.

    `coarse` arithmetic, such as bfloat16 with its eight bits, gets the room that INT8 does.
    """
    known, tolerance = metadata.reference, TOLERANCE["int8" if coarse else metadata.precision]
    for name, found, wanted, slack in (
        ("logits", outputs.logits, np.array(known.logits), 1),
        ("distance", outputs.distance, np.array([known.distance]), 3),
    ):
        if found.shape != wanted.shape:
            return f"{name} has the shape {found.shape}, not {wanted.shape}"
        error = np.abs(found - wanted).max()
        if not error <= slack * tolerance * max(1, np.abs(wanted).max()):
            return f"{name} is {error:.3g} away from the model file's known answer"
    return None
