"""Ctrl-C at the awkward moments. The process sends it to itself, so that none is missed."""

import signal
import subprocess
import sys

import pytest

from dermtriage.cli import main

SCRIPT = """
import atexit, signal, sys, time
from dermtriage.cli import main

def press():
    signal.raise_signal(signal.SIGINT)

class Finder:
    '''As an extension module does, it turns any exception into an ImportError.'''
    def find_spec(self, name, *_):
        if name == moment:
            try:
                press()
            except BaseException:
                raise ImportError(name) from None

class Dying:
    def __del__(self):
        press()

def run(arguments):
    if moment == "destructor":
        Dying()
    if moment == "running":
        press()
    import colorsys
    time.sleep(0 if moment == "exit" else 30)

signal.signal(signal.SIGINT, signal.default_int_handler)
moment = sys.argv.pop()
assert "numpy" not in sys.modules
if moment != "numpy":
    from dermtriage.cli.commands import info
    info.run = run
    sys.modules.pop("colorsys", None)
if moment == "exit":
    atexit.register(press)
sys.meta_path.insert(0, Finder())
sys.exit(main())
"""


@pytest.mark.parametrize("moment", ["numpy", "colorsys", "destructor", "running", "exit"])
def test_it_ends_quietly_with_130(moment):
    command = [sys.executable, "-c", SCRIPT, "info", moment]
    done = subprocess.run(command, capture_output=True, text=True, timeout=25)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_a_program_that_calls_main_gets_its_handlers_back():
    before = signal.getsignal(signal.SIGINT), sys.unraisablehook
    assert main(["selftest", "--model", "absent.onnx"]) == 1
    assert (signal.getsignal(signal.SIGINT), sys.unraisablehook) == before
