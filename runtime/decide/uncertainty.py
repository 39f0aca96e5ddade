"""The formulas, in nats. `samples` is (..., T, classes): each pass's probabilities."""

import numpy as np

from dermtriage.runtime.types import Floats


def softmax(logits: Floats, temperature: float = 1.0) -> Floats:
    scaled = np.asarray(logits, np.float64) / temperature
    powers = np.exp(scaled - scaled.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def entropy(probabilities: Floats) -> Floats:
    logs = np.log(np.where(probabilities > 0, probabilities, 1))
    return np.asarray(0.0 - (probabilities * logs).sum(-1))


def normalized_entropy(entropies: Floats, low: float, high: float) -> Floats:
    """Min-max scaling between the calibration set's bounds, clipped to [0, 1]."""
    return np.asarray(np.clip((entropies - low) / max(high - low, 1e-12), 0, 1))


def mutual_information(samples: Floats) -> Floats:
    """The entropy of the mean, less the mean of the entropies: how far the passes disagree."""
    return np.asarray(np.maximum(entropy(samples.mean(-2)) - entropy(samples).mean(-1), 0))


def variation_ratio(samples: Floats) -> Floats:
    """The share of passes that do not vote for the commonest label."""
    *_, passes, classes = samples.shape
    votes = (samples.argmax(-1)[..., None] == np.arange(classes)).sum(-2)
    return np.asarray((passes - votes.max(-1)) / passes)
