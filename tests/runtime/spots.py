"""Lesions placed at will."""

import cv2
import numpy as np


def skin_with(*spots, skin=(215, 165, 150), colour=(140, 85, 60)):
    """A 4:3 frame with a spot at each (x, y, radius)."""
    pixels = np.full((450, 600, 3), skin, np.uint8)
    for x, y, radius in spots:
        cv2.circle(pixels, (x, y), radius, colour, -1)
    grain = np.random.default_rng(0).normal(0, 6, (150, 200, 1)).repeat(3, 0).repeat(3, 1)
    return (pixels + grain).clip(0, 255).astype(np.uint8)
