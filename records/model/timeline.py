"""All that is known of one lesion, and what follows from it about its referrals."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import TypeVar

from dermtriage.records.model.cases import Capture, Lesion, Pathology, Visit
from dermtriage.records.model.entries import (
    Checklist,
    Closure,
    Diagnosis,
    Entry,
    Ground,
    Plan,
    Referral,
    Size,
)

E = TypeVar("E", bound=Entry)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Every list is in the order of time. A capture with no lesion has a timeline of its own."""

    lesion: Lesion | None = None
    captures: tuple[Capture, ...] = ()
    entries: tuple[Entry, ...] = ()

    @cached_property
    def visits(self) -> list[Visit]:
        captures = sorted(self.captures, key=lambda each: (each.day, each.taken_at, each.id))
        return [Visit(day, tuple(taken)) for day, taken in groupby(captures, lambda c: c.day)]

    @property
    def plans(self) -> list[Plan]:
        return self._of(Plan)

    @property
    def checklists(self) -> list[Checklist]:
        return self._of(Checklist)

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return self._of(Diagnosis)

    @property
    def sizes(self) -> list[Size]:
        """The last that was measured for each visit."""
        return list({each.day: each for each in self._of(Size)}.values())

    @property
    def grounds(self) -> list[Ground]:
        return self._of(Ground)

    @cached_property
    def referrals(self) -> list[Referral]:
        """The closed ones, and last the open one."""
        grouped = defaultdict(list)
        for ground in self.grounds:
            grouped[ground.closed or self.closing_diagnosis(ground)].append(ground)
        referrals = [Referral(tuple(grounds), closed) for closed, grounds in grouped.items()]
        return sorted(referrals, key=lambda each: each.closed.day if each.closed else date.max)

    @property
    def referral(self) -> Referral | None:
        """The open one."""
        return next((each for each in self.referrals if not each.closed), None)

    @property
    def open_grounds(self) -> tuple[Ground, ...]:
        return self.referral.grounds if self.referral else ()

    @cached_property
    def disputed(self) -> list[Capture]:
        """Pictures that the model suspects, of a visit in which it accepted another.

        They may show another lesion, so a benign diagnosis covers them only if it is entered
        for one of them.
        """
        return [
            capture
            for visit in self.visits
            if any(each.assessment.status == "accept" for each in visit.captures)
            for capture in visit.captures
            if capture.doubted and capture.prediction
        ]

    def size_of(self, capture: Capture) -> Size | None:
        return next((each for each in self._of(Size) if each.capture == capture.id), None)

    def covers(self, diagnosis: Diagnosis, capture_id: int | None) -> bool:
        disputed = {each.id for each in self.disputed}
        return diagnosis.malignant or capture_id not in disputed or diagnosis.capture in disputed

    def diagnosis_of(self, capture: Capture) -> Diagnosis | None:
        """The one entered for a picture, or else for the lesion after the picture's visit."""
        until = next((visit.day for visit in self.visits if visit.day > capture.day), date.max)
        own = [each for each in self.diagnoses if each.capture == capture.id]
        shared = [
            each
            for each in self.diagnoses
            if not each.typed and capture.day <= each.day < until and self.covers(each, capture.id)
        ]
        return next(reversed(own or shared), None)

    def pathology_of(self, capture: Capture) -> Pathology | None:
        """`diagnosis_of`, by the model's class where that has the diagnosis's very name."""
        if (found := self.diagnosis_of(capture)) is None:
            return None
        classes = {name: label for label, name in capture.names.items()}
        words = found.typed or classes.get(found.name, found.name)
        return Pathology(words, found.method, found.report)

    def closing_diagnosis(self, ground: Ground) -> Closure | None:
        """A diagnosis answers the pictures up to its day, and what was entered before it."""
        for each in self.diagnoses:
            later = (each.day, each.id) > (ground.day, -1 if ground.of_picture else ground.id)
            if each.key and later and self.covers(each, ground.capture):
                return Closure(each.known_on, by=each.by, diagnosis=each)
        return None

    def _of(self, kind: type[E]) -> list[E]:
        found = (each for each in self.entries if isinstance(each, kind))
        return sorted(found, key=lambda each: (each.day, each.id))
