import os
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from PySide6.QtGui import QPdfWriter

from dermtriage.records import (
    Clinic,
    Contact,
    Mark,
    Pathology,
    Records,
    Risks,
    Scale,
    back_up,
    restore,
)
from dermtriage.records.letter import compose, letter_name, write_letter
from dermtriage.runtime import NOTICE, InputError
from tests.records.clinic import (
    BENIGN,
    DARK,
    MALIGNANT,
    TEXTS,
    add_capture,
    add_lesion,
    classifier,
    day,
    dermtriage,
    picture,
    travel,
)
from tests.records.programs import pdf_text, run


@pytest.fixture
def letter(qapp, records, tmp_path):
    return lambda capture: pdf_text(write_letter(records, capture.id, tmp_path / "letter.pdf"))


def test_the_letter_holds_the_case(records, letter, tmp_path):
    lesion = add_lesion(records, "P-7", "Ann Lee", detail="elbow")
    for number in (*range(1, 8), 28):
        add_capture(records, lesion, taken_at=day(number))
    capture = add_capture(records, lesion, MALIGNANT, taken_at=day(20))
    text = letter(records.set_note(capture.id, "Grew since May."))
    for part in (
        *("P-7", "Ann Lee", "Left arm, elbow", "2025-03-20 10:00", "Grew since May."),
        *("REFER", "Possibly malignant.", "Melanoma >99.9%"),
        f"Uncertainty, from 0 to 1 {capture.assessment.normalized_entropy:.2f}",
        *("the first, and the last 4 of 7", "2025-03-01", "2025-03-07"),
        *(classifier().model.id, NOTICE),
    ):
        assert part in text
    assert "2025-03-28" not in text
    assert "still open" not in text
    assert run("pdfimages", "-list", tmp_path / "letter.pdf").stdout.count(" rgb ") == 6


def test_a_retake_shows_its_suspicion_and_no_prediction(records, letter):
    text = letter(add_capture(records, add_lesion(records), DARK))
    assert "Possibly malignant. Too dark." in text
    assert "Melanoma" not in text
    assert "%" not in text


@pytest.mark.parametrize(
    ("other", "decision", "headline"),
    [
        (BENIGN, None, "ACCEPT"),
        (BENIGN, "refer", "REFER"),
        (MALIGNANT, None, "REFER"),
        (MALIGNANT, "retake", "REFER"),
        (DARK, None, "REFER"),
        (MALIGNANT, "accept", "ACCEPT"),
    ],
)
def test_a_harmless_picture_hides_no_other_of_its_visit(records, letter, other, decision, headline):
    lesion = add_lesion(records)
    records.set_decision(add_capture(records, lesion, other, taken_at=day(1)).id, decision)
    text = letter(add_capture(records, lesion, taken_at=day(1)))
    assert [word for word in ("ACCEPT", "REFER", "RETAKE") if word in text] == [headline]
    assert ("suspects a malignancy" in text) == (other != BENIGN)


def test_an_overruled_model_is_still_heard(records, letter):
    capture = add_capture(records, add_lesion(records), MALIGNANT)
    text = letter(records.set_decision(capture.id, "accept"))
    assert "This overrules the model's: refer. Possibly malignant." in text


def test_a_confirmed_melanoma_is_never_headed_accept(records, letter):
    lesion = add_lesion(records)
    first, second = (add_capture(records, lesion, taken_at=day(1)) for _ in range(2))
    records.set_pathology(first.id, Pathology("MEL"))
    for text in map(letter, (first, second)):
        assert "DIAGNOSED Confirmed diagnosis: Melanoma" in text
        assert "ACCEPT" not in text


