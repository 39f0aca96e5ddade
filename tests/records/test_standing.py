from datetime import date, timedelta

import pytest

from dermtriage.records import Capture, Clinic, Intervals, Pathology
from dermtriage.records.model import care, wording
from dermtriage.records.model.cases import class_names
from dermtriage.records.model.standing import Due
from dermtriage.runtime import InputError
from tests.records.clinic import (
    BENIGN,
    DARK,
    MALIGNANT,
    add_capture,
    add_lesion,
    answer,
    classifier,
    travel,
)


@pytest.fixture
def lesion(records):
    travel(records, 1)
    return add_lesion(records)


def test_a_melanoma_is_named_whatever_comes_later(records, lesion):
    records.add_diagnosis(lesion.id, "melanoma")
    travel(records, 90)
    capture = add_capture(records, lesion)
    assert (capture.status, capture.standing.status) == ("accept", "refer")
    records.add_plan(lesion.id, "reassure")
    assert wording.headline(records.add_diagnosis(lesion.id, "scar")) == "Melanoma"


def test_an_open_referral_outlasts_a_harmless_picture_and_a_plan(records, lesion):
    add_capture(records, lesion, MALIGNANT)
    travel(records, 15)
    assert not add_capture(records, lesion).standing.overdue
    travel(records, 16)
    standing = records.add_plan(lesion.id, "reassure", reason="Looks better")
    assert (standing.kind, standing.overdue) == ("referred", True)
    assert "Referral: overdue by 1 day." in wording.details(standing)


def test_overruling_accept_refers_every_capture_of_the_lesion(records, lesion):
    first, second = add_capture(records, lesion), add_capture(records, lesion)
    records.set_decision(first.id, "refer")
    assert records.capture(second.id).standing.status == "refer"
    assert records.set_decision(first.id, None).standing.status == "accept"


def test_two_pictures_of_a_lesion_are_one_referral(records, lesion):
    for _ in range(2):
        add_capture(records, lesion, MALIGNANT)
    assert records.count_open_referrals() == len(records.due()) == 1


def test_a_query_is_no_diagnosis(records, lesion):
    capture = add_capture(records, lesion, MALIGNANT)
    with pytest.raises(InputError, match="not on the list"):
        records.add_diagnosis(lesion.id, "?melanoma")
    kept = records.set_pathology(capture.id, Pathology("?melanoma"))
    assert (kept.diagnosis, kept.standing.kind) == ("?melanoma", "referred")
    standing = records.close_referral(lesion.id, "Seen elsewhere")
    assert (standing.kind, standing.due[0].what) == ("unlisted", "diagnosis")
    standing = records.add_diagnosis(lesion.id, "naevus")
    assert (standing.kind, standing.due) == ("benign", ())


@pytest.mark.parametrize("released", [True, False])
def test_a_naevus_does_not_close_the_referral_of_a_melanoma_filed_with_it(
    records, lesion, released
):
    melanoma, naevus = add_capture(records, lesion, MALIGNANT), add_capture(records, lesion)
    if released:
        records.set_pathology(naevus.id, Pathology("NV"))
    else:
        records.add_diagnosis(lesion.id, "naevus")
    standing = records.standing(lesion.id)
    assert (standing.kind, standing.disputed) == ("referred", True)
    assert records.capture(melanoma.id).pathology is None
    split = records.split_lesion([melanoma.id])
    assert [records.standing(each.id).kind for each in (lesion, split)] == ["benign", "referred"]
    assert split.number == 2


def test_a_diagnosis_of_the_suspected_picture_closes_it(records, lesion):
    suspected, _ = add_capture(records, lesion, MALIGNANT), add_capture(records, lesion)
    assert records.add_diagnosis(lesion.id, "naevus", capture_id=suspected.id).kind == "benign"


