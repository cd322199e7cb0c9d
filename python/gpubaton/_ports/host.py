"""The CPU's port."""

from typing import Any

from .. import _native
from .._arrays import outgoing
from .._arrays.incoming import address_of, from_host
from .._arrays.outgoing import CPU, HostArray
from .._base.errors import BadArgumentError
from .._base.layout import Layout
from .._base.names import C
from .._core.port import Port, View
from .._core.resources import Buffer, Lease, Resource, Texture, id_of


class HostView(View):
    """This is a resource as a host port sees it.

    Inside a hold, the view of a host-visible resource is an array. ``numpy.asarray`` and any ``from_dlpack`` take it
    with no copy.

    You may keep the array, but use it only inside holds. An array from a read is marked read-only, which only NumPy
    enforces. A resource that is not host-visible raises `IncompatibleFormatError`.
    """

    def _pointer(self) -> int:
        offset = self.resource.offset if isinstance(self.resource, Buffer) else 0
        return _native.host_pointer(self.port._handle, self.resource._id) + offset

    @property
    def __array_interface__(self) -> dict[str, Any]:
        read_only, layout = self._is_read_only(), self._layout()
        self._keep_memory()
        return outgoing.interface(self._pointer(), layout, read_only)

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
        if stream is not None:
            raise BufferError(f"the CPU has no streams, and stream is {stream}")
        outgoing.expect_in_place(CPU, dl_device, copy)
        read_only, layout = self._is_read_only(), self._layout()
        return outgoing.capsule(Lease(self.resource), self._pointer(), layout, CPU, read_only, max_version)


def gathered(pointer: int, layout: Layout) -> HostArray:
    packed = HostArray(Layout.packed(layout.shape, layout.dtype))
    if layout.nbytes:
        _native.gather(packed._pointer, pointer, layout.shape, layout.strides, layout.item_size)
    return packed


def _packed_source(data: Any, wanted: Layout, may_be_shorter: bool) -> tuple[object, int, int]:
    """What keeps the bytes, their address and their number."""
    if isinstance(data, bytes | bytearray | memoryview):
        raw = bytes(data)
        if len(raw) > wanted.nbytes or (len(raw) < wanted.nbytes and not may_be_shorter):
            raise BadArgumentError(f"there are {len(raw)} bytes, and the resource takes {wanted.nbytes}")
        return raw, address_of(raw), len(raw)
    given = from_host(data)
    shape = given.layout.shape
    is_start = may_be_shorter and len(shape) == len(wanted.shape) and shape[1:] == wanted.shape[1:]
    if given.layout.dtype != wanted.dtype or not (shape == wanted.shape or (is_start and shape < wanted.shape)):
        raise BadArgumentError(
            f"the array is {shape} {given.layout.dtype}, and the resource is {wanted.shape} {wanted.dtype}"
        )
    if given.layout.is_packed:
        return given, given.pointer, given.layout.nbytes
    packed = gathered(given.pointer, given.layout)
    return packed, packed._pointer, given.layout.nbytes


def _layout_of(resource: Resource, plane: int | None, level: int) -> Layout:
    if isinstance(resource, Texture):
        if plane is None:
            resource._expect_one_plane()
        return resource._layout_of(plane or 0, level)
    assert isinstance(resource, Buffer)
    if plane or level:
        raise BadArgumentError("a buffer has no planes or levels")
    return resource._layout


class HostPort(Port[HostView]):
    """This port is the CPU. `Hub.host` attaches one, and its holds wait for the devices' work on the resource."""

    api = "host"
    _view_type = HostView
    _keeps_memory = True

    def upload(self, resource: Resource, data: Any, *, plane: int | None = None, level: int = 0) -> None:
        """Copies data from the CPU into a resource. You need no hold.

        Args:
            resource: The data goes into this buffer or texture.
            data: This is bytes, or an array of the resource's shape and dtype. A buffer may be given fewer rows.
            plane: The data goes into this plane of a texture. You need it only for NV12 and P010.
            level: The data goes into this mip level.

        Raises:
            ConflictError: Another port holds the resource.
            NotAcquiredError: This port holds the resource for reading only.

        Threads and blocking:
            Any thread may call this. The call returns once you may reuse `data`, and may first wait for the devices to
            be done with the resource. The copy may then still be running, and later holds are ordered after it.
        """
        handle, layout = id_of(resource), _layout_of(resource, plane, level)
        if not layout.is_packed:
            raise BadArgumentError(f"the buffer is seen with strides {layout.strides}; upload to a packed view of it")
        _keeper, pointer, size = _packed_source(data, layout, isinstance(resource, Buffer))
        self._hub._shared.prepare(self, [{"resource": handle, "access": C["WRITE"]}])
        if not isinstance(resource, Buffer):
            _native.host_write_texture(self._handle, handle, {"plane": plane, "level": level}, pointer, size)
        elif size:
            _native.host_write(self._handle, handle, resource.offset, pointer, size)

    def download(self, resource: Resource, *, plane: int | None = None, level: int = 0) -> HostArray:
        """Copies a resource to the CPU. You need no hold.

        Args:
            resource: The data comes from this buffer or texture.
            plane: The data comes from this plane of a texture. You need it only for NV12 and P010.
            level: The data comes from this mip level.

        Returns:
            ``numpy.asarray`` takes the result with no further copy.

        Raises:
            ConflictError: Another port holds the resource for writing.

        Threads and blocking:
            Any thread may call this. The call waits for the resource's last write, and then for the copy.
        """
        handle, layout = id_of(resource), _layout_of(resource, plane, level)
        low, high = layout.span
        copy = HostArray(layout if layout.is_packed else Layout.packed(high - low, "uint8"))
        self._hub._shared.prepare(self, [{"resource": handle, "access": C["READ"]}])
        if not isinstance(resource, Buffer):
            _native.host_read_texture(self._handle, handle, {"plane": plane, "level": level}, copy._pointer, high)
        elif high:
            _native.host_read(self._handle, handle, resource.offset + low, copy._pointer, high - low)
        return copy if layout.is_packed else gathered(copy._pointer - low, layout)
