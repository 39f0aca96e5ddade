"""The picture in a DICOM file. This module is imported only when one is read."""

import io
from collections.abc import Callable
from typing import IO

import numpy as np
import pydicom
from PIL import Image
from pydicom.encaps import get_frame
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut, convert_color_space
from pydicom.uid import JPEGBaseline8Bit

from dermtriage.runtime.errors import ImageError


def open_dicom(file: IO[bytes], check_size: Callable[[int, int], None]) -> Image.Image:
    """`check_size` is given the width and height before any pixel is decoded."""
    dataset = pydicom.dcmread(file, defer_size="1 MB")
    if "PixelData" not in dataset:
        raise ImageError("this DICOM file holds no picture, or is cut short")
    if (frames := int(dataset.get("NumberOfFrames") or 1)) > 1:
        raise ImageError(f"this DICOM file holds {frames} frames: save the one to assess")
    check_size(dataset.Columns, dataset.Rows)
    image: Image.Image
    if dataset.file_meta.TransferSyntaxUID == JPEGBaseline8Bit and (
        dataset.PhotometricInterpretation.startswith("YBR")
    ):
        # The same decoder, at the same scale, as for the JPEG file that was put in here.
        frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
        image = Image.open(io.BytesIO(frame), formats=["JPEG"])
    else:
        image = _decoded(dataset)
    if profile := dataset.get("ICCProfile"):
        image.info["icc_profile"] = profile
    return image


def _decoded(dataset: pydicom.Dataset) -> Image.Image:
    pixels, found = get_decoder(dataset.file_meta.TransferSyntaxUID).as_array(dataset, raw=True)
    kind, bits = found["photometric_interpretation"], dataset.BitsStored
    if kind == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)
        bits = dataset.RedPaletteColorLookupTableDescriptor[2]
    if bits > 8:
        pixels = np.maximum(pixels, 0) >> (bits - 8)
    pixels = pixels.astype(np.uint8, copy=False)
    if kind in ("YBR_FULL", "YBR_FULL_422"):
        # In bands: pydicom converts in floating point, at over 20 bytes a pixel.
        for band in np.array_split(pixels, 1 + len(pixels) // 256):
            band[:] = convert_color_space(band, "YBR_FULL", "RGB")
    return Image.fromarray(~pixels if kind == "MONOCHROME1" else pixels)
