"""Descriptions of resources, and the calls that a hub and a pool share."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypedDict, TypeVar

from .. import _native
from .._base.errors import BadArgumentError
from .._base.layout import Layout, dtype_name
from .._base.names import APIS, FORMATS, KINDS, C, api_bits, flags, look_up, usage_bits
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
    """The arguments of `Hub.buffer`, for a ring or a channel."""

    def __init__(self, shape: int | Iterable[int], dtype: object = "uint8", **options: "Unpack[BufferOptions]") -> None:
        self._layout = Layout.packed(shape, dtype_name(dtype))
        self._record = {**_common_record(options, BufferOptions), "size": self._layout.nbytes}


class TextureDesc:
    """The arguments of `Hub.texture`, for a ring or a channel."""

    def __init__(
        self, width: int, height: int = 1, format: str = "rgba8-unorm", **options: "Unpack[TextureOptions]"
    ) -> None:
        levels = options.get("levels")
        self._record = {
            **_common_record(options, TextureOptions),
            "width": width,
            "height": height,
            "format": look_up(FORMATS, format, "format"),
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
        desc = BufferDesc(shape, dtype, **options)
        return self._make(type(self)._make_buffer, desc._record, lambda made: Buffer(self._owner(), made, desc._layout))

    def texture(
        self, width: int, height: int = 1, format: str = "rgba8-unorm", **options: "Unpack[TextureOptions]"
    ) -> Texture:
        record = TextureDesc(width, height, format, **options)._record
        return self._make(type(self)._make_texture, record, lambda made: Texture(self._owner(), made))
