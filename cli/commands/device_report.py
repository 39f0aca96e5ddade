"""`dermtriage device-report`."""

import argparse
import json
from pathlib import Path
from typing import Any

from dermtriage.cli.options import Commands, add_model
from dermtriage.runtime import InputError


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "device-report", help="test, compare and time every backend, and write one file about it"
    )
    parser.add_argument("--out", type=Path, default=Path("device-report.json"), metavar="FILE")
    add_model(parser)
    parser.add_argument("--threads", type=int, metavar="N", help="the most CPU threads to use")
    parser.add_argument("--cache-dir", type=Path, metavar="FOLDER", help="where engines are kept")
    parser.add_argument("--runs", type=int, default=100, metavar="N", help="of each timing")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from dermtriage.cli.progress import build_progress
    from dermtriage.runtime.device_report import device_report
    from dermtriage.runtime.files import atomic_file
    from dermtriage.runtime.model import load_model

    if arguments.runs < 1:
        raise InputError(f"--runs must be 1 or more, not {arguments.runs}")
    model = load_model(arguments.model)
    options = {"threads": arguments.threads, "cache_dir": arguments.cache_dir}
    # The file is opened first, so that a wrong folder is found before the minutes of work.
    with atomic_file(arguments.out) as file, build_progress() as progress:
        report = device_report(model, arguments.runs, progress=progress, **options)
        file.write(json.dumps(report, indent=2).encode() + b"\n")
    for name, found in report["backends"].items():
        print(f"{name:10}{found['result']:8}{found.get('cause') or _speed(found)}")
    print(f"\nWrote {arguments.out}. It holds no patient data.")
    return int(not report["passed"])


def _speed(found: dict[str, Any]) -> str:
    network, whole = found["network_ms"]["p50"], found["from_jpeg_ms"]["p95"]
    return f"{found['precision']}, network {network:.1f} ms, p95 from a JPEG {whole:.1f} ms"
