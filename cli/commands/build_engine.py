"""`dermtriage build-engine`."""

import argparse
from pathlib import Path

from dermtriage.cli.options import Commands, add_model
from dermtriage.runtime import BackendError, Classifier


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "build-engine", help="build and check this GPU's TensorRT engine ahead of time"
    )
    add_model(parser)
    parser.add_argument("--cache-dir", type=Path, metavar="FOLDER", help="where engines are kept")
    parser.add_argument("--passes", type=int, metavar="T", help="default: the model's own")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from dermtriage.cli.progress import build_progress
    from dermtriage.runtime.run.backends.tensorrt.backend import cached_engine

    with build_progress() as progress:
        classifier = Classifier(
            arguments.model,
            "tensorrt",
            arguments.passes,
            cache_dir=arguments.cache_dir,
            policy="entropy",  # Any model may use it, and no policy changes the engine.
            progress=progress,
        )
    with classifier:
        engine = cached_engine(classifier.model, classifier.passes, arguments.cache_dir)
    if engine.read() is None:
        raise BackendError(f"the engine cannot be written to {engine.path.parent}")
    print(engine.path)
