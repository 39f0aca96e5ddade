"""The case records of one data folder."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from dermtriage.records.errors import RecordsError
from dermtriage.records.model.cases import now
from dermtriage.records.storage import aside, erasure
from dermtriage.records.storage.base import PAGE
from dermtriage.records.storage.captures import Captures
from dermtriage.records.storage.database import RECORDS, Database, default_folder, explained, lock
from dermtriage.records.storage.followup import FollowUp
from dermtriage.records.storage.lesions import Lesions
from dermtriage.records.storage.patients import Patients
from dermtriage.records.storage.pictures import ORIGINAL_FILE as ORIGINAL
from dermtriage.records.storage.pictures import THUMBNAIL_FILE as THUMBNAIL

__all__ = ["ORIGINAL", "PAGE", "THUMBNAIL", "Records"]


class Records(Patients, Lesions, Captures, FollowUp):
    """The records in a data folder, by default the user's. Threads may share one. Close it.

    A change is on the disk when its method returns. One instance at a time may have a folder
    open, besides those that are `shared`: short jobs, such as a backup, beside the window.
    Without `create`, a folder that has no records is an error.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        shared: bool = False,
        create: bool = True,
        user: str = "",
        clock: Callable[[], datetime] = now,
    ) -> None:
        self.folder = default_folder() if folder is None else Path(folder).expanduser()
        self.user, self.clock = user, clock
        with explained(self.folder), ExitStack() as stack:
            interrupted = aside.interrupted(self.folder)
            if not (create or interrupted or (self.folder / RECORDS).is_dir()):
                raise RecordsError(f"{self.folder}: there are no records in this folder")
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            #: What the user should be told on opening, or empty.
            self.notice = ""
            if interrupted or not shared:
                stack.callback(lock(self.folder).release)
                if aside.undo_restore(self.folder):
                    self.notice = "A restore was cut short. These are the records from before it."
            self.database = Database(self.folder / RECORDS)
            with suppress(RecordsError):  # On a full disk, the records must still open.
                erasure.finish(self.database)
            self._held = ExitStack() if shared else stack.pop_all()

    def close(self) -> None:
        self._held.close()

    def __enter__(self) -> "Records":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
