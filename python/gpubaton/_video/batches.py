"""A batch maker turns decoded pictures upright, resizes and normalises them, and puts each in its place."""

import importlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import _native
from .._base.layout import Layout
from .._core.pool import Pool
from .._core.resources import Buffer, Texture
from .._ports.conversion import ConversionOptions, conversion_record
from .._ports.cuda import CudaPort
from .._ports.device_port import DevicePort
from .._ports.host import HostPort
from .._services.pixels import Pixels
from .._services.video import Colour, VideoFrame
from .appearance import Appearance, colour_of, fits_planes
from .decoders import SpareDecoders
from .rendering import Renderer

# A picture comes with its place in the batch. A batch is cut short if its pictures end early.
Placed = Iterable[tuple[int, Any]]
_MOST_SHRINKING, _SHRINKING_STEP = 63, 8  # One conversion divides a side by at most the first.


class Request(NamedTuple):
    height: int
    width: int
    layout: str  # This is "CHW", "HWC" or "texture".
    dtype: str
    scale: tuple[float, ...] | None
    bias: tuple[float, ...]
    is_deep: bool  # The pictures keep more than 8 bits on their way.

    @property
    def shape(self) -> tuple[int, ...]:
        size = self.height, self.width
        return {"CHW": (3, *size), "HWC": (*size, 3), "texture": (*size, 4)}[self.layout]

    def stored_size(self, look: Appearance) -> tuple[int, int]:
        return (self.width, self.height) if look.is_transposed else (self.height, self.width)


def _resized(rgb: Any, height: int, width: int) -> Any:
    """Pillow's filter is torch's, and libswscale's differs at the edges. Pillow takes deep samples only as planes."""
    numpy, pillow = importlib.import_module("numpy"), importlib.import_module("PIL.Image")
    if rgb.shape[:2] == (height, width):
        return rgb
    parts = [rgb] if rgb.dtype == "uint8" else rgb.transpose(2, 0, 1).astype("float32", order="C")
    return numpy.dstack([pillow.fromarray(each).resize((width, height), pillow.BILINEAR) for each in parts])


class HostBatches:
    def __init__(self, request: Request, look: Appearance, **rendering: bool) -> None:
        self._request = request
        self._look = look
        self._renderer = Renderer("rgb48le" if request.is_deep else "rgb24", **rendering)

    def make(self, batch: tuple[int, ...], pictures: Placed) -> Any:
        numpy, request, look = importlib.import_module("numpy"), self._request, self._look
        result = numpy.empty(batch + request.shape, request.dtype)
        places, count = result if batch else result[None], 0
        for place, frame in pictures:
            count += 1
            rgb = _resized(self._renderer.render(frame), *request.stored_size(look))
            rgb = rgb.swapaxes(0, 1) if look.is_transposed else rgb
            rgb = rgb[:: -1 if look.flips_down else 1, :: -1 if look.flips_across else 1]
            if request.dtype != "uint8":
                scale = numpy.float32(request.scale or 1) / (65535 if request.is_deep else 255)
                rgb = rgb * scale + numpy.float32(request.bias)
            places[place] = rgb.transpose(2, 0, 1) if request.layout == "CHW" else rgb
        return result[:count] if batch and count < len(result) else result


class Ports(NamedTuple):
    device: DevicePort[Any]
    host: HostPort
    pool: Pool
    spare_decoders: SpareDecoders


def _as_stored(request: Request, look: Appearance) -> tuple[Layout, int]:
    """The strides and the offset of the result turn a stored picture upright, so that costs no pass."""
    strides = Layout.packed(request.shape, request.dtype).strides
    down, across, channel = (*strides[1:], strides[0]) if request.layout == "CHW" else strides
    offset = 0
    if look.flips_down:
        offset, down = offset + (request.height - 1) * down, -down
    if look.flips_across:
        offset, across = offset + (request.width - 1) * across, -across
    shape = (*request.stored_size(look), 4 if request.layout == "texture" else 3)
    return Layout(
        shape, request.dtype, (across, down, channel) if look.is_transposed else (down, across, channel)
    ), offset


def _options_for(texture: Texture, colour: Colour, size: tuple[int, ...]) -> ConversionOptions:
    options: ConversionOptions = {"layout": "HWC", "resize": (texture.height, texture.width) != size}
    if texture.format in ("nv12", "p010"):
        options |= {"matrix": colour.matrix, "full_range": colour.full_range}
    return options


