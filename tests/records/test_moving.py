from datetime import date

import pytest

from dermtriage.records import Mark, Patient, Pin, Risks, Scale
from dermtriage.runtime import InputError
from tests.records.clinic import MALIGNANT, add_capture, add_lesion, picture, stored_bytes, travel


def test_a_visit_filed_under_the_wrong_patient_takes_its_referral_plan_and_size_along(records):
    wrong, right = add_lesion(records, "P1", "Ann"), add_lesion(records, "P2", "Bo")
    travel(records, 1)
    add_capture(records, wrong)
    travel(records, 9)
    ids = [add_capture(records, wrong).id for _ in range(2)]
    records.set_size(ids[0], 6)
    records.set_checklist(wrong.id, ["size"])
    records.add_plan(wrong.id, "refer_urgent")
    records.send_referral(wrong.id)
    records.user = "Dr Lee"
    records.move_captures(ids, right.id)
    assert (records.standing(wrong.id).kind, records.timeline(wrong.id).entries) == ("accept", ())
    standing = records.standing(right.id)
    assert (standing.referral.state, standing.plan.action, standing.score) == (
        "advised",
        "refer_urgent",
        2,
    )
    assert records.timeline(right.id).sizes[0].mm == 6
    for lesion in (wrong, right):
        change = next(each for each in records.lesion_history(lesion.id) if each.field == "moved")
        assert (change.by, change.new) == (
            "Dr Lee",
            "Picture of 2025-03-09 10:00: P2, Bo. Lesion 1: Left arm",
        )


def test_a_plan_goes_through_the_inbox_with_its_picture(records):
    wrong, right = add_lesion(records), add_lesion(records, "P2")
    capture = add_capture(records, wrong)
    records.add_plan(wrong.id, "refer_routine")
    assert records.assign(capture.id, None).standing.kind == "referred"
    assert records.standing(wrong.id).kind == "unexamined"
    assert records.assign(capture.id, right.id).standing.kind == "referred"
    assert records.count_open_referrals() == 1


def test_a_picture_that_is_split_off_is_not_cleared_by_the_other_lesions_plan(records):
    lesion = add_lesion(records)
    melanoma, _ = add_capture(records, lesion, MALIGNANT), add_capture(records, lesion)
    records.add_plan(lesion.id, "reassure", reason="A plain mole")
    split = records.split_lesion([melanoma.id], "back")
    assert [records.standing(each.id).kind for each in (lesion, split)] == ["reassured", "referred"]


def test_merged_lesions_have_one_referral_and_no_number_is_used_again(records):
    kept, gone = add_lesion(records, site="unspecified"), add_lesion(records, site="back")
    records.set_pin(gone.id, Pin("back", 0.5, 0.25))
    for number, lesion in enumerate((gone, kept), 1):
        travel(records, number)
        add_capture(records, lesion, MALIGNANT)
    merged = records.merge_lesions(gone.id, kept.id)
    assert (merged.number, merged.site, merged.pin) == (1, "back", Pin("back", 0.5, 0.25))
    assert [(task.lesion, task.standing.referral.day) for task in records.due()] == [
        (merged, date(2025, 3, 1))
    ]
    assert "Lesion 2: Back" in [each.old for each in records.lesion_history(kept.id)]
    assert add_lesion(records).number == 3
    records.delete_lesion(3)
    assert (add_lesion(records).number, add_lesion(records, "P2").number) == (4, 1)


