import mmap

import cv2
import numpy as np
import pytest

from dermtriage.runtime import ImageError
from dermtriage.runtime.read.frames import from_bgr, from_nv12, from_yuyv
from tests.runtime.pictures import frame, gap

PIXELS = frame(96, 128)


def padded(rows, stride):
    """Without padding after the last row, as some drivers hand it over."""
    rows = rows.reshape(len(rows), -1)
    spare = stride - rows.shape[1]
    return np.pad(rows, ((0, 0), (0, spare)), constant_values=255).tobytes()[:-spare]


def test_bgr_from_any_buffer():
    bgr = PIXELS[..., ::-1]
    for buffer in (bgr, bgr.tobytes(), bytearray(bgr.tobytes()), memoryview(bgr.tobytes())):
        assert np.array_equal(from_bgr(buffer, 128, 96), PIXELS)
    assert np.array_equal(from_bgr(padded(bgr, 401), 128, 96, 401), PIXELS)


def test_the_buffer_is_free_afterwards():
    with mmap.mmap(-1, PIXELS.size) as buffer:
        buffer.write(PIXELS[..., ::-1].tobytes())
        pixels = from_bgr(buffer, 128, 96)
    assert np.array_equal(pixels, PIXELS)


def test_yuyv():
    packed = cv2.cvtColor(PIXELS, cv2.COLOR_RGB2YUV_YUY2)
    assert gap(from_yuyv(packed, 128, 96), PIXELS) < 1
    assert np.array_equal(from_yuyv(padded(packed, 320), 128, 96, 320), from_yuyv(packed, 128, 96))


def test_nv12():
    planar = cv2.cvtColor(PIXELS, cv2.COLOR_RGB2YUV_I420)
    luma, chroma = planar[:96], planar[96:].reshape(2, -1).T.reshape(48, 128)
    plain = from_nv12(luma.tobytes() + chroma.tobytes(), 128, 96)
    assert gap(plain, PIXELS) < 1.5
    assert np.array_equal(from_nv12(padded(np.vstack([luma, chroma]), 192), 128, 96, 192), plain)
    apart = luma.tobytes() + bytes(512) + chroma.tobytes()
    assert np.array_equal(from_nv12(apart, 128, 96, chroma_offset=luma.size + 512), plain)


@pytest.mark.parametrize(
    ("red", "options"),
    [
        ((81, 90, 240), {}),
        ((63, 102, 240), {"matrix": "bt709"}),
        ((76, 85, 255), {"full_range": True}),
    ],
)
def test_each_standard_has_its_own_red(red, options):
    y, u, v = red
    pixels = from_yuyv(bytes([y, u, y, v] * 2), 2, 2, **options)
    assert np.abs(pixels.astype(int) - (255, 0, 0)).max() <= 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: from_bgr(bytes(47), 4, 4), "holds 47 bytes, and this frame needs 48"),
        (lambda: from_nv12(bytes(16), 4, 4), "needs 24"),
        (lambda: from_bgr(bytes(48), 4, 4, 4), "stride of 4 bytes"),
        (lambda: from_bgr(np.zeros(48), 4, 4), "float64"),
        (lambda: from_bgr(b"", 0, 4), "0x4"),
        (lambda: from_yuyv(bytes(24), 3, 4), "3x4"),
        (lambda: from_nv12(bytes(24), 4, 4, chroma_offset=8), "inside the Y plane"),
        (lambda: from_yuyv(bytes(32), 4, 4, matrix="pal"), "bt601, bt709"),
    ],
)
def test_a_wrong_layout_is_named(call, cause):
    with pytest.raises(ImageError, match=cause):
        call()
