import os
import time

from dermtriage.runtime.run.backends.cache import KEPT, CachedEngine


def engine(folder, number, days_ago=0):
    cached = CachedEngine(folder, f"{number:016x}", 10, "library", "device")
    cached.write(b"plan")
    os.utime(cached.path, (time.time() - days_ago * 86400,) * 2)
    return cached.path


def test_only_the_latest_engines_stay_and_other_files_are_left_alone(tmp_path):
    others = [tmp_path / "mine.engine", tmp_path / "notes.txt"]
    for path in others:
        path.touch()
        os.utime(path, (0, 0))
    paths = [engine(tmp_path, number, 9 - number) for number in range(9)]
    assert set(tmp_path.iterdir()) == {*others, *paths[-KEPT:]}


def test_one_that_has_lain_unused_goes_and_an_old_one_in_use_stays(tmp_path):
    used = engine(tmp_path, 1)
    unused = engine(tmp_path, 2, days_ago=31)
    os.utime(used, (time.time(), 0))
    engine(tmp_path, 3)
    assert (used.exists(), unused.exists()) == (True, False)
