"""Between the tables and the model's values. Each function works in its caller's transaction.

`contents` holds what a capture is. `captures` holds only what a search scans, derived from that,
so that 100,000 of its rows are quick to read. `standings` is derived too, by `edit`.

A subject is whatever has a standing: a lesion's id, or minus the id of a capture that has none.
"""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from sqlite3 import Connection, Row
from typing import TypeVar

import msgspec

from dermtriage.records.model import text, wording
from dermtriage.records.model.cases import (
    Capture,
    Delivery,
    Held,
    Lesion,
    Mark,
    Order,
    Pathology,
    Patient,
    Pin,
)
from dermtriage.records.model.entries import Checklist, Diagnosis, Entry, Ground, Plan, Size
from dermtriage.records.model.standing import Standing
from dermtriage.records.model.timeline import Timeline
from dermtriage.runtime import Assessment, InputError

T = TypeVar("T")
KINDS = {kind.__name__.lower(): kind for kind in (Plan, Checklist, Diagnosis, Size, Ground)}
OF_PATIENT = "lesion IN (SELECT lesion FROM lesions WHERE patient = ?)"
#: Picks one capture of each open referral.
OPEN = "referred"
_PIN, _MARK, _PATHOLOGY, _ORDER, _HELD = (
    msgspec.json.Decoder(kind | None) for kind in (Pin, Mark, Pathology, Order, Held)
)
_STANDING = msgspec.json.Decoder(Standing)


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def setting(db: Connection, name: str, kind: type[T], default: T) -> T:
    row = db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
    return msgspec.json.decode(row[0], type=kind) if row else default


def find_patient(db: Connection, patient_id: str) -> Patient | None:
    key = text.key(text.line("a patient id", patient_id))
    row = db.execute("SELECT * FROM patients WHERE patient_key = ?", [key]).fetchone()
    return row and to_patient(row)


def patient(db: Connection, patient_id: str) -> Patient:
    if found := find_patient(db, patient_id):
        return found
    raise InputError("there is no patient with that id")


def number(db: Connection, patient: Patient) -> int:
    """The patient's row."""
    found = db.execute("SELECT patient FROM patients WHERE patient_key = ?", [text.key(patient.id)])
    return int(found.fetchone()[0])


def add_patient(db: Connection, patient: Patient) -> int:
    insert = "INSERT INTO patients VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, '{}', 0)"
    return db.execute(insert, patient_values(patient)).lastrowid or 0


def patient_values(patient: Patient) -> list[str | None]:
    """For the seven columns of `patients` after the first, in order."""
    born = patient.born.isoformat() if patient.born else None
    key, words = text.key(patient.id), _words([patient.id, patient.name, born])
    return [key, patient.uid, patient.id, patient.name, born, patient.sex, words]


def lesions(db: Connection, where: str, *values: object) -> list[Lesion]:
    query = f"SELECT * FROM lesions JOIN patients USING (patient) WHERE {where} ORDER BY number"
    return list(map(to_lesion, db.execute(query, values)))


def lesion(db: Connection, lesion_id: int) -> Lesion:
    if found := lesions(db, "lesion = ?", bounded(lesion_id)):
        return found[0]
    raise InputError(f"there is no lesion {lesion_id}")


def captures(
    db: Connection, where: str, *values: object, limit: int = -1, today: date | None = None
) -> list[Capture]:
    """Those that a condition on the table `captures` picks, the last filed first."""
    query = f"""SELECT * FROM
        (SELECT capture, lesion FROM captures WHERE {where} ORDER BY capture DESC LIMIT ?)
        JOIN contents USING (capture) LEFT JOIN outbox USING (capture)
        LEFT JOIN lesions USING (lesion) LEFT JOIN patients USING (patient)
        LEFT JOIN standings ON subject = coalesce(lesion, -capture)
        ORDER BY capture DESC"""
    found = db.execute(query, [*values, bounded(limit)]).fetchall()
    # What a lesion's captures share is decoded once.
    subjects = {row["lesion"] or -row["capture"]: row for row in found}
    shared = {
        subject: (row["lesion"] and to_lesion(row), row["standing"] and to_standing(row, today))
        for subject, row in subjects.items()
    }
    return [_to_capture(row, *shared[row["lesion"] or -row["capture"]]) for row in found]


def capture(db: Connection, capture_id: int, today: date | None = None) -> Capture:
    if found := captures(db, "capture = ?", bounded(capture_id), today=today):
        return found[0]
    raise InputError(f"there is no capture {capture_id}")


def subject_of(capture: Capture) -> int:
    return capture.lesion.id if capture.lesion else -capture.id


def timeline(db: Connection, subject: int, today: date | None = None) -> Timeline:
    where = "lesion = ?" if subject >= 0 else "capture = -?"
    own = lesion(db, subject) if subject >= 0 else None
    found = db.execute(f"SELECT * FROM entries WHERE {where} ORDER BY entry", [subject])
    entries = tuple(map(to_entry, found))
    return Timeline(own, tuple(reversed(captures(db, where, subject, today=today))), entries)


