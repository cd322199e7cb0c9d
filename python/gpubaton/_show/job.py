"""This module decides how an array becomes a picture, and describes that as a job for the native painter."""

import functools
import importlib
import math
import warnings
from typing import Any, NamedTuple

from .._base.errors import BadArgumentError, IncompatibleFormatError
from .._base.layout import Layout
from .._ports.conversion import CHANNELS

LARGEST_SIDE = 16384  # Every GPU has textures of this side.
_GAP = 2
NO_CHANNEL = 4
_LAYOUTS = ("HW", "HWC", "CHW", "NHW", "NHWC", "NCHW", "NNHW")
# These three are in the order of the enums in native/paint/job.h.
_ELEMENTS = (
    *("bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64"),
)
_GIVEN_LIMITS, _GUESSED_LIMITS, _AUTO_LIMITS = range(3)
_PLAIN, _COLOUR_MAP, _LABELS, _GUESSED_LABELS = range(4)

Limits = tuple[float, float] | str | None


class Options(NamedTuple):
    layout: str | None
    channels: str | None
    limits: Limits
    colours: bytes | str | None  # This is a colour map's table, or "labels".
    columns: int | None
    encode_srgb: bool
    flip: bool


def limits_of(given: Any) -> Limits:
    if given is None or (isinstance(given, str) and given == "auto"):
        return given
    try:
        low, high = map(float, () if isinstance(given, str) else given)
    except (TypeError, ValueError):
        low = high = math.nan
    if low == high or not abs(low) + abs(high) < 3e38:
        raise BadArgumentError(f"limits is {given!r}, and must be 'auto' or two finite values that differ")
    return low, high


def _table_of(colour_map: Any) -> bytes:
    numpy = importlib.import_module("numpy")
    steps = numpy.linspace(0, 1, 256)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Several collections have a "RdBu", and cmap takes the usual one.
            function = colour_map if callable(colour_map) else importlib.import_module("cmap").Colormap(colour_map)
        colours = numpy.asarray(function(steps), float).reshape(len(steps), -1)[:, :3]
    except (TypeError, ValueError) as error:
        raise BadArgumentError(f"cmap is {colour_map!r}, which is no colour map: {error}") from None
    return bytes(numpy.c_[colours.clip(0, 1) * 255 + 0.5, 0 * steps + 255].astype("uint8"))


_table_named = functools.lru_cache(16)(_table_of)


def colours_of(colour_map: Any) -> bytes | str | None:
    if isinstance(colour_map, str):
        return colour_map if colour_map == "labels" else _table_named(colour_map)
    return None if colour_map is None else _table_of(colour_map)


def _guess_layout(shape: tuple[int, ...]) -> str:
    """The last axis is the channels if it can be, and otherwise the axis before the rows is."""
    if len(shape) == 2:
        return "HW"
    batch = "N" * (len(shape) - 3)
    return batch + ("HWC" if shape[-1] in CHANNELS else "CHW" if shape[-3] in CHANNELS else "NHW")


def _axes_of(array: Layout, given: str | None) -> list[tuple[int, int]]:
    """Gives the extent and the stride of both axes of pictures, and of the rows, columns and channels."""
    layout = None if given is None else str(given).upper()
    if layout not in (None, *_LAYOUTS):
        raise BadArgumentError(f"layout is {given!r}, and must be one of {', '.join(_LAYOUTS)}")
    axes = list(zip(array.shape, array.strides))
    while len(axes) > (len(layout) if layout else 3) and axes[0][0] == 1:
        del axes[0]
    if not array.nbytes or len(axes) not in ([len(layout)] if layout else [2, 3, 4]):
        raise BadArgumentError(
            f"the shape {array.shape} is not that of a picture or a batch{f' in {given}' * bool(given)}"
        )
    layout = layout or _guess_layout(tuple(extent for extent, _ in axes))
    pictures = [axis for letter, axis in zip(layout, axes) if letter == "N"]
    found = [(1, 0)] * (2 - len(pictures)) + pictures + [dict(zip(layout, axes)).get(each, (1, 0)) for each in "HWC"]
    if found[-1][0] not in CHANNELS:
        raise BadArgumentError(f"the shape {array.shape} has no axis of 1 to 4 channels for {layout}")
    return found


