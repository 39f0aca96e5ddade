import logging
import threading
import time
import warnings
from datetime import date, timedelta

import numpy as np
import pytest
from pydicom.uid import DermoscopicPhotographyImageStorage
from pynetdicom import evt

from dermtriage.records import PacsError, Patient, Records, pacs
from dermtriage.records.dicom import datasets
from dermtriage.records.dicom_image import dataset
from dermtriage.records.outbox import Outbox
from dermtriage.records.pacs import PacsSettings, Peer
from dermtriage.runtime import InputError
from dermtriage.runtime.read.images import read_image
from tests.records.clinic import TEXTS, add_capture, add_lesion, encoded, picture
from tests.records.programs import (
    LOOPBACK,
    Orthanc,
    dicom_errors,
    scripted_peer,
    silent_peer,
    wait_for,
)
from tests.toy import toy_image


@pytest.fixture
def orthanc(tmp_path):
    with Orthanc(tmp_path / "orthanc") as running:
        yield running


def queue(records, peer, count=1):
    """An outbox with that many captures of the patient P1."""
    pacs.save_settings(records, PacsSettings(peer))
    outbox, lesion = Outbox(records), add_lesion(records)
    for _ in range(count):
        outbox.add(add_capture(records, lesion).id)
    return outbox


def test_what_is_stored_can_be_fetched_back(records, orthanc, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    outbox = queue(records, orthanc.peer, 0)
    lesion = add_lesion(records, TEXTS[0], TEXTS[4])
    sent = []
    for image in (picture(), encoded(toy_image("NV"), "PNG")):
        capture = records.set_note(add_capture(records, lesion, image=image).id, "\n".join(TEXTS))
        assert outbox.add(capture.id).delivery == "queued"
        sent += datasets(capture, image)
    assert (outbox.send(), outbox.unsent()) == (2, [])
    assert {each.delivery for each in records.search()} == {"sent"}
    assert not any(text in caplog.text for text in TEXTS)

    fetched = orthanc.fetch(TEXTS[0])
    assert [each.SOPInstanceUID for each in fetched] == [each.SOPInstanceUID for each in sent]
    assert {str(each.PatientName) for each in fetched} == {f"{TEXTS[4]}^"}
    paths = [tmp_path / f"{number}.dcm" for number in range(4)]
    for each, path in zip(fetched, paths, strict=True):
        each.save_as(path, enforce_file_format=True)
    assert np.array_equal(read_image(paths[0]), read_image(picture()))
    assert np.array_equal(read_image(paths[2]), toy_image("NV"))
    assert "\r\n".join(TEXTS).encode() in paths[1].read_bytes()
    assert dicom_errors(*paths) == []


def test_the_queue_outlasts_an_outage_and_a_restart_with_no_duplicate(
    records, orthanc, monkeypatch
):
    outbox, real, stored = queue(records, orthanc.peer, 3), pacs.store, []

    def store_then_kill(link, peer, instance):
        real(link, peer, instance)
        stored.append(instance.SOPInstanceUID)
        if len(stored) == 3:  # Between the second capture's image and its report.
            orthanc.kill()

    monkeypatch.setattr(pacs, "store", store_then_kill)
    assert outbox.send() == 1
    assert [(each.capture.id, each.attempts) for each in outbox.unsent()] == [(2, 1), (3, 1)]
    assert all("broke off" in each.error for each in outbox.unsent())
    assert outbox.send() == 0
    assert all("does not answer" in each.error for each in outbox.unsent())
    records.close()

    orthanc.start()
    assert len(orthanc.fetch("P1")) == 3
    with Records(records.folder) as again:
        outbox = Outbox(again)
        outbox.add(1)
        assert (outbox.send(), outbox.unsent()) == (3, [])
    assert len(stored) == 9
    assert sorted(each.SOPInstanceUID for each in orthanc.fetch("P1")) == sorted(set(stored))
    assert len(set(stored)) == 6


def test_a_change_after_sending_shows_and_adds_only_a_report(records, orthanc):
    outbox = queue(records, orthanc.peer)
    outbox.send()
    assert records.set_decision(1, "refer").delivery == "changed"
    assert outbox.send() == 0
    outbox.add(1)
    assert outbox.send() == 1
    assert [each.Modality for each in orthanc.fetch("P1")] == ["DMS", "SR", "SR"]


def test_the_connection_test_names_what_is_wrong(orthanc):
    pacs.check_connection(PacsSettings(orthanc.peer))
    with pytest.raises(PacsError, match="check its AE title"):
        pacs.check_connection(PacsSettings(Peer(LOOPBACK, orthanc.peer.port, "OTHER")))
    with pytest.raises(PacsError, match=r"refused|broke off"):
        pacs.check_connection(PacsSettings(orthanc.peer, title="STRANGER"))
    with silent_peer() as peer, pytest.raises(PacsError, match="does not answer"):
        pacs.check_connection(PacsSettings(orthanc.peer, peer))
    with (
        scripted_peer(lambda event: 0, [DermoscopicPhotographyImageStorage]) as peer,
        pytest.raises(PacsError, match="does not offer Comprehensive SR"),
    ):
        pacs.check_connection(PacsSettings(peer))


def test_a_patient_from_the_worklist_is_sent_into_their_study(records, orthanc):
    name = "Yamada^Tarou=山田^太郎"
    details = {"PatientBirthDate": "19610402", "PatientSex": "M", "AccessionNumber": "A7"}
    study = orthanc.schedule("W1", name, "1030", **details)
    orthanc.schedule(TEXTS[0], TEXTS[1], "0815")
    orthanc.schedule("", "No^Id")
    orthanc.schedule("CT1", modality="CT")
    orthanc.schedule("LATER", day=date.today() + timedelta(2))
    settings = PacsSettings(orthanc.peer, orthanc.peer)
    pacs.check_connection(settings)
    early, order = pacs.worklist(settings)
    assert (early.time, early.patient) == ("08:15", Patient(TEXTS[0], TEXTS[1]))
    assert order.patient == Patient("W1", "Yamada Tarou / 山田 太郎", date(1961, 4, 2), "M")
    assert len(pacs.worklist(PacsSettings(worklist=orthanc.peer, modality=""))) == 3

    outbox = queue(records, orthanc.peer, 0)
    lesion = records.add_lesion(records.add_patient(order.patient).id)
    outbox.add(add_capture(records, lesion, order=order).id)
    outbox.send()
    assert [
        (each.StudyInstanceUID, each.AccessionNumber, each.PatientName)
        for each in orthanc.fetch("W1")
    ] == [(study, "A7", name)] * 2


def test_a_worklist_in_latin_1_is_read(tmp_path):
    with Orthanc(tmp_path, DefaultEncoding="Latin1") as orthanc:
        orthanc.schedule("W1", "Müller^Zoë")
        (order,) = pacs.worklist(PacsSettings(worklist=orthanc.peer))
    assert order.patient.name == "Müller Zoë"


def test_nothing_is_sent_unless_it_was_set_up_and_queued(records):
    capture, outbox = add_capture(records, add_lesion(records)), Outbox(records)
    for action in (pacs.check_connection, pacs.worklist, lambda _: outbox.add(capture.id)):
        with pytest.raises(PacsError, match="is set up"):
            action(pacs.load_settings(records))
    received = []
    with scripted_peer(lambda event: received.append(event) or 0) as peer:
        outbox = queue(records, peer, 3)
        with pytest.raises(InputError, match="assign it first"):
            outbox.add(add_capture(records).id)
        pacs.save_settings(records, PacsSettings())
        assert (outbox.send(), len(outbox.unsent())) == (0, 3)
        pacs.save_settings(records, PacsSettings(peer))
        outbox.cancel(2)
        records.assign(3, None)
        records.delete_capture(4)
        assert (outbox.send(), outbox.unsent(), received) == (0, [], [])


def test_a_pacs_that_takes_no_jpeg_gets_the_same_pixels(records):
    received = []

    def keep(event):
        received.append(event.encoded_dataset())
        return 0

    with scripted_peer(keep) as peer:
        assert queue(records, peer).send() == 1
    assert np.abs(read_image(received[0]).astype(int) - read_image(picture())).mean() < 1


def test_a_refused_or_unreadable_capture_stays_queued_and_holds_up_no_other(records):
    with scripted_peer(lambda event: 0xA700 * (event.dataset.SeriesNumber == 4)) as peer:
        outbox = queue(records, peer, 3)
        (records.database.images / f"{records.capture(2).uid}.original").write_bytes(b"spoilt")
        assert outbox.send() == 1
    refused, unreadable = outbox.unsent()
    assert "0xA700" in refused.error
    assert "damaged" in unreadable.error


def test_a_capture_that_changes_on_the_way_stays_queued(records):
    with scripted_peer(lambda event: records.set_note(1, "Late") and 0) as peer:
        outbox = queue(records, peer)
        outbox.send()
        assert records.capture(1).delivery == "queued"
        outbox.send()
        assert records.capture(1).delivery == "sent"


def test_the_background_sender_tries_again_by_itself(records):
    answers = iter([0xA700, 0, 0])
    with scripted_peer(lambda event: next(answers)) as peer:
        outbox, seen = queue(records, peer), []
        outbox.start(lambda: seen.append(records.capture(1).delivery), interval=0.05)
        wait_for(lambda: "sent" in seen)
        outbox.close()
    assert seen[:2] == ["queued", "sent"]


def test_closing_does_not_wait_for_a_pacs_that_hangs(records, monkeypatch):
    monkeypatch.setattr(pacs, "ANSWER_TIMEOUT", 3600)
    arrived, released = threading.Event(), threading.Event()

    def hang(event):
        arrived.set()
        released.wait()
        return 0

    with scripted_peer(hang) as peer:
        outbox = queue(records, peer)
        outbox.start()
        closing = threading.Thread(target=outbox.close, daemon=True)
        try:
            wait_for(arrived.is_set)
            closing.start()
            closing.join(20)
            assert not closing.is_alive()
        finally:
            released.set()
    assert records.capture(1).delivery == "queued"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Peer(f"{LOOPBACK}:104", 104, "A"), "give the port apart"),
        (lambda: Peer("", 104, "A"), "not a host"),
        (lambda: Peer(LOOPBACK, 65536, "A"), "1 to 65535"),
        (lambda: Peer(LOOPBACK, 104, "A" * 17), "1 to 16 ASCII"),
        (lambda: PacsSettings(title="É"), "1 to 16 ASCII"),
        (lambda: PacsSettings(modality="D*"), "not a modality"),
    ],
)
def test_bad_settings_name_their_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_pacs_that_refuses_duplicates_still_gets_an_updated_report(records):
    held = {}

    def keep(event):
        known = event.dataset.SOPInstanceUID in held
        held[event.dataset.SOPInstanceUID] = event.dataset.Modality
        return 0x0111 * known

    with scripted_peer(keep) as peer:
        outbox = queue(records, peer)
        outbox.send()
        outbox.add(records.set_note(1, "Itches").id)
        assert (outbox.send(), outbox.unsent()) == (1, [])
    assert list(held.values()) == ["DMS", "SR", "SR"]


