"""DINOv2-small (Oquab et al., 2023): a vision transformer that teaches, and is not exported."""

from collections.abc import Mapping
from typing import Any, ClassVar

import timm
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import Tensor, nn
from torch.nn import functional

from dermtriage.train.networks.base import BayesianNetwork, Masks, normalize

SIDE, PATCH = 224, 14
GRID = SIDE // PATCH
#: A training view keeps this many of its 256 patches, which is three times cheaper. Outside
#: training, a few fixed draws are averaged.
KEPT, DRAWS = 80, 3
#: The spread of the kept patches round the centre, in frame widths.
SPREAD = 0.3
#: The published weights' names, and timm's.
NAMES = {
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "embeddings.": "",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "attention.attention": "attn",
    "layer_scale": "ls",
    "lambda1": "gamma",
    "layernorm": "norm",
}


class DinoV2Small(BayesianNetwork):
    """Its patch embedding and first three blocks keep their starting weights."""

    imagenet = "facebook/dinov2-small"
    placements: ClassVar = {"head": ("hidden",)}

    def __init__(self, classes: int, rates: Mapping[str, float], pretrained: bool = False) -> None:
        super().__init__(384, classes, rates)
        self.encoder: Any = timm.create_model("vit_small_patch14_dinov2", img_size=SIDE)
        if pretrained:
            weights = _renamed(load_file(hf_hub_download(self.imagenet, "model.safetensors")))
            self.encoder.load_state_dict(checkpoint_filter_fn(weights, self.encoder))
        # The head must learn quickly, or its errors wear the pretrained features down.
        self.standardize = nn.BatchNorm1d(384, affine=False)
        nn.init.normal_(self.classifier.weight, std=0.02)
        self.encoder.requires_grad_(False)
        for part in (self.encoder.blocks[3:], self.encoder.norm):
            part.requires_grad_(True)
        for block in self.encoder.blocks:
            block.attn.fused_attn = False  # On a CPU, the fused kernel is the slower one.

    def explain(self, images: Tensor, masks: Masks | None = None) -> tuple[Tensor, Tensor]:
        """Shown every patch at once, it would answer worse than it does from the few it knows."""
        layers = self.encoder
        x = functional.interpolate(normalize(images), (SIDE, SIDE), mode="bicubic")
        patches = layers.patch_embed(x) + layers.pos_embed[:, 1:]
        first = (layers.cls_token + layers.pos_embed[:, :1]).expand(len(x), -1, -1)
        draws = [_draw(len(x))] if self.training else _draw(DRAWS, seed=0)[:, None]
        seen = []
        for kept in draws:
            tokens = patches.take_along_dim(kept.to(x.device)[..., None], 1)
            seen.append(layers.norm(layers.blocks(torch.cat([first, tokens], 1)))[:, 1:])
        features = torch.cat(seen, 1)
        # Each cell of the map is a mean of the kept patches that lie nearest.
        gaps = torch.cdist(_centres(GRID // 2), _centres(GRID)[torch.cat([*draws], 1)])
        cells = (-0.5 * (gaps * GRID) ** 2).softmax(2).to(features) @ features
        logits = self.head(self.standardize(features.mean(1)), masks)
        return logits, cells.mT.unflatten(2, (GRID // 2, -1))


def _centres(side: int) -> Tensor:
    line = (torch.arange(side) + 0.5) / side - 0.5
    return torch.cartesian_prod(line, line)


def _draw(count: int, seed: int | None = None) -> Tensor:
    """(count, KEPT) patches, mostly central ones."""
    chances = (-0.5 * (_centres(GRID).norm(dim=1) / SPREAD) ** 2).softmax(0)
    generator = None if seed is None else torch.Generator().manual_seed(seed)
    return torch.multinomial(chances.expand(count, -1), KEPT, generator=generator)


def _renamed(published: dict[str, Tensor]) -> dict[str, Tensor]:
    weights = {}
    for name, tensor in published.items():
        for theirs, ours in NAMES.items():
            name = name.replace(theirs, ours)
        weights[name] = tensor
    for name in [name for name in weights if ".query." in name]:
        parts = [weights.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        weights[name.replace("query", "qkv")] = torch.cat(parts)
    del weights["mask_token"]
    return weights
