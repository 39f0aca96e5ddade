"""Patients, lesions and cases, through the window."""

from datetime import date, datetime, timedelta

import numpy as np
import pydicom
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from dermtriage.gui.widgets.cases import browser
from dermtriage.gui.widgets.picture import Picture
from dermtriage.records import Patient
from dermtriage.runtime import Classifier
from dermtriage.runtime.read.images import read_image
from tests.gui.rig import lesion
from tests.records.programs import pdf_text

ODD = '=<b>O\'Neil</b> & "Ж" 李'


@pytest.fixture
def seen(records, toy):
    """Records an earlier capture of a patient's lesion at a site."""

    def seen(patient_id, site, label, days_ago=0):
        records.add_patient(Patient(patient_id))
        known = [each for each in records.lesions(patient_id) if each.site == site]
        place = known[0] if known else records.add_lesion(patient_id, site)
        pixels, taken_at = lesion(label), datetime.now() - timedelta(days_ago)
        answer = library.assess(pixels)
        return records.add_capture(pixels, answer, library.metadata, place.id, taken_at=taken_at)

    with Classifier(toy, "cpu") as library:
        yield seen


def owners(records):
    return [each.patient and each.patient.id for each in reversed(records.search())]


def follow_up(ui, site):
    ui.press("L")
    ui.dialog.table.select(lambda row: row.lesion and row.lesion.site == site)
    ui.click("Save")


def test_capture_first_and_assign_afterwards(launch, camera, records):
    ui = launch()
    ui.show(camera, lesion("MEL"))
    shot = ui.capture()
    assert ui.window.desk.saving.text() == "Saved, with no patient"
    assert np.array_equal(read_image(records.image(records.capture(shot.record))), shot.picture)
    ui.patient("P1")
    ui.click("Yes, file here")
    assert "P1" in ui.window.desk.patient.iconText()
    assert (ui.shots, ui.window.desk.saving.text()) == ([shot], "Saved")
    ui.show(camera, lesion("NV"))
    ui.capture()  # It is still the same lesion.
    assert ui.banner.word.text() == "REFER"
    assert (owners(records), len(records.lesions("P1"))) == (["P1", "P1"], 1)


def test_captures_on_the_screen_need_not_be_the_next_patients(launch, picture, records):
    ui = launch()
    ui.open(picture("MEL"))
    ui.patient("P1")
    ui.click("No, leave unassigned")
    assert (ui.shots, owners(records)) == ([], [None])


@pytest.mark.parametrize("after", ["P2", None])
def test_changing_patient_clears_the_screen_and_a_late_answer_goes_to_the_first(
    launch, camera, records, gate, after
):
    ui = launch()
    ui.patient("P1")
    ui.show(camera, lesion("MEL"))
    gate.release()
    ui.capture()
    ui.press("Space")
    ui.until(lambda: len(ui.shots) == 2)
    late = ui.shots[-1]
    ui.station.change_patient(after and records.add_patient(Patient(after)))
    gate.release()
    ui.until(lambda: late.record)
    assert owners(records) == ["P1", "P1"]
    assert (ui.banner.word.text(), ui.window.strip.count()) == ("Ready", 0)
    assert ui.window.result.picture.pixels is late.picture is None


def test_an_id_that_is_only_part_of_another_is_a_new_patient(launch, records):
    records.add_patient(Patient("ab123", "Known"))
    ui = launch()
    ui.patient("ab12")
    assert ui.station.sitting.patient == Patient("ab12")
    ui.patient("AB123")
    assert ui.station.sitting.patient.name == "Known"
    ui.press("Ctrl+N")
    assert "No patient" in ui.window.desk.patient.iconText()


def test_a_mistyped_patient_is_refused_with_the_cause_and_can_be_corrected(launch, picture):
    ui = launch()
    ui.patient("P1")
    ui.open(picture("NV"))
    ui.press("P")
    ui.dialog.known.select(bool)
    ui.click("Edit…")
    form = ui.dialog
    form.id.setText("P7")
    for born, cause in (("03/04/1970", "YYYY-MM-DD"), ("2999-01-01", "future")):
        form.born.setText(born)
        ui.click("Save")
        assert cause in form.message.text()
    form.born.setText(" 1970/4/3 ")
    ui.click("Save")
    assert ui.station.sitting.patient == Patient("P7", born=date(1970, 4, 3))
    assert len(ui.shots) == 1


