"""Cases with a confirmed diagnosis, as a labelled set that names no patient."""

import csv
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dermtriage.records.model.cases import Capture, Pathology
from dermtriage.records.model.sites import SITES, UNSPECIFIED
from dermtriage.records.storage import pictures, rows
from dermtriage.records.storage.database import explained
from dermtriage.records.storage.store import Records
from dermtriage.runtime import InputError

COLUMNS = ("path", "label", "lesion_id", "dx_type", "site", "referred")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Exported:
    images: int
    lesions: int
    #: Retakes, and captures whose diagnosis is disputed or is none of the model's classes.
    left_out: int


def export_labelled(records: Records, folder: str | os.PathLike[str]) -> Exported:
    """Write `labels.csv` and `images/` to a new or empty folder.

    A diagnosis labels its lesion's captures of the same day, and no others: a lesion may change.
    """
    folder = Path(folder).resolve()
    table, left_out = [], 0
    with explained(folder):
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty: export to a new folder")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", folder.parent) as scratch:
            Path(scratch, "images").mkdir()
            for lesion, visit in _confirmed_visits(records):
                referred = any("refer" in (c.decision, c.assessment.status) for c in visit)
                for capture in visit:
                    if (result := _label(capture, visit)) is None:
                        left_out += 1
                        continue
                    path = _write_image(records, capture, Path(scratch))
                    site = SITES[capture.lesion.site if capture.lesion else UNSPECIFIED].region
                    label = "'" * bool(_FORMULA.match(result.diagnosis)) + result.diagnosis
                    table.append(
                        [path, label, lesion, result.method, site, ("no", "yes")[referred]]
                    )
            if not table:
                raise InputError(
                    "no usable capture has one of the model's classes as its diagnosis"
                )
            with Path(scratch, "labels.csv").open("w", encoding="utf-8-sig", newline="") as file:
                csv.writer(file).writerows([COLUMNS, *sorted(table)])
            folder.mkdir(0o700, exist_ok=True)
            for name in ("images", "labels.csv"):
                Path(scratch, name).rename(folder / name)
    return Exported(len(table), len({row[2] for row in table}), left_out)


def _confirmed_visits(records: Records) -> Iterator[tuple[str, list[Capture]]]:
    """Each with its lesion's pseudonym, in an order that says nothing of when they were taken."""
    with records.database.read() as db:
        visits = db.execute(
            """SELECT DISTINCT pseudonym, lesion, day, CASE WHEN lesion IS NULL THEN capture END
            FROM captures LEFT JOIN lesions USING (lesion) WHERE confirmed ORDER BY pseudonym"""
        ).fetchall()
    for pseudonym, *keys in visits:
        with records.database.read() as db:
            visit = rows.captures(db, "lesion = ? AND day = ? OR capture = ?", *keys)
        if visit:
            yield f"lesion_{pseudonym or _digest(visit[0])}", visit


def _label(capture: Capture, visit: list[Capture]) -> Pathology | None:
    results = [each.pathology for each in visit if each.pathology]
    usable = "retake" not in (capture.decision, capture.assessment.status)
    if usable and len({each.diagnosis for each in results}) == 1:
        result = capture.pathology or results[0]
        return result if result.diagnosis in capture.names else None
    return None


def _write_image(records: Records, capture: Capture, folder: Path) -> str:
    content, pixels = pictures.original(records.image(capture))
    jpeg = pictures.plain_jpeg(content, pixels)
    path = f"images/{_digest(capture)}.{'jpg' if jpeg else 'png'}"
    (folder / path).write_bytes(jpeg or pictures.png(pixels))
    return path


def _digest(capture: Capture) -> str:
    return hashlib.sha256(f"export {capture.uid}".encode()).hexdigest()[:16]
