"""How far an image lies from the training images: a Mahalanobis distance on pooled features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dermtriage.export.graph import Graph
from dermtriage.runtime.prepare.preprocess import compress
from dermtriage.runtime.types import Floats, Pixels
from dermtriage.train.augment import augment
from dermtriage.train.recipe import Augmentation

#: Principal directions with a variance of their own. All the others share one.
DIRECTIONS = 128


@dataclass(frozen=True)
class Whitening:
    mean: Floats
    scale: Floats
    #: (features, directions), and how much of each direction whitening takes away.
    directions: Floats
    shrink: Floats


def familiar_features(
    measure: Callable[[Sequence[Pixels]], Floats],
    pixels: Sequence[Pixels],
    augmentation: Augmentation,
) -> Floats:
    """The features of training images as they are, augmented, and with finer detail.

    Small JPEG copies lack the fine colour that a full-size picture keeps, which must not make that
    picture unfamiliar. Halving a copy brings such detail back, and shows what JPEG does to it.
    """
    rng = np.random.default_rng(0)
    plain = measure(pixels[::2])
    varied = measure([augment(each, len(each), augmentation, rng) for each in pixels[::-2]])
    halved = [_halve(each) for each in pixels[::8]]
    detail = measure(halved) - measure([compress(each, 95) for each in halved])
    return np.concatenate([plain, varied, plain[: len(detail)] + 3 * detail])


def fit_whitening(features: Floats) -> Whitening:
    """Probabilistic PCA of (images, features). A typical training image lands near 1."""
    mean, spread = features.mean(0), features.std(0)
    spread += 0.2 * spread.mean() + 1e-6  # A channel that is nearly always off must not dominate.
    standard = (features - mean) / spread
    _, singular, directions = np.linalg.svd(standard, full_matrices=False)
    variances = singular**2 / len(features)
    count = min(DIRECTIONS, max(1, min(features.shape) // 4))
    rest = variances[count:].sum() / (features.shape[1] - count) + 1e-6
    shrink = 1 - np.sqrt(rest / np.maximum(variances[:count], rest))
    return Whitening(mean, 1 / (spread * np.sqrt(rest * len(mean))), directions[:count].T, shrink)


def write_distance(graph: Graph, features: str, whitening: Whitening) -> None:
    """Features (1, F) to the output `distance` (1,)."""
    centred = graph.op("Sub", features, graph.constant(whitening.mean))
    scaled = graph.op("Mul", centred, graph.constant(whitening.scale))
    directions = graph.half(whitening.directions)
    excess = graph.op(
        "Mul", graph.op("MatMul", scaled, directions), graph.constant(whitening.shrink)
    )
    white = graph.op("Sub", scaled, graph.op("Gemm", excess, directions, transB=1))
    graph.op("ReduceL2", white, axes=[1], keepdims=0, output="distance")


def _halve(image: Pixels) -> Pixels:
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    margin = (len(image) // 4,) * 2
    return np.pad(small, (margin, margin, (0, 0)), "symmetric").astype(np.uint8)
