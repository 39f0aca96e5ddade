"""Random views of a training image: the paper's changes, and those of other clinics' cameras."""

import cv2
import numpy as np

from dermtriage.runtime.types import Pixels
from dermtriage.train.recipe import Augmentation


def augment(image: Pixels, size: int, settings: Augmentation, rng: np.random.Generator) -> Pixels:
    """A random `size` x `size` view of a square RGB image."""
    image = _colour(_geometry(image, size, settings, rng), settings, rng)
    for artefact in (_hair, _ink, _lens_ring, _blur, _jpeg):
        if rng.random() < settings.artefacts:
            image = artefact(image, rng)
    return image


def compress(image: Pixels, quality: int) -> Pixels:
    """The image as a JPEG file would keep it."""
    _, encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), np.uint8)


def _geometry(image: Pixels, size: int, settings: Augmentation, rng: np.random.Generator) -> Pixels:
    # Scale by area averaging first, as serving does: a warp alone would alias.
    side = round(size * np.exp(rng.uniform(*np.log(settings.zoom))))
    interpolation = cv2.INTER_AREA if side < len(image) else cv2.INTER_CUBIC
    scaled = cv2.resize(image, (side, side), interpolation=interpolation)
    angle = 90 * rng.integers(4) + rng.uniform(-45, 45) * (rng.random() < 0.5)
    matrix = cv2.getRotationMatrix2D((side / 2, side / 2), float(angle), 1)
    matrix[:, 2] += (size - side) / 2 + rng.uniform(-1, 1, 2) * settings.shift * size
    flags = cv2.INTER_CUBIC if angle % 90 else cv2.INTER_NEAREST
    view = cv2.warpAffine(scaled, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REFLECT)
    return np.ascontiguousarray(view[:, ::-1] if rng.random() < 0.5 else view, np.uint8)


def _colour(image: Pixels, settings: Augmentation, rng: np.random.Generator) -> Pixels:
    def factor(amount: float, count: int = 1) -> np.ndarray:
        return np.exp(rng.triangular(-1, 0, 1, count) * amount)

    saturation, contrast = factor(settings.saturation), factor(settings.contrast)
    gains = factor(settings.brightness) * factor(settings.white_balance, 3)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    offset = (1 - contrast) * np.array(cv2.mean(image)[:3])
    matrix = gains[:, None] * np.column_stack([contrast * mix, offset])
    return np.asarray(cv2.transform(image, matrix), np.uint8)


def _hair(image: Pixels, rng: np.random.Generator) -> Pixels:
    drawn, along = image.copy(), np.linspace(0, 1, 16)[:, None]
    for _ in range(rng.integers(1, 10)):
        start, bend, end = rng.uniform(-0.2, 1.2, (3, 2)) * len(image)
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end
        shade = (np.array([1.0, 0.75, 0.6]) * rng.uniform(15, 110)).tolist()
        cv2.polylines(drawn, [curve.astype(np.int32)], False, shade, 1, cv2.LINE_AA)
    return _blend(image, drawn, rng.uniform(0.4, 0.9))


def _ink(image: Pixels, rng: np.random.Generator) -> Pixels:
    drawn, size = image.copy(), len(image)
    violet = rng.uniform((50, 20, 100), (120, 70, 180)).tolist()
    for angle in rng.uniform(0, 2 * np.pi, rng.integers(1, 5)):
        centre = size * (0.5 + rng.uniform(0.38, 0.55) * np.array([np.cos(angle), np.sin(angle)]))
        axes = size * rng.uniform(0.02, (0.12, 0.05))
        box = (tuple(centre), tuple(2 * axes), rng.uniform(0, 180))
        cv2.ellipse(drawn, box, violet, -1, cv2.LINE_AA)
    return _blend(image, drawn, rng.uniform(0.4, 0.9))


def _lens_ring(image: Pixels, rng: np.random.Generator) -> Pixels:
    y, x = np.meshgrid(*[np.linspace(-1, 1, len(image))] * 2, indexing="ij")
    radius = np.hypot(x, y * rng.uniform(0.75, 1))
    light = np.clip((rng.uniform(1.0, 1.3) - radius) / rng.uniform(0.02, 0.25), 0, 1)
    return np.asarray(image * light[..., None], np.uint8)


def _blur(image: Pixels, rng: np.random.Generator) -> Pixels:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.9)), np.uint8)


def _jpeg(image: Pixels, rng: np.random.Generator) -> Pixels:
    return compress(image, int(rng.integers(50, 95)))


def _blend(image: Pixels, drawn: Pixels, opacity: float) -> Pixels:
    return np.asarray(cv2.addWeighted(image, 1 - opacity, drawn, opacity, 0), np.uint8)
