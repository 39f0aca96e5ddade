"""`dermtriage dicom`."""

import argparse
import sys
from pathlib import Path

from dermtriage.cli.options import Commands, add_backend, add_model
from dermtriage.runtime import NOTICE, Classifier
from dermtriage.runtime.extras import requires


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "dicom", help="assess an image, and write it and its report as DICOM files"
    )
    parser.add_argument("image", type=Path, metavar="IMAGE")
    parser.add_argument("--patient-id", required=True, metavar="ID")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--patient-name", default="", metavar="NAME")
    parser.add_argument("--site", default="unspecified", help="such as back or left_arm")
    parser.add_argument(
        "--tracking-uid", metavar="UID", help="the lesion's, from an earlier visit; default: new"
    )
    add_model(parser)
    add_backend(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    with requires("gui"):
        from dermtriage.records import Capture, Lesion, Patient
        from dermtriage.records.exchange.dicom import write_dicom
        from dermtriage.records.model import care, cases, wording
        from dermtriage.records.storage import pictures
        from dermtriage.records.storage.origin import read_origin

    patient = Patient(arguments.patient_id, arguments.patient_name)
    site = "_".join(arguments.site.lower().split())
    lesion = Lesion(0, patient, site, tracking_uid=arguments.tracking_uid or cases.new_uid())
    content, _ = pictures.original(arguments.image)
    origin = read_origin(content)
    if not origin.may_be_of(patient):
        print(f"dermtriage: warning: {arguments.image} names another patient", file=sys.stderr)
    names = ("model", "backend", "cache_dir", "threads")
    with Classifier(**{name: getattr(arguments, name) for name in names}) as classifier:
        assessment, classes = classifier.assess(content), cases.class_names(classifier.metadata)
    now = cases.now()
    taken_at, scale = min(origin.taken_at or now, now), origin.mm_per_pixel
    capture = Capture(0, taken_at, now, assessment, classes, lesion, mm_per_pixel=scale)
    print(*write_dicom(capture, content, arguments.out), sep="\n")
    print(f"{assessment.status}:", wording.STATUSES[assessment.status], *wording.reasons(capture))
    if (standing := care.standing_of(capture)).status != assessment.status:
        print(f"Until a clinician decides, the lesion's status is: {standing.status}.")
    print(f"Tracking UID, for the lesion's next visit: {lesion.tracking_uid}\n{NOTICE}")
