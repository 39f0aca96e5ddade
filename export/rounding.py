"""Rounding kernels to INT8 so that their outputs change least (GPTQ; Frantar et al., 2022).

Weights are rounded one input at a time, and those not yet rounded make up for each error. A
DenseNet's inputs are strongly correlated, so this removes most of the harm.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dermtriage.runtime.metadata import Site
from dermtriage.runtime.types import Floats, Pixels
from dermtriage.train.networks import BayesianNetwork
from dermtriage.train.sampling import torch_masks

#: An activation's top level, and a weight's. A processor without VNNI adds two products in 16 bits,
#: which a weight of eight bits would overflow.
LEVELS, KERNEL_LEVELS = 127, 63
#: Images in a batch, the most patches taken from each, and the ridge on the moments.
BATCH, PATCHES, DAMPING = 8, 64, 0.01


@torch.no_grad()
def input_moments(
    network: BayesianNetwork, sites: Sequence[Site], pixels: Sequence[Pixels]
) -> dict[str, Tensor]:
    """For each ungrouped kernel, by its name, the sum of x x' over the patches that it reads."""
    moments: dict[str, Tensor] = {}
    generator = torch.Generator().manual_seed(0)

    def note(key: str, conv: Any, inputs: tuple[Tensor]) -> None:
        patches = functional.unfold(inputs[0], conv.kernel_size, 1, conv.padding, conv.stride)
        chosen = torch.randperm(patches.shape[2], generator=generator)[:PATCHES]
        rows = patches[..., chosen].transpose(1, 2).flatten(0, 1)
        moments[key] = moments.get(key, 0) + rows.T @ rows

    hooks = [
        module.register_forward_pre_hook(partial(note, f"{name}.weight"))
        for name, module in network.named_modules()
        if isinstance(module, nn.Conv2d) and module.groups == 1
    ]
    for seed, batch in enumerate(torch.tensor(np.stack(pixels)).split(BATCH)):
        network(batch, torch_masks(sites, len(batch), seed))
    for hook in hooks:
        hook.remove()
    return moments


def round_kernel(kernel: Floats, moments: Tensor | None) -> tuple[Floats, Floats]:
    """The kernel's whole levels, and the step of each output channel."""
    steps = np.maximum(np.abs(kernel).max((1, 2, 3)), 1e-12) / KERNEL_LEVELS
    levels = kernel.reshape(len(kernel), -1).T / steps
    if moments is not None:
        ridge = DAMPING * moments.diag().mean() + 1e-9
        damped = moments.double() + ridge * torch.eye(len(moments))
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(damped))
        factor = torch.linalg.cholesky(inverse).float().numpy()
        errors = np.zeros_like(levels)
        for index, row in enumerate(factor):
            wanted = levels[index] - row[:index] @ errors[:index]
            levels[index] = np.rint(wanted).clip(-KERNEL_LEVELS, KERNEL_LEVELS)
            errors[index] = (wanted - levels[index]) / row[index]
    return np.rint(levels).T.reshape(kernel.shape), steps
