import os
import zipfile

import pytest

from dermtriage.records import (
    Clinic,
    Patient,
    Records,
    RecordsError,
    back_up,
    back_up_daily,
    check,
    last_backup,
    restore,
)
from dermtriage.records.storage.backup import Backup
from dermtriage.records.storage.check import Checked
from dermtriage.runtime import InputError
from tests.records.clinic import (
    MALIGNANT,
    TEXTS,
    add_capture,
    add_lesion,
    picture,
    stored_bytes,
    travel,
)


@pytest.fixture
def backup(records, tmp_path):
    records.set_note(add_capture(records, add_lesion(records, TEXTS[0])).id, TEXTS[4])
    path = tmp_path / "copies" / "sauvegarde é.zip"
    assert back_up(records, path) == 1
    return path


def rewrite(path, name, change):
    """Change one member of an archive, or where `change` gives None, drop it."""
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in members.items():
            if content := change(content) if each.endswith(name) else content:
                archive.writestr(each, content)


def test_a_backup_restores_on_another_machine(records, backup, tmp_path):
    assert restore(backup, tmp_path / "new") is None
    with Records(tmp_path / "new") as restored:
        (capture,) = restored.search()
        assert (capture.lesion, capture.note) == (records.lesion(1), TEXTS[4])
        assert restored.history(1) == records.history(1)
        assert restored.image(capture) == picture()
        assert restored.thumbnail(capture) == records.thumbnail(capture)
    if os.name == "posix":
        assert not any(p.stat().st_mode & 0o077 for p in [backup, *restored.folder.rglob("*")])


def test_a_restore_sets_the_present_records_aside(records, backup):
    add_capture(records)
    records.close()
    before = stored_bytes(records.folder / "records")
    assert stored_bytes(restore(backup, records.folder)) == before
    with Records(records.folder) as restored:
        assert len(restored.search()) == 1


def test_a_restore_replaces_a_damaged_database(records, backup):
    records.close()
    (records.folder / "records" / "records.sqlite").write_bytes(b"spoilt" * 100)
    restore(backup, records.folder)
    with Records(records.folder) as restored:
        assert restored.image(restored.capture(1)) == picture()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-99]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"JFIF", b"JFIX")), "damaged"),
        (lambda path: rewrite(path, ".original", lambda _: None), "damaged"),
        (lambda path: rewrite(path, "backup", lambda _: None), "not a dermtriage backup"),
        (lambda path: rewrite(path, "backup", lambda _: "2"), "newer dermtriage"),
        (lambda path: rewrite(path, ".sqlite", lambda db: db[:63] + b"c" + db[64:]), "newer"),
        (lambda path: path.unlink(), "no such file"),
    ],
)
def test_a_bad_backup_changes_nothing(records, backup, spoil, cause):
    records.close()
    before = stored_bytes(records.folder)
    spoil(backup)
    with pytest.raises((RecordsError, InputError), match=cause):
        restore(backup, records.folder)
    assert stored_bytes(records.folder) == before


def test_a_backup_replaces_only_another_backup(records, backup, tmp_path):
    add_capture(records)
    assert back_up(records, backup) == 2
    (other := tmp_path / "thesis.doc").write_text("mine")
    with pytest.raises(InputError, match="is not a backup"):
        back_up(records, other)
    assert other.read_text() == "mine"
    with pytest.raises(InputError, match="outside the records"):
        back_up(records, records.database.images / "b.zip")


def test_a_missing_image_is_named_and_the_last_backup_is_kept(records, backup):
    before = backup.read_bytes()
    next(records.database.images.glob("*.original")).unlink()
    with pytest.raises(RecordsError, match="delete capture 1"):
        back_up(records, backup)
    assert stored_bytes(backup.parent) == before


def test_a_damaged_image_is_found_and_replaces_no_good_backup(records, backup):
    before = backup.read_bytes()
    assert check(records) == Checked(1, [], 0)
    path = next(records.database.images.glob("*.original"))
    path.write_bytes(picture()[:-9] + b"0" + picture()[-8:])
    assert check(records).problems == [
        f"{path} is damaged: put it back from a backup, or delete capture 1"
    ]
    with pytest.raises(RecordsError, match="is damaged"):
        back_up(records, backup)
    assert stored_bytes(backup.parent) == before


