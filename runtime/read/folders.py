"""Finding the images in a folder, or on a disc from a PACS."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from dermtriage.runtime.read.images import quiet

DICOM_SUFFIXES = frozenset({".dcm", ".dicom"})
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"}
    | {".heic", ".heif", ".hif"}
    | DICOM_SUFFIXES
)
#: A file that is still being written, and will then take another name.
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload")
_SOFTWARE = (".exe", ".dll", ".jar", ".htm", ".html")


def find_images(
    folder: Path, unreadable: Callable[[OSError], None] | None = None
) -> Iterator[Path]:
    """Every picture under `folder`, by name. Hidden files are skipped.

    A picture has an image's extension, or is a DICOM image of any name. A disc's web pages and
    viewer hold previews and icons, so in those folders only DICOM images count.
    Links are followed, to each folder once. `unreadable` is told of a folder that cannot be listed.
    """
    seen: set[str] = set()
    #: For each folder below a DICOMDIR, whether it is within the pages or the viewer.
    on_disc: dict[str, bool] = {}
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        dicom_only = parent in on_disc and (on_disc[parent] or _is_software(parent, names))
        # A disc's names may be shown in lower case, and with ISO 9660's ending.
        if parent in on_disc or any(name.upper().rstrip(".;1") == "DICOMDIR" for name in names):
            on_disc |= {os.path.join(parent, name): dicom_only for name in folders}
        for name in sorted(names):
            if not name.startswith(".") and _is_picture(Path(parent, name), dicom_only):
                yield Path(parent, name)


def _is_software(folder: str, names: list[str]) -> bool:
    named = os.path.basename(folder).lower()
    known = named == "ihe_pdi" or "viewer" in named or named.endswith(".app")
    return known or any(name.lower().endswith(_SOFTWARE) for name in names)


def _is_picture(path: Path, dicom_only: bool) -> bool:
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES - DICOM_SUFFIXES and not dicom_only:
        return True
    if suffix in _UNFINISHED or not _is_dicom(path):
        return suffix in DICOM_SUFFIXES
    try:
        from dermtriage.runtime.read.dicom import holds_no_picture
    except ModuleNotFoundError:  # Reading it will say so.
        return True
    with quiet():
        return not holds_no_picture(path)


def _is_dicom(path: Path) -> bool:
    try:
        if not path.is_file():  # Opening a pipe would wait.
            return False
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False
