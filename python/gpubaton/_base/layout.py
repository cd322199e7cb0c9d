"""Where an array's elements lie, and what they are."""

import math
import operator
import re
from collections.abc import Iterable
from typing import NamedTuple

from .errors import BadArgumentError


class Element(NamedTuple):
    size: int
    dlpack_code: int
    numpy_kind: str | None
    c_name: str


ELEMENTS = {
    "bool": Element(1, 6, "b", "ELEMENT_BOOL"),
    "bfloat16": Element(2, 4, None, "ELEMENT_BF16"),
    **{f"int{8 * size}": Element(size, 0, "i", f"ELEMENT_I{8 * size}") for size in (1, 2, 4, 8)},
    **{f"uint{8 * size}": Element(size, 1, "u", f"ELEMENT_U{8 * size}") for size in (1, 2, 4, 8)},
    **{f"float{8 * size}": Element(size, 2, "f", f"ELEMENT_F{8 * size}") for size in (2, 4, 8)},
    **{f"complex{8 * size}": Element(size, 5, "c", f"ELEMENT_C{8 * size}") for size in (8, 16)},
}


def dtype_name(dtype: object) -> str:
    """From a name, or a dtype of NumPy, torch, CuPy or JAX."""
    name = dtype.__name__ if isinstance(dtype, type) else re.sub(r"^torch\.", "", str(dtype))
    name = {"bool_": "bool", "float": "float64", "int": "int64"}.get(name, name) if isinstance(dtype, type) else name
    if name not in ELEMENTS:
        raise BadArgumentError(f"dtype is {dtype!r}, and must be one of {', '.join(ELEMENTS)}")
    return name


class Layout(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    strides: tuple[int, ...]  # in bytes

    @staticmethod
    def packed(shape: int | Iterable[int], dtype: str) -> "Layout":
        extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
        if any(extent < 0 for extent in extents):
            raise BadArgumentError(f"the shape {extents} has a negative extent")
        size = ELEMENTS[dtype].size
        return Layout(extents, dtype, tuple(size * math.prod(extents[axis + 1 :]) for axis in range(len(extents))))

    @property
    def item_size(self) -> int:
        return ELEMENTS[self.dtype].size

    @property
    def nbytes(self) -> int:
        return self.item_size * math.prod(self.shape)

    @property
    def span(self) -> tuple[int, int]:
        """The bytes that it reaches, counted from its first element."""
        if not self.nbytes:
            return 0, 0
        reaches = [stride * (extent - 1) for extent, stride in zip(self.shape, self.strides)]
        return sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches) + self.item_size

    @property
    def is_packed(self) -> bool:
        wanted = Layout.packed(self.shape, self.dtype).strides
        return all(extent == 1 or stride == packed for extent, stride, packed in zip(self.shape, self.strides, wanted))
