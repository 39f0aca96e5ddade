"""Whether a picture was taken with no dermatoscope: a logistic regression on pooled features."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from dermtriage.export.graph import Graph
from dermtriage.runtime.types import Floats

#: The fewest photographs to learn from, and the ridge on the standardised features' weights.
#: A weaker one finds more of its own set's photographs, and mistakes other clinics' dermoscopy.
FEWEST, RIDGE = 10, 0.2


@dataclass(frozen=True)
class Detector:
    mean: Floats
    weights: Floats
    bias: float


def fit_detector(dermoscopy: Floats, photographs: Floats) -> Detector:
    """From each kind's (images, features). The logit stands for even odds beforehand."""
    features, counts = (
        np.concatenate([dermoscopy, photographs]),
        (len(dermoscopy), len(photographs)),
    )
    mean, spread = features.mean(0), features.std(0)
    spread += 0.2 * spread.mean() + 1e-6
    rows = np.column_stack([(features - mean) / spread, np.ones(len(features))])
    rows *= np.repeat([-1, 1], counts)[:, None]
    shares = np.repeat(0.5 / np.array(counts), counts)
    ridge = np.append(np.full(len(mean), RIDGE), 0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = rows @ weights
        value = ridge @ weights**2 / 2 - shares @ special.log_expit(margins)
        return value, ridge * weights - (shares * special.expit(-margins)) @ rows

    fitted = optimize.minimize(loss, np.zeros(len(ridge)), jac=True, method="L-BFGS-B").x
    return Detector(mean, fitted[:-1] / spread, float(fitted[-1]))


def write_detector(graph: Graph, features: str, detector: Detector) -> None:
    """Features (1, F) to the output `photograph` (1,)."""
    centred = graph.op("Sub", features, graph.constant(detector.mean))
    weights, bias = graph.constant(detector.weights[:, None]), graph.constant([detector.bias])
    logit = graph.op("Gemm", centred, weights, bias)
    graph.op("Reshape", logit, graph.integers(1), output="photograph")
