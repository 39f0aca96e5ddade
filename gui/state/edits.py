"""What a user may change in the records. Each deed ends by telling its `Reply`."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dermtriage.gui.state import bodymap, rows, typed
from dermtriage.gui.state.consultation import Subject
from dermtriage.gui.state.pictures import reader
from dermtriage.gui.state.words import _
from dermtriage.gui.state.workers import Reply
from dermtriage.gui.state.workstation import Workstation
from dermtriage.records import (
    Capture,
    Contact,
    Destination,
    Intervals,
    Lesion,
    Mark,
    Order,
    Patient,
    Pin,
    Records,
    Risks,
    Timeline,
)
from dermtriage.records.model import care
from dermtriage.records.model.cases import Method
from dermtriage.records.model.entries import Action
from dermtriage.records.model.sites import UNSPECIFIED
from dermtriage.runtime import InputError

if TYPE_CHECKING:
    from dermtriage.records.exchange.pacs import PacsSettings


@dataclass(frozen=True)
class Place:
    site: str = UNSPECIFIED
    detail: str = ""
    pin: Pin | None = None

    def add_to(self, store: Records, patient: Patient) -> Lesion:
        taken = bodymap.pins(store.lesions(patient.id)).values()
        pin = self.pin or bodymap.pin_for(self.site, taken)
        return store.add_lesion(patient.id, self.site, self.detail, pin)


class _Edits:
    def __init__(self, workstation: Workstation) -> None:
        self._workstation, self._consultation = workstation, workstation.consultation
        self._records, self._change = workstation.records, workstation.records.change


class PatientEdits(_Edits):
    def add(self, patient: Patient, reply: Reply) -> None:
        self._change(lambda store: store.add_patient(patient), reply)

    def duplicates(self, patient: Patient, reply: Reply) -> None:
        self._records.submit(lambda store: store.likely_duplicates(patient), reply)

    def correct(self, old: Patient, new: Patient, reply: Reply) -> None:
        consultation = self._consultation

        def corrected(patient: Patient) -> None:
            if consultation.is_of(patient):
                consultation.patient = patient
                consultation.order = consultation.order if patient.id == old.id else None
                for subject in consultation.subjects:
                    if subject.destination:
                        subject.destination.patient = patient
            self._records.reread()

        self._records.submit(lambda s: s.update_patient(old.id, new), reply.after(corrected))

    def merge(self, gone: Patient, kept: Patient, reply: Reply) -> None:
        job = lambda store: store.merge_patients(gone.id, kept.id)  # noqa: E731
        self._change(job, reply.after(self._consultation.begin))

    def erase(self, patient: Patient, confirmation: str, reply: Reply) -> None:
        if not patient.has_id(confirmation.strip()):
            raise InputError(_("That is not this patient's id."))

        def erased(count: int) -> None:
            self._workstation.gallery.clear()
            self._workstation.intake.give_up(
                lambda shot: (to := shot.ticket.destination) and to.patient.uid == patient.uid
            )

        self._change(lambda store: store.delete_patient(patient.id), reply.after(erased))

    def set_risks(self, patient: Patient, risks: Risks, reply: Reply) -> None:
        self._change(lambda store: store.set_risks(patient.id, risks), reply)

    def adopt(self, patient: Patient, order: Order | None, reply: Reply) -> None:
        """File the pictures on the screen, which have no patient, under this one."""
        consultation, subjects = self._consultation, self._consultation.subjects
        for shot in consultation.unfiled:
            if shot.capture is None:
                raise InputError(_("A picture on the screen is not saved yet."))
            check_owner(shot.capture, patient)

        def job(store: Records) -> dict[Subject, int]:
            filed = {}
            for subject in subjects:
                if ids := [shot.capture.id for shot in subject.shots if shot.capture]:
                    filed[subject] = store.add_lesion(patient.id).id
                    store.move_captures(ids, filed[subject], order)
            return filed

        def done(filed: dict[Subject, int]) -> None:
            consultation.patient, consultation.order = patient, order
            for subject in subjects:
                subject.destination = Destination(patient, filed.get(subject), order)
            consultation.turn_to(consultation.subject)
            self._records.reread()
            self._records.then(lambda: reply.done(None))

        self._records.submit(job, Reply(done, reply.failed))


class LesionEdits(_Edits):
    def add(self, patient: Patient, place: Place, reply: Reply) -> None:
        """It becomes the lesion under the scope."""
        self._change(lambda store: place.add_to(store, patient), reply.after(self._examine))

    def place(self, lesion: Lesion, place: Place, reply: Reply) -> None:
        def job(store: Records) -> Lesion:
            others = [each for each in store.lesions(lesion.patient.id) if each.id != lesion.id]
            store.update_lesion(lesion.id, place.site, place.detail)
            pin = place.pin or bodymap.pin_for(place.site, bodymap.pins(others).values())
            return store.set_pin(lesion.id, pin)

        self._change(job, reply.after(self._examine))

    def expected_plan(self, lesion: Lesion) -> Action:
        """The one that a list opens on. It never eases a referral."""
        standing = self._consultation.standing_of(lesion.id)
        if standing.referral and standing.referral.urgency == "urgent":
            return "refer_urgent"
        return "reassure" if standing.status == "accept" else "refer_routine"

    def needs_reason(self, lesion: Lesion, action: Action) -> bool:
        timeline = self._consultation.chart.timelines.get(lesion.id, Timeline())
        return care.needs_reason(timeline, action, self._consultation.today)

    def plan(self, lesion: Lesion, action: Action, when: str, reason: str, reply: Reply) -> None:
        due = typed.day_ahead(when, self._consultation.today) if action == "review" else None
        self._change(lambda store: store.add_plan(lesion.id, action, due, reason), reply)

    def mark_sent(self, lesion: Lesion, to: str, day: str, reply: Reply) -> None:
        sent = typed.day(day)
        self._change(lambda store: store.send_referral(lesion.id, to, sent), reply)

    def close_referral(self, lesion: Lesion, reason: str, reply: Reply) -> None:
        self._change(lambda store: store.close_referral(lesion.id, reason), reply)

    def diagnose(
        self, lesion: Lesion, key: str | None, method: Method, day: str, report: str, reply: Reply
    ) -> None:
        if key is None:
            raise InputError(_("Choose a diagnosis from the list. Free text belongs in a note."))
        made = typed.day(day)
        self._change(lambda s: s.add_diagnosis(lesion.id, key, method, made, report), reply)

    def withdraw_diagnosis(self, lesion: Lesion, entry: int, reason: str, reply: Reply) -> None:
        self._change(lambda store: store.withdraw_diagnosis(lesion.id, entry, reason), reply)

    def split(self, capture_ids: Collection[int], reply: Reply) -> None:
        job = lambda store: store.split_lesion(capture_ids, UNSPECIFIED)  # noqa: E731
        self._change(job, reply.after(self._examine))

    def merge(self, gone: Lesion, kept: Lesion, reply: Reply) -> None:
        self._change(lambda s: s.merge_lesions(gone.id, kept.id), reply.after(self._examine))

    def move(self, lesion: Lesion, patient: Patient, reply: Reply) -> None:
        self._change(lambda store: store.move_lesion(lesion.id, patient.id), reply)

    def delete(self, lesion: Lesion, reply: Reply) -> None:
        self._change(lambda store: store.delete_lesion(lesion.id), reply)

    def add_overview(self, patient: Patient, path: Path, reply: Reply) -> None:
        self._change(lambda store: store.add_overview(patient.id, reader(path)()), reply)

    def delete_overview(self, overview_id: int, reply: Reply) -> None:
        self._change(lambda store: store.delete_overview(overview_id), reply)

    def mark(self, lesion: Lesion, mark: Mark | None, reply: Reply) -> None:
        self._change(lambda store: store.set_mark(lesion.id, mark), reply)

    def _examine(self, lesion: Lesion) -> None:
        if self._consultation.is_of(lesion.patient):
            self._consultation.examine(lesion.id)
            self._consultation.subject.named = True


class CaptureEdits(_Edits):
    def file(self, capture: Capture, patient: Patient, to: Lesion | Place, reply: Reply) -> None:
        """Under a known lesion, or a new one."""
        check_owner(capture, patient)

        def job(store: Records) -> None:
            store.assign(
                capture.id, (to.add_to(store, patient) if isinstance(to, Place) else to).id
            )

        self._change(job, reply)

    def note(self, capture: Capture, note: str, reply: Reply) -> None:
        self._change(lambda store: store.set_note(capture.id, note), reply)

    def delete(self, capture: Capture, reply: Reply) -> None:
        self._change(lambda store: store.delete_capture(capture.id), reply)

    def save_dicom(self, capture: Capture, folder: Path, reply: Reply) -> None:
        def job(store: Records) -> str:
            from dermtriage.records.exchange.dicom import write_dicom

            write_dicom(store.capture(capture.id), store.image(capture), folder)
            return _("The image and its report are saved in {folder}").format(folder=folder)

        self._records.submit(job, reply)

    def send(self, capture: Capture, reply: Reply) -> None:
        def job(store: Records) -> str:
            self._records.outbox(store).add(capture.id)
            return _("Queued for the PACS. Today lists it until it has arrived.")

        self._change(job, reply)

    def cancel_sending(self, capture: Capture, reply: Reply) -> None:
        self._change(lambda store: self._records.outbox(store).cancel(capture.id), reply)

    def send_now(self, reply: Reply) -> None:
        self._records.submit(lambda store: self._records.outbox(store).wake(), reply)


class ClinicEdits(_Edits):
    def save(
        self,
        sender: Contact,
        recipients: Collection[Contact],
        intervals: Intervals,
        pacs: "PacsSettings",
        reply: Reply,
    ) -> None:
        def job(store: Records) -> None:
            from dermtriage.records.exchange.pacs import save_settings

            clinic = replace(store.clinic(), sender=sender, intervals=intervals)
            store.set_clinic(replace(clinic, recipients=tuple(recipients)))
            save_settings(store, pacs)

        self._change(job, reply)

    def test_connection(self, pacs: "PacsSettings", reply: Reply) -> None:
        from dermtriage.records.exchange.pacs import check_connection

        self._workstation.network.submit(lambda: check_connection(pacs), reply.done, reply.failed)


class Edits:
    def __init__(self, workstation: Workstation) -> None:
        self.patients, self.lesions = PatientEdits(workstation), LesionEdits(workstation)
        self.captures, self.clinic = CaptureEdits(workstation), ClinicEdits(workstation)


def check_owner(capture: Capture, patient: Patient) -> None:
    """A file that names its patient goes to nobody else."""
    if (held := capture.held) and held.named and not patient.has_id(held.likely):
        text = _("This picture's file names the patient {named}, and not {chosen}.")
        raise InputError(text.format(named=held.likely, chosen=rows.who(patient)))
