from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from dermtriage.gui.imaging.align import align, landmarks
from dermtriage.gui.imaging.contours import contours
from dermtriage.gui.imaging.drawn import FIELD_MM
from dermtriage.gui.imaging.outline import length, longest_diameter
from dermtriage.gui.imaging.overlay import overlay
from dermtriage.gui.imaging.ruler import graduations
from dermtriage.runtime.read.images import read_image
from tests.gui.rig import mole, ruler

MOVES = [(12, 1.0, (20, -10)), (-95, 0.8, (-25, 15)), (170, 1.2, (0, 12))]


def moved(pixels, turn, scale, shift):
    size = pixels.shape[1::-1]
    matrix = cv2.getRotationMatrix2D(np.divide(size, 2), -turn, scale)
    matrix[:, 2] += shift
    skin = np.median(pixels[0], 0).tolist()
    return cv2.warpAffine(pixels, matrix, size, borderValue=skin), matrix


def check_move(pixels, turn, scale, shift):
    copy, matrix = moved(pixels, turn, scale, shift)
    found = align(landmarks(copy), landmarks(pixels))
    assert (found.turn, found.scale) == pytest.approx((turn, scale), abs=0.3, rel=0.01)
    assert found.scale == pytest.approx(scale, rel=0.01)
    middle = (*np.divide(pixels.shape[1::-1], 2), 1)
    assert found.matrix @ middle == pytest.approx(matrix @ middle, abs=2)
    sizes = [length(longest_diameter(each), each) for each in (pixels, copy)]
    assert sizes[1] == pytest.approx(scale * sizes[0], rel=0.06)


@pytest.mark.parametrize("move", MOVES)
def test_a_known_turn_shift_and_scale_are_found(move):
    check_move(mole(), *move)


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("name", ["ISIC_0012099", "ISIC_0012109"])
def test_they_are_found_in_real_pictures(data, name, move):
    check_move(read_image(data / "isic2017" / f"{name}.jpg"), *move)


def test_two_lesions_are_not_aligned_even_by_the_ruler_that_both_show():
    marks = np.ones((600, 800, 1))
    marks[500:540] = ruler(24, shape=(600, 800))[290:330, :, :1] / 225
    one, other = ((each * marks).clip(0, 255).astype(np.uint8) for each in (mole(), mole(seed=2)))
    assert align(landmarks(one), landmarks(other)) is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (300, 400)])
@pytest.mark.parametrize("level", [0, 200])
def test_a_blank_picture_has_no_alignment_no_diameter_and_no_ruler(shape, level):
    blank = np.full((*shape, 3), level, np.uint8)
    assert align(landmarks(blank), landmarks(blank)) is None
    assert longest_diameter(blank) is graduations(blank) is None


def test_a_known_scale_stands_so_that_growth_is_not_scaled_away():
    grown, _ = moved(mole(), 30, 1.25, (0, 0))
    found = align(landmarks(grown), landmarks(mole()))
    span = longest_diameter(mole())
    sizes = [length(overlay(mole(), grown, found, s).carry(span), grown) for s in (1, None)]
    assert sizes == pytest.approx([length(span, grown), 1.25 * length(span, grown)], rel=0.01)


def test_the_diameter_of_an_ellipse_and_none_for_one_that_is_cut_off():
    def ellipse(x):
        skin = np.full((600, 800, 3), (220, 170, 160), np.uint8)
        return cv2.ellipse(skin, (x, 300), (175, 90), 30, 0, 360, (110, 70, 50), -1)

    whole = ellipse(400)
    assert FIELD_MM * length(longest_diameter(whole), whole) == pytest.approx(7, abs=0.15)
    assert longest_diameter(ellipse(120)) is None


@pytest.mark.parametrize(("gap", "turn"), [(40, 0), (23.5, 17), (61, -80), (33, 135)])
def test_a_rulers_marks_give_the_scale(gap, turn):
    pixels = ruler(gap, turn)
    span, gaps = graduations(pixels)
    assert length(span, pixels) * 640 / gaps == pytest.approx(gap, rel=0.015)


def test_a_lesion_is_no_ruler():
    assert graduations(mole()) is None


def test_contours_ring_the_heat_within_the_field():
    heat = np.pad([[1.0]], 3)
    (ring,) = contours(SimpleNamespace(heatmap=heat, field=(0.5, 0, 1, 1)), 0.5)
    assert np.mean(ring, 0) == pytest.approx((0.75, 0.5), abs=0.02)
    assert contours(SimpleNamespace(heatmap=np.ones((7, 7)), field=(0, 0, 1, 1)), 0.5) == []
