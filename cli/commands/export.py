"""`dermtriage export`."""

import argparse
from pathlib import Path

from dermtriage.cli.options import Commands, read_examples
from dermtriage.runtime import InputError
from dermtriage.runtime.extras import requires
from dermtriage.runtime.files import write_atomically
from dermtriage.runtime.run.backends import BACKENDS


def register(commands: Commands) -> None:
    parser = commands.add_parser("export", help="turn a trained network into a model file")
    parser.add_argument("source", help="a run's folder, a checkpoint, a model file, or `bundled`")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument("--precision", choices=("fp16", "int8"), default="fp16")
    parser.add_argument("--passes", type=int, default=10, metavar="T", help="default: 10")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the dropout masks")
    parser.add_argument(
        "--backend", choices=("auto", *BACKENDS), default="auto", help="to fit the thresholds on"
    )
    data = parser.add_argument_group("the labelled set, if not the run's own")
    data.add_argument("--labels", type=Path)
    data.add_argument("--images", type=Path, action="append", default=[], metavar="FOLDER")
    data.add_argument("--split-file", type=Path, metavar="CSV")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    with requires("train"):
        from dermtriage.evaluation.splits import make_split
        from dermtriage.export.pipeline import export_model
        from dermtriage.train.checkpoint import EXAMPLES
        from dermtriage.train.start import load_weights

    if arguments.out.exists():
        raise InputError(f"{arguments.out} exists; a model goes in a new file")
    checkpoint, source = load_weights(arguments.source), Path(arguments.source)
    if arguments.labels is None:
        arguments.labels = (source if source.is_dir() else source.parent) / EXAMPLES
        if not arguments.labels.exists():
            raise InputError(f"{source} has no {EXAMPLES} beside it: give --labels")
    examples = read_examples(arguments)
    if not any(example.split for example in examples):
        examples = make_split(examples, checkpoint.header.recipe.seed)
    options = {
        name: getattr(arguments, name) for name in ("precision", "passes", "seed", "backend")
    }
    model = export_model(checkpoint, examples, **options)
    write_atomically(arguments.out, model.content)
    print(f"Wrote {arguments.out}: model {model.id}, {len(model.content) / 1e6:.1f} MB.")
