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

from dermtriage.train.networks.base import BayesianNetwork, Masks

SIDE, PATCH = 224, 14
GRID = SIDE // PATCH
#: How many of the 256 patches a training view keeps: it is then three times cheaper.
KEPT = 80
#: A patch counts less the further it lies from the centre, with this spread in frame widths.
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
    focus: Tensor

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
        line = (-(((torch.arange(GRID) + 0.5) / GRID - 0.5) ** 2) / (2 * SPREAD**2)).softmax(0)
        self.register_buffer("focus", line.outer(line).flatten(), persistent=False)

    def stages(self, x: Tensor, masks: Masks | None) -> list[Tensor]:
        """One map, of the patches. While training it is a single row, of those that were kept."""
        layers = self.encoder
        x = functional.interpolate(x, (SIDE, SIDE), mode="bicubic")
        patches = layers.patch_embed(x) + layers.pos_embed[:, 1:]
        if self.training:
            kept = torch.multinomial(self.focus.expand(len(x), -1), KEPT)
            patches = patches.take_along_dim(kept[..., None], 1)
        first = (layers.cls_token + layers.pos_embed[:, :1]).expand(len(x), -1, -1)
        patches = layers.norm(layers.blocks(torch.cat([first, patches], 1)))[:, 1:]
        return [patches.mT.unflatten(2, (1 if self.training else GRID, -1))]

    def pool(self, features: Tensor) -> Tensor:
        pooled = super().pool(features) if self.training else features.flatten(2) @ self.focus
        standard: Tensor = self.standardize(pooled)
        return standard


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
