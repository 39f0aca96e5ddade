"""Released names for `runtime.files`."""

from functools import partial

from dermtriage.runtime.files import atomic_file, sync_folder

__all__ = ["private_file", "sync_folder"]

private_file = partial(atomic_file, private=True)
