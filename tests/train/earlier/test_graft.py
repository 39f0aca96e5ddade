import cv2
import numpy as np
import torch

from dermtriage.train.checkpoint import load_checkpoint
from dermtriage.train.earlier import graft
from dermtriage.train.networks import build_network
from dermtriage.train.recipe import load_recipe
from dermtriage.train.run import Options, train
from tests.toy import toy_image


def test_a_grafted_densenet_answers_new_pictures_as_its_donor_does(
    spots, tmp_path, monkeypatch, tiny_convolutions
):
    monkeypatch.setattr(graft, "SAMPLES", 1000)
    folder, examples = spots
    recipe = load_recipe(folder / "recipe.toml", ["stages=[{epochs=30,size=32,rate=[1,0]}]"])
    train(recipe, examples, tmp_path, Options("cpu", "fp32"))
    donor, network = load_checkpoint(tmp_path).network(), build_network("densenet169", 3, "late", 0)
    donor.encoder.conv1.weight.data[0], donor.encoder.bn1.bias.data[0] = 0, -1  # A dead channel.
    drawn = (toy_image(name, seed) for seed, name in enumerate(("MEL", "NV", "BKL") * 140))
    small = [cv2.resize(each, (32, 32), interpolation=cv2.INTER_AREA) for each in drawn]
    images = torch.tensor(np.stack(small))
    donor.classifier.bias.data -= donor(images[:30]).mean(0).detach()  # Which tips its answers.
    graft.graft(network, donor, images[:390])
    assert max(each.abs().max() for each in network.parameters()) < np.finfo(np.float16).max
    wanted, found = donor(images[390:]), network(images[390:])
    assert len(wanted.argmax(1).unique()) > 1
    assert (found - wanted).square().mean() < 0.1 * wanted.var(0).mean()
