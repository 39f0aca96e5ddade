"""Making deleted rows and their images leave the files, even if the process dies half-way."""

from dataclasses import replace
from sqlite3 import Connection

from dermtriage.records.errors import RecordsError
from dermtriage.records.model.cases import Held, Patient
from dermtriage.records.storage import rows
from dermtriage.records.storage.database import Database


def erase_patient(database: Database, patient: Patient) -> int:
    """Returns how many captures they had. Files in the inbox that name them go too."""
    with database.write() as db:
        number = [rows.number(db, patient)]
        (count,) = db.execute(f"SELECT count(*) FROM captures WHERE {rows.OF_PATIENT}", number)
        db.execute("DELETE FROM patients WHERE patient = ?", number)
        for side in ("old", "new"):  # A capture that was moved away still names them.
            db.execute(
                f"UPDATE changes SET {side} = 'a deleted patient', {side}_patient = NULL"
                f" WHERE {side}_patient = ?",
                [patient.uid],
            )
        for capture in rows.captures(db, "lesion IS NULL"):
            if capture.held and patient.has_id(capture.held.likely):
                if capture.held.named:
                    db.execute("DELETE FROM captures WHERE capture = ?", [capture.id])
                else:
                    rows.save(db, replace(capture, held=Held(capture.held.doubt)))
        schedule(db)
    finish(database)
    return int(count[0])


def schedule(db: Connection) -> None:
    """Call in the transaction that deletes."""
    db.execute("REPLACE INTO settings VALUES ('erasure', lower(hex(randomblob(8))))")


def finish(database: Database) -> None:
    """Carry out a scheduled erasure, if there is one."""
    with database.read() as db:
        ticket = db.execute("SELECT value FROM settings WHERE name = 'erasure'").fetchone()
    if ticket is None:
        return
    try:
        sweep(database)
        with database.connect() as db:
            # `secure_delete` misses the copies that rows leave when they move between pages.
            db.execute("VACUUM")
            db.execute("DELETE FROM settings WHERE name = 'erasure' AND value = ?", ticket)
    except RecordsError as error:
        raise RecordsError(
            f"deleted, but traces may stay in the files until the records are next opened: {error}"
        ) from error


def sweep(database: Database, pattern: str = "*") -> None:
    """Remove the matching files that belong to no capture or overview."""
    # Images are written under the write lock too, so none of these is about to gain a row.
    with database.write() as db:
        kept = {
            uid for (uid,) in db.execute("SELECT uid FROM contents UNION SELECT uid FROM overviews")
        }
        for path in database.images.glob(pattern):
            if path.stem not in kept and path.is_file():
                path.unlink()
