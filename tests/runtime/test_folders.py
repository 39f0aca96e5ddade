import sys

import pytest

from dermtriage.runtime.read.folders import find_images


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder):
    return [path.relative_to(folder).as_posix() for path in find_images(folder)]


def test_images_come_by_name_and_the_rest_is_skipped(tmp_path):
    touch(tmp_path, "b.JPG", "a.png", "z/c.heic", "notes.txt", "._a.png", ".trash/d.jpg")
    assert found(tmp_path) == ["a.png", "b.JPG", "z/c.heic"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_linked_folder_is_read_once_even_in_a_loop(tmp_path):
    touch(tmp_path, "root/a.jpg", "elsewhere/b.jpg")
    for name, target in {"part1": "elsewhere", "part2": "elsewhere", "loop": "root"}.items():
        (tmp_path / "root" / name).symlink_to(tmp_path / target)
    assert found(tmp_path / "root") == ["a.jpg", "part1/b.jpg"]


def test_a_folder_that_cannot_be_listed_is_reported_and_the_rest_is_found(tmp_path):
    touch(tmp_path, "a.jpg", "gone/b.jpg", "kept/c.jpg")
    errors = []
    images = find_images(tmp_path, errors.append)
    assert next(images).name == "a.jpg"
    (tmp_path / "gone").rename(tmp_path / ".moved")
    assert [path.name for path in images] == ["c.jpg"]
    assert [error.filename for error in errors] == [str(tmp_path / "gone")]