def test_a_lost_thumbnail_is_made_again(records, backup):
    thumbnail = (path := next(records.database.images.glob("*.thumbnail"))).read_bytes()
    path.unlink()
    assert (back_up(records, backup), records.thumbnail(records.capture(1))) == (1, thumbnail)
    assert (check(records), path.read_bytes()) == (Checked(1, [], 1), thumbnail)


@pytest.mark.parametrize("spoil", ["contents SET assessment = '{'", "captures SET lesion = NULL"])
def test_a_damaged_record_is_found(records, backup, spoil):
    with records.database.write() as db:
        db.execute(f"UPDATE {spoil}")
    assert check(records).problems == ["The record of lesion id 1 is damaged"]


def test_a_backup_that_does_not_read_back_replaces_no_good_one(records, backup, monkeypatch):
    before, real = backup.read_bytes(), os.fsync

    def faulty_disk(handle):
        os.lseek(handle, len(before) // 2, os.SEEK_SET)
        os.write(handle, b"spoilt")
        real(handle)

    monkeypatch.setattr(os, "fsync", faulty_disk)
    with pytest.raises(RecordsError, match="did not read back"):
        back_up(records, backup)
    assert stored_bytes(backup.parent) == before


def test_a_backup_whose_image_was_changed_is_refused(records, backup, tmp_path):
    rewrite(backup, ".original", lambda _: picture(seed=1))
    with pytest.raises(RecordsError, match="damaged"):
        restore(backup, tmp_path / "new")


def test_daily_backups_keep_the_last_few_of_their_own(records, tmp_path):
    assert back_up_daily(records) is last_backup(records) is None
    records.set_clinic(Clinic(backup_folder=(folder := tmp_path / "disk"), backups_kept=2))
    with pytest.raises(RecordsError, match="is its disk connected"):
        back_up_daily(records)
    folder.mkdir()
    (other := folder / "dermtriage-x-2025-01-01.zip").touch()
    made = []
    for number in (1, 1, 2, 9):
        travel(records, number)
        made.append(back_up_daily(records))
    assert made[1] is None
    assert set(folder.iterdir()) == {other, *made[2:]}
    assert last_backup(records) == Backup(records.now(), str(made[-1]))


def test_a_deleted_patient_leaves_the_records_that_a_restore_set_aside(records, backup):
    add_capture(records, add_lesion(records, "ONLY-ASIDE"), MALIGNANT)
    records.close()
    aside = restore(backup, records.folder)
    with Records(records.folder) as restored:
        restored.update_patient(TEXTS[0], Patient("CORRECTED"))
        assert (restored.delete_patient("CORRECTED"), restored.delete_patient("only-aside")) == (
            1,
            0,
        )
        left = stored_bytes(records.folder)
        for trace in (b"HYPERLINK", b"ONLY-ASIDE", picture(), picture(MALIGNANT)):
            assert trace not in left
        (aside / "records.sqlite").write_bytes(b"spoilt" * 100)
        add_lesion(restored)
        with pytest.raises(RecordsError, match=f"may remain in .*{aside.name}"):
            restored.delete_patient("P1")
        assert restored.patient("P1") is None


def test_what_was_merged_or_moved_to_a_deleted_patient_leaves_those_records_too(records, backup):
    add_lesion(records, "TWIN", "Goneril")
    stray = add_capture(records, add_lesion(records, "STAYS"), MALIGNANT)
    back_up(records, backup)
    records.close()
    aside = restore(backup, records.folder)
    with Records(records.folder) as restored:
        restored.merge_patients("TWIN", TEXTS[0])
        restored.assign(stray.id, 1)
        restored.delete_patient(TEXTS[0])
    left = stored_bytes(records.folder)
    assert not any(trace in left for trace in (b"Goneril", picture(MALIGNANT)))
    assert b"STAYS" in stored_bytes(aside)
