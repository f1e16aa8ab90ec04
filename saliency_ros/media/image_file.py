"""Reads image files."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from saliency_ros.cameras.reduced import Decoded, Reduced, whole
from saliency_ros.cameras.resize import as_bgr
from saliency_ros.errors import InputError
from saliency_ros.media.levels import Levels

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
IMAGE_SUFFIXES |= {".avif", ".heic", ".heif", ".hif"}
MAX_PIXELS = 16384 * 8192
_MAX_FILE_BYTES = 1 << 30
_JPEG = b"\xff\xd8"
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "AVIF")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)


def check_size(width: int, height: int) -> None:
    """Refuses an empty or absurd image before memory is spent on it."""
    if min(width, height) <= 0 or width * height > MAX_PIXELS:
        raise InputError(f"the image is {width}×{height}; it must have 1 to {MAX_PIXELS:,} pixels")


@contextmanager
def _opened(file: BinaryIO) -> Iterator[Image.Image]:
    formats: tuple[str, ...] = _FORMATS
    if file.read(8).endswith(b"ftyp"):
        from pillow_heif import register_heif_opener

        register_heif_opener()
        formats += ("HEIF",)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow warns about sizes that `check_size` judges.
        yield Image.open(file, formats=formats)


def read_xmp(path: Path) -> str:
    """What an image file says about itself. A damaged one says nothing."""
    with suppress(*_DAMAGE), path.open("rb") as file, _opened(file) as image:
        xmp = image.info.get("xmp") or ""
        return xmp.decode(errors="replace") if isinstance(xmp, bytes) else str(xmp)
    return ""


def _has_16_bits(image: Any) -> bool:
    """By what Pillow's decoder is told: a raw mode such as `RGB;16B`, or a PPM's greatest value."""
    return any(re.search(r";16[BLN]|'RGB', 65535", repr(tile[3])) for tile in image.tile)


def decode_image(
    content: bytes | memoryview, to_eight_bits: Callable[[Any], NDArray[np.uint8]]
) -> NDArray[np.uint8]:
    """A compressed image as upright BGR, or as grey if it is grey of more than 8 bits."""
    try:
        with _opened(io.BytesIO(content)) as image:
            check_size(*image.size)
            if image.mode in ("RGB", "RGBA") and _has_16_bits(image):
                image.verify()  # Pillow checks it quietly, but would keep only the top 8 bits.
                flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
                deep: Any = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
                if deep is None:
                    raise InputError("it is damaged")
                return to_eight_bits(deep)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):
                return to_eight_bits(np.asarray(image).clip(0, 65535).astype(np.uint16))
            if image.mode == "F":
                raise InputError("its pixels are floating-point, as in a depth image")
            return _as_bgr(image)
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(f"it is not one of {', '.join(_FORMATS)}, HEIF") from error
    except _DAMAGE as error:
        raise InputError(f"it is damaged or too large ({str(error).strip()})") from error


def decode_reduced(content: bytes | memoryview, side: int) -> Reduced | None:
    """A JPEG at a half, a quarter or an eighth of its size, if its long side still has `side`."""
    if not side or content[:2] != _JPEG:
        return None
    # `decode_image` puts any fault into words.
    with suppress(*_DAMAGE), _opened(io.BytesIO(content)) as image:
        width, height = image.size
        check_size(width, height)
        # A remainder would shift every pixel a little.
        exact = [n for n in (2, 4, 8) if width % n == height % n == 0]
        if fit := [n for n in exact if max(width, height) >= n * side]:
            image.draft(None, (width // fit[-1], height // fit[-1]))
            factor = width // image.width
            ImageOps.exif_transpose(image, in_place=True)
            return Reduced(_as_bgr(image), factor, partial(decode_image, content, Levels()))
    return None


def _as_bgr(image: Image.Image) -> NDArray[np.uint8]:
    rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))


def read_image(path: Path, to_eight_bits: Levels | None = None) -> NDArray[np.uint8]:
    """An image file as upright BGR."""
    return whole(read_frame(path, to_eight_bits or Levels(), 0))


def read_frame(path: Path, to_eight_bits: Levels, side: int) -> Decoded:
    """`read_image`, or `decode_reduced` where that can be."""
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError("an image file is at most 1 GiB")
        content = path.read_bytes()
        return decode_reduced(content, side) or as_bgr(decode_image(content, to_eight_bits))
    except (OSError, InputError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error


def list_images(folder: Path) -> list[Path]:
    """The images in a folder, with 2 before 10."""
    return list_files(folder, lambda path: path.suffix.lower() in IMAGE_SUFFIXES)


def list_files(folder: Path, fits: Callable[[Path], object]) -> list[Path]:
    """The files in a folder that fit and are not hidden, with 2 before 10."""
    return sorted(
        (
            path
            for path in folder.iterdir()
            if fits(path) and path.name[0] != "." and path.is_file()
        ),
        key=lambda path: (_natural(path.name.lower()), path.name),
    )


def _natural(name: str) -> list[Decimal | str]:
    # A number with a fraction is one number, since frames are often named by their stamps.
    parts = re.split(r"(\d+(?:\.\d+)?)", name)
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]
