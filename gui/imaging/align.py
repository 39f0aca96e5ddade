"""The turn, shift and scale that lay one picture of a lesion over another."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from dermtriage.gui.imaging.shrink import lit, shrunk
from dermtriage.runtime.types import Floats, Pixels

SIDE = 480
#: The fewest landmarks that must agree.
AGREEING = 7
#: The least correlation of the two pictures' detail where they overlap, and the least overlap.
CORRELATION, OVERLAP = 0.25, 0.3
MAX_SCALE = 3.0
#: Landmarks that spread this many times further one way than the other lie on a line.
LINE = 4.0


@dataclass(frozen=True, eq=False)
class Alignment:
    #: 2x3. It takes a pixel of the moving picture to its place in the fixed one.
    matrix: Floats

    @property
    def scale(self) -> float:
        return math.hypot(*self.matrix[:, 0])

    @property
    def turn(self) -> float:
        """Degrees clockwise."""
        return math.degrees(math.atan2(self.matrix[1, 0], self.matrix[0, 0]))

    def rescaled(self, scale: float, about: tuple[float, float]) -> "Alignment":
        """The same turn at a known scale. The moving picture's point `about` keeps its place.

        Landmarks on a lesion that has grown would otherwise shrink it back to its old size.
        """
        linear = self.matrix[:, :2] * scale / self.scale
        return Alignment(np.column_stack([linear, self.matrix @ (*about, 1) - linear @ about]))


@dataclass(frozen=True, eq=False)
class Landmarks:
    points: Floats
    descriptors: Floats
    detail: Floats
    field: Pixels
    #: The size of `detail` over that of the picture.
    reduction: float


def landmarks(pixels: Pixels) -> Landmarks:
    small = shrunk(pixels, SIDE)
    field = lit(small)
    grey = cv2.createCLAHE(3.0, (4, 4)).apply(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))
    sift = cv2.SIFT.create(nfeatures=600, contrastThreshold=0.01)
    keys, found = sift.detectAndCompute(grey, field)
    described = np.zeros((0, 128)) if found is None else np.asarray(found, np.float64)
    rooted = np.sqrt(described / (described.sum(1, keepdims=True) + 1e-9))
    level, unit = grey.astype(np.float32), max(grey.shape) / 200
    detail = cv2.GaussianBlur(level, (0, 0), unit) - cv2.GaussianBlur(level, (0, 0), 4 * unit)
    points = np.array([key.pt for key in keys]).reshape(-1, 2)
    return Landmarks(points, rooted, np.asarray(detail), field, small.shape[1] / pixels.shape[1])


def align(fixed: Landmarks, moving: Landmarks) -> Alignment | None:
    """None unless the pictures show the same skin: a wrong alignment would invent a change."""
    if min(len(fixed.points), len(moving.points)) < AGREEING:
        return None
    likeness = moving.descriptors @ fixed.descriptors.T
    nearest = likeness.argmax(1)
    mutual = np.flatnonzero(likeness.argmax(0)[nearest] == np.arange(len(nearest)))
    if (small := _consensus(moving.points[mutual], fixed.points[nearest[mutual]])) is None:
        return None
    if not 1 / MAX_SCALE < small.scale < MAX_SCALE or not _overlays(fixed, moving, small):
        return None
    return Alignment(small.matrix * (moving.reduction, moving.reduction, 1) / fixed.reduction)


def _consensus(sources: Floats, targets: Floats) -> Alignment | None:
    """What most pairs of landmarks agree on. Those of a ruler, which moves with the scope and
    not with the skin, lie along a line, and are set aside."""
    while len(sources) >= AGREEING:
        matrix, agree = cv2.estimateAffinePartial2D(sources, targets, maxIters=3000)
        if matrix is None:
            break
        agreeing = np.unique(targets[agree.ravel() > 0].round(), axis=0).astype(np.float32)
        if len(agreeing) < AGREEING:
            break
        dx, dy, *middle = cv2.fitLine(agreeing, cv2.DIST_L1, 0, 0.01, 0.01).ravel()
        axes = np.array([[dx, -dy], [dy, dx]])
        along, across = np.median(np.abs((agreeing - middle) @ axes), 0)
        if along <= LINE * across:
            return Alignment(np.asarray(matrix, np.float64))
        off = np.abs((targets - middle) @ axes[:, 1]) > SIDE / 25
        keep = off & (agree.ravel() == 0) if off.all() else off
        sources, targets = sources[keep], targets[keep]
    return None


def _overlays(fixed: Landmarks, moving: Landmarks, alignment: Alignment) -> bool:
    size = fixed.field.shape[::-1]
    shared = (cv2.warpAffine(moving.field, alignment.matrix, size) > 0) & (fixed.field > 0)
    if shared.sum() < OVERLAP * min(fixed.field.sum(), moving.field.sum() * alignment.scale**2):
        return False
    laid = cv2.warpAffine(moving.detail, alignment.matrix, size)
    return bool(np.corrcoef(laid[shared], fixed.detail[shared])[0, 1] >= CORRELATION)
