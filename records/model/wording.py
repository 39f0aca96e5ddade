"""The records in plain words, for the letter, the structured report, the history and the window."""

from dermtriage.records.model.cases import RISK_FACTORS, Capture, Change, Lesion, Patient, Risks
from dermtriage.records.model.entries import (
    SIGNS,
    Checklist,
    Diagnosis,
    Entry,
    Plan,
    Referral,
    Size,
)
from dermtriage.records.model.standing import Due, Standing
from dermtriage.runtime.decide import reasons as model_reasons

STATUSES = {
    "accept": "The prediction can stand without a specialist.",
    "refer": "A specialist should look at this lesion.",
    "retake": "The picture cannot be judged. Take it again.",
}
REASONS = {name: f"{words.title}." for name, words in model_reasons.REASONS.items()}
METHODS = {
    "histo": "histopathology",
    "confocal": "confocal microscopy",
    "follow_up": "follow-up",
    "consensus": "expert consensus",
}
ACTIONS = {
    "reassure": "Reassure",
    "review": "Review",
    "biopsy": "Biopsy or excise here",
    "refer_routine": "Refer routinely",
    "refer_urgent": "Refer urgently",
}
DUE = {
    "referral": "Referral",
    "histology": "Histology",
    "review": "Review",
    "diagnosis": "Diagnosis to review",
    "treatment": "Plan after diagnosis",
}
DOUBTS = {
    "no_patient": "No patient was chosen when it was taken.",
    "other_patient": "Its file names another patient.",
    "idle": "The patient had been chosen long before, with no picture since.",
    "late": "It arrived late, or while the patient or lesion was being changed.",
    "clock": "Its time lies in the future: set the camera's clock.",
    "touched": "Its file is not new: it was only touched, or copied again.",
    "outage": "It arrived while its folder could not be reached.",
}
_HEADLINES = {
    "biopsy": ACTIONS["biopsy"],
    "reassured": "Reassured",
    "closed": "Referral closed, with no diagnosis",
    "retake": "Take the picture again",
    "accept": "No cause to refer",
    "unexamined": "No picture yet",
}


def headline(standing: Standing) -> str:
    """A few words, with no full stop."""
    if standing.kind == "referred" and standing.referral:
        return f"{standing.referral.urgency.capitalize()} referral"
    if standing.kind == "review" and standing.plan:
        return f"Review on {standing.plan.due}"
    if standing.kind in ("malignant", "benign") and standing.diagnosis:
        return standing.diagnosis.name
    return _HEADLINES.get(standing.kind, DUE["diagnosis"])


def details(standing: Standing) -> list[str]:
    """The sentences that go with the headline, the weightiest first."""
    lines = []
    if standing.diagnosis:
        lines.append(f"Diagnosis: {entry(standing.diagnosis)}.")
    if standing.referral:
        lines.append(f"Referral: {referral(standing.referral)}")
    lines += [due(each, standing) for each in standing.due if each.day < standing.today]
    if standing.disputed:
        lines.append(
            "The pictures disagree, and may show two lesions: split them, or close the referral."
        )
    if standing.plan:
        lines.append(f"Plan: {entry(standing.plan)}")
    if standing.score is not None:
        lines.append(f"7-point checklist: {standing.score}.")
    if standing.reasons:
        lines.append(f"Model: {' '.join(map(reason, standing.reasons))}")
    return lines


def due(item: Due, standing: Standing) -> str:
    if (late := (standing.today - item.day).days) > 0:
        return f"{DUE[item.what]}: overdue by {late} day{'s' * (late > 1)}."
    return f"{DUE[item.what]}: due {item.day}."


def referral(referral: Referral | None) -> str:
    """One or two sentences. Empty for none."""
    if referral is None:
        return ""
    parts = [referral.urgency, f"advised {referral.day}"]
    if sent := referral.sent:
        parts.append(f"sent {sent.day}" + f" to {sent.to}" * bool(sent.to))
    if (closed := referral.closed) is None:
        return f"{', '.join(parts)}, due {referral.due}."
    cause = f"Diagnosed: {closed.diagnosis.name}." if closed.diagnosis else closed.reason
    return f"{', '.join(parts)}, closed {closed.day}. {cause}"


def entry(entry: Entry) -> str:
    match entry:
        case Plan():
            day = {"review": f" on {entry.due}", "biopsy": f", histology by {entry.due}"}
            return f"{ACTIONS[entry.action]}{day.get(entry.action, '')}. {entry.reason}".strip()
        case Checklist():
            signs = ", ".join(SIGNS[sign][0].lower() for sign in entry.signs)
            return f"{entry.score} of 10: {signs or 'no sign'}"
        case Diagnosis():
            name = (
                entry.name if entry.key else f"\u201c{entry.name}\u201d, which is not on the list"
            )
            return f"{name}, by {METHODS[entry.method]}, {entry.known_on}"
        case Size():
            return f"{entry.mm:.1f} mm"
    return ""


def risks(risks: Risks) -> str:
    parts = [RISK_FACTORS[each] for each in risks.factors]
    parts += [risks.skin_type and f"Skin type {risks.skin_type}", risks.note]
    return "; ".join(filter(None, parts))


def reason(name: str) -> str:
    return f"{model_reasons.describe(name).title}."


def reasons(capture: Capture) -> list[str]:
    """The model's reasons, a suspected malignancy first."""
    names = sorted(capture.assessment.reasons, key=lambda name: name != "suspected_malignancy")
    return list(map(reason, names))


def pathology(capture: Capture) -> str:
    """The diagnosis and how it was confirmed, with the report on the lines below. Or empty."""
    if (result := capture.pathology) is None:
        return ""
    return f"{capture.diagnosis}, by {METHODS[result.method]}\n{result.report}".strip()


def change(change: Change) -> str:
    """On one line."""
    values = " -> ".join(filter(None, (change.old, change.new or "none")))
    who = f", {change.by}" if change.by else ""
    return " ".join(f"{change.at:%Y-%m-%d %H:%M}{who}, {change.field}: {values}".split())


def patient(patient: Patient) -> str:
    parts = (patient.id, patient.name, patient.born and f"born {patient.born}", patient.sex)
    return ", ".join(str(each) for each in parts if each)


def lesion(lesion: Lesion) -> str:
    return f"Lesion {lesion.number}: {lesion.place}"


def picture(capture: Capture) -> str:
    return f"Picture of {capture.taken_at:%Y-%m-%d %H:%M}"


def position(lesion: Lesion) -> str:
    """Its pin and its mark, for the history."""
    pin, mark = lesion.pin, lesion.mark
    parts = [
        f"body map ({pin.view}) at {pin.x:.0%}, {pin.y:.0%}" if pin else "",
        f"overview {mark.overview} at {mark.x:.0%}, {mark.y:.0%}" if mark else "",
    ]
    return "; ".join(filter(None, parts))


def filing(lesion: Lesion | None) -> str:
    """Whose lesion it is, by its id, and where. Empty for none."""
    return f"{patient(lesion.patient)}: lesion {lesion.id}, {lesion.place}" if lesion else ""
