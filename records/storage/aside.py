"""What a restore leaves beside the records: those it replaced, and a backup half unpacked."""

import shutil
from pathlib import Path
from sqlite3 import Connection

from dermtriage.records.errors import RecordsError
from dermtriage.records.model.cases import Patient, now
from dermtriage.records.storage import erasure, rows
from dermtriage.records.storage.database import RECORDS, Database
from dermtriage.records.storage.edit import Edit
from dermtriage.runtime import InputError
from dermtriage.runtime.files import sync_folder

STAGED, REPLACED = f"{RECORDS}.partial", f"{RECORDS}-replaced-"


def replaced(folder: Path) -> list[Path]:
    """The earliest first."""
    return sorted(folder.glob(f"{REPLACED}*"))


def interrupted(folder: Path) -> bool:
    """Whether a restore has moved the records aside, and put nothing in their place."""
    return (folder / STAGED).exists() and not (folder / RECORDS).exists() and bool(replaced(folder))


def undo_restore(folder: Path) -> bool:
    """Clear up after a restore that did not finish, if there was one. Needs the folder's lock."""
    if not (folder / STAGED).exists():
        return False
    if interrupted(folder):
        replaced(folder)[-1].rename(folder / RECORDS)
        sync_folder(folder)
    shutil.rmtree(folder / STAGED)
    return True


def erase_everywhere(folder: Path, database: Database, patient_id: str) -> int:
    """Returns how many captures the present records had. They come last, so a kill hides nobody."""
    with database.read() as db:
        present = rows.find_patient(db, patient_id)
        uids = _uids(db, present) if present else []
    shutil.rmtree(folder / STAGED, ignore_errors=True)
    found, unreadable = False, []
    for root in replaced(folder):
        try:
            found |= _erase_from(Database(root), present or Patient(patient_id), uids)
        except RecordsError:
            unreadable.append(str(root))
    if not (present or found or unreadable):
        raise InputError("there is no patient with that id")
    count = erasure.erase_patient(database, present) if present else 0
    if unreadable:
        raise RecordsError(
            f"the patient is erased, but may remain in {', '.join(unreadable)}, "
            "which cannot be opened: delete that folder"
        )
    return count


def _uids(db: Connection, patient: Patient) -> list[str]:
    """Their own, those of the patients who were merged into them, and their captures'."""
    query = f"""SELECT old_patient FROM changes WHERE patient = ? AND field = 'merged'
        UNION SELECT uid FROM contents JOIN captures USING (capture) WHERE {rows.OF_PATIENT}"""
    return [patient.uid, *(uid for (uid,) in db.execute(query, [rows.number(db, patient)] * 2))]


def _erase_from(database: Database, patient: Patient, uids: list[str]) -> bool:
    """There, they may have an id that has been corrected since, and captures filed elsewhere."""
    among, values = "IN (SELECT value FROM json_each(?))", [rows.encode(uids)]
    with database.write() as db:
        found = db.execute(f"SELECT * FROM patients WHERE patient_uid {among}", values)
        same = list(map(rows.to_patient, found))
        by_id = rows.find_patient(db, patient.id)
        if by_id and by_id not in same and not patient.clash(by_id):
            same.append(by_id)
        edit = Edit(db, now())
        where = f"capture IN (SELECT capture FROM contents WHERE uid {among})"
        for capture in rows.captures(db, where, *values):
            edit.delete(capture)
            erasure.schedule(db)
        edit.settle()
    for each in same:
        erasure.erase_patient(database, each)
    erasure.finish(database)
    return bool(same)