def test_a_harmless_visit_hides_no_earlier_referral_or_diagnosis(records, letter):
    lesion = add_lesion(records)
    add_capture(records, add_lesion(records), MALIGNANT, taken_at=day(1))
    captures = [
        add_capture(records, lesion, MALIGNANT if number == 2 else BENIGN, taken_at=day(number))
        for number in range(1, 9)
    ]
    text = letter(captures[-1])
    assert "REFER Urgent referral" in text
    assert "The referral of 2025-03-02 is still open." in text
    records.set_pathology(captures[1].id, Pathology("MEL"))
    text = letter(captures[-1])
    assert "DIAGNOSED Confirmed diagnosis: Melanoma" in text
    assert "still open" not in text


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(records, letter, text):
    if not text.isascii() and not run("fc-list", ":lang=ja").stdout:
        pytest.skip("the Noto fonts are not installed")
    capture = add_capture(records, add_lesion(records, text, text))
    found = unicodedata.normalize("NFKC", letter(records.set_note(capture.id, text)))
    if unicodedata.bidirectional(text[0]) == "AL":  # A reader may give these in either order.
        assert all(found.count(letter) == 3 * text.count(letter) for letter in set(text) - {" "})
    else:
        assert found.replace(" ", "").count(text.replace(" ", "")) == 3


def test_long_text_goes_on_over_the_page_under_the_patients_name(qapp, records, tmp_path):
    capture = add_capture(records, add_lesion(records))
    records.set_note(capture.id, "It has grown.\n" * 80 + "THE END")
    records.set_pathology(capture.id, Pathology("NV", report="Margin. " * 250))
    text = pdf_text(write_letter(records, capture.id, tmp_path), pages=3)
    assert (text.count("It has grown."), text.count("Margin.")) == (80, 250)
    assert (text.count("Test Patient"), text.count(NOTICE)) == (3, 3)
    assert "THE END" in text
    assert "Page 3 of 3" in text


def test_a_worker_thread_writes_into_a_folder_under_a_name_with_no_patient(qapp, records, tmp_path):
    capture = add_capture(records, add_lesion(records, TEXTS[3]), taken_at=day(5))
    with ThreadPoolExecutor(1) as pool:
        path = pool.submit(write_letter, records, capture.id, tmp_path).result()
    assert path == tmp_path / "referral-2025-03-05-1.pdf"
    assert NOTICE in pdf_text(path)


def test_a_letter_needs_a_patient(records, letter):
    with pytest.raises(InputError, match="assign it first"):
        letter(add_capture(records))


def test_one_letter_can_be_sent_as_it_is_for_all_of_a_patients_referred_lesions(
    qapp, records, tmp_path
):
    records.set_clinic(Clinic(Contact("Hill Surgery", "1 Hill St"), [Contact("Dermatology")]))
    records.set_scale("scope", Scale(0.05, 400, 300))
    routine, spared, urgent = (add_lesion(records, site=s) for s in ("back", "nose", "left_shin"))
    records.set_risks("P1", Risks(["family"], "II"))
    records.set_mark(urgent.id, Mark(records.add_overview("P1", picture()).id, 0.5, 0.5))
    travel(records, 1)
    records.set_size(add_capture(records, urgent, source="scope").id, 5.0)
    travel(records, 20)
    for lesion in (routine, spared):
        add_capture(records, lesion)
    records.add_plan(routine.id, "refer_routine")
    records.set_size(capture := add_capture(records, urgent, source="scope").id, 7.2)
    records.set_note(capture, "It bleeds.")
    records.set_checklist(urgent.id, ["size", "oozing"])
    records.user = "Dr Griffin"

    letter = compose(records, "P1", question="Is it a melanoma?")
    assert (letter.lesions, letter.warnings) == ([urgent.id, routine.id], [])
    text = pdf_text(path := letter.save(tmp_path), pages=2)
    parts = [
        *("Urgent dermoscopy referral", "Please see this patient by 2025-04-03."),
        *("To Dermatology", "From Hill Surgery 1 Hill St", "Is it a melanoma?"),
        *("Melanoma in a close relative; Skin type II", "Lesion 3: Left shin", "It bleeds."),
        *("3 of 10: change in size, oozing", "7.2 mm across", "+2.2 mm since 2025-03-01"),
        *("5 mm", "The model's status", "Overview", "Lesion 1: Back", "Dr Griffin, Hill Surgery"),
    ]
    assert [text.index(each) for each in parts] == sorted(map(text.index, parts))
    assert "Nose" not in text
    assert run("pdfimages", "-list", path).stdout.count(" rgb ") == 4

    letter.print_to(QPdfWriter(str(tmp_path / "printed.pdf")))
    assert pdf_text(tmp_path / "printed.pdf", pages=2).replace(" ", "") == text.replace(" ", "")


