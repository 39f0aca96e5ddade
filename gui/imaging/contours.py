"""The heat map as lines, which leave the lesion its own colours."""

import cv2
import numpy as np

from dermtriage.gui.imaging.outline import Point
from dermtriage.runtime import Assessment

SIDE = 256
LEVELS = (0.5, 0.8)


def contours(assessment: Assessment, level: float) -> list[list[Point]]:
    """Open or closed curves, in shares of the whole picture. None runs along the field's edge."""
    left, top, right, bottom = assessment.field
    heat = cv2.resize(
        assessment.heatmap.astype(np.float32), (SIDE, SIDE), None, 0, 0, cv2.INTER_CUBIC
    )
    curves = []
    for ring in cv2.findContours(
        (heat >= level).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )[0]:
        points = np.vstack([ring[:, 0], ring[:1, 0]])
        on_edge = ((points == 0) | (points == SIDE - 1)).any(1)
        for run in np.split(points, np.flatnonzero(on_edge)):
            if len(run) > 8:
                shares = (np.vstack([run[:-1:4], run[-1:]]) + 0.5) / SIDE
                placed = shares * (right - left, bottom - top) + (left, top)
                curves.append([(x, y) for x, y in placed.tolist()])
    return curves
