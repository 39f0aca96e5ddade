"""Training batches. Each depends on the seed and its step alone, so a run resumes exactly."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from dermtriage.train.artefacts import add_artefacts
from dermtriage.train.augment import views
from dermtriage.train.balance import balance, draw_rates
from dermtriage.train.checkpoint import Header
from dermtriage.train.data import Images
from dermtriage.train.recipe import Recipe

__all__ = ["Batches", "Marked", "Step", "draw_rates", "schedule"]


@dataclass(frozen=True)
class Step:
    stage: int
    size: int
    #: The factor on the learning rates.
    rate: float
    validate: bool
    zoom: float = 1.0
    #: The stage's own `sources` and `source_bias`.
    balance: tuple[object, ...] = ()


def schedule(recipe: Recipe, images: int) -> list[Step]:
    epoch = max(1, round(images / recipe.optimizer.batch))
    steps: list[Step] = []
    for index, stage in enumerate(recipe.stages):
        count = max(1, round(stage.epochs * epoch))
        for done, rate in enumerate(np.linspace(*stage.rate, count, endpoint=False).tolist(), 1):
            warmup = min(1, (len(steps) + 1) / (recipe.optimizer.warmup_steps + 1))
            validate = done == count or (recipe.keep == "best" and done % epoch == 0)
            steps.append(
                Step(
                    index,
                    stage.size,
                    rate * warmup,
                    validate,
                    stage.zoom,
                    (stage.sources, stage.source_bias),
                )
            )
    return steps


class Batches(torch.utils.data.Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, images: Images, header: Header) -> None:
        self.images, self.recipe = images, header.recipe
        self.steps = schedule(self.recipe, len(images.labels))
        epoch = len(images.labels) / self.recipe.optimizer.batch
        self._period = max(1, round(self.recipe.repeat * epoch)) if self.recipe.repeat else 2**63
        self._balances = balance(images, header)
        self._shares = [tuple(each.rates.tolist()) for each in self._balances]
        self._possible = images.possible(len(header.classes))

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """uint8 views (batch, size, size, 3), and their labels."""
        labels = torch.from_numpy(self.images.labels[self.chosen(step)])
        return self.views(step, self.marked(step)), labels

    def targets(self, step: int) -> tuple[Tensor, Tensor]:
        """For each view, the classes that it may be, and its camera's offsets on the logits."""
        chosen, offsets = self.chosen(step), self._balances[self.steps[step].stage].offsets
        return torch.from_numpy(self._possible[chosen]), torch.from_numpy(offsets[chosen]).float()

    def name(self, step: int) -> str:
        """The same for all steps that show the same views."""
        stage = self.recipe.stages[self.steps[step].stage]
        return f"{step % self._period}/{stage.size}/{stage.zoom}/{sorted(stage.sources.items())}"

    def seed(self, step: int) -> int:
        """For PyTorch's draws. Its CPU generator keeps 32 bits, so seed and step are hashed."""
        return int(np.random.SeedSequence(self._entropy(3, step)).generate_state(1)[0])

    def chosen(self, step: int) -> list[int]:
        batch, seed = self.recipe.optimizer.batch, self.recipe.seed
        first, shares = step % self._period * batch, self._shares[self.steps[step].stage]
        places = [divmod(first + offset, len(shares)) for offset in range(batch)]
        orders = {epoch: _epoch(shares, seed, epoch) for epoch in dict(places)}
        return [orders[epoch][place] for epoch, place in places]

    def marked(self, step: int) -> Tensor:
        """The step's whole images, with their artefacts: the part that is left to the CPU."""
        rng, settings = np.random.default_rng(self._entropy(1, step)), self.recipe.augmentation
        pixels = (self.images.pixels[index] for index in self.chosen(step))
        return torch.from_numpy(np.stack([add_artefacts(each, settings, rng) for each in pixels]))

    def views(self, step: int, marked: Tensor) -> Tensor:
        """The step's views, on the device that `marked` is on."""
        size, zoom = self.steps[step].size, self.steps[step].zoom
        low, high = self.recipe.augmentation.zoom
        settings = replace(self.recipe.augmentation, zoom=(low * zoom, high * zoom))
        return views(marked, size, settings, np.random.default_rng(self._entropy(2, step)))

    def _entropy(self, purpose: int, step: int) -> list[int]:
        return [self.recipe.seed, purpose, step % self._period]


@dataclass
class Marked(torch.utils.data.Dataset[Tensor]):
    """The part of the batches that a loader's workers make."""

    batches: Batches

    def __getitem__(self, step: int) -> Tensor:
        return self.batches.marked(step)


@lru_cache(2)
def _epoch(shares: tuple[float, ...], seed: int, epoch: int) -> list[int]:
    """Systematic sampling: each image comes its share of times, rounded up or down, shuffled."""
    rng = np.random.default_rng([seed, 0, epoch])
    order = rng.permutation(len(shares))
    bounds = np.cumsum(np.array(shares)[order])[:-1]
    drawn = order[np.searchsorted(bounds, np.arange(len(shares)) + rng.random())]
    return list(rng.permutation(drawn).tolist())
