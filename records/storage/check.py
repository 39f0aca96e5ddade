"""Verifying the database, and every image against its hash."""

import re
from dataclasses import dataclass
from datetime import date
from sqlite3 import Connection

import msgspec

from dermtriage.records.errors import RecordsError
from dermtriage.records.model.standing import standing
from dermtriage.records.storage import pictures, rows
from dermtriage.records.storage.database import IMAGES, explained
from dermtriage.records.storage.store import Records
from dermtriage.runtime import ImageError
from dermtriage.runtime.files import write_atomically
from dermtriage.runtime.read.images import read_image


@dataclass(frozen=True)
class Stored:
    """An image that the database names."""

    #: Such as "capture 12".
    owner: str
    uid: str
    #: None if the file was already lost when the records were upgraded.
    sha256: str | None

    @property
    def original(self) -> str:
        return f"{IMAGES}/{self.uid}{pictures.ORIGINAL_FILE}"

    @property
    def thumbnail(self) -> str:
        return f"{IMAGES}/{self.uid}{pictures.THUMBNAIL_FILE}"

    def matches(self, content: bytes) -> bool:
        return self.sha256 in (None, pictures.digest(content))


@dataclass(frozen=True)
class Checked:
    images: int
    #: One line each, with no patient data.
    problems: list[str]
    #: How many thumbnails were lost or damaged, and have been made again.
    remade: int


def stored_images(db: Connection) -> list[Stored]:
    query = """SELECT 'capture ' || capture, uid, sha256 FROM contents
        UNION ALL SELECT 'overview ' || overview, uid, sha256 FROM overviews"""
    return [Stored(*row) for row in db.execute(query)]


def check_names(uids: list[str]) -> None:
    if not all(re.fullmatch("[0-9a-f]{32}", uid) for uid in uids):
        raise RecordsError("the database is damaged: it names an image outside the records")


def database_problems(db: Connection) -> list[str]:
    found = [line for (line,) in db.execute("PRAGMA integrity_check") if line != "ok"]
    orphans = db.execute("PRAGMA foreign_key_check")
    found += [f"row {row[1]} of {row[0]} has lost its owner" for row in orphans]
    return [f"The database is damaged: {line}" for line in found]


def read_original(records: Records, image: Stored) -> bytes:
    """Raises if the file is not the one that was stored."""
    path = records.database.root / image.original
    with explained(path):
        content = path.read_bytes() if path.is_file() else None
    if content is None or not image.matches(content):
        state = "missing" if content is None else "damaged"
        raise RecordsError(f"{path} is {state}: put it back from a backup, or delete {image.owner}")
    return content


def check(records: Records) -> Checked:
    """It changes nothing, except that it makes thumbnails again. The records may stay in use."""
    with records.database.read() as db:
        problems = database_problems(db)
        images = stored_images(db)
        subjects = [subject for (subject,) in db.execute("SELECT subject FROM standings")]
    check_names([each.uid for each in images])
    if not problems:
        problems += _standing_problems(records, subjects)
    remade = 0
    for image in images:
        try:
            remade += _mend_thumbnail(records, image, read_original(records, image))
        except RecordsError as error:
            problems.append(str(error))
        except ImageError:
            problems.append(f"The image of {image.owner} cannot be decoded")
    return Checked(len(images), problems, remade)


def _standing_problems(records: Records, subjects: list[int]) -> list[str]:
    """Read every record, in short transactions so that the window can go on saving."""
    problems, today = [], date.today()
    for start in range(0, len(subjects), 200):
        with records.database.read() as db:
            for subject in subjects[start : start + 200]:
                row = db.execute("SELECT * FROM standings WHERE subject = ?", [subject]).fetchone()
                try:
                    sound = row is None or rows.to_standing(row, today) == standing(
                        rows.timeline(db, subject), today
                    )
                except (ValueError, KeyError, msgspec.MsgspecError):
                    sound = False
                if not sound:
                    name = f"lesion id {subject}" if subject > 0 else f"capture {-subject}"
                    problems.append(f"The record of {name} is damaged")
    return problems


def _mend_thumbnail(records: Records, image: Stored, content: bytes) -> bool:
    path = records.database.root / image.thumbnail
    try:
        read_image(path)
    except ImageError:
        with explained(path):
            write_atomically(path, pictures.reduced(read_image(content)), private=True)
        return True
    return False
