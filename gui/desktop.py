"""The workstation's entry in the desktop's menu."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_data_path

from dermtriage.runtime.files import write_atomically

ICON = Path(__file__).with_name("icon.svg")


def add_to_menu(options: Sequence[str] = ()) -> Path:
    """For this user. The entry runs `dermtriage gui` with these options, in this environment."""
    command = [sys.executable, "-m", "dermtriage.cli", "gui", *options]
    if sys.platform == "win32":
        path = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/dermtriage.cmd")
        line = subprocess.list2cmdline(command).replace("%", "%%")
        text = f'@chcp 65001 >nul\r\n@start "" /min {line}\r\n'
    elif sys.platform == "darwin":
        path = Path.home() / "Applications" / "dermtriage.command"
        text = f"#!/bin/sh\nexec {shlex.join(command)}\n"
    else:
        path = user_data_path() / "applications" / "dermtriage.desktop"
        text = (
            "[Desktop Entry]\nType=Application\nName=dermtriage\n"
            "Comment=Dermoscopy triage. Research use only.\n"
            f"Exec={' '.join(map(_quoted, command))}\nIcon={ICON}\n"
            "Categories=Science;MedicalSoftware;\nStartupWMClass=dermtriage\n"
        )
    write_atomically(path, text.encode())
    path.chmod(0o700)
    return path


def _quoted(word: str) -> str:
    """As the Desktop Entry Specification asks: quoted as an argument, then escaped as a string."""
    argument = re.sub(r'["`$\\]', r"\\\g<0>", word).replace("%", "%%")
    return '"' + argument.replace("\\", "\\\\").replace("\n", "\\n") + '"'
