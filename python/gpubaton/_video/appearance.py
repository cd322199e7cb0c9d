"""An appearance is what a file says about how its picture is to be shown."""

import math
import struct
from typing import Any, NamedTuple

from .._ports.conversion import YCBCR_MATRICES
from .._services.video import Colour
from .picture_tags import PictureTags

# The numbers are those of ITU-T H.273.
_MATRICES = {0: "gbr", 1: "bt709", 4: "fcc", 5: "bt601-625", 6: "bt601", 7: "smpte240", 9: "bt2020"}
_BT709, UNTAGGED, _BT601, BT2020 = 1, 2, 6, 9
WIDE_PRIMARIES = (BT2020, 11, 12)
PQ, HLG = 16, 18
_FULL_RANGE = 2
_SLIGHT = 1 / 256
_EXIF_MATRICES = {
    **{1: (1, 0, 0, 1), 2: (-1, 0, 0, 1), 3: (-1, 0, 0, -1), 4: (1, 0, 0, -1)},
    **{5: (0, 1, 1, 0), 6: (0, 1, -1, 0), 7: (0, -1, -1, 0), 8: (0, -1, 1, 0)},
}


class Appearance(NamedTuple):
    """The picture is transposed first, and then flipped. The size is the one at which it is shown."""

    height: int
    width: int
    is_transposed: bool
    flips_across: bool
    flips_down: bool
    is_hdr: bool
    has_wide_gamut: bool
    is_deep: bool  # A sample has more than 8 bits.
    colour: Colour
    dropped: list[str]


def matrix_of(frame: Any) -> int:
    """An untagged picture has the matrix that the library's decoder would assume."""
    if frame.format.is_rgb or frame.colorspace != UNTAGGED:
        return int(frame.colorspace)
    return _BT709 if frame.width > 1024 or frame.height > 576 else _BT601


def colour_of(frame: Any) -> Colour:
    """A matrix that the library does not have is given as "untagged"."""
    return Colour(_MATRICES.get(matrix_of(frame), "untagged"), frame.color_range == _FULL_RANGE)


def fits_planes(frame: Any) -> bool:
    """The frame can be an NV12 or P010 texture that a conversion reads."""
    return frame.format.name in ("yuv420p", "yuvj420p", "yuv420p10le") and colour_of(frame).matrix in YCBCR_MATRICES


def _side_data_of(frame: Any, codec: str) -> dict[str, bytes]:
    """PyAV frees the name of a PNG's ICC profile twice, if it is asked for any of that frame's side data."""
    return {} if codec in ("png", "apng") else {kind.name: bytes(each) for kind, each in frame.side_data.items()}


def _display_matrix_of(frame: Any, side_data: dict[str, bytes], tags: PictureTags) -> tuple[float, ...]:
    """The point (x, y) is shown at (a x + c y, b x + d y). The result is a, b, c and d."""
    if tags.orientation in _EXIF_MATRICES:
        return _EXIF_MATRICES[tags.orientation]
    if "DISPLAYMATRIX" in side_data:
        a, b, _, c, d = (each / (1 << 16) for each in struct.unpack_from("5i", side_data["DISPLAYMATRIX"]))
        return a, b, c, d
    angle = math.radians(frame.rotation)
    return math.cos(angle), -math.sin(angle), math.sin(angle), math.cos(angle)


def _dropped_from(frame: Any, side_data: dict[str, bytes], tags: PictureTags, is_slanted: bool) -> list[str]:
    profile = tags.profile or side_data.get("ICC_PROFILE")
    applies = {
        "stereo layout": any(side_data.get("STEREO3D", b"")[:4]),
        "Dolby Vision metadata": "DOVI_METADATA" in side_data,
        "spherical projection": "SPHERICAL" in side_data,
        "interlacing": frame.interlaced_frame,
        "ICC profile": profile and b"sRGB" not in profile.replace(b"\0", b""),
        "slanted rotation": is_slanted,
        "later pages": tags.has_pages,
    }
    return [name for name in applies if applies[name]]


def appearance_of(frame: Any, stream: Any, tags: PictureTags | None) -> Appearance:
    """Only a still picture has `tags`."""
    is_picture, tags = tags is not None, tags or PictureTags()
    side_data = _side_data_of(frame, stream.codec_context.name)
    a, b, c, d = _display_matrix_of(frame, side_data, tags)
    is_transposed = abs(b) > abs(a)
    # A picture's dots per inch become an aspect ratio too, which viewers ignore.
    aspect = 1 if is_picture else stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
    size = frame.height, max(1, round(frame.width * aspect))
    return Appearance(
        *(size[::-1] if is_transposed else size),
        is_transposed,
        flips_across=(c if is_transposed else a) < 0,
        flips_down=(b if is_transposed else d) < 0,
        is_hdr=frame.color_trc in (PQ, HLG),
        has_wide_gamut=frame.color_primaries in WIDE_PRIMARIES,
        is_deep=frame.format.components[0].bits > 8,
        colour=colour_of(frame),
        dropped=_dropped_from(frame, side_data, tags, min(abs(a), abs(b)) > _SLIGHT),
    )
