"""The Bayesian networks, by name."""

from dermtriage.runtime.errors import InputError
from dermtriage.train.networks.base import BayesianNetwork
from dermtriage.train.networks.densenet import DenseNet121, DenseNet169
from dermtriage.train.networks.efficientnet import EfficientNetB0
from dermtriage.train.networks.resnet import ResNet16, ResNet50
from dermtriage.train.networks.teachers import (
    ConvNeXtBase,
    ConvNeXtTiny,
    DinoV2Base,
    DinoV2Small,
    Teacher,
)
from dermtriage.train.networks.vgg import VGG16

__all__ = ["ARCHITECTURES", "BayesianNetwork", "build_network", "dropout_rates"]

ARCHITECTURES: dict[str, type[DenseNet169 | ResNet50 | VGG16 | EfficientNetB0 | Teacher]] = {
    "densenet169": DenseNet169,
    "densenet121": DenseNet121,
    "resnet50": ResNet50,
    "resnet16": ResNet16,
    "vgg16": VGG16,
    "efficientnet_b0": EfficientNetB0,
    "convnext_tiny": ConvNeXtTiny,
    "convnext_base": ConvNeXtBase,
    "dinov2_small": DinoV2Small,
    "dinov2_base": DinoV2Base,
}


def dropout_rates(architecture: str, placement: str, rate: float) -> dict[str, float]:
    """The rate at each site of a preset placement."""
    if architecture not in ARCHITECTURES:
        raise InputError(f"architecture {architecture!r} is not one of {', '.join(ARCHITECTURES)}")
    placements = ARCHITECTURES[architecture].placements
    if placement not in placements:
        raise InputError(f"placement {placement!r} is not one of {', '.join(placements)}")
    if not 0 <= rate < 1:
        raise InputError(f"a dropout rate is at least 0 and under 1, not {rate}")
    return dict.fromkeys(placements[placement], rate)


def build_network(
    architecture: str, classes: int, placement: str, rate: float, pretrained: bool = False
) -> BayesianNetwork:
    rates = dropout_rates(architecture, placement, rate)
    return ARCHITECTURES[architecture](classes, rates, pretrained)
