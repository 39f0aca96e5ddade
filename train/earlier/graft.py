"""Start a DenseNet-169 from a trained small ResNet, where no pretrained DenseNet can be had.

Each 3x3 convolution of the donor is rebuilt by a run of dense layers, 32 channels each, and every
weight comes from a least-squares fit on a few hundred training images: no gradient step is taken.
A dense layer's 1x1 convolution keeps the directions of its input that the donor's kernel reads,
shifted so that the ReLU after it passes them; its 3x3 convolution is then fitted to the donor's
output. Each fit starts from what the DenseNet has really computed, so errors do not pile up.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from dermtriage.train.networks.base import normalize
from dermtriage.train.networks.densenet import DenseNet169
from dermtriage.train.networks.resnet import ResNet16

GROWTH, BOTTLENECK = 32, 128
SAMPLES = 24_000  # pixels in each least-squares fit
NOISE = 0.05  # in standard deviations of a layer's input
SHIFT = 2.0  # standard deviations by which a signal is lifted clear of a ReLU


@dataclass
class Step:
    """One donor convolution: `output = kernel * source + skip`, before its ReLU."""

    source: Tensor
    kernel: Tensor
    skip: Tensor | None
    output: Tensor


@torch.no_grad()
def graft(network: DenseNet169, source: ResNet16, images: Tensor) -> None:
    """Set every weight from the donor's activations on uint8 `images` (N, H, W, 3)."""
    donor = source.eval().encoder
    layers = network.eval().encoder
    layers.conv0.weight.copy_(donor.conv1.weight)
    stem = layers.conv0(normalize(images))
    output = donor.bn1(stem)
    # A dead channel has no spread, and its offset must still fit FP16.
    _set_norm(layers.norm0, stem, (_mean(output) / _std(output)).clamp(-16, 16))
    layers.norm0.weight.mul_(donor.bn1.weight.sign())
    x, stream = layers.pool0(layers.norm0(stem)), donor.maxpool(output.relu())
    del stem, output
    offsets = _mean(x) / _std(x)
    for index in (1, 2, 3, 4):
        steps = list(_steps(getattr(donor, f"layer{index}"), stream))
        stream = steps[-1].output.relu()
        x, offsets = _fit_block(getattr(layers, f"denseblock{index}"), x, offsets, steps)
        if index < 4:
            x = _fit_transition(getattr(layers, f"transition{index}"), x, offsets, stream)
            offsets = torch.full((x.shape[1],), SHIFT)
    _set_norm(layers.norm5, x, offsets.clamp(max=0.5))
    _fit_head(network, source, layers.norm5(x), stream)


def _fit_head(network: DenseNet169, source: ResNet16, x: Tensor, stream: Tensor) -> None:
    """The hidden layer is linear in the pooled map, so it can be fitted cell by cell."""
    cells, wanted = _rows(x), source.hidden(_rows(stream))
    # Pooled maps count too: they are what the head really reads.
    pooled = len(cells) / len(x)
    rows = torch.cat([cells - cells.mean(0), (x.mean((2, 3)) - cells.mean(0)) * pooled**0.5])
    whole = source.hidden(stream.mean((2, 3))) - wanted.mean(0)
    weights = _regress(rows, torch.cat([wanted - wanted.mean(0), whole * pooled**0.5]))
    network.hidden.weight.copy_(weights.T)
    network.hidden.bias.copy_(wanted.mean(0) - cells.mean(0) @ weights)
    network.classifier.load_state_dict(source.classifier.state_dict())


def _steps(stage: Any, x: Tensor) -> Iterator[Step]:
    for block in stage:
        inner = block.bn1(block.conv1(x))
        yield Step(x, _kernel(block.conv1, block.bn1), None, inner)
        skip = block.downsample(x) if block.downsample else x
        output = block.bn2(block.conv2(inner.relu())) + skip
        yield Step(inner.relu(), _kernel(block.conv2, block.bn2), skip, output)
        x = output.relu()


def _kernel(conv: Any, norm: Any) -> Tensor:
    scale: Tensor = norm.weight / (norm.running_var + norm.eps).sqrt()
    return scale[:, None, None, None] * torch.as_tensor(conv.weight)


