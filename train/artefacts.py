"""What gets between a lesion and a camera, drawn on a training image."""

from typing import Any

import cv2
import numpy as np

from dermtriage.runtime.prepare.preprocess import compress
from dermtriage.runtime.types import Pixels
from dermtriage.train.recipe import Augmentation


def add_artefacts(image: Pixels, settings: Augmentation, rng: np.random.Generator) -> Pixels:
    """Drawn before the view is cut, so that they are turned and scaled just as real ones are."""
    for artefact in (_hair, _ink, _bubbles, _ruler, _lens_ring, _blur, _jpeg):
        chance = max(settings.artefacts, settings.ring * (artefact is _lens_ring))
        if rng.random() < chance:
            image = artefact(image, rng)
    return image


def _hair(image: Pixels, rng: np.random.Generator) -> Pixels:
    drawn, along = image.copy(), np.linspace(0, 1, 16)[:, None]
    for _ in range(rng.integers(1, 20)):
        start, bend, end = rng.uniform(-0.2, 1.2, (3, 2)) * len(image)
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end
        shade = (np.array([1.0, 0.75, 0.6]) * rng.uniform(15, 110)).tolist()
        cv2.polylines(drawn, [curve.astype(np.int32)], False, shade, 1, cv2.LINE_AA)
    return _blend(image, drawn, rng.uniform(0.4, 0.9))


def _ink(image: Pixels, rng: np.random.Generator) -> Pixels:
    drawn, size = image.copy(), len(image)
    violet = rng.uniform((50, 20, 100), (120, 70, 180)).tolist()
    for angle in rng.uniform(0, 2 * np.pi, rng.integers(1, 5)):
        centre = size * (0.5 + rng.uniform(0.33, 0.55) * np.array([np.cos(angle), np.sin(angle)]))
        axes = size * rng.uniform(0.02, (0.12, 0.05))
        box = (tuple(centre), tuple(2 * axes), rng.uniform(0, 180))
        cv2.ellipse(drawn, box, violet, -1, cv2.LINE_AA)
    return _blend(image, drawn, rng.uniform(0.4, 0.9))


def _bubbles(image: Pixels, rng: np.random.Generator) -> Pixels:
    drawn = image.copy()
    for _ in range(rng.integers(2, 20)):
        x, y, radius = (len(image) * rng.uniform(0.005, (1, 1, 0.04))).astype(int).tolist()
        cv2.circle(drawn, (x, y), radius, (255, 255, 255), 1, cv2.LINE_AA)
    return _blend(image, drawn, rng.uniform(0.3, 0.8))


def _ruler(image: Pixels, rng: np.random.Generator) -> Pixels:
    drawn, size = image.copy(), len(image)
    top, left, right, gap = size * rng.uniform((0.7, 0, 0.6, 0.015), (0.92, 0.4, 1, 0.07))
    shade = [rng.choice([20.0, 20.0, 245.0])] * 3
    for index, x in enumerate(np.arange(left, right, gap).astype(int).tolist()):
        bottom = top + size * (0.04 if index % 5 else 0.08)
        cv2.line(drawn, (x, int(top)), (x, int(bottom)), shade, 1, cv2.LINE_AA)
    return _blend(image, drawn, rng.uniform(0.4, 0.9))


def _lens_ring(image: Pixels, rng: np.random.Generator) -> Pixels:
    axis = np.linspace(-1, 1, len(image), dtype=np.float32)
    radius = np.hypot(axis, axis[:, None] * rng.uniform(0.75, 1))
    edge = np.exp(rng.uniform(np.log(0.02), np.log(0.5)))
    light: Any = np.clip((rng.uniform(0.92, 1.3) + edge / 2 - radius) / edge, 0.02, 1)
    return np.asarray(image * light[..., None], np.uint8)


def _blur(image: Pixels, rng: np.random.Generator) -> Pixels:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.3)), np.uint8)


def _jpeg(image: Pixels, rng: np.random.Generator) -> Pixels:
    return compress(image, int(rng.integers(30, 95)))


def _blend(image: Pixels, drawn: Pixels, opacity: float) -> Pixels:
    return np.asarray(cv2.addWeighted(image, 1 - opacity, drawn, opacity, 0), np.uint8)
