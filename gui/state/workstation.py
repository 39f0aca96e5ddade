"""The parts that every screen shares, wired together."""

import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from dermtriage.gui.state.acquisition import Acquisition
from dermtriage.gui.state.backups import Backups
from dermtriage.gui.state.consultation import Consultation
from dermtriage.gui.state.engine import Engine, ModelOptions
from dermtriage.gui.state.intake import Intake
from dermtriage.gui.state.messages import Messages
from dermtriage.gui.state.pictures import Gallery
from dermtriage.gui.state.records_thread import RecordsThread
from dermtriage.gui.state.settings import SettingsFile
from dermtriage.gui.state.sources import Source
from dermtriage.gui.state.users import Access
from dermtriage.gui.state.workers import Dispatcher, Reply, Worker
from dermtriage.records import Filer
from dermtriage.records.model.cases import now


class Workstation:
    """One thread owns it, calls `tick` a few times a second, and runs the dispatcher when woken.

    It then calls the functions in `on_change`, and in `on_tick` (for every frame too).
    """

    def __init__(
        self,
        folder: Path,
        options: ModelOptions,
        dispatcher: Dispatcher,
        clock: Callable[[], datetime] = now,
    ) -> None:
        self.folder, self.options, self.dispatcher, self.clock = folder, options, dispatcher, clock
        self.on_change: list[Callable[[], None]] = []
        self.on_tick: list[Callable[[], None]] = []
        names = ("chores", "imaging", "reports", "backup", "network")
        self.workers = [Worker(name, dispatcher) for name in names]
        chores, self.imaging, self.reports, backup, self.network = self.workers
        self.messages = messages = Messages(self.changed)
        #: For a deed that has nobody else to tell.
        self.quietly = Reply(id, messages.fail)
        self.settings = SettingsFile(folder, chores, self.changed, messages.fail)
        self.access = Access(folder, chores, self._follow_access)
        self.engine = Engine(options, dispatcher, self.changed)
        self.records = records = RecordsThread(folder, clock, dispatcher, self.changed)
        self.filer = filer = Filer(clock)
        self.gallery = Gallery(records, self.imaging, self.changed)
        self.consultation = Consultation(records, filer, clock, self.changed, messages.fail)
        self.intake = Intake(
            self.engine, records, filer, self.consultation, self.gallery, self.imaging, messages
        )
        self.acquisition = Acquisition(self.intake, dispatcher, chores, self.tick)
        self.backups = Backups(self.intake, backup)
        self._day, self._live = clock().date(), False

    @property
    def settled(self) -> bool:
        """Whether every picture that was asked for has been assessed, and offered to the disk."""
        return not (self.acquisition.busy or self.intake.backlog or self.records.busy)

    def start(self, source: Source | None = None) -> None:
        self.engine.load()
        self.acquisition.connect(source or self.settings.current.source)
        self.acquisition.find_cameras()
        self.records.reread()
        self.records.then(self._pass_on_notice)

    def use(self, source: Source) -> None:
        self.settings.change(source=source)
        self.acquisition.connect(source)

    def changed(self) -> None:
        for listener in list(self.on_change):
            listener()

    def tick(self) -> None:
        self.acquisition.tick(self.settings.current.automatic)
        self.access.tick(time.monotonic())
        self.backups.tick(time.monotonic())
        if (today := self.clock().date()) != self._day:
            self._day = today
            self.consultation.begin()  # Yesterday's last patient has gone home.
            self.records.reread()
        if self._live != (live := self.acquisition.frame is not None):
            self._live = live
            self.changed()
        for listener in self.on_tick:
            listener()

    def finish(self) -> None:
        """Try once more to save everything, so that `intake.unsaved` is what closing would lose."""
        while any(not shot.name for shot in self.intake.backlog):
            self.dispatcher.deliver(wait=True)
        self.consultation.save_checklist()
        self.intake.retry()
        self.records.finish()

    def close(self) -> None:
        """Frames that wait are assessed and saved, since they exist nowhere else. Files are not."""
        self.intake.closing = True
        self.acquisition.disconnect()
        self.engine.close()
        self.consultation.save_checklist()
        self.records.finish()
        for worker in self.workers:
            worker.close()
        self.records.close()
        self.acquisition.join()

    def _pass_on_notice(self) -> None:
        if notice := self.records.summary.notice:
            self.messages.warn(notice)

    def _follow_access(self) -> None:
        """While it is locked, no patient is chosen: a watched folder's files go to the inbox."""
        self.consultation.save_checklist()
        self.records.user = self.filer.user = self.access.user
        self.filer.choose(None if self.access.locked else self.consultation.subject.destination)
        self.changed()
