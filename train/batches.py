"""Training batches. Each depends on the seed and its step alone, so a run resumes exactly."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import Tensor

from dermtriage.train.augment import augment
from dermtriage.train.checkpoint import Header
from dermtriage.train.data import Images
from dermtriage.train.recipe import Recipe


@dataclass(frozen=True)
class Step:
    stage: int
    size: int
    #: The factor on the learning rates.
    rate: float
    validate: bool
    zoom: float = 1.0


def schedule(recipe: Recipe, images: int) -> list[Step]:
    epoch = max(1, round(images / recipe.optimizer.batch))
    steps: list[Step] = []
    for index, stage in enumerate(recipe.stages):
        count = max(1, round(stage.epochs * epoch))
        for done, rate in enumerate(np.linspace(*stage.rate, count, endpoint=False).tolist(), 1):
            warmup = min(1, (len(steps) + 1) / (recipe.optimizer.warmup_steps + 1))
            validate = done == count or (recipe.keep == "best" and done % epoch == 0)
            steps.append(Step(index, stage.size, rate * warmup, validate, stage.zoom))
    return steps


def draw_rates(header: Header) -> NDArray[np.float64]:
    """How often, on average, an image of each class is drawn in an epoch."""
    loss, counts = header.recipe.loss, np.array(header.counts)
    emphasis = {name.casefold(): factor for name, factor in loss.emphasis.items()}
    rates = np.maximum(counts, 1.0) ** -loss.balance
    rates *= [emphasis.get(name.casefold(), 1.0) for name in header.classes]
    return np.asarray(rates * counts.sum() / (rates @ counts))


class Batches(torch.utils.data.Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, images: Images, header: Header) -> None:
        self.images, self.recipe = images, header.recipe
        self.steps = schedule(self.recipe, len(images.labels))
        shares = draw_rates(header)[images.labels] * images.emphasis
        self._shares = tuple((shares / shares.mean()).tolist())

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """uint8 images (batch, size, size, 3), and their labels."""
        batch, seed = self.recipe.optimizer.batch, self.recipe.seed
        places = (divmod(step * batch + offset, len(self._shares)) for offset in range(batch))
        chosen = [_epoch(self._shares, seed, epoch)[place] for epoch, place in places]
        rng = np.random.default_rng([seed, 1, step])
        size, zoom = self.steps[step].size, self.steps[step].zoom
        low, high = self.recipe.augmentation.zoom
        settings = replace(self.recipe.augmentation, zoom=(low * zoom, high * zoom))
        views = [augment(self.images.pixels[index], size, settings, rng) for index in chosen]
        return torch.from_numpy(np.stack(views)), torch.from_numpy(self.images.labels[chosen])


@lru_cache(2)
def _epoch(shares: tuple[float, ...], seed: int, epoch: int) -> list[int]:
    """Systematic sampling: each image comes its share of times, rounded up or down, shuffled."""
    rng = np.random.default_rng([seed, 0, epoch])
    order = rng.permutation(len(shares))
    bounds = np.cumsum(np.array(shares)[order])[:-1]
    drawn = order[np.searchsorted(bounds, np.arange(len(shares)) + rng.random())]
    return list(rng.permutation(drawn).tolist())
