"""A batch maker turns decoded pictures upright, resizes and normalises them, and puts each in its place."""

import importlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from .._core.pool import Pool
from .._core.resources import Buffer, Texture
from .._ports.cuda import CudaPort
from .._ports.device_port import DevicePort
from .._ports.host import HostPort
from .._services.pixels import Pixels
from .._services.video import Colour, VideoFrame
from .appearance import Appearance, colour_of, fits_planes
from .rendering import Renderer

# A picture comes with its place in the batch.
Placed = Iterable[tuple[int, Any]]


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


class HostBatches:
    def __init__(self, request: Request, look: Appearance, **rendering: bool) -> None:
        self._request = request
        self._look = look
        self._renderer = Renderer("rgb48le" if request.is_deep else "rgb24", **rendering)

    def make(self, batch: tuple[int, ...], pictures: Placed) -> Any:
        numpy, request, look = importlib.import_module("numpy"), self._request, self._look
        result = numpy.empty(batch + request.shape, request.dtype)
        places = result if batch else result[None]
        for place, frame in pictures:
            rgb = self._renderer.render(frame, request.stored_size(look))
            rgb = rgb.swapaxes(0, 1) if look.is_transposed else rgb
            rgb = rgb[:: -1 if look.flips_down else 1, :: -1 if look.flips_across else 1]
            if request.dtype != "uint8":
                scale = numpy.float32(request.scale or 1) / numpy.iinfo(rgb.dtype).max
                rgb = rgb * scale + numpy.float32(request.bias)
            places[place] = rgb.transpose(2, 0, 1) if request.layout == "CHW" else rgb
        return result


class Ports(NamedTuple):
    device: DevicePort[Any]
    host: HostPort
    pool: Pool


class DeviceBatches:
    def __init__(self, ports: Ports, request: Request, look: Appearance, **rendering: bool) -> None:
        self._ports = ports
        self._request = request
        self._look = look
        self._renderer = Renderer("rgba64le" if request.is_deep else "rgba", **rendering)
        self._takes_planes = not any(rendering.values())

    def _upload_planes(self, frame: Any) -> Texture:
        numpy, (port, host, pool) = importlib.import_module("numpy"), self._ports
        is_deep = frame.format.components[0].bits > 8
        luma, *chroma = (
            numpy.frombuffer(each, "uint16" if is_deep else "uint8").reshape(each.height, -1)[:, : each.width]
            for each in frame.planes
        )
        texture = pool.texture(frame.width, frame.height, "p010" if is_deep else "nv12", ports=[port, host])
        for plane, samples in enumerate((luma, numpy.stack(chroma, -1))):
            host.upload(texture, samples << 6 if is_deep else numpy.ascontiguousarray(samples), plane=plane)
        return texture

    def _source_of(self, frame: Any) -> tuple[Texture, Colour | None]:
        """The colour is that of a texture with planes."""
        if isinstance(frame, VideoFrame):
            return frame.texture, frame.colour if frame.texture.format in ("nv12", "p010") else None
        if self._takes_planes and fits_planes(frame):
            return self._upload_planes(frame), colour_of(frame)
        return self._upload_rgb(frame), None

    def _upload_rgb(self, frame: Any) -> Texture:
        port, host, pool = self._ports
        format = "rgba16-unorm" if self._request.is_deep else "rgba8-unorm"
        texture = pool.texture(frame.width, frame.height, format, ports=[port, host])
        host.upload(texture, self._renderer.render(frame))
        return texture

    def _as_stored(self, places: Buffer, place: int) -> Buffer:
        """Strides do the turning, so it costs no pass."""
        request, look = self._request, self._look
        step, *strides = places._layout.strides
        down, across, channel = (*strides[1:], strides[0]) if request.layout == "CHW" else strides
        offset = place * step
        if look.flips_down:
            offset, down = offset + (request.height - 1) * down, -down
        if look.flips_across:
            offset, across = offset + (request.width - 1) * across, -across
        strides = [across, down, channel] if look.is_transposed else [down, across, channel]
        shape = (*request.stored_size(look), 4 if request.layout == "texture" else 3)
        return places.reinterpret(shape, request.dtype, offset=offset, strides=strides)

    def _write(self, frame: Any, places: Buffer, place: int) -> None:
        request = self._request
        options: dict[str, Any] = {"scale": request.scale, "bias": request.bias} if request.scale else {}
        if (frame.height, frame.width) != request.stored_size(self._look):
            options |= {"resize": True, "region": (frame.width, frame.height)}
        texture, colour = self._source_of(frame)
        if colour:
            options |= {"matrix": colour.matrix, "full_range": colour.full_range}
        self._ports.device.from_texture(texture, self._as_stored(places, place), layout="HWC", at=(0, 0), **options)

    def _texture_of(self, places: Buffer, place: int) -> Texture:
        request = self._request
        format = {"uint8": "rgba8-unorm", "float16": "rgba16-float", "float32": "rgba32-float"}[request.dtype]
        texture = self._ports.pool.texture(request.width, request.height, format)
        picture = places.reinterpret(request.shape, request.dtype, offset=place * places._layout.strides[0])
        self._ports.device.to_texture(picture, texture, layout="HWC")
        return texture

    def make(self, batch: tuple[int, ...], pictures: Placed) -> Any:
        (port, host, pool), request = self._ports, self._request
        count = batch[0] if batch else 1
        places = pool.buffer((max(count, 1), *request.shape), request.dtype)
        for place, frame in pictures:
            self._write(frame, places, place)
        if request.layout == "texture":
            textures = [self._texture_of(places, place) for place in range(count)]
            return textures if batch else textures[0]
        result = places.reinterpret(batch + request.shape, request.dtype)
        return Pixels(port, result, host) if isinstance(port, CudaPort) else result
