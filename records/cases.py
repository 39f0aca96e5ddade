"""What the records hold, as plain values. Typed text is tidied and checked as they are made."""

import re
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, get_args

from dermtriage.records import text
from dermtriage.records.sites import SITES, UNSPECIFIED
from dermtriage.runtime import Assessment, InputError
from dermtriage.runtime.decide.policy import Status, most_cautious
from dermtriage.runtime.metadata import Metadata

Sex = Literal["", "F", "M", "O"]
#: How a diagnosis was confirmed, in HAM10000's words.
Method = Literal["histo", "confocal", "follow_up", "consensus"]
#: `changed` means that the PACS holds the capture as it was before a later change.
Delivery = Literal["queued", "sent", "changed"]
MAX_NOTE = 2000
_UID = re.compile(r"[0-2](\.(0|[1-9][0-9]*))+")


def new_uid() -> str:
    """A random DICOM UID."""
    return f"2.25.{uuid.uuid4().int}"


def now() -> datetime:
    return datetime.now().astimezone()


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{what} must be one of {', '.join(filter(None, choices))}")


@dataclass(frozen=True)
class Patient:
    """Ids that differ only in letter case are one patient's."""

    id: str
    name: str = ""
    born: date | None = None
    sex: Sex = ""
    #: Random, and never shown. The UIDs of the patient's studies are derived from it.
    uid: str = field(default_factory=new_uid, compare=False, repr=False)

    def __post_init__(self) -> None:
        vars(self).update(
            id=text.line("a patient id", self.id), name=text.line("a name", self.name)
        )
        if not self.id:
            raise InputError("a patient needs an id")
        if "\\" in self.id or len(self.id.encode()) > 64:
            raise InputError("a patient id must suit DICOM: no backslash, and at most 64 bytes")
        check_choice("sex", self.sex, get_args(Sex))


@dataclass(frozen=True)
class Lesion:
    id: int
    patient: Patient
    #: A key of `SITES`.
    site: str = UNSPECIFIED
    #: Where exactly, such as "2 cm above the elbow".
    detail: str = ""
    tracking_uid: str = field(default_factory=new_uid)

    def __post_init__(self) -> None:
        vars(self).update(detail=text.line("a site's detail", self.detail, 100))
        check_choice("the site", self.site, SITES)
        if not _UID.fullmatch(self.tracking_uid) or len(self.tracking_uid) > 64:
            raise InputError("a tracking UID is numbers joined by dots, at most 64 characters")

    @property
    def place(self) -> str:
        return ", ".join(filter(None, (SITES[self.site].name, self.detail)))


@dataclass(frozen=True)
class Pathology:
    #: A key of `Capture.names`, or any other diagnosis in words.
    diagnosis: str
    method: Method = "histo"
    report: str = ""

    def __post_init__(self) -> None:
        vars(self).update(
            diagnosis=text.line("a diagnosis", self.diagnosis, 100),
            report=text.paragraphs("a pathology report", self.report, MAX_NOTE),
        )
        if not self.diagnosis:
            raise InputError("a pathology result needs a diagnosis")
        check_choice("the method", self.method, get_args(Method))


@dataclass(frozen=True)
class Order:
    """An entry of the modality worklist. A capture that is filed with one joins its study."""

    patient: Patient
    #: The patient's name as the worklist wrote it, in DICOM's parts.
    dicom_name: str = ""
    accession: str = ""
    study_uid: str = ""
    procedure_id: str = ""
    step_id: str = ""
    description: str = ""
    #: The scheduled time of day, as HH:MM, or empty.
    time: str = ""


@dataclass(frozen=True, eq=False)
class Capture:
    id: int
    taken_at: datetime
    changed_at: datetime
    #: The model's whole answer. Show `prediction` and `probabilities`, which a retake hides.
    assessment: Assessment
    #: The full name of each of the model's classes, and of each label that they gather.
    names: Mapping[str, str]
    #: None until the capture is assigned.
    lesion: Lesion | None = None
    #: The clinician's own, which overrules the model's.
    decision: Status | None = None
    note: str = ""
    pathology: Pathology | None = None
    order: Order | None = None
    #: None if it was never queued for the PACS.
    delivery: Delivery | None = None
    #: Random, and never shown. It names the image file, and DICOM's UIDs are derived from it.
    uid: str = field(default_factory=lambda: uuid.uuid4().hex, repr=False)

    @property
    def patient(self) -> Patient | None:
        return self.lesion.patient if self.lesion else None

    @property
    def status(self) -> Status:
        """The clinician's decision, or else the model's."""
        return self.decision or self.assessment.status

    @property
    def suspected_malignancy(self) -> bool:
        return "suspected_malignancy" in self.assessment.reasons

    @property
    def doubted(self) -> bool:
        """The model suspects a malignancy, and no clinician has decided to accept."""
        return self.suspected_malignancy and self.decision != "accept"

    @property
    def prediction(self) -> str | None:
        """The full name of the predicted class. None for a retake."""
        return None if self.assessment.status == "retake" else self.names[self.assessment.label]

    @property
    def probabilities(self) -> dict[str, float]:
        """By class, the most probable first. Empty for a retake."""
        ranked = sorted(self.assessment.probabilities.items(), key=lambda pair: -pair[1])
        return {} if self.prediction is None else dict(ranked)

    @property
    def diagnosis(self) -> str:
        """The full name of the confirmed diagnosis, or empty."""
        label = self.pathology.diagnosis if self.pathology else ""
        return self.names.get(label, label)

    def assigned(self) -> Lesion:
        """The lesion, for whatever cannot be done without a patient."""
        if self.lesion is None:
            raise InputError(f"capture {self.id} has no patient yet: assign it first")
        return self.lesion


@dataclass(frozen=True)
class Visit:
    """One lesion's captures of one day, the earliest first."""

    day: date
    captures: tuple[Capture, ...]

    @property
    def status(self) -> Status:
        return most_cautious(capture.status for capture in self.captures)

    @property
    def suspected_malignancy(self) -> bool:
        return any(capture.suspected_malignancy for capture in self.captures)

    @property
    def best(self) -> Capture:
        """The one to show: the latest with a pathology result, else referred, else usable."""
        return max(
            reversed(self.captures),
            key=lambda each: (
                bool(each.pathology),
                each.status == "refer",
                each.status != "retake",
            ),
        )


@dataclass(frozen=True)
class Change:
    """An entry of a capture's history, in words. An empty value was not set."""

    at: datetime
    field: Literal["lesion", "decision", "note", "pathology"]
    old: str
    new: str


def class_names(metadata: Metadata) -> dict[str, str]:
    """What a capture keeps of its model, so that no model is needed to show it."""
    gathered = (label for labels in metadata.gathers.values() for label in labels)
    return {label: metadata.full_name(label) for label in (*metadata.classes, *gathered)}
