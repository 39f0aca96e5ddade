"""The referral letter on its pages. The clinician's words lead, and the model's figures follow."""

from PySide6.QtCore import QPointF
from PySide6.QtCore import QRectF as Box

from dermtriage.records.exchange import letter_text as words
from dermtriage.records.exchange.letter_text import Content, Photograph, Section
from dermtriage.records.exchange.page import INK, Page, height
from dermtriage.records.model import wording
from dermtriage.records.model.cases import Capture, Visit
from dermtriage.runtime import NOTICE

LEFT, WIDTH, TOP, BOTTOM = 45, 505, 38, 782
#: Where the labels' texts begin, and the model's figures.
INDENT, COLUMN = 135, 385
SIDE = LEFT + WIDTH - COLUMN
GREY, RULE, BAR = "#59636e", "#d5dae0", "#35618f"
#: Each status's ink and ground.
COLOURS = {
    "accept": ("#0b5c8a", "#e5f1f8"),
    "refer": ("#a3320b", "#fcece4"),
    "retake": ("#5c4a00", "#faf3d7"),
    "diagnosed": (INK, "#eceff2"),
}
MOST_CLASSES, MOST_PICTURES = 4, 5
#: Begins a line of the letter's own, which is English whatever names it holds.
ENGLISH = "\u200e"


