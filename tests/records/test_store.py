import os
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from dermtriage.records import Order, Pathology, Patient, Records, RecordsError
from dermtriage.runtime import ImageError, InputError
from dermtriage.runtime.read.images import read_image
from tests.records.clinic import (
    DARK,
    MALIGNANT,
    TEXTS,
    add_capture,
    add_lesion,
    classifier,
    day,
    picture,
    stored_bytes,
)
from tests.toy import toy_image


def ids(captures):
    return [each.id for each in captures]


def test_a_capture_keeps_its_original_and_its_whole_assessment(records, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(picture(MALIGNANT))
    added = add_capture(records, image=path, taken_at=day(3))
    records.close()
    with Records(records.folder) as again:
        kept = again.capture(added.id)
        assert again.image(kept) == picture(MALIGNANT)
        assert read_image(again.thumbnail(kept)).shape == (240, 320, 3)
    assert kept.assessment.to_dict(arrays=True) == added.assessment.to_dict(arrays=True)
    assert kept.assessment.model_id == classifier().model.id
    assert (kept.taken_at.isoformat(), kept.lesion) == ("2025-03-03T10:00:00+01:00", None)
    assert (kept.status, kept.prediction) == ("refer", "Melanoma")


def test_a_camera_frame_is_kept_without_loss(records):
    frame = toy_image("NV")
    assert np.array_equal(read_image(records.image(add_capture(records, image=frame))), frame)


def test_a_retake_hides_its_prediction_but_not_its_suspicion(records):
    capture = add_capture(records, colour=DARK)
    assert (capture.status, capture.prediction, capture.probabilities) == ("retake", None, {})
    assert capture.suspected_malignancy
    assert records.search("melanoma") == []


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_only_the_user_can_read_the_records(tmp_path):
    mask = os.umask(0)
    try:
        with Records(tmp_path / "data") as records:
            add_capture(records)
    finally:
        os.umask(mask)
    paths = [records.folder, *records.folder.rglob("*")]
    assert len(paths) >= 6
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_a_refused_capture_leaves_nothing_behind(records):
    assessment, metadata = classifier().assess(picture()), classifier().metadata
    with pytest.raises(InputError, match="policy `safe`"):
        records.add_capture(picture(), replace(assessment, policy="entropy"), metadata)
    with pytest.raises(InputError, match="other classes"):
        records.add_capture(picture(), replace(assessment, probabilities={"A": 1}), metadata)
    with pytest.raises(ImageError):
        records.add_capture(b"no image", assessment, metadata)
    with pytest.raises(InputError, match="no lesion 7"):
        records.add_capture(picture(), assessment, metadata, 7)
    assert records.search() == list(records.database.images.iterdir()) == []


def test_a_capture_is_assigned_later_and_moved_with_a_history(records):
    wrong, right = add_lesion(records, "P1", "Ann"), add_lesion(records, "P2", "Bo", "back")
    capture = add_capture(records)
    assert ids(records.search(unassigned=True)) == [capture.id]
    records.assign(capture.id, wrong.id, Order(wrong.patient, accession="A1"))
    moved = records.assign(capture.id, right.id)
    assert (moved.lesion, moved.order) == (right, None)
    assert records.search(unassigned=True) == records.search("Ann") == records.search("A1") == []
    assert ids(records.search(patient_id="P2")) == [capture.id]
    assert [(change.old, change.new) for change in records.history(capture.id)] == [
        ("", "P1, Ann: lesion 1, Left arm"),
        ("P1, Ann: lesion 1, Left arm", "P2, Bo: lesion 2, Back"),
    ]


def test_an_order_cannot_be_filed_under_another_patient(records):
    with pytest.raises(InputError, match="its own patient"):
        add_capture(records, add_lesion(records), order=Order(Patient("P2")))


def test_the_clinician_overrules_the_model_and_every_change_is_kept(records):
    capture = add_capture(records)
    records.set_decision(capture.id, "refer")
    for note in ("Itches", "Itches", "Bleeds"):
        records.set_note(capture.id, note)
    changed = records.set_pathology(capture.id, Pathology("melanoma", report="0.8 mm"))
    assert (changed.status, changed.assessment.status) == ("refer", "accept")
    assert (changed.pathology.diagnosis, changed.diagnosis) == ("MEL", "Melanoma")
    assert records.set_decision(capture.id, None).status == "accept"
    assert [(each.field, each.old, each.new) for each in records.history(capture.id)] == [
        ("decision", "", "refer"),
        ("note", "", "Itches"),
        ("note", "Itches", "Bleeds"),
        ("pathology", "", "Melanoma, by histopathology\n0.8 mm"),
        ("decision", "refer", ""),
    ]


def test_a_referral_is_open_until_it_is_overruled_or_diagnosed(records):
    def open_ones():
        found = ids(records.search(open_referrals=True))
        assert records.count_open_referrals() == len(found)
        return found

    lesion = add_lesion(records)
    _, second, third = (
        add_capture(records, lesion, MALIGNANT, taken_at=day(number)).id for number in (1, 2, 3)
    )
    benign, suspect = add_capture(records).id, add_capture(records, colour=DARK).id
    assert open_ones() == [suspect, third]
    records.set_pathology(second, Pathology("NV"))
    assert open_ones() == [suspect, third]
    records.set_decision(third, "accept")
    records.set_decision(benign, "refer")
    assert open_ones() == [suspect, benign]


def test_asking_for_a_retake_does_not_close_a_suspected_malignancy(records):
    for colour in (MALIGNANT, DARK):
        records.set_decision(add_capture(records, colour=colour).id, "retake")
    assert records.count_open_referrals() == 2


def test_a_visit_is_as_cautious_as_its_worst_picture(records):
    lesion = add_lesion(records)
    referred = add_capture(records, lesion, MALIGNANT, taken_at=day(9, 8))
    add_capture(records, lesion, taken_at=day(9, 9))
    add_capture(records, lesion, taken_at=day(2))
    first, second = records.visits(lesion.id)
    assert (first.day, first.status) == (date(2025, 3, 2), "accept")
    assert (second.status, second.best.id, len(second.captures)) == ("refer", referred.id, 2)


def test_search_needs_every_word_in_any_case_and_pages(records):
    zoe = add_capture(records, add_lesion(records, "AB-17", "Zoë Müller"), taken_at=day(4))
    other = add_capture(records, add_lesion(records, "C9", "山田太郎", "back"), MALIGNANT)
    records.set_note(zoe.id, "Grew 50% since May")
    for query in ("zoe MULLER", "b-1", "left arm", "2025-03-04", "50%", "%", "ＡＢ", "naevus may"):
        assert ids(records.search(query)) == [zoe.id], query
    for query in ("太郎", "melanoma back", "suspected"):
        assert ids(records.search(query)) == [other.id], query
    assert records.search("zoe back") == records.search("z_e") == []
    assert records.search("z?e") == records.search("*") == records.search("[z]") == []
    assert ids(records.search(limit=1)) == [other.id]
    assert ids(records.search(before=other.id)) == [zoe.id]
    assert [patient.id for patient in records.patients("mull")] == ["AB-17"]


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(records, text):
    add_capture(records, add_lesion(records))
    capture = add_capture(records, add_lesion(records, text, text, detail=text))
    records.set_note(capture.id, text)
    records.set_pathology(capture.id, Pathology(text, report=text))
    (kept,) = records.search(text)
    assert {kept.patient.id, kept.patient.name, kept.lesion.detail, kept.note} == {text}
    assert kept.pathology == Pathology(text, report=text)


def test_an_id_is_the_same_however_it_is_typed_or_pasted(records):
    known = records.add_patient(Patient("É-12"))
    for typed in (" é-12\n", "\ufeffÉ-12\u200b", unicodedata.normalize("NFD", "É-12"), "É-１２"):
        assert records.add_patient(Patient(typed)).uid == known.uid
    assert len(records.patients()) == 1


def test_a_known_id_with_other_details_is_refused(records):
    records.add_patient(Patient("P1", "Ann Lee"))
    filled = records.add_patient(Patient("P1", "LEE, Ann", date(1970, 1, 2)))
    assert filled == Patient("P1", "Ann Lee", date(1970, 1, 2))
    with pytest.raises(InputError, match="another name"):
        records.add_patient(Patient("P1", "Bo Lee"))
    with pytest.raises(InputError, match="another birth date"):
        records.add_patient(Patient("P1", born=date(1971, 1, 2)))
    assert records.patient("P1") == filled


def test_corrections_reach_the_captures(records):
    lesion = add_lesion(records, "P1", "Ann")
    capture = add_capture(records, lesion)
    add_lesion(records, "P2")
    with pytest.raises(InputError, match="another patient has that id"):
        records.update_patient("P1", Patient("p2"))
    records.update_patient("P1", Patient("P3", "Anna"))
    records.update_lesion(lesion.id, "right_arm", "wrist")
    (found,) = records.search("p3 anna right wrist")
    assert found.lesion.tracking_uid == lesion.tracking_uid
    assert records.lesions("P3") == [found.lesion]
    assert len(records.history(capture.id)) == 2


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda records: Patient(" "), "needs an id"),
        (lambda records: Patient("a\\b"), "no backslash"),
        (lambda records: Patient("山" * 22), "64 bytes"),
        (lambda records: Patient("a", "n" * 65), "at most 64"),
        (lambda records: Patient("\udc80"), "not valid Unicode"),
        (lambda records: Pathology(" "), "needs a diagnosis"),
        (lambda records: records.add_lesion("P1", "elbow"), "left_arm"),
        (lambda records: records.add_lesion("P9"), "no patient"),
        (lambda records: records.set_note(1, "n" * 2001), "at most 2000"),
        (lambda records: records.set_decision(1, "maybe"), "accept, refer, retake"),
        (lambda records: records.capture(10**30), "no capture"),
    ],
)
def test_bad_input_names_its_cause(records, action, cause):
    capture = add_capture(records, add_lesion(records))
    with pytest.raises(InputError, match=cause):
        action(records)
    assert records.history(capture.id) == []


