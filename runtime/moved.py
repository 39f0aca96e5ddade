"""The modules' released names, such as `runtime.policy`, give the very same modules."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

PACKAGE = "dermtriage.runtime."
GROUPS = {
    **dict.fromkeys(("colour", "dicom", "folders", "frames", "images"), "read"),
    **dict.fromkeys(("field", "guards", "preprocess"), "prepare"),
    **dict.fromkeys(("backends", "masks", "reference"), "run"),
    **dict.fromkeys(("policy", "uncertainty"), "decide"),
}


class Moved(MetaPathFinder, Loader):
    def __init__(self, package: str, groups: Mapping[str, str]) -> None:
        self._package, self._groups = package, groups

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if self.present_name(name) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self.present_name(module.__name__))

    def present_name(self, name: str) -> str:
        rest = name.removeprefix(self._package)
        group = self._groups.get(rest.partition(".")[0]) if rest != name else None
        return f"{self._package}{group}.{rest}" if group else ""


def keep_released_names(package: str = PACKAGE, groups: Mapping[str, str] = GROUPS) -> None:
    """A finder, and no eager aliases, since a backend must be imported only when it is used."""
    sys.meta_path.insert(0, finder := Moved(package, groups))
    for name in groups:
        if finder.present_name(package + name) in sys.modules:
            import_module(package + name)  # So that it is an attribute of the package too.
