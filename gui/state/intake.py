"""A picture's way in: it gets its ticket, is assessed, and is filed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from dermtriage.gui.imaging.align import align
from dermtriage.gui.state.consultation import Consultation, Shot
from dermtriage.gui.state.engine import Engine
from dermtriage.gui.state.messages import Messages
from dermtriage.gui.state.pictures import Gallery, Picture, as_file, reader
from dermtriage.gui.state.records_thread import RecordsThread
from dermtriage.gui.state.viewfinder import Candidate
from dermtriage.gui.state.words import _, explain, ngettext, translated
from dermtriage.gui.state.workers import Reply, Worker
from dermtriage.records import Capture, Filer, Records, Ticket
from dermtriage.records.model import wording
from dermtriage.runtime import Assessment, Classifier, ImageError
from dermtriage.runtime.metadata import Metadata
from dermtriage.runtime.types import Pixels

#: How many captures from the live view may wait for the model, and how many for the disk.
BACKLOG, UNSAVED = 8, 24
#: How many of the visit's other pictures a new one is compared with.
COMPARED = 3


@dataclass(frozen=True, eq=False)
class Assessed:
    #: A file's bytes, or a frame.
    original: bytes | Pixels
    picture: Picture
    ticket: Ticket
    assessment: Assessment
    metadata: Metadata


@dataclass(eq=False)
class Intake:
    engine: Engine
    records: RecordsThread
    filer: Filer
    consultation: Consultation
    gallery: Gallery
    imaging: Worker
    messages: Messages

    def __post_init__(self) -> None:
        #: Pictures that wait for the model.
        self.backlog: list[Shot] = []
        #: Those that are not on the disk yet. They stay here until they are.
        self.unsaved: dict[Shot, Assessed] = {}
        #: Why each of those that have been tried is not.
        self.refused: dict[Shot, str] = {}
        self.closing = False

    @property
    def obstacle(self) -> str:
        """Why no frame can be captured now, or empty."""
        if self.engine.classifier is None:
            return _("Nothing was captured: the model is not ready.")
        if len(self.backlog) >= BACKLOG:
            return _("Nothing was captured: earlier captures are still being assessed.")
        if len(self.unsaved) >= UNSAVED:
            return _("Nothing was captured: earlier captures are not saved yet.")
        return ""

    @property
    def trouble(self) -> str:
        """Why captures are not being kept, or empty."""
        if count := len(self.refused):
            lead = ngettext(
                "{count} capture is not saved.", "{count} captures are not saved.", count
            )
            return f"{lead} {[*self.refused.values()][-1]}"
        return self.records.error and f"{_('Captures cannot be saved.')} {self.records.error}"

    def take_frame(self, candidate: Candidate, source: str) -> Shot:
        pixels, ticket = candidate.frame.pixels, self.filer.acquire(source=source)
        picture = Picture(pixels, (pixels.shape[1], pixels.shape[0]))

        def job(classifier: Classifier) -> Assessed:
            answer = classifier.assess(candidate.view)
            return Assessed(pixels, picture, ticket, answer, classifier.metadata)

        self.messages.clear()
        return self._assess(Shot(ticket, picture=picture), job)

    def open_files(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.open(path.name, reader(path))

    def open(self, name: str, read: Callable[[], bytes]) -> None:
        """A picture from elsewhere: a lesion of its own, unless the user has named one."""
        if not self.consultation.subject.named:
            self.consultation.examine()
        ticket = self.filer.acquire()

        def job(classifier: Classifier) -> Assessed:
            if self.closing:
                raise ImageError(_("The workstation was closed."))
            content = read()
            return _assessed(classifier, content, self.filer.read(ticket, content))

        self.messages.clear()
        self._assess(Shot(ticket, name), job)

    def receive(self, name: str, content: bytes, ticket: Ticket) -> None:
        """A watched folder's file."""
        self._assess(Shot(ticket, name), lambda model: _assessed(model, content, ticket))

    def retry(self) -> None:
        """Try again to open the records, and to save what they refused."""
        refused, self.refused = self.refused, {}
        for shot in refused:
            self._save(shot)
        self.records.reread()

    def give_up(self, which: Callable[[Shot], object] = bool) -> None:
        for shot in list(filter(which, self.refused)):
            del self.unsaved[shot], self.refused[shot]

    def _assess(self, shot: Shot, job: Callable[[Classifier], Assessed]) -> Shot:
        def done(result: Assessed) -> None:
            self.backlog.remove(shot)
            shot.picture, shot.assessment = result.picture, result.assessment
            if result.ticket.destination is not shot.ticket.destination:
                self.consultation.hide(shot)
            shot.ticket, self.unsaved[shot] = result.ticket, result
            self.messages.changed()
            self._save(shot)

        def failed(error: Exception) -> None:
            self.backlog.remove(shot)
            shot.error, shot.picture = explain(error), None
            if shot is not self.consultation.selected:
                self.messages.warn(f"{shot.name or _('A capture')}: {shot.error}")
            self.messages.changed()

        self.backlog.append(shot)
        self.consultation.show(shot)
        self.engine.submit(job, done, failed)
        self.messages.changed()
        return shot

    def _save(self, shot: Shot) -> None:
        result = self.unsaved[shot]

        def job(store: Records) -> Capture:
            image = as_file(result.original)
            return self.filer.file(store, shot.ticket, image, result.assessment, result.metadata)

        def done(capture: Capture) -> None:
            shot.capture, shot.picture = capture, None
            del self.unsaved[shot]
            if self.consultation.subject_of(shot):
                self.gallery.keep(capture, result.picture)
            self.retry()  # The disk has room again.
            self.records.then(lambda: self._filed(shot, capture, result.picture))

        def failed(error: Exception) -> None:
            self.refused[shot] = explain(error)

        self.records.submit(job, Reply(done, failed))

    def _filed(self, shot: Shot, capture: Capture, picture: Picture) -> None:
        """Say so if it is not filed as the screen would lead one to think."""
        subject, name = self.consultation.subject_of(shot), shot.name or _("A capture")
        if capture.held and not subject:
            why = translated(wording.DOUBTS[capture.held.doubt])
            text = _("{name} went to the inbox, on Today. {why}")
            self.messages.warn(text.format(name=name, why=why))
        elif not subject:
            text = _("{name} was filed under the patient who was chosen when it was taken.")
            self.messages.warn(text.format(name=name))
        elif shot.ticket.backdated:
            text = _("{name} was taken on {day}, and is filed under that day.")
            self.messages.warn(text.format(name=name, day=capture.day))
        if subject and capture.prediction:
            timeline = self.consultation.chart.timelines.get(subject.lesion_id or 0)
            others = [
                each
                for each in (timeline.captures if timeline else ())
                if each.day == capture.day and each.id < capture.id and each.prediction
            ]
            self._compare(capture, picture, others, subject.strangers, shot)

    def _compare(
        self, capture: Capture, picture: Picture, others: list[Capture], odd: list[int], shot: Shot
    ) -> None:
        """Ask about a picture that cannot be laid over any of the visit's earlier ones."""

        def job(store: Records) -> bool:
            earlier = [each for each in others if each.id not in odd][-COMPARED:]
            pictures = (Picture.of(store.image(each)) for each in reversed(earlier))
            return self.closing or any(align(p.landmarks, picture.landmarks) for p in pictures)

        def done(alike: bool) -> None:
            if not alike and (subject := self.consultation.subject_of(shot)):
                subject.strangers.append(capture.id)
                self.messages.changed()

        if others:
            self.records.aside(self.imaging, job, Reply(done, id))


def _assessed(classifier: Classifier, content: bytes, ticket: Ticket) -> Assessed:
    answer = classifier.assess(content)
    return Assessed(content, Picture.of(content), ticket, answer, classifier.metadata)
