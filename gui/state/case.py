"""A recorded capture as it is reviewed, and what the clinician types about it."""

from contextlib import suppress
from dataclasses import dataclass

from dermtriage.gui.state.pictures import for_screen
from dermtriage.gui.state.sitting import Lesion, Outcome
from dermtriage.gui.state.words import _
from dermtriage.records import Capture, Change, Pathology, Records
from dermtriage.records.cases import Method
from dermtriage.runtime import DermtriageError, InputError
from dermtriage.runtime.decide.policy import Status
from dermtriage.runtime.types import Pixels


@dataclass(frozen=True, eq=False)
class Case:
    capture: Capture
    history: list[Change]
    #: Its lesion, with every capture of that day.
    day: Lesion
    picture: Pixels | None


def read(store: Records, capture_id: int, picture: bool = True) -> Case:
    capture = store.capture(capture_id)
    visits = store.visits(capture.lesion.id) if capture.lesion else []
    outcomes = [
        Outcome.of(each.assessment, each.decision)
        for visit in visits
        if visit.day == capture.taken_at.date()
        for each in visit.captures
    ]
    pixels = picture_of(store, capture) if picture else None
    return Case(capture, store.history(capture_id), Lesion(0, earlier=outcomes), pixels)


def picture_of(store: Records, capture: Capture) -> Pixels | None:
    """None if the file is lost or damaged: the rest of the case must still open."""
    with suppress(DermtriageError):
        return for_screen(store.image(capture))
    return None


@dataclass(frozen=True)
class Remarks:
    decision: Status | None
    note: str
    diagnosis: str
    method: Method
    report: str

    @property
    def pathology(self) -> Pathology | None:
        if self.diagnosis.strip():
            return Pathology(self.diagnosis, self.method, self.report)
        if self.report.strip():
            raise InputError(_("A pathology report needs a diagnosis."))
        return None

    def save(self, store: Records, capture_id: int, before: "Remarks") -> None:
        """Only what differs from `before`. Text that is refused leaves everything as it was."""
        pathology = self.pathology
        if self.note != before.note:
            store.set_note(capture_id, self.note)
        if self.decision != before.decision:
            store.set_decision(capture_id, self.decision)
        if pathology != before.pathology:
            store.set_pathology(capture_id, pathology)
