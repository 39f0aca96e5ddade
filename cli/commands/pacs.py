"""`dermtriage pacs`."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dermtriage.cli.commands.records import add_action, open_records, print_table
from dermtriage.cli.options import Commands
from dermtriage.runtime import InputError

if TYPE_CHECKING:
    from dermtriage.records import Records


def register(commands: Commands) -> None:
    parser = commands.add_parser("pacs", help="send captures to a PACS, and read its worklist")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    action = add_action(actions, "setup", _setup, "name the PACS and the worklist")
    for option in ("--archive", "--worklist"):
        action.add_argument(option, nargs=3, metavar=("HOST", "PORT", "AE_TITLE"))
    action.add_argument("--title", metavar="AE_TITLE", help="this workstation's: DERMTRIAGE")
    action.add_argument("--modality", help="of the worklist's entries: DMS, or '' for all")

    add_action(actions, "off", _off, "forget the PACS and the worklist")
    add_action(actions, "test", _test, "test the connection")
    add_action(actions, "status", _status, "show the settings, and what is unsent")
    add_action(actions, "worklist", _worklist, "list today's patients")

    action = add_action(actions, "send", _send, "queue these captures, and send the whole queue")
    action.add_argument("captures", nargs="*", type=int, metavar="CAPTURE")

    action = add_action(actions, "cancel", _cancel, "take captures off the queue")
    action.add_argument("captures", nargs="+", type=int, metavar="CAPTURE")


def _setup(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange import pacs

    names = ("archive", "worklist", "title", "modality")
    changes: dict[str, Any] = {n: v for n in names if (v := getattr(arguments, n)) is not None}
    for name in changes.keys() & {"archive", "worklist"}:
        host, port, title = changes[name]
        if not port.strip().isdecimal():
            raise InputError(f"a port is a number from 1 to 65535, not {port!r}")
        changes[name] = pacs.Peer(host, int(port), title)
    with open_records(arguments, create=True) as records:
        pacs.save_settings(records, replace(pacs.load_settings(records), **changes))
        _print_settings(records)


def _off(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange import pacs

    with open_records(arguments) as records:
        pacs.save_settings(records, pacs.PacsSettings())
        _print_settings(records)


def _test(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange import pacs

    with open_records(arguments) as records:
        pacs.check_connection(pacs.load_settings(records))
    print("The connection works.")


def _status(arguments: argparse.Namespace) -> None:
    with open_records(arguments) as records:
        _print_settings(records)
        _print_unsent(records)


def _worklist(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange import pacs

    with open_records(arguments) as records:
        orders = pacs.worklist(pacs.load_settings(records))
    rows: list[tuple[str, ...]] = [
        (o.time, o.patient.id, o.patient.name, str(o.patient.born or ""), o.accession)
        for o in orders
    ]
    print_table(("time", "patient_id", "name", "born", "accession"), rows)


def _send(arguments: argparse.Namespace) -> int:
    from dermtriage.records import PacsError
    from dermtriage.records.exchange import pacs
    from dermtriage.records.exchange.outbox import Outbox

    with open_records(arguments) as records:
        if pacs.load_settings(records).archive is None:
            raise PacsError("no PACS is set up; see: dermtriage pacs setup --help")
        outbox = Outbox(records)
        for capture_id in arguments.captures:
            outbox.add(capture_id)
        print(f"Sent: {outbox.send()}")
        return int(_print_unsent(records) > 0)


def _cancel(arguments: argparse.Namespace) -> None:
    from dermtriage.records.exchange.outbox import Outbox

    with open_records(arguments) as records:
        for capture_id in arguments.captures:
            Outbox(records).cancel(capture_id)
        _print_unsent(records)


def _print_settings(records: "Records") -> None:
    from dermtriage.records.exchange.pacs import load_settings

    settings = load_settings(records)
    print(f"PACS: {settings.archive or 'none'}")
    print(f"Worklist: {settings.worklist or 'none'}; modality {settings.modality or 'any'}")
    print(f"This workstation: {settings.title}")


def _print_unsent(records: "Records") -> int:
    from dermtriage.records.exchange.outbox import Outbox

    outbox = Outbox(records)
    rows: list[tuple[str, ...]] = [
        (str(each.capture.id), f"{each.queued_at:%Y-%m-%d %H:%M}", str(each.attempts), each.error)
        for each in outbox.unsent()
    ]
    print(f"Unsent: {len(rows)}")
    if rows:
        print_table(("capture", "queued", "attempts", "error"), rows)
    if outdated := outbox.outdated():
        print("Changed since they were sent, and not queued:", *outdated)
    return len(rows)
