"""How often each image is drawn, and the offsets that keep its camera from being a clue.

Where one camera's pictures are mostly melanomas and another's mostly naevi, a network learns the
camera. So the usual labels of a camera are drawn less often, and what imbalance is left is added to
the logits in the loss, where the network gains nothing by learning it. Afterwards it is dropped.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2

from dermtriage.runtime.types import Floats, Pixels
from dermtriage.train.checkpoint import Header
from dermtriage.train.data import Images, source_factors
from dermtriage.train.recipe import Stage

#: The part of a camera's class shares that is the pool's, so that no class is ever ruled out.
POOLED = 0.15


@dataclass(frozen=True)
class Balance:
    #: How often, on average, each image is drawn in an epoch.
    rates: Floats
    #: (images, classes): what the loss adds to each image's logits for its camera.
    offsets: Floats


def draw_rates(header: Header) -> NDArray[np.float64]:
    """How often, on average, an image of each class is drawn in an epoch."""
    loss, counts = header.recipe.loss, np.array(header.counts)
    emphasis = {name.casefold(): factor for name, factor in loss.emphasis.items()}
    rates = np.maximum(counts, 1.0) ** -loss.balance
    rates *= [emphasis.get(name.casefold(), 1.0) for name in header.classes]
    return np.asarray(rates * counts.sum() / (rates @ counts))


def balance(images: Images, header: Header) -> list[Balance]:
    """One for each of the recipe's stages."""
    loss, possible = header.recipe.loss, images.possible(len(header.classes))
    # A label that names no one class is shared among those that it may be.
    parts: Floats = np.where(possible, np.maximum(header.counts, 1.0), 0)
    parts /= parts.sum(1, keepdims=True)
    cameras = find_cameras(images, loss.cameras)
    usual = (_shares(parts, cameras) * possible).sum(1)

    def of(stage: Stage) -> Balance:
        further = source_factors(stage.sources, images.sources)
        within = images.emphasis * further * (1 - loss.source_balance * usual)
        rates, drawn = parts @ draw_rates(header) * within, parts * within[:, None]
        pool = np.maximum(drawn.sum(0) / drawn.sum(), 1e-9)
        ratios = (1 - POOLED) * _shares(drawn, cameras) / pool + POOLED
        bias = loss.source_bias * source_factors(stage.source_bias, images.sources)
        return Balance(rates / rates.mean(), bias[:, None] * np.log(ratios))

    return [of(stage) for stage in header.recipe.stages]


def find_cameras(images: Images, counts: dict[str, int]) -> NDArray[np.intp]:
    """A number for each image's source. The named sources are first split by their looks."""
    sources = np.array(images.sources or [""] * len(images.pixels))
    groups = np.zeros(len(sources), int)
    for source, count in counts.items():
        chosen = np.flatnonzero(sources == source.casefold())
        if len(chosen) > count:
            looks = np.array([_look(images.pixels[index]) for index in chosen])
            groups[chosen] = kmeans2(looks / (looks.std(0) + 1e-6), count, minit="++", seed=0)[1]
    return np.unique(np.char.add(sources, np.char.mod("/%d", groups)), return_inverse=True)[1]


def _shares(parts: Floats, cameras: NDArray[np.intp]) -> Floats:
    """For each image, the share of each class among its camera's."""
    totals = np.zeros((cameras.max() + 1, parts.shape[1]))
    np.add.at(totals, cameras, parts)
    return np.asarray((totals / totals.sum(1, keepdims=True))[cameras])


def _look(image: Pixels) -> list[float]:
    """What tells cameras apart: dark corners, the skin's brightness and tint, and the grain."""
    small = cv2.resize(image, (16, 16), interpolation=cv2.INTER_AREA)
    corners = np.median(small[::15, ::15].max(2))
    red, green, blue = skin = np.percentile(small, 80, (0, 1)) + 8
    grain = np.median(np.abs(cv2.Laplacian(image[..., 1], cv2.CV_16S)[::2, ::2]))
    return [corners / skin.max(), *np.log([green, red / green, blue / green, grain + 1])]
