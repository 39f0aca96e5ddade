"""What a picture's file says of itself: when it was taken, of whom, and at what scale."""

import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from PIL import ExifTags, Image

from dermtriage.records.model import text
from dermtriage.records.model.cases import Patient


@dataclass(frozen=True)
class Origin:
    taken_at: datetime | None = None
    patient_id: str = ""
    name: str = ""
    born: date | None = None
    mm_per_pixel: float | None = None

    def may_be_of(self, patient: Patient) -> bool:
        """An id decides, unless the birth dates differ. With no id, the name does."""
        if self.born and patient.born and self.born != patient.born:
            return False
        if self.patient_id:
            return patient.has_id(self.patient_id)
        return not self.name or text.spelling(self.name) == text.spelling(patient.name)


def read_origin(content: bytes) -> Origin:
    """A file that cannot be read says nothing here: assessing it names the cause."""
    try:
        return _of_dicom(content) if content[128:132] == b"DICM" else _of_exif(content)
    except Exception:  # Each decoder has errors of its own.
        return Origin()


def _of_exif(content: bytes) -> Origin:
    with Image.open(io.BytesIO(content)) as image:
        # A PNG would be decoded whole, in search of a late EXIF chunk.
        if image.format == "PNG" and b"eXIf" not in content:
            return Origin()
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    moment, offset = ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal
    return Origin(_moment(str(tags.get(moment, "")), str(tags.get(offset, ""))))


def _of_dicom(content: bytes) -> Origin:
    import pydicom  # It is slow to import.

    def value(keyword: str) -> str:
        return str(dataset.get(keyword) or "").strip()

    # pydicom's warning about a malformed value would put that value in the log.
    with pydicom.config.disable_value_validation():
        dataset = pydicom.dcmread(io.BytesIO(content), stop_before_pixels=True)
        dated = (each for each in ("Acquisition", "Content", "Study") if value(f"{each}Date"))
        prefix = next(dated, "Study")
        taken = value("AcquisitionDateTime") or value(f"{prefix}Date") + value(f"{prefix}Time")
        digits, offset = re.findall(r"([^+-]*)(.*)", taken)[0]
        born, spacing = _moment(value("PatientBirthDate")), None
        with suppress(TypeError, ValueError):
            row, column = map(float, dataset.get("PixelSpacing"))
            spacing = (
                row if 0 < row < math.inf and math.isclose(row, column, rel_tol=0.01) else None
            )
        return Origin(
            _moment(digits, offset or value("TimezoneOffsetFromUTC")),
            " ".join(value("PatientID").split()),
            value("PatientName").partition("=")[0].strip("^ "),
            born and born.date(),
            spacing,
        )


def _moment(digits: str, offset: str = "") -> datetime | None:
    """With no offset, it is in this machine's time zone."""
    digits = re.sub(r"\D", "", digits)[:14].ljust(14, "0")
    for typed, form in ((digits + offset.strip("\0 "), "%Y%m%d%H%M%S%z"), (digits, "%Y%m%d%H%M%S")):
        with suppress(ValueError, OverflowError, OSError):
            moment = datetime.strptime(typed, form)
            return moment if moment.tzinfo else moment.astimezone()
    return None
