"""A picture is what one call of `show` has painted into a buffer."""

import importlib
import math
import os
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from .._arrays.outgoing import HostArray
from .._base.layout import ELEMENTS
from .job import NO_CHANNEL

_STRUCT_CODES = {
    **{"bool": "?", "float16": "e", "float32": "f", "float64": "d"},
    **{"int8": "b", "int16": "h", "int32": "i", "int64": "q"},
    **{"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"},
}
_FORMATS_WITH_ALPHA = ("PNG", "TIFF", "WEBP", "AVIF", "TGA", "JPEG2000", "QOI", "ICO")
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "PNG": {"compress_type": zlib.Z_RLE},  # This is the quickest, and suits noisy pictures.
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True},
}


class Picture(NamedTuple):
    """The buffer has the RGBA8 pixels. For a live view, the array's own values follow them."""

    number: int
    job: dict[str, Any]
    dtype: str
    ordinal: int | None  # CUDA paints four planes, as nvJPEG takes them. The CPU, which has no ordinal, interleaves.

    @property
    def size(self) -> tuple[int, int]:
        return self.job["painted_width"], self.job["painted_height"]

    @property
    def pixel_count(self) -> int:
        return math.prod(self.size)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.size[::-1], 4) if self.ordinal is None else (4, *self.size[::-1])

    @property
    def layout(self) -> str:
        return "HWC" if self.ordinal is None else "CHW"

    @property
    def values_offset(self) -> int:
        return (4 * self.pixel_count + 15) // 16 * 16

    @property
    def value_size(self) -> int:
        return int(self.job["channels"] * self.job["element_size"])

    def nbytes(self, with_values: bool) -> int:
        return self.values_offset + with_values * self.pixel_count * self.value_size

    def image(self, data: HostArray) -> Any:
        """`data` starts with the pixels. The result is Pillow's."""
        pillow, pixels = importlib.import_module("PIL.Image"), memoryview(data._memory)
        mode = "RGB" if self.job["sources"][3] == NO_CHANNEL else "RGBA"
        if self.ordinal is None:
            return pillow.frombytes(mode, self.size, pixels, "raw", mode.ljust(4, "X"))
        planes = (pixels[at * self.pixel_count :] for at in range(len(mode)))
        return pillow.merge(mode, [pillow.frombuffer("L", self.size, each, "raw", "L", 0, 1) for each in planes])

    def describe(self, x: int, y: int, read: Callable[[int, int], bytes]) -> str:
        """Names the array's pixel at a painted one, with its values. `read` takes an offset and a size."""
        job = self.job
        if not (0 <= x < self.size[0] and 0 <= y < self.size[1]):
            return ""
        column, left = divmod(x * job["shrink"], job["width"] + job["gap"])
        row, top = divmod(y * job["shrink"], job["height"] + job["gap"])
        index = row * job["columns"] + column
        if left >= job["width"] or top >= job["height"] or index >= job["count"]:
            return ""
        data = read(self.values_offset + (y * self.size[0] + x) * self.value_size, self.value_size)
        top = job["height"] - 1 - top if job["flips"] else top
        place = f"picture {index}, " * (job["count"] > 1) + f"row {top}, column {left}"
        return f"{place}: {', '.join(_as_text(data, self.dtype))}"


def _as_text(data: bytes, dtype: str) -> list[str]:
    if dtype == "bfloat16":
        halves = (data[at : at + 2] for at in range(0, len(data), 2))
        data, dtype = b"".join(b"\0\0" + each for each in halves), "float32"
    values = struct.unpack(f"<{len(data) // ELEMENTS[dtype].size}{_STRUCT_CODES[dtype]}", data)
    return [f"{each:.6g}" if isinstance(each, float) else str(each) for each in values]


def save_image(image: Any, target: Any, format: str | None = None, **options: Any) -> None:
    """Without a format, the file's suffix names one. A suffix that names none gives PNG."""
    suffix = Path(target).suffix.lower() if isinstance(target, str | os.PathLike) else ""
    if not format and suffix not in ("", ".png"):
        pillow = importlib.import_module("PIL.Image")
        named = pillow.registered_extensions().get(suffix)
        format = named if named in pillow.SAVE else None
    format = format or "PNG"
    image = image if image.mode == "RGB" or format in _FORMATS_WITH_ALPHA else image.convert("RGB")
    image.save(target, format, **_SAVE_OPTIONS.get(format, {}) | options)
