"""Two pictures of a lesion, redrawn on one canvas at one scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from dermtriage.gui.imaging.align import Alignment
from dermtriage.gui.imaging.outline import Point, Span
from dermtriage.runtime.types import Floats, Pixels

#: What lies beyond a picture's edge.
GROUND = (11, 13, 16)
MIDDLE = (0.5, 0.5)


@dataclass(frozen=True, eq=False)
class Overlay:
    """The earlier picture, as it lies over the later."""

    pixels: Pixels
    #: From shares of the earlier picture to shares of the later.
    matrix: Floats
    aligned: bool

    def carry(self, span: Span) -> Span:
        (x0, y0), (x1, y1) = (self.matrix @ (*point, 1) for point in span)
        return (float(x0), float(y0)), (float(x1), float(y1))


def overlay(
    earlier: Pixels,
    later: Pixels,
    found: Alignment | None,
    scale: float | None,
    centre: Point = MIDDLE,
) -> Overlay:
    """`scale` is the later picture's pixels for each of the earlier's, if both have a known scale.

    It then stands, whatever the landmarks say. `centre` is the lesion's, in the earlier picture.
    With no alignment, the pictures' middles are laid on each other.
    """
    size, target = np.array(earlier.shape[1::-1]), np.array(later.shape[1::-1])
    if found is None:
        factor = scale or float(min(target / size))
        matrix = np.column_stack([factor * np.eye(2), (target - factor * size) / 2])
    else:
        x, y = size * centre
        matrix = (found.rescaled(scale, (x, y)) if scale else found).matrix
    pixels = cv2.warpAffine(
        earlier, matrix, target.tolist(), flags=cv2.INTER_CUBIC, borderValue=GROUND
    )
    shares = matrix * (*size, 1) / target[:, None]
    return Overlay(np.asarray(pixels, np.uint8), shares, found is not None)
