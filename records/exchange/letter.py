"""The referral letter: one page of PDF."""

import os
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QRectF as Box

from dermtriage.records.exchange.page import INK, Page, render
from dermtriage.records.model import wording
from dermtriage.records.model.cases import Capture, Lesion, Visit, now
from dermtriage.records.storage import pictures
from dermtriage.records.storage.database import explained
from dermtriage.records.storage.store import Records
from dermtriage.runtime import NOTICE
from dermtriage.runtime.files import write_atomically
from dermtriage.runtime.read.images import read_image

LEFT, WIDTH, COLUMN = 45, 505, 335
SIDE = LEFT + WIDTH - COLUMN
GREY, RULE, BAR = "#59636e", "#d5dae0", "#35618f"
#: Each headline's ink and ground.
COLOURS = {
    "accept": ("#0b5c8a", "#e5f1f8"),
    "refer": ("#a3320b", "#fcece4"),
    "retake": ("#5c4a00", "#faf3d7"),
    "diagnosed": (INK, "#eceff2"),
}
MOST_CLASSES, MOST_PICTURES = 7, 5


def letter_name(capture: Capture) -> str:
    """A file name that holds none of the user's text."""
    return f"referral-{capture.taken_at:%Y-%m-%d}-{capture.id}.pdf"


def write_letter(records: Records, capture_id: int, path: str | os.PathLike[str]) -> Path:
    """Write an assigned capture's letter to a file, or into a folder. Returns the file."""
    capture = records.capture(capture_id)
    lesion = capture.assigned()
    visits = [each for each in records.visits(lesion.id) if each.day <= capture.taken_at.date()]
    referrals = records.search(patient_id=lesion.patient.id, open_referrals=True, limit=-1)

    def draw(page: Page) -> None:
        _heading(page, capture, lesion)
        _status(page, capture, visits[-1], _past(visits[:-1], referrals))
        picture = pictures.reduced(read_image(records.image(capture)), 1200)
        page.picture(Box(LEFT, 246, 272, 204), picture)
        _prediction(page, capture)
        # With no earlier visit to show, the note has that room too.
        divide = 626 if visits[:-1] else 724
        _note(page, capture, divide - 5)
        _earlier(page, records, visits[:-1], divide)
        _footer(page, capture)

    path = Path(path)
    with explained(path):
        path = path / letter_name(capture) if path.is_dir() else path
        write_atomically(path, render("Dermoscopy referral", draw))
    return path


def _heading(page: Page, capture: Capture, lesion: Lesion) -> None:
    page.text(Box(LEFT, 38, 350, 30), "Dermoscopy referral", 20, bold=True)
    page.text(Box(COLUMN, 49, SIDE, 15), f"Written {now():%Y-%m-%d}", colour=GREY, right=True)
    page.fill(Box(LEFT, 71, WIDTH, 1), INK)
    patient = lesion.patient
    sex = {"F": "Female", "M": "Male", "O": "Other"}.get(patient.sex)
    for x, y, width, label, value in (
        (LEFT, 79, 165, "Patient id", patient.id),
        (220, 79, 215, "Name", patient.name),
        (445, 79, 105, "Born", patient.born),
        (LEFT, 114, 165, "Picture taken", f"{capture.taken_at:%Y-%m-%d %H:%M}"),
        (220, 114, 215, "Site", lesion.place),
        (445, 114, 105, "Sex", sex),
    ):
        page.text(Box(x, y, width, 12), label, 7.5, GREY)
        page.text(Box(x, y + 11, width, 23), str(value or "Not given"), 10.5, bold=bool(value))


def _status(page: Page, capture: Capture, visit: Visit, past: str) -> None:
    word, summary = _headline(capture, visit)
    ink, ground = COLOURS[word]
    page.fill(Box(LEFT, 154, WIDTH, 80), ground)
    page.fill(Box(LEFT, 154, 4, 80), ink)
    size = 21 if word in wording.STATUSES else 14
    page.text(Box(LEFT + 16, 194 - 0.75 * size, 96, 32), word.upper(), size, ink, bold=True)
    page.text(Box(160, 161, 380, 17), summary, 11, ink, bold=True)

    model, decision = capture.assessment.status, capture.decision
    if decision is None:
        lines = [f"The model's status for this picture: {model}. No clinician has decided."]
    elif decision == model:
        lines = [f"The clinician and the model agree: {model}."]
    else:
        lines = [f"The clinician decided: {decision}. This overrules the model's: {model}."]
    lines.append(" ".join(wording.reasons(capture)))
    if visit.suspected_malignancy and not capture.suspected_malignancy:
        lines.append("In another picture from this visit, the model suspects a malignancy.")
    elif visit.status == "refer" != capture.status:
        lines.append("Another picture from this visit is referred.")
    page.text(Box(160, 178, 380, 54), "\n".join(filter(None, [*lines, past])))


def _past(visits: Sequence[Visit], open_referrals: Sequence[Capture]) -> str:
    """What today's status must not hide, whether or not its visit has room for a picture."""
    earlier = [each for visit in visits for each in visit.captures]
    waiting = {each.id for each in open_referrals}
    days = [each.taken_at.date() for each in earlier if each.id in waiting]
    diagnoses = {each.diagnosis: each.taken_at.date() for each in earlier if each.pathology}
    return " ".join(
        [f"The referral of {day} is still open." for day in days[:1]]
        + [f"Confirmed at the visit of {day}: {name}." for name, day in diagnoses.items()]
    )


