"""The store's patients: their details, risks and overview photographs."""

from dataclasses import replace
from datetime import datetime
from sqlite3 import Connection

import msgspec

from dermtriage.records.model import text, wording
from dermtriage.records.model.cases import Change, Overview, Patient, Risks, new_uid
from dermtriage.records.storage import aside, erasure, moving, pictures, rows
from dermtriage.records.storage.base import PAGE, Base
from dermtriage.records.storage.edit import Edit
from dermtriage.records.storage.origin import read_origin
from dermtriage.runtime import InputError
from dermtriage.runtime.types import ImageSource


class Patients(Base):
    def patient(self, patient_id: str) -> Patient | None:
        with self.database.read() as db:
            return rows.find_patient(db, patient_id)

    def patients(self, query: str = "", limit: int = PAGE) -> list[Patient]:
        """Those whose id, name or birth date has every word of the query, the newest first."""
        where, terms = rows.matching("patient_words", query)
        select = f"SELECT * FROM patients WHERE {where} ORDER BY patient DESC LIMIT ?"
        with self.database.read() as db:
            return list(map(rows.to_patient, db.execute(select, [*terms, limit])))

    def likely_duplicates(self, patient: Patient) -> list[Patient]:
        """Those with another id, but the same name and birth date."""
        if not (patient.name and patient.born):
            return []
        query = "SELECT * FROM patients WHERE born = ? AND patient_key != ?"
        with self.database.read() as db:
            found = db.execute(query, [patient.born.isoformat(), text.key(patient.id)]).fetchall()
        name = text.spelling(patient.name)
        return [rows.to_patient(row) for row in found if text.spelling(row["name"]) == name]

    def add_patient(self, patient: Patient) -> Patient:
        """Add a patient, or fill in the blanks of a known one. Details that clash are refused."""
        with self.edit() as edit:
            if (known := rows.find_patient(edit.db, patient.id)) is None:
                patient = replace(patient, uid=new_uid())
                number = rows.add_patient(edit.db, patient)
                edit.log("patient", "", wording.patient(patient), patient=number)
                return patient
            if clash := known.clash(patient):
                raise InputError(
                    f"that patient id is recorded with another {clash}: "
                    "check the id, or correct the patient's details"
                )
            return _rewrite(edit, known, known.completed_by(patient))

    def update_patient(self, patient_id: str, patient: Patient) -> Patient:
        """Correct a patient's details, the id among them."""
        with self.edit() as edit:
            known = rows.patient(edit.db, patient_id)
            if (rows.find_patient(edit.db, patient.id) or known).uid != known.uid:
                raise InputError("another patient has that id: merge the two instead")
            return _rewrite(edit, known, replace(patient, uid=known.uid))

    def merge_patients(self, patient_id: str, into: str) -> Patient:
        """Give one patient all that another has. `into` keeps their details, and fills blanks."""
        with self.edit() as edit:
            db = edit.db
            gone, kept = rows.patient(db, patient_id), rows.patient(db, into)
            if gone.uid == kept.uid:
                raise InputError("a patient cannot be merged with themselves")
            if gone.born and kept.born and gone.born != kept.born:
                raise InputError("their birth dates differ: correct the wrong one first")
            kept = _rewrite(edit, kept, kept.completed_by(gone))
            old, new = rows.number(db, gone), rows.number(db, kept)
            for lesion in rows.lesions(db, "patient = ?", old):
                moving.move_lesion(edit, lesion, kept, same_person=True)
            _set_risks(edit, new, _risks(edit.db, new).joined(_risks(edit.db, old)))
            for table in ("overviews", "changes"):
                db.execute(f"UPDATE {table} SET patient = ? WHERE patient = ?", [new, old])
            for side in ("old_patient", "new_patient"):
                db.execute(f"UPDATE changes SET {side} = ? WHERE {side} = ?", [kept.uid, gone.uid])
            _rename_in_inbox(edit, gone, kept)
            db.execute("DELETE FROM patients WHERE patient = ?", [old])
            names = (gone, kept)  # By this, an erasure finds them in records that are set aside.
            edit.log("merged", wording.patient(gone), wording.patient(kept), names, patient=new)
            return kept

    def delete_patient(self, patient_id: str) -> int:
        """Erase a patient, with their lesions, captures and images. Returns the captures' count.

        They leave the records that a restore has set aside too, even if they are only there.
        """
        return aside.erase_everywhere(self.folder, self.database, patient_id)

    def patient_history(self, patient_id: str) -> list[Change]:
        """The changes to a patient's own details, the earliest first."""
        with self.database.read() as db:
            number = rows.number(db, rows.patient(db, patient_id))
        return self._history("patient = ?", number)

    def risks(self, patient_id: str) -> Risks:
        with self.database.read() as db:
            return _risks(db, rows.number(db, rows.patient(db, patient_id)))

    def set_risks(self, patient_id: str, risks: Risks) -> None:
        with self.edit() as edit:
            _set_risks(edit, rows.number(edit.db, rows.patient(edit.db, patient_id)), risks)

    def overviews(self, patient_id: str) -> list[Overview]:
        """The first added first. `image` and `thumbnail` read them."""
        query = "SELECT overview, taken_at, uid FROM overviews WHERE patient = ? ORDER BY overview"
        with self.database.read() as db:
            found = db.execute(query, [rows.number(db, rows.patient(db, patient_id))])
            return [Overview(number, datetime.fromisoformat(at), uid) for number, at, uid in found]

    def add_overview(self, patient_id: str, image: ImageSource) -> Overview:
        content, pixels = pictures.original(image)
        origin = read_origin(content)
        overview = Overview(0, min(origin.taken_at or self.now(), self.now()))
        with self._adding(overview.uid, content, pixels) as edit:
            patient = rows.patient(edit.db, patient_id)
            if not origin.may_be_of(patient):
                raise InputError("this file names another patient")
            number, taken_at = rows.number(edit.db, patient), overview.taken_at
            added = edit.db.execute(
                "INSERT INTO overviews VALUES (NULL, ?, ?, ?, ?)",
                [number, overview.uid, taken_at.isoformat(), pictures.digest(content)],
            )
            edit.log("overview", "", f"Taken {taken_at.date()}", patient=number)
        return replace(overview, id=added.lastrowid or 0)

    def delete_overview(self, overview_id: int) -> None:
        """Erase an overview, and the marks on it."""
        with self.edit() as edit:
            db, number = edit.db, [rows.bounded(overview_id)]
            row = db.execute("SELECT * FROM overviews WHERE overview = ?", number).fetchone()
            if row is None:
                raise InputError(f"there is no overview {overview_id}")
            for lesion in rows.lesions(db, "patient = ?", row["patient"]):
                if lesion.mark and lesion.mark.overview == overview_id:
                    moving.rewrite_lesion(edit, lesion, replace(lesion, mark=None))
            db.execute("DELETE FROM overviews WHERE overview = ?", number)
            edit.log("overview", f"Taken {row['taken_at'][:10]}", "", patient=row["patient"])
            erasure.schedule(db)
        erasure.finish(self.database)