def save_entry(db: Connection, subject: int, entry: Entry) -> int:
    """Write an entry, as a new one if its id is 0. Returns the id."""
    document = msgspec.to_builtins(entry)
    del document["id"], document["capture"]
    owners = [subject, entry.capture] if subject > 0 else [None, -subject]
    kind = type(entry).__name__.lower()
    saved = db.execute(
        "REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)",
        [entry.id or None, *owners, kind, entry.day.isoformat(), encode(document)],
    )
    return saved.lastrowid or 0


def matching(column: str, query: str) -> tuple[str, Sequence[str]]:
    """The condition that every word of the query is in the column, and its values."""
    # GLOB scans several times as fast as `instr`, and a long word rules out the most rows.
    terms = sorted(text.terms(query), key=len, reverse=True)
    patterns = ["*" + re.sub(r"[*?[]", r"[\g<0>]", term) + "*" for term in terms]
    return " AND ".join([f"{column} GLOB ?"] * len(terms)) or "1", patterns


def save(db: Connection, capture: Capture) -> int:
    """Write a capture, as a new one if its id is 0. Returns the id."""
    assessment, lesion = capture.assessment, capture.lesion
    day = capture.taken_at.date().isoformat()
    words: list[str | None] = [day, capture.status, *assessment.reasons, capture.note]
    if lesion:
        words += [lesion.patient.id, lesion.patient.name, lesion.place]
    if capture.prediction:
        words += [assessment.label, capture.prediction]
    if capture.pathology:
        words += [capture.pathology.diagnosis, wording.pathology(capture)]
    if capture.order:
        words.append(capture.order.accession)
    inserted = db.execute(
        """INSERT INTO captures VALUES (?, ?, ?, 0, ?, ?) ON CONFLICT (capture) DO UPDATE SET
        lesion = excluded.lesion, confirmed = excluded.confirmed, words = excluded.words""",
        [capture.id or None, lesion and lesion.id, day, bool(capture.pathology), _words(words)],
    )
    capture_id = capture.id or inserted.lastrowid or 0
    values = {
        "changed_at": capture.changed_at.isoformat(),
        "decision": capture.decision,
        "note": capture.note,
        "pathology": encode(capture.pathology),
        "worklist_order": encode(capture.order),
        "mm_per_pixel": capture.mm_per_pixel,
        "held": encode(capture.held),
    }
    if capture.id:
        query = f"UPDATE contents SET {' = ?, '.join(values)} = ? WHERE capture = ?"
    else:
        values |= {
            "uid": capture.uid,
            "taken_at": capture.taken_at.isoformat(),
            "names": json.dumps(dict(capture.names), ensure_ascii=False),
            "assessment": json.dumps(assessment.to_dict(arrays=True), ensure_ascii=False),
            "source": capture.source,
            "author": capture.by,
        }
        query = (
            f"INSERT INTO contents ({', '.join(values)}, capture) VALUES ({'?, ' * len(values)}?)"
        )
    db.execute(query, [*values.values(), capture_id])
    return capture_id


def to_patient(row: Row) -> Patient:
    born = row["born"] and date.fromisoformat(row["born"])
    return Patient(row["patient_id"], row["name"], born, row["sex"], row["patient_uid"])


def to_lesion(row: Row) -> Lesion:
    return Lesion(
        row["lesion"],
        to_patient(row),
        row["site"],
        row["detail"],
        row["tracking_uid"],
        row["number"],
        pin=_PIN.decode(row["pin"]),
        mark=_MARK.decode(row["mark"]),
    )


def to_entry(row: Row) -> Entry:
    document = json.loads(row["document"]) | {"id": row["entry"], "capture": row["capture"]}
    return msgspec.convert(document, KINDS[row["kind"]])


def to_standing(row: Row, today: date | None = None) -> Standing:
    """The day that it is asked for decides only whether it is overdue."""
    return replace(_STANDING.decode(row["standing"]), today=today or date.today())


def _to_capture(row: Row, lesion: Lesion | None, standing: Standing | None) -> Capture:
    delivery: Delivery | None = None
    if row["queued_at"]:
        delivery = "queued"
    elif row["sent_version"]:
        delivery = "sent" if row["sent_version"] == row["changed_at"] else "changed"
    return Capture(
        id=row["capture"],
        taken_at=datetime.fromisoformat(row["taken_at"]),
        changed_at=datetime.fromisoformat(row["changed_at"]),
        assessment=Assessment.from_dict(json.loads(row["assessment"])),
        names=json.loads(row["names"]),
        lesion=lesion,
        decision=row["decision"],
        note=row["note"],
        pathology=_PATHOLOGY.decode(row["pathology"]),
        order=_ORDER.decode(row["worklist_order"]),
        delivery=delivery,
        uid=row["uid"],
        source=row["source"],
        by=row["author"],
        mm_per_pixel=row["mm_per_pixel"],
        held=_HELD.decode(row["held"]),
        standing=standing,
    )


def _words(texts: Iterable[str | None]) -> str:
    return " ".join(dict.fromkeys(text.searchable(" ".join(filter(None, texts))).split()))


def bounded(value: int) -> int:
    """Within SQLite's integers."""
    return max(-1, min(value, 2**63 - 1))
