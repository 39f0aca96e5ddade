"""Whole visits through the real window, by keyboard alone."""

from datetime import timedelta

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtPrintSupport import QPrintDialog
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from dermtriage.gui.state import demonstration
from dermtriage.records import Clinic, Contact, Scale
from tests.gui.rig import lesion, mole, ruler, save
from tests.records.programs import pdf_text


def test_three_lesions_from_choosing_the_patient_to_a_printed_letter(
    launch, camera, records, tmp_path
):
    records.set_clinic(Clinic(Contact("Skin Clinic"), (Contact("City Hospital"),)))
    ui = launch(screen="today")
    ui.press("P")
    ui.type("P1\nAda Example\t1970-03-25\n")
    for site, label, keys in (
        ("left fore", "NV", "R"),
        ("upper b", "MEL", "U"),
        ("r shin", "NV", "13F"),
    ):
        ui.press("N")
        ui.type(f"{site}\n")
        ui.show(camera, lesion(label))
        ui.capture()
        ui.press(*keys)
        ui.type("Frail, and prefers to wait\n" if "F" in keys else "\n")
    ui.press("Ctrl+P")
    ui.type("Is it a melanoma?")
    ui.press("Ctrl+P")
    ui.until(lambda: isinstance(ui.dialog, QPrintDialog))
    ui.dialog.printer().setOutputFileName(str(tmp_path / "printed.pdf"))  # There is no printer.
    ui.dialog.done(1)
    ui.settled()

    text = " ".join(pdf_text(tmp_path / "printed.pdf").split())
    for words in (
        "Ada Example",
        "1970-03-25",
        "City Hospital",
        "Is it a melanoma?",
        "Upper back",
        "Right shin",
    ):
        assert words in text
    assert "forearm" not in text
    timelines = records.timelines("P1")
    assert [each.lesion.site for each in timelines] == ["left_forearm", "upper_back", "right_shin"]
    assert [each.plans[-1].action for each in timelines] == [
        "reassure",
        "refer_urgent",
        "refer_routine",
    ]
    assert [each.referral.sent.to for each in timelines[1:]] == ["City Hospital"] * 2
    assert timelines[2].checklists[-1].signs == ("size", "colour")
    ui.press("Ctrl+N")
    assert (ui.frame.name.text(), len(ui.frame.today.tasks.rows)) == ("No patient", 2)


def test_a_follow_up_months_later_shows_the_last_picture_and_the_change(
    launch, camera, records, clock
):
    records.set_scale("camera:Dermatoscope", Scale(0.02, 800, 600))
    ui = launch()
    ui.patient("P1")
    ui.show(camera, mole(6))
    ui.capture()
    ui.press("V")
    ui.type("6m\tTo be sure\n")
    ui.window.close()

    clock.ahead = timedelta(190)
    ui = launch(screen="today")
    assert "overdue" in ui.frame.today.tasks.rows[0].cells[3]
    ui.press("Return")
    assert (ui.models.screen, ui.frame.name.text()) == ("patient", "P1")
    ui.press("E")
    assert np.array_equal(ui.screen.previous.exhibit.picture.pixels[1:], mole(6)[1:])
    ui.show(camera, mole(7, 35, (30, -20)))
    ui.capture()
    ui.press("F4")
    compare = ui.frame.compare
    ui.until(
        lambda: (
            compare.note.text() == "Aligned, and at one scale." and "mm" in compare.change.text()
        )
    )
    assert float(compare.change.text().split()[0]) == pytest.approx(1.15, abs=0.3)
    ui.press("+", "+")
    assert compare.earlier.zoom == compare.later.zoom > 1
    ui.press("B")
    assert compare.earlier.geometry() == compare.later.geometry()
    top = compare.childAt(compare.later.geometry().center())
    ui.until(lambda: compare.childAt(compare.later.geometry().center()) is not top)
    assert "review" not in [due.what for due in records.standing(ui.consultation.lesion.id).due]


def test_a_ruler_calibrates_the_source_and_the_callipers_correct_the_proposal(
    launch, camera, records
):
    ui = launch()
    ui.patient("P1")
    ui.show(camera, mole(6))
    ui.capture()
    assert ui.screen.picture.exhibit.width_mm is ui.screen.live.width_mm is None
    ui.show(camera, ruler(50, 10, (600, 800)))
    ui.screen.calibrate.trigger()
    ui.press("Return", "Return")
    assert len(records.search()) == 1  # The ruler is nobody's lesion.
    ui.show(camera, mole(6))
    ui.until(lambda: ui.screen.live.width_mm == pytest.approx(16, rel=0.015))
    capture = ui.capture().capture
    proposed = ui.screen.picture.exhibit
    assert (proposed.proposed, proposed.mm) == (True, pytest.approx(6.7, abs=0.5))
    ui.press("M", *["Left"] * 8, "Return")
    size = records.timeline(capture.lesion.id).size_of(capture)
    assert size.mm - proposed.mm == pytest.approx(1, abs=0.3)
    assert ui.screen.picture.caption == f"Now · {size.mm:.1f} mm"


