"""The case records: patients, their lesions, and captures."""

import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from sqlite3 import Connection
from typing import Any, get_args

from dermtriage.records import erasure, pictures, rows, text, wording
from dermtriage.records.cases import (
    MAX_NOTE,
    Capture,
    Change,
    Lesion,
    Order,
    Pathology,
    Patient,
    Visit,
    check_choice,
    class_names,
    new_uid,
    now,
)
from dermtriage.records.database import RECORDS, Database, default_folder, explained, lock
from dermtriage.records.errors import RecordsError
from dermtriage.records.files import private_file
from dermtriage.records.sites import UNSPECIFIED
from dermtriage.runtime import Assessment, InputError
from dermtriage.runtime.decide.policy import Status
from dermtriage.runtime.metadata import Metadata
from dermtriage.runtime.types import ImageSource

PAGE = 100
ORIGINAL, THUMBNAIL = ".original", ".thumbnail"
_OF_PATIENT = "lesion IN (SELECT lesion FROM lesions WHERE patient = ?)"


class Records:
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
    ) -> None:
        self.folder = default_folder() if folder is None else Path(folder).expanduser()
        with explained(self.folder):
            if not create and not (self.folder / RECORDS).is_dir():
                raise RecordsError(f"{self.folder}: there are no records in this folder")
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            if not shared:
                stack.callback(lock(self.folder).release)
            self.database = Database(self.folder / RECORDS)
            with suppress(RecordsError):  # On a full disk, the records must still open.
                erasure.finish(self.database)
            self._held = stack.pop_all()

    def close(self) -> None:
        self._held.close()

    def __enter__(self) -> "Records":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Patients

    def patient(self, patient_id: str) -> Patient | None:
        with self.database.read() as db:
            return rows.find_patient(db, patient_id)

    def patients(self, query: str = "", limit: int = PAGE) -> list[Patient]:
        """Those whose id, name or birth date has every word of the query, the newest first."""
        where, terms = rows.matching("patient_words", query)
        select = f"SELECT * FROM patients WHERE {where} ORDER BY patient DESC LIMIT ?"
        with self.database.read() as db:
            return list(map(rows.to_patient, db.execute(select, [*terms, limit])))

    def add_patient(self, patient: Patient) -> Patient:
        """Add a patient, or fill in the blanks of a known one. Details that clash are refused."""
        with self.database.write() as db:
            if (known := rows.find_patient(db, patient.id)) is None:
                patient = replace(patient, uid=new_uid())
                values = rows.patient_values(patient)
                db.execute("INSERT INTO patients VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values)
                return patient
            details = {}
            for name, words in {"name": "name", "born": "birth date", "sex": "sex"}.items():
                old, new = getattr(known, name), getattr(patient, name)
                if old and new and _spelling(old) != _spelling(new):
                    raise InputError(
                        f"that patient id is recorded with another {words}: "
                        "check the id, or correct the patient's details"
                    )
                details[name] = old or new
            return _rewrite_patient(db, known, replace(known, **details))

    def update_patient(self, patient_id: str, patient: Patient) -> Patient:
        """Correct a patient's details, the id among them."""
        with self.database.write() as db:
            known = rows.patient(db, patient_id)
            if (rows.find_patient(db, patient.id) or known).uid != known.uid:
                raise InputError("another patient has that id: move the captures there instead")
            return _rewrite_patient(db, known, replace(patient, uid=known.uid))

    def delete_patient(self, patient_id: str) -> int:
        """Erase a patient, with their lesions, captures and images. Returns the captures' count."""
        with self.database.write() as db:
            patient = rows.patient(db, patient_id)
            number = [rows.number(db, patient)]
            (count,) = db.execute(f"SELECT count(*) FROM captures WHERE {_OF_PATIENT}", number)
            db.execute("DELETE FROM patients WHERE patient = ?", number)
            for side in ("old", "new"):  # A capture that was moved away still names them.
                db.execute(
                    f"UPDATE history SET {side} = 'a deleted patient', {side}_patient = NULL"
                    f" WHERE {side}_patient = ?",
                    [patient.uid],
                )
            erasure.schedule(db)
        erasure.finish(self.database)
        return int(count[0])

    # Lesions

    def lesion(self, lesion_id: int) -> Lesion:
        with self.database.read() as db:
            return rows.lesion(db, lesion_id)

    def lesions(self, patient_id: str) -> list[Lesion]:
        with self.database.read() as db:
            return rows.lesions(db, "patient = ?", rows.number(db, rows.patient(db, patient_id)))

    def add_lesion(self, patient_id: str, site: str = UNSPECIFIED, detail: str = "") -> Lesion:
        """`site` is a key of `SITES`, and `detail` says where exactly."""
        with self.database.write() as db:
            lesion = Lesion(0, rows.patient(db, patient_id), site, detail)
            added = db.execute(
                "INSERT INTO lesions (patient, site, detail, tracking_uid) VALUES (?, ?, ?, ?)",
                [rows.number(db, lesion.patient), site, lesion.detail, lesion.tracking_uid],
            )
            return replace(lesion, id=added.lastrowid or 0)

    def update_lesion(self, lesion_id: int, site: str, detail: str = "") -> Lesion:
        with self.database.write() as db:
            lesion = replace(rows.lesion(db, lesion_id), site=site, detail=detail)
            before = rows.captures(db, "lesion = ?", lesion_id)
            update = "UPDATE lesions SET site = ?, detail = ? WHERE lesion = ?"
            db.execute(update, [site, lesion.detail, lesion_id])
            for capture in before:
                _change(db, capture, lesion=lesion)
            return lesion

    def visits(self, lesion_id: int) -> list[Visit]:
        """A lesion's captures by day, the earliest first."""
        with self.database.read() as db:
            captures = rows.captures(db, "lesion = ?", rows.lesion(db, lesion_id).id)
        captures.sort(key=lambda each: (each.taken_at.date(), each.taken_at, each.id))
        days = groupby(captures, lambda each: each.taken_at.date())
        return [Visit(day, tuple(taken)) for day, taken in days]

    # Captures

    def add_capture(
        self,
        image: ImageSource,
        assessment: Assessment,
        metadata: Metadata,
        lesion_id: int | None = None,
        *,
        order: Order | None = None,
        taken_at: datetime | None = None,
    ) -> Capture:
        """Keep an image with its assessment. `metadata` is that of the model that made it."""
        if assessment.policy != "safe":
            raise InputError("the records take only assessments made under the policy `safe`")
        if set(assessment.probabilities) != set(metadata.classes):
            raise InputError("the assessment was made by a model with other classes")
        taken_at = taken_at or now()
        taken_at = taken_at if taken_at.tzinfo else taken_at.astimezone()
        capture = Capture(0, taken_at, now(), assessment, class_names(metadata))
        content, pixels = pictures.original(image)
        files = {ORIGINAL: content, THUMBNAIL: pictures.reduced(pixels)}
        try:
            with self.database.write() as db:
                capture = replace(capture, **_filing(db, lesion_id, order))
                capture = replace(capture, id=rows.save(db, capture))
                for suffix, content in files.items():
                    with private_file(self._path(capture, suffix)) as file:
                        file.write(content)
        except RecordsError:
            with suppress(RecordsError):  # Give a full disk its room back.
                erasure.sweep(self.database, f"{capture.uid}.*")
            raise
        return capture

    def capture(self, capture_id: int) -> Capture:
        with self.database.read() as db:
            return rows.capture(db, capture_id)

    def image(self, capture: Capture) -> bytes:
        """The original file, for `runtime.images.read_image`."""
        return self._read(capture, ORIGINAL)

    def thumbnail(self, capture: Capture) -> bytes:
        """An upright sRGB JPEG of at most 320 pixels a side."""
        return self._read(capture, THUMBNAIL)

    def assign(self, capture_id: int, lesion_id: int | None, order: Order | None = None) -> Capture:
        """File a capture under a lesion, move it to another, or with None, unassign it."""
        with self.database.write() as db:
            capture = rows.capture(db, capture_id)
            filing = _filing(db, lesion_id, order)
            if filing["lesion"] is None:
                db.execute("UPDATE outbox SET queued_at = NULL WHERE capture = ?", [capture_id])
            elif filing["lesion"].patient == capture.patient:
                filing["order"] = order or capture.order
            return _change(db, capture, **filing)

    def set_decision(self, capture_id: int, decision: Status | None) -> Capture:
        """Record the clinician's own decision, or with None, withdraw it."""
        if decision is not None:
            check_choice("a decision", decision, get_args(Status))
        with self.database.write() as db:
            return _change(db, rows.capture(db, capture_id), decision=decision)

    def set_note(self, capture_id: int, note: str) -> Capture:
        note = text.paragraphs("a note", note, MAX_NOTE)
        with self.database.write() as db:
            return _change(db, rows.capture(db, capture_id), note=note)

    def set_pathology(self, capture_id: int, pathology: Pathology | None) -> Capture:
        """A diagnosis that spells a class, or its full name, is kept as that class."""
        with self.database.write() as db:
            capture = rows.capture(db, capture_id)
            if pathology is not None:
                labels = {
                    text.key(each): pair[0] for pair in capture.names.items() for each in pair
                }
                typed = pathology.diagnosis
                pathology = replace(pathology, diagnosis=labels.get(text.key(typed), typed))
            return _change(db, capture, pathology=pathology)

    def history(self, capture_id: int) -> list[Change]:
        """Every change since the capture was taken, the earliest first."""
        query = "SELECT at, field, old, new FROM history WHERE capture = ? ORDER BY change"
        with self.database.read() as db:
            found = db.execute(query, [rows.capture(db, capture_id).id])
            return [Change(datetime.fromisoformat(at), *rest) for at, *rest in found]

    def delete_capture(self, capture_id: int) -> None:
        """Erase one capture, with its image and history."""
        with self.database.write() as db:
            db.execute("DELETE FROM captures WHERE capture = ?", [rows.capture(db, capture_id).id])
            erasure.schedule(db)
        erasure.finish(self.database)

    # Finding

    def search(
        self,
        query: str = "",
        *,
        patient_id: str | None = None,
        open_referrals: bool = False,
        unassigned: bool = False,
        before: int | None = None,
        limit: int = PAGE,
    ) -> list[Capture]:
        """The captures that have every word of the query, the last filed first.

        A word may be any part of a patient's id or name, a site, a date, a status, a reason, a
        prediction, a note or a diagnosis. For the next page, give the last id as `before`.
        """
        where, terms = rows.matching("words", query)
        values: list[object] = [*terms]
        with self.database.read() as db:
            if patient_id is not None:
                where += f" AND {_OF_PATIENT}"
                values.append(rows.number(db, rows.patient(db, patient_id)))
            if before is not None:
                where += " AND capture < ?"
                values.append(before)
            where += " AND lesion IS NULL" * unassigned + f" AND {rows.OPEN}" * open_referrals
            return rows.captures(db, where, *values, limit=limit)

    def count_open_referrals(self) -> int:
        with self.database.read() as db:
            return int(db.execute(f"SELECT count(*) FROM captures WHERE {rows.OPEN}").fetchone()[0])

    def _path(self, capture: Capture, suffix: str) -> Path:
        return self.database.images / f"{capture.uid}{suffix}"

    def _read(self, capture: Capture, suffix: str) -> bytes:
        with explained(self._path(capture, suffix)):
            return self._path(capture, suffix).read_bytes()


def _change(db: Connection, old: Capture, **changes: Any) -> Capture:
    """Save changes to a capture, and their history."""
    if all(getattr(old, name) == value for name, value in changes.items()):
        return old
    # `changed_at` is the capture's version, so it moves on even where the clock does not.
    new = replace(old, changed_at=max(now(), old.changed_at + timedelta(microseconds=1)), **changes)
    rows.save(db, new)
    for field, before, after in (
        ("lesion", wording.filing(old.lesion), wording.filing(new.lesion)),
        ("decision", old.decision or "", new.decision or ""),
        ("note", old.note, new.note),
        ("pathology", wording.pathology(old), wording.pathology(new)),
    ):
        if before != after:
            named = [each.patient if field == "lesion" else None for each in (old, new)]
            db.execute(
                "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                [old.id, new.changed_at.isoformat(), field, before, after]
                + [patient and patient.uid for patient in named],
            )
    return rows.capture(db, old.id)


def _rewrite_patient(db: Connection, old: Patient, new: Patient) -> Patient:
    if new != old:
        number = rows.number(db, old)
        before = rows.captures(db, _OF_PATIENT, number)
        db.execute(
            """UPDATE patients SET (patient_key, patient_uid, patient_id, name, born, sex,
            patient_words) = (?, ?, ?, ?, ?, ?, ?) WHERE patient = ?""",
            [*rows.patient_values(new), number],
        )
        for capture in before:
            # The worklist's order was for the old id.
            order = capture.order if text.key(new.id) == text.key(old.id) else None
            _change(db, capture, lesion=replace(capture.assigned(), patient=new), order=order)
    return new


def _filing(db: Connection, lesion_id: int | None, order: Order | None) -> dict[str, Any]:
    lesion = None if lesion_id is None else rows.lesion(db, lesion_id)
    if order and not (lesion and text.key(lesion.patient.id) == text.key(order.patient.id)):
        raise InputError("a worklist entry can only be filed under a lesion of its own patient")
    return {"lesion": lesion, "order": order}


def _spelling(detail: object) -> list[str]:
    """The same for "Family, Given" as for "Given Family"."""
    return sorted(text.searchable(str(detail)).replace(",", " ").replace("^", " ").split())
