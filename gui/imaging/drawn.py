"""Made-up lesions, from noise and geometry. They show no person's skin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from dermtriage.gui.imaging.outline import Point
from dermtriage.runtime.types import Floats, Pixels

WIDTH, HEIGHT = 800, 600
#: How wide a drawn picture is, in millimetres.
FIELD_MM = 16.0
_CANVAS = 1100


@dataclass(frozen=True)
class Mole:
    seed: int
    #: Its longest diameter, roughly.
    millimetres: float = 6.0
    #: From 0, an even mole, to 1, one that is ragged, blotched and veiled.
    disorder: float = 0.0
    skin: tuple[int, int, int] = (232, 172, 168)


def draw(mole: Mole, turn: float = 0, shift: tuple[float, float] = (0, 0)) -> Pixels:
    """As a scope sees it that is turned by degrees and shifted by pixels. The seed is the skin."""
    noise, disorder = partial(_noise, np.random.default_rng(mole.seed)), mole.disorder
    y, x = (np.indices((_CANVAS, _CANVAS), np.float32) - _CANVAS / 2) / (
        mole.millimetres / FIELD_MM * WIDTH / 2
    )
    ragged = (0.035 + 0.09 * disorder) * noise(32) + (0.015 + 0.03 * disorder) * noise(7)
    radius = np.hypot(x, y * (1.12 + 0.04 * (mole.seed % 5))) + ragged
    body = 1 / (1 + np.exp(((radius - 1) * (11 + 9 * disorder)).clip(-30, 30)))
    network = np.exp(-2 * (noise(2.6) - 0.6 * noise(5.5)) ** 2)
    blotches = (0.07 + 0.3 * disorder) * noise(22) + 0.45 * np.exp(-3 * radius**2)
    side = np.exp(-5 * ((x - 0.35) ** 2 + (y + 0.2) ** 2))
    dots = disorder * (noise(3) - 1.7).clip(0, 0.6) * 2
    pigment = body * (0.62 + (0.3 + 0.25 * disorder) * network + blotches + dots).clip(0.15)
    veil = disorder * body * side * (1 + 0.3 * noise(12))
    blood = 0.018 * noise(20) + 0.014 * noise(3) + 0.1 * disorder * body
    freckles = 0.5 * (noise(5) - 2.6).clip(0, 0.5)
    absorbed = (
        (pigment + freckles)[..., None] * (0.5, 0.72, 1.0)
        + blood[..., None] * (0.2, 1.0, 0.8)
        + veil[..., None] * (0.3, -0.12, -0.55)
    )
    skin = mole.skin * np.exp(-absorbed) * (1 + 0.008 * noise(1))[..., None]
    matrix = cv2.getRotationMatrix2D((_CANVAS / 2, _CANVAS / 2), -turn, 1)
    matrix[:, 2] += np.add(shift, ((WIDTH - _CANVAS) / 2, (HEIGHT - _CANVAS) / 2))
    seen = cv2.warpAffine(skin.clip(0, 255).astype(np.uint8), matrix, (WIDTH, HEIGHT))
    return np.asarray(seen, np.uint8)


def overview(edge: Sequence[Point], spots: Sequence[Point]) -> Pixels:
    """A shaded body within an edge, with freckles and a mole at each spot. All are in pixels."""
    rng, inside = np.random.default_rng(0), np.zeros((HEIGHT, WIDTH), np.uint8)
    cv2.fillPoly(inside, [np.array(edge, np.int32)], (255,))
    cover = ((cv2.GaussianBlur(inside, (0, 0), 6) - 127.0) / 20).clip(0, 1)[..., None]
    depth = cv2.distanceTransform((cover > 0).astype(np.uint8), cv2.DIST_L2, 5)
    shade = 1 - 0.3 * np.exp(-np.asarray(cv2.GaussianBlur(depth, (0, 0), 5)) / 30)
    marks = np.zeros_like(inside)
    for x, y in rng.integers(0, (WIDTH, HEIGHT), (260, 2)).tolist():
        cv2.circle(marks, (x, y), int(rng.integers(1, 3)), (70,), -1)
    for x, y in spots:
        cv2.circle(marks, (round(x), round(y)), 6, (255,), -1)
    pigment = np.asarray(cv2.GaussianBlur(marks, (0, 0), 1.2))[..., None] / 255
    skin = (232, 184, 166) * shade[..., None] * np.exp(-pigment * (0.7, 1.0, 1.3))
    return np.asarray(cover * skin + (1 - cover) * (52, 74, 96), np.uint8)


def _noise(rng: np.random.Generator, scale: float) -> Floats:
    """Of unit spread, with features about `scale` pixels across."""
    side = round(_CANVAS / max(1, scale / 1.5))
    coarse = cv2.GaussianBlur(
        rng.standard_normal((side, side), np.float32), (0, 0), min(scale, 1.5)
    )
    smooth = cv2.resize(coarse, (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC)
    return np.asarray(smooth / smooth.std())
