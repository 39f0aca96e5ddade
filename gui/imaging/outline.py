"""Where the lesion is in a picture, and its longest diameter."""

from dataclasses import dataclass

import cv2
import numpy as np

from dermtriage.gui.imaging.shrink import lit, shrunk
from dermtriage.runtime.types import Floats, Pixels

SIDE = 256
#: The least difference in colour (CIE 1976) between a lesion and the skin.
CONTRAST = 8.0

#: A point of a picture, as shares of its width and height.
Point = tuple[float, float]
Span = tuple[Point, Point]


@dataclass(frozen=True, eq=False)
class Outline:
    #: A small copy of the picture in CIELAB, without hairs or specks.
    colours: Floats
    field: Pixels
    lesion: Pixels
    skin: Floats

    @property
    def found(self) -> bool:
        return bool(self.lesion.any())

    @property
    def cut_off(self) -> bool:
        """Whether it reaches the edge of the field, so that its size is not known."""
        inner = cv2.erode(self.field, np.ones((3, 3), np.uint8), borderValue=0)
        return bool((self.lesion > inner).any())


def outline(pixels: Pixels) -> Outline:
    """The large, central patch whose colour differs from that of the field's outer part."""
    small = shrunk(pixels, SIDE)
    bald = cv2.medianBlur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, _disc(5)), 5)
    colours = cv2.cvtColor(bald.astype(np.float32) / 255, cv2.COLOR_RGB2Lab).astype(np.float64)
    field = lit(small)
    if not field.any():
        field = np.ones_like(field)
    height, width = field.shape
    y, x = np.indices(field.shape)
    away = np.hypot(x - width / 2, y - height / 2) / max(width, height)
    inside = field > 0
    skin = np.median(colours[inside & (away >= np.quantile(away[inside], 0.6))], 0)
    change = colours - skin
    change[..., 0] = change[..., 0].clip(None, 0)  # Glare and bubbles are lighter than skin.
    contrast = np.linalg.norm(change, axis=2)
    levels = (2 * contrast[inside]).clip(0, 255).astype(np.uint8)
    otsu = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0] / 2
    marked = (inside & (contrast > max(CONTRAST, 0.8 * otsu))).astype(np.uint8)
    count, parts = cv2.connectedComponents(cv2.morphologyEx(marked, cv2.MORPH_OPEN, _disc(5)))
    weights = np.bincount(parts.ravel(), np.exp(-((away / 0.25) ** 2)).ravel(), count)[1:]
    lesion = np.zeros_like(field)
    if count > 1 and weights.max() > 0.002 * field.size:
        patch = (parts == 1 + weights.argmax()).astype(np.uint8)
        edges = cv2.findContours(patch, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(lesion, edges, -1, (1,), cv2.FILLED)
    return Outline(colours, field, lesion, skin)


def longest_diameter(pixels: Pixels) -> Span | None:
    """None if there is no lesion, or the frame cuts it off."""
    shape = outline(pixels)
    if not shape.found or shape.cut_off:
        return None
    hull = cv2.convexHull(cv2.findNonZero(shape.lesion)).reshape(-1, 2) + 0.5
    gaps = np.linalg.norm(hull[:, None] - hull, axis=2)
    ends = hull[list(np.unravel_index(gaps.argmax(), gaps.shape))] / shape.lesion.shape[::-1]
    (x0, y0), (x1, y1) = sorted(ends.tolist())
    return (x0, y0), (x1, y1)


def length(span: Span, pixels: Pixels) -> float:
    """In widths of the picture, which stay the same when it is resized."""
    (x0, y0), (x1, y1) = span
    return float(np.hypot(x1 - x0, (y1 - y0) * pixels.shape[0] / pixels.shape[1]))


def _disc(side: int) -> Pixels:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)), np.uint8)
