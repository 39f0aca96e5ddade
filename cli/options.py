"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from dermtriage.runtime.run.backends import BACKENDS

if TYPE_CHECKING:
    from dermtriage.evaluation.labels import Example

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="FILE", help="default: the bundled model")


def add_backend(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", choices=("auto", *BACKENDS), default="auto")
    parser.add_argument("--threads", type=int, metavar="N", help="the most CPU threads to use")
    parser.add_argument("--cache-dir", type=Path, metavar="FOLDER", help="where engines are kept")


def add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "labels", type=Path, metavar="LABELS", help="a label CSV, or a folder of class folders"
    )
    parser.add_argument(
        "--images",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="where the CSV's images are, if not under its own folder; may be repeated",
    )
    parser.add_argument(
        "--split-file", type=Path, metavar="CSV", help="a table of image_id, split and group"
    )


def read_examples(arguments: argparse.Namespace) -> "list[Example]":
    """The labelled set that `add_labels` asked for."""
    from dermtriage.evaluation.labels import read_labels
    from dermtriage.evaluation.splits import apply_split

    examples = read_labels(arguments.labels, arguments.images)
    return apply_split(examples, arguments.split_file) if arguments.split_file else examples
