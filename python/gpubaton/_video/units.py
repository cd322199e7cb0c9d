"""This module looks at the units in a packet of H.264 or HEVC, to tell whether they are whole, and are needed."""

import re
from collections.abc import Iterator
from typing import Any

_UNIT_START = re.compile(b"\0\0\1(.)", re.DOTALL)
# These are the first bytes of a slice, an SEI message, a delimiter and filler, whose nal_ref_idc is 0.
_UNREFERENCED = {1, 6, 9, 12}
_SLICE, _IDR_SLICE, _TYPE_MASK = 1, 5, 31
_LONGEST_IDR_HEADER = 64
_LENGTH_SIZE_AT = {"h264": 4, "hevc": 21}
_FIRST_UNIT_START = re.compile(b"\0\0\0?\1")


def _units(data: memoryview, length_size: int) -> Iterator[tuple[int, int]]:
    """Gives each unit's start and end. The last unit is empty, or ends past the data."""
    start, end = -1, 0
    while start < end <= len(data):
        start = end + length_size
        end = start + int.from_bytes(data[end:start], "big")
        yield start, end


def length_size_of(codec: str, extradata: bytes | None) -> int:
    """MP4's and Matroska's extradata starts with 1, and says that lengths stand in place of start codes."""
    at = _LENGTH_SIZE_AT.get(codec)
    return extradata[at] % 4 + 1 if at and extradata and len(extradata) > at and extradata[0] == 1 else 0


def has_broken_lengths(packet: Any, length_size: int) -> bool:
    """Some writers pad a packet with zeros, and some leave start codes in an MP4 file."""
    data = memoryview(packet)
    if not length_size or _FIRST_UNIT_START.match(data):
        return False
    *whole, (start, end) = _units(data, length_size)
    return not whole or start < end or any(data[end:])


def _headers(data: memoryview, length_size: int) -> Iterator[int | None]:
    """None stands for a length that does not fit."""
    if not length_size:
        return (each[1][0] for each in _UNIT_START.finditer(data))
    units = (each for each in _units(data, length_size) if each[0] - length_size < len(data))
    return (data[start] if start < end <= len(data) else None for start, end in units)


def is_unreferenced(packet: Any, length_size: int) -> bool:
    """No picture is predicted from such a packet of H.264, so a jump need not decode it."""
    headers = set(_headers(memoryview(packet), length_size))
    return _SLICE in headers and headers <= _UNREFERENCED


def idr_headers_of(packet: Any, length_size: int) -> bytes | None:
    """The result is a packet of H.264 that is cut off after its first slice's header. Only an IDR picture has one."""
    data = memoryview(packet)
    for start, end in _units(data, length_size):
        if start < end <= len(data) and data[start] & _TYPE_MASK == _IDR_SLICE:
            head = bytes(data[start:end][:_LONGEST_IDR_HEADER])
            return bytes(data[: start - length_size]) + len(head).to_bytes(length_size, "big") + head
    return None
