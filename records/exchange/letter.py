"""The referral letter: what goes into it, and saving or printing it."""

import os
import warnings
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

from PySide6.QtGui import QPagedPaintDevice

from dermtriage.records.exchange import page
from dermtriage.records.exchange.letter_layout import MOST_PICTURES, Layout
from dermtriage.records.exchange.letter_text import Content, Photograph, Section
from dermtriage.records.model import text
from dermtriage.records.model.cases import MAX_NOTE, Capture, Overview, Visit
from dermtriage.records.model.clinic import Contact
from dermtriage.records.model.standing import standing
from dermtriage.records.model.timeline import Timeline
from dermtriage.records.storage import pictures
from dermtriage.records.storage.database import explained
from dermtriage.records.storage.store import Records
from dermtriage.runtime import DermtriageError, InputError
from dermtriage.runtime.files import write_atomically
from dermtriage.runtime.read.images import read_image


class Letter:
    def __init__(self, content: Content, name: str) -> None:
        #: A file name that holds none of the user's text.
        self.name = name
        #: The ids of its lesions.
        self.lesions = [each.lesion.id for each in content.sections]
        self.recipient = content.recipient
        self._layout = Layout(content)
        page.render("", self._layout.draw)  # This counts the pages, and finds what has no font.
        self.pdf = page.render("Dermoscopy referral", self._layout.draw)
        #: What would be printed wrongly or not at all.
        self.faults = [
            f"A picture of lesion {each.lesion.number} is missing or damaged."
            for each in content.sections
            if each.lost
        ]
        if scripts := ", ".join(sorted(self._layout.missing)):
            self.faults.append(
                f"Some characters ({scripts}) are printed as boxes: install a font that has them."
            )
        blanks = {"sender": content.sender, "recipient": content.recipient}
        #: What to mend before it is sent, as sentences that hold no patient data.
        self.warnings = self.faults + [
            f"The letter has no {role}." for role, contact in blanks.items() if not contact.name
        ]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """To a file, or into a folder, where it replaces no other letter. Returns the file."""
        path = Path(path)
        with explained(path):
            if path.is_dir():
                others = (f"{Path(self.name).stem} ({number}).pdf" for number in count(2))
                paths = map(path.joinpath, chain([self.name], others))
                path = next(each for each in paths if not each.exists())
            write_atomically(path, self.pdf, private=True)
        return path

    def print_to(self, device: QPagedPaintDevice) -> None:
        page.paint(device, self._layout.draw)


def compose(
    records: Records,
    patient_id: str,
    lesion_ids: Sequence[int] | None = None,
    recipient: Contact | None = None,
    question: str = "",
    *,
    capture: Capture | None = None,
) -> Letter:
    """One letter for some of a patient's lesions, by default those with an open referral.

    It is from the clinic, signed by the records' user, and by default to the first of the address
    book. A lesion is shown as at its last visit, or as in `capture`. Its standing is today's.
    """
    timelines = {each.lesion.id: each for each in records.timelines(patient_id) if each.lesion}
    if lesion_ids is None:
        lesion_ids = [number for number, each in timelines.items() if each.referral]
    if not lesion_ids:
        raise InputError("this patient has no open referral: name the lesions for the letter")
    if not timelines.keys() >= set(lesion_ids):
        raise InputError("a letter can only hold its own patient's lesions")
    overviews = {each.id: each for each in records.overviews(patient_id)}
    sections = [
        _section(records, timeline, overviews, capture)
        for number, timeline in timelines.items()
        if number in lesion_ids
    ]
    clinic, today = records.clinic(), records.today()
    content = Content(
        today,
        clinic.sender,
        recipient or next(iter(clinic.recipients), Contact()),
        text.line("a user's name", records.user, 100),
        records.risks(patient_id),
        text.paragraphs("the question", question, MAX_NOTE),
        sorted(sections, key=lambda each: not each.urgent),
    )
    whose = pictures.digest(f"letter {sections[0].lesion.patient.uid}".encode())[:8]
    return Letter(content, letter_name(capture) if capture else f"referral-{today}-{whose}.pdf")


def letter_name(capture: Capture) -> str:
    """A file name that holds none of the user's text."""
    return f"referral-{capture.taken_at:%Y-%m-%d}-{capture.id}.pdf"


def write_letter(records: Records, capture_id: int, path: str | os.PathLike[str]) -> Path:
    """Write an assigned capture's letter to a file, or into a folder. Returns the file."""
    capture = records.capture(capture_id)
    lesion = capture.assigned()
    letter = compose(records, lesion.patient.id, [lesion.id], capture=capture)
    for fault in letter.faults:
        warnings.warn(fault, stacklevel=2)
    return letter.save(path)


def _section(
    records: Records, timeline: Timeline, overviews: dict[int, Overview], capture: Capture | None
) -> Section:
    lesion, visits = timeline.lesion, timeline.visits
    assert lesion
    if capture and capture.lesion == lesion:
        visits = [each for each in visits if each.day <= capture.day]
    else:
        capture = _shown(visits[-1]) if visits else None
    earlier = visits[:-1]
    if len(earlier) > MOST_PICTURES:
        earlier = [earlier[0], *earlier[1 - MOST_PICTURES :]]
    return Section(
        lesion,
        timeline,
        standing(timeline, records.today()),
        visits,
        capture=capture,
        picture=_photograph(records, capture, 1000) if capture else None,
        overview=_photograph(records, overviews[lesion.mark.overview], 700)
        if lesion.mark
        else None,
        earlier=[(each, _photograph(records, _shown(each), 400)) for each in earlier],
    )


def _shown(visit: Visit) -> Capture:
    """The latest that can be judged and gives cause to refer, else that can be judged."""
    return max(reversed(visit.captures), key=lambda c: (bool(c.prediction), c.calls_for_referral))


def _photograph(records: Records, of: Capture | Overview, side: int) -> Photograph:
    try:
        pixels = read_image(records.image(of))
    except DermtriageError:  # A lost picture must not hold up a referral.
        return Photograph(of)
    scale = of.mm_per_pixel if isinstance(of, Capture) else None
    return Photograph(of, pictures.reduced(pixels, side), scale and scale * pixels.shape[1])