def test_a_referral_is_advised_sent_and_closed_by_a_diagnosis_of_its_day_or_later(records, lesion):
    travel(records, 5)
    assert add_capture(records, lesion, MALIGNANT).standing.referral.state == "advised"
    records.user = "Dr Lee"
    referral = records.send_referral(lesion.id, "Dermatology").referral
    assert (referral.state, referral.sent.by, referral.due) == ("sent", "Dr Lee", date(2025, 3, 19))
    assert records.add_diagnosis(lesion.id, "naevus", day=date(2025, 3, 4)).kind == "referred"
    standing = records.add_diagnosis(lesion.id, "seborrheic_keratosis")
    assert (standing.kind, standing.due, records.count_open_referrals()) == ("benign", (), 0)
    assert (
        records.withdraw_diagnosis(lesion.id, standing.diagnosis.id, "Mixed up").kind == "referred"
    )
    changes = [each for each in records.lesion_history(lesion.id) if each.field == "referral"]
    assert [
        (each.by, each.new.removeprefix("urgent, advised 2025-03-05, ")) for each in changes
    ] == [
        ("", "due 2025-03-19."),
        ("Dr Lee", "sent 2025-03-05 to Dermatology, due 2025-03-19."),
        (
            "Dr Lee",
            "sent 2025-03-05 to Dermatology, closed 2025-03-05. Diagnosed: Seborrhoeic keratosis.",
        ),
        ("Dr Lee", "sent 2025-03-05 to Dermatology, due 2025-03-19."),
    ]


@pytest.mark.parametrize("colour", [MALIGNANT, DARK])
def test_a_plan_less_cautious_than_the_model_needs_a_reason_which_is_kept(records, lesion, colour):
    add_capture(records, lesion, colour)
    with pytest.raises(InputError, match="give a reason"):
        records.add_plan(lesion.id, "reassure", reason=" ")
    assert records.add_plan(lesion.id, "reassure", reason="Stuck on").kind == "reassured"
    assert records.timeline(lesion.id).referrals[0].closed.reason == "Stuck on"
    assert add_capture(records, lesion, colour).standing.kind == "referred"


def test_a_referral_that_was_sent_is_closed_only_in_so_many_words(records, lesion):
    capture = add_capture(records, lesion, MALIGNANT)
    records.send_referral(lesion.id)
    records.add_plan(lesion.id, "review", date(2025, 6, 1), "Second thoughts")
    records.set_decision(capture.id, "accept")
    records.delete_capture(capture.id)
    assert records.standing(lesion.id).kind == "referred"
    with pytest.raises(InputError, match="needs a reason"):
        records.close_referral(lesion.id, "\n")
    assert records.close_referral(lesion.id, "Recalled").kind == "review"


def test_a_referral_that_is_closed_with_no_diagnosis_is_not_accepted(records, lesion):
    add_capture(records, lesion, MALIGNANT)
    standing = records.close_referral(lesion.id, "Did not attend")
    assert (standing.kind, standing.status, standing.due) == ("closed", "refer", ())


@pytest.mark.parametrize(
    ("signs", "score", "kind"),
    [
        (["size"], 2, "accept"),
        (["oozing", "diameter"], 2, "accept"),
        (["colour", "sensation"], 3, "referred"),
        (["inflammation", "oozing", "diameter"], 3, "referred"),
        (
            ["size", "shape", "colour", "diameter", "inflammation", "oozing", "sensation"],
            10,
            "referred",
        ),
    ],
)
def test_the_checklist_refers_from_3_whatever_the_model_says(records, lesion, signs, score, kind):
    add_capture(records, lesion)
    standing = records.set_checklist(lesion.id, signs)
    assert (standing.score, standing.kind) == (score, kind)
    assert records.set_checklist(lesion.id, []).kind == kind


def test_the_clinician_sets_the_urgency_and_the_clinic_its_intervals(records, lesion):
    records.set_clinic(Clinic(intervals=Intervals(urgent=7, routine=30)))
    add_capture(records, lesion, MALIGNANT)
    assert records.add_plan(lesion.id, "refer_routine").referral.due == date(2025, 3, 31)
    records.send_referral(lesion.id)
    travel(records, 10)
    referral = records.add_plan(lesion.id, "refer_urgent").referral
    assert (referral.urgency, referral.due, referral.state) == (
        "urgent",
        date(2025, 3, 17),
        "advised",
    )
    with pytest.raises(InputError, match="give a reason"):
        records.add_plan(lesion.id, "refer_routine")


