import numpy as np
import pytest
import torch

from dermtriage.export.pipeline import export_model
from dermtriage.runtime import InputError
from dermtriage.train.checkpoint import load_checkpoint
from dermtriage.train.earlier.deepen import deepen
from dermtriage.train.networks import build_network
from dermtriage.train.recipe import load_recipe
from dermtriage.train.restore import restore
from dermtriage.train.run import Options, train
from tests.toy import toy_image


def logits(network):
    images = np.stack([toy_image(name)[::3, ::3] for name in ("MEL", "NV", "BKL")])
    return network.eval()(torch.tensor(images))


def widths(network):
    return {layer.conv1.out_channels for layer in network.encoder.denseblock4.values()}


def run(spots, folder, *changes):
    recipe = load_recipe(spots[0] / "recipe.toml", [*changes, "stages=[{epochs=0.3,size=32}]"])
    train(recipe, spots[1], folder, Options("cpu", "fp32"))
    return load_checkpoint(folder)


@torch.no_grad()
def test_units_that_never_fire_or_are_never_read_go_first():
    torch.manual_seed(0)
    network = build_network("densenet121", 3, "late", 0)
    for layer in network.encoder.denseblock4.values():
        layer.norm2.running_mean.normal_(0, 0.1)
        layer.norm2.bias[0::4] = -1e4
        layer.conv2.weight[:, 1::4] = 0
    wanted = logits(network)
    network.prune(64)
    assert widths(network) == {64}
    torch.testing.assert_close(logits(network), wanted, rtol=1e-4, atol=1e-4)
    network.prune(32)
    assert not torch.allclose(logits(network), wanted, rtol=1e-3, atol=1e-3)


def test_a_pruned_network_deepens():
    source, network = (build_network(name, 3, "late", 0) for name in ("densenet121", "densenet169"))
    source.prune(16)
    deepen(network, source)
    torch.testing.assert_close(logits(network), logits(source), rtol=1e-4, atol=1e-4)


def test_a_pruned_run_exports_and_a_run_that_starts_from_it_stays_pruned(spots, tmp_path):
    kind = "network.architecture=densenet121"
    pruned = run(spots, tmp_path / "a", kind, "network.bottleneck=16")
    assert widths(restore(export_model(pruned, spots[1], passes=2, images=8)).network()) == {16}
    later = run(spots, tmp_path / "b", kind, f"network.start='{tmp_path / 'a'}'")
    assert widths(later.network()) == {16}


def test_only_a_densenet_is_pruned(spots, tmp_path):
    with pytest.raises(InputError, match="for a DenseNet, not a resnet16"):
        run(spots, tmp_path, "network.architecture=resnet16", "network.bottleneck=16")
