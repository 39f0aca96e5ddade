import cv2
import numpy as np
import pytest

from benchmarks.guards import SPOILERS, as_frame, look, photograph
from dermtriage.runtime.prepare.guards import Guards, faults, measure
from tests.runtime.pictures import frame


@pytest.mark.parametrize("width", [320, 1000])
@pytest.mark.parametrize(("reason", "spoil"), SPOILERS)
def test_each_fault_gives_its_own_reason_alone(reason, spoil, width):
    good = frame(width * 3 // 4, width)
    assert look(photograph(good)).faults == ()
    assert look(photograph(spoil(good, np.random.default_rng(0)))).faults == (reason,)


def test_measures_worked_out_by_hand():
    pixels = np.full((224, 224, 3), (192, 152, 142), np.uint8)
    assert measure(pixels) == (192, 0, 50, 0, 0)
    pixels[96:128, 96:128, 2] = 52
    assert measure(pixels).contrast == pytest.approx(1 - 60 / 150)
    pixels[:112, :, 1] = 250
    assert measure(pixels).white == 0.5


def test_quarter_turns_and_the_corners_change_nothing():
    pixels = frame(224, 224)
    wanted = pytest.approx(measure(pixels))
    assert measure(np.rot90(pixels)) == wanted
    pixels[np.hypot(*np.indices((224, 224)) - 111.5) > 110] = 0
    assert measure(pixels) == wanted


def test_sharpness_ranks_frames_of_one_scene():
    ranks = [
        look(cv2.GaussianBlur(frame(), (0, 0), sigma)).sharpness for sigma in (0.5, 1, 2, 4, 8)
    ]
    assert ranks == sorted(ranks, reverse=True)


def test_the_limits_come_from_the_model():
    assert faults(measure(frame(224, 224)), Guards(min_sharpness=9)) == ("blurred",)


def test_another_clinics_pictures_pass_and_are_caught_once_spoilt(data):
    paths = sorted(data.glob("isic2017/*.jpg"))
    assert sum(bool(look(path).faults) for path in paths) <= 0.05 * len(paths)
    rng = np.random.default_rng(0)
    frames = [as_frame(path, 400) for path in paths[::5]]
    for reason, spoil in SPOILERS:
        caught = sum(reason in look(photograph(spoil(each, rng))).faults for each in frames)
        assert caught >= len(frames) - 2, spoil.__name__
