"""Records of version 1 knew only captures. Their referrals and results become entries."""

from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from sqlite3 import Connection

from dermtriage.records.model import care
from dermtriage.records.model.cases import Capture
from dermtriage.records.model.clinic import Intervals
from dermtriage.records.model.entries import Closure, Entry
from dermtriage.records.storage import pictures, rows
from dermtriage.records.storage.edit import save_standing


def from_version_1(db: Connection, images: Path) -> None:
    """No file is written, and no capture's version changes: a PACS holds what it held."""
    query = "SELECT lesion FROM lesions UNION SELECT -capture FROM captures WHERE lesion IS NULL"
    for (subject,) in db.execute(query).fetchall():
        for capture in rows.timeline(db, subject).captures:
            for entry in _entries(db, capture):
                rows.save_entry(db, subject, entry)
            with suppress(FileNotFoundError):  # `check` names it.
                content = (images / f"{capture.uid}{pictures.ORIGINAL_FILE}").read_bytes()
                update = "UPDATE contents SET sha256 = ? WHERE capture = ?"
                db.execute(update, [pictures.digest(content), capture.id])
        save_standing(db, subject, rows.timeline(db, subject), date.today())


def _entries(db: Connection, capture: Capture) -> list[Entry]:
    def changed(field: str) -> datetime:
        query = "SELECT at FROM changes WHERE capture = ? AND field = ? ORDER BY change DESC"
        row = db.execute(query, [capture.id, field]).fetchone()
        return datetime.fromisoformat(row[0]) if row else capture.changed_at

    grounds = care.on_picture(capture, Intervals())
    if not grounds and capture.decision:
        closure = Closure(changed("decision").date(), care.DECIDED[capture.decision])
        overruled = care.on_picture(replace(capture, decision=None), Intervals())
        grounds = [replace(each, closed=closure) for each in overruled]
    entries: list[Entry] = [replace(each, at=capture.taken_at) for each in grounds]
    if capture.pathology:
        diagnosis = care.on_pathology(capture, capture.pathology)
        entries.append(replace(diagnosis, at=changed("pathology")))
    return entries
