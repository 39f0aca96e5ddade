"""The `dermtriage` command: argument parsing and printing only.

This module imports nothing until `main` runs, so that Ctrl-C is quiet from the start.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse
    from collections.abc import Sequence


def build_parser() -> argparse.ArgumentParser:
    from dermtriage.cli import dispatch

    return dispatch.build_parser()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A failure is one line on standard error, and the exit status 1."""
    try:
        from dermtriage.cli.interrupts import Interrupts

        with Interrupts(ends=argv is None) as interrupts:
            from dermtriage.cli.dispatch import dispatch

            interrupts.check()
            status = dispatch(argv)
            interrupts.check()
        return status
    except KeyboardInterrupt:
        return 130
