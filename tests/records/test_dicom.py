import io
import warnings
from dataclasses import replace
from datetime import date

import highdicom
import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom.encaps import get_frame
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian, JPEGBaseline8Bit

from dermtriage.records import SITES, Capture, Lesion, Order, Pathology, Patient
from dermtriage.records.cases import class_names
from dermtriage.records.dicom import datasets, write_dicom
from dermtriage.runtime import NOTICE, InputError
from dermtriage.runtime.read.images import read_image
from tests.records.clinic import (
    DARK,
    MALIGNANT,
    TEXTS,
    add_capture,
    add_lesion,
    classifier,
    day,
    encoded,
    picture,
)
from tests.records.programs import dicom_errors, run, values
from tests.toy import toy_image

PIXELS = toy_image(MALIGNANT, shape=(301, 401))
TURNED = Image.Exif()
TURNED[0x0112] = 6


def made(image=None, patient=None, site="left_arm", detail="", **more):
    image = image or picture(MALIGNANT)
    lesion = Lesion(1, patient or Patient("P1", "Ann"), site, detail)
    names = class_names(classifier().metadata)
    return Capture(1, day(3), day(4), classifier().assess(image), names, lesion, **more), image


@pytest.mark.parametrize(
    ("source", "syntax"),
    [
        (encoded(PIXELS), JPEGBaseline8Bit),
        (encoded(PIXELS, subsampling=0, comment=b"secret"), JPEGBaseline8Bit),
        (encoded(toy_image(MALIGNANT, shape=(900, 1200))), JPEGBaseline8Bit),
        (encoded(PIXELS, progressive=True), ExplicitVRLittleEndian),
        (encoded(PIXELS, exif=TURNED), ExplicitVRLittleEndian),
        (encoded(PIXELS[..., 0]), ExplicitVRLittleEndian),
        (encoded(PIXELS, "PNG"), ExplicitVRLittleEndian),
    ],
    ids=["jpeg", "444", "large", "progressive", "turned", "grey", "png"],
)
def test_both_objects_are_valid_and_the_image_gives_the_same_answer(tmp_path, source, syntax):
    capture, _ = made(source)
    paths = write_dicom(capture, source, tmp_path)
    image = pydicom.dcmread(paths[0])
    assert (image.SOPClassUID, image.Modality) == ("1.2.840.10008.5.1.4.1.1.77.1.7", "DMS")
    assert image.file_meta.TransferSyntaxUID == syntax
    assert b"secret" not in paths[0].read_bytes()
    assert np.array_equal(read_image(paths[0]), read_image(source))
    assert np.abs(image.pixel_array.astype(int) - read_image(source)).mean() < 1
    assert classifier().assess(paths[0]).probabilities == capture.assessment.probabilities
    assert dicom_errors(*paths) == []


@pytest.mark.parametrize("site", ["unspecified", "back", "right_palm", "left_toenail"])
def test_a_site_with_or_without_a_side_is_valid(tmp_path, site):
    paths = write_dicom(*made(picture(DARK), Patient("P1"), site), tmp_path)
    image = pydicom.dcmread(paths[0])
    assert image.get("ImageLaterality") == {
        "back": "U",
        "right_palm": "R",
        "left_toenail": "L",
    }.get(site)
    assert dicom_errors(*paths) == []


@pytest.mark.parametrize(("form", "lossy"), [("JPEG", "01"), ("PNG", "")])
def test_an_image_made_from_dicom_stays_lossy_and_has_only_its_new_patient(tmp_path, form, lossy):
    source, _ = write_dicom(*made(encoded(PIXELS, form), Patient("OTHER")), tmp_path)
    paths = write_dicom(*made(source.read_bytes()), tmp_path)
    assert pydicom.dcmread(paths[0]).LossyImageCompression == lossy
    assert b"OTHER" not in paths[0].read_bytes()
    assert np.array_equal(read_image(paths[0]), read_image(source))
    assert dicom_errors(*paths) == []


def test_each_site_has_the_standard_code():
    standard = {code.value: code.meaning for code in codes.cid4029.concepts.values()}
    for site in SITES.values():
        assert standard[site.code] == site.meaning


def test_the_report_holds_the_result_and_refers_to_the_image(tmp_path):
    patient = Patient("P1", "Ann", date(1961, 4, 2), "F")
    more = {"decision": "accept", "note": "One\nTwo", "pathology": Pathology("MEL")}
    capture, content = made(patient=patient, **more)
    paths = write_dicom(capture, content, tmp_path)
    image, report = map(pydicom.dcmread, paths)
    assert (report.PatientID, report.PatientBirthDate, report.PatientSex) == ("P1", "19610402", "F")
    assert report.StudyInstanceUID == image.StudyInstanceUID
    assert values(report, "Model's status") == ["refer"]
    assert values(report, "Reason") == ["suspected_malignancy"]
    assert values(report, "Model's prediction") == ["MEL"]
    assert values(report, "Clinician's decision") == ["accept"]
    assert values(report, "Probability: Melanoma") == [pytest.approx(capture.probabilities["MEL"])]
    assert values(report, "Entropy in nats") == [pytest.approx(capture.assessment.entropy)]
    assert values(report, "Algorithm Version") == [classifier().model.id]
    assert values(report, "Comment") == ["One\r\nTwo"]
    assert values(report, "Pathology") == ["Melanoma, by histopathology"]
    assert values(report, "Notice") == [NOTICE]
    (group,) = highdicom.sr.srread(paths[1]).content.get_image_measurement_groups()
    assert group.tracking_uid == image.TrackingUID
    assert [each.referenced_sop_instance_uid for each in group.source_images] == [
        image.SOPInstanceUID
    ]
    assert dicom_errors(*paths) == []


