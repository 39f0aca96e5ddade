from datetime import date, timedelta
from types import SimpleNamespace

import pytest
from PIL import ExifTags, Image

from dermtriage.records import Capture, Destination, Filer, Held, Lesion, Order, Patient
from dermtriage.records.exchange.dicom import write_dicom
from dermtriage.records.model.cases import class_names
from dermtriage.records.storage.origin import Origin, read_origin
from tests.records.clinic import answer, classifier, day, encoded, picture, stored_bytes
from tests.toy import toy_image


def at(seconds):
    return day(9) + timedelta(seconds=seconds)


def photograph(taken, offset="+01:00", form="JPEG"):
    exif = Image.Exif()
    tags = {ExifTags.Base.DateTimeOriginal: taken, ExifTags.Base.OffsetTimeOriginal: offset}
    exif[ExifTags.IFD.Exif] = tags
    return encoded(toy_image("NV"), form, exif=exif)


def shot(seconds):
    return photograph(f"{at(seconds):%Y:%m:%d %H:%M:%S}")


@pytest.fixture
def room(records):
    """Ann is chosen at 0 s. `time` is the clock."""
    room = SimpleNamespace(time=0)
    room.filer = Filer(lambda: at(room.time))
    records.clock = lambda: at(room.time)
    room.ann, room.bo = (Destination(records.add_patient(Patient(each))) for each in ("ANN", "BO"))

    def choose(time, destination):
        room.time = time
        room.filer.choose(destination)

    def file(ticket, content):
        return room.filer.file(records, ticket, content, answer(), classifier().metadata)

    def arrive(time, content, modified=None, **doubts):
        room.time = time
        return file(room.filer.arrive(content, at(modified or time), "folder", **doubts), content)

    room.choose, room.file, room.arrive = choose, file, arrive
    choose(0, room.ann)
    return room


def dicom_of(patient, folder):
    names = class_names(classifier().metadata)
    capture = Capture(1, day(2), day(2), answer(), names, Lesion(1, patient))
    return write_dicom(capture, picture(), folder)[0].read_bytes()


def test_a_picture_goes_to_whoever_was_chosen_when_it_was_acquired(records, room):
    room.filer.user, room.ann.site = "Dr Lee", "back"
    tickets = [room.filer.acquire(source="scope") for _ in range(2)]
    room.choose(600, room.bo)
    records.update_patient("ANN", Patient("ANNA"))
    first, second = (room.file(each, picture()) for each in tickets)
    assert first.lesion == second.lesion == records.lesions("ANNA")[0]
    assert (first.lesion.site, first.taken_at, first.source, first.by) == (
        "back",
        at(0),
        "scope",
        "Dr Lee",
    )


def test_a_late_file_goes_to_its_own_patient_once_its_clock_is_known_to_be_right(room):
    assert room.arrive(62, shot(60)).patient.id == "ANN"
    room.choose(600, room.bo)
    late = room.arrive(700, shot(300))
    assert (late.patient.id, late.taken_at) == ("ANN", at(300))
    assert room.arrive(710, shot(590)).held == Held("late", "ANN")
    assert room.arrive(720, shot(650)).patient.id == "BO"


@pytest.mark.parametrize("content", [shot(300), picture()], ids=["exif", "modified"])
def test_a_late_file_with_an_untried_clock_goes_to_the_inbox(records, room, content):
    room.choose(600, room.bo)
    capture = room.arrive(700, content, modified=300)
    assert (capture.lesion, capture.held) == (None, Held("late", "ANN"))
    assert ([each.id for each in records.inbox()], records.count_inbox()) == ([capture.id], 1)
    assert records.assign(capture.id, records.add_lesion("ANN").id).held is None


def test_a_file_with_no_date_that_arrives_just_after_a_change_of_patient_is_in_doubt(room):
    room.choose(600, room.bo)
    assert room.arrive(605, picture()).held.doubt == "late"
    assert room.arrive(630, picture(seed=1)).patient.id == "BO"


def test_a_file_that_is_only_touched_or_copied_again_is_not_filed(room):
    room.arrive(60, picture())
    room.choose(600, room.bo)
    assert room.arrive(700, picture(seed=1), touched=True).held.doubt == "touched"
    assert room.arrive(710, picture()).held.doubt == "touched"


def test_each_other_doubt_is_named(room):
    assert room.arrive(60, picture(), outage=True).held == Held("outage", "ANN")
    assert room.arrive(70, shot(-3600)).held == Held("no_patient")
    early = room.arrive(80, shot(3600))
    assert (early.held.doubt, early.taken_at) == ("clock", at(80))
    assert room.arrive(1500, shot(1500)).patient.id == room.arrive(3000, shot(3000)).patient.id
    assert room.arrive(6000, shot(6000)).held == Held("idle", "ANN")
    room.choose(6100, None)
    assert room.arrive(6200, shot(6200)).held == Held("no_patient")


def test_a_dicom_file_is_checked_against_the_chosen_patient(records, room, tmp_path):
    own, other = (dicom_of(Patient(each, "Goneril"), tmp_path) for each in ("ann", "BO"))
    capture = room.file(room.filer.acquire(other), other)
    assert (capture.lesion, capture.held) == (None, Held("other_patient", "BO", named=True))
    records.delete_patient("BO")
    assert b"Goneril" not in stored_bytes(records.folder)
    capture = room.file(room.filer.acquire(own), own)
    assert (capture.patient.id, capture.taken_at) == ("ANN", day(2))


def test_a_file_that_is_read_later_is_checked_against_its_ticket(room, tmp_path):
    ticket = room.filer.acquire()
    room.choose(600, room.bo)
    own, other = (dicom_of(Patient(each), tmp_path) for each in ("ANN", "BO"))
    assert room.filer.read(ticket, own).destination is room.ann
    assert room.filer.read(ticket, other).held.doubt == "other_patient"


def test_last_years_photograph_keeps_its_date_and_joins_no_study_of_today(room):
    room.ann.order = Order(room.ann.patient, accession="A7")
    ticket = room.filer.acquire(content := photograph("2024:06:30 23:30:00", "-05:00"))
    capture = room.file(ticket, content)
    assert (ticket.backdated, capture.day, capture.order) == (True, date(2024, 6, 30), None)
    assert room.file(room.filer.acquire(), picture()).order.accession == "A7"


def test_a_picture_whose_patient_has_gone_is_kept_in_the_inbox(records, room):
    ticket = room.filer.acquire()
    records.delete_patient("ANN")
    records.add_patient(Patient("ANN", "Someone else"))
    assert room.file(ticket, picture()).held == Held("no_patient")


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
def test_a_files_own_date_is_read(form):
    assert read_origin(photograph("2025:03:09 10:00:00", form=form)).taken_at == at(0)


@pytest.mark.parametrize("taken", ["0000:00:00 00:00:00", "    :  :     :  :  ", "", "soon"])
def test_an_unset_date_is_none(taken):
    assert read_origin(photograph(taken)) == read_origin(b"no image") == Origin()


def test_a_birth_date_or_a_name_can_tell_patients_apart():
    ann = Patient("P1", "Ann Lee", date(1961, 4, 2))
    assert Origin(name="LEE^Ann").may_be_of(ann)
    assert not Origin(name="Lee^Bo").may_be_of(ann)
    assert not Origin(patient_id="P1", born=date(1990, 1, 1)).may_be_of(ann)
