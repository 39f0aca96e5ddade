"""`dermtriage records`."""

import argparse
import json
import sys
import textwrap
import unicodedata
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dermtriage.cli.options import Commands
from dermtriage.runtime import NOTICE, InputError
from dermtriage.runtime.extras import requires

if TYPE_CHECKING:
    from dermtriage.records import Capture, Contact, Records, Standing, Task

Run = Callable[[argparse.Namespace], int | None]
_INTERVALS = {
    "urgent": "within which an urgent referral should be seen; default: 14",
    "routine": "and a routine one; default: 42",
    "histology": "within which a biopsy should have its diagnosis; default: 28",
    "soon": "how far ahead `due` looks; default: 14",
}


def register(commands: Commands) -> None:
    parser = commands.add_parser("records", help="the workstation's cases, letters and backups")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    action = add_action(actions, "list", _list, "list captures, the last filed first")
    action.add_argument("words", nargs="*", metavar="WORD", help="only those with every word")
    action.add_argument("--patient-id", metavar="ID", help="only this patient's")
    action.add_argument("--open", action="store_true", help="only open referrals")
    action.add_argument("--unassigned", action="store_true", help="only those with no patient")
    action.add_argument("--limit", type=int, default=100, metavar="N", help="default: 100")
    action.add_argument("--json", action="store_true", help="print one JSON object a line")

    action = add_action(actions, "show", _show, "show each lesion of a patient, and its standing")
    action.add_argument("patient_id", metavar="PATIENT_ID")
    action.add_argument("--history", action="store_true", help="and every change, with its author")

    action = add_action(actions, "due", _due, "list what is overdue or due soon")
    action.add_argument("--days", type=int, metavar="N", help="how far ahead; default: 14")
    action.add_argument("--json", action="store_true", help="print one JSON object a line")

    action = add_action(actions, "audit", _audit, "compare statuses and plans with the diagnoses")
    for option in ("--since", "--until"):
        action.add_argument(option, type=_day, metavar="YYYY-MM-DD", help="of the first picture")
    action.add_argument("--json", action="store_true", help="print one JSON object")

    add_action(actions, "check", _check, "verify the database, and every image's hash")

    action = add_action(actions, "setup", _setup, "show or change the clinic's settings")
    action.add_argument("--sender", nargs="+", metavar="LINE", help="a name, then an address")
    action.add_argument("--recipient", nargs="+", metavar="LINE", help="the usual one, likewise")
    for name, what in _INTERVALS.items():
        action.add_argument(f"--{name}-days", type=int, metavar="N", help=what)
    action.add_argument("--backup-folder", metavar="FOLDER", help="for daily backups; '' for none")
    action.add_argument("--backups-kept", type=int, metavar="N", help="default: 7")

    action = add_action(actions, "letter", _letter, "write a referral letter")
    about = action.add_mutually_exclusive_group(required=True)
    about.add_argument("capture", nargs="?", type=int, metavar="CAPTURE", help="for its lesion")
    about.add_argument("--patient-id", metavar="ID", help="for all their referred lesions")
    action.add_argument("--to", nargs="+", metavar="LINE", help="a name, then an address")
    action.add_argument("--question", default="", help="what the specialist is asked")
    action.add_argument("--by", default="", metavar="NAME", help="who signs it")
    action.add_argument("--sent", action="store_true", help="record its referrals as sent")
    action.add_argument(
        "--out",
        type=Path,
        default=Path(),
        metavar="PDF",
        help="NAME.pdf or a folder; default: here",
    )

    action = add_action(actions, "dicom", _dicom, "write a capture as DICOM files")
    action.add_argument("capture", type=int, metavar="CAPTURE", help="its number in the list")
    action.add_argument("--out", type=Path, required=True, metavar="FOLDER")

    action = add_action(actions, "export", _export, "write confirmed cases as a labelled set")
    action.add_argument("folder", type=Path, metavar="FOLDER", help="a new or empty folder")
    action.add_argument(
        "--every-diagnosis", action="store_true", help="those that the model has no class for too"
    )

    action = add_action(actions, "backup", _backup, "write all the records to one file")
    where = action.add_mutually_exclusive_group(required=True)
    where.add_argument("file", nargs="?", type=Path, metavar="FILE", help="such as backup.zip")
    where.add_argument("--daily", action="store_true", help="today's, in the folder of `setup`")

    action = add_action(actions, "restore", _restore, "put a backup in the records' place")
    action.add_argument("file", type=Path, metavar="FILE")

    action = add_action(actions, "delete", _delete, "erase a patient, with their images")
    action.add_argument("patient_id", metavar="PATIENT_ID")
    action.add_argument("--yes", action="store_true", help="confirm: it cannot be undone")


