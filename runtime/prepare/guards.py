"""Checks of a picture's quality, made on the pixels that the model sees.

docs/model-file.md specifies this arithmetic, and examples/cpp repeats it: change them together.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from dermtriage.runtime.types import Pixels

#: Halving the usual input averages a camera's noise away, which would pass for detail.
SIDE = 112
CELLS = 28


class LesionLimits(Struct, frozen=True):
    """The limits of the guards that find the lesion first."""


class Guards(Struct, frozen=True):
    """The guards' limits. They travel in the model file. The defaults are those of format 1."""

    #: The shortest side of a usable field, in pixels.
    min_side: int = 200
    min_brightness: float = 90
    max_white: float = 0.01
    min_colour: float = 3
    min_sharpness: float = 0.096
    min_contrast: float = 0.23
    #: From format 2 on.
    lesion: LesionLimits | None = None


#: What a new model file gets.
FITTED = Guards(lesion=LesionLimits())


class Quality(NamedTuple):
    """Measured in a central disc, which no turn changes and no lens's rim reaches."""

    #: The level of the strongest channel that a tenth of the pixels reach.
    brightness: float
    #: The share of pixels whose green is burnt out.
    white: float
    #: The mean gap between a pixel's strongest and weakest channels.
    colour: float
    #: Fine detail, against coarse detail and brightness.
    sharpness: float
    #: How much darker than the skin the darkest spot is, as a share.
    contrast: float


def measure(pixels: Pixels) -> Quality:
    side = min(SIDE, len(pixels))
    small: Any = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    disc = _disc(side)
    red, green, blue = (plane.take(disc) for plane in cv2.split(small))
    strongest = np.maximum(np.maximum(red, green), blue)
    weakest = np.minimum(np.minimum(red, green), blue)
    fine, coarse = (_detail(small[..., 1], disc, step) for step in (1, 4))
    cells = cv2.resize(small, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
    levels = np.sort(cells.reshape(-1, 3)[_disc(CELLS)], 0) + 8.0
    return Quality(
        brightness=float(np.sort(strongest, kind="stable")[len(disc) * 9 // 10]),
        white=float((green >= 250).mean()),
        colour=float((strongest - weakest).mean()),
        sharpness=fine / math.sqrt(max(1, coarse * float(green.mean()))),
        contrast=float((1 - levels[1] / levels[len(levels) * 3 // 4]).max()),
    )


def faults(quality: Quality, guards: Guards, too_small: bool = False) -> tuple[str, ...]:
    """The reasons to take the picture again, without those that only follow from another."""
    dark, burnt = quality.brightness < guards.min_brightness, quality.white > guards.max_white
    lit = not (dark or burnt)
    found = {
        "too_small": too_small,
        "too_dark": dark,
        "overexposed": burnt,
        "greyscale": lit and quality.colour < guards.min_colour,
        "blurred": lit and not too_small and quality.sharpness < guards.min_sharpness,
        "no_lesion": lit and quality.contrast < guards.min_contrast,
    }
    return tuple(reason for reason, holds in found.items() if holds)


@cache
def _disc(side: int) -> NDArray[np.intp]:
    """The flat indices of the pixels within 0.42 of a side from the centre."""
    y, x = 2 * np.indices((side, side)) + 1 - side
    return np.flatnonzero(x * x + y * y < (0.84 * side) ** 2)


def _detail(plane: Pixels, disc: NDArray[np.intp], step: int) -> float:
    """The root mean square of the Laplacian whose neighbours are `step` pixels away."""
    kernel = np.zeros((2 * step + 1,) * 2, np.float32)
    kernel[::step, ::step] = [[0, -1, 0], [-1, 4, -1], [0, -1, 0]]
    laplacian = cv2.filter2D(plane, cv2.CV_16S, kernel, borderType=cv2.BORDER_REPLICATE)
    return math.sqrt(np.square(laplacian.take(disc), dtype=np.float64).mean())