def test_a_likely_duplicate_is_pointed_out_and_merged(records):
    born = date(1961, 4, 2)
    records.add_patient(Patient("P1", "Zoë Lee", born))
    records.add_patient(Patient("P3", "Zoë Lee", date(1990, 1, 1)))
    twin = Patient("X9", "LEE, Zoe", born, "F")
    assert [each.id for each in records.likely_duplicates(twin)] == ["P1"]
    records.add_patient(twin)
    records.add_lesion("P1")
    lesion, overview = records.add_lesion("X9"), records.add_overview("X9", picture())
    records.set_mark(lesion.id, Mark(overview.id, 0.1, 0.2))
    capture = add_capture(records, lesion, MALIGNANT)
    records.send_referral(lesion.id)
    records.set_risks("X9", Risks(["sun"], "I"))
    records.set_risks("P1", Risks(["melanoma"]))

    assert records.merge_patients("X9", "P1") == Patient("P1", "Zoë Lee", born, "F")
    assert records.patient("X9") is None
    (found,) = records.search("p1 zoe")
    assert (found.id, found.lesion.number, found.standing.referral.state) == (capture.id, 2, "sent")
    assert (found.lesion.mark.overview, records.overviews("P1")) == (overview.id, [overview])
    assert records.risks("P1") == Risks(["melanoma", "sun"], "I")
    assert records.patient_history("P1")[-1].old == "X9, LEE, Zoe, born 1961-04-02, F"
    records.delete_patient("P1")
    assert b"LEE, Zoe" not in stored_bytes(records.folder)
    assert list(records.database.images.iterdir()) == []


def test_a_lesion_that_was_another_patients_keeps_nothing_of_the_first(records):
    lesion = add_lesion(records, "GONE", "Goneril")
    add_lesion(records, "P2")
    records.set_mark(lesion.id, Mark(records.add_overview("GONE", picture(seed=1)).id, 0, 1))
    add_capture(records, lesion, MALIGNANT)
    records.send_referral(lesion.id)
    moved = records.move_lesion(lesion.id, "P2")
    assert (moved.number, moved.mark, moved.tracking_uid) == (2, None, lesion.tracking_uid)
    assert records.standing(lesion.id).referral.state == "advised"
    records.delete_patient("GONE")
    assert not any(each in stored_bytes(records.folder) for each in (b"Goneril", picture(seed=1)))


def test_an_overview_outlasts_an_erasure_and_takes_its_marks_when_it_goes(records):
    lesion = add_lesion(records)
    overview = records.add_overview("P1", picture(seed=1))
    records.set_mark(lesion.id, Mark(overview.id, 0.5, 0.5))
    records.delete_capture(add_capture(records).id)
    assert records.image(overview) == picture(seed=1)
    records.delete_overview(overview.id)
    assert (records.lesion(lesion.id).mark, list(records.database.images.iterdir())) == (None, [])


def test_a_sources_scale_holds_only_for_its_own_size_of_picture(records):
    records.set_scale("scope", Scale(0.05, 400, 300))
    records.set_scale("phone", Scale(0.01, 4000, 3000))
    captures = [add_capture(records, source=each) for each in ("scope", "phone", "")]
    assert [each.mm_per_pixel for each in captures] == [0.05, None, None]
    records.set_scale("scope", None)
    assert (records.scale("scope"), records.capture(1).mm_per_pixel) == (None, 0.05)
    assert records.set_mm_per_pixel(2, 0.1).mm_per_pixel == 0.1


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda records: records.merge_lesions(1, 1), "two different lesions"),
        (lambda records: records.merge_lesions(1, 2), "of one patient"),
        (lambda records: records.merge_patients("P1", "p1"), "with themselves"),
        (lambda records: records.merge_patients("P1", "P2"), "birth dates differ"),
        (lambda records: records.split_lesion([]), "one or more captures"),
        (lambda records: records.split_lesion([1, 2]), "of one lesion"),
        (lambda records: records.delete_lesion(1), "has captures"),
        (lambda records: records.set_mark(1, Mark(1, 0, 0)), "no overview 1"),
        (lambda records: Pin("front", 0.5, 120), "from 0 to 1"),
        (lambda records: Risks(["freckles"]), "melanoma, skin_cancer"),
    ],
)
def test_bad_input_names_its_cause(records, action, cause):
    for number in (1, 2):
        records.add_patient(Patient(f"P{number}", born=date(1960, 1, number)))
        add_capture(records, records.add_lesion(f"P{number}"))
    with pytest.raises(InputError, match=cause):
        action(records)
    assert [each.lesion.id for each in records.search()] == [2, 1]