def test_an_earlier_urgent_referral_is_eased_only_with_a_reason(records, lesion):
    add_capture(records, lesion, MALIGNANT)
    travel(records, 30)
    add_capture(records, lesion)
    with pytest.raises(InputError, match="give a reason"):
        records.add_plan(lesion.id, "refer_routine")


def test_a_biopsy_waits_for_its_histology_and_a_cancer_for_a_plan(records, lesion):
    add_capture(records, lesion, MALIGNANT)
    assert records.add_plan(lesion.id, "biopsy").due == (Due("histology", date(2025, 3, 29)),)
    today = travel(records, 40)
    assert add_capture(records, lesion).standing.kind == "biopsy"
    assert records.add_diagnosis(lesion.id, "melanoma").due == (Due("treatment", today),)
    standing = records.add_plan(lesion.id, "refer_urgent")
    assert (standing.kind, standing.due) == ("malignant", (Due("referral", today + timedelta(14)),))


def test_a_review_falls_due_and_an_early_picture_does_not_end_it(records, lesion):
    add_capture(records, lesion)
    records.add_plan(lesion.id, "review", date(2025, 6, 1))
    assert (len(records.due()), len(records.due(92))) == (0, 1)
    travel(records, 10)
    assert add_capture(records, lesion).standing.due == (Due("review", date(2025, 6, 1)),)
    travel(records, 100)
    (task,) = records.due()
    assert (task.lesion, task.standing.overdue) == (lesion, True)
    assert add_capture(records, lesion).standing.due == ()


def test_the_due_list_is_by_date_and_holds_a_suspicion_in_the_inbox(records, lesion):
    records.add_plan(lesion.id, "refer_routine")
    capture = add_capture(records, None, DARK)
    assert [task.capture for task in records.due()] == [capture.id]
    assert [task.lesion for task in records.due(every_referral=True)] == [None, lesion]


def test_a_harmless_retake_is_answered_by_the_next_picture(records, lesion):
    records.set_decision(add_capture(records, lesion).id, "retake")
    assert records.standing(lesion.id).kind == "retake"
    assert add_capture(records, lesion).standing.kind == "accept"


@pytest.mark.parametrize("colour", [BENIGN, MALIGNANT, DARK])
def test_the_standing_can_be_shown_before_the_picture_is_saved(records, lesion, colour):
    add_capture(records, lesion)
    records.add_plan(lesion.id, "reassure")
    unsaved = Capture(
        0, records.now(), records.now(), answer(colour), class_names(classifier().metadata)
    )
    shown = care.foreseen(records.timeline(lesion.id), unsaved, Intervals(), records.today())
    saved = add_capture(records, lesion, colour).standing
    assert (shown.kind, wording.details(shown)) == (saved.kind, wording.details(saved))


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda records: records.add_plan(1, "wait"), "reassure, review, biopsy"),
        (lambda records: records.add_plan(1, "review"), "needs a date after 2025-03-01"),
        (lambda records: records.add_plan(9, "reassure"), "no lesion 9"),
        (lambda records: records.set_checklist(1, ["itch"]), "size, shape"),
        (lambda records: records.send_referral(1), "no open referral"),
        (lambda records: records.add_diagnosis(1, "NV", day=date(2025, 3, 2)), "in the future"),
        (lambda records: records.add_diagnosis(1, "NV", capture_id=7), "not of this lesion"),
        (lambda records: records.withdraw_diagnosis(1, 1, "Wrong"), "no diagnosis 1"),
        (lambda records: records.set_size(1, float("nan")), "above 0"),
        (lambda records: records.set_size(1, 5, (0, 0, 300, 200)), "fractions"),
        (lambda records: records.due(-1), "from 0"),
        (lambda records: Intervals(urgent=50), "longer than a routine"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(records, lesion, action, cause):
    add_capture(records, lesion)
    with pytest.raises(InputError, match=cause):
        action(records)
    assert records.timeline(lesion.id).entries == ()
