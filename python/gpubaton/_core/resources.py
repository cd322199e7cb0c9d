"""Buffers and textures."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

from .. import _native
from .._base.errors import BadArgumentError, IncompatibleFormatError, StaleHandleError
from .._base.layout import Layout, dtype_name
from .._base.lifetime import ClosedWhenDropped
from .._base.messages import with_python_names
from .._base.names import C
from .._base.protocols import HubLike, PortLike


@dataclass(frozen=True)
class Route:
    """A route says how a resource passes from one port to another. As a string it reads like "shared/gpu".

    Attributes:
        memory: This is "shared", "registered", "device-copy" or "host-copy", from best to worst.
        sync: This is "gpu" if the device waits in a hand-off, or "host" if the CPU does. For a graph that runs in the
            port's own queue, it is "inline".
        memory_reason: This text says why the memory is not shared, and is empty if it is.
        sync_reason: This text says why the CPU waits, or why a graph does not run inline. Otherwise it is empty.
    """

    memory: str
    sync: str
    memory_reason: str
    sync_reason: str

    def __str__(self) -> str:
        return f"{self.memory}/{self.sync}"


def route_from(record: dict[str, Any]) -> Route:
    memory, sync = _native.memory_route_name(record["memory"]), _native.sync_route_name(record["sync"])
    return Route(memory, sync, with_python_names(record["memory_reason"]), with_python_names(record["sync_reason"]))


class Resource(ClosedWhenDropped):
    """A resource is one reference to a buffer or a texture.

    The memory stays until the reference is closed or dropped, and the GPU and every array are done with it.

    Attributes:
        hub: The resource belongs to this `Hub`.
    """

    def __init__(self, hub: HubLike, handle: int) -> None:
        self.hub: Any = hub
        self._hub = hub
        self._reference = [handle]  # a list, as only one thread can take the handle out
        self._is_made = True
        hub._parts.add(self)

    @property
    def _id(self) -> int:
        try:
            return self._reference[0]
        except IndexError:
            raise StaleHandleError(f"the {type(self).__name__.lower()} is closed") from None

    @functools.cached_property
    def _info(self) -> dict[str, Any]:
        return _native.resource_get_info(self._hub._handle, self._id)

    @property
    def label(self) -> str:
        """Messages use this name for the resource."""
        return str(self._info["label"])

    def route(self, source: PortLike, target: PortLike) -> Route:
        """Tells how the resource passes from one port to another.

        Args:
            source: This port releases the resource.
            target: This port holds the resource next.

        Returns:
            The route gives the reason if it is not the best one.

        Raises:
            UnsupportedError: There is no route.
            DeviceMismatchError: The ports are on different devices, and no copy is allowed.
            NotRegisteredError: The resource lists its ports, and one of the two is not among them.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        return route_from(_native.resource_get_route(source._handle, target._handle, self._id))

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "a resource is no array, but the view that a hold gives is one: in a block of "
            "`with port.write(resource) as view:`, call `torch.from_dlpack(view)`; or copy it with download()"
        )

    __dlpack__ = __dlpack_device__ = __array__

    def _retained(self) -> int:
        handle = self._id
        _native.resource_retain(self._hub._handle, handle)
        return handle

    def _drop(self) -> None:
        self._hub._parts.discard(self)  # the set's own callback would swallow a Ctrl-C
        self.close()

    def close(self) -> None:
        """Drops this reference. Closing it again does nothing.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        try:
            # With no Python code, and so no interrupt, between the two calls.
            next(map(_native.resource_destroy, [self._hub._handle], map(list.pop, [self._reference])))
        except (IndexError, StaleHandleError):  # closed before, or gone with the hub
            return


class Lease(Resource):
    """An array's reference. While there is one, the hub and the ports that keep memory do not end."""

    def __init__(self, resource: Resource) -> None:
        self.hub = self._hub = resource._hub  # A lease is not among the parts that close with the hub.
        self._reference = [resource._retained()]
        self._is_made = True
        self._hub._leases.add(id(self))

    def close(self) -> None:
        super().close()
        self._hub._leases.discard(id(self))
        self._hub._end_deferred()

    _drop = close


