"""What each part of the store has: the database, the clock, the user, settings and image files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path
from typing import TypeVar

from dermtriage.records.errors import RecordsError
from dermtriage.records.model import text
from dermtriage.records.model.cases import Capture, Change, Overview
from dermtriage.records.model.clinic import Clinic
from dermtriage.records.storage import erasure, pictures, rows
from dermtriage.records.storage.database import Database, explained
from dermtriage.records.storage.edit import Edit
from dermtriage.records.storage.pictures import ORIGINAL_FILE, THUMBNAIL_FILE
from dermtriage.runtime.files import write_atomically
from dermtriage.runtime.read.images import read_image
from dermtriage.runtime.types import Pixels

T = TypeVar("T")
PAGE = 100


class Base:
    folder: Path
    database: Database
    clock: Callable[[], datetime]
    #: Who makes the changes from now on. It goes into the history, and under a letter.
    user: str

    def now(self) -> datetime:
        moment = self.clock()
        return moment if moment.tzinfo else moment.astimezone()

    def today(self) -> date:
        return self.now().date()

    def setting(self, name: str, kind: type[T], default: T) -> T:
        """`kind` is any type that msgspec can decode."""
        with self.database.read() as db:
            return rows.setting(db, name, kind, default)

    def set_setting(self, name: str, value: object) -> None:
        with self.database.write() as db:
            db.execute("REPLACE INTO settings VALUES (?, ?)", [name, rows.encode(value)])

    def clinic(self) -> Clinic:
        return self.setting("clinic", Clinic, Clinic())

    def set_clinic(self, clinic: Clinic) -> None:
        self.set_setting("clinic", clinic)

    def image(self, capture: Capture | Overview) -> bytes:
        """The original file, for `runtime.images.read_image`."""
        with explained(path := self.database.images / f"{capture.uid}{ORIGINAL_FILE}"):
            return path.read_bytes()

    def thumbnail(self, capture: Capture | Overview) -> bytes:
        """An upright sRGB JPEG of at most 320 pixels a side. One that is lost is made again."""
        with explained(path := self.database.images / f"{capture.uid}{THUMBNAIL_FILE}"):
            with suppress(FileNotFoundError):
                return path.read_bytes()
            return pictures.reduced(read_image(self.image(capture)))

    @contextmanager
    def edit(self) -> Iterator[Edit]:
        """One transaction. Every change goes through here, so no standing is ever stale."""
        with self.database.write() as db:
            edit = Edit(db, self.now(), text.line("a user's name", self.user, 100))
            yield edit
            edit.settle()

    @contextmanager
    def _adding(self, uid: str, content: bytes, pixels: Pixels) -> Iterator[Edit]:
        """An edit that is committed only once an image's files are on the disk."""
        files = {ORIGINAL_FILE: content, THUMBNAIL_FILE: pictures.reduced(pixels)}
        try:
            with self.edit() as edit:
                yield edit
                for end, each in files.items():
                    write_atomically(self.database.images / f"{uid}{end}", each, private=True)
        except RecordsError:
            with suppress(RecordsError):  # Give a full disk its room back.
                erasure.sweep(self.database, f"{uid}.*")
            raise

    def _history(self, where: str, *values: object) -> list[Change]:
        query = f"SELECT at, field, old, new, author FROM changes WHERE {where} ORDER BY change"
        with self.database.read() as db:
            found = db.execute(query, values)
            return [Change(datetime.fromisoformat(at), *rest) for at, *rest in found]
