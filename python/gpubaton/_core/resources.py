"""Buffers and textures."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

from .. import _native
from .._base.errors import BadArgumentError, IncompatibleFormatError, StaleHandleError
from .._base.layout import Layout, dtype_name
from .._base.lifetime import ClosedWhenDropped
from .._base.names import C
from .._base.protocols import HubLike, PortLike


@dataclass(frozen=True)
class Route:
    """How a resource passes from one port to another, and why no better."""

    memory: str
    sync: str
    memory_reason: str
    sync_reason: str

    def __str__(self) -> str:
        return f"{self.memory}/{self.sync}"


class Resource(ClosedWhenDropped):
    """One reference to a buffer or texture. The memory stays until the GPU and every array are done with it."""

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
        return str(self._info["label"])

    def route(self, source: PortLike, target: PortLike) -> Route:
        route = _native.resource_get_route(source._handle, target._handle, self._id)
        memory, sync = _native.memory_route_name(route["memory"]), _native.sync_route_name(route["sync"])
        return Route(memory, sync, route["memory_reason"], route["sync_reason"])

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a resource is no array; take the view that a hold gives, or download it")

    def _retained(self) -> int:
        handle = self._id
        _native.resource_retain(self._hub._handle, handle)
        return handle

    def _drop(self) -> None:
        self._hub._parts.discard(self)  # the set's own callback would swallow a Ctrl-C
        self.close()

    def close(self) -> None:
        try:
            # With no Python code, and so no interrupt, between the two calls.
            next(map(_native.resource_destroy, [self._hub._handle], map(list.pop, [self._reference])))
        except (IndexError, StaleHandleError):  # closed before, or gone with the hub
            return


class Lease(Resource):
    """An array's reference. While there is one, the hub and the ports that keep memory do not end."""

    def __init__(self, resource: Resource) -> None:
        super().__init__(resource.hub, resource._retained())
        self._hub._parts.discard(self)
        self._hub._leases.add(id(self))

    def close(self) -> None:
        super().close()
        self._hub._leases.discard(id(self))
        self._hub._end_deferred()


class Buffer(Resource):
    """Bytes, and the array that they are seen as."""

    def __init__(self, hub: HubLike, handle: int, layout: Layout | None = None, offset: int = 0) -> None:
        super().__init__(hub, handle)
        self._layout = layout or Layout.packed(self._info["size"], "uint8")
        self._offset = offset

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def dtype(self) -> str:
        return self._layout.dtype

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return self._layout.strides

    @property
    def offset(self) -> int:
        """Of the first element in the native buffer, in bytes."""
        return self._offset

    @property
    def nbytes(self) -> int:
        """Of the elements."""
        return self._layout.nbytes

    def reinterpret(
        self, shape: int | Iterable[int], dtype: object, *, offset: int = 0, strides: Iterable[int] | None = None
    ) -> "Buffer":
        """The same resource as another array, `offset` bytes past this one's first element."""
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
    """Row 0 is the first row in every API. As an array it is (height, width, channels), or (height, width)."""

    @property
    def width(self) -> int:
        return int(self._info["width"])

    @property
    def height(self) -> int:
        return int(self._info["height"])

    @property
    def depth(self) -> int:
        return int(self._info["depth"])

    @property
    def layers(self) -> int:
        return int(self._info["layers"])

    @property
    def levels(self) -> int:
        return int(self._info["levels"])

    @property
    def format(self) -> str:
        return _native.format_name(self._info["format"])

    @property
    def kind(self) -> str:
        return _native.shape_name(self._info["shape"])

    @property
    def linear(self) -> bool:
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

    def _expect_one_plane(self) -> None:
        if len(self._plane_formats) > 1:
            raise IncompatibleFormatError(f"texture '{self.label}' is {self.format}, so name one of its planes")

    def __repr__(self) -> str:
        if not self._reference or not self._hub._handle.is_open():
            return "<gpubaton.Texture, closed>"
        return f"<gpubaton.Texture {self.width}x{self.height} {self.format}>"


def id_of(resource: Resource, kind: type[Resource] = Resource) -> int:
    if not isinstance(resource, kind):
        raise TypeError(f"a gpubaton.{kind.__name__} is needed here, not {type(resource).__name__}")
    return resource._id