def _fit_block(block: Any, x: Tensor, offsets: Tensor, steps: list[Step]) -> tuple[Tensor, Tensor]:
    """Fit a block's layers to as many of the donor's steps as it has room for."""
    layers = list(block.values())
    for step in steps:
        count = len(step.kernel) // GROWTH
        group, layers = layers[:count], layers[count:]
        if not group:
            break
        _set_norm(group[0].norm1, x, offsets)
        active = group[0].norm1(x)
        rows = _rows(active)
        source = functional.adaptive_avg_pool2d(step.source, (x.shape[2], x.shape[3]))
        taps = torch.einsum("oihw,ci->ohwc", step.kernel, _regress(rows, _rows(source)))
        if step.skip is not None:
            taps[:, 1, 1] += _regress(rows, _rows(step.skip)).T
        taps /= _std(step.output)[:, None, None, None]
        covariance = rows.T.cov()
        # A fit through noise cannot lean on faint directions that bf16 or INT8 would round away.
        noisy = active + NOISE * torch.randn(active.shape)
        grown = [x]
        for layer, part, target in zip(
            group, taps.split(GROWTH), step.output.split(GROWTH, 1), strict=True
        ):
            # Channels that this group adds are read with zero weight, for training to take up.
            _set_norm(layer.norm1, torch.cat(grown, 1), offsets)
            _set_conv(layer.conv1, _directions(part.flatten(0, 2), covariance, BOTTLENECK))
            grown.append(_fit_layer(layer, active, noisy, target))
            offsets = torch.cat([offsets, (_mean(target) / _std(target)).clamp(-1.5, SHIFT)])
        x = torch.cat(grown, 1)
    return x, offsets


def _fit_layer(layer: Any, active: Tensor, noisy: Tensor, target: Tensor) -> Tensor:
    kernel = layer.conv1.weight[:, : active.shape[1]]
    inner = functional.conv2d(active, kernel)
    _set_norm(layer.norm2, inner, torch.full((BOTTLENECK,), SHIFT))
    # One constant channel shows where the zero padding is, so the fit can cancel the shift there.
    layer.norm2.weight[-1] = 0.05
    padded = functional.pad(layer.norm2(functional.conv2d(noisy, kernel)), (1, 1, 1, 1))
    patches = padded.unfold(2, 3, 1).unfold(3, 3, 1)
    _set_conv(layer.conv2, _regress(_rows(patches), _rows(target)).T)
    output: Tensor = layer.conv2(layer.norm2(inner))
    return output


def _fit_transition(transition: Any, x: Tensor, offsets: Tensor, stream: Tensor) -> Tensor:
    _set_norm(transition.norm, x, offsets)
    pooled = functional.avg_pool2d(transition.norm(x), 2)
    rows = _rows(pooled)
    wanted = _regress(rows, _rows(functional.avg_pool2d(stream, 2))).T
    _set_conv(transition.conv, _directions(wanted, rows.T.cov(), transition.conv.out_channels))
    output: Tensor = transition.conv(pooled)
    return output


def _directions(wanted: Tensor, covariance: Tensor, count: int) -> Tensor:
    """`count` projections of the input that keep the most variance of the `wanted` ones."""
    spare = torch.randn(count, wanted.shape[1]) * wanted.std() * 0.02
    wanted = torch.cat([wanted, spare])
    _, vectors = torch.linalg.eigh((wanted @ covariance @ wanted.T).double())
    principal: Tensor = vectors.flip(1)[:, :count].T.float() @ wanted
    return principal


def _rows(x: Tensor) -> Tensor:
    """A fixed sample of the pixels of (N, C, H, W, ...), one row each."""
    images, _, height, width = x.shape[:4]
    generator = torch.Generator().manual_seed(0)
    chosen = torch.randperm(images * height * width, generator=generator)[:SAMPLES].sort().values
    image, row, column = torch.unravel_index(chosen, (images, height, width))
    return x[image, :, row, column].flatten(1)


def _regress(inputs: Tensor, targets: Tensor, ridge: float = 0.03) -> Tensor:
    inputs = inputs - inputs.mean(0)
    gram = (inputs.T @ inputs).double()
    energies = gram.diag()  # On a map of one cell, most taps read only padding.
    gram += ridge * energies[energies > 0].median() * torch.eye(len(gram))
    weights: Tensor = torch.linalg.solve(gram, (inputs.T @ targets).double())
    return weights.float()


def _set_conv(conv: Any, rows: Tensor) -> None:
    """Rows get unit length: a BatchNorm follows each, and one learning rate then suits them all."""
    rows = functional.pad(rows, (0, conv.weight[0].numel() - rows.shape[1]))
    conv.weight.copy_(functional.normalize(rows).view(conv.weight.shape))


def _set_norm(norm: Any, x: Tensor, offsets: Tensor) -> None:
    rows = _rows(x)
    norm.running_mean.copy_(rows.mean(0))
    norm.running_var.copy_(rows.var(0))
    norm.weight.fill_(1)
    norm.bias.copy_(offsets)


def _mean(x: Tensor) -> Tensor:
    return _rows(x).mean(0)


def _std(x: Tensor) -> Tensor:
    return _rows(x).std(0) + 1e-6