def _rewrite(edit: Edit, old: Patient, new: Patient) -> Patient:
    if new != old:
        number = rows.number(edit.db, old)
        before = rows.captures(edit.db, rows.OF_PATIENT, number)
        edit.db.execute(
            """UPDATE patients SET (patient_key, patient_uid, patient_id, name, born, sex,
            patient_words) = (?, ?, ?, ?, ?, ?, ?) WHERE patient = ?""",
            [*rows.patient_values(new), number],
        )
        edit.log("patient", wording.patient(old), wording.patient(new), patient=number)
        for capture in before:
            # The worklist's order was for the old id.
            order = capture.order if old.has_id(new.id) else None
            edit.change(capture, lesion=replace(capture.assigned(), patient=new), order=order)
        _rename_in_inbox(edit, old, new)
    return new


def _rename_in_inbox(edit: Edit, old: Patient, new: Patient) -> None:
    for capture in rows.captures(edit.db, "lesion IS NULL"):
        if capture.held and old.has_id(capture.held.likely):
            edit.change(capture, held=replace(capture.held, likely=new.id))


def _risks(db: Connection, number: int) -> Risks:
    (document,) = db.execute("SELECT risks FROM patients WHERE patient = ?", [number]).fetchone()
    return msgspec.json.decode(document, type=Risks)


def _set_risks(edit: Edit, number: int, risks: Risks) -> None:
    edit.log("risks", wording.risks(_risks(edit.db, number)), wording.risks(risks), patient=number)
    edit.db.execute("UPDATE patients SET risks = ? WHERE patient = ?", [rows.encode(risks), number])
