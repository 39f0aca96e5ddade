from importlib import import_module

import pytest

from dermtriage.runtime.moved import GROUPS


@pytest.mark.parametrize("name", [*GROUPS, "backends.cpu", "backends.tensorrt.half"])
def test_a_released_name_gives_the_same_module(name):
    present = import_module(f"dermtriage.runtime.{GROUPS[name.split('.')[0]]}.{name}")
    assert import_module(f"dermtriage.runtime.{name}") is present


def test_a_name_that_never_was_is_not_found():
    with pytest.raises(ModuleNotFoundError):
        import_module("dermtriage.runtime.backends.abacus")