def test_a_deleted_patient_leaves_no_trace_in_the_files(records):
    gone, stays = add_lesion(records, "GONE-1", "Goneril"), add_lesion(records, "P2")
    for _ in range(3):
        records.set_note(add_capture(records, gone, MALIGNANT).id, "gone note " * 150)
    moved = add_capture(records, gone, order=Order(gone.patient, "Goneril^"))
    records.assign(moved.id, stays.id)
    assert records.delete_patient("gone-1") == 3
    left = stored_bytes(records.folder)
    assert picture(MALIGNANT) not in left
    assert not any(word in left.lower() for word in (b"gone-1", b"goneril", b"gone note"))
    assert ids(records.search()) == [moved.id]
    assert records.image(moved) == picture()
    assert records.history(moved.id)[0].old == "a deleted patient"


def test_a_deleted_capture_takes_its_image_and_its_number_with_it(records):
    capture = add_capture(records)
    records.delete_capture(capture.id)
    with pytest.raises(RecordsError):
        records.image(capture)
    assert add_capture(records).id != capture.id


def test_threads_share_the_records(records):
    lesion = add_lesion(records)

    def work(number):
        records.set_note(add_capture(records, lesion).id, str(number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))
    assert sorted(int(each.note) for each in records.search()) == list(range(12))
