"""Engines on disk. Reading one writes nothing, so the folder may be read-only."""

import hashlib
import logging
import platform
from pathlib import Path

import platformdirs

from dermtriage.runtime.files import write_atomically

#: Raise it when the file's layout, a backend's rewrite of the graph or its settings change.
FORMAT_VERSION = 1
DIGEST = 32

log = logging.getLogger(__name__)


class CachedEngine:
    """One file, named for all that an engine is tied to: a SHA-256, then the engine."""

    def __init__(
        self, folder: Path | None, model_id: str, passes: int, library: str, device: str
    ) -> None:
        system = (platform.system(), platform.machine())
        self._key = repr((FORMAT_VERSION, model_id, passes, library, device, system)).encode()
        folder = folder or platformdirs.user_cache_path("dermtriage", appauthor=False)
        self.path = folder / f"{model_id}-{hashlib.sha256(self._key).hexdigest()[:16]}.engine"

    def read(self) -> bytes | None:
        """The engine, if it is there and whole. A damaged one may crash, or give wrong answers."""
        try:
            with self.path.open("rb", buffering=0) as file:
                digest, plan = file.read(DIGEST), file.readall()
        except OSError:
            return None
        return plan if digest == self._digest(plan) else None

    def write(self, plan: bytes) -> None:
        write_atomically(self.path, self._digest(plan) + plan)

    def keep(self, plan: bytes) -> None:
        """Write it if the disk allows. Without it, the next start is only slower."""
        try:
            self.write(plan)
        except OSError as error:
            log.warning("the engine is not kept in %s: %s", self.path.parent, error.strerror)

    def _digest(self, plan: bytes) -> bytes:
        digest = hashlib.sha256(self._key)
        digest.update(plan)
        return digest.digest()
