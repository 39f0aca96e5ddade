"""What the referral letter holds, and its sentences."""

from dataclasses import dataclass
from datetime import date

from dermtriage.records.model import wording
from dermtriage.records.model.cases import Capture, Lesion, Overview, Risks, Visit
from dermtriage.records.model.clinic import Contact
from dermtriage.records.model.standing import Kind, Standing
from dermtriage.records.model.timeline import Timeline

#: The word at the head of a lesion.
WORDS: dict[Kind, str] = {
    "malignant": "DIAGNOSED",
    "benign": "DIAGNOSED",
    "referred": "REFER",
    "unlisted": "UNCLEAR",
    "biopsy": "BIOPSY",
    "review": "REVIEW",
    "reassured": "REASSURED",
    "closed": "CLOSED",
    "retake": "RETAKE",
    "accept": "ACCEPT",
    "unexamined": "NO PICTURE",
}


@dataclass(frozen=True)
class Photograph:
    of: Capture | Overview
    #: Empty if its file is lost.
    jpeg: bytes = b""
    width_mm: float | None = None


@dataclass(frozen=True)
class Section:
    """One lesion."""

    lesion: Lesion
    timeline: Timeline
    standing: Standing
    #: Up to that of `capture`, which is the picture that is shown.
    visits: list[Visit]
    capture: Capture | None
    picture: Photograph | None
    overview: Photograph | None
    earlier: list[tuple[Visit, Photograph]]

    @property
    def urgent(self) -> bool:
        return self.timeline.referral is not None and self.timeline.referral.urgency == "urgent"

    @property
    def lost(self) -> bool:
        photographs = (self.picture, self.overview, *(each for _, each in self.earlier))
        return any(each and not each.jpeg for each in photographs)


@dataclass(frozen=True)
class Content:
    today: date
    sender: Contact
    recipient: Contact
    signer: str
    risks: Risks
    question: str
    sections: list[Section]


def title(content: Content) -> tuple[str, str]:
    """With the line under it."""
    referrals = [each.timeline.referral for each in content.sections if each.timeline.referral]
    if not referrals:
        return "Dermoscopy report", "No referral is open."
    urgency = "Urgent" if any(each.urgent for each in content.sections) else "Routine"
    due = min(each.due for each in referrals)
    when = f"by {due}" if due >= content.today else f"as soon as you can: it was due on {due}"
    return f"{urgency} dermoscopy referral", f"Please see this patient {when}."


def question(content: Content) -> str:
    if content.question or not any(each.timeline.referral for each in content.sections):
        return content.question
    which = "this lesion" if len(content.sections) == 1 else "these lesions"
    return f"Please assess {which}, and advise on diagnosis and treatment."


def headline(standing: Standing) -> str:
    diagnosed = standing.kind in ("malignant", "benign")
    return "Confirmed diagnosis: " * diagnosed + wording.headline(standing)


def findings(section: Section) -> list[tuple[str, str]]:
    """The clinician's words, each under its label."""
    timeline, standing = section.timeline, section.standing
    noted = [each for visit in section.visits for each in visit.captures if each.note]
    last = section.capture and section.capture.day
    found = [
        ("History", each.note) if each.day == last else (f"Note, {each.day}", each.note)
        for each in reversed(noted)
    ]
    if standing.plan:
        found.append(("Plan", wording.entry(standing.plan)))
    for checklist in timeline.checklists[-1:]:
        found.append(("7-point checklist", f"{wording.entry(checklist)} ({checklist.day})."))
    found.append(("Size", size(timeline)))
    for each in timeline.diagnoses:
        found.append(("Diagnosis", f"{wording.entry(each)}.\n{each.report}".strip()))
    for referral in timeline.referrals:
        if referral.closed:
            found.append(("Earlier referral", _capital(wording.referral(referral))))
        elif referral.sent or (last and referral.day < last):
            sent = f" It was sent on {referral.sent.day}." if referral.sent else ""
            found.append(("Referral", f"The referral of {referral.day} is still open.{sent}"))
    if standing.disputed:
        found.append(("Caution", "The pictures disagree, and may show two lesions."))
    return [(label, words) for label, words in found if words]


def size(timeline: Timeline) -> str:
    """With the change since the visit before, and since the first."""
    if not (sizes := timeline.sizes):
        return ""
    last = sizes[-1]
    changes = [
        f" {round(last.mm, 1) - round(each.mm, 1):+.1f} mm since {each.day} ({each.mm:.1f} mm)."
        for each in dict.fromkeys([*sizes[-2:-1], *sizes[:-1][:1]])
    ]
    return f"{last.mm:.1f} mm across on {last.day}.{''.join(changes)}"


def model(capture: Capture, visit: Visit) -> str:
    """What the model said, also where a clinician has overruled it."""
    status, decision = capture.assessment.status, capture.decision
    if decision in (None, status):
        lines = [f"The model's status for this picture: {status}."]
    else:
        lines = [f"The clinician decided: {decision}. This overrules the model's: {status}."]
    lines += wording.reasons(capture)
    if visit.suspected_malignancy and not capture.suspected_malignancy:
        lines.append("In another picture from this visit, the model suspects a malignancy.")
    return " ".join(lines)


def percent(share: float) -> str:
    """Never 0% or 100%, which no model can know."""
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def _capital(words: str) -> str:
    return words[:1].upper() + words[1:]
