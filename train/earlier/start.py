"""The earlier ways to start a network. `train.start` hands over for a recipe that asks for one."""

import torch

from dermtriage.runtime.errors import InputError
from dermtriage.train.batches import Batches
from dermtriage.train.checkpoint import Header
from dermtriage.train.data import Images
from dermtriage.train.earlier.deepen import deepen
from dermtriage.train.earlier.graft import graft
from dermtriage.train.earlier.pruning import prune
from dermtriage.train.networks import ARCHITECTURES, BayesianNetwork
from dermtriage.train.networks.densenet import DenseNet121, DenseNet169
from dermtriage.train.networks.resnet import ResNet16

#: How many training views a graft is fitted on.
GRAFT_IMAGES = 512


def grow(network: BayesianNetwork, source: BayesianNetwork, header: Header, images: Images) -> bool:
    """Start a DenseNet-169 from a smaller network. Returns whether there is a way to."""
    if type(network) is DenseNet169 and type(source) is DenseNet121:
        deepen(network, source)
    elif type(network) is DenseNet169 and type(source) is ResNet16:
        batches, size = Batches(images, header), header.recipe.optimizer.batch
        steps = range(min(len(batches.steps), -(-GRAFT_IMAGES // size)))
        graft(network, source, torch.cat([batches[step][0] for step in steps]))
    else:
        return False
    return True


def narrow(network: BayesianNetwork, units: int) -> None:
    """Prune the bottlenecks of a DenseNet's last block."""
    if not isinstance(network, DenseNet169):
        kind = next(name for name, each in ARCHITECTURES.items() if type(network) is each)
        raise InputError(f"network.bottleneck is for a DenseNet, not a {kind}")
    for layer in network.encoder.denseblock4.values():
        prune(layer, units)
