"""From a checkpoint to a verified, calibrated model."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import msgspec
import numpy as np
import onnx
from msgspec.structs import replace

from dermtriage.evaluation import calibration
from dermtriage.evaluation.labels import Example
from dermtriage.evaluation.scores import Scores, encode_for, score
from dermtriage.export.convert import convert
from dermtriage.export.familiarity import familiar_features, fit_whitening
from dermtriage.export.fidelity import fidelity
from dermtriage.export.graph import Graph
from dermtriage.export.probe import probe
from dermtriage.export.quantize import QuantizedGraph, fit_quantization
from dermtriage.export.verify import verify
from dermtriage.runtime import Classifier, InputError, ModelError
from dermtriage.runtime.classifier import MAX_PASSES
from dermtriage.runtime.metadata import Metadata, Preprocessing, Reference, Site
from dermtriage.runtime.model import Model, seal
from dermtriage.runtime.prepare.guards import Guards
from dermtriage.runtime.prepare.preprocess import prepare
from dermtriage.runtime.run.reference import reference_image
from dermtriage.runtime.types import Floats, Pixels
from dermtriage.train.checkpoint import Checkpoint, Header
from dermtriage.train.data import divide
from dermtriage.train.recipe import Augmentation
from dermtriage.train.sampling import find_sites

NAMES = {
    "MEL": "Melanoma",
    "NV": "Melanocytic naevus",
    "BCC": "Basal cell carcinoma",
    "AKIEC": "Actinic keratosis or Bowen's disease",
    "BKL": "Benign keratosis",
    "DF": "Dermatofibroma",
    "VASC": "Vascular lesion",
}
SENSITIVITY = CONFIDENCE = 0.95

log = logging.getLogger(__name__)


def export_model(
    checkpoint: Checkpoint,
    examples: Sequence[Example],
    precision: str = "fp16",
    passes: int = 10,
    seed: int = 0,
    images: int = 1500,
    backend: str = "cpu",
) -> Model:
    """Fit the feature distance on up to `images` training images, and the rest on validation."""
    if precision not in ("fp16", "int8"):
        raise InputError(f"precision {precision!r} is not fp16 or int8")
    if not (1 <= passes <= MAX_PASSES and 0 <= seed < 2**64):
        raise InputError(f"passes must be from 1 to {MAX_PASSES}, and the seed from 0 to 2^64 - 1")
    header, network = checkpoint.header, checkpoint.network()
    training, validation = divide(examples, header.recipe.data.validation)
    metadata = _describe(header, find_sites(network, header.recipe.network.size), passes, seed)
    encode_for(metadata, validation)  # An unknown label is named before the slow part.
    chosen = np.random.default_rng(0).permutation(len(training))[:images]
    pixels = [prepare(training[index].path, metadata.preprocessing) for index in chosen]

    build = partial(_build, pixels=pixels, augmentation=header.recipe.augmentation)
    model = build(partial(Graph, network, metadata.sites), metadata)
    verify(model, network, pixels[:3])
    model, scores = _calibrate(model, validation, backend if precision == "fp16" else "cpu")
    if precision == "int8":
        full = scores, model.metadata
        fitted = fit_quantization(network, metadata, pixels)
        metadata = replace(metadata, precision="int8")
        model = build(partial(QuantizedGraph, network, metadata.sites, fitted), metadata)
        model, scores = _calibrate(model, validation, backend)
        found = fidelity(full, (scores, model.metadata))
        if not found.acceptable:
            raise ModelError(f"INT8 is not faithful enough, with {found}; nothing was written")
        log.warning("INT8 has %s.", found)
    if model.metadata.calibration.bound:
        for caution in calibration.cautions(validation):
            log.warning(caution)
    return model


def _describe(header: Header, sites: tuple[Site, ...], passes: int, seed: int) -> Metadata:
    spec = header.recipe.network
    return Metadata(
        architecture=spec.architecture,
        placement=spec.placement,
        classes=tuple(header.classes),
        gathers={name: labels for name, labels in header.classes.items() if labels},
        names={name: NAMES[name] for name in header.classes if name in NAMES},
        malignant=header.malignant,
        critical=header.critical,
        preprocessing=Preprocessing(size=spec.size, resize=spec.resize),
        guards=Guards(),
        sites=sites,
        passes=passes if sites else 1,
        seed=seed,
        reference=Reference([], 0.0),
        counts=header.counts,
        training=msgspec.to_builtins(header),
        licence=header.recipe.data.licence,
    )


def _build(
    new_graph: Callable[[], Graph],
    metadata: Metadata,
    pixels: Sequence[Pixels],
    augmentation: Augmentation,
) -> Model:
    """The graph, with its feature distance fitted and its known answers, and no thresholds yet."""
    architecture, size = metadata.architecture, metadata.preprocessing.size
    draft = convert(new_graph(), architecture, size, None)

    def measure(views: Sequence[Pixels]) -> Floats:
        return np.concatenate([each for (each,) in probe(draft, ["features"], views, metadata)])

    features = familiar_features(measure, pixels, augmentation)
    proto = convert(new_graph(), architecture, size, fit_whitening(features))
    onnx.checker.check_model(proto)
    with Classifier(seal(proto, metadata), "cpu", policy="entropy") as classifier:
        outputs = classifier.run(reference_image(size))
    reference = Reference(outputs.logits.tolist(), outputs.distance.item())
    return seal(proto, replace(metadata, reference=reference))


def _calibrate(model: Model, validation: Sequence[Example], backend: str) -> tuple[Model, Scores]:
    metadata = model.metadata
    with Classifier(model, backend, policy="entropy") as classifier:
        scores = score(classifier, validation, "calibrating")
    try:
        fitted = calibration.fit_sensitivity(scores, metadata, SENSITIVITY, CONFIDENCE).calibration
    except InputError as error:
        log.warning("The policy `safe` accepts nothing until `calibrate` is run: %s.", error)
        fitted = calibration.fit_uncertainty(scores)
    return seal(model.proto(), replace(metadata, calibration=fitted)), scores
