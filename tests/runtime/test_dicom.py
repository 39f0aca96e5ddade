import io
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit, RLELossless, SecondaryCaptureImageStorage

from dermtriage.runtime import ImageError
from dermtriage.runtime.metadata import Preprocessing
from dermtriage.runtime.prepare.preprocess import prepare
from dermtriage.runtime.read.images import read_image
from tests.runtime.pictures import display_p3_profile, frame, gap, in_display_p3, saved

PIXELS = frame(96, 128)


def dataset(pixels, kind="RGB", bits=8, **elements):
    made = pydicom.Dataset()
    made.SOPClassUID = SecondaryCaptureImageStorage
    made.set_pixel_data(pixels, kind, bits)
    made.update(elements)
    return made


def written(made):
    file = io.BytesIO()
    made.save_as(file, enforce_file_format=True)
    return file.getvalue()


def test_uncompressed_planar_deep_and_run_length_pixels(tmp_path):
    (tmp_path / "IM0001").write_bytes(written(dataset(PIXELS)))
    planar = dataset(PIXELS, PlanarConfiguration=1, PixelData=PIXELS.transpose(2, 0, 1).tobytes())
    deep = dataset(PIXELS.astype(np.uint16) << 4, bits=12)
    packed = dataset(PIXELS)
    packed.compress(RLELossless)
    for source in (tmp_path / "IM0001", *map(written, (planar, deep, packed))):
        assert np.array_equal(read_image(source), PIXELS)


def test_ybr_becomes_rgb():
    ybr = pydicom.pixels.convert_color_space(PIXELS, "RGB", "YBR_FULL")
    assert gap(read_image(written(dataset(ybr, "YBR_FULL"))), PIXELS) < 1


@pytest.mark.parametrize(
    "name",
    [
        "SC_ybr_full_422_uncompressed.dcm",
        "SC_rgb_dcmtk_+eb+cy+s2.dcm",
        "SC_rgb_dcmtk_+eb+cr.dcm",
        "SC_rgb_gdcm_KY.dcm",
    ],
)
def test_other_programs_files_give_pydicoms_colours(name):
    path = Path(pydicom.__file__).parent / "data/test_files" / name
    assert gap(read_image(path), pydicom.pixels.pixel_array(path)) < 1


def test_palette_colour():
    table = np.random.default_rng(0).integers(256, size=(256, 3))
    made = dataset(PIXELS[..., 1], "PALETTE COLOR")
    for name, column in zip(("Red", "Green", "Blue"), table.T, strict=True):
        made.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        made.add_new(
            f"{name}PaletteColorLookupTableData", "OW", (column * 257).astype("<u2").tobytes()
        )
    assert np.array_equal(read_image(written(made)), table[PIXELS[..., 1]])


def test_the_profile_is_applied():
    made = dataset(in_display_p3(PIXELS), ICCProfile=display_p3_profile())
    assert gap(read_image(written(made)), PIXELS) < 0.5


@pytest.mark.parametrize("shape", [(450, 600), (1200, 1600)])
def test_a_jpeg_gives_its_own_input_whether_wrapped_or_decoded(shape):
    jpeg = saved(frame(*shape), "JPEG", quality=90)
    wanted = prepare(jpeg, Preprocessing())
    made = dataset(read_image(jpeg))
    assert gap(prepare(written(made), Preprocessing()), wanted) <= (0 if shape[0] < 896 else 1)
    made.update({"PixelData": encapsulate([jpeg]), "PhotometricInterpretation": "YBR_FULL_422"})
    made.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    assert np.array_equal(prepare(written(made), Preprocessing()), wanted)


def test_what_cannot_be_assessed_is_named():
    report = dataset(PIXELS)
    del report.PixelData
    causes = {
        "no picture": written(report),
        "2 frames": written(dataset(np.stack([PIXELS] * 2))),
        "megapixels": written(dataset(PIXELS, Rows=9000, Columns=9000)),
        "cut short": written(dataset(PIXELS))[:-999],
    }
    for cause, file in causes.items():
        with pytest.raises(ImageError, match=cause):
            read_image(file)
