"""The PACS and the modality worklist: their settings, and the DICOM calls to them.

Nothing here opens a connection to a peer that the user has not named.
"""

import logging
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, cast

import pydicom.config
from pydicom.dataset import Dataset
from pydicom.uid import (
    UID,
    ComprehensiveSRStorage,
    DermoscopicPhotographyImageStorage,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    JPEGBaseline8Bit,
)
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from dermtriage.records.errors import PacsError
from dermtriage.records.exchange.dicom_image import dataset
from dermtriage.records.model.cases import Order, Patient, Sex
from dermtriage.records.storage.store import Records
from dermtriage.runtime import InputError

#: Seconds to wait for a connection, and then for each answer.
CONNECT_TIMEOUT, ANSWER_TIMEOUT = 5, 30
#: In bytes a second. The wait for an image's answer includes the time to send it.
SLOWEST_LINK = 100_000
VERIFICATION, WORKLIST = UID("1.2.840.10008.1.1"), UID("1.2.840.10008.5.1.4.31")
#: C-STORE's status for an instance that the PACS holds already.
DUPLICATE = 0x0111
_STORED = (DermoscopicPhotographyImageStorage, ComprehensiveSRStorage)
#: Unlike the standard, this allows a leading zero in a component, as real servers do.
_UID = re.compile(r"(?=.{1,64}$)[0-9]+(\.[0-9]+)+")

# pynetdicom logs what it sends and receives, which is patient data.
logging.getLogger("pynetdicom").propagate = False


def _title(title: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title.strip()):
        raise InputError(
            f"an AE title has 1 to 16 ASCII characters and no backslash, not {title!r}"
        )
    return title.strip()


@dataclass(frozen=True)
class Peer:
    host: str
    port: int
    #: Its application entity title.
    title: str

    def __post_init__(self) -> None:
        vars(self).update(host=self.host.strip(), title=_title(self.title))
        if not re.fullmatch(r"[\w.-]{1,253}|[\da-fA-F]*(:[\da-fA-F.]*){2,7}", self.host):
            raise InputError(f"{self.host!r} is not a host name or address; give the port apart")
        if not 0 < self.port < 65536:
            raise InputError(f"a port is a number from 1 to 65535, not {self.port}")

    def __str__(self) -> str:
        return f"{self.title} at {self.host}:{self.port}"


@dataclass(frozen=True)
class PacsSettings:
    #: Where captures are sent. With None, nothing is.
    archive: Peer | None = None
    worklist: Peer | None = None
    #: This workstation's application entity title.
    title: str = "DERMTRIAGE"
    #: The worklist's entries for this modality are listed. With none, all are.
    modality: str = "DMS"

    def __post_init__(self) -> None:
        vars(self).update(title=_title(self.title), modality=self.modality.strip().upper())
        if not re.fullmatch("[A-Z0-9_ ]{0,16}", self.modality):
            raise InputError(f"{self.modality!r} is not a modality, such as DMS or XC")


def load_settings(records: Records) -> PacsSettings:
    return records.setting("pacs", PacsSettings, PacsSettings())


def save_settings(records: Records, settings: PacsSettings) -> None:
    records.set_setting("pacs", settings)


def check_connection(settings: PacsSettings) -> None:
    """Send each peer a C-ECHO, and ask whether it offers what is needed. Raises if not."""
    if not (settings.archive or settings.worklist):
        raise PacsError("no PACS or worklist is set up")
    for peer, needed in ((settings.archive, _STORED), (settings.worklist, [WORKLIST])):
        if peer:
            with associate(peer, settings.title, [VERIFICATION, *needed]) as link:
                _check(peer, link.send_c_echo())


