from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_firmware_install_asks_for_nothing_that_the_plain_install_does_not():
    plain = (ROOT / "pyproject.toml").read_text().partition("[project.optional-dependencies]")[0]
    lines = (ROOT / "runtime/requirements.txt").read_text().splitlines()
    wanted = [line for line in lines if line and not line.startswith("#")]
    assert wanted
    assert [line for line in wanted if f'"{line}"' not in plain] == []