class Buffer(Resource):
    """A buffer is a resource of plain bytes, with the shape and dtype that its arrays have. `Hub.buffer` makes one."""

    def __init__(self, hub: HubLike, handle: int, layout: Layout | None = None, offset: int = 0) -> None:
        super().__init__(hub, handle)
        self._layout = layout or Layout.packed(self._info["size"], "uint8")
        self._offset = offset

    @property
    def shape(self) -> tuple[int, ...]:
        """Arrays of the buffer have this shape."""
        return self._layout.shape

    @property
    def dtype(self) -> str:
        """The elements have this type, such as "float32"."""
        return self._layout.dtype

    @property
    def strides(self) -> tuple[int, ...]:
        """Neighbouring elements on each axis lie this many bytes apart."""
        return self._layout.strides

    @property
    def offset(self) -> int:
        """The first element lies this many bytes into the native buffer."""
        return self._offset

    @property
    def nbytes(self) -> int:
        """The elements total this many bytes."""
        return self._layout.nbytes

    def reinterpret(
        self, shape: int | Iterable[int], dtype: object, *, offset: int = 0, strides: Iterable[int] | None = None
    ) -> "Buffer":
        """Sees the same memory as an array of another shape or dtype. Both buffers are one resource, so hold only one.

        Args:
            shape: The new buffer has this shape.
            dtype: The new buffer's elements have this type.
            offset: The new buffer starts this many bytes past this buffer's first element.
            strides: The new buffer has these strides, in bytes. By default it is packed.

        Returns:
            The new buffer is another reference to the same resource.

        Raises:
            BadArgumentError: The array would reach outside the memory, or is not aligned to its elements.

        Threads and blocking:
            Any thread may call this. The call never blocks.
        """
        layout = Layout.packed(shape, dtype_name(dtype))
        if strides is not None:
            layout = layout._replace(strides=tuple(strides))
        if len(layout.strides) != len(layout.shape):
            raise BadArgumentError(f"the shape {layout.shape} and the strides {layout.strides} differ in length")
        first = self._offset + offset
        if any(each % layout.item_size for each in (first, *layout.strides)):
            raise BadArgumentError(f"the offset and the strides must be multiples of {layout.item_size} bytes")
        low, high = (first + end for end in layout.span)
        if low < 0 or high > self._info["size"]:
            raise BadArgumentError(f"it would reach from byte {low} to {high} of a buffer of {self._info['size']}")
        return Buffer(self.hub, self._retained(), layout, first)

    def __repr__(self) -> str:
        return f"<gpubaton.Buffer {self.shape} {self.dtype}>"


@functools.cache
def texel_of(format_id: int) -> tuple[str, int]:
    """The dtype and the count of a texel's elements."""
    info = _native.format_get_info(format_id)
    if _native.format_name(format_id) == "rgb10a2-unorm":
        return "uint32", 1
    is_float = info["number"] in (C["NUMBER_FLOAT"], C["NUMBER_DEPTH"])
    kind = "float" if is_float else "int" if info["number"] in (C["NUMBER_SNORM"], C["NUMBER_SINT"]) else "uint"
    return f"{kind}{8 * info['texel_size'] // info['channels']}", info["channels"]


class Texture(Resource):
    """A texture is a resource of texels. `Hub.texture` makes one.

    Row 0 is the first row in every API. As an array, a 2D texture has the shape (height, width, channels), or
    (height, width) if it has one channel.
    """

    @property
    def width(self) -> int:
        """Level 0 has this many texels in a row."""
        return int(self._info["width"])

    @property
    def height(self) -> int:
        """Level 0 has this many rows."""
        return int(self._info["height"])

    @property
    def depth(self) -> int:
        """A 3D texture has this many slices."""
        return int(self._info["depth"])

    @property
    def layers(self) -> int:
        """The texture has this many layers."""
        return int(self._info["layers"])

    @property
    def levels(self) -> int:
        """The texture has this many mip levels."""
        return int(self._info["levels"])

    @property
    def format(self) -> str:
        """The texels have this format, such as "rgba8-unorm"."""
        return _native.format_name(self._info["format"])

    @property
    def kind(self) -> str:
        """The texture has this shape, such as "2d" or "cube"."""
        return _native.shape_name(self._info["shape"])

    @property
    def linear(self) -> bool:
        """This is true if the rows lie a fixed pitch apart, so that the texture can be an array."""
        return bool(self._info["flags"] & C["RESOURCE_LINEAR"])

    @functools.cached_property
    def _plane_formats(self) -> tuple[int, ...]:
        info = _native.format_get_info(self._info["format"])
        return tuple(info["planes"][: info["plane_count"]])

    def _size(self, plane: int, level: int) -> tuple[int, int]:
        planes = len(self._plane_formats)
        if plane not in range(planes) or level not in range(self.levels):
            raise BadArgumentError(
                f"texture '{self.label}' has {planes} planes and {self.levels} levels, "
                f"so no plane {plane} of level {level}"
            )
        halved = int(plane > 0)
        return max(1, (self.width + halved) >> halved >> level), max(1, (self.height + halved) >> halved >> level)

    def _layout_of(self, plane: int, level: int) -> Layout:
        """Packed, with every layer or slice."""
        width, height = self._size(plane, level)
        dtype, channels = texel_of(self._plane_formats[plane])
        slices = (max(1, self.depth >> level),) if self.kind == "3d" else (self.layers,)
        return Layout.packed(
            (slices if self.kind not in ("1d", "2d") else ())
            + ((width,) if self.kind.startswith("1d") else (height, width))
            + ((channels,) if channels > 1 else ()),
            dtype,
        )

    def _expect_one_plane(self, or_else: str = "") -> None:
        if len(self._plane_formats) > 1:
            raise IncompatibleFormatError(
                f"texture '{self.label}' is {self.format}, so name one of its planes{or_else}"
            )

    def __repr__(self) -> str:
        if not self._reference or not self._hub._handle.is_open():
            return "<gpubaton.Texture, closed>"
        return f"<gpubaton.Texture {self.width}x{self.height} {self.format}>"


def id_of(resource: Resource, kind: type[Resource] = Resource) -> int:
    if not isinstance(resource, kind):
        raise TypeError(f"a gpubaton.{kind.__name__} is needed here, not {type(resource).__name__}")
    return resource._id
