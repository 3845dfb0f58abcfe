"""Turns pictures of any kind into the upright eight-bit grey that the pipeline reads."""

import warnings
from typing import BinaryIO

import cv2
import numpy as np
import PIL.Image
from PIL.ExifTags import Base

from edge.arrays import Image
from edge.errors import FrameError

MAX_PIXELS = 52_000_000
MAX_SIDE_PX = 30_000
FILE_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM")
_ORIENTATIONS = {
    2: (0, True),
    3: (2, False),
    4: (2, True),
    5: (1, True),
    6: (3, False),
    7: (3, True),
    8: (1, False),
}
"""For each EXIF value: quarter turns to the left, and whether to mirror before them."""

# check_size is stricter, and says so in one line.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


def check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise FrameError("too_large", f"{width}x{height} is over the limit of {max_pixels} pixels")
    if max(width, height) > MAX_SIDE_PX:
        raise FrameError("too_large", f"{width}x{height} is over the limit of {MAX_SIDE_PX} a side")


def decode(file: BinaryIO, max_pixels: int, formats: tuple[str, ...] = FILE_FORMATS) -> Image:
    """Decodes an image file, checking its size first."""
    try:
        with PIL.Image.open(file, formats=formats) as picture:
            check_size(*picture.size, max_pixels)
            picture.draft("L", None)
            kept = picture.mode == "L" or picture.mode.startswith("I")
            grey = to_grey(np.asarray(picture if kept else picture.convert("L")))
            # Pillow's own exif_transpose rewrites the tags, and fails on a camera's odd ones.
            turns, mirrored = _ORIENTATIONS.get(
                picture.getexif().get(Base.Orientation, 1), (0, False)
            )
            return np.ascontiguousarray(np.rot90(grey[:, ::-1] if mirrored else grey, turns))
    except PIL.Image.DecompressionBombError as error:
        raise FrameError("too_large", f"over the limit of {max_pixels} pixels") from error
    except PIL.UnidentifiedImageError as error:
        raise FrameError("undecodable", f"not a picture of type {', '.join(formats)}") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise FrameError("undecodable", f"the picture is cut short or damaged: {error}") from error


def to_grey(pixels: Image) -> Image:
    """Converts a grey, BGR or BGRA array of whole numbers."""
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.ndim not in (2, 3) or channels not in (1, 3, 4) or not pixels.size:
        raise FrameError("wrong_size", f"an array of shape {pixels.shape} is not a picture")
    if pixels.dtype.kind not in "ui":
        raise FrameError("unknown_format", f"pixels must be whole numbers, not {pixels.dtype}")
    if pixels.dtype != np.uint8:
        # Sensors put 10 or 12 bits in a 16-bit file, so go by the bits that are used.
        spare_bits = max(int(pixels.max()).bit_length() - 8, 0)
        pixels = (pixels.clip(min=0) >> spare_bits).astype(np.uint8)
    if channels == 1:
        return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]))
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)


def encode_jpeg(image: Image, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
