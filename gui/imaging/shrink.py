"""Pictures at the size that a measurement needs."""

import cv2
import numpy as np

from dermtriage.runtime.types import Pixels


def shrunk(pixels: Pixels, side: int) -> Pixels:
    """With a longer side of at most `side`."""
    if (scale := side / max(pixels.shape[:2])) >= 1:
        return pixels
    size = [max(1, round(length * scale)) for length in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def lit(pixels: Pixels) -> Pixels:
    """A mask of the field: all but a black surround that reaches the corners, and its rim."""
    dark = cv2.inRange(pixels, (0, 0, 0), (48, 48, 48))
    parts = cv2.connectedComponents(dark)[1]
    corners = parts[[0, 0, -1, -1], [0, -1, 0, -1]]
    surround = np.isin(parts, corners[corners > 0]).astype(np.uint8)
    rim = np.ones((1 + max(pixels.shape) // 16,) * 2, np.uint8)
    return np.asarray(cv2.dilate(surround, rim) == 0, np.uint8)
