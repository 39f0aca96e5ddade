"""A model's raw outputs over a labelled set, from which any threshold can be tried at no cost."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from dermtriage.evaluation.labels import Example, encode
from dermtriage.runtime import Classifier, ImageError
from dermtriage.runtime.decide import uncertainty
from dermtriage.runtime.decide.policy import Evidence, Policy, Status, decide, weigh
from dermtriage.runtime.metadata import Metadata
from dermtriage.runtime.prepare.preprocess import View
from dermtriage.runtime.types import Floats


@dataclass(frozen=True, eq=False)
class Scores:
    examples: Sequence[Example]
    #: Each image's true class, as an index.
    labels: NDArray[np.int64]
    #: (images, T, classes)
    logits: Floats
    distances: Floats
    faults: Sequence[tuple[str, ...]]

    def samples(self, metadata: Metadata) -> Floats:
        """Each pass's probabilities, (images, T, classes)."""
        return uncertainty.softmax(self.logits, metadata.calibration.temperature)

    def evidence(self, metadata: Metadata) -> list[Evidence]:
        rows = zip(self.samples(metadata).mean(1), self.distances, self.faults, strict=True)
        return [weigh(mean, float(distance), metadata, faults) for mean, distance, faults in rows]

    def decisions(
        self, metadata: Metadata, policy: Policy = "safe"
    ) -> list[tuple[Status, tuple[str, ...]]]:
        return [decide(each, metadata.calibration, policy) for each in self.evidence(metadata)]


def encode_for(metadata: Metadata, examples: Sequence[Example]) -> NDArray[np.int64]:
    """Each example's class, as an index into the model's. A class's full name serves too."""
    classes = {c: (metadata.full_name(c), *metadata.gathers.get(c, ())) for c in metadata.classes}
    return np.array(encode(examples, classes), np.int64)


def score(classifier: Classifier, examples: Sequence[Example], title: str = "scoring") -> Scores:
    """Run every image through `runtime`. An unreadable one is named before the network starts."""
    labels = encode_for(classifier.metadata, examples)

    def inspect(example: Example) -> View:
        try:
            return classifier.inspect(example.path)
        except ImageError as error:
            raise ImageError(f"{example.path}: {error}") from error

    with ThreadPoolExecutor(2) as pool:
        faults = list(pool.map(lambda example: inspect(example).faults, examples))
    logits, distances = [], []
    for example in tqdm(examples, title, unit="image", leave=False, disable=None):
        outputs = classifier.run(inspect(example).pixels)
        logits.append(outputs.logits.copy())
        distances.append(outputs.distance.item())
    return Scores(examples, labels, np.array(logits), np.array(distances), faults)
