import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from dermtriage.runtime import ImageError
from dermtriage.runtime.read import colour
from dermtriage.runtime.read.images import read_image
from tests.runtime.pictures import display_p3_profile, frame, gap, heic, in_display_p3, saved

pytestmark = pytest.mark.filterwarnings("error")
PIXELS = frame(96, 128)
IMAGE = Image.fromarray(PIXELS)
P3 = in_display_p3(PIXELS)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_display_p3_gives_the_same_colours(format):
    assert gap(P3, PIXELS) > 3
    file = saved(P3, format, icc_profile=display_p3_profile(), lossless=True)
    assert gap(read_image(file), PIXELS) < 0.5


def test_heic_names_display_p3_by_a_profile_or_by_codes():
    assert gap(read_image(heic(P3, icc_profile=display_p3_profile())), PIXELS) < 1.5
    assert gap(read_image(heic(P3, color_primaries=12, transfer_characteristics=13)), PIXELS) < 1.5


@pytest.mark.parametrize(
    ("space", "index", "wanted"),
    [(0xFFFF, "R03", (200, 120, 90)), (1, "R03", (181, 119, 92)), (0xFFFF, "R98", (181, 119, 92))],
)
def test_a_camera_names_adobe_rgb_in_exif_alone(space, index, wanted):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: space, ExifTags.IFD.Interop: {1: index}}
    file = saved(Image.new("RGB", (16, 16), (181, 119, 92)), "JPEG", quality=100, exif=exif)
    assert read_image(file)[0, 0] == pytest.approx(wanted, abs=2)


def test_hdr_is_refused_by_name():
    with pytest.raises(ImageError, match="HDR"):
        read_image(heic(PIXELS, color_primaries=9, transfer_characteristics=16))


def test_an_srgb_profile_changes_nothing():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert np.array_equal(read_image(saved(PIXELS, "PNG", icc_profile=profile)), PIXELS)


def test_a_damaged_profile_is_refused_by_name():
    with pytest.raises(ImageError, match="colour profile"):
        read_image(saved(PIXELS, "PNG", icc_profile=display_p3_profile()[:140]))


@pytest.mark.parametrize(
    ("mode", "format", "slack"),
    [("RGBA", "PNG", 0), ("RGBA", "TIFF", 0), ("CMYK", "TIFF", 0), ("LAB", "TIFF", 1)],
)
def test_other_modes(mode, format, slack):
    assert gap(read_image(saved(IMAGE.convert(mode), format)), PIXELS) <= slack


def test_cmyk_jpeg_with_the_rgb_profile_left_in():
    file = saved(IMAGE.convert("CMYK"), "JPEG", quality=98, icc_profile=display_p3_profile())
    assert gap(read_image(file), PIXELS) < 1.5


def test_palette_with_and_without_transparency():
    assert gap(read_image(saved(IMAGE.quantize(), "PNG")), PIXELS) < 1
    assert gap(read_image(saved(IMAGE.convert("RGBA").quantize(), "PNG")), PIXELS) < 4


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_what_is_transparent_is_black(format):
    alpha = np.full((96, 128), 255, np.uint8)
    alpha[:, :10] = 0
    pixels = read_image(saved(np.dstack([PIXELS, alpha]), format, lossless=True, exact=True))
    assert not pixels[:, :10].any()
    assert np.array_equal(pixels[:, 10:], PIXELS[:, 10:])


def test_bands_join_without_a_seam(monkeypatch):
    file = saved(P3, "PNG", icc_profile=display_p3_profile())
    whole = read_image(file)
    monkeypatch.setattr(colour, "_BAND", 128 * 7)
    assert np.array_equal(read_image(file), whole)
