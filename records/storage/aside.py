"""What a restore leaves beside the records: those it replaced, and a backup half unpacked."""

import shutil
from pathlib import Path

from dermtriage.records.errors import RecordsError
from dermtriage.records.model.cases import Patient
from dermtriage.records.storage import erasure, rows
from dermtriage.records.storage.database import RECORDS, Database, explained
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
    with explained(folder):
        shutil.rmtree(folder / STAGED, ignore_errors=True)
    found, unreadable = False, []
    for root in replaced(folder):
        try:
            found |= _erase_from(Database(root), patient_id, present)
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


def _erase_from(database: Database, patient_id: str, present: Patient | None) -> bool:
    """There, they may still have an id that has been corrected since."""
    erasure.finish(database)
    with database.read() as db:
        query = "SELECT * FROM patients WHERE patient_uid = ?"
        same = list(map(rows.to_patient, db.execute(query, [present and present.uid])))
        by_id = rows.find_patient(db, patient_id)
    if by_id and by_id not in same and not (present and present.clash(by_id)):
        same.append(by_id)
    for patient in same:
        erasure.erase_patient(database, patient)
    return bool(same)
