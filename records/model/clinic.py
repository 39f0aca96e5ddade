"""What a clinic sets for itself. It is kept in the records, so a backup carries it."""

from dataclasses import dataclass, field, fields

from dermtriage.records.model import text
from dermtriage.runtime import InputError


@dataclass(frozen=True)
class Contact:
    """A letter's sender or recipient."""

    name: str = ""
    #: On as many lines as it needs, with a telephone number or an e-mail address.
    address: str = ""

    def __post_init__(self) -> None:
        vars(self).update(
            name=text.line("a contact's name", self.name, 100),
            address=text.paragraphs("an address", self.address, 400),
        )


@dataclass(frozen=True)
class Intervals:
    """In days. A change applies to what is recorded from then on."""

    #: Within which a referred patient should be seen.
    urgent: int = 14
    routine: int = 42
    #: Within which a biopsy that is planned here should have its diagnosis.
    histology: int = 28
    #: How far ahead the due list looks.
    soon: int = 14

    def __post_init__(self) -> None:
        for each in fields(self):
            if not 1 <= (days := getattr(self, each.name)) <= 3650:
                raise InputError(f"an interval is from 1 to 3650 days, not {days}")
        if self.urgent > self.routine:
            raise InputError("an urgent referral cannot have longer than a routine one")


@dataclass(frozen=True)
class Clinic:
    sender: Contact = field(default_factory=Contact)
    #: The address book. A letter goes to the first, unless another is named.
    recipients: tuple[Contact, ...] = ()
    intervals: Intervals = field(default_factory=Intervals)
    #: Where a backup is made each day, if anywhere, and how many are kept there.
    backup_folder: str = ""
    backups_kept: int = 7

    def __post_init__(self) -> None:
        vars(self).update(recipients=tuple(self.recipients), backup_folder=str(self.backup_folder))
        if self.backups_kept < 1:
            raise InputError(f"at least 1 backup must be kept, not {self.backups_kept}")
