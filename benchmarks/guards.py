"""How often the guards send good pictures back, and how often they catch spoilt ones.

    python benchmarks/guards.py DATA [--splits fold0] [--spoilt 100] [--widths 320 640 1280]

DATA holds ham10000/ (images/ and split.csv) and isic2017/. The network does not run.
"""

import argparse
import csv
import os
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from dermtriage.runtime.metadata import Preprocessing
from dermtriage.runtime.prepare.guards import Guards, measure
from dermtriage.runtime.prepare.preprocess import View, inspect
from dermtriage.runtime.read.images import read_image
from dermtriage.runtime.types import ImageSource, Pixels

Spoiler = Callable[[Pixels, np.random.Generator], Any]


def defocus(frame: Pixels, rng: np.random.Generator) -> Any:
    """A Gaussian blur whose sigma is 1% of the width."""
    return cv2.GaussianBlur(frame, (0, 0), frame.shape[1] / 100)


def dim(frame: Pixels, rng: np.random.Generator) -> Any:
    """Every level times 0.28: four stops under."""
    return cv2.convertScaleAbs(frame, alpha=0.28)


def burn(frame: Pixels, rng: np.random.Generator) -> Any:
    """Every level times 2: about two stops over."""
    return cv2.convertScaleAbs(frame, alpha=2)


def glare(frame: Pixels, rng: np.random.Generator) -> Any:
    """Six soft white spots near the middle, each a tenth of the width across."""
    height, width, _ = frame.shape
    spots = np.zeros_like(frame)
    for x, y in rng.uniform(0.25, 0.75, (6, 2)) * (width, height):
        cv2.circle(spots, (round(x), round(y)), width // 20, (255, 255, 255), -1)
    return cv2.add(frame, cv2.blur(spots, (width // 100, width // 100)))


def shrink(frame: Pixels, rng: np.random.Generator) -> Any:
    """A thumbnail 160 pixels wide."""
    return _scaled(frame, 160, 120)


def bare_skin(frame: Pixels, rng: np.random.Generator) -> Any:
    """The evenest 25th of the frame, mirrored to fill it."""
    height, width, _ = frame.shape
    rows, columns = height // 5, width // 5
    tiles = [frame[y * rows :, x * columns :][:rows, :columns] for y, x in np.ndindex(5, 5)]
    tile = min(tiles, key=lambda each: float(cv2.meanStdDev(each)[1].sum()))
    return cv2.copyMakeBorder(tile, 0, height - rows, 0, width - columns, cv2.BORDER_REFLECT)


def grey(frame: Pixels, rng: np.random.Generator) -> Any:
    """Luma in all three channels."""
    return cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


SPOILERS: list[tuple[str, Spoiler]] = [
    ("blurred", defocus),
    ("too_dark", dim),
    ("overexposed", burn),
    ("overexposed", glare),
    ("too_small", shrink),
    ("no_lesion", bare_skin),
    ("greyscale", grey),
]


def nudge(frame: Pixels, rng: np.random.Generator) -> Any:
    """A shift of up to 3%, a turn of up to 10 degrees and up to 10% more or less light."""
    height, width, _ = frame.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-10, 10), 1)
    matrix[:, 2] += rng.uniform(-0.03, 0.03, 2) * (width, height)
    moved = cv2.warpAffine(frame, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
    return cv2.convertScaleAbs(moved, alpha=rng.uniform(0.9, 1.1))


def as_frame(path: Path, width: int) -> Pixels:
    """The picture at this width. A square one is a 4:3 frame that was squashed."""
    pixels = read_image(path)
    rows, columns, _ = pixels.shape
    return _scaled(pixels, width, width * 3 // 4 if rows == columns else width * rows // columns)


def photograph(frame: Pixels, grain: int = 2, quality: int = 90) -> bytes:
    """What a camera adds after the optics: noise with a sigma of `grain` levels, and JPEG."""
    noise = np.empty(frame.shape, np.int16)
    cv2.randn(noise, (0, 0, 0), (grain,) * 3)
    noisy = cv2.cvtColor(cv2.add(frame, noise, dtype=cv2.CV_8U), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def look(source: ImageSource) -> View:
    return inspect(source, Preprocessing(), Guards())


def report(name: str, paths: list[Path], count: int, widths: list[int]) -> None:
    views = [look(path) for path in paths]
    reasons = Counter(reason for view in views for reason in view.faults)
    print(f"\n{name}: {len(paths)} pictures")
    print(
        f"  sent back          {np.mean([bool(view.faults) for view in views]):7.2%}", dict(reasons)
    )
    print(f"  lesion_off_frame   {np.mean([bool(view.hints) for view in views]):7.2%}")
    rng = np.random.default_rng(0)
    cv2.setRNGSeed(0)
    chosen = [paths[index] for index in rng.permutation(len(paths))[:count]]
    caught: Counter[tuple[str, int]] = Counter()
    for path in chosen:
        for width in widths:
            frame = as_frame(path, width)
            for reason, spoil in SPOILERS:
                faults = look(photograph(spoil(frame, rng))).faults
                caught[f"{spoil.__name__:<12} {reason}", width] += reason in faults
            before, after = (look(photograph(each)).faults for each in (frame, nudge(frame, rng)))
            caught["unspoilt     sent back", width] += bool(before)
            caught["nudge        flipped", width] += bool(before) != bool(after)
    print(f"  {f'of {len(chosen)}, at a width of':<25}", *(f"{width:>7}" for width in widths))
    for row in dict.fromkeys(row for row, _ in caught):
        print(f"  {row:<25}", *(f"{caught[row, width] / len(chosen):7.1%}" for width in widths))


def timings(path: Path) -> None:
    """The median of 21 calls. A JPEG's time follows its size, which grain brings to a phone's."""
    small, large = photograph(as_frame(path, 600)), photograph(as_frame(path, 4000), 4, 95)
    pixels = look(small).pixels
    print(f"\ntime, on {os.cpu_count()} cores")
    jobs: dict[str, Callable[[], object]] = {
        "guards": lambda: measure(pixels),
        f"600x450 JPEG, {len(small) // 1000} kB": lambda: look(small),
        f"4000x3000 JPEG, {len(large) // 1000} kB": lambda: look(large),
    }
    for name, job in jobs.items():
        spent = []
        for _ in range(21):
            started = time.perf_counter()
            job()
            spent.append(time.perf_counter() - started)
        print(f"  {name:<26}{np.median(spent) * 1000:6.1f} ms")


def _scaled(pixels: Pixels, width: int, height: int) -> Pixels:
    interpolation = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=interpolation), np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", nargs="+", default=["fold0"], help="of HAM10000")
    parser.add_argument("--spoilt", type=int, default=100, help="pictures of each set to spoil")
    parser.add_argument("--widths", type=int, nargs="+", default=[320, 640, 1280])
    arguments = parser.parse_args()
    with (arguments.data / "ham10000/split.csv").open(newline="") as file:
        names = [
            row["image_id"] for row in csv.DictReader(file) if row["split"] in arguments.splits
        ]
    ham = [arguments.data / f"ham10000/images/{name}.jpg" for name in names]
    isic = sorted(arguments.data.glob("isic2017/*.jpg"))
    for name, paths in ((f"HAM10000 {' '.join(arguments.splits)}", ham), ("isic2017", isic)):
        report(name, paths, arguments.spoilt, arguments.widths)
    timings(ham[0])


if __name__ == "__main__":
    main()
