"""All the records in one ZIP file, and back again."""

import os
import re
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from dermtriage.records.errors import RecordsError
from dermtriage.records.model.cases import new_uid, now
from dermtriage.records.storage import aside, pictures
from dermtriage.records.storage.check import (
    Stored,
    check_names,
    database_problems,
    read_original,
    stored_images,
)
from dermtriage.records.storage.database import (
    DATABASE,
    IMAGES,
    RECORDS,
    Database,
    default_folder,
    explained,
    lock,
    uri,
)
from dermtriage.records.storage.store import Records
from dermtriage.runtime import InputError
from dermtriage.runtime.files import atomic_file, sync_folder
from dermtriage.runtime.read.images import read_image

FORMAT_VERSION = 1
#: The member that marks a backup, and holds its format's version.
MARK = "dermtriage-backup"
_IMAGE = re.compile(rf"{IMAGES}/[0-9a-f]{{32}}\.(original|thumbnail)")
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


@dataclass(frozen=True)
class Backup:
    at: datetime
    path: str


def last_backup(records: Records) -> Backup | None:
    return records.setting("last_backup", Backup | None, None)  # type: ignore[arg-type]


def back_up(records: Records, path: str | os.PathLike[str]) -> int:
    """Write a backup, while the records stay in use. Returns how many captures it holds.

    It is read back and verified before it takes the place of an earlier one.
    """
    path = Path(path)
    if path.resolve().is_relative_to(records.database.root.resolve()):
        raise InputError(f"{path}: keep a backup outside the records' own folder")
    with explained(path):
        if path.exists() and not _is_backup(path):
            raise InputError(f"{path} exists and is not a backup: choose another file name")
        path.parent.mkdir(parents=True, exist_ok=True)
        # The copy is made beside the backup, so that a full data disk can still be backed up.
        with (
            tempfile.TemporaryDirectory(".partial", ".", path.parent) as scratch,
            atomic_file(path, private=True) as file,
        ):
            images = _pack(records, Path(scratch, DATABASE).absolute(), file)
            file.flush()
            os.fsync(file.fileno())
            _verify(Path(file.name), images)
    with suppress(RecordsError):  # The data disk may be full.
        records.set_setting("last_backup", Backup(records.now(), str(path.absolute())))
    return sum(each.owner.startswith("capture") for each in images)


def back_up_daily(records: Records) -> Path | None:
    """Make today's backup in the clinic's folder, and delete all but its last few.

    Returns None if no folder is set, or today's is there already. Call it as often as you like.
    """
    if not (clinic := records.clinic()).backup_folder:
        return None
    # Several workstations may share a folder, and none may delete another's backups.
    if not (name := records.setting("backup_name", str, "")):
        records.set_setting("backup_name", name := f"dermtriage-{new_uid()[-6:]}")
    folder = Path(clinic.backup_folder)
    path = folder / f"{name}-{records.today()}.zip"
    with explained(folder):
        if not folder.is_dir():
            raise RecordsError(f"{folder}: the backup folder is not there; is its disk connected?")
        if path.exists():
            return None
        back_up(records, path)
        earlier = sorted(each for each in folder.glob(f"{name}-????-??-??.zip") if each < path)
        for old in earlier[::-1][clinic.backups_kept - 1 :]:
            old.unlink()
    return path


def restore(
    path: str | os.PathLike[str], folder: str | os.PathLike[str] | None = None
) -> Path | None:
    """Check a backup, and make it a data folder's records. No instance may have them open.

    Records that were there are moved aside, never erased. Returns where to, if there were any.
    """
    path = Path(path)
    folder = default_folder() if folder is None else Path(folder).expanduser()
    current, staged = folder / RECORDS, folder / aside.STAGED
    with explained(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        held = lock(folder)
        try:
            aside.undo_restore(folder)
            restored, moved = _unpack(path, staged), None
            if current.exists():
                _carry_numbers(current, restored)
                moved = current.rename(folder / f"{aside.REPLACED}{now():%Y%m%d-%H%M%S-%f}")
            staged.rename(current)
            sync_folder(folder)
            return moved
        finally:
            try:
                aside.undo_restore(folder)
            finally:
                held.release()


def _pack(records: Records, copy: Path, file: IO[bytes]) -> list[Stored]:
    with records.database.connect() as db, explained(copy.parent.parent):
        db.execute("VACUUM INTO ?", [str(copy)])
    with closing(sqlite3.connect(copy)) as db:
        if problems := database_problems(db):
            raise RecordsError(f"{problems[0]}. No backup was made")
        images = stored_images(db)
    check_names([each.uid for each in images])
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        archive.writestr(MARK, str(FORMAT_VERSION))
        archive.write(copy, DATABASE, zipfile.ZIP_DEFLATED, 1)
        for image in images:
            archive.writestr(image.original, content := read_original(records, image))
            if (thumbnail := records.database.root / image.thumbnail).is_file():
                archive.write(thumbnail, image.thumbnail)
            else:
                archive.writestr(image.thumbnail, pictures.reduced(read_image(content)))
    return images


def _verify(path: Path, images: list[Stored]) -> None:
    """Reading a member checks its CRC."""
    with suppress(*_UNREADABLE), zipfile.ZipFile(path) as archive:
        if archive.testzip() is None and all(i.matches(archive.read(i.original)) for i in images):
            return
    raise RecordsError(f"{path.parent}: the backup did not read back as written; try another disk")


def _unpack(path: Path, root: Path) -> Database:
    def extract(name: str) -> None:
        with archive.open(name) as source, atomic_file(root / name, private=True) as target:
            shutil.copyfileobj(source, target)

    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with zipfile.ZipFile(path) as archive:
            if (version := int(archive.read(MARK))) > FORMAT_VERSION:
                raise RecordsError(
                    f"{path}: format {version} is from a newer dermtriage; upgrade it"
                )
            root.mkdir(0o700)
            extract(DATABASE)
            # The images come before the database is opened, since an upgrade hashes them.
            for name in filter(_IMAGE.fullmatch, archive.namelist()):
                extract(name)
        with (database := Database(root)).read() as db:
            images = stored_images(db)
            check_names([each.uid for each in images])
            if database_problems(db) or not all(
                (file := root / each.original).is_file() and each.matches(file.read_bytes())
                for each in images
            ):
                raise ValueError("the database or an image is damaged")
    except _UNREADABLE as error:
        raise RecordsError(
            f"{path}: damaged, or not a dermtriage backup. Nothing was changed"
        ) from error
    return database


def _carry_numbers(current: Path, restored: Database) -> None:
    """Numbers that have been given out are on letters and in the PACS, so none is given again."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(uri(current.absolute() / DATABASE), uri=True)) as old,
    ):
        last = old.execute("SELECT name, seq FROM sqlite_sequence").fetchall()
        with restored.write() as db:
            own = dict(db.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
            for name, number in last:
                db.execute("DELETE FROM sqlite_sequence WHERE name = ?", [name])
                values = [name, max(number, own.get(name, 0))]
                db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", values)


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MARK in archive.namelist()
    except (zipfile.BadZipFile, IsADirectoryError):
        return False
