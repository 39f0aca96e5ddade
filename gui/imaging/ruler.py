"""The scale, from a picture of a ruler."""

import cv2
import numpy as np

from dermtriage.gui.imaging.outline import Span
from dermtriage.gui.imaging.shrink import shrunk
from dermtriage.runtime.types import Pixels

SIDE = 640
#: How many graduations a proposal spans, at most.
MARKS = 10


def graduations(pixels: Pixels) -> tuple[Span, int] | None:
    """A span across a ruler's marks, and how many gaps it crosses. None if no marks repeat."""
    grey = cv2.cvtColor(shrunk(pixels, SIDE), cv2.COLOR_RGB2GRAY).astype(np.float32)
    height, width = grey.shape
    if min(height, width) < 64:
        return None
    ink = (cv2.GaussianBlur(grey, (0, 0), width / 40) - grey).clip(0)
    ink = (ink - ink.mean()) * np.outer(np.hanning(height), np.hanning(width))
    size = 4 * SIDE
    spectrum = np.fft.rfft2(ink, (size, size))
    down, across = np.meshgrid(np.fft.fftfreq(size), np.fft.rfftfreq(size), indexing="ij")
    rate = np.hypot(down, across)
    power = np.abs(spectrum) * (rate > 4 / width) * (rate < 1 / 5)
    peak = np.unravel_index(power.argmax(), power.shape)
    if power[peak] <= 8 * np.median(power[np.abs(rate - rate[peak]) < 2 / size]) + 1:
        return None
    # Thin marks make a row of nearly equal peaks, of which the first is their spacing.
    row, column = peak[0] if down[peak] >= 0 else peak[0] - size, peak[1]
    harmonic = max(
        order
        for order in range(1, 6)
        if power[round(row / order), round(column / order)] >= 0.6 * power[peak]
    )
    step = np.array([across[peak], down[peak]]) * harmonic / rate[peak] ** 2
    y, x = np.indices(ink.shape)
    wave = ink * np.exp(-2j * np.pi * (x * step[0] + y * step[1]) / (step @ step))
    parts = (cv2.GaussianBlur(part, (0, 0), width / 20) for part in (wave.real, wave.imag))
    middle = np.array(np.unravel_index(np.hypot(*parts).argmax(), ink.shape)[::-1], float)
    place = middle @ step / (step @ step) + np.angle(wave.sum()) / (2 * np.pi)
    middle -= (place - round(place)) * step  # Onto a mark.
    room = np.minimum(middle, (width, height) - middle) / (np.abs(step) + 1e-9)
    if (half := int(min(MARKS / 2, *room))) < 1:
        return None
    (x0, y0), (x1, y1) = ((middle + 0.5 + n * step) / (width, height) for n in (-half, half))
    return ((float(x0), float(y0)), (float(x1), float(y1))), 2 * half