def test_the_report_of_a_retake_has_no_prediction():
    _, report = datasets(*made(picture(DARK)))
    assert values(report, "Reason") == ["too_dark", "suspected_malignancy"]
    assert values(report, "Model's prediction") == values(report, "Probability: Melanoma") == []


def test_a_lesion_keeps_its_tracking_uid_over_visits(records):
    lesion, other = add_lesion(records), add_lesion(records)
    first, second, third = (
        datasets(add_capture(records, each, taken_at=day(number)), picture())[0]
        for each, number in ((lesion, 1), (lesion, 20), (other, 20))
    )
    assert first.TrackingUID == second.TrackingUID != third.TrackingUID
    assert first.TrackingID == second.TrackingID
    assert first.StudyInstanceUID != second.StudyInstanceUID == third.StudyInstanceUID


def test_the_uids_change_only_with_what_they_name(records, tmp_path):
    def write(capture):
        return {path: path.read_bytes() for path in write_dicom(capture, picture(), tmp_path)}

    capture = add_capture(records, add_lesion(records))
    first = write(capture)
    assert write(records.capture(capture.id)) == first
    noted = write(records.set_note(capture.id, "Itches"))
    assert [path in first for path in noted] == [True, False]
    moved = write(records.assign(capture.id, add_lesion(records, "P2").id))
    assert not moved.keys() & (first.keys() | noted.keys())


def test_an_order_gives_its_study_and_its_spelling(tmp_path):
    order = Order(Patient("p1", "Lee Ann"), "Lee^Ann", "A7", "1.2.826.0.7", "RP1", "S1", "Mole")
    paths = write_dicom(*made(patient=Patient("P1", "Lee Ann"), order=order), tmp_path)
    for each in map(pydicom.dcmread, paths):
        assert (each.PatientID, each.PatientName) == ("p1", "Lee^Ann")
        assert (each.StudyInstanceUID, each.AccessionNumber) == ("1.2.826.0.7", "A7")
    assert dicom_errors(*paths) == []


@pytest.mark.parametrize(
    ("typed", "written"),
    [("Ann Lee", "Ann Lee^"), ("Lee^Ann", "Lee^Ann"), ("=a\\b", "＝a＼b^"), ("", "")],
)
def test_a_typed_name_becomes_one_dicom_name(typed, written):
    image, report = datasets(*made(patient=Patient("P1", typed)))
    assert image.PatientName == report.PatientName == written


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(tmp_path, text):
    name = (f"{text} " * 20)[:64].strip()
    paths = write_dicom(*made(patient=Patient(text, name), detail=name, note=text), tmp_path)
    assert sorted(tmp_path.rglob("*")) == paths
    image, report = map(pydicom.dcmread, paths)
    assert image.PatientID == report.PatientID == text
    assert name in f"{image.PatientName} {image.get('PatientComments')}"
    assert values(report, "Comment") == [text]
    assert values(report, "Site detail") == [name]
    assert dicom_errors(*paths) == []


@settings(max_examples=25)
@given(st.text("^=\\\"' a山é,", max_size=64))
def test_no_name_is_lost_or_quoted_in_a_warning(name):
    patient = Patient("P1", name)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        image, _ = datasets(*made(patient=patient, detail=name))
        image.save_as(file := io.BytesIO(), enforce_file_format=True)
        image = pydicom.dcmread(io.BytesIO(file.getvalue()))
        assert patient.name in f"{image.PatientName} {image.get('PatientComments')}"


def test_a_capture_needs_a_patient(tmp_path):
    capture, content = made()
    with pytest.raises(InputError, match="assign it first"):
        write_dicom(replace(capture, lesion=None), content, tmp_path)


def test_a_motion_jpeg_frame_gets_its_huffman_tables(tmp_path):
    whole = encoded(PIXELS)
    frame = whole[: whole.index(b"\xff\xc4")] + whole[whole.index(b"\xff\xda") :]
    path, _ = write_dicom(*made(frame), tmp_path)
    assert get_frame(pydicom.dcmread(path).PixelData, 0, number_of_frames=1).startswith(whole)
    assert run("dcmdjpeg", path, tmp_path / "plain.dcm").returncode == 0


def test_a_scale_becomes_the_pixel_spacing_and_is_read_back(records, tmp_path):
    paths = write_dicom(*made(mm_per_pixel=1 / 30), tmp_path)
    assert dicom_errors(*paths) == []
    assert add_capture(records, image=paths[0]).mm_per_pixel == pytest.approx(1 / 30, 1e-5)


def test_the_report_of_a_harmless_picture_has_its_lesions_standing(records, tmp_path):
    lesion = add_lesion(records)
    before = datasets(add_capture(records, lesion), picture())[1]
    records.add_diagnosis(lesion.id, "melanoma")
    paths = write_dicom(records.capture(1), picture(), tmp_path)
    report = pydicom.dcmread(paths[1])
    assert (values(before, "Lesion's status"), values(report, "Lesion's status")) == (
        ["accept"],
        ["refer"],
    )
    assert values(report, "Lesion's standing") == ["Melanoma"]
    assert values(report, "Model's status") == ["accept"]
    assert report.SOPInstanceUID != before.SOPInstanceUID
    assert dicom_errors(*paths) == []
