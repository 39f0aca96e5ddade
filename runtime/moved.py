"""The modules' released names, such as `runtime.policy`, give the very same modules."""

import sys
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
    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if _present_name(name) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_present_name(module.__name__))


def keep_released_names() -> None:
    """A finder, and no eager aliases, since a backend must be imported only when it is used."""
    sys.meta_path.insert(0, Moved())
    for name in GROUPS:
        if _present_name(PACKAGE + name) in sys.modules:
            import_module(PACKAGE + name)  # So that it is an attribute of the package too.


def _present_name(name: str) -> str:
    rest = name.removeprefix(PACKAGE)
    group = GROUPS.get(rest.partition(".")[0]) if rest != name else None
    return f"{PACKAGE}{group}.{rest}" if group else ""
