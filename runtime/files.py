"""Writing a file so that a crash leaves either the old one or the whole new one."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO


@contextmanager
def atomic_file(path: Path, private: bool = False) -> Iterator[IO[bytes]]:
    """A file to write, which takes its name only once it is whole and on the disk.

    Only its owner can read a `private` one. Any other keeps the permissions of the file that it
    replaces. A link stays a link, and a missing folder is made.
    """
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}.partial"
    try:
        with suppress(FileExistsError):  # A file in the folder's place: opening says so better.
            target.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            if not private:
                with suppress(OSError):  # The file is new, or its disk has no permissions.
                    draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        sync_folder(target.parent)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, content: bytes, private: bool = False) -> None:
    with atomic_file(path, private) as file:
        file.write(content)


def sync_folder(folder: Path) -> None:
    """Make the folder's entries outlast a power cut, where the system has a way to."""
    try:
        handle = os.open(folder, os.O_RDONLY)
    except PermissionError:  # On Windows, and for a folder that may be written but not listed.
        return
    try:
        os.fsync(handle)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network shares.
            raise
    finally:
        os.close(handle)