class DeviceBatches:
    def __init__(self, ports: Ports, request: Request, look: Appearance, **rendering: bool) -> None:
        self.ports = ports
        self._request = request
        self._look = look
        self._renderer = Renderer("rgba64le" if request.is_deep else "rgba", **rendering)
        self._takes_planes = not any(rendering.values())
        self._stored_layout, self._stored_offset = _as_stored(request, look)
        self._step = Layout.packed(request.shape, request.dtype).nbytes
        self._last_conversion: tuple[object, dict[str, Any]] = None, {}

    def _upload_planes(self, frame: Any) -> Texture:
        numpy, (port, host, pool, _) = importlib.import_module("numpy"), self.ports
        is_deep = frame.format.components[0].bits > 8
        luma, *chroma = (
            numpy.frombuffer(each, "uint16" if is_deep else "uint8").reshape(each.height, -1)[:, : each.width]
            for each in frame.planes
        )
        texture = pool.texture(frame.width, frame.height, "p010" if is_deep else "nv12", ports=[port, host])
        for plane, samples in enumerate((luma, numpy.stack(chroma, -1))):
            host.upload(texture, samples << 6 if is_deep else numpy.ascontiguousarray(samples), plane=plane)
        return texture

    def _upload_rgb(self, frame: Any) -> Texture:
        port, host, pool, _ = self.ports
        format = "rgba16-unorm" if self._request.is_deep else "rgba8-unorm"
        texture = pool.texture(frame.width, frame.height, format, ports=[port, host])
        host.upload(texture, self._renderer.render(frame))
        return texture

    def _shrunk(self, texture: Texture, colour: Colour) -> Texture:
        """The result is small enough for one conversion to give the size that was asked for."""
        port, _, pool, _ = self.ports
        sides = texture.height, texture.width
        size = tuple(
            side // _SHRINKING_STEP if side > _MOST_SHRINKING * wanted else side
            for side, wanted in zip(sides, self._stored_layout.shape)
        )
        if size == sides:
            return texture
        picture, smaller = pool.buffer((*size, 4), "float32"), pool.texture(size[1], size[0], "rgba32-float")
        port.from_texture(texture, picture, **_options_for(texture, colour, size))
        port.to_texture(picture, smaller, layout="HWC")
        return self._shrunk(smaller, colour)

    def _describe(self, texture: Texture, colour: Colour) -> dict[str, Any]:
        options = _options_for(texture, colour, self._stored_layout.shape[:2])
        if self._request.scale:
            options |= {"scale": self._request.scale, "bias": self._request.bias}
        return conversion_record(self._stored_layout, texture, options)

    def _write(self, frame: Any, places: Buffer, place: int) -> None:
        """Several threads' decoders share Python's lock, so a conversion is described only when its frames change."""
        if isinstance(frame, VideoFrame):
            texture, colour, kind = frame.texture, frame.colour, None
        else:
            has_planes = self._takes_planes and fits_planes(frame)
            texture = self._upload_planes(frame) if has_planes else self._upload_rgb(frame)
            colour, kind = colour_of(frame), frame.format.name
        height, width, _ = self._stored_layout.shape
        if frame.height > _MOST_SHRINKING * height or frame.width > _MOST_SHRINKING * width:
            texture = self._shrunk(texture, colour)
        key = frame.width, frame.height, colour, kind
        if key != self._last_conversion[0]:
            self._last_conversion = key, self._describe(texture, colour)
        where = {"texture": texture._id, "buffer": places._id, "offset": place * self._step + self._stored_offset}
        _native.convert_from_texture(self.ports.device._handle, self._last_conversion[1] | where)

    def _texture_of(self, places: Buffer, place: int) -> Texture:
        request = self._request
        format = {"uint8": "rgba8-unorm", "float16": "rgba16-float", "float32": "rgba32-float"}[request.dtype]
        texture = self.ports.pool.texture(request.width, request.height, format)
        picture = places.reinterpret(request.shape, request.dtype, offset=place * self._step)
        self.ports.device.to_texture(picture, texture, layout="HWC")
        return texture

    def make(self, batch: tuple[int, ...], pictures: Placed) -> Any:
        (port, host, pool, _), request = self.ports, self._request
        places, count = pool.buffer((max([1, *batch]), *request.shape), request.dtype), 0
        for place, frame in pictures:
            count += 1
            self._write(frame, places, place)
        if request.layout == "texture":
            textures = [self._texture_of(places, place) for place in range(count)]
            return textures if batch else textures[0]
        result = places.reinterpret((count, *request.shape) if batch else request.shape, request.dtype)
        return Pixels(port, result, host) if isinstance(port, CudaPort) else result
