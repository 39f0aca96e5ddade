"""The one way in for a picture. Whose it is gets decided once, when it is acquired."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from dermtriage.records.model.cases import Capture, Doubt, Held, Lesion, Order, Patient, Pin, now
from dermtriage.records.model.sites import UNSPECIFIED
from dermtriage.records.storage import rows
from dermtriage.records.storage.origin import Origin, read_origin
from dermtriage.records.storage.store import Records
from dermtriage.runtime import Assessment
from dermtriage.runtime.metadata import Metadata
from dermtriage.runtime.types import ImageSource

#: A file that arrives this soon after its own time shows that its clock is right.
PROMPT = timedelta(seconds=15)
#: EXIF counts whole seconds, and file systems round.
ROUNDING = timedelta(seconds=2)
#: After so long with no choice and no picture, the chosen patient may have left.
IDLE = timedelta(minutes=30)


@dataclass(eq=False)
class Destination:
    """Where pictures go. With no `lesion_id`, the first that is filed adds the lesion."""

    patient: Patient
    lesion_id: int | None = None
    order: Order | None = None
    site: str = UNSPECIFIED
    detail: str = ""
    pin: Pin | None = None


@dataclass(frozen=True)
class Ticket:
    """It travels with a picture, from when it is acquired until it is filed."""

    #: None for the inbox, and then `held` says why.
    destination: Destination | None
    taken_at: datetime
    source: str = ""
    by: str = ""
    held: Held | None = None
    #: Whether it dates from an earlier day, which the user should be told.
    backdated: bool = False
    watched: bool = False


class Filer:
    """Threads may share one. Only `file` touches the disk."""

    def __init__(self, clock: Callable[[], datetime] = now) -> None:
        #: Who takes the pictures.
        self.user = ""
        self._clock, self._lock = clock, threading.Lock()
        #: Each time that a destination was chosen, or given a picture.
        self._choices: deque[tuple[datetime, Destination | None]] = deque(maxlen=2000)
        #: The clocks that have been shown to be right: a source's camera, or its file system.
        self._trusted: set[tuple[str, bool]] = set()

    def choose(self, destination: Destination | None) -> None:
        """Call whenever the patient or the lesion changes, and with None when there is none."""
        with self._lock:
            self._choices.append((self._now(), destination))

    def acquire(self, content: bytes | None = None, source: str = "") -> Ticket:
        """For what the user captures or opens just now. `content` is the file, if it is one."""
        with self._lock:
            moment = self._now()
            ticket = self._ticket(self._chosen(moment)[1], moment, source, None)
        return self.read(ticket, content) if content else ticket

    def read(self, ticket: Ticket, content: bytes) -> Ticket:
        """Complete a ticket from `acquire`, once its file has been read."""
        origin = read_origin(content)
        taken_at = min(origin.taken_at or ticket.taken_at, ticket.taken_at)
        return _checked(replace(ticket, taken_at=taken_at), origin, ticket.taken_at)

    def arrive(
        self,
        content: bytes,
        modified: datetime,
        source: str = "",
        *,
        touched: bool = False,
        outage: bool = False,
    ) -> Ticket:
        """For a file in a watched folder: it goes to whoever was chosen when it was taken.

        `touched` says that it had been seen before, and `outage` that the folder had been away.
        """
        origin = read_origin(content)
        taken_at = origin.taken_at or modified.astimezone()
        clock = (source, origin.taken_at is not None)
        with self._lock:
            moment = self._now()
            since, then = self._chosen(taken_at)
            if then is None:
                since, then = self._chosen(taken_at + ROUNDING)
            prompt = abs(moment - taken_at) <= PROMPT
            if prompt and not touched:
                self._trusted.add(clock)
            # A clock that is not trusted may be slow: the picture may be of any time since.
            start, end = taken_at - PROMPT, taken_at + PROMPT if clock in self._trusted else moment
            near = [self._chosen(start)[1], *(d for at, d in self._choices if start < at <= end)]
            lesions = not prompt and clock not in self._trusted
            rivals = any(_rivals(then, each, lesions) for each in near)
            doubts: dict[Doubt, bool] = {
                "touched": touched,
                "outage": outage,
                "clock": taken_at > moment + PROMPT,
                "no_patient": then is None,
                "idle": taken_at - since > IDLE,
                "late": rivals,
            }
            doubt = next((name for name, holds in doubts.items() if holds), None)
            if origin.patient_id and then and origin.may_be_of(then.patient) and not touched:
                doubt = None  # The file says whose it is.
            ticket = self._ticket(then, min(taken_at, moment), source, doubt)
        return _checked(replace(ticket, watched=True), origin, moment)

    def file(
        self,
        records: Records,
        ticket: Ticket,
        image: ImageSource,
        assessment: Assessment,
        metadata: Metadata,
    ) -> Capture:
        """Save a picture where its ticket says. If that place has gone, it goes to the inbox.

        Call it from one thread, in the order in which the pictures were acquired.
        """
        to, held = ticket.destination, ticket.held
        if to and ticket.watched and isinstance(image, bytes) and records.holds(image):
            held, to = Held("touched", to.patient.id), None
        lesion = _lesion(records, to) if to else None
        order = to.order if to else None
        if not (lesion and order and lesion.patient.has_id(order.patient.id)) or ticket.backdated:
            order = None
        capture = records.add_capture(
            image,
            assessment,
            metadata,
            lesion.id or lesion if lesion else None,
            order=order,
            taken_at=ticket.taken_at,
            source=ticket.source,
            held=held or Held("no_patient"),
            by=ticket.by or None,
        )
        if to and capture.lesion:
            to.lesion_id = capture.lesion.id
        return capture

    def _now(self) -> datetime:
        moment = self._clock()
        return moment if moment.tzinfo else moment.astimezone()

    def _chosen(self, moment: datetime) -> tuple[datetime, Destination | None]:
        return next((each for each in reversed(self._choices) if each[0] <= moment), (moment, None))

    def _ticket(
        self, to: Destination | None, taken_at: datetime, source: str, doubt: Doubt | None
    ) -> Ticket:
        if doubt or to is None:
            held = Held(doubt or "no_patient", to.patient.id if to else "")
            return Ticket(None, taken_at, source, self.user, held)
        if to is self._chosen(moment := self._now())[1]:
            self._choices.append((moment, to))
        return Ticket(to, taken_at, source, self.user)


def _checked(ticket: Ticket, origin: Origin, acquired: datetime) -> Ticket:
    """With what the file says of itself."""
    to, held = ticket.destination, ticket.held
    if to and not origin.may_be_of(to.patient):
        to, held = None, Held("other_patient")
    if held and origin.patient_id:
        held = Held(held.doubt, origin.patient_id, named=True)
    backdated = ticket.taken_at.astimezone(acquired.tzinfo).date() < acquired.date()
    return replace(ticket, destination=to, held=held, backdated=backdated)


def _rivals(one: Destination | None, other: Destination | None, lesions: bool) -> bool:
    """Whether a picture could be of either: two patients, or if asked, two lesions."""
    if one is None or other is None or one is other:
        return False
    same_lesion = one.lesion_id is not None and one.lesion_id == other.lesion_id
    return one.patient.uid != other.patient.uid or (lesions and not same_lesion)


def _lesion(records: Records, to: Destination) -> Lesion | None:
    """One that is still to be added has the id 0. The patient's id may have been corrected."""
    with records.database.read() as db:
        if known := rows.lesions(db, "lesion = ?", to.lesion_id):
            return known[0]
        query = "SELECT * FROM patients WHERE patient_uid = ?"
        row = db.execute(query, [to.patient.uid]).fetchone()
    if row is None or to.lesion_id is not None:
        return None
    return Lesion(0, rows.to_patient(row), to.site, to.detail, pin=to.pin)
