import configparser
import shlex
import sys

import pytest

from dermtriage.cli import main


@pytest.mark.skipif(sys.platform != "linux", reason="reads a freedesktop entry")
def test_one_command_adds_the_workstation_to_the_menu(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert main(["gui", "--add-to-menu", "--data-dir", 'my "100%" clinic']) == 0
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(tmp_path / "applications" / "dermtriage.desktop")
    words = shlex.split(entry["Desktop Entry"]["Exec"].replace("\\\\", "\\").replace("%%", "%"))
    assert words[:4] == [sys.executable, "-m", "dermtriage.cli", "gui"]
    assert words[4:] == [f'--data-dir={tmp_path}/my "100%" clinic']
