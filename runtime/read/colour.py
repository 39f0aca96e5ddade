"""A decoded image of any mode and colour profile, to 8-bit sRGB."""

import io
from collections.abc import Callable
from functools import lru_cache, partial

import cv2
import numpy as np
from PIL import ExifTags, Image

from dermtriage.runtime.errors import ImageError
from dermtriage.runtime.types import Floats, Pixels

Conversion = Callable[[Image.Image], Image.Image]

#: Converting this many pixels at a time keeps a large picture's copies small.
_BAND = 1 << 20
_LEVELS = np.arange(256) / 255
_SRGB_CURVE = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
#: The spaces that a file may name without a profile: each level's light, and the matrix to sRGB.
_DISPLAY_P3 = (
    _SRGB_CURVE,
    np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]),
)
_ADOBE_RGB = (
    _LEVELS ** (563 / 256),
    np.array([[1.3984, -0.3984, 0], [0, 1, 0], [0, -0.0429, 1.0429]]),
)


def to_srgb(image: Image.Image) -> Pixels:
    """What is transparent becomes black, like the surround of a lens."""
    mode = "CMYK" if image.mode == "CMYK" else "RGB"
    conversion = _conversion(image, mode)
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    rows = max(1, _BAND // image.width)
    for top in range(0, image.height, rows):
        box = (0, top, image.width, min(top + rows, image.height))
        band = _opaque(image if rows >= image.height else image.crop(box), mode)
        band = conversion(band) if conversion else band
        pixels[top : top + rows] = np.asarray(band if band.mode == "RGB" else band.convert("RGB"))
    return pixels


def array_to_srgb(pixels: Pixels, header: Image.Image) -> Pixels:
    """The same for RGB or CMYK pixels that were decoded apart. Those in sRGB are not copied."""
    mode = "CMYK" if header.mode == "CMYK" else "RGB"
    if mode == "RGB" and not _conversion(header, mode):
        return pixels
    image = Image.frombytes(mode, pixels.shape[1::-1], pixels.data)
    image.info = header.info
    return to_srgb(image)


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white.
        image = Image.fromarray(np.clip(np.asarray(image) >> 8, 0, 255).astype(np.uint8))
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def _conversion(image: Image.Image, mode: str) -> Conversion | None:
    if profile := image.info.get("icc_profile"):
        return _from_profile(profile, mode)
    # HEIC may name its colour space by the codes of ITU-T H.273 instead.
    codes = image.info.get("nclx_profile") or {}
    primaries = codes.get("color_primaries")
    if primaries == 9 or codes.get("transfer_characteristics") in (16, 18):
        raise ImageError("HDR and BT.2020 pictures are not supported: save it as sRGB")
    if primaries == 12:
        return partial(_from_space, *_DISPLAY_P3)
    return partial(_from_space, *_ADOBE_RGB) if mode == "RGB" and _is_adobe_rgb(image) else None


def _is_adobe_rgb(image: Image.Image) -> bool:
    """A camera set to Adobe RGB embeds no profile, and says so in EXIF alone."""
    try:
        exif = image.getexif()
        return (
            exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace) == 0xFFFF
            and exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"
        )
    except Exception:  # Damaged EXIF names no colour space.
        return False


@lru_cache(maxsize=8)
def _from_profile(profile: bytes, mode: str) -> Conversion | None:
    """None where the profile changes nothing, or describes another kind of pixel."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if source.profile.xcolor_space.strip() != mode:
            return None
        # Without its one-pixel cache, a transform may be shared between threads.
        transform = ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise ImageError("the colour profile is damaged, so the colours are unknown") from error
    if mode == "RGB":
        probe = (np.indices((6, 6, 6)).T.reshape(1, -1, 3) * 51).astype(np.uint8)
        if cv2.absdiff(np.asarray(transform.apply(Image.fromarray(probe))), probe).max() <= 1:
            return None
    return transform.apply


def _from_space(curve: Floats, matrix: Floats, image: Image.Image) -> Image.Image:
    light = cv2.transform(np.rint(curve * 65535).astype(np.uint16)[np.asarray(image)], matrix)
    inverse = np.rint(np.interp(np.arange(65536) / 65535, _SRGB_CURVE, np.arange(256)))
    return Image.fromarray(inverse.astype(np.uint8)[light.astype(np.uint16, copy=False)])
