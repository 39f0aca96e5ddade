import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path, PureWindowsPath

import pytest

from dermtriage.records import Patient, Records, RecordsError, migrations, pacs
from dermtriage.records.dicom import datasets
from dermtriage.records.outbox import Outbox
from dermtriage.records.storage.database import uri
from tests.records.clinic import add_capture, picture, stored_bytes


def connect(folder):
    return closing(sqlite3.connect(folder / "records" / "records.sqlite"))


def schema(folder):
    with connect(folder) as db:
        return set(db.execute("SELECT name, sql FROM sqlite_master"))


@pytest.fixture
def version1(tmp_path):
    (tmp_path / "old" / "records").mkdir(parents=True)
    with connect(tmp_path / "old") as db:
        db.executescript(Path(__file__).with_name("version1.sql").read_text("utf-8"))
    return tmp_path / "old"


def test_records_of_schema_1_open_whole(version1, records):
    with Records(version1) as old:
        unassigned, referred, confirmed = old.search()
        assert referred.patient == Patient("P-1", "O'Brien 山田", date(1961, 4, 2), "F")
        assert (referred.lesion.place, referred.note) == ("Left arm, elbow", "=Grew\nItches")
        assert (referred.decision, referred.prediction) == ("refer", "Melanoma")
        assert (referred.order.accession, referred.assessment.samples.shape) == ("A7", (10, 7))
        assert confirmed.diagnosis == "Melanocytic naevus"
        assert (unassigned.status, unassigned.lesion) == ("retake", None)
        assert [each.id for each in old.search("山田 itches", open_referrals=True)] == [2]
        assert [change.field for change in old.history(2)] == ["decision", "note"]
        assert [each.capture.id for each in Outbox(old).unsent()] == [2]
        assert pacs.load_settings(old).archive.title == "ARCHIVE"
        # With other UIDs, an upgrade would put duplicates in the PACS.
        assert [each.SOPInstanceUID for each in datasets(confirmed, picture())] == [
            "2.25.85659282555624425291659843146435212459",
            "2.25.269946495167602378835688345292944757367",
        ]
        assert add_capture(old, referred.lesion).id == 4
    assert schema(version1) == schema(records.folder)


def test_a_migration_happens_once_and_wholly_or_not_at_all(version1, monkeypatch):
    step, steps = "ALTER TABLE patients ADD COLUMN phone TEXT;\n", migrations.STEPS
    before = schema(version1)
    monkeypatch.setattr(migrations, "STEPS", (*steps, f"{step}DROP TABLE absent;\n"))
    with pytest.raises(RecordsError, match="absent"):
        Records(version1)
    assert schema(version1) == before
    monkeypatch.setattr(migrations, "STEPS", (*steps, step))
    for _ in range(2):
        with Records(version1) as records:
            assert len(records.search()) == 3
    assert "phone" in dict(schema(version1))["patients"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: b"text " * 1000, "damaged; restore a backup"),
        (lambda content: content[: len(content) // 2], "damaged; restore a backup"),
        (lambda content: b"", "lost their database"),
        (lambda content: content.replace(b"DERM", b"ELSE", 1), "not a dermtriage database"),
    ],
)
def test_a_database_that_cannot_be_used_is_left_as_it_is(records, spoil, cause):
    add_capture(records)
    records.close()
    path = records.folder / "records" / "records.sqlite"
    path.write_bytes(spoil(path.read_bytes()))
    before = stored_bytes(records.folder)
    with pytest.raises(RecordsError, match=cause):
        Records(records.folder)
    assert stored_bytes(records.folder) == before


def test_a_folder_on_a_unc_path_has_a_uri_with_no_host():
    found = uri(PureWindowsPath(r"\\server\share\a b.sqlite"))
    assert found == "file:////server/share/a%20b.sqlite?mode=rw"
    assert uri(PureWindowsPath(r"C:\a.sqlite")) == "file:///C:/a.sqlite?mode=rw"


def test_a_commit_is_durable_on_macos(records):
    with records.database.write() as db:
        assert db.execute("PRAGMA fullfsync").fetchone()[0] == 1
