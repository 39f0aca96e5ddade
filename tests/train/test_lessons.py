import dataclasses

import numpy as np
import pytest
import torch

from dermtriage.export.pipeline import export_model
from dermtriage.runtime import InputError
from dermtriage.train.augment import framed_view
from dermtriage.train.checkpoint import LAST, load_checkpoint
from dermtriage.train.lessons import Lessons
from dermtriage.train.networks import build_network
from dermtriage.train.recipe import Augmentation, load_recipe
from dermtriage.train.run import Options, kept_metrics, train

PLAIN = Augmentation(zoom=(0.8, 1.3), brightness=0, saturation=0)
LONG = ("stages=[{epochs=80,size=32,rate=[1,0]}]", "optimizer.batch=12")


def run(spots, out, *changes, examples=None):
    recipe = load_recipe(spots[0] / "recipe.toml", changes)
    return train(recipe, examples or spots[1], out, Options("cpu", "fp32"))


@pytest.mark.parametrize("seed", range(12))
def test_a_stored_map_moves_as_its_view_does(seed):
    y, x = np.indices((96, 96))
    image = np.dstack([2 * x, 2 * y, x + y]).astype(np.uint8)
    view, frame = framed_view(image, 64, PLAIN, np.random.default_rng(seed))
    lessons = Lessons(torch.zeros(1, 2), torch.tensor(image).permute(2, 0, 1)[None])
    moved = lessons.moved([0], [frame], 64)[1][0].permute(1, 2, 0).numpy()
    assert np.abs(moved - view).max() < 4


def test_a_pupil_learns_from_stored_lessons_and_not_from_wrong_labels(spots, tmp_path):
    run(spots, tmp_path / "teacher", *LONG)
    examples = spots[1]
    wrong = [
        dataclasses.replace(e, label=examples[index - 4].label) if e.split == "fold1" else e
        for index, e in enumerate(examples)
    ]
    taught = f"loss={{teacher='{tmp_path / 'teacher'}',teacher_weight=1.0,teacher_map_weight=1.0}}"
    header = run(spots, tmp_path / "pupil", *LONG, taught, examples=wrong)
    assert kept_metrics(header)["accuracy"] > 0.9


def test_a_transformer_teaches_a_run_that_resumes_exactly_and_is_itself_not_exported(
    spots, tmp_path
):
    mentor, stage = tmp_path / "mentor", "{epochs=1,size=32}"
    run(spots, mentor, "network.architecture=dinov2_small", "stages=[{epochs=0.5,size=32}]")
    with pytest.raises(InputError, match="dinov2_small cannot be exported"):
        export_model(load_checkpoint(mentor), spots[1])
    taught = f"loss={{teacher='{mentor}',teacher_map_weight=1.0}}"
    for name, stages in (("a", 1), ("a", 2), ("b", 2)):
        run(spots, tmp_path / name, taught, f"stages=[{','.join([stage] * stages)}]")
    resumed, whole = (load_checkpoint(tmp_path / name / LAST) for name in "ab")
    assert whole.optimizer["bridge"].shape == (384, 512)
    assert whole.optimizer["bridge"].abs().max() > 0
    assert all(torch.equal(resumed.weights[key], whole.weights[key]) for key in whole.weights)


@torch.no_grad()
def test_the_transformers_map_is_repeatable_and_changes_where_the_picture_does():
    torch.manual_seed(0)
    network = build_network("dinov2_small", 3, "head", 0.1).eval()
    images = torch.full((2, 224, 224, 3), 128, dtype=torch.uint8)
    images[1, 56:84, 140:168] = 0
    maps = network.explain(images)[1]
    assert torch.equal(maps, network.explain(images)[1])
    assert divmod((maps[1] - maps[0]).norm(dim=0).argmax().item(), 8) == (2, 5)


def test_a_map_weight_with_no_teacher_is_refused():
    with pytest.raises(InputError, match="needs a teacher"):
        load_recipe("paper", ["loss.teacher_map_weight=1.0"])