def _sources_of(given: str | None, count: int) -> list[int]:
    letters = given or CHANNELS[count]
    meant = letters.replace("l", "rgb").replace("x", "")
    if len(letters) != count or len(set(meant)) != len(meant) or not set(meant) <= set("rgba"):
        raise BadArgumentError(
            f"channels is {given!r}, and must name each of the picture's {count} by r, g, b, a, l or x"
        )
    places = {each: at for at, letter in enumerate(letters) for each in letter.replace("l", "rgb")}
    return [places.get(each, NO_CHANNEL) for each in "rgba"]


def _look_of(dtype: str, channels: int, options: Options) -> dict[str, Any]:
    is_integer = "int" in dtype
    white = 65535 if dtype == "uint16" else 255 if is_integer else 1
    if options.colours and channels != 1:
        raise BadArgumentError(
            f"cmap is for one channel, and the picture has {channels}; for a batch, give layout='NHW'"
        )
    if options.colours == "labels" and "float" in dtype:
        raise BadArgumentError(f"labels are integers, and the array is {dtype}")
    is_bare = options.limits is None and options.colours is None and options.channels is None
    may_be_labels = is_bare and channels == 1 and is_integer
    is_usual = options.limits is None and (dtype == "bool" or (dtype in ("uint8", "uint16") and channels > 1))
    low, high = options.limits if isinstance(options.limits, tuple) else (0, white)
    is_given = is_usual or isinstance(options.limits, tuple)
    colouring = _LABELS if options.colours == "labels" else _COLOUR_MAP if options.colours else _PLAIN
    # A colour map is for data, which should use all of the map.
    is_auto = options.limits == "auto" or colouring == _COLOUR_MAP
    return {
        "limits": _GIVEN_LIMITS if is_given else _AUTO_LIMITS if is_auto else _GUESSED_LIMITS,
        "colouring": _GUESSED_LABELS if may_be_labels else colouring,
        "colours": options.colours if colouring == _COLOUR_MAP else None,
        "low": low,
        "high": high,
        "white": white,
    }


@functools.lru_cache(64)
def job_for(array: Layout, options: Options) -> dict[str, Any]:
    """The job lacks only the addresses."""
    if array.dtype not in _ELEMENTS:
        raise IncompatibleFormatError(f"an array of {array.dtype} cannot be shown; show its abs(), or its real part")
    extents, strides = zip(*_axes_of(array, options.layout))
    outer, inner, height, width, channels = extents
    count = outer * inner
    if options.columns is not None and not (isinstance(options.columns, int) and options.columns > 0):
        raise BadArgumentError(f"columns is {options.columns!r}, and must be an integer above 0")
    columns = min(count, options.columns or math.isqrt(count - 1) + 1)
    grid = columns * (width + _GAP) - _GAP, math.ceil(count / columns) * (height + _GAP) - _GAP
    if max(grid) >= 1 << 31:
        raise BadArgumentError(f"the picture would be {grid[0]}x{grid[1]}, and a side must be under 2**31")
    shrink = math.ceil(max(grid) / LARGEST_SIDE)
    return _look_of(array.dtype, channels, options) | {
        "strides": strides,
        "element": _ELEMENTS.index(array.dtype),
        "element_size": array.item_size,
        "count": count,
        "inner_count": inner,
        "width": width,
        "height": height,
        "channels": channels,
        "columns": columns,
        "gap": _GAP,
        "shrink": shrink,
        "grid_width": grid[0],
        "grid_height": grid[1],
        "painted_width": math.ceil(grid[0] / shrink),
        "painted_height": math.ceil(grid[1] / shrink),
        "sources": _sources_of(options.channels, channels),
        "flips": options.flip,
        "encodes_srgb": options.encode_srgb,
    }