@pytest.mark.parametrize("keys", ["D Down Return", "R Return", "D Up Up Up Return"])
def test_no_run_of_keys_cancels_a_referral_without_a_reason(launch, picture, records, keys):
    ui = launch()
    ui.patient("P1")
    ui.open(picture("MEL"))
    ui.press(*keys.split())
    assert (records.count_open_referrals(), ui.banner.verdict.status) == (1, "refer")
    if form := QApplication.activeModalWidget():
        assert "give a reason" in form.message.text()
        ui.type("A seborrhoeic keratosis\n")
        assert records.count_open_referrals() == 0
        assert "seborrhoeic" in ui.banner.reason.text()


def test_a_referral_is_sent_closed_and_diagnosed_from_today(launch, seen, records):
    first, second = (
        seen(name, "back", "MEL", days).lesion for name, days in (("P1", 9), ("P2", 3))
    )
    ui = launch(screen="today")
    ui.press("S")
    ui.type("City Hospital\n")
    assert records.standing(first.id).referral.sent.to == "City Hospital"
    ui.press("X", "Return")
    assert "needs a reason" in ui.dialog.message.text()
    ui.type("Seen privately\n")
    assert [row.thing.lesion for row in ui.frame.today.tasks.rows] == [second]
    ui.press("G")
    ui.type("?melanoma\n")
    assert "from the list" in ui.dialog.message.text()
    ui.press("Ctrl+A")
    ui.type("melanoma\n")
    assert (records.standing(second.id).kind, records.count_open_referrals()) == ("malignant", 0)


def test_a_forgotten_new_lesion_is_asked_about(launch, camera, records):
    ui = launch()
    ui.patient("P1")
    for seed, label in enumerate(("MEL", "NV", "NV")):
        ui.show(camera, mole(seed=seed + 1) if seed else lesion(label))
        ui.capture()
        assert ui.screen.question.isVisible() == bool(seed)
        if seed == 1:
            ui.press("Y")
            ui.type("scalp\n")
    ui.press("K")
    assert not ui.screen.question.isVisible()
    assert [(t.lesion.site, len(t.captures)) for t in records.timelines("P1")] == [
        ("unspecified", 1),
        ("scalp", 2),
    ]


def test_a_click_or_the_keys_place_a_lesion_and_a_pin_selects_it(launch, records, tmp_path):
    ui = launch()
    ui.patient("P1")
    sheet = ui.frame.patient.map.sheet

    def click(x, y):
        ui.press("F2")
        QTest.mouseClick(
            sheet, Qt.MouseButton.LeftButton, pos=sheet.placement.map(QPointF(x, y)).toPoint()
        )
        ui.settled()

    click(310, 370)
    ui.press("Return", "F2")
    sheet.setFocus()
    ui.press(*["Up"] * 15, "Return", "Return")
    assert [(each.site, each.pin.view) for each in records.lesions("P1")] == [
        ("left_calf", "back"),
        ("left_thigh_back", "back"),
    ]
    click(310, 370)
    assert ui.frame.patient.title.text() == "Lesion 1 · Left calf"
    ui.press("O", "Return")
    ui.pick_file(save(tmp_path / "leg.jpg", lesion("DF")))
    ui.press("Right", "Right", "Return")
    assert records.lesions("P1")[0].mark.x > 0.5
    assert ui.frame.patient.overview.isVisible()
    ui.press("K", "Space", "Return")
    assert ui.frame.patient.risks.text() == "Earlier melanoma"


def test_a_backup_is_made_and_restored_from_the_window(launch, seen, records, tmp_path):
    seen("P1", "back", "MEL")
    ui = launch(screen="today")
    ui.press("B")
    ui.pick_file(tmp_path / "kept.zip")
    assert ui.frame.today.backup.text().startswith("Last backup: today")
    ui.patient("P2")
    ui.press("F1")
    ui.frame.today.restore.trigger()
    ui.pick_file(tmp_path / "kept.zip")
    ui.click("Restore")
    assert ([each.id for each in records.patients()], ui.frame.name.text()) == (
        ["P1"],
        "No patient",
    )
    assert len(ui.frame.today.tasks.rows) == 1


def test_the_first_run_offers_a_demonstration_in_a_folder_of_its_own(launch, records, monkeypatch):
    (first, stories), *_ = demonstration.CLINIC.items()
    monkeypatch.setattr(demonstration, "CLINIC", {first: stories[:1]})
    ui = launch(screen="today")
    ui.until(lambda: ui.frame.today.demonstration.isVisible())
    switched = []
    ui.window.switched.connect(lambda: switched.append(True))
    ui.press("Return")
    assert (switched, ui.window.isVisible()) == ([True], False)
    ui = launch(screen="today", demo=True)
    ui.until(lambda: ui.frame.today.tasks.rows)
    ui.press("Return", "E")
    assert ui.capture().capture.patient == first[0]
    assert ui.screen.previous.exhibit.mm
    assert records.patients() == records.search() == []
