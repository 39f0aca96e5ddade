"""The store's lesions: where they are, their timelines, and moving, splitting and merging them."""

from collections.abc import Collection
from dataclasses import replace

from dermtriage.records.model import wording
from dermtriage.records.model.cases import Change, Lesion, Mark, Pin, Visit
from dermtriage.records.model.sites import UNSPECIFIED
from dermtriage.records.model.standing import Standing, standing
from dermtriage.records.model.timeline import Timeline
from dermtriage.records.storage import moving, rows
from dermtriage.records.storage.base import Base
from dermtriage.runtime import InputError


class Lesions(Base):
    def lesion(self, lesion_id: int) -> Lesion:
        with self.database.read() as db:
            return rows.lesion(db, lesion_id)

    def lesions(self, patient_id: str) -> list[Lesion]:
        """By their numbers."""
        with self.database.read() as db:
            return rows.lesions(db, "patient = ?", rows.number(db, rows.patient(db, patient_id)))

    def timeline(self, lesion_id: int) -> Timeline:
        with self.database.read() as db:
            return rows.timeline(db, rows.lesion(db, lesion_id).id, self.today())

    def timelines(self, patient_id: str) -> list[Timeline]:
        """A patient's page: each of their lesions, by its number."""
        with self.database.read() as db:
            lesions = rows.lesions(db, "patient = ?", rows.number(db, rows.patient(db, patient_id)))
            return [rows.timeline(db, each.id, self.today()) for each in lesions]

    def standing(self, lesion_id: int) -> Standing:
        return standing(self.timeline(lesion_id), self.today())

    def visits(self, lesion_id: int) -> list[Visit]:
        """A lesion's captures by day, the earliest first."""
        return self.timeline(lesion_id).visits

    def lesion_history(self, lesion_id: int) -> list[Change]:
        """The changes to a lesion and to its captures, the earliest first."""
        where = """lesion = ?1 OR field != 'lesion'
            AND capture IN (SELECT capture FROM captures WHERE lesion = ?1)"""
        return self._history(where, self.lesion(lesion_id).id)

    def add_lesion(
        self, patient_id: str, site: str = UNSPECIFIED, detail: str = "", pin: Pin | None = None
    ) -> Lesion:
        """`site` is a key of `SITES`, and `detail` says where exactly."""
        with self.edit() as edit:
            patient = rows.patient(edit.db, patient_id)
            return moving.add_lesion(edit, Lesion(0, patient, site, detail, pin=pin))

    def update_lesion(self, lesion_id: int, site: str, detail: str = "") -> Lesion:
        with self.edit() as edit:
            lesion = rows.lesion(edit.db, lesion_id)
            return moving.rewrite_lesion(edit, lesion, replace(lesion, site=site, detail=detail))

    def set_pin(self, lesion_id: int, pin: Pin | None) -> Lesion:
        with self.edit() as edit:
            lesion = rows.lesion(edit.db, lesion_id)
            return moving.rewrite_lesion(edit, lesion, replace(lesion, pin=pin))

    def set_mark(self, lesion_id: int, mark: Mark | None) -> Lesion:
        with self.edit() as edit:
            lesion = rows.lesion(edit.db, lesion_id)
            query = "SELECT overview FROM overviews WHERE patient = ?"
            own = edit.db.execute(query, [rows.number(edit.db, lesion.patient)])
            if mark and mark.overview not in [number for (number,) in own]:
                raise InputError(f"this patient has no overview {mark.overview}")
            return moving.rewrite_lesion(edit, lesion, replace(lesion, mark=mark))

    def move_lesion(self, lesion_id: int, patient_id: str) -> Lesion:
        """Give a lesion to another patient, under their next number."""
        with self.edit() as edit:
            patient = rows.patient(edit.db, patient_id)
            return moving.move_lesion(edit, rows.lesion(edit.db, lesion_id), patient)

    def split_lesion(
        self, capture_ids: Collection[int], site: str | None = None, detail: str = ""
    ) -> Lesion:
        """Make some captures of a lesion a new lesion, by default at the same site."""
        with self.edit() as edit:
            lesions = {rows.capture(edit.db, each).assigned() for each in capture_ids}
            if len(lesions) != 1:
                raise InputError("a split takes one or more captures of one lesion")
            (old,) = lesions
            new = moving.add_lesion(edit, Lesion(0, old.patient, site or old.site, detail))
            moving.move_captures(edit, capture_ids, new)
            return new

    def merge_lesions(self, lesion_id: int, into: int) -> Lesion:
        """Two of a patient's lesions are one. It keeps the number and tracking UID of `into`."""
        with self.edit() as edit:
            gone, kept = rows.lesion(edit.db, lesion_id), rows.lesion(edit.db, into)
            return moving.merge_lesions(edit, gone, kept)

    def delete_lesion(self, lesion_id: int) -> None:
        """Remove a lesion that was added by mistake, and of which nothing is known."""
        with self.edit() as edit:
            lesion = rows.lesion(edit.db, lesion_id)
            if (timeline := edit.timeline(lesion.id)).captures or timeline.entries:
                raise InputError("this lesion has captures or entries: merge it into another")
            edit.db.execute("DELETE FROM lesions WHERE lesion = ?", [lesion.id])
            number = rows.number(edit.db, lesion.patient)
            edit.log("lesion", wording.lesion(lesion), "", patient=number)