def _headline(capture: Capture, visit: Visit) -> tuple[str, str]:
    """The whole visit speaks: a harmless picture hides no referral, suspicion or diagnosis."""
    if diagnoses := dict.fromkeys(each.diagnosis for each in visit.captures if each.pathology):
        return "diagnosed", f"Confirmed diagnosis: {'; '.join(diagnoses)}"
    if visit.status == "refer":
        return "refer", wording.STATUSES["refer"]
    if capture.status == "retake":
        return "retake", wording.STATUSES["retake"]
    if any(each.doubted for each in visit.captures):
        return "retake", "A picture from this visit raises a doubt. Take it again."
    if capture.decision:
        return "accept", "The clinician sees no need for a specialist."
    return "accept", wording.STATUSES["accept"]


def _prediction(page: Page, capture: Capture) -> None:
    page.text(Box(COLUMN, 244, SIDE, 12), "Model's prediction", 7.5, GREY)
    if capture.prediction is None:
        page.text(Box(COLUMN, 256, SIDE, 40), "None is given: the picture cannot be judged.")
        return
    page.text(Box(COLUMN, 255, SIDE, 19), capture.prediction, 12, bold=True)
    bars = [(capture.names[label], share) for label, share in capture.probabilities.items()]
    if len(bars) > MOST_CLASSES:
        bars[MOST_CLASSES - 1 :] = [("All others", sum(p for _, p in bars[MOST_CLASSES - 1 :]))]
    for row, (name, share) in enumerate(bars):
        y = 276 + 18 * row
        page.text(Box(COLUMN, y, SIDE - 36, 13), name, 8.5)
        page.text(Box(COLUMN, y, SIDE, 13), _percent(share), 8.5, right=True)
        page.fill(Box(COLUMN, y + 13, SIDE, 2.5), RULE)
        page.fill(Box(COLUMN, y + 13, SIDE * share, 2.5), BAR)
    assessment = capture.assessment
    for y, name, value in (
        (407, "Probability of malignancy", _percent(assessment.malignancy)),
        (422, "Uncertainty, from 0 to 1", f"{assessment.normalized_entropy:.2f}"),
    ):
        page.text(Box(COLUMN, y, SIDE, 14), name, bold=True)
        page.text(Box(COLUMN, y, SIDE, 14), value, bold=True, right=True)
    rule = f"Normalised entropy; above {assessment.entropy_threshold:.2f} is uncertain."
    page.text(Box(COLUMN, 438, SIDE, 12), rule, 7.5, GREY)


def _note(page: Page, capture: Capture, bottom: float) -> None:
    _section(page, 462, "Clinician's note")
    result = " ".join(wording.pathology(capture).replace("\n", ". ", 1).split())
    # A note and a result share the room by their lengths, but each keeps a fifth of it.
    share = min(max(len(result) / (len(result) + len(capture.note)), 0.2), 0.8) if result else 0
    divide = bottom - share * (bottom - 483)
    page.text(Box(LEFT, 483, WIDTH, divide - 483), capture.note or "None.")
    if result:
        page.text(Box(LEFT, divide, WIDTH, bottom - divide), f"Pathology: {result}", bold=True)


def _earlier(page: Page, records: Records, visits: Sequence[Visit], y: float) -> None:
    title = "Earlier visits"
    if len(visits) > MOST_PICTURES:
        title += f" (the first, and the last {MOST_PICTURES - 1} of {len(visits)})"
        visits = [visits[0], *visits[1 - MOST_PICTURES :]]
    _section(page, y, title)
    if not visits:
        page.text(Box(LEFT, y + 21, WIDTH, 14), "None.")
    for column, visit in enumerate(visits):
        x, best = LEFT + 103 * column, visit.best
        page.picture(Box(x, y + 23, 93, 70), records.thumbnail(best))
        page.text(Box(x, y + 95, 99, 12), f"{visit.day}  {visit.status.upper()}", 8, bold=True)
        lines = [f"Confirmed: {best.diagnosis}" if best.pathology else best.prediction]
        lines.append("Suspected malignancy" if visit.suspected_malignancy else None)
        page.text(Box(x, y + 106, 97, 32), "\n".join(filter(None, lines)), 7.5, GREY)


def _footer(page: Page, capture: Capture) -> None:
    assessment = capture.assessment
    page.fill(Box(LEFT, 768, WIDTH, 0.5), RULE)
    page.text(Box(LEFT, 773, WIDTH, 14), NOTICE, 9, bold=True)
    source = f"dermtriage model {assessment.model_id}, {assessment.passes} passes"
    page.text(Box(LEFT, 787, WIDTH, 12), f"{source}. Capture {capture.id}.", 7.5, GREY)


def _section(page: Page, y: float, title: str) -> None:
    page.text(Box(LEFT, y, WIDTH, 15), title, 10, bold=True)
    page.fill(Box(LEFT, y + 16, WIDTH, 0.5), RULE)


def _percent(share: float) -> str:
    """Never 0% or 100%, which no model can know."""
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"
