"""Where a run's starting weights and its teacher come from."""

from pathlib import Path

from dermtriage.runtime.errors import InputError, ModelError
from dermtriage.runtime.model import load_model
from dermtriage.train.average import mean_weights
from dermtriage.train.checkpoint import Checkpoint, Header, load_checkpoint
from dermtriage.train.data import Images
from dermtriage.train.earlier import start as earlier
from dermtriage.train.networks import BayesianNetwork
from dermtriage.train.recipe import Recipe
from dermtriage.train.restore import restore


def load_weights(name: str | Path) -> Checkpoint:
    """`bundled`, a model file, a checkpoint, or a run's folder."""
    if name == "bundled" or Path(name).suffix.lower() == ".onnx":
        return restore(load_model(None if name == "bundled" else name))
    return load_checkpoint(Path(name))


def load_start(recipe: Recipe) -> Checkpoint | None:
    start = recipe.network.start
    if isinstance(start, tuple):
        return mean_weights([load_weights(name) for name in start])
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
    try:
        network = header.new_network(pretrained=spec.start == "imagenet")
    except OSError as error:
        raise ModelError(
            f"the pretrained weights of {spec.architecture} could not be downloaded from Hugging "
            "Face; try again online, or set network.start to `bundled` or `random`"
        ) from error
    if start:
        _take_weights(network, header, start, images)
    if spec.bottleneck:
        earlier.narrow(network, spec.bottleneck)
    return network


def _take_weights(
    network: BayesianNetwork, header: Header, start: Checkpoint, images: Images
) -> None:
    spec, source, classifier = header.recipe.network, start.network(), network.classifier
    if list(start.header.classes) != list(header.classes):
        source.classifier = classifier
    if type(source) is type(network):
        network.load_state_dict(source.state_dict())
    elif not earlier.grow(network, source, header, images):
        kind = start.header.recipe.network.architecture
        raise InputError(f"a {spec.architecture} cannot start from {spec.start}, a {kind}")