def test_a_letter_holds_only_its_own_patient_and_names_what_it_lacks(qapp, records):
    lesion, other = add_lesion(records), add_lesion(records, "P2")
    with pytest.raises(InputError, match="no open referral"):
        compose(records, "P1")
    with pytest.raises(InputError, match="own patient"):
        compose(records, "P1", [lesion.id, other.id])
    capture = add_capture(records, lesion, MALIGNANT)
    (records.database.images / f"{capture.uid}.original").unlink()
    assert compose(records, "P1").warnings == [
        "A picture of lesion 1 is missing or damaged.",
        "The letter has no sender.",
        "The letter has no recipient.",
    ]


def test_a_letter_after_a_restore_replaces_no_other(qapp, records, tmp_path):
    back_up(records, tmp_path / "old.zip")
    first = add_capture(records, add_lesion(records, "FIRST"))
    path = write_letter(records, first.id, tmp_path)
    records.close()
    restore(tmp_path / "old.zip", records.folder)
    restore(tmp_path / "old.zip", tmp_path / "elsewhere")
    for folder, same_name in ((records.folder, False), (tmp_path / "elsewhere", True)):
        with Records(folder) as restored:
            second = add_capture(restored, add_lesion(restored, "SECOND"))
            assert (letter_name(second) == letter_name(first)) == same_name
            assert "SECOND" in pdf_text(write_letter(restored, second.id, tmp_path))
    assert "FIRST" in pdf_text(path)


@pytest.mark.parametrize("name", ["שרה כהן", "محمد علي"])
def test_a_right_to_left_name_keeps_its_place_in_an_english_line(qapp, records, tmp_path, name):
    capture = add_capture(records, add_lesion(records))
    records.set_note(capture.id, f"{name} 47 noticed this in August")
    path = write_letter(records, capture.id, tmp_path)
    found = re.findall(
        r'xMin="([\d.]+)".*>(.+)</word>', run("pdftotext", "-bbox", path, "-").stdout
    )
    places = {word.strip("\u200e"): float(x) for x, word in found}
    foreign = [x for word, x in places.items() if word[:1].isalpha() and not word.isascii()]
    assert max(foreign) < places["47"] < places["noticed"] < places["August"]


@pytest.mark.skipif(os.name != "posix", reason="needs fontconfig")
def test_a_name_with_no_font_is_warned_of(records, tmp_path):
    latin = run("fc-match", "-f", "%{file}", "DejaVu Sans").stdout
    (tmp_path / "fonts").mkdir()
    (tmp_path / "fonts" / "latin.ttf").symlink_to(latin)
    folders = f"<dir>{tmp_path}/fonts</dir><cachedir>{tmp_path}/cache</cachedir>"
    (tmp_path / "fonts.conf").write_text(f"<fontconfig>{folders}</fontconfig>")
    add_capture(records, add_lesion(records, name="山田 太郎"))
    places = ("--out", tmp_path / "a.pdf", "--data-dir", records.folder)
    bare = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    done = dermtriage("records", "letter", 1, *places, env=bare)
    assert "Some characters (CJK) are printed as boxes" in done.stderr
    assert "山" not in done.stderr
    assert "could not be printed" in pdf_text(tmp_path / "a.pdf")
