"""This module tells the packets of H.264 that no other picture is predicted from, which a jump need not decode."""

import re
from collections.abc import Iterator
from typing import Any

_UNIT_START = re.compile(b"\0\0\1(.)", re.DOTALL)
# These are the first bytes of a slice, an SEI message, a delimiter and filler, whose nal_ref_idc is 0.
_UNREFERENCED = {1, 6, 9, 12}
_SLICE = 1


def _unit_headers(data: memoryview, length_size: int) -> Iterator[int | None]:
    """None stands for a length that does not fit."""
    at = 0
    while at < len(data):
        start = at + length_size
        at = start + int.from_bytes(data[at:start], "big")
        yield data[start] if start < at <= len(data) else None


def is_unreferenced(packet: Any, extradata: bytes | None) -> bool:
    """MP4's and Matroska's extradata starts with 1, and says that lengths stand in place of start codes."""
    data = memoryview(packet)
    if extradata and len(extradata) > 4 and extradata[0] == 1:
        headers = _unit_headers(data, extradata[4] % 4 + 1)
    else:
        headers = (each[1][0] for each in _UNIT_START.finditer(data))
    has_slice = False
    for header in headers:
        if header not in _UNREFERENCED:
            return False
        has_slice |= header == _SLICE
    return has_slice
