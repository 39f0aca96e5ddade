"""The SQLite file: its version, its transactions, its lock, and its failures in plain words."""

import errno
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

import filelock
import platformdirs

from dermtriage.records.errors import InUseError, RecordsError
from dermtriage.records.storage import migrations, upgrade

#: The data folder's sub-folder that holds all patient data, and the names within it.
RECORDS, DATABASE, IMAGES = "records", "records.sqlite", "images"
APPLICATION_ID = int.from_bytes(b"DERM", "big")
#: How long to wait for another thread's or process's transaction, in seconds.
PATIENCE = 30
_PRAGMAS = (
    "foreign_keys = ON",
    "synchronous = EXTRA",
    "fullfsync = ON",  # On macOS, fsync leaves a commit in the disk's own cache.
    "secure_delete = ON",
    "temp_store = MEMORY",
)
_FULL = "the disk is full; make room and try again. What was saved before is safe"
_DAMAGED = "the database is damaged; restore a backup"
_CAUSES = {
    "disk is full": _FULL,
    "I/O error": "the disk is full or failing. What was saved before is safe",
    "is locked": "another program is holding the database; try again",
    "malformed": _DAMAGED,
    "not a database": _DAMAGED,
}


def default_folder() -> Path:
    """The user's data folder."""
    return platformdirs.user_data_path("dermtriage", appauthor=False)


@contextmanager
def explained(place: Path) -> Iterator[None]:
    """Turn a failure of the disk or of SQLite into a `RecordsError`."""
    try:
        yield
    except sqlite3.Error as error:
        cause = next((words for sign, words in _CAUSES.items() if sign in str(error)), error)
        raise RecordsError(f"{place}: {cause}") from error
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise RecordsError(f"{place}: {_FULL if full else error.strerror or error}") from error


def lock(folder: Path) -> filelock.BaseFileLock:
    """Claim a data folder until the lock is released or the process dies."""
    held = filelock.FileLock(folder / "records.lock", timeout=0, mode=0o600, thread_local=False)
    with explained(folder):
        try:
            held.acquire()
        except filelock.Timeout:
            raise InUseError(
                f"{folder}: another dermtriage has these records open; use it, or close it first"
            ) from None
    return held


def uri(path: PurePath) -> str:
    """For a file that must exist. SQLite takes no host, so a UNC path's goes into the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri()) + "?mode=rw"


class Database:
    """Each transaction has a connection of its own, so any thread may start one."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.images = root / IMAGES
        path = root / DATABASE
        self._uri = uri(path.absolute())
        with explained(root):
            root.mkdir(0o700, exist_ok=True)
            self.images.mkdir(0o700, exist_ok=True)
            if not path.exists():
                path.touch(0o600)
        with self.read() as db:
            current = self._version(db) == len(migrations.STEPS)
        if not current:
            self._migrate()

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """A connection outside any transaction."""
        with (
            explained(self.root),
            closing(sqlite3.connect(self._uri, timeout=PATIENCE, uri=True)) as db,
        ):
            db.isolation_level, db.row_factory = None, sqlite3.Row
            for pragma in _PRAGMAS:
                db.execute(f"PRAGMA {pragma}")
            yield db

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent view."""
        with self.connect() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """All of the changes or none, on the disk when the block ends. One writer at a time."""
        with self.connect() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute("COMMIT")

    def _migrate(self) -> None:
        with self.write() as db:
            version = self._version(db)
            for step in migrations.STEPS[version:]:
                for statement in step.split(";\n"):
                    db.execute(statement)
            if version == 1:
                upgrade.from_version_1(db, self.images)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {len(migrations.STEPS)}")

    def _version(self, db: sqlite3.Connection) -> int:
        version, owner, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and owner != APPLICATION_ID:
            raise RecordsError(f"{self.root}: {DATABASE} is not a dermtriage database")
        if version > len(migrations.STEPS):
            raise RecordsError(
                f"{self.root}: these records are from a newer dermtriage (schema {version}; this "
                f"one reads up to {len(migrations.STEPS)}); upgrade it. Nothing was changed"
            )
        if not tables and any(self.images.iterdir()):
            raise RecordsError(
                f"{self.root}: the images have lost their database; restore a backup"
            )
        return int(version)
