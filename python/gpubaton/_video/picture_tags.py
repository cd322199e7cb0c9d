"""Pillow reads the tags of a still picture, since FFmpeg passes over some that change what is shown."""

import contextlib
import importlib
import io
from typing import NamedTuple

from .._base.errors import UnsupportedError

_COMPRESSION, _ORIENTATION, _TILE_WIDTH, _DNG_VERSION = 0x103, 0x112, 0x142, 0xC612
_JPEG_COMPRESSIONS = (6, 7)


class PictureTags(NamedTuple):
    orientation: int | None = None  # This is EXIF's number.
    profile: bytes | None = None
    has_pages: bool = False


def picture_tags(file: bytes, name: str) -> PictureTags:
    """A file that Pillow does not know has no tags."""
    pillow, tags, is_misread = importlib.import_module("PIL.Image"), PictureTags(), False
    with contextlib.suppress(Exception), pillow.open(io.BytesIO(file)) as image:
        exif, is_tiff = image.getexif(), image.format == "TIFF"
        if is_tiff and _DNG_VERSION not in exif:
            is_misread = _TILE_WIDTH in exif or exif.get(_COMPRESSION) in _JPEG_COMPRESSIONS
        tags = PictureTags(exif.get(_ORIENTATION), image.info.get("icc_profile"), is_tiff and image.is_animated)
    if is_misread:  # libavcodec would give one flat colour.
        raise UnsupportedError(f"{name} is a TIFF in tiles or with JPEG compression, which FFmpeg does not read")
    return tags
