"""Adding and moving lesions, and moving captures, with all that belongs to them."""

from collections.abc import Collection
from dataclasses import replace

from dermtriage.records.model import wording
from dermtriage.records.model.cases import Capture, Lesion, Order, Patient
from dermtriage.records.model.entries import Diagnosis, Entry, Ground
from dermtriage.records.model.sites import UNSPECIFIED
from dermtriage.records.storage import rows
from dermtriage.records.storage.edit import Edit
from dermtriage.runtime import InputError


def add_lesion(edit: Edit, lesion: Lesion) -> Lesion:
    added = edit.db.execute(
        """INSERT INTO lesions (patient, site, detail, tracking_uid, pin, mark, number)
        VALUES (?, ?, ?, ?, ?, ?, ?)""",
        [*_values(edit, lesion), _next_number(edit, lesion.patient)],
    )
    lesion = rows.lesion(edit.db, added.lastrowid or 0)
    edit.log("site", "", lesion.place, lesion=lesion.id)
    edit.touched.add(lesion.id)
    return lesion


def rewrite_lesion(edit: Edit, old: Lesion, new: Lesion) -> Lesion:
    before = rows.captures(edit.db, "lesion = ?", old.id)
    edit.db.execute(
        """UPDATE lesions SET (patient, site, detail, tracking_uid, pin, mark, number)
        = (?, ?, ?, ?, ?, ?, ?) WHERE lesion = ?""",
        [*_values(edit, new), new.number, old.id],
    )
    edit.log("site", old.place, new.place, lesion=old.id)
    edit.log("position", wording.position(old), wording.position(new), lesion=old.id)
    if wording.filing(old) != wording.filing(new):
        for capture in before:
            order = capture.order if old.patient == new.patient else None
            edit.change(capture, lesion=new, order=order)
    return new


def move_lesion(edit: Edit, lesion: Lesion, patient: Patient, same_person: bool = False) -> Lesion:
    """A letter that was sent, and the mark on an overview, were another person's."""
    if patient.uid == lesion.patient.uid:
        return lesion
    mark = lesion.mark if same_person else None
    new = replace(lesion, patient=patient, number=_next_number(edit, patient), mark=mark)
    rewrite_lesion(edit, lesion, new)
    edit.log("moved", _whose(lesion), _whose(new), (lesion.patient, patient), lesion=lesion.id)
    if not same_person:
        grounds = edit.timeline(lesion.id).open_grounds
        edit.enter(lesion.id, [replace(each, sent=None) for each in grounds])
    return new


def merge_lesions(edit: Edit, gone: Lesion, kept: Lesion) -> Lesion:
    if gone.id == kept.id or gone.patient.uid != kept.patient.uid:
        raise InputError("only two different lesions of one patient can be merged")
    site = gone if kept.site == UNSPECIFIED and not kept.detail else kept
    filled = replace(kept, pin=kept.pin or gone.pin, mark=kept.mark or gone.mark)
    kept = rewrite_lesion(edit, kept, replace(filled, site=site.site, detail=site.detail))
    for capture in rows.captures(edit.db, "lesion = ?", gone.id):
        edit.change(capture, lesion=kept)
    for table in ("entries", "changes"):
        edit.db.execute(f"UPDATE {table} SET lesion = ? WHERE lesion = ?", [kept.id, gone.id])
    edit.db.execute("DELETE FROM lesions WHERE lesion = ?", [gone.id])
    edit.log("merged", wording.lesion(gone), wording.lesion(kept), lesion=kept.id)
    edit.touched.add(kept.id)
    return kept


def move_captures(
    edit: Edit, ids: Collection[int], lesion: Lesion | None, order: Order | None = None
) -> None:
    """A capture takes along its referral, and whatever was entered for it.

    When the whole of a visit leaves, that day's plan and checklist go too.
    """
    check_order(lesion, order)
    captures = [rows.capture(edit.db, each) for each in dict.fromkeys(ids)]
    # Worked out first, since whether a whole visit leaves depends on all of them.
    luggage = [_luggage(edit, each, captures, lesion) for each in captures]
    for capture, entries in zip(captures, luggage, strict=True):
        same = lesion is not None and lesion.patient == capture.patient
        kept_order = order or (capture.order if same else None)
        held = None if lesion else capture.held
        moved = edit.change(capture, lesion=lesion, order=kept_order, held=held)
        old, new = rows.subject_of(capture), rows.subject_of(moved)
        if old == new:
            continue
        edit.enter(new, entries)
        if capture.lesion:
            edit.touched.add(old)
        else:
            edit.db.execute("DELETE FROM standings WHERE subject = ?", [old])
        if lesion is None:
            edit.db.execute("UPDATE outbox SET queued_at = NULL WHERE capture = ?", [capture.id])
        picture = wording.picture(capture)
        before, after = (f"{picture}: {_whose(each)}" for each in (capture.lesion, lesion))
        for subject in (old, new):
            edit.log("moved", before, after, (capture.patient, moved.patient), lesion=subject)


def check_order(lesion: Lesion | None, order: Order | None) -> None:
    if order and not (lesion and lesion.patient.has_id(order.patient.id)):
        raise InputError("a worklist entry can only be filed under a lesion of its own patient")


def _luggage(edit: Edit, capture: Capture, moving: list[Capture], to: Lesion | None) -> list[Entry]:
    timeline = edit.timeline(rows.subject_of(capture))
    visit = [each.id for each in timeline.captures if each.day == capture.day]
    whole = set(visit) <= {each.id for each in moving}
    stranger = capture.patient is not None and (to is None or to.patient != capture.patient)
    taken = []
    for entry in timeline.entries:
        of_visit = entry.day == capture.day and entry.capture is None
        # A diagnosis of the lesion stays with the lesion.
        follows = (
            whole and of_visit and capture.id == visit[-1] and not isinstance(entry, Diagnosis)
        )
        if entry.capture != capture.id and not follows:
            continue
        if isinstance(entry, Ground):
            if stranger:  # The letter named another patient.
                entry = replace(entry, sent=None)
            if entry.of_picture and not whole and capture.calls_for_referral:
                entry = replace(entry, closed=None)  # The reason was given for another lesion.
        # With no lesion, an entry can only be kept by its picture.
        taken.append(replace(entry, capture=entry.capture if to else capture.id))
    return taken


def _whose(lesion: Lesion | None) -> str:
    return f"{wording.patient(lesion.patient)}. {wording.lesion(lesion)}" if lesion else "the inbox"


def _next_number(edit: Edit, patient: Patient) -> int:
    number = [rows.number(edit.db, patient)]
    edit.db.execute("UPDATE patients SET last_number = last_number + 1 WHERE patient = ?", number)
    found = edit.db.execute("SELECT last_number FROM patients WHERE patient = ?", number)
    return int(found.fetchone()[0])


def _values(edit: Edit, lesion: Lesion) -> list[object]:
    patient, places = rows.number(edit.db, lesion.patient), (lesion.pin, lesion.mark)
    return [patient, lesion.site, lesion.detail, lesion.tracking_uid, *map(rows.encode, places)]
