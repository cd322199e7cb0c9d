"""This module looks at the units in a packet of H.264 or HEVC, to tell whether they are whole, and are needed."""

import re
from collections.abc import Iterator
from typing import Any

_UNIT_START = re.compile(b"\0\0\1(.)", re.DOTALL)
# These are the first bytes of a slice, an SEI message, a delimiter and filler, whose nal_ref_idc is 0.
_UNREFERENCED = {1, 6, 9, 12}
_SLICE = 1
_LENGTH_SIZE_AT = {"h264": 4, "hevc": 21}
_FIRST_UNIT_START = re.compile(b"\0\0\0?\1")


def _unit_headers(data: memoryview, length_size: int) -> Iterator[int | None]:
    """None stands for a length that does not fit."""
    at = 0
    while at < len(data):
        start = at + length_size
        at = start + int.from_bytes(data[at:start], "big")
        yield data[start] if start < at <= len(data) else None


def length_size_of(codec: str, extradata: bytes | None) -> int:
    """MP4's and Matroska's extradata starts with 1, and says that lengths stand in place of start codes."""
    at = _LENGTH_SIZE_AT.get(codec)
    return extradata[at] % 4 + 1 if at and extradata and len(extradata) > at and extradata[0] == 1 else 0


def has_broken_lengths(packet: Any, length_size: int) -> bool:
    """Some writers pad a packet with zeros, and some leave start codes in an MP4 file."""
    data, at = memoryview(packet), 0
    if not length_size or _FIRST_UNIT_START.match(data):
        return False
    while length := int.from_bytes(data[at : at + length_size], "big"):
        at += length_size + length
    return not at or at > len(data) or any(data[at:])


def is_unreferenced(packet: Any, length_size: int) -> bool:
    """No picture is predicted from such a packet of H.264, so a jump need not decode it."""
    data = memoryview(packet)
    headers = _unit_headers(data, length_size) if length_size else (each[1][0] for each in _UNIT_START.finditer(data))
    has_slice = False
    for header in headers:
        if header not in _UNREFERENCED:
            return False
        has_slice |= header == _SLICE
    return has_slice
