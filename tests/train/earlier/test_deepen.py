import numpy as np
import pytest
import torch

from dermtriage.train.checkpoint import load_checkpoint
from dermtriage.train.earlier.deepen import deepen
from dermtriage.train.networks import build_network
from dermtriage.train.recipe import load_recipe
from dermtriage.train.run import Options, train
from tests.toy import toy_image


@pytest.mark.parametrize("training", [False, True])
def test_a_deepened_densenet_gives_the_same_logits(training):
    torch.manual_seed(0)
    source, network = (build_network(name, 3, "late", 0) for name in ("densenet121", "densenet169"))
    for name, value in source.state_dict().items():
        if "norm" in name and value.ndim:
            value += 0.3 * torch.rand_like(value)
    deepen(network, source)
    images = torch.tensor(np.stack([toy_image(name)[::3, ::3] for name in ("MEL", "NV", "BKL")]))
    found, wanted = (each.train(training)(images) for each in (network, source))
    assert wanted.std(0).min() > 1e-3
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)


def test_a_run_starts_from_the_shallower_one_and_takes_up_its_added_layers(spots, tmp_path):
    def run(architecture, *changes):
        changes += (f"network.architecture={architecture}", "stages=[{epochs=0.3,size=32}]")
        recipe = load_recipe(spots[0] / "recipe.toml", changes)
        train(recipe, spots[1], tmp_path / architecture, Options("cpu", "fp32"))
        return load_checkpoint(tmp_path / architecture).weights

    before = run("densenet121")
    after = run(
        "densenet169", f"network.start='{tmp_path / 'densenet121'}'", "network.frozen=['conv0']"
    )
    assert torch.equal(after["encoder.conv0.weight"], before["encoder.conv0.weight"])
    assert after["hidden.weight"][:, -32:].abs().max() > 0
