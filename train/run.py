"""A training run in a folder. Started again, it carries on from its last checkpoint."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import msgspec
import numpy as np
import torch
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from tqdm import tqdm

from dermtriage.evaluation.labels import Example, write_labels
from dermtriage.runtime.errors import InputError
from dermtriage.runtime.files import write_atomically
from dermtriage.train.batches import Batches, schedule
from dermtriage.train.checkpoint import (
    EXAMPLES,
    KEPT,
    LAST,
    METRICS,
    Checkpoint,
    Header,
    load_checkpoint,
)
from dermtriage.train.data import Images, describe, divide, load_images
from dermtriage.train.learner import Learner, pick_device, pick_precision
from dermtriage.train.networks import dropout_rates
from dermtriage.train.recipe import Recipe
from dermtriage.train.start import load_start, load_teacher, starting_network


@dataclass(frozen=True)
class Options:
    """How a run uses the machine. These may change when it resumes."""

    device: str = "auto"
    precision: str = "auto"
    #: Processes that augment images. With none, the training process does.
    workers: int = 0
    checkpoint_seconds: float = 60.0


def train(
    recipe: Recipe, examples: Sequence[Example], folder: Path, options: Options | None = None
) -> Header:
    """Train on every split but `test` and the recipe's validation split."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            return _train(recipe, examples, folder, options or Options())
    except Timeout as error:
        raise InputError(f"{folder}: another process is training there") from error


def kept_metrics(header: Header) -> dict[str, float]:
    """The validation of the weights that the run keeps."""
    if header.recipe.keep == "last":
        return header.history[-1]
    return max(header.history, key=lambda metrics: metrics["accuracy"])


def accuracies(predicted: NDArray[np.int64], labels: NDArray[np.int64]) -> dict[str, float]:
    right = predicted == labels
    recalls = [right[labels == label].mean() for label in np.unique(labels)]
    return {"accuracy": float(right.mean()), "balanced_accuracy": float(np.mean(recalls))}


def _train(recipe: Recipe, examples: Sequence[Example], folder: Path, options: Options) -> Header:
    device, spec = pick_device(options.device), recipe.network
    dropout_rates(spec.architecture, spec.placement, spec.rate)
    last = load_checkpoint(folder / LAST) if (folder / LAST).exists() else None
    start = last or load_start(recipe)
    header = describe(recipe, examples, start.header if start else None)
    if last:
        header = _resumed(last.header, header, folder)
        if header.step == len(schedule(recipe, sum(header.counts))):
            return header
    teacher = load_teacher(header)
    training, validation = (
        load_images(part, header) for part in divide(examples, recipe.data.validation)
    )
    torch.manual_seed(recipe.seed)
    network = last.network() if last else starting_network(header, start, training)
    learner = Learner(network, teacher, header, device, pick_precision(options.precision, device))
    write_labels(folder / EXAMPLES, examples)
    if last:
        learner.restore(last)
    else:
        _save(learner, folder)
    _loop(learner, Batches(training, header), validation, folder, options)
    return header


def _resumed(stored: Header, wanted: Header, folder: Path) -> Header:
    """Stages may be added or changed, as long as the steps already taken stay as they were."""
    old, new = stored.recipe, wanted.recipe
    taken = [schedule(recipe, sum(stored.counts))[: stored.step] for recipe in (old, new)]
    if stored.data != wanted.data:
        raise InputError(f"{folder} holds a run on other images, labels or splits")
    if msgspec.structs.replace(old, stages=new.stages) != new or taken[0] != taken[1]:
        raise InputError(f"{folder} holds a run of another recipe")
    return msgspec.structs.replace(stored, recipe=new)


def _loop(
    learner: Learner, batches: Batches, validation: Images, folder: Path, options: Options
) -> None:
    header, steps = learner.header, batches.steps
    loader = torch.utils.data.DataLoader(
        batches, None, sampler=range(header.step, len(steps)), num_workers=options.workers
    )
    saved, spent, losses = time.monotonic(), header.cpu_seconds - time.process_time(), []
    pause = 0.1 if sys.stderr.isatty() else 30
    with tqdm(loader, "training", len(steps), initial=header.step, mininterval=pause) as progress:
        for images, labels in progress:
            step = steps[header.step]
            torch.manual_seed(header.recipe.seed * 2**32 + header.step)
            losses.append(learner.learn(images, labels, step.rate))
            progress.set_postfix(loss=f"{np.mean(losses[-50:]):.3f}", refresh=False)
            header.step, header.cpu_seconds = header.step + 1, spent + time.process_time()
            if step.validate:
                metrics = _validate(learner, validation, step.size)
                header.history.append({**metrics, "training_loss": float(np.mean(losses[-50:]))})
                progress.write(", ".join(f"{key} {value:.4g}" for key, value in metrics.items()))
                if kept_metrics(header) is header.history[-1]:
                    Checkpoint(header, learner.network.state_dict(), {}).save(folder / KEPT)
            if step.validate or time.monotonic() - saved >= options.checkpoint_seconds:
                _save(learner, folder)
                saved = time.monotonic()


def _validate(learner: Learner, images: Images, size: int) -> dict[str, float]:
    header, labels = learner.header, torch.from_numpy(images.labels)
    views = [cv2.resize(each, (size, size), interpolation=cv2.INTER_AREA) for each in images.pixels]
    logits = learner.predict(torch.from_numpy(np.stack(views)))
    return {
        "step": header.step,
        "epoch": header.step * header.recipe.optimizer.batch / sum(header.counts),
        "size": size,
        **accuracies(logits.argmax(1).numpy(), images.labels),
        "loss": torch.nn.functional.cross_entropy(logits, labels).item(),
    }


def _save(learner: Learner, folder: Path) -> None:
    write_atomically(folder / METRICS, msgspec.json.Encoder().encode_lines(learner.header.history))
    learner.checkpoint().save(folder / LAST)
