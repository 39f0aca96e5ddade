"""`dermtriage records`."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dermtriage.cli.options import Commands
from dermtriage.runtime import NOTICE, InputError
from dermtriage.runtime.extras import requires

if TYPE_CHECKING:
    from dermtriage.records import Capture, Records

Run = Callable[[argparse.Namespace], int | None]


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

    action = add_action(actions, "letter", _letter, "write a capture's referral letter")
    action.add_argument("capture", type=int, metavar="CAPTURE", help="its number in the list")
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

    action = add_action(actions, "backup", _backup, "write all the records to one file")
    action.add_argument("file", type=Path, metavar="FILE", help="such as backup.zip")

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

    return Records(arguments.data_dir, shared=shared, create=create)


def print_table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())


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
    header = ["capture", "day", "patient_id", "site", "status", "decision", "prediction"]
    header += ["diagnosis", "reasons"]
    cells = (
        each | {"day": each["taken_at"][:10], "reasons": ", ".join(each["reasons"])}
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
        "site": lesion and lesion.place,
        "status": capture.assessment.status,
        "reasons": capture.assessment.reasons,
        "prediction": capture.prediction,
        "model_id": capture.assessment.model_id,
        "decision": capture.decision,
        "note": capture.note,
        "diagnosis": capture.diagnosis or None,
        "pacs": capture.delivery,
    }


def _letter(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange.letter import letter_name, write_letter

    with open_records(arguments) as records:
        if arguments.out.suffix.lower() != ".pdf":
            arguments.out /= letter_name(records.capture(arguments.capture))
        print(write_letter(records, arguments.capture, arguments.out))


def _dicom(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange.dicom import write_dicom

    with open_records(arguments) as records:
        capture = records.capture(arguments.capture)
        print(*write_dicom(capture, records.image(capture), arguments.out), sep="\n")


def _export(arguments: argparse.Namespace) -> None:
    from dermtriage.records import export_labelled

    with open_records(arguments) as records:
        done = export_labelled(records, arguments.folder)
    print(f"Exported to {arguments.folder}. Images: {done.images}. Lesions: {done.lesions}.")
    if done.left_out:
        print(f"Left out: {done.left_out} (retakes, and diagnoses that clash or are no class).")


def _backup(arguments: argparse.Namespace) -> None:
    from dermtriage.records import back_up

    with open_records(arguments) as records:
        count = back_up(records, arguments.file)
    print(f"Backed up to {arguments.file}, which is not encrypted. Captures: {count}.")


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
    print("Backups, records set aside by a restore, exports, letters and a PACS keep their copies.")
