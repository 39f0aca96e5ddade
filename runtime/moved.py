"""A moved module's released name, such as `runtime.policy`, gives the very same module."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

#: The runtime's own modules, and the folder that each is now in.
GROUPS = {
    **dict.fromkeys(("colour", "dicom", "folders", "frames", "images"), "read"),
    **dict.fromkeys(("field", "guards", "preprocess"), "prepare"),
    **dict.fromkeys(("backends", "masks", "reference"), "run"),
    **dict.fromkeys(("policy", "uncertainty"), "decide"),
}


class Moved(MetaPathFinder, Loader):
    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if self._present(name) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._present(module.__name__))

    def _present(self, name: str) -> str:
        moved = (old for old in self.names if f"{name}.".startswith(f"{old}."))
        return next((self.names[old] + name.removeprefix(old) for old in moved), "")


def keep_names(package: str, moves: Mapping[str, str]) -> None:
    """A finder, and no eager aliases, since a backend must be imported only when it is used."""
    names = {f"{package}.{old}": f"{package}.{new}" for old, new in moves.items()}
    sys.meta_path.insert(0, Moved(names))
    for old, new in names.items():
        if new in sys.modules:
            import_module(old)  # So that it is an attribute of the package too.


def keep_released_names(
    package: str = "dermtriage.runtime", groups: Mapping[str, str] = GROUPS
) -> None:
    """For modules that kept their own names, and moved into folders."""
    keep_names(package.rstrip("."), {name: f"{group}.{name}" for name, group in groups.items()})