def test_an_association_has_as_long_as_any_other_answer(monkeypatch):
    monkeypatch.setattr(pacs, "CONNECT_TIMEOUT", 0.2)
    slow = [(evt.EVT_REQUESTED, lambda event: time.sleep(0.4))]
    with scripted_peer(lambda event: 0, handlers=slow) as peer, pacs.associate(peer, "A") as link:
        assert link.is_established


def test_closing_does_not_wait_for_an_association(records, monkeypatch):
    monkeypatch.setattr(pacs, "ANSWER_TIMEOUT", 3600)
    arrived, released = threading.Event(), threading.Event()
    hang = [(evt.EVT_REQUESTED, lambda event: arrived.set() or released.wait())]
    with scripted_peer(lambda event: 0, handlers=hang) as peer:
        (outbox := queue(records, peer)).start()
        closing = threading.Thread(target=outbox.close, daemon=True)
        try:
            wait_for(arrived.is_set)
            closing.start()
            closing.join(20)
            assert not closing.is_alive()
        finally:
            released.set()


@pytest.mark.parametrize(
    ("name", "encoding", "declared"),
    [
        ("Müller^Voilà", "utf-8", None),
        ("山田^太郎", "utf-8", None),
        ("Müller^Voilà", "latin-1", None),
        ("山田^太郎", "utf-8", "ISO_IR 192"),
    ],
)
def test_a_worklist_is_read_whether_or_not_it_names_its_character_set(name, encoding, declared):
    entry = dataset(PatientID="W1", PatientName=name.encode(encoding))
    entry.update(dataset(SpecificCharacterSet=declared) if declared else {})
    find = [(evt.EVT_C_FIND, lambda event: iter([(0xFF00, entry)]))]
    with scripted_peer(None, [pacs.WORKLIST], find) as peer:
        (order,) = pacs.worklist(PacsSettings(worklist=peer))
    assert (order.dicom_name, order.patient.name) == (name, name.replace("^", " "))


def test_a_study_uid_with_a_leading_zero_is_kept(records, orthanc):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        study = orthanc.schedule("W1", study="1.2.826.0.0123.7")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        (order,) = pacs.worklist(PacsSettings(worklist=orthanc.peer))
        outbox = queue(records, orthanc.peer, 0)
        outbox.add(add_capture(records, add_lesion(records, "W1"), order=order).id)
        assert outbox.send() == 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert [each.StudyInstanceUID for each in orthanc.fetch("W1")] == [study] * 2
