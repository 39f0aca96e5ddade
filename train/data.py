"""The task that a recipe and a labelled set define, and its images in memory."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from dermtriage.evaluation.labels import HAM10000_CLASSES, Example, encode
from dermtriage.evaluation.splits import TEST, check_split, select
from dermtriage.runtime.errors import InputError
from dermtriage.runtime.metadata import Preprocessing
from dermtriage.runtime.prepare.preprocess import prepare
from dermtriage.runtime.types import Pixels
from dermtriage.train.checkpoint import Header
from dermtriage.train.recipe import Recipe


@dataclass(frozen=True)
class Images:
    pixels: list[Pixels]
    labels: NDArray[np.int64]
    #: A factor on how often each is drawn.
    emphasis: NDArray[np.float64] | float = 1.0


def divide(examples: Sequence[Example], validation: str) -> tuple[list[Example], list[Example]]:
    """Training and validation examples. The `test` split is in neither."""
    check_split(examples)
    if validation.casefold() == TEST:
        raise InputError("the test split is for reporting: validate on another")
    held = select(examples, [validation])
    return [e for e in examples if e.split not in (TEST, held[0].split)], held


def describe(recipe: Recipe, examples: Sequence[Example], start: Header | None) -> Header:
    """The header of a new run. It keeps the classes of its starting model if they fit the data."""
    labels = sorted({example.label for example in examples})
    if recipe.data.classes:
        classes, start = recipe.data.classes, None
    elif start and _fits(examples, start):
        classes = start.classes
    else:
        order = [name for name in HAM10000_CLASSES if name in labels]
        classes, start = dict.fromkeys([*order, *labels], ()), None
    encode(examples, classes)
    training, _ = divide(examples, recipe.data.validation)
    counts = np.bincount(encode(training, classes), minlength=len(classes))
    empty = [name for name, count in zip(classes, counts, strict=True) if not count]
    if len(classes) - len(empty) < 2 or (empty and not start):
        found = f"none of {', '.join(empty)}" if empty else f"only {', '.join(classes)}"
        raise InputError(f"training needs images of each of two or more classes, and has {found}")
    usual: Sequence[str] = [c for c in ("MEL", "BCC", "AKIEC") if c in classes]
    usual = start.malignant if start else usual
    malignant = _among(recipe.data.malignant, usual, list(classes), "data.malignant")
    usual = [c for c in (start.critical if start else ["MEL"]) if c in malignant] or malignant
    listing = "\n".join(f"{e.path.name} {e.label} {e.split}" for e in examples)
    return Header(
        recipe=recipe,
        classes=classes,
        malignant=malignant,
        critical=_among(recipe.data.critical, usual, malignant, "data.critical"),
        counts=tuple(counts.tolist()),
        data=hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest(),
    )


def load_images(examples: Sequence[Example], header: Header) -> Images:
    """Each image exactly as `runtime` would serve it."""
    spec = header.recipe.network
    preprocessing = Preprocessing(size=spec.size, resize=spec.resize)
    with ThreadPoolExecutor(4) as pool:
        loaded = pool.map(lambda example: prepare(example.path, preprocessing), examples)
        pixels = list(tqdm(loaded, "reading", len(examples), leave=False, disable=None))
    factors = {name.casefold(): factor for name, factor in header.recipe.loss.sources.items()}
    emphasis = [factors.get(e.attributes.get("source", "").casefold(), 1.0) for e in examples]
    return Images(pixels, np.array(encode(examples, header.classes), np.int64), np.array(emphasis))


def _fits(examples: Sequence[Example], header: Header) -> bool:
    known = {x.casefold() for name, labels in header.classes.items() for x in (name, *labels)}
    return all(example.label.casefold() in known for example in examples)


def _among(
    given: Sequence[str] | None, default: Sequence[str], classes: Sequence[str], key: str
) -> tuple[str, ...]:
    spellings = {name.casefold(): name for name in classes}
    names = default if given is None else given
    if unknown := [name for name in names if name.casefold() not in spellings]:
        raise InputError(f"{key} names {unknown[0]}, which is not one of: {', '.join(classes)}")
    return tuple(spellings[name.casefold()] for name in names)
