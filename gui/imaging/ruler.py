"""The scale, from a picture of a ruler."""

import cv2
import numpy as np

from dermtriage.gui.imaging.outline import Span
from dermtriage.gui.imaging.shrink import shrunk
from dermtriage.runtime.types import Floats, Pixels

SIDE = 640
#: How many graduations a proposal spans, at most.
MARKS = 10
#: The closest marks that are found, in pixels, and how far their wave must rise above others.
FINEST, STANDS_OUT = 5, 6


def graduations(pixels: Pixels) -> tuple[Span, int] | None:
    """A span across a ruler's marks, and how many gaps it crosses. None if no marks repeat."""
    grey = cv2.cvtColor(shrunk(pixels, SIDE), cv2.COLOR_RGB2GRAY).astype(np.float32)
    height, width = grey.shape
    if min(height, width) < 64:
        return None
    ink = (cv2.GaussianBlur(grey, (0, 0), width / 40) - grey).clip(0)
    ink = (ink - ink.mean()) * np.outer(np.hanning(height), np.hanning(width))
    if (step := _period(ink)) is None:
        return None
    y, x = np.indices(ink.shape)
    wave = ink * np.exp(-2j * np.pi * (x * step[0] + y * step[1]) / (step @ step))
    parts = (cv2.blur(part, (width // 6,) * 2) for part in (wave.real, wave.imag))
    middle = np.array(np.unravel_index(np.hypot(*parts).argmax(), ink.shape)[::-1], float)
    place = middle @ step / (step @ step) + np.angle(wave.sum()) / (2 * np.pi)
    middle -= (place - round(place)) * step  # Onto a mark.
    room = np.minimum(middle, (width, height) - middle) / (np.abs(step) + 1e-9)
    if (half := int(min(MARKS / 2, *room))) < 1:
        return None
    (x0, y0), (x1, y1) = ((middle + 0.5 + n * step) / (width, height) for n in (-half, half))
    return ((float(x0), float(y0)), (float(x1), float(y1))), 2 * half


def _period(ink: Floats) -> Floats | None:
    """From one mark to the next, in pixels: by the strongest waves in the picture."""
    size, reach = 4 * SIDE, 4 * SIDE // FINEST
    rows = np.fft.rfft(ink, size)[:, :reach]
    spectrum = np.abs(np.fft.fft(rows, size, 0)[np.arange(-reach, reach)])
    down, across = np.ogrid[-reach:reach, :reach]
    rate = np.hypot(down, across)
    power = spectrum * (rate > 5 * size / max(ink.shape))
    row, column = np.unravel_index(power.argmax(), power.shape)
    peak, wave = power[row, column], np.array([column, row - reach])
    if peak <= STANDS_OUT * np.median(power[np.abs(rate - rate[row, column]) < 2]) + 1:
        return None
    # Thin marks make a row of nearly equal peaks, of which the first is their spacing.
    harmonic = max(
        order
        for order in range(1, 6)
        if power[reach + round(wave[1] / order), round(wave[0] / order)] >= 0.6 * peak
    )
    return np.asarray(wave * harmonic * size / (wave @ wave))
