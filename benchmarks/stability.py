"""How often a small shift, turn or change of light flips the status.

python benchmarks/stability.py LABELS [--split-file CSV --split NAME] [--count 600]
"""

from collections import Counter

import cv2
import numpy as np
from sample import open_sample, sample_parser

from dermtriage.runtime.read.images import read_image
from dermtriage.runtime.types import Pixels


def shift(image: Pixels, rng: np.random.Generator) -> Pixels:
    """2% of the frame, in any direction."""
    angle, (height, width, _) = rng.uniform(0, 2 * np.pi), image.shape
    x, y = np.rint(0.02 * np.array([width * np.cos(angle), height * np.sin(angle)]))
    return _warp(image, np.array([[1, 0, x], [0, 1, y]]))


def turn(image: Pixels, rng: np.random.Generator) -> Pixels:
    """3 degrees, either way."""
    height, width, _ = image.shape
    return _warp(image, cv2.getRotationMatrix2D((width / 2, height / 2), rng.choice([-3.0, 3]), 1))


def light(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Every level 5% higher or lower."""
    return cv2.convertScaleAbs(image, alpha=rng.choice([0.95, 1.05]))


def _warp(image: Pixels, matrix: np.ndarray) -> Pixels:
    size = image.shape[1::-1]
    return cv2.warpAffine(image, matrix, size, None, cv2.INTER_LANCZOS4, cv2.BORDER_REFLECT)


def main() -> None:
    classifier, examples = open_sample(sample_parser(__doc__, 600).parse_args())
    rng, changes, flips = np.random.default_rng(0), (shift, turn, light), Counter()
    for example in examples:
        image = read_image(example.path)
        status = classifier.assess(image).status
        flips.update(c for c in changes if classifier.assess(c(image, rng)).status != status)
    for change in changes:
        print(f"{flips[change] / len(examples):6.1%}  {change.__name__}: {change.__doc__}")
    print(f"{flips.total() / len(examples) / len(changes):6.1%}  all")


if __name__ == "__main__":
    main()