def test_a_site_asks_for_the_patient_first_and_is_kept(launch, picture, records):
    ui = launch()
    ui.open(picture("NV"))
    ui.press("L")
    ui.choose("P1")
    ui.click("Yes, file here")
    ui.type("elbow\r")
    assert "from the list" in ui.dialog.message.text()
    ui.dialog.site.clearEditText()
    ui.type("left cheek")
    ui.click("Save")
    assert [each.site for each in records.lesions("P1")] == ["left_cheek"]
    assert ui.banner.aside.text() == "Lesion 1 · Left cheek"


def test_a_lesion_is_followed_over_visits_shown_side_by_side(launch, picture, seen):
    first = seen("P1", "back", "MEL", days_ago=400)
    seen("P1", "scalp", "NV", days_ago=400)
    ui = launch()
    ui.patient("P1")
    ui.open(picture("NV"))
    follow_up(ui, "back")
    assert ui.station.sitting.shown.record == first.lesion
    assert ui.banner.word.text() == "ACCEPT"
    ui.press("V")
    pictures = sorted(ui.dialog.findChildren(Picture), key=lambda each: each.parent().x())
    assert np.array_equal([each.pixels for each in pictures], [lesion("MEL"), lesion("NV")])


def test_a_referral_from_earlier_today_still_counts(launch, picture, seen):
    seen("P1", "back", "MEL")
    ui = launch()
    ui.patient("P1")
    follow_up(ui, "back")
    ui.open(picture("NV"))
    assert ui.banner.word.text() == "REFER"
    ui.press("D")
    assert ui.dialog.banner.word.text() == "REFER"


def test_two_lesions_that_are_the_same_become_one(launch, picture, seen):
    seen("P1", "back", "NV", days_ago=30)
    ui = launch()
    ui.patient("P1")
    for label in ("MEL", "NV"):
        ui.press("N")
        ui.open(picture(label))
        follow_up(ui, "back")
    assert ui.shots[0].lesion is ui.shots[1].lesion is ui.station.sitting.lesion
    assert ui.banner.word.text() == "REFER"


def test_a_capture_under_the_wrong_patient_is_moved_and_leaves_the_screen(launch, picture, records):
    ui = launch()
    ui.patient("P1")
    ui.open(picture("NV"), picture("MEL"))
    ui.press("D")
    ui.click("Move…")
    ui.choose("P2")
    ui.click("Save")
    assert owners(records) == ["P1", "P2"]
    assert ui.dialog.who.text() == "P2"
    assert "Before: P1" in ui.dialog.history.toPlainText()
    assert [shot.name for shot in ui.shots] == ["NV.png"]
    assert ui.window.result.picture.pixels is None


@pytest.mark.parametrize(("label", "decision"), [("NV", "REFER"), ("MEL", "ACCEPT")])
def test_a_decision_is_shown_and_never_hides_the_models_referral(
    launch, picture, records, label, decision
):
    ui = launch()
    shot = ui.open(picture(label))
    ui.press("D")
    ui.type(f"{decision}\r")
    assert records.capture(shot.record).decision == decision.lower()
    assert ui.banner.word.text() == "REFER"
    assert f"Your decision: {decision}." in ui.banner.accessibleDescription()


def test_note_and_pathology_keep_their_history_and_close_the_referral(launch, seen, records):
    capture = seen("P1", "back", "MEL")
    seen("P2", "back", "NV")
    ui = launch()
    ui.until(lambda: ui.window.desk.referrals.iconText() == "Open referrals · 1")
    ui.press("R")
    table = ui.dialog.table
    assert [each.id for each in table.things] == [capture.id]
    table.select(bool)
    ui.click("Open case")
    ui.dialog.note.setPlainText("first")
    ui.click("Save")
    ui.click("Open case")
    ui.dialog.note.setPlainText("second")
    ui.dialog.report.setPlainText("Breslow 0.4 mm")
    ui.click("Save")
    assert "needs a diagnosis" in ui.dialog.message.text()
    ui.dialog.diagnosis.setEditText("melanoma")
    ui.click("Save")
    assert [(each.field, each.old) for each in records.history(capture.id)] == [
        ("note", ""),
        ("note", "first"),
        ("pathology", ""),
    ]
    assert records.capture(capture.id).pathology.diagnosis == "MEL"
    assert (table.things, ui.window.desk.referrals.iconText()) == ([], "Open referrals")


