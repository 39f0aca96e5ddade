"""What the records hold, as plain values. Typed text is tidied and checked as they are made."""

import math
import re
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import TYPE_CHECKING, Literal, get_args

from dermtriage.records.model import text
from dermtriage.records.model.sites import SITES, UNSPECIFIED
from dermtriage.runtime import Assessment, InputError
from dermtriage.runtime.decide.policy import Status, most_cautious
from dermtriage.runtime.metadata import Metadata

if TYPE_CHECKING:
    from dermtriage.records.model.standing import Standing

Sex = Literal["", "F", "M", "O"]
#: How a diagnosis was confirmed, in HAM10000's words.
Method = Literal["histo", "confocal", "follow_up", "consensus"]
#: `changed` means that the PACS holds the capture as it was before a later change.
Delivery = Literal["queued", "sent", "changed"]
#: Why a picture was not filed under the patient who was chosen.
Doubt = Literal["no_patient", "other_patient", "idle", "late", "clock", "touched", "outage"]
MAX_NOTE = 2000
RISK_FACTORS = {
    "melanoma": "Earlier melanoma",
    "skin_cancer": "Earlier skin cancer of another kind",
    "family": "Melanoma in a close relative",
    "many_naevi": "Many or atypical naevi",
    "immunosuppressed": "Immunosuppressed",
    "sun": "Severe sunburn, or much sun or sunbed use",
}
#: Fitzpatrick's.
SKIN_TYPES = ("", "I", "II", "III", "IV", "V", "VI")
_UID = re.compile(r"[0-2](\.(0|[1-9][0-9]*))+")


def new_uid() -> str:
    """A random DICOM UID."""
    return f"2.25.{uuid.uuid4().int}"


def now() -> datetime:
    return datetime.now().astimezone()


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{what} must be one of {', '.join(filter(None, choices))}")


def check_positive(what: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise InputError(f"{what} must be a number above 0, not {value}")


def check_fractions(what: str, *values: float) -> None:
    if not all(0 <= value <= 1 for value in values):
        raise InputError(f"{what} is given in fractions of its picture, from 0 to 1")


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

    def has_id(self, patient_id: str) -> bool:
        return text.key(self.id) == text.key(patient_id)

    def clash(self, other: "Patient") -> str:
        """The first detail that both have and that differs, in words. Or empty."""
        for name, words in {"name": "name", "born": "birth date", "sex": "sex"}.items():
            own, theirs = getattr(self, name), getattr(other, name)
            if own and theirs and text.spelling(str(own)) != text.spelling(str(theirs)):
                return words
        return ""

    def completed_by(self, other: "Patient") -> "Patient":
        name, born, sex = self.name or other.name, self.born or other.born, self.sex or other.sex
        return replace(self, name=name, born=born, sex=sex)


@dataclass(frozen=True)
class Risks:
    """What raises a patient's risk of skin cancer."""

    #: Keys of `RISK_FACTORS`.
    factors: tuple[str, ...] = ()
    skin_type: str = ""
    note: str = ""

    def __post_init__(self) -> None:
        for factor in self.factors:
            check_choice("a risk factor", factor, RISK_FACTORS)
        check_choice("a skin type", self.skin_type, SKIN_TYPES)
        vars(self).update(
            factors=tuple(each for each in RISK_FACTORS if each in self.factors),
            note=text.paragraphs("a note", self.note, MAX_NOTE),
        )

    def joined(self, other: "Risks") -> "Risks":
        note = "\n".join(dict.fromkeys((self.note, other.note)))
        return Risks(self.factors + other.factors, self.skin_type or other.skin_type, note)


@dataclass(frozen=True)
class Pin:
    """A lesion's place on one view of the body map, in fractions from its top left."""

    view: str
    x: float
    y: float

    def __post_init__(self) -> None:
        vars(self).update(
            view=text.line("a view's name", self.view), x=float(self.x), y=float(self.y)
        )
        check_fractions("a pin", self.x, self.y)


@dataclass(frozen=True)
class Overview:
    """A photograph of a part of the body, on which lesions are marked. It is never assessed."""

    id: int
    taken_at: datetime
    uid: str = field(default_factory=lambda: uuid.uuid4().hex, repr=False)


@dataclass(frozen=True)
class Mark:
    """A lesion's place on an overview, in fractions from its top left."""

    overview: int
    x: float
    y: float

    def __post_init__(self) -> None:
        vars(self).update(x=float(self.x), y=float(self.y))
        check_fractions("a mark", self.x, self.y)


@dataclass(frozen=True)
class Lesion:
    #: For programs. People see `number`.
    id: int
    patient: Patient
    #: A key of `SITES`.
    site: str = UNSPECIFIED
    #: Where exactly, such as "2 cm above the elbow".
    detail: str = ""
    tracking_uid: str = field(default_factory=new_uid)
    #: Counts from 1 for each patient, and is never given to another of their lesions.
    number: int = 1
    pin: Pin | None = None
    mark: Mark | None = None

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
    """A diagnosis, as one picture bears it."""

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


@dataclass(frozen=True)
class Held:
    """Why a picture is in the inbox."""

    doubt: Doubt
    #: The id of the patient whose it may be: the one that its file names, or who was chosen.
    likely: str = ""
    #: Whether the file itself names them.
    named: bool = False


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
    #: The camera or folder that it came from, and who took it. Either may be empty.
    source: str = ""
    by: str = ""
    #: Of the original's pixels. With None, nothing may be shown in millimetres.
    mm_per_pixel: float | None = None
    held: Held | None = None
    #: Its lesion's, or its own while it has none: what to show. None for one that is not stored.
    standing: "Standing | None" = None

    @property
    def day(self) -> date:
        return self.taken_at.date()

    @property
    def patient(self) -> Patient | None:
        return self.lesion.patient if self.lesion else None

    @property
    def status(self) -> Status:
        """Of this picture alone: the clinician's decision, or else the model's."""
        return self.decision or self.assessment.status

    @property
    def suspected_malignancy(self) -> bool:
        return "suspected_malignancy" in self.assessment.reasons

    @property
    def doubted(self) -> bool:
        """The model suspects a malignancy, and no clinician has decided to accept."""
        return self.suspected_malignancy and self.decision != "accept"

    @property
    def calls_for_referral(self) -> bool:
        return self.status == "refer" or self.doubted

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
        """Of the pictures alone. A retake that raises no doubt is answered by a later picture."""
        last = self.captures[-1]
        return most_cautious(
            each.status
            for each in self.captures
            if each.status != "retake" or each.doubted or each is last
        )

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
    """An entry of a history, in words. An empty value was not set."""

    at: datetime
    #: What changed, such as `lesion`, `decision`, `note`, `pathology`, `plan` or `referral`.
    field: str
    old: str
    new: str
    #: Who changed it. Empty if no user was named.
    by: str = ""


def class_names(metadata: Metadata) -> dict[str, str]:
    """What a capture keeps of its model, so that no model is needed to show it."""
    gathered = (label for labels in metadata.gathers.values() for label in labels)
    return {label: metadata.full_name(label) for label in (*metadata.classes, *gathered)}
