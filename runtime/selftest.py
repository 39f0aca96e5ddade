"""The power-on check."""

import io

import numpy as np
from PIL import Image

from dermtriage.runtime.classifier import Classifier
from dermtriage.runtime.errors import DermtriageError, DeviceError, InputError, ModelError
from dermtriage.runtime.model import check_hash
from dermtriage.runtime.run.reference import disagreement, reference_image


def selftest(classifier: Classifier) -> None:
    """Check the model's hash, the decoder, and the backend's known answers, or raise."""
    if not classifier.calibrated:
        raise InputError("the known answers hold only for the model's own passes and seed")
    check_hash(classifier.model.content)
    metadata = classifier.metadata
    pixels = reference_image(metadata.preprocessing.size)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    if not np.array_equal(classifier.inspect(file.getvalue()).pixels, pixels):
        raise DermtriageError("decoding and preprocessing change a known picture")
    if fault := disagreement(classifier.run(pixels), metadata, classifier.precision == "bf16"):
        # Every other backend gave the known answers when it was opened.
        kind = ModelError if classifier.backend == "cpu" else DeviceError
        raise kind(f"wrong answers on {classifier.backend}: {fault}")
