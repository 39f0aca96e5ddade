"""A capture's result as a structured report (TID 1500) that refers to its image."""

import highdicom.sr as sr
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from dermtriage.records.exchange.dicom_image import dataset, derive_uid, fit, stamp
from dermtriage.records.model import care, wording
from dermtriage.records.model.cases import Capture
from dermtriage.records.model.sites import SITES
from dermtriage.runtime import NOTICE

#: The scheme of the concepts that DICOM has no code for. docs/dicom.md lists them.
SCHEME, SCHEME_VERSION = "99DERMTRIAGE", "1"
_SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}


def report_dataset(capture: Capture, image: Dataset) -> Dataset:
    """A change to the capture or to its standing gives a new report, in the same series."""
    lesion = capture.assigned()
    site = SITES[lesion.site]
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(image.TrackingUID, image.TrackingID),
        algorithm_id=sr.AlgorithmIdentification("dermtriage", capture.assessment.model_id),
        finding_sites=[sr.FindingSite(Code(site.code, "SCT", site.meaning), _SIDES.get(site.side))],
        measurements=_measurements(capture),
        qualitative_evaluations=_evaluations(capture),
        source_images=[sr.SourceImageForMeasurementGroup.from_source_image(image)],
    )
    group[0].ContentSequence.extend(_texts(capture))
    device = sr.DeviceObserverIdentifyingAttributes(derive_uid("dermtriage"), name="dermtriage")
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        procedure_reported=Code("446078004", "SCT", "Dermoscopic photography"),
        imaging_measurements=[group],
        title=codes.DCM.ImagingMeasurementReport,
    )
    report = sr.ComprehensiveSR(
        evidence=[image],
        content=content[0],
        series_instance_uid=derive_uid("reports", image.SOPInstanceUID),
        series_number=image.SeriesNumber + 1,
        sop_instance_uid=derive_uid("report", image.SOPInstanceUID, capture.changed_at.isoformat()),
        instance_number=1,
        manufacturer=image.Manufacturer,
        software_versions=image.SoftwareVersions,
        series_description="Dermoscopy triage, for research use only",
        specific_character_set=image.SpecificCharacterSet,
        is_complete=True,
    )
    # It holds the time of writing, which would make each copy of a report differ.
    report.pop("ContributingEquipmentSequence", None)
    report.TimezoneOffsetFromUTC = image.TimezoneOffsetFromUTC
    report.CodingSchemeIdentificationSequence = [
        dataset(CodingSchemeDesignator=SCHEME, CodingSchemeVersion=SCHEME_VERSION)
    ]
    for prefix in ("Content", "InstanceCreation"):
        stamp(report, prefix, capture.changed_at.astimezone(capture.taken_at.tzinfo))
    return report


def _code(value: str, meaning: str) -> sr.CodedConcept:
    return sr.CodedConcept(fit(value), SCHEME, fit(meaning))


def _evaluations(capture: Capture) -> list[sr.QualitativeEvaluation]:
    assessment = capture.assessment
    status = _code(assessment.status, assessment.status.capitalize())
    standing = care.standing_of(capture)
    pairs = [
        (
            _code("standing", "Lesion's status"),
            _code(standing.status, standing.status.capitalize()),
        ),
        (
            _code("ground", "Ground of the lesion's status"),
            _code(standing.kind, standing.kind.capitalize()),
        ),
        (_code("status", "Model's status"), status),
    ]
    pairs += [
        (_code("reason", "Reason"), _code(name, wording.reason(name)))
        for name in assessment.reasons
    ]
    if capture.prediction:
        label = _code(assessment.label, capture.prediction)
        pairs.append((_code("prediction", "Model's prediction"), label))
    if capture.decision:
        decision = _code(capture.decision, capture.decision.capitalize())
        pairs.append((_code("decision", "Clinician's decision"), decision))
    return [sr.QualitativeEvaluation(name, value) for name, value in pairs]


def _measurements(capture: Capture) -> list[sr.Measurement]:
    if capture.prediction is None:
        return []
    values = [
        (_code(f"p_{label}", f"Probability: {capture.names[label]}"), probability)
        for label, probability in capture.probabilities.items()
    ]
    values += [
        (_code(name, meaning), getattr(capture.assessment, name))
        for name, meaning in {
            "malignancy": "Probability of malignancy",
            "entropy": "Entropy in nats",
            "normalized_entropy": "Normalised entropy",
            "entropy_threshold": "Threshold of normalised entropy",
            "mutual_information": "Mutual information in nats",
            "variation_ratio": "Variation ratio",
            "passes": "Monte Carlo passes",
        }.items()
    ]
    return [sr.Measurement(name, value, codes.UCUM.NoUnits) for name, value in values]


def _texts(capture: Capture) -> list[sr.TextContentItem]:
    texts = (
        (_code("headline", "Lesion's standing"), wording.headline(care.standing_of(capture))),
        (_code("site_detail", "Site detail"), capture.assigned().detail),
        (codes.DCM.Comment, capture.note),
        (codes.DCM.Pathology, wording.pathology(capture)),
        (_code("notice", "Notice"), NOTICE),
    )
    return [
        sr.TextContentItem(name, value.replace("\n", "\r\n"), sr.RelationshipTypeValues.CONTAINS)
        for name, value in texts
        if value
    ]