def add_action(actions: Commands, name: str, run: Run, summary: str) -> argparse.ArgumentParser:
    """An action on a data folder."""

    def guarded(arguments: argparse.Namespace) -> int | None:
        with requires("gui"):
            return run(arguments)

    parser = actions.add_parser(name, help=summary, description=summary)
    parser.add_argument("--data-dir", type=Path, metavar="FOLDER", help="default: the user's own")
    parser.set_defaults(run=guarded)
    return parser


def open_records(
    arguments: argparse.Namespace, shared: bool = True, create: bool = False
) -> "Records":
    from dermtriage.records import Records

    records = Records(arguments.data_dir, shared=shared, create=create)
    if records.notice:
        _warn(records.notice)
    return records


def print_table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> None:
    def width(cell: str) -> int:
        return len(cell) + sum(unicodedata.east_asian_width(each) in ("W", "F") for each in cell)

    widths = [max(map(width, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        cells = (cell + " " * (full - width(cell)) for cell, full in zip(row, widths, strict=True))
        print("  ".join(cells).rstrip())


def _warn(message: str) -> None:
    print(f"dermtriage: warning: {message}", file=sys.stderr)


def _day(typed: str) -> date:
    try:
        return date.fromisoformat(typed)
    except ValueError:
        raise argparse.ArgumentTypeError(f"a date is like 2025-03-31, not {typed!r}") from None


def _contact(lines: list[str]) -> "Contact":
    from dermtriage.records import Contact

    return Contact(lines[0], "\n".join(lines[1:]))


def _list(arguments: argparse.Namespace) -> None:
    if arguments.limit < 1:
        raise InputError(f"--limit must be at least 1, not {arguments.limit}")
    with open_records(arguments) as records:
        found = records.search(
            " ".join(arguments.words),
            patient_id=arguments.patient_id,
            open_referrals=arguments.open,
            unassigned=arguments.unassigned,
            limit=arguments.limit + 1,
        )
    documents = [_document(capture) for capture in found[: arguments.limit]]
    if arguments.json:
        for document in documents:
            print(json.dumps(document))
        return
    header = ["capture", "day", "patient_id", "site", "standing", "model", "decision"]
    header += ["prediction", "diagnosis", "reasons"]
    cells = (
        each
        | {"day": each["taken_at"][:10], "reasons": ", ".join(each["reasons"])}
        | {"standing": each["standing"]["headline"], "model": each["status"]}
        for each in documents
    )
    print_table(tuple(header), [tuple(str(row[name] or "-") for name in header) for row in cells])
    print("\n" + "There are more: raise --limit. " * (len(found) > len(documents)) + NOTICE)


def _document(capture: "Capture") -> dict[str, Any]:
    lesion, patient = capture.lesion, capture.patient
    return {
        "capture": capture.id,
        "taken_at": capture.taken_at.isoformat(timespec="seconds"),
        "patient_id": patient and patient.id,
        "patient_name": patient and patient.name,
        "lesion": lesion and lesion.id,
        "lesion_number": lesion and lesion.number,
        "site": lesion and lesion.place,
        "standing": capture.standing and _standing(capture.standing),
        "status": capture.assessment.status,
        "reasons": capture.assessment.reasons,
        "prediction": capture.prediction,
        "model_id": capture.assessment.model_id,
        "decision": capture.decision,
        "note": capture.note,
        "diagnosis": capture.diagnosis or None,
        "pacs": capture.delivery,
    }


def _standing(standing: "Standing") -> dict[str, Any]:
    from dermtriage.records.model import wording

    return {
        "status": standing.status,
        "kind": standing.kind,
        "headline": wording.headline(standing),
        "overdue": standing.overdue,
        "due": {each.what: each.day.isoformat() for each in standing.due},
    }


def _show(arguments: argparse.Namespace) -> None:
    from dermtriage.records.model import wording

    with open_records(arguments) as records:
        lesions = records.lesions(arguments.patient_id)
        if patient := records.patient(arguments.patient_id):
            print(wording.patient(patient))
            for other in records.likely_duplicates(patient):
                print(f"  May be the same person as {other.id}.")
        lines = [wording.risks(records.risks(arguments.patient_id))]
        lines += map(
            wording.change, records.patient_history(arguments.patient_id) * arguments.history
        )
        print("".join(f"  {line}\n" for line in lines if line))
        for lesion in lesions:
            standing = records.standing(lesion.id)
            print(f"{wording.lesion(lesion)}. {wording.headline(standing)}.")
            lines = wording.details(standing)
            for visit in records.visits(lesion.id):
                lines.append(f"{visit.day}: capture {', '.join(str(c.id) for c in visit.captures)}")
            lines += map(wording.change, records.lesion_history(lesion.id) * arguments.history)
            print("".join(f"  {line}\n" for line in lines))
    print(NOTICE)


def _due(arguments: argparse.Namespace) -> None:
    with open_records(arguments) as records:
        tasks = records.due(arguments.days, limit=-1)
    if arguments.json:
        for task in tasks:
            lesion = task.lesion
            document = {
                "patient_id": lesion and lesion.patient.id,
                "patient_name": lesion and lesion.patient.name,
                "lesion": lesion and lesion.id,
                "lesion_number": lesion and lesion.number,
                "site": lesion and lesion.place,
                "capture": task.capture,
                "standing": _standing(task.standing),
            }
            print(json.dumps(document))
    elif tasks:
        print_table(("patient_id", "name", "lesion", "standing", "due"), list(map(_task, tasks)))
    else:
        print("Nothing is due.")


def _task(task: "Task") -> tuple[str, ...]:
    from dermtriage.records.model import wording

    lesion, standing = task.lesion, task.standing
    whose = ("-", "-", f"Capture {task.capture}, in the inbox")
    if lesion:
        whose = (lesion.patient.id, lesion.patient.name or "-", f"{lesion.number}: {lesion.place}")
    state = (
        f", {standing.referral.state}" if standing.kind == "referred" and standing.referral else ""
    )
    due = " ".join(wording.due(each, standing) for each in standing.due)
    return (*whose, wording.headline(standing) + state, due)


def _audit(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange.audit import audit

    with open_records(arguments) as records:
        found = audit(records, arguments.since, arguments.until)
    if arguments.json:
        print(json.dumps(asdict(found)))
        return
    width = max(len(figure.name) for section in found.sections for figure in section.figures)
    for section in found.sections:
        print(section.title, *(f"{f.name:{width}}  {f}" for f in section.figures), sep="\n  ")
    print("", *(textwrap.fill(each, 100) for each in found.caveats), NOTICE, sep="\n")


def _check(arguments: argparse.Namespace) -> int:
    from dermtriage.records import check

    with open_records(arguments) as records:
        found = check(records)
    for problem in found.problems:
        print(problem)
    if found.remade:
        print(f"Thumbnails made again: {found.remade}.")
    print(f"Checked the database, and images: {found.images}. Problems: {len(found.problems)}.")
    return int(bool(found.problems))


def _setup(arguments: argparse.Namespace) -> None:
    with open_records(arguments, create=True) as records:
        clinic = records.clinic()
        days = {n: v for n in _INTERVALS if (v := getattr(arguments, f"{n}_days")) is not None}
        changes: dict[str, Any] = {"intervals": replace(clinic.intervals, **days)}
        if arguments.sender:
            changes["sender"] = _contact(arguments.sender)
        if arguments.recipient:
            usual = _contact(arguments.recipient)
            changes["recipients"] = (usual, *(c for c in clinic.recipients if c.name != usual.name))
        if (folder := arguments.backup_folder) is not None:
            if folder and not (folder := Path(folder).expanduser().absolute()).is_dir():
                raise InputError(f"{folder}: no such folder")
            changes["backup_folder"] = folder
        if arguments.backups_kept is not None:
            changes["backups_kept"] = arguments.backups_kept
        records.set_clinic(clinic := replace(clinic, **changes))
    contacts = [("Sender", clinic.sender), *(("Recipient", each) for each in clinic.recipients)]
    for role, contact in contacts:
        print(f"{role}:", ", ".join([contact.name or "none", *contact.address.splitlines()]))
    print("Days:", ", ".join(f"{name} {days}" for name, days in asdict(clinic.intervals).items()))
    print(
        f"Daily backups: {clinic.backup_folder or 'none'}; the last {clinic.backups_kept} are kept"
    )


def _letter(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange.letter import compose
    from dermtriage.records.storage.database import explained

    with open_records(arguments) as records:
        records.user, patient_id, lesions, capture = arguments.by, arguments.patient_id, None, None
        if arguments.capture is not None:
            lesion = (capture := records.capture(arguments.capture)).assigned()
            patient_id, lesions = lesion.patient.id, [lesion.id]
        to = _contact(arguments.to) if arguments.to else None
        letter = compose(records, patient_id, lesions, to, arguments.question, capture=capture)
        if arguments.out.suffix.lower() != ".pdf":
            with explained(arguments.out):
                arguments.out.mkdir(parents=True, exist_ok=True)
        print(letter.save(arguments.out))
        for lesion_id in letter.lesions:
            if arguments.sent and records.timeline(lesion_id).referral:
                records.send_referral(lesion_id, letter.recipient.name)
    for warning in letter.warnings:
        _warn(warning)


def _dicom(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange.dicom import write_dicom

    with open_records(arguments) as records:
        capture = records.capture(arguments.capture)
        print(*write_dicom(capture, records.image(capture), arguments.out), sep="\n")


def _export(arguments: argparse.Namespace) -> None:
    from dermtriage.records import export_labelled

    with open_records(arguments) as records:
        done = export_labelled(records, arguments.folder, arguments.every_diagnosis)
    print(f"Exported to {arguments.folder}. Images: {done.images}. Lesions: {done.lesions}.")
    if done.left_out:
        print(f"Left out: {done.left_out} (retakes, and diagnoses that clash or are no class).")


def _backup(arguments: argparse.Namespace) -> None:
    from dermtriage.records import back_up, back_up_daily

    with open_records(arguments) as records:
        if arguments.file:
            count = back_up(records, arguments.file)
            print(f"Backed up to {arguments.file}, which is not encrypted. Captures: {count}.")
        elif not records.clinic().backup_folder:
            raise InputError("no backup folder is set; see: dermtriage records setup --help")
        elif path := back_up_daily(records):
            print(f"Backed up to {path}, which is not encrypted.")
        else:
            print("Today's backup has been made already.")


def _restore(arguments: argparse.Namespace) -> None:
    from dermtriage.records import restore

    aside = restore(arguments.file, arguments.data_dir)
    print(f"Restored {arguments.file}.")
    if aside:
        print(f"The earlier records are in {aside}; delete that folder when it is not needed.")


def _delete(arguments: argparse.Namespace) -> None:
    with open_records(arguments, shared=False) as records:
        if not arguments.yes:
            count = len(records.search(patient_id=arguments.patient_id, limit=-1))
            raise InputError(f"add --yes to erase this patient for good (captures: {count})")
        count = records.delete_patient(arguments.patient_id)
    print(f"Erased the patient. Captures: {count}.")
    print("Backups, exports, letters and a PACS keep their copies.")
