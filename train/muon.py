"""Muon (Jordan et al., 2024): momentum whose update matrix is made orthogonal."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """For convolution kernels: each step moves one by about `lr` times its own size.

    PyTorch's own Muon takes only matrices, and computes in bfloat16 even where that is emulated.
    """

    def __init__(self, params: Iterable[Tensor], lr: float, precision: torch.dtype) -> None:
        super().__init__(params, {"lr": lr, "momentum": 0.9})
        self._precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.mul_(group["momentum"]).add_(kernel.grad)
                update = kernel.grad.add(velocity, alpha=group["momentum"]).flatten(1)
                update = orthogonalize((update / (update.norm() + 1e-20)).to(self._precision))
                size = kernel.norm() / len(kernel) ** 0.5
                kernel.sub_(update.reshape(kernel.shape) * (group["lr"] * size))


def orthogonalize(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that take a unit-norm matrix's singular values over 0.01 to near one."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    for _ in range(4):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, factor, matrix, beta=3.4445)
    return matrix
