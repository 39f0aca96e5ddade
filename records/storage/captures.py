"""The store's captures: keeping, assigning, annotating and finding them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import get_args

from dermtriage.records.model import care, text, wording
from dermtriage.records.model.cases import (
    MAX_NOTE,
    Capture,
    Change,
    Held,
    Lesion,
    Order,
    Pathology,
    check_choice,
    check_positive,
    class_names,
)
from dermtriage.records.model.entries import Closure
from dermtriage.records.storage import erasure, moving, pictures, rows
from dermtriage.records.storage.base import PAGE, Base
from dermtriage.records.storage.origin import read_origin
from dermtriage.runtime import Assessment, InputError
from dermtriage.runtime.decide.policy import Status
from dermtriage.runtime.metadata import Metadata
from dermtriage.runtime.types import ImageSource


@dataclass(frozen=True)
class Scale:
    """A source's, from a picture of a ruler. It holds only for pictures of that one's size."""

    mm_per_pixel: float
    width: int
    height: int

    def __post_init__(self) -> None:
        vars(self).update(mm_per_pixel=float(self.mm_per_pixel))
        check_positive("a scale", self.mm_per_pixel)

    def of(self, width: int, height: int) -> float | None:
        same = sorted((width, height)) == sorted((self.width, self.height))
        return self.mm_per_pixel if same else None


class Captures(Base):
    def add_capture(
        self,
        image: ImageSource,
        assessment: Assessment,
        metadata: Metadata,
        lesion_id: int | Lesion | None = None,
        *,
        order: Order | None = None,
        taken_at: datetime | None = None,
        source: str = "",
        held: Held | None = None,
        by: str | None = None,
    ) -> Capture:
        """Keep an image with its assessment. `metadata` is that of the model that made it.

        The caller vouches for the lesion: `Filer` works out whose a picture is. A `Lesion` is
        added along with the capture. The time is by default the file's own, or else the present.
        """
        if assessment.policy != "safe":
            raise InputError("the records take only assessments made under the policy `safe`")
        if set(assessment.probabilities) != set(metadata.classes):
            raise InputError("the assessment was made by a model with other classes")
        content, pixels = pictures.original(image)
        origin, now, scale = read_origin(content), self.now(), self.scale(source)
        taken_at = taken_at or min(origin.taken_at or now, now)
        capture = Capture(
            0,
            taken_at if taken_at.tzinfo else taken_at.astimezone(),
            now,
            assessment,
            class_names(metadata),
            order=order,
            source=source,
            by=text.line("a user's name", self.user if by is None else by, 100),
            mm_per_pixel=origin.mm_per_pixel or (scale.of(*pixels.shape[:2]) if scale else None),
            held=held,
        )
        with self._adding(capture.uid, content, pixels) as edit:
            if isinstance(lesion_id, Lesion):
                lesion_id = moving.add_lesion(edit, lesion_id).id
            if lesion_id is not None:
                capture = replace(capture, lesion=rows.lesion(edit.db, lesion_id), held=None)
            moving.check_order(capture.lesion, order)
            capture = replace(capture, id=rows.save(edit.db, capture))
            update = "UPDATE contents SET sha256 = ? WHERE capture = ?"
            edit.db.execute(update, [pictures.digest(content), capture.id])
            edit.enter(rows.subject_of(capture), care.on_picture(capture, edit.intervals))
            return edit.capture(capture.id)

    def capture(self, capture_id: int) -> Capture:
        with self.database.read() as db:
            return rows.capture(db, capture_id, self.today())

    def holds(self, content: bytes) -> bool:
        """Whether a capture has this very file."""
        with self.database.read() as db:
            query = "SELECT 1 FROM contents WHERE sha256 = ?"
            return db.execute(query, [pictures.digest(content)]).fetchone() is not None

    def assign(self, capture_id: int, lesion_id: int | None, order: Order | None = None) -> Capture:
        """File a capture under a lesion, move it to another, or with None, unassign it."""
        return self.move_captures([capture_id], lesion_id, order)[0]

    def move_captures(
        self, capture_ids: Collection[int], lesion_id: int | None, order: Order | None = None
    ) -> list[Capture]:
        """As `assign`. Each takes its referral along, and a whole visit its plan and checklist."""
        with self.edit() as edit:
            lesion = None if lesion_id is None else rows.lesion(edit.db, lesion_id)
            moving.move_captures(edit, capture_ids, lesion, order)
            return list(map(edit.capture, capture_ids))

    def set_decision(self, capture_id: int, decision: Status | None, reason: str = "") -> Capture:
        """Record the clinician's own status for one picture, or with None, withdraw it."""
        if decision is not None:
            check_choice("a decision", decision, get_args(Status))
        reason = text.paragraphs("a reason", reason, MAX_NOTE) or care.DECIDED.get(decision, "")
        with self.edit() as edit:
            if (capture := edit.capture(capture_id)).decision != decision:
                capture = edit.change(capture, decision=decision)
                timeline = edit.timeline(subject := rows.subject_of(capture))
                closure = Closure(edit.today, reason, edit.by)
                edit.enter(subject, care.on_decision(timeline, capture, closure, edit.intervals))
            return edit.capture(capture_id)

    def set_note(self, capture_id: int, note: str) -> Capture:
        note = text.paragraphs("a note", note, MAX_NOTE)
        with self.edit() as edit:
            return edit.capture(edit.change(edit.capture(capture_id), note=note).id)

    def set_pathology(self, capture_id: int, pathology: Pathology | None) -> Capture:
        """Replace a picture's diagnosis. Text that is not on the list closes nothing."""
        with self.edit() as edit:
            old = edit.capture(capture_id)
            if pathology == old.pathology:
                return old
            subject = rows.subject_of(old)
            if replaced := edit.timeline(subject).diagnosis_of(old):
                edit.remove(subject, replaced)
            edit.enter(subject, [care.on_pathology(old, pathology)] if pathology else [])
            new = edit.capture(capture_id)
            edit.log("pathology", wording.pathology(old), wording.pathology(new), capture=old.id)
            return new

    def scale(self, source: str) -> Scale | None:
        return self.setting("scales", dict[str, Scale], {}).get(source)

    def set_scale(self, source: str, scale: Scale | None) -> None:
        """For the captures that come from a source from now on."""
        scales = self.setting("scales", dict[str, Scale], {}) | {source: scale}
        self.set_setting("scales", {name: each for name, each in scales.items() if each})

    def set_mm_per_pixel(self, capture_id: int, mm_per_pixel: float | None) -> Capture:
        if mm_per_pixel is not None:
            check_positive("a scale", mm_per_pixel := float(mm_per_pixel))
        with self.edit() as edit:
            old = edit.capture(capture_id)
            before, after = (
                f"{v:.4g} mm a pixel" if v else "" for v in (old.mm_per_pixel, mm_per_pixel)
            )
            edit.log("scale", before, after, capture=old.id)
            return edit.capture(edit.change(old, mm_per_pixel=mm_per_pixel).id)

    def history(self, capture_id: int) -> list[Change]:
        """Every change since the capture was taken, the earliest first."""
        return self._history("capture = ?", self.capture(capture_id).id)

    def delete_capture(self, capture_id: int) -> None:
        """Erase one capture, with its image and history. Its lesion keeps what was entered."""
        with self.edit() as edit:
            edit.delete(edit.capture(capture_id))
            erasure.schedule(edit.db)
        erasure.finish(self.database)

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
        prediction, a note or a diagnosis. `open_referrals` gives one capture of each. For the
        next page, give the last id as `before`.
        """
        where, terms = rows.matching("words", query)
        values: list[object] = [*terms]
        with self.database.read() as db:
            if patient_id is not None:
                where += f" AND {rows.OF_PATIENT}"
                values.append(rows.number(db, rows.patient(db, patient_id)))
            if before is not None:
                where += " AND capture < ?"
                values.append(before)
            where += " AND lesion IS NULL" * unassigned + f" AND {rows.OPEN}" * open_referrals
            return rows.captures(db, where, *values, limit=limit, today=self.today())

    def inbox(self, limit: int = PAGE) -> list[Capture]:
        """The captures that have no patient. `Capture.held` says why."""
        return self.search(unassigned=True, limit=limit)

    def count_inbox(self) -> int:
        with self.database.read() as db:
            return int(
                db.execute("SELECT count(*) FROM captures WHERE lesion IS NULL").fetchone()[0]
            )
