"""Descriptions of resources, and the calls that a hub and a pool share."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypedDict, TypeVar

from .. import _native
from .._base.errors import BadArgumentError
from .._base.layout import Layout, dtype_name
from .._base.names import APIS, FORMATS, KINDS, TEXTURE_FORMATS, C, api_bits, flags, look_up, usage_bits
from .._base.protocols import HubLike, PortLike
from .._base.turn import give_back, take
from .resources import Buffer, Texture

if TYPE_CHECKING:
    from typing_extensions import Unpack


_Made = TypeVar("_Made")


class SharingOptions(TypedDict, total=False):
    usage: str | Iterable[str]
    allow_copy: bool
    ports: Iterable[PortLike]
    later: str | Iterable[str]
    label: str


class BufferOptions(SharingOptions, total=False):
    host_visible: bool
    vulkan_usage: int


class TextureOptions(BufferOptions, total=False):
    linear: bool
    kind: str
    depth: int
    layers: int
    levels: int | Literal["all"]


def expect_known(options: Iterable[str], known: Iterable[str]) -> None:
    for name in set(options).difference(known):
        raise TypeError(f"there is no option '{name}' here, only {', '.join(sorted(known))}")


def _common_record(options: Any, known: type) -> dict[str, Any]:
    expect_known(options, known.__annotations__)
    ports = None if options.get("ports") is None else [getattr(port, "_handle", port) for port in options["ports"]]
    if ports == []:
        raise BadArgumentError("ports is empty; leave it out to mean all")
    record = {
        "usage": usage_bits(options.get("usage", ())) | flags(USAGE_HOST_VISIBLE=options.get("host_visible")),
        "flags": flags(RESOURCE_ALLOW_COPY=options.get("allow_copy"), RESOURCE_LINEAR=options.get("linear")),
        "label": options.get("label"),
        "ports": ports,
        "later_apis": api_bits(options.get("later", ())),
    }
    if "vulkan_usage" in options:
        record["native_usage"] = [0] * APIS["vulkan"] + [options["vulkan_usage"]]
    return record


def sharing_record(options: SharingOptions) -> dict[str, Any]:
    return _common_record(options, SharingOptions)


class BufferDesc:
    """This class describes the buffers of a ring or a channel. It takes the same arguments as `Hub.buffer`.

    Args:
        shape: Arrays of the buffer have this shape.
        dtype: The elements have this type: a name such as "float32", or a dtype of NumPy, torch, CuPy or JAX.
        options: These are the keywords below.

    Keyword Args:
        usage: The buffer has these uses: "vertex", "index", "indirect", "uniform" or "storage". The default is all.
        ports: Only these ports may use the buffer. By default every port may.
        later: Ports of these APIs will attach later, and must be able to share the buffer.
        allow_copy: If true, a port that cannot share the memory gets a copy of its own.
        host_visible: If true, a host port can work on the memory in place. Such memory is slower for the GPU.
        vulkan_usage: These VkBufferUsageFlags are added.
        label: Messages use this name for the buffer.
    """

    def __init__(self, shape: int | Iterable[int], dtype: object = "uint8", **options: "Unpack[BufferOptions]") -> None:
        self._layout = Layout.packed(shape, dtype_name(dtype))
        self._record = {**_common_record(options, BufferOptions), "size": self._layout.nbytes}


class TextureDesc:
    """This class describes the textures of a ring or a channel. It takes the same arguments as `Hub.texture`.

    Args:
        width: A row has this many texels.
        height: The texture has this many rows.
        format: The texels have this format, such as "rgba8-unorm", "r32-float" or "depth32-float".
        options: These are the keywords below.

    Keyword Args:
        kind: The shape is "2d" (the default), "1d", "3d", "cube", "1d-array", "2d-array" or "cube-array".
        depth: A 3D texture has this many slices.
        layers: An array has this many layers. Each cube counts as six.
        levels: The texture has this many mip levels, or with "all" the whole chain. The default is 1.
        linear: If true, the rows lie a fixed pitch apart, so the texture can be an array.
        usage: The texture has these uses: "sampled", "storage" or "render-target". The default is all.
        ports: Only these ports may use the texture. By default every port may.
        later: Ports of these APIs will attach later, and must be able to share the texture.
        allow_copy: If true, a port that cannot share the memory gets a copy of its own.
        host_visible: If true, a host port can work on a linear texture in place.
        vulkan_usage: These VkImageUsageFlags are added.
        label: Messages use this name for the texture.
    """

    def __init__(
        self, width: int, height: int = 1, format: str = "rgba8-unorm", **options: "Unpack[TextureOptions]"
    ) -> None:
        levels = options.get("levels")
        self._record = {
            **_common_record(options, TextureOptions),
            "width": width,
            "height": height,
            "format": look_up(FORMATS, format, "format", TEXTURE_FORMATS),
            "shape": look_up(KINDS, options.get("kind", "2d"), "kind"),
            "depth": options.get("depth"),
            "layers": options.get("layers"),
            "levels": C["ALL_LEVELS"] if levels == "all" else levels,
        }


class Maker:
    _handle: _native.Handle
    _make_buffer: ClassVar[Callable[..., int]]
    _make_texture: ClassVar[Callable[..., int]]

    def _owner(self) -> HubLike:
        raise NotImplementedError

    def _make(self, make: Callable[..., int], record: dict[str, Any], wrap: Callable[[int], _Made]) -> _Made:
        taken: list[int] = []
        try:
            return wrap(take(taken, make, self._handle, record))
        except BaseException:
            give_back(self._owner()._handle, taken)
            raise

    def buffer(self, shape: int | Iterable[int], dtype: object = "uint8", **options: "Unpack[BufferOptions]") -> Buffer:
        """Makes a buffer that all its ports can share.

        A hub's new buffer is filled with zeros. A pool may give a spare, which has its old contents.

        Args:
            shape: Arrays of the buffer have this shape.
            dtype: The elements have this type: a name such as "float32", or a dtype of NumPy, torch, CuPy or JAX.
            options: `BufferDesc` lists the options.

        Returns:
            The buffer lasts until it is closed or dropped.

        Raises:
            UnsupportedError: A port cannot share the resource, and the message gives the remedy.
            DeviceMismatchError: The ports are on different devices.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        desc = BufferDesc(shape, dtype, **options)
        return self._make(type(self)._make_buffer, desc._record, lambda made: Buffer(self._owner(), made, desc._layout))

    def texture(
        self, width: int, height: int = 1, format: str = "rgba8-unorm", **options: "Unpack[TextureOptions]"
    ) -> Texture:
        """Makes a texture that all its ports can share.

        A hub's new texture is filled with zeros. A pool may give a spare, which has its old contents.

        Args:
            width: A row has this many texels.
            height: The texture has this many rows.
            format: The texels have this format, such as "rgba8-unorm", "r32-float" or "depth32-float".
            options: `TextureDesc` lists the options.

        Returns:
            The texture lasts until it is closed or dropped.

        Raises:
            IncompatibleFormatError: A port cannot use the format.
            UnsupportedError: A port cannot share the resource, and the message gives the remedy.
            DeviceMismatchError: The ports are on different devices.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        record = TextureDesc(width, height, format, **options)._record
        return self._make(type(self)._make_texture, record, lambda made: Texture(self._owner(), made))
