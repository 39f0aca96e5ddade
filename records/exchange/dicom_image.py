"""A capture as a Dermoscopic Photography Image.

Its UIDs are derived from what it holds, so the same capture always gives the same object.
"""

import hashlib
import io
import uuid
from datetime import datetime

from PIL import ImageCms
from pydicom import dcmread
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import (
    DermoscopicPhotographyImageStorage,
    ExplicitVRLittleEndian,
    JPEGBaseline8Bit,
)

from dermtriage.records.model import text
from dermtriage.records.model.cases import Capture, Order, Patient
from dermtriage.records.model.sites import SITES, UNSPECIFIED
from dermtriage.records.storage import pictures
from dermtriage.runtime.errors import ImageError


def derive_uid(*parts: object) -> str:
    digest = hashlib.sha256("\n".join(map(str, parts)).encode()).digest()
    return f"2.25.{uuid.UUID(bytes=digest[:16], version=4).int}"


def tracking_id(tracking_uid: str) -> str:
    """The lesion's name for people, which is as constant as its UID."""
    return f"Lesion {tracking_uid[-8:]}"


def fit(value: str, size: int = 64) -> str:
    """For a short string: no backslash, and cut to whole characters within `size` bytes."""
    return value.replace("\\", "\uff3c").encode()[:size].decode(errors="ignore")


def dataset(**values: object) -> Dataset:
    made = Dataset()
    made.update(values)  # type: ignore[arg-type]
    return made


def stamp(made: Dataset, prefix: str, moment: datetime) -> None:
    setattr(made, f"{prefix}Date", f"{moment:%Y%m%d}")
    setattr(made, f"{prefix}Time", f"{moment:%H%M%S}")


def image_dataset(capture: Capture, content: bytes) -> Dataset:
    """`content` is the capture's original file."""
    lesion = capture.assigned()
    patient, site = lesion.patient, SITES[lesion.site]
    order = capture.order or Order(patient)
    details = (patient.id, patient.name, patient.born, patient.sex)
    study = order.study_uid or derive_uid("study", patient.uid, *details, capture.taken_at.date())
    spacing = [f"{capture.mm_per_pixel:.6g}"] * 2 if capture.mm_per_pixel else []
    place = (lesion.tracking_uid, lesion.place)
    uid = derive_uid("image", capture.uid, study, *details, *place, *spacing)
    name = _person_name(patient, order)
    image = dataset(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=DermoscopicPhotographyImageStorage,
        SOPInstanceUID=uid,
        TimezoneOffsetFromUTC=f"{capture.taken_at:%z}"[:5],
        # The worklist's own spelling of the id is the one that the PACS knows.
        PatientID=order.patient.id,
        PatientName=name,
        PatientBirthDate=patient.born and patient.born.isoformat().replace("-", ""),
        PatientSex=patient.sex,
        StudyInstanceUID=study,
        StudyDate=f"{capture.taken_at:%Y%m%d}",
        # A study is a whole day, and its objects must agree with each other.
        StudyTime="000000",
        StudyID=fit(order.procedure_id, 16) or f"{capture.taken_at:%Y%m%d}",
        StudyDescription=fit(order.description) or "Dermoscopy",
        AccessionNumber=fit(order.accession, 16),
        ReferringPhysicianName="",
        Modality="DMS",
        SeriesInstanceUID=derive_uid("series", uid),
        SeriesNumber=2 * capture.id + 1,
        SeriesDescription=fit(lesion.place),
        FrameOfReferenceUID=derive_uid("frame", uid),
        PositionReferenceIndicator="",
        Manufacturer="dermtriage",
        ManufacturerModelName="dermtriage",
        DeviceSerialNumber="0",
        # Unlike the package's version, this is the same when a capture is sent again.
        SoftwareVersions=f"model {capture.assessment.model_id}",
        InstanceNumber=1,
        PatientOrientation="",
        ImageType=["ORIGINAL", "PRIMARY"],
        AcquisitionDateTime=f"{capture.taken_at:%Y%m%d%H%M%S}",
        AcquisitionContextSequence=[],
        AnatomicRegionSequence=[
            dataset(CodeValue=site.code, CodingSchemeDesignator="SCT", CodeMeaning=site.meaning)
        ],
        # A finger's or a palm's picture may show its prints.
        RecognizableVisualFeatures="YES" if site.meaning.endswith("hand") else "NO",
        LightSourcePolarization=None,
        EmitterColorTemperature=None,
        ContactMethod=None,
        OpticalMagnificationFactor=None,
        TrackingID=tracking_id(lesion.tracking_uid),
        TrackingUID=lesion.tracking_uid,
        ICCProfile=_srgb(),
        ColorSpace="SRGB",
    )
    stamp(image, "Content", capture.taken_at)
    stamp(image, "Series", capture.taken_at)
    if spacing:
        image.PixelSpacing = spacing
    if lesion.site == UNSPECIFIED:
        image.Laterality = ""
    else:
        image.ImageLaterality = site.side[:1].upper() or "U"
    if name != order.dicom_name and patient.name not in name:
        image.PatientComments = f"Name: {patient.name}"
    if order.procedure_id and order.step_id:
        image.RequestAttributesSequence = [
            dataset(
                RequestedProcedureID=fit(order.procedure_id, 16),
                ScheduledProcedureStepID=fit(order.step_id, 16),
            )
        ]
    _add_pixels(image, content)
    return image


def _person_name(patient: Patient, order: Order) -> str:
    """The worklist's name while it is still the patient's. Else the typed one.

    That is all family name, unless it is written in DICOM's parts, as Family^Given.
    """
    if order.dicom_name and text.key(order.patient.name) == text.key(patient.name):
        return order.dicom_name
    parts = fit(patient.name.replace("=", "\uff1d"), 63).split("^", 4)
    name = "^".join(part.replace("^", " ") for part in parts)
    # Without any delimiter, highdicom would quote the name in a warning.
    return name + "^" * (len(parts) == 1 and bool(name))


def _srgb() -> bytes:
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The profile's date of creation would make each copy of an object differ.
    return profile[:24] + bytes.fromhex("07d000010001000000000000") + profile[36:]


def _add_pixels(image: Dataset, content: bytes) -> None:
    _, pixels = pictures.original(content)
    jpeg = pictures.plain_jpeg(content, pixels)
    if max(pixels.shape) > 65535:
        raise ImageError("a DICOM image may be at most 65,535 pixels a side")
    image.file_meta = FileMetaDataset()
    image.set_pixel_data(pixels, "RGB", 8, generate_instance_uid=False)
    image.file_meta.TransferSyntaxUID = JPEGBaseline8Bit if jpeg else ExplicitVRLittleEndian
    if jpeg:
        image.PhotometricInterpretation = "YBR_FULL_422"
        image.PixelData = encapsulate([jpeg])
        image["PixelData"].is_undefined_length = True
    if content.startswith(b"\xff\xd8"):
        image.LossyImageCompression = "01"
        image.LossyImageCompressionMethod = "ISO_10918_1"
        image.LossyImageCompressionRatio = f"{pixels.size / len(jpeg or content):.2f}"
    elif content[128:132] == b"DICM":  # Once an image is marked as lossy, it must stay so.
        source = dcmread(io.BytesIO(content), stop_before_pixels=True)
        image.LossyImageCompression = "01" * (source.get("LossyImageCompression") == "01")
    else:  # Unknown: even a PNG may hold a frame that the camera compressed.
        image.LossyImageCompression = ""
