"""The one standing of a lesion. Whatever shows or sends a status reads it, and decides none."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from dermtriage.records.model.entries import Diagnosis, Plan, Referral
from dermtriage.records.model.timeline import Timeline
from dermtriage.runtime.decide.policy import Status

#: What a standing rests on. The first of these that holds decides.
Kind = Literal[
    "malignant",  # A malignant diagnosis, of any date.
    "referred",  # An open referral, of any date.
    "unlisted",  # A diagnosis in free text, which needs review.
    "biopsy",  # A biopsy or excision here, which has no diagnosis yet.
    "benign",  # A benign diagnosis, with no picture or plan since.
    "review",  # This visit's plan.
    "reassured",
    "closed",  # This visit called for a referral, which a clinician closed with a reason.
    "retake",  # Only pictures.
    "accept",
    "unexamined",
]
_STATUSES: dict[Kind, Status] = {
    **dict.fromkeys(("malignant", "referred", "unlisted", "biopsy", "closed"), "refer"),
    **dict.fromkeys(("benign", "review", "reassured", "accept"), "accept"),
    **dict.fromkeys(("retake", "unexamined"), "retake"),
}
#: A picture that is taken this near to a review's date is that review.
EARLY = timedelta(14)


@dataclass(frozen=True)
class Due:
    #: `diagnosis` is free text to review, and `treatment` a cancer that has no plan yet.
    what: Literal["referral", "histology", "review", "diagnosis", "treatment"]
    day: date


@dataclass(frozen=True)
class Standing:
    """`wording.headline` and `wording.details` put it in words."""

    kind: Kind
    today: date
    #: The malignant one, else one to review, else the last.
    diagnosis: Diagnosis | None = None
    #: The open one, or that which makes the kind `closed`.
    referral: Referral | None = None
    #: The last, if it still counts.
    plan: Plan | None = None
    #: The last visit's checklist, and the model's reasons for its pictures.
    score: int | None = None
    reasons: tuple[str, ...] = ()
    #: Whether a diagnosis left the referral open, because the pictures may show two lesions.
    disputed: bool = False
    #: The earliest first.
    due: tuple[Due, ...] = ()

    @property
    def status(self) -> Status:
        return _STATUSES[self.kind]

    @property
    def overdue(self) -> bool:
        return any(each.day < self.today for each in self.due)


def standing(timeline: Timeline, today: date) -> Standing:
    visit = timeline.visits[-1] if timeline.visits else None
    seen, pictures = (visit.day, visit.captures) if visit else (date.min, ())
    scores = [each.score for each in timeline.checklists if each.day >= seen]
    diagnosis, plan, referral = _diagnosis(timeline), _plan(timeline, seen), timeline.referral

    kind: Kind
    if diagnosis and diagnosis.malignant:
        kind = "malignant"
    elif referral:
        kind = "referred"
    elif diagnosis and not diagnosis.key:
        kind = "unlisted"
    elif plan and plan.action == "biopsy":
        kind = "biopsy"
    elif plan and plan.day >= seen and not plan.refers:
        kind = "review" if plan.action == "review" else "reassured"
    elif referral := _closed_unanswered(timeline, seen):
        kind = "closed"
    elif diagnosis and diagnosis.day >= seen:
        kind = "benign"
    elif visit:
        kind = "accept" if visit.status == "accept" else "retake"
    else:
        kind = "unexamined"

    # A retake that a later picture has answered has nothing more to say.
    counted = [c for c in pictures if c.prediction or c.suspected_malignancy or c is pictures[-1]]
    reasons = dict.fromkeys(name for each in counted for name in each.assessment.reasons)
    return Standing(
        kind,
        today,
        diagnosis,
        referral,
        plan,
        score=scores[-1] if scores else None,
        reasons=tuple(sorted(reasons, key=lambda name: name != "suspected_malignancy")),
        disputed=any(
            each.key and each.day >= ground.day and not timeline.covers(each, ground.capture)
            for ground in timeline.open_grounds
            for each in timeline.diagnoses
        ),
        due=_due(timeline, diagnosis, plan),
    )


def _diagnosis(timeline: Timeline) -> Diagnosis | None:
    """Free text stops counting once a diagnosis from the list is entered after it."""
    found = timeline.diagnoses
    listed = max((each.id for each in found if each.key), default=-1)
    return max(
        reversed(found),
        key=lambda each: (each.malignant, not each.key and each.id > listed, bool(each.key)),
        default=None,
    )


def _plan(timeline: Timeline, seen: date) -> Plan | None:
    """A diagnosis ends a plan. A biopsy outlasts later visits, and a review the early ones."""
    if not timeline.plans:
        return None
    plan = timeline.plans[-1]
    if any(each.key and _after(each, plan) for each in timeline.diagnoses):
        return None
    waiting = plan.action == "biopsy" or (plan.due is not None and seen < plan.due - EARLY)
    return plan if plan.day >= seen or waiting else None


def _after(diagnosis: Diagnosis, plan: Plan) -> bool:
    return (diagnosis.known_on, diagnosis.id) > (plan.day, plan.id)


def _closed_unanswered(timeline: Timeline, seen: date) -> Referral | None:
    """A referral of the last visit that ended with no diagnosis: its cause is still there."""
    withdrawn = {each.id for each in timeline.captures if not each.calls_for_referral}
    for referral in reversed(timeline.referrals):
        for ground in referral.grounds:
            if (
                ground.day >= seen
                and not (ground.of_picture and ground.capture in withdrawn)
                and not timeline.closing_diagnosis(ground)
            ):
                return referral
    return None


def _due(timeline: Timeline, diagnosis: Diagnosis | None, plan: Plan | None) -> tuple[Due, ...]:
    due = []
    if timeline.referral:
        due.append(Due("referral", timeline.referral.due))
    if plan and plan.due:
        due.append(Due("review" if plan.action == "review" else "histology", plan.due))
    if diagnosis and not diagnosis.key:
        due.append(Due("diagnosis", diagnosis.known_on))
    elif diagnosis and diagnosis.malignant and not diagnosis.typed and not due:
        planned = any(not _after(diagnosis, each) for each in timeline.plans)
        if not planned and not any(each.sent for each in timeline.grounds):
            due.append(Due("treatment", diagnosis.day))
    return tuple(sorted(due, key=lambda each: each.day))
