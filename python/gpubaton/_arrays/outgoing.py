"""Our memory, as other libraries' arrays."""

import ctypes
from typing import Any

from .. import _native
from .._base.layout import ELEMENTS, Layout
from .incoming import DLPACK_CPU

CPU = (DLPACK_CPU, 0)


def expect_in_place(device: tuple[int, int], wanted: tuple[int, int] | None, copy: bool | None) -> None:
    if copy or (wanted is not None and tuple(wanted) != device):
        raise BufferError("gpubaton gives its memory only in place; take the array, then copy it")


def capsule(
    owner: object,
    pointer: int,
    layout: Layout,
    device: tuple[int, int],
    read_only: bool,
    max_version: tuple[int, int] | None,
) -> object:
    element = ELEMENTS[layout.dtype]
    if any(stride % element.size for stride in layout.strides):
        raise BufferError(f"the strides {layout.strides} are not whole elements, which DLPack needs")
    if any(stride < 0 for stride in layout.strides):  # torch would abort
        raise BufferError(f"not every framework survives the strides {layout.strides}; use asarray for negative ones")
    return _native.dlpack_export(
        owner,
        pointer if layout.nbytes else 0,
        device,
        (element.dlpack_code, 8 * element.size),
        layout.shape + tuple(stride // element.size for stride in layout.strides),
        read_only,
        max_version is not None and max_version[0] >= 1,
    )


def interface(pointer: int, layout: Layout, read_only: bool) -> dict[str, Any]:
    element = ELEMENTS[layout.dtype]
    if not element.numpy_kind:
        raise BufferError(f"an array interface cannot describe {layout.dtype}; use DLPack")
    return {
        "version": 3,
        "shape": layout.shape,
        "typestr": f"{'|' if element.size == 1 else '<'}{element.numpy_kind}{element.size}",
        "strides": None if layout.is_packed else layout.strides,
        "data": (pointer, read_only),
    }


class HostArray:
    """This is a packed array in host memory, which `HostPort.download` gives.

    ``numpy.asarray`` and any ``from_dlpack`` take it with no copy.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._memory = (ctypes.c_char * layout.nbytes)()
        self._pointer = ctypes.addressof(self._memory)

    @property
    def shape(self) -> tuple[int, ...]:
        """The array has this shape."""
        return self._layout.shape

    @property
    def dtype(self) -> str:
        """The elements have this type, such as "uint8"."""
        return self._layout.dtype

    def tobytes(self) -> bytes:
        """Copies the array's elements.

        Returns:
            The bytes are in C order.

        Threads and blocking:
            Any thread may call this. The call never blocks.
        """
        return self._memory.raw

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return interface(self._pointer, self._layout, False)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        expect_in_place(CPU, dl_device, copy)
        return capsule(self, self._pointer, self._layout, CPU, False, max_version)
