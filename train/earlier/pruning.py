"""A dense layer with fewer units in its bottleneck. Its inputs and outputs stay as they are."""

from typing import Any

import torch
from torch import nn


@torch.no_grad()
def prune(layer: Any, units: int) -> None:
    """Keep at most `units`: those whose activity varies most, times the weight that reads it."""
    inner, norm, outer = layer.conv1, layer.norm2, layer.conv2
    if units >= inner.out_channels:
        return
    normal = torch.special.ndtri(torch.linspace(0.005, 0.995, 100))
    activity = torch.relu(normal[:, None] * norm.weight + norm.bias)
    strength = activity.std(0) * outer.weight.transpose(0, 1).flatten(1).norm(dim=1)
    kept = strength.topk(units).indices.sort().values
    inner.weight, norm.weight, norm.bias = (
        nn.Parameter(each[kept]) for each in (inner.weight, norm.weight, norm.bias)
    )
    norm.running_mean, norm.running_var = norm.running_mean[kept], norm.running_var[kept]
    outer.weight = nn.Parameter(outer.weight[:, kept])
    inner.out_channels = norm.num_features = outer.in_channels = units
