"""Arrays as pictures, and the description of a conversion."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict, cast

from .._base.errors import BadArgumentError, IncompatibleFormatError
from .._base.layout import Layout
from .._base.names import MATRICES, C, flags, look_up
from .._core.descs import expect_known
from .._core.resources import Texture, id_of

ELEMENTS = {
    "uint8": C["ELEMENT_U8"],
    "uint16": C["ELEMENT_U16"],
    "float16": C["ELEMENT_F16"],
    "bfloat16": C["ELEMENT_BF16"],
    "float32": C["ELEMENT_F32"],
    "uint32": C["ELEMENT_U32"],
    "int32": C["ELEMENT_I32"],
}
_FILTERS = {"nearest": C["FILTER_NEAREST"], "bilinear": C["FILTER_BILINEAR"], "antialiased": C["FILTER_ANTIALIASED"]}
YCBCR_MATRICES = {name: number for name, number in MATRICES.items() if name not in ("untagged", "gbr")}
CHANNELS = {1: "l", 2: "rg", 3: "rgb", 4: "rgba"}
_AXES = {"hwc": (0, 1, 2), "chw": (1, 2, 0)}


class ConversionOptions(TypedDict, total=False):
    layout: str | None
    channels: str | None
    scale: float | Iterable[float]
    bias: float | Iterable[float]
    clamp: tuple[float, float]
    decode_srgb: bool
    encode_srgb: bool
    flip: bool
    at: tuple[int, int]
    plane: int
    level: int
    layer: int
    columns: int
    resize: bool | str
    region: tuple[int, int]
    distances: tuple[float, float]
    matrix: str
    full_range: bool


class Picture(NamedTuple):
    height: int
    width: int
    channels: int
    row_stride: int
    pixel_stride: int
    channel_stride: int


def _picture_of(array: Layout, order: str | None, size: tuple[int, int]) -> Picture:
    """Where `order` is not given, the shape tells it, or else `size`, a width and a height."""
    shape, strides = array.shape, array.strides
    named = None if order is None else str(order).lower()
    if named not in (None, "hw", *_AXES):
        raise BadArgumentError(
            f"layout is {order!r}, and must be 'HW', 'HWC' or 'CHW', with an N before it for a batch"
        )
    while len(shape) > (2 if named == "hw" else 3) and shape[0] == 1:  # a batch of one
        shape, strides = shape[1:], strides[1:]
    if not array.nbytes or len(shape) not in ((2, 3) if not named else (len(named),)):
        raise BadArgumentError(f"the shape {array.shape} is not that of one picture in {order or 'HW, HWC or CHW'}")
    if len(shape) == 2:
        return Picture(shape[0], shape[1], 1, strides[0], strides[1], array.item_size)
    found = [
        Picture(shape[y], shape[x], shape[c], strides[y], strides[x], strides[c])
        for y, x, c in ([_AXES[named]] if named else _AXES.values())
        if shape[c] in CHANNELS
    ]
    if not found:
        raise BadArgumentError(f"the shape {array.shape} has no axis of 1 to 4 channels for {order or 'HWC or CHW'}")
    if len(found) > 1 and shape != (1, 1, 1):
        found = [each for each in found if (each.width, each.height) == size]
        if len(found) != 1:
            raise BadArgumentError(f"the shape {array.shape} could be HWC or CHW; say which with layout=")
    return found[0]


def _split_batch(array: Layout, order: str | None) -> tuple[int, int, Layout, str | None]:
    """Gives the number of pictures, their stride, and the array and the layout of one."""
    if order is None and (len(array.shape) != 4 or array.shape[0] == 1):
        return 1, 0, array, None
    if order is not None and str(order).lower() not in ("nhw", "nhwc", "nchw"):
        return 1, 0, array, order
    if not array.nbytes or len(array.shape) != len(order or "NHWC"):
        raise BadArgumentError(f"the shape {array.shape} is not that of a batch in {order or 'NHWC or NCHW'}")
    picture = array._replace(shape=array.shape[1:], strides=array.strides[1:])
    return array.shape[0], array.strides[0], picture, order and order[1:]


def _region_of(picture: Picture, size: tuple[int, int], label: str, options: ConversionOptions) -> tuple[int, int]:
    """The library takes (0, 0) for all the room that there is."""
    if options.get("resize"):
        if min(options.get("region", (1, 1))) < 1:
            raise BadArgumentError(f"region is {options['region']}, and must be a width and a height")
        return options.get("region", (0, 0))
    if "region" in options:
        raise BadArgumentError("region= goes with resize=")
    if "at" not in options and "columns" not in options and (picture.width, picture.height) != size:
        raise BadArgumentError(
            f"the picture is {picture.width}x{picture.height}, and texture '{label}' is "
            f"{size[0]}x{size[1]}; for a part of it, give at=(x, y), and to resize it, resize=True"
        )
    return picture.width, picture.height


def _for_each_channel(given: float | Iterable[float], alpha: float, name: str) -> list[float]:
    values: list[Any] = (
        list(given) if isinstance(given, Iterable) and getattr(given, "ndim", None) != 0 else [given] * 3
    )
    if len(values) not in (3, 4):
        raise BadArgumentError(f"{name} is one number, or one for each of red, green, blue and perhaps alpha")
    return [*values, alpha][:4]


def conversion_record(array: Layout, texture: Texture, options: ConversionOptions) -> dict[str, Any]:
    """All but where the array is."""
    if options:
        expect_known(options, ConversionOptions.__annotations__)
    handle = id_of(texture, Texture)
    if array.dtype not in ELEMENTS:
        raise IncompatibleFormatError(f"the array is {array.dtype}; a conversion takes {', '.join(ELEMENTS)}")
    if "plane" not in options and "matrix" not in options:
        texture._expect_one_plane(", or give matrix= for its RGB")
    size = texture._size(options.get("plane", 0), options.get("level", 0))
    if all(map(_is_constant, options.values())):
        return _describe_again(array, size, texture.label, *options.items()) | {"texture": handle}
    return _describe(array, size, texture.label, options) | {"texture": handle}


def _is_constant(value: object) -> bool:
    """A list or a tensor may have changed by the next call."""
    return all(map(_is_constant, value)) if type(value) is tuple else type(value) in (str, bool, int, float)


@functools.lru_cache(256)
def _describe_again(array: Layout, size: tuple[int, int], label: str, *options: tuple[str, Any]) -> dict[str, Any]:
    """A loop converts alike each time, and its GPU is idle until this returns."""
    return _describe(array, size, label, cast(ConversionOptions, dict(options)))


def _describe(array: Layout, size: tuple[int, int], label: str, options: ConversionOptions) -> dict[str, Any]:
    count, picture_stride, array, order = _split_batch(array, options.get("layout"))
    picture = _picture_of(array, order, size)
    width, height = _region_of(picture, size, label, options)
    resize = options.get("resize")
    channels = options.get("channels") or CHANNELS[picture.channels]
    if len(channels) != picture.channels:
        raise BadArgumentError(f"channels is {channels!r}, and the picture has {picture.channels}")
    is_scaled = "scale" in options or "bias" in options
    x, y = options.get("at", (0, 0))
    record: dict[str, Any] = picture._asdict() | {
        "flags": flags(
            CONVERT_FLIP=options.get("flip"),
            CONVERT_DECODE_SRGB=options.get("decode_srgb"),
            CONVERT_ENCODE_SRGB=options.get("encode_srgb"),
            CONVERT_SCALE=is_scaled,
            CONVERT_CLAMP="clamp" in options,
            CONVERT_DISTANCE="distances" in options,
            CONVERT_FULL_RANGE=options.get("full_range"),
        ),
        "element": ELEMENTS[array.dtype],
        "layout": C["LAYOUT_STRIDED"],
        "channels": channels,
        "plane": options.get("plane"),
        "level": options.get("level"),
        "layer": options.get("layer"),
        "x": x,
        "y": y,
        "width": width,
        "height": height,
        "picture_width": picture.width,
        "picture_height": picture.height,
        "filter": look_up(_FILTERS, resize, "resize") if isinstance(resize, str) else None,
        "count": count,
        "picture_stride": picture_stride,
        "columns": options.get("columns"),
        "distances": options.get("distances"),
    }
    if "matrix" in options:
        record["matrix"] = look_up(YCBCR_MATRICES, options["matrix"], "matrix")
    elif options.get("full_range"):
        raise BadArgumentError("full_range= goes with matrix=")
    if is_scaled:
        record["scale"] = _for_each_channel(options.get("scale", 1.0), 1.0, "scale")
        record["bias"] = _for_each_channel(options.get("bias", 0.0), 0.0, "bias")
        record["scale"][3] = record["scale"][3] or -0.0  # The library takes 0.0 for a scale that was left out.
    if "clamp" in options:
        record["low"], record["high"] = options["clamp"]
        if not record["low"] < record["high"]:
            raise BadArgumentError(f"clamp is {options['clamp']}, and must run from low to high")
    return record
