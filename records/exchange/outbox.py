"""The queue of captures for the PACS. It lives in the records, so it outlasts a restart.

A capture is sent as it stands when its turn comes, and leaves the queue only once the PACS has
confirmed it. Sending it twice gives the same UIDs, and so no duplicate.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from pynetdicom.association import Association

from dermtriage.records.errors import PacsError
from dermtriage.records.exchange import pacs
from dermtriage.records.exchange.dicom import datasets
from dermtriage.records.model.cases import Capture
from dermtriage.records.storage import rows
from dermtriage.records.storage.store import Records
from dermtriage.runtime import DermtriageError


@dataclass(frozen=True)
class Unsent:
    capture: Capture
    queued_at: datetime
    #: How often sending it has failed, and why it did the last time.
    attempts: int
    error: str


class Outbox:
    """The records' queue. Threads may share one."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._database = records.database
        self._link: Association | None = None
        self._thread: threading.Thread | None = None
        self._sending = threading.Lock()
        self._wake, self._closed = threading.Event(), threading.Event()

    def add(self, capture_id: int) -> Capture:
        """Queue an assigned capture. A PACS must be set up."""
        if pacs.load_settings(self._records).archive is None:
            raise PacsError("no PACS is set up")
        with self._database.write() as db:
            rows.capture(db, capture_id).assigned()
            db.execute(
                """INSERT INTO outbox (capture, queued_at) VALUES (?, ?) ON CONFLICT (capture)
                DO UPDATE SET queued_at = excluded.queued_at, attempts = 0, error = ''""",
                [capture_id, self._records.now().isoformat()],
            )
            capture = rows.capture(db, capture_id)
        self.wake()
        return capture

    def cancel(self, capture_id: int) -> Capture:
        """Take a capture off the queue."""
        with self._database.write() as db:
            update = "UPDATE outbox SET queued_at = NULL WHERE capture = ?"
            db.execute(update, [rows.capture(db, capture_id).id])
            return rows.capture(db, capture_id)

    def unsent(self) -> list[Unsent]:
        query = """SELECT capture, queued_at, attempts, error FROM outbox
            WHERE queued_at IS NOT NULL ORDER BY capture"""
        with self._database.read() as db:
            return [
                Unsent(rows.capture(db, capture), datetime.fromisoformat(queued_at), *failures)
                for capture, queued_at, *failures in db.execute(query).fetchall()
            ]

    def outdated(self) -> list[int]:
        """The ids of the captures that have changed since they were sent, and are not queued."""
        query = """SELECT capture FROM outbox JOIN contents USING (capture)
            WHERE queued_at IS NULL AND sent_version != changed_at ORDER BY capture"""
        with self._database.read() as db:
            return [capture for (capture,) in db.execute(query)]

    def send(self) -> int:
        """Try each unsent capture once. Returns how many went; `unsent` says why others did not."""
        with self._sending:
            settings = pacs.load_settings(self._records)
            waiting = [each.capture.id for each in self.unsent()]
            if not waiting or (peer := settings.archive) is None:
                return 0
            sent = 0
            try:
                with pacs.associate(peer, settings.title, connected=self._connected) as link:
                    while waiting and not self._closed.is_set():
                        sent += self._send(link, peer, waiting.pop(0))
                        if not link.is_established:
                            raise PacsError(f"{peer} broke off the connection")
            except PacsError as error:
                self._fail(waiting, error)
            return sent

    def start(self, changed: Callable[[], object] = lambda: None, interval: float = 60) -> None:
        """Send in the background until `close`: now, after each `add`, and every `interval` s.

        `changed` is called, on that thread, after each round.
        """

        def work() -> None:
            while not self._closed.is_set():
                self._wake.clear()
                # If the records cannot be written just now, the queue stays as it was.
                with suppress(DermtriageError):
                    self.send()
                if not self._closed.is_set():
                    changed()
                    self._wake.wait(interval)

        if self._thread is None:
            self._thread = threading.Thread(target=work, name="dermtriage-outbox", daemon=True)
            self._thread.start()

    def wake(self) -> None:
        """Have the background thread try again now."""
        self._wake.set()

    def close(self) -> None:
        """Stop the background thread, breaking off what it is sending. That stays queued."""
        self._closed.set()
        self.wake()
        if self._link is not None:
            pacs.break_off(self._link)
        if self._thread is not None:
            self._thread.join()

    def _connected(self, link: Association) -> None:
        self._link = link
        if self._closed.is_set():
            pacs.break_off(link)

    def _send(self, link: Association, peer: pacs.Peer, capture_id: int) -> bool:
        try:
            capture = self._records.capture(capture_id)
            if capture.delivery != "queued":
                return False
            for instance in datasets(capture, self._records.image(capture)):
                pacs.store(link, peer, instance)
        except RuntimeError:
            self._fail([capture_id], PacsError(f"{peer} broke off the connection"))
            return False
        except DermtriageError as error:  # One capture's trouble must not hold up the rest.
            self._fail([capture_id], error)
            return False
        with self._database.write() as db:
            # A capture that changed on the way stays queued.
            db.execute(
                """UPDATE outbox SET sent_version = :version, error = '', queued_at = CASE
                WHEN :version != (SELECT changed_at FROM contents WHERE capture = :id)
                THEN queued_at END WHERE capture = :id""",
                {"id": capture_id, "version": capture.changed_at.isoformat()},
            )
        return True

    def _fail(self, capture_ids: list[int], error: Exception) -> None:
        update = "UPDATE outbox SET attempts = attempts + 1, error = ? WHERE capture = ?"
        with self._database.write() as db:
            db.executemany(update, [(str(error), each) for each in capture_ids])
