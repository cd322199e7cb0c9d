"""An appearance is what a file says about how its picture is to be shown."""

import struct
from typing import Any, NamedTuple

from .._services.video import Colour

# The numbers are those of ITU-T H.273.
_MATRICES = {0: "gbr", 1: "bt709", 4: "fcc", 5: "bt601-625", 6: "bt601", 7: "smpte240", 9: "bt2020"}
_BT709, UNTAGGED, _BT601, BT2020 = 1, 2, 6, 9
WIDE_PRIMARIES = (BT2020, 11, 12)
PQ, HLG = 16, 18
_FULL_RANGE = 2
_SLIGHT = 1 << 8  # A display matrix has 1 as 1 << 16.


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


def _dropped_from(frame: Any, side_data: dict[str, bytes], is_slanted: bool) -> list[str]:
    profile = side_data.get("ICC_PROFILE")
    applies = {
        "stereo layout": any(side_data.get("STEREO3D", b"")[:4]),
        "Dolby Vision metadata": "DOVI_METADATA" in side_data,
        "spherical projection": "SPHERICAL" in side_data,
        "interlacing": frame.interlaced_frame,
        "ICC profile": profile and b"sRGB" not in profile.replace(b"\0", b""),
        "rotation, but for the nearest quarter turn": is_slanted,
    }
    return [name for name in applies if applies[name]]


def appearance_of(frame: Any, stream: Any, is_picture: bool) -> Appearance:
    side_data = {kind.name: bytes(each) for kind, each in frame.side_data.items()}
    # The point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = struct.unpack_from("5i", side_data.get("DISPLAYMATRIX") or struct.pack("5i", 1, 0, 0, 0, 1))
    is_transposed = abs(b) > abs(a)
    # A picture's dots per inch become an aspect ratio too, which viewers ignore.
    size = frame.height, max(1, round(frame.width * (1 if is_picture else stream.sample_aspect_ratio or 1)))
    return Appearance(
        *(size[::-1] if is_transposed else size),
        is_transposed,
        flips_across=(c if is_transposed else a) < 0,
        flips_down=(b if is_transposed else d) < 0,
        is_hdr=frame.color_trc in (PQ, HLG),
        has_wide_gamut=frame.color_primaries in WIDE_PRIMARIES,
        is_deep=frame.format.components[0].bits > 8,
        colour=Colour(_MATRICES.get(matrix_of(frame), "untagged"), frame.color_range == _FULL_RANGE),
        dropped=_dropped_from(frame, side_data, min(abs(a), abs(b)) > _SLIGHT),
    )