class Layout:
    """Drawn once, it knows how many pages it has and which scripts have no font."""

    def __init__(self, content: Content) -> None:
        self._content, self._patient = content, content.sections[0].lesion.patient
        self.pages = 1
        self.missing: set[str] = set()

    def draw(self, page: Page) -> None:
        self._page, self._number, self._y = page, 1, float(TOP)
        content = self._content
        self._heading()
        self._identity()
        self._labelled("Question", words.question(content), bold=True)
        self._labelled("Risk factors", wording.risks(content.risks))
        for section in content.sections:
            self._lesion(section)
        self._signature()
        self._footer()
        self.pages, self.missing = self._number, page.missing

    def _heading(self) -> None:
        page, content = self._page, self._content
        title, request = words.title(content)
        ink = COLOURS["refer"][0] if any(each.urgent for each in content.sections) else INK
        page.text(Box(LEFT, TOP, 400, 26), title, 19, ink, bold=True)
        page.text(Box(445, TOP + 9, 105, 14), str(content.today), colour=GREY, right=True)
        page.text(Box(LEFT, TOP + 26, WIDTH, 15), request, 10.5, ink)
        page.fill(Box(LEFT, TOP + 46, WIDTH, 1), INK)
        self._y = top = TOP + 52
        for x, label, contact in ((LEFT, "To", content.recipient), (305, "From", content.sender)):
            if contact.name or contact.address:
                page.text(Box(x, top, 245, 12), label, 7.5, GREY)
                lines = page.lines(contact.name, 245, bold=True)
                y = top + 10 + height(lines)
                page.text(Box(x, top + 10, 245, height(lines) + 1), contact.name, bold=True)
                room = min(height(page.lines(contact.address, 245, 8.5)) + 1, 100)
                page.text(Box(x, y, 245, room), contact.address, 8.5)
                self._y = max(self._y, y + room + 4)

    def _identity(self) -> None:
        patient, y = self._patient, self._y
        self._page.fill(Box(LEFT, y, WIDTH, 34), COLOURS["diagnosed"][1])
        sex = {"F": "Female", "M": "Male", "O": "Other"}.get(patient.sex)
        for x, width, label, value in (
            (LEFT + 8, 205, "Patient", patient.name),
            (265, 145, "Patient id", patient.id),
            (420, 70, "Born", patient.born),
            (495, 52, "Sex", sex),
        ):
            self._page.text(Box(x, y + 3, width, 12), label, 7.5, GREY)
            shown = f"{ENGLISH}{value or 'Not given'}"
            self._page.text(Box(x, y + 14, width, 19), shown, 10.5, bold=bool(value))
        self._y += 42

    def _lesion(self, section: Section) -> None:
        page, standing = self._page, section.standing
        findings = words.findings(section)
        # A lesion's heading stays with its pictures, unless its text alone would fill a page.
        text = sum(height(page.lines(each, LEFT + WIDTH - INDENT)) + 3 for _, each in findings)
        self._need(50 + (text + 190 if text < 200 else 40))
        y = self._y + 5
        ink, ground = COLOURS[standing.status]
        page.fill(Box(LEFT, y, WIDTH, 36), ground)
        page.fill(Box(LEFT, y, 4, 36), ink)
        page.text(Box(LEFT + 11, y + 10, 76, 17), words.WORDS[standing.kind], 12, ink, bold=True)
        page.text(Box(INDENT, y + 3, 410, 16), words.headline(standing), 11, ink, bold=True)
        page.text(Box(INDENT, y + 18, 410, 17), ENGLISH + wording.lesion(section.lesion), 10)
        self._y = y + 42
        for label, each in findings:
            self._labelled(label, each)
        if section.picture or section.overview:
            self._pictures(section)
        if section.earlier:
            self._earlier(section)

    def _pictures(self, section: Section) -> None:
        self._need(190)
        page, y, capture = self._page, self._y + 4, section.capture
        if capture and section.picture:
            place = self._photograph(Box(LEFT, y, 216, 162), section.picture)
            taken = f"Taken {capture.taken_at:%Y-%m-%d %H:%M}"
            page.text(Box(LEFT, place.bottom() + 2, 110, 11), taken, 7.5, GREY)
            self._scale_bar(place, section.picture.width_mm)
            self._model(capture, section.visits[-1], y)
        if (mark := section.lesion.mark) and section.overview:
            place = self._photograph(Box(268, y, 108, 162), section.overview)
            if section.overview.jpeg:
                page.ring(
                    place.topLeft() + QPointF(mark.x * place.width(), mark.y * place.height()), 6
                )
            taken = f"Overview, {section.overview.of.taken_at.date()}"
            page.text(Box(268, place.bottom() + 2, 108, 11), taken, 7.5, GREY)
        self._y = y + 180

    def _photograph(self, box: Box, photograph: Photograph) -> Box:
        if photograph.jpeg:
            return self._page.picture(box, photograph.jpeg)
        self._page.fill(box, COLOURS["diagnosed"][1])
        self._page.text(box.adjusted(5, 5, -5, -5), "This picture is missing or damaged.", 8, GREY)
        return box

    def _scale_bar(self, place: Box, width_mm: float | None) -> None:
        """Under the picture, so that it hides no skin."""
        if width_mm and (fitting := [mm for mm in (1, 2, 5, 10, 20) if mm <= width_mm / 3]):
            length = fitting[-1] * place.width() / width_mm
            x, y = max(place.right(), LEFT + 160 + length / 2) - length, place.bottom() + 2
            self._page.fill(Box(x, y + 4, length, 2), INK)
            self._page.text(Box(x - 33, y, 30, 11), f"{fitting[-1]} mm", 7.5, GREY, right=True)

    def _model(self, capture: Capture, visit: Visit, y: float) -> None:
        page, assessment = self._page, capture.assessment
        page.text(Box(COLUMN, y - 2, SIDE, 11), "The model, in support", 7.5, GREY)
        page.text(Box(COLUMN, y + 9, SIDE, 54), words.model(capture, visit), 8)
        source = f"Model {assessment.model_id}, {assessment.passes} passes. Capture {capture.id}."
        page.text(Box(COLUMN, y + 156, SIDE, 20), source, 6.5, GREY)
        if capture.prediction is None:
            none = "No prediction is given: the picture cannot be judged."
            page.text(Box(COLUMN, y + 66, SIDE, 30), none, 8)
            return
        bars = [(capture.names[label], share) for label, share in capture.probabilities.items()]
        if len(bars) > MOST_CLASSES:
            bars[MOST_CLASSES - 1 :] = [("All others", sum(p for _, p in bars[MOST_CLASSES - 1 :]))]
        for row, (name, share) in enumerate(bars):
            self._figure(y + 64 + 16 * row, name, words.percent(share))
            page.fill(Box(COLUMN, y + 75 + 16 * row, SIDE, 2), RULE)
            page.fill(Box(COLUMN, y + 75 + 16 * row, SIDE * share, 2), BAR)
        self._figure(y + 131, "Probability of malignancy", words.percent(assessment.malignancy))
        self._figure(y + 142, "Uncertainty, from 0 to 1", f"{assessment.normalized_entropy:.2f}")

    def _figure(self, y: float, name: str, value: str) -> None:
        self._page.text(Box(COLUMN, y, SIDE - 32, 11), name, 8)
        self._page.text(Box(COLUMN, y, SIDE, 11), value, 8, right=True)

    def _earlier(self, section: Section) -> None:
        self._need(100)
        page, y, title = self._page, self._y, "Earlier visits"
        if (visits := len(section.visits) - 1) > len(section.earlier):
            title += f" (the first, and the last {MOST_PICTURES - 1} of {visits})"
        page.text(Box(LEFT, y, WIDTH, 13), title, 8.5, GREY)
        sizes = {each.day: f", {each.mm:.1f} mm" for each in section.timeline.sizes}
        for column, (visit, photograph) in enumerate(section.earlier):
            place = self._photograph(Box(LEFT + 103 * column, y + 14, 93, 70), photograph)
            caption = f"{visit.day}{sizes.get(visit.day, '')}"
            page.text(Box(place.x(), place.bottom() + 2, 99, 11), caption, 7.5, GREY)
        self._y += 100

    def _signature(self) -> None:
        content = self._content
        if names := ", ".join(filter(None, (content.signer, content.sender.name))):
            self._need(44)
            self._page.text(Box(LEFT, self._y + 6, WIDTH, 14), "Yours sincerely,")
            self._page.text(Box(LEFT, self._y + 28, WIDTH, 16), ENGLISH + names, bold=True)

    def _footer(self) -> None:
        page = self._page
        page.fill(Box(LEFT, BOTTOM + 5, WIDTH, 0.5), RULE)
        page.text(Box(LEFT, BOTTOM + 9, 400, 12), NOTICE, 8.5, bold=True)
        number = f"Page {self._number} of {self.pages}"
        page.text(Box(445, BOTTOM + 9, 105, 12), number, 8.5, GREY, right=True)
        if self.missing:
            boxes = "A box stands for a character that could not be printed. Go by the patient id."
            page.text(Box(LEFT, BOTTOM + 21, WIDTH, 12), boxes, 8.5, COLOURS["refer"][0])

    def _labelled(self, label: str, text: str, bold: bool = False) -> None:
        """A text of any length, which goes on over the page."""
        if not text:
            return
        for number, line in enumerate(self._page.lines(text, LEFT + WIDTH - INDENT, bold=bold)):
            self._need(line.height)
            if number == 0:
                self._page.text(Box(LEFT, self._y + 1, INDENT - LEFT - 4, 12), label, 8.5, GREY)
            line.draw(INDENT, self._y)
            self._y += line.height
        self._y += 3

    def _need(self, room: float) -> None:
        """Every further page says whose it is."""
        if self._y + room > BOTTOM:
            self._footer()
            self._page.turn()
            self._number += 1
            whose = ENGLISH + wording.patient(self._patient)
            self._page.text(Box(LEFT, TOP, WIDTH, 16), whose, bold=True)
            self._page.fill(Box(LEFT, TOP + 17, WIDTH, 0.5), RULE)
            self._y = TOP + 25