def test_what_was_typed_is_not_lost_to_a_slip(launch, picture, records):
    ui = launch()
    ui.open(picture("NV"))
    ui.press("D")
    review = ui.dialog
    review.note.setPlainText("x" * 2001)
    ui.click("Save")
    assert "at most 2000" in review.message.text()
    ui.click("Close")
    ui.click("Cancel")
    assert ui.dialog is review
    ui.click("Close")
    ui.click("Discard it")
    assert QApplication.activeModalWidget() is None
    assert records.search()[0].note == ""


def test_search_and_paging(launch, seen, monkeypatch):
    monkeypatch.setattr(browser, "PAGE", 2)
    ids = [seen(patient, "back", "NV").id for patient in ("P1", "P2", "P1")]
    ui = launch()
    ui.press("Ctrl+F")
    table = ui.dialog.table
    ui.click("Show more")
    assert [each.id for each in table.things] == ids[::-1]
    ui.type("p2 BACK")
    ui.until(lambda: [each.id for each in table.things] == [ids[1]])


def test_deleting_the_current_patient_erases_their_images_and_the_screen(launch, picture, records):
    ui = launch()
    ui.patient("P1")
    ui.open(picture("MEL"))
    ui.press("P")
    ui.dialog.known.select(bool)
    ui.click("Delete…")
    ui.type("P\r")
    assert owners(records) == ["P1"]
    ui.type("1\r")
    assert records.patients() == list(records.database.images.iterdir()) == []
    assert (ui.station.sitting.patient, ui.shots, ui.dialog.known.things) == (None, [], [])


def test_a_deleted_capture_leaves_the_screen(launch, picture, records):
    ui = launch()
    ui.open(picture("MEL"))
    ui.press("D")
    ui.click("Delete…")
    ui.click("Delete")
    assert records.search() == ui.shots == []


def test_the_letter_and_dicom_files_hold_the_users_text_as_it_was_typed(
    launch, picture, records, tmp_path
):
    records.add_patient(Patient("P1", ODD))
    ui = launch()
    ui.patient("P1")
    shot = ui.open(picture("MEL"))
    assert ODD.replace("&", "&&") in ui.window.desk.patient.iconText()
    ui.window.desk.dicom.trigger()
    (folder := tmp_path / "dicom").mkdir()
    ui.pick_file(folder)
    image, report = sorted(folder.iterdir())
    assert pydicom.dcmread(report).PatientID == "P1"
    ui.press("D")
    ui.dialog.note.setPlainText("<i>grew</i> & bled")  # Not saved yet.
    ui.click("Letter…")
    ui.pick_file(tmp_path / "letter")
    assert "letter.pdf" in ui.dialog.message.text()
    ui.click("Close")
    wanted = shot.assessment.probabilities
    assert ui.open(image).assessment.probabilities == pytest.approx(wanted)
    assert "<i>grew</i> & bled" in pdf_text(tmp_path / "letter.pdf")


@pytest.mark.parametrize("keys", ["P", "L", "D", "V", "Ctrl+F", "Ctrl+,"])
def test_each_dialog_fits_names_its_parts_and_reads_no_markup(launch, picture, records, keys):
    records.add_patient(Patient("P1", ODD + "W" * 40))
    ui = launch()
    ui.patient("P1")
    shot = ui.open(picture("MEL"))
    records.update_lesion(shot.lesion.record.id, "back", ODD + "W" * 70)
    ui.press(keys)
    dialog = ui.dialog
    assert (dialog.width() <= 1280, dialog.height() <= 680) == (True, True)
    assert ui.window.minimumSizeHint().width() <= 1280
    shown = [each for each in dialog.findChildren(QWidget) if each.isVisible()]
    assert {each.textFormat() for each in shown if isinstance(each, QLabel)} <= {
        Qt.TextFormat.PlainText
    }
    for each in shown:
        if each.focusPolicy() & Qt.FocusPolicy.TabFocus and not each.inherits("QAbstractButton"):
            assert each.accessibleName() or each.parent().accessibleName(), each


def test_a_case_whose_image_is_lost_still_opens(launch, seen, records):
    seen("P1", "back", "MEL")
    for path in records.database.images.iterdir():
        path.unlink()
    ui = launch()
    ui.press("Ctrl+F")
    ui.dialog.table.select(bool)
    ui.click("Open case")
    assert "image cannot be read" in ui.dialog.message.text()
    assert ui.dialog.banner.word.text() == "REFER"
