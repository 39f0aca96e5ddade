"""One change to the records, with its history. Standings are worked out before it is committed."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cached_property
from sqlite3 import Connection
from typing import Any

from dermtriage.records.model import wording
from dermtriage.records.model.cases import Capture, Patient
from dermtriage.records.model.clinic import Clinic, Intervals
from dermtriage.records.model.entries import Entry
from dermtriage.records.model.standing import Standing, standing
from dermtriage.records.model.timeline import Timeline
from dermtriage.records.storage import rows


class Edit:
    """Works in its caller's transaction, which must `settle` it."""

    def __init__(self, db: Connection, at: datetime, by: str = "") -> None:
        self.db, self.at, self.by, self.today = db, at, by, at.date()
        #: The subjects whose standings may have changed.
        self.touched: set[int] = set()

    @cached_property
    def intervals(self) -> Intervals:
        return rows.setting(self.db, "clinic", Clinic, Clinic()).intervals

    def timeline(self, subject: int) -> Timeline:
        return rows.timeline(self.db, subject, self.today)

    def capture(self, capture_id: int) -> Capture:
        """As it stands after the changes so far."""
        self.settle()
        return rows.capture(self.db, capture_id, self.today)

    def log(
        self,
        field: str,
        old: str,
        new: str,
        names: Iterable[Patient | None] = (None, None),
        **owner: int,
    ) -> None:
        """`owner` is a patient, lesion or capture. `names` says whom each of the texts names."""
        ((column, number),) = owner.items()
        if old != new and number > 0:
            self.db.execute(
                f"""INSERT INTO changes ({column}, at, author, field, old, new, old_patient,
                new_patient) VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
                [number, self.at.isoformat(), self.by, field, old, new]
                + [patient and patient.uid for patient in names],
            )

    def change(self, old: Capture, **changes: Any) -> Capture:
        """Save changes to a capture, and their history."""
        if all(getattr(old, name) == value for name, value in changes.items()):
            return old
        new = self._revise(replace(old, **changes))
        before, after = wording.filing(old.lesion), wording.filing(new.lesion)
        self.log("lesion", before, after, (old.patient, new.patient), capture=old.id)
        self.log("decision", old.decision or "", new.decision or "", capture=old.id)
        self.log("note", old.note, new.note, capture=old.id)
        return new

    def delete(self, capture: Capture) -> None:
        """Its lesion keeps what was entered for it. The caller schedules the erasure."""
        if lesion := capture.lesion:
            self.db.execute("UPDATE entries SET capture = NULL WHERE capture = ?", [capture.id])
            self.log("deleted", wording.picture(capture), "", lesion=lesion.id)
            self.touched.add(lesion.id)
        self.db.execute("DELETE FROM captures WHERE capture = ?", [capture.id])

    def enter(self, subject: int, entries: Iterable[Entry]) -> None:
        """Add the entries that have no id, and rewrite the others."""
        self.touched.add(subject)
        for entry in entries:
            signed = entry if entry.id or entry.at else replace(entry, at=self.at, by=self.by)
            rows.save_entry(self.db, subject, signed)

    def remove(self, subject: int, entry: Entry) -> None:
        self.touched.add(subject)
        self.db.execute("DELETE FROM entries WHERE entry = ?", [entry.id])

    def settle(self) -> None:
        """Bring all that is derived into line with what is known."""
        while self.touched:
            timeline = self.timeline(subject := self.touched.pop())
            found = self.db.execute("SELECT * FROM standings WHERE subject = ?", [subject])
            old = (row := found.fetchone()) and rows.to_standing(row, self.today)
            new = save_standing(self.db, subject, timeline, self.today)
            before, after = _referral_change(old, timeline)
            self.log("referral", before, after, lesion=subject)
            reported = old is None or _reported(old) != _reported(new)
            for capture in timeline.captures:
                pathology = timeline.pathology_of(capture)
                if reported or pathology != capture.pathology:
                    self._revise(replace(capture, pathology=pathology))

    def _revise(self, capture: Capture) -> Capture:
        # `changed_at` is the capture's version, so it moves on even where the clock does not.
        version = max(self.at, capture.changed_at + timedelta(microseconds=1))
        rows.save(self.db, capture := replace(capture, changed_at=version))
        return capture


def save_standing(db: Connection, subject: int, timeline: Timeline, today: date) -> Standing:
    """Keep a standing where the due list and a search can find it."""
    new = standing(timeline, today)
    owners = [subject, None] if subject > 0 else [None, -subject]
    due = new.due[0].day.isoformat() if new.due else None
    db.execute(
        "REPLACE INTO standings VALUES (?, ?, ?, ?, ?, ?)",
        [subject, *owners, due, bool(timeline.referral), rows.encode(new)],
    )
    grounds = {each.capture for each in timeline.open_grounds}
    shown = max(timeline.captures, key=lambda each: (each.id in grounds, each.id), default=None)
    db.executemany(
        "UPDATE captures SET referred = ?1 WHERE capture = ?2 AND referred != ?1",
        [(bool(grounds) and each is shown, each.id) for each in timeline.captures],
    )
    return new


def _reported(standing: Standing) -> tuple[str, str]:
    """What a capture's structured report says of its lesion."""
    return standing.kind, wording.headline(standing)


def _referral_change(old: Standing | None, timeline: Timeline) -> tuple[str, str]:
    before = old.referral if old and old.referral and not old.referral.closed else None
    ids = {each.id for each in before.grounds} if before else set()
    same = (each for each in timeline.referrals if any(g.id in ids for g in each.grounds))
    return wording.referral(before), wording.referral(timeline.referral or next(same, None))
