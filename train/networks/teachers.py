"""Large pretrained networks, to fine-tune as teachers. They are not exported."""

from collections.abc import Mapping
from typing import Any, ClassVar

import timm
from torch import Tensor

from dermtriage.train.networks.base import BayesianNetwork, Masks


class Teacher(BayesianNetwork):
    placements: ClassVar = {"head": ("hidden",)}
    options: ClassVar[dict[str, bool]] = {}

    def __init__(self, classes: int, rates: Mapping[str, float], pretrained: bool = False) -> None:
        encoder = timm.create_model(self.imagenet, pretrained, num_classes=0, **self.options)
        super().__init__(encoder.num_features, classes, rates)
        self.encoder: Any = encoder

    def stages(self, x: Tensor, masks: Masks | None) -> list[Tensor]:
        """The encoder pools for itself, so its one map has one cell."""
        return [self.encoder(x)[..., None, None]]


class ConvNeXtTiny(Teacher):
    imagenet = "convnext_tiny.fb_in22k_ft_in1k"


class ConvNeXtBase(Teacher):
    imagenet = "convnext_base.fb_in22k_ft_in1k"


class DinoV2Base(Teacher):
    imagenet = "vit_base_patch14_dinov2.lvd142m"
    options: ClassVar = {"dynamic_img_size": True, "dynamic_img_pad": True}
