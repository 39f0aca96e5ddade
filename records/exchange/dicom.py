"""A capture as DICOM files: its image, and its result as a structured report."""

import io
import os
import warnings
from pathlib import Path

from pydicom.dataset import Dataset

from dermtriage.records.exchange.dicom_image import image_dataset
from dermtriage.records.exchange.dicom_report import report_dataset
from dermtriage.records.model.cases import Capture
from dermtriage.records.storage.database import explained
from dermtriage.runtime.files import write_atomically


def datasets(capture: Capture, content: bytes) -> tuple[Dataset, Dataset]:
    """The image and the report. `content` is the original file, as `Records.image` gives it."""
    with warnings.catch_warnings():
        # A worklist's study UID may break the rules, and is still the one that the PACS knows.
        warnings.filterwarnings("ignore", "Invalid value for VR UI")
        image = image_dataset(capture, content)
        return image, report_dataset(capture, image)


def write_dicom(capture: Capture, content: bytes, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the image and the report, named by their UIDs. Returns their paths, in that order."""
    paths = []
    for each in datasets(capture, content):
        file = io.BytesIO()
        each.save_as(file, enforce_file_format=True)
        paths.append(Path(folder, f"{each.Modality}.{each.SOPInstanceUID}.dcm"))
        with explained(Path(folder)):
            write_atomically(paths[-1], file.getvalue(), private=True)
    return paths
