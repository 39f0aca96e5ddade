"""Where a run's starting weights and its teacher come from."""

from pathlib import Path

import torch

from dermtriage.runtime.errors import InputError, ModelError
from dermtriage.runtime.model import load_model
from dermtriage.train.batches import Batches
from dermtriage.train.checkpoint import Checkpoint, Header, load_checkpoint
from dermtriage.train.data import Images
from dermtriage.train.deepen import deepen
from dermtriage.train.graft import graft
from dermtriage.train.networks import BayesianNetwork, build_network
from dermtriage.train.networks.densenet import DenseNet121, DenseNet169
from dermtriage.train.networks.resnet import ResNet16
from dermtriage.train.recipe import Recipe
from dermtriage.train.restore import restore

#: How many training views a graft is fitted on.
GRAFT_IMAGES = 512


def load_weights(name: str | Path) -> Checkpoint:
    """`bundled`, a model file, a checkpoint, or a run's folder."""
    if name == "bundled" or Path(name).suffix.lower() == ".onnx":
        return restore(load_model(None if name == "bundled" else name))
    return load_checkpoint(Path(name))


def load_start(recipe: Recipe) -> Checkpoint | None:
    start = recipe.network.start
    return None if start in ("imagenet", "random") else load_weights(start)


def load_teacher(header: Header) -> BayesianNetwork | None:
    if not (name := header.recipe.loss.teacher):
        return None
    teacher = load_weights(name)
    if list(teacher.header.classes) != list(header.classes):
        theirs, ours = (", ".join(each.classes) for each in (teacher.header, header))
        raise InputError(f"the teacher {name} has the classes {theirs}, and this run has {ours}")
    return teacher.network()


def starting_network(header: Header, start: Checkpoint | None, images: Images) -> BayesianNetwork:
    spec = header.recipe.network
    pretrained = spec.start == "imagenet"
    try:
        network = build_network(
            spec.architecture, len(header.classes), spec.placement, spec.rate, pretrained
        )
    except OSError as error:
        raise ModelError(
            f"the ImageNet weights of {spec.architecture} could not be downloaded from Hugging "
            "Face; try again online, or set network.start to `bundled` or `random`"
        ) from error
    if start:
        _take_weights(network, header, start, images)
    if spec.bottleneck:
        if not isinstance(network, DenseNet169):
            raise InputError(f"network.bottleneck is for a DenseNet, not a {spec.architecture}")
        network.prune(spec.bottleneck)
    return network


def _take_weights(
    network: BayesianNetwork, header: Header, start: Checkpoint, images: Images
) -> None:
    spec, source, classifier = header.recipe.network, start.network(), network.classifier
    if list(start.header.classes) != list(header.classes):
        source.classifier = classifier
    if type(source) is type(network):
        network.load_state_dict(source.state_dict())
    elif type(source) is DenseNet121 and type(network) is DenseNet169:
        deepen(network, source)
    elif type(source) is ResNet16 and type(network) is DenseNet169:
        graft(network, source, _views(images, header))
    else:
        kind = start.header.recipe.network.architecture
        raise InputError(f"a {spec.architecture} cannot start from {spec.start}, a {kind}")


def _views(images: Images, header: Header) -> torch.Tensor:
    batches = Batches(images, header)
    steps = range(min(len(batches.steps), -(-GRAFT_IMAGES // header.recipe.optimizer.batch)))
    return torch.cat([batches[step][0] for step in steps])
