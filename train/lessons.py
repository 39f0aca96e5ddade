"""A teacher's answers for the whole training images, stored once and moved with each view.

A slow teacher then costs one pass in all. Its feature map is stored too, since that says far more
about an image than its answer does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from dermtriage.runtime.files import write_atomically
from dermtriage.runtime.types import Floats, Pixels

#: The side of a stored map.
SIDE = 8


@dataclass(frozen=True)
class Lessons:
    #: (N, classes)
    logits: Tensor
    #: (N, width, SIDE, SIDE), each channel standardised.
    maps: Tensor

    def moved(self, chosen: Sequence[int], frames: Sequence[Floats], side: int) -> list[Tensor]:
        """The chosen images' logits, and their maps as seen through each view's frame."""
        maps = self.maps[list(chosen)].float()
        shape = [*maps.shape[:2], side, side]
        grid = functional.affine_grid(torch.tensor(np.stack(frames)), shape, align_corners=False)
        seen = functional.grid_sample(maps, grid, padding_mode="reflection", align_corners=False)
        return [self.logits[list(chosen)], seen]


def take_lessons(
    teach: Callable[[Tensor], tuple[Tensor, Tensor]], pixels: Sequence[Pixels], path: Path
) -> Lessons:
    """`teach` gives a batch's logits and last map. The result is kept in `path`, for resuming."""
    if not path.exists():
        logits, maps = [], []
        for start in tqdm(range(0, len(pixels), 8), "teaching", leave=False, disable=None):
            answer, features = teach(torch.tensor(np.stack(pixels[start : start + 8])))
            logits.append(answer.cpu())
            maps.append(functional.adaptive_avg_pool2d(features, SIDE).cpu())
        stored = {"logits": torch.cat(logits), "maps": _standardize(torch.cat(maps)).half()}
        write_atomically(path, safetensors.torch.save(stored))
    return Lessons(**safetensors.torch.load_file(path))


def _standardize(maps: Tensor) -> Tensor:
    """Each cell loses its own mean: what tells only of the position would not move with a view."""
    maps -= maps.mean(0)
    return maps.div_(maps.std((0, 2, 3), keepdim=True) + 1e-6).contiguous()
