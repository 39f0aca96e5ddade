"""One patient's captures on the screen, grouped by lesion."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from dermtriage import records
from dermtriage.gui.state.words import _
from dermtriage.records.sites import UNSPECIFIED
from dermtriage.runtime import Assessment
from dermtriage.runtime.decide.policy import Status, most_cautious
from dermtriage.runtime.types import Pixels

#: How many captures the strip holds. Older ones are in the records.
STRIP = 24


class Outcome(NamedTuple):
    status: Status
    #: Whether the lesion may be malignant.
    suspected: bool

    @classmethod
    def of(cls, assessment: Assessment, decision: Status | None = None) -> "Outcome":
        """On the screen, a clinician's decision adds caution and never hides the model's."""
        status = most_cautious([assessment.status, decision or assessment.status])
        return cls(status, "suspected_malignancy" in assessment.reasons)


@dataclass(eq=False)
class Lesion:
    number: int
    #: What the records hold of it, once it is filed under a patient.
    record: records.Lesion | None = None
    #: Whether the user has said which lesion it is.
    named: bool = False
    #: Its captures in this sitting, those that have left the strip included.
    shots: list["Shot"] = field(default_factory=list)
    #: What the records hold of it from earlier today.
    earlier: list[Outcome] = field(default_factory=list)

    @property
    def title(self) -> str:
        return _("Lesion {number}").format(number=self.number)

    @property
    def place(self) -> str:
        """Empty unless the user has given one."""
        record = self.record
        return record.place if record and (record.site != UNSPECIFIED or record.detail) else ""

    @property
    def outcomes(self) -> list[Outcome]:
        return self.earlier + [shot.outcome for shot in self.shots if shot.outcome]

    @property
    def suspected(self) -> bool:
        return any(outcome.suspected for outcome in self.outcomes)

    @property
    def status(self) -> Status | None:
        """The most cautious status. A retake counts until it has been done, but one that
        suspected a malignancy then counts as a referral."""
        outcomes = self.outcomes
        judged = [at for at, outcome in enumerate(outcomes) if outcome.status != "retake"]
        statuses = [
            "refer" if suspected and judged else status
            for at, (status, suspected) in enumerate(outcomes)
            if status != "retake" or suspected or not judged or at > judged[-1]
        ]
        return most_cautious(statuses) if statuses else None


@dataclass(eq=False)
class Shot:
    """One capture. Its answer is written into it, so it can never be shown with another picture."""

    number: int
    #: It is filed under this sitting's patient, whoever is on the screen by then.
    sitting: "Sitting"
    lesion: Lesion
    #: The file's name, if it came from one.
    name: str = ""
    taken: datetime = field(default_factory=lambda: datetime.now().astimezone())
    #: These two are let go when it leaves the strip.
    picture: Pixels | None = None
    assessment: Assessment | None = None
    outcome: Outcome | None = None
    #: Why there is no assessment.
    error: str = ""
    #: Its id in the records, once it is safely on the disk.
    record: int | None = None
    decision: Status | None = None

    @property
    def pending(self) -> bool:
        return self.outcome is None and not self.error

    def answer(self, assessment: Assessment) -> None:
        self.assessment, self.outcome = assessment, Outcome.of(assessment)

    def move(self, lesion: Lesion) -> None:
        if lesion is not self.lesion:
            self.lesion.shots.remove(self)
            self.lesion = lesion
            lesion.shots = sorted([*lesion.shots, self], key=lambda shot: shot.number)


class Sitting:
    def __init__(
        self, patient: records.Patient | None = None, order: records.Order | None = None
    ) -> None:
        self.patient, self.order = patient, order
        #: The strip.
        self.shots: list[Shot] = []
        self.selected: Shot | None = None
        self.lesions: list[Lesion] = []
        #: The lesion that the next capture belongs to.
        self.lesion = self._add_lesion()
        self._count, self._room = 0, STRIP

    @property
    def shown(self) -> Lesion:
        """The lesion that the result's side of the window is about."""
        return self.selected.lesion if self.selected else self.lesion

    @property
    def taken(self) -> list[Shot]:
        """Every capture that has an answer or waits for one."""
        return [shot for lesion in self.lesions for shot in lesion.shots if not shot.error]

    def is_of(self, patient: records.Patient | None) -> bool:
        """It knows a patient whose details have been corrected."""
        return (patient and patient.uid) == (self.patient and self.patient.uid)

    def add(self, name: str = "", picture: Pixels | None = None) -> Shot:
        self._count += 1
        self.selected = shot = Shot(self._count, self, self.lesion, name, picture=picture)
        self.shots.append(shot)
        self.lesion.shots.append(shot)
        self.trim()
        return shot

    def next_lesion(self) -> None:
        """Begin another lesion, unless nothing has been done with this one."""
        if self.lesion.record or self.lesion.shots:
            self.lesion = self._add_lesion()
        self.selected = None

    def step(self, by: int) -> None:
        """Select an earlier or a later capture."""
        if self.shots:
            at = self.shots.index(self.selected) + by if self.selected else len(self.shots)
            self.selected = self.shots[min(max(at, 0), len(self.shots) - 1)]

    def identify(self, lesion: Lesion, record: records.Lesion) -> None:
        """Say which recorded lesion this is. Two that turn out to be the same become one."""
        same = self._lesion_of(record) or lesion
        same.record, same.named = record, True
        if same is not lesion:
            for shot in list(lesion.shots):
                shot.move(same)
            lesion.record, lesion.earlier = None, []
            if self.lesion is lesion:
                self.lesion = same

    def follow(self, shot: Shot, capture: records.Capture | None) -> None:
        """Show a saved capture as the records have it: not at all, once it is someone else's."""
        if capture is None or not self.is_of(capture.patient):
            shot.lesion.shots.remove(shot)
            self._release(shot)
            return
        shot.decision = capture.decision
        shot.outcome = Outcome.of(capture.assessment, capture.decision)
        if capture.lesion:
            if known := self._lesion_of(capture.lesion):
                shot.move(known)
            elif shot.lesion.record:  # Otherwise it is the whole lesion that has just been filed.
                shot.move(self._add_lesion())
            shot.lesion.record = capture.lesion

    def trim(self) -> None:
        """Let go of the oldest pictures. Their lesions remember the outcomes."""
        finished = [shot for shot in self.shots if not shot.pending and shot is not self.selected]
        for shot in finished[: max(len(self.shots) - self._room, 0)]:
            self._release(shot)

    def end(self) -> None:
        """It has left the screen, and keeps no picture longer than the model needs it."""
        self.selected, self._room = None, 0
        self.trim()

    def _release(self, shot: Shot) -> None:
        self.shots = [each for each in self.shots if each is not shot]
        shot.picture = shot.assessment = None
        if self.selected is shot:
            self.selected = None

    def _add_lesion(self) -> Lesion:
        self.lesions.append(Lesion(len(self.lesions) + 1))
        return self.lesions[-1]

    def _lesion_of(self, record: records.Lesion) -> Lesion | None:
        same = (each for each in self.lesions if each.record and each.record.id == record.id)
        return next(same, None)
