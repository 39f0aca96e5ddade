"""Random histories of a patient's lesions, through the real store."""

import tempfile
from contextlib import suppress
from datetime import timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from dermtriage.records import SIGNS, Pathology, Records, check
from dermtriage.records.exchange.dicom import datasets
from dermtriage.records.exchange.letter import compose
from dermtriage.records.exchange.letter_text import WORDS
from dermtriage.records.model import wording
from dermtriage.records.model.standing import standing
from dermtriage.records.storage import rows
from dermtriage.runtime import InputError
from tests.records.clinic import BENIGN, DARK, MALIGNANT, add_capture, add_lesion, picture, travel
from tests.records.programs import pdf_text, values

ANY = st.integers(0, 9)
REASONS = st.sampled_from(["", "A reason"])
has_captures = precondition(lambda self: self.records.search(limit=1))


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.records, self.day = Records(self.folder.name), 1
        travel(self.records, 1)
        for _ in range(2):
            add_lesion(self.records)
        #: Each ground that is open, and whether the last step was a clinician's giving a reason.
        self.open, self.reasoned = set(), False

    def lesion(self, number):
        lesions = self.records.lesions("P1")
        return lesions[number % len(lesions)]

    def capture(self, number):
        captures = self.records.search()
        return captures[number % len(captures)]

    @rule(days=st.sampled_from([1, 20, 200]))
    def wait(self, days):
        self.day += days
        travel(self.records, self.day)

    @rule(
        lesion=ANY,
        colour=st.sampled_from([BENIGN, MALIGNANT, DARK]),
        ago=st.sampled_from([0, 0, 30]),
    )
    def take_a_picture(self, lesion, colour, ago):
        taken_at = self.records.now() - timedelta(ago)
        add_capture(self.records, self.lesion(lesion), colour, taken_at=taken_at)

    @rule(lesion=ANY, action=st.sampled_from(list(wording.ACTIONS)), reason=REASONS)
    def plan(self, lesion, action, reason):
        with suppress(InputError):
            due = self.records.today() + timedelta(90)
            self.records.add_plan(self.lesion(lesion).id, action, due, reason)
            self.reasoned = bool(reason) or action == "biopsy"

    @rule(lesion=ANY, signs=st.sets(st.sampled_from(list(SIGNS)), max_size=2))
    def tick(self, lesion, signs):
        self.records.set_checklist(self.lesion(lesion).id, signs)

    @rule(lesion=ANY)
    def send(self, lesion):
        with suppress(InputError):
            self.records.send_referral(self.lesion(lesion).id)

    @rule(lesion=ANY, reason=REASONS)
    def close(self, lesion, reason):
        with suppress(InputError):
            self.records.close_referral(self.lesion(lesion).id, reason)
            self.reasoned = bool(reason)

    @rule(lesion=ANY, key=st.sampled_from(["nevus", "melanoma"]), ago=st.sampled_from([0, 10]))
    def diagnose(self, lesion, key, ago):
        day = self.records.today() - timedelta(ago)
        self.records.add_diagnosis(self.lesion(lesion).id, key, day=day)

    @rule(lesion=ANY)
    def withdraw(self, lesion):
        for each in self.records.timeline(self.lesion(lesion).id).diagnoses[:1]:
            self.records.withdraw_diagnosis(self.lesion(lesion).id, each.id, "Wrong")

    @has_captures
    @rule(capture=ANY, decision=st.sampled_from([None, "accept", "refer", "retake"]))
    def decide(self, capture, decision):
        self.records.set_decision(self.capture(capture).id, decision, "A reason")
        self.reasoned = True

    @has_captures
    @rule(capture=ANY, typed=st.sampled_from([None, "NV", "MEL", "?melanoma"]))
    def type_a_result(self, capture, typed):
        self.records.set_pathology(self.capture(capture).id, typed and Pathology(typed))

    @has_captures
    @rule(capture=ANY, lesion=st.none() | ANY)
    def move(self, capture, lesion):
        self.records.assign(
            self.capture(capture).id, None if lesion is None else self.lesion(lesion).id
        )

    @has_captures
    @rule(capture=ANY)
    def split(self, capture):
        with suppress(InputError):
            self.records.split_lesion([self.capture(capture).id])

    @has_captures
    @rule(capture=ANY)
    def delete(self, capture):
        if self.capture(capture).lesion:
            self.records.delete_capture(self.capture(capture).id)

    @rule(lesion=ANY, into=ANY)
    def merge(self, lesion, into):
        with suppress(InputError):
            self.records.merge_lesions(self.lesion(lesion).id, self.lesion(into).id)

    def timelines(self):
        with self.records.database.read() as db:
            alone = [
                rows.timeline(db, -each.id, self.records.today()) for each in self.records.inbox()
            ]
        return self.records.timelines("P1") + alone

    @invariant()
    def only_a_diagnosis_of_that_lesion_or_a_reason_closes_a_referral(self):
        still_open, seen = set(), set()
        for timeline in self.timelines():
            still_open |= {each.id for each in timeline.open_grounds}
            for ground in timeline.grounds:
                seen.add(ground.id)
                if ground.id in self.open - still_open:
                    diagnosed = any(d.key and d.day >= ground.day for d in timeline.diagnoses)
                    assert diagnosed or (self.reasoned and ground.closed.reason)
        assert self.open <= seen
        self.open, self.reasoned = still_open, False

    @invariant()
    def the_lists_agree_with_the_standing(self):
        timelines = self.timelines()
        due = {task.lesion or task.capture: task.standing for task in self.records.due(36500)}
        for timeline in timelines:
            found = standing(timeline, self.records.today())
            assert all(each.standing == found for each in timeline.captures)
            assert due.get(timeline.lesion or timeline.captures[0].id) == (
                found if found.due else None
            )
            if any(each.malignant for each in timeline.diagnoses):
                assert (found.kind, found.status) == ("malignant", "refer")
            elif timeline.referral:
                assert (found.kind, found.status) == ("referred", "refer")
            if found.kind == "accept":
                assert not any(each.calls_for_referral for each in timeline.visits[-1].captures)
            if found.kind == "retake":
                assert timeline.visits[-1].status == "retake"
        referred = [each for each in timelines if each.referral]
        assert self.records.count_open_referrals() == len(referred)
        assert len(self.records.search(open_referrals=True)) == sum(
            bool(t.captures) for t in referred
        )

    def teardown(self):
        """The letter and the report are slow to make, so they are read once, at the end."""
        with self.folder, self.records:
            assert check(self.records).problems == []
            timeline = max(self.records.timelines("P1"), key=lambda each: len(each.entries))
            found = self.records.standing(timeline.lesion.id)
            path = compose(self.records, "P1", [timeline.lesion.id]).save(self.folder.name)
            text = pdf_text(path, pages=None)
            assert {word for word in WORDS.values() if word in text} == {WORDS[found.kind]}
            assert wording.headline(found) in text
            for capture in timeline.captures[:1]:
                report = datasets(capture, picture())[1]
                assert values(report, "Lesion's status") == [found.status]
                assert values(report, "Lesion's standing") == [wording.headline(found)]


def test_no_history_contradicts_its_standing_or_loses_a_referral(qapp):
    run_state_machine_as_test(Histories, settings=settings(max_examples=15, stateful_step_count=25))