@contextmanager
def associate(
    peer: Peer,
    title: str,
    needed: Sequence[UID] = _STORED,
    connected: Callable[[Association], object] = lambda link: None,
) -> Iterator[Association]:
    """An association in which the peer has accepted every SOP class that is `needed`.

    `connected` gets it before the peer has answered, so that the wait can be broken off.
    """
    entity = AE(title)
    entity.connection_timeout = CONNECT_TIMEOUT
    entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = ANSWER_TIMEOUT
    for sop_class in needed:
        entity.add_requested_context(sop_class, [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
    if DermoscopicPhotographyImageStorage in needed:
        entity.add_requested_context(DermoscopicPhotographyImageStorage, JPEGBaseline8Bit)
    handlers: list[Any] = [
        (evt.EVT_ABORTED, _give_up),
        (evt.EVT_CONN_OPEN, lambda event: connected(event.assoc)),
    ]
    try:
        link = entity.associate(peer.host, peer.port, ae_title=peer.title, evt_handlers=handlers)
    except (OSError, UnicodeError) as error:
        raise PacsError(f"{peer}: the host cannot be found") from error
    try:
        if link.is_rejected:
            raise PacsError(f"{peer} refused the connection; check its AE title and {title}")
        if not link.accepted_contexts and not link.rejected_contexts:
            raise PacsError(f"{peer} does not answer; check its address, and that it is running")
        offered = {context.abstract_syntax for context in link.accepted_contexts}
        if refused := [sop_class.name for sop_class in needed if sop_class not in offered]:
            raise PacsError(f"{peer} does not offer {' or '.join(refused)}")
        yield link
    except RuntimeError as error:  # pynetdicom's word for an association that has ended.
        raise PacsError(f"{peer} broke off the connection") from error
    finally:
        link.release()


def break_off(link: Association) -> None:
    """End an association at once, from any thread, even if the peer has stopped reading."""
    if connection := link.dul.socket and link.dul.socket.socket:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


def store(link: Association, peer: Peer, instance: Dataset) -> None:
    """C-STORE. A JPEG is decompressed for a PACS that takes none."""
    syntaxes = {context.transfer_syntax[0] for context in link.accepted_contexts}
    if instance.file_meta.TransferSyntaxUID.is_compressed and JPEGBaseline8Bit not in syntaxes:
        instance.decompress(generate_instance_uid=False, decoding_plugin="pillow")
    link.dimse_timeout = ANSWER_TIMEOUT + len(instance.get("PixelData", b"")) / SLOWEST_LINK
    try:
        answer = link.send_c_store(instance)
    except ValueError as error:
        raise PacsError(f"{peer} takes no uncompressed images") from error
    if answer.get("Status") != DUPLICATE:  # The same UID is always the same object.
        _check(peer, answer)


def worklist(settings: PacsSettings, day: date | None = None) -> list[Order]:
    """The day's entries, by default today's, by time. One with no usable patient id is left out."""
    if (peer := settings.worklist) is None:
        raise PacsError("no worklist is set up")
    step = dataset(
        Modality=settings.modality,
        ScheduledProcedureStepStartDate=f"{day or date.today():%Y%m%d}",
        ScheduledProcedureStepStartTime="",
        ScheduledProcedureStepID="",
    )
    wanted = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber")
    study = ("StudyInstanceUID", "RequestedProcedureID", "RequestedProcedureDescription")
    query = dataset(SpecificCharacterSet="ISO_IR 192", ScheduledProcedureStepSequence=[step])
    query.update(dataset(**dict.fromkeys(wanted + study, "")))
    orders = []
    # pydicom's warning about a malformed value would put that value in the log.
    with (
        associate(peer, settings.title, [WORKLIST]) as link,
        pydicom.config.disable_value_validation(),
    ):
        for answer, entry in list(link.send_c_find(query, WORKLIST)):
            _check(peer, answer)
            if entry is not None:
                with suppress(InputError):
                    orders.append(_order(entry))
    return sorted(orders, key=lambda order: (order.time, order.patient.id))


def _give_up(event: evt.Event) -> None:
    """A request made just as the connection drops would otherwise wait out its timeout."""
    event.assoc.dimse.msg_queue.put((None, None))


def _check(peer: Peer, answer: Dataset) -> None:
    if "Status" not in answer:
        raise PacsError(f"{peer} broke off the connection")
    if code_to_category(answer.Status) not in ("Success", "Warning", "Pending"):
        raise PacsError(f"{peer} refused, with the status 0x{answer.Status:04X}")


def _order(entry: Dataset) -> Order:
    def value(keyword: str, within: Dataset = entry) -> str:
        found = str(within.get(keyword) or "")
        # Servers answer in the query's UTF-8 without saying so, which pydicom reads as Latin-1.
        if entry.get("SpecificCharacterSet") in (None, "", "ISO_IR 6", "ISO_IR 100"):
            with suppress(UnicodeError):
                found = found.encode("latin-1").decode()
        return found.strip()

    step = (entry.get("ScheduledProcedureStepSequence") or [Dataset()])[0]
    # A name has up to three spellings, each as family^given^middle^prefix^suffix.
    spellings = [
        " ".join(each.replace("^", " ").split()) for each in value("PatientName").split("=")
    ]
    name = " / ".join(filter(None, spellings))[:64]
    born, digits = None, value("PatientBirthDate")
    with suppress(ValueError):
        born = date(int(digits[:4]), int(digits[4:6]), int(digits[6:]))
    sex = cast(Sex, value("PatientSex") if value("PatientSex") in ("F", "M", "O") else "")
    time = value("ScheduledProcedureStepStartTime", step).replace(":", "")
    study_uid = value("StudyInstanceUID")
    return Order(
        Patient(value("PatientID"), name, born, sex),
        dicom_name=value("PatientName"),
        accession=value("AccessionNumber"),
        study_uid=study_uid if _UID.fullmatch(study_uid) else "",
        procedure_id=value("RequestedProcedureID"),
        step_id=value("ScheduledProcedureStepID", step),
        description=value("RequestedProcedureDescription"),
        time=time and f"{time[:2]}:{time[2:4] or '00'}",
    )
