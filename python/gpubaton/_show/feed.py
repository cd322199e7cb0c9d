"""A feed paints each array into a ring of buffers, from which the screen, a file or a browser takes the latest."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from .._arrays.incoming import cuda_device_of, framework_of
from .._arrays.outgoing import HostArray
from .._arrays.streams import current_device
from .._base.errors import BadArgumentError, DroppedError, TimedOutError, WrongThreadError
from .._base.waiting import retry
from .._core.descs import BufferDesc
from .._core.port import Port
from .._core.resources import Buffer
from .._hub import Hub
from .._ports.cuda import CudaPort
from .._services.frame import Frame
from .._services.ring import Ring
from .arrays import plain_array
from .job import Options, job_for
from .nvjpeg import port_for_encoding
from .painters import CudaPainter, HostPainter
from .picture import Picture

_Result = TypeVar("_Result")
SCREEN, OTHERS = range(2)  # These are the ring's consumers.
_SLICE = 0.1  # seconds, so that Ctrl-C is noticed
_LONGEST_PAUSE = 5  # After this many seconds, a frame's limits owe nothing to the frame before.
_REMEMBERED_SLOTS = 32


class Feed:
    """One thread at a time may put. Any thread may read."""

    def __init__(self, hub: Hub, keeps_values: bool = False) -> None:
        self.hub = hub
        self.host = hub.host()
        self.readers: list[Port[Any]] = [self.host]
        self.encoder_ports: dict[int, CudaPort] = {}  # The key is the CUDA ordinal.
        self.ring: Ring | None = None
        self.latest: Picture | None = None
        self._keeps_values = keeps_values
        self._painters: dict[int | None, HostPainter | CudaPainter] = {}  # The key is the CUDA ordinal.
        self._pictures: dict[int, Picture] = {}  # The key is the handle of a slot's buffer.
        self._made_for: tuple[object, ...] = ()
        self._last_time = 0.0
        self._reading = threading.Lock()

    def _painter_for(self, ordinal: int | None) -> HostPainter | CudaPainter:
        if ordinal not in self._painters:
            if ordinal is None:
                self._painters[ordinal] = HostPainter(self.hub.host())
            else:
                self._painters[ordinal] = CudaPainter(self.hub.cuda(device=ordinal))
                if self._keeps_values:
                    self.encoder_ports[ordinal] = port_for_encoding(self.hub, ordinal)
        return self._painters[ordinal]

    def _make_ring(self, size: int, ports: list[Port[Any]]) -> Ring:
        desc = BufferDesc(size, ports=ports, allow_copy=True, label="the picture")
        if not self.ring:
            return self.hub.ring(desc, policy="latest", consumers=2, repeat=True, label="window")
        self.ring.resize(desc)
        return self.ring

    def _ring_for(self, port: Port[Any], size: int) -> Ring:
        if self.ring is None or self._made_for != (port, size):
            encoders = [each for each in self.encoder_ports.values() if each.device == port.device]
            try:
                self.ring = self._make_ring(size, [port, *encoders, *self.readers])
            except WrongThreadError:  # With no Vulkan, OpenGL would allocate. So the screen goes by the CPU.
                self.ring = self._make_ring(size, [port, *(each for each in self.readers if each.api == "host")])
            self._made_for = port, size
        return self.ring

    def _remember(self, frame: Frame[Any], picture: Picture) -> None:
        self._pictures.pop(frame.resource._id, None)
        self._pictures[frame.resource._id] = picture
        if len(self._pictures) > _REMEMBERED_SLOTS:
            del self._pictures[next(iter(self._pictures))]

    def put(self, array: Any, options: Options) -> None:
        is_image, array = framework_of(array) == "PIL", plain_array(array)
        if is_image and not options.layout:
            options = options._replace(layout="HWC"[: array.ndim])
        ordinal = cuda_device_of(array)
        ordinal = current_device() or 0 if ordinal == -1 else ordinal
        painter = self._painter_for(ordinal)
        given = painter.take(array)
        job, last, now = job_for(given.layout, options), self.latest, time.monotonic()
        picture = Picture(last.number + 1 if last else 1, job, given.layout.dtype, ordinal)
        is_sequel = last is not None and last[1:] == picture[1:] and now - self._last_time < _LONGEST_PAUSE
        port: Port[Any] = painter.port
        ring = self._ring_for(port, picture.nbytes(self._keeps_values))

        def attempt(_: bool) -> None:
            with ring.write(port, timeout=_SLICE) as frame:
                painter.paint(given, job | {"source": given.pointer, "is_sequel": is_sequel}, picture, frame)
                self._remember(frame, picture)

        retry(attempt, DroppedError, lambda _: time.sleep(0.001), None)  # The GPU is four pictures behind.
        self.latest, self._last_time = picture, now

    @contextlib.contextmanager
    def reading(self, port: Port[Any], consumer: int) -> Iterator[tuple[Picture, Buffer]]:
        """The ring repeats its last frame at once, unless the other consumer has its turn."""
        assert self.ring
        with self.ring.read(port, consumer=consumer, timeout=0) as frame:
            yield self._pictures[frame.resource._id], frame.buffer

    def read(self, port: Port[Any], use: Callable[[Picture, Buffer], _Result]) -> _Result:
        if not self.latest:
            raise BadArgumentError("nothing has been shown yet")

        def attempt(_: bool) -> _Result:
            with self._reading, self.reading(port, OTHERS) as (picture, buffer):
                return use(picture, buffer)

        return retry(attempt, TimedOutError, lambda _: time.sleep(0.001), None)

    def download(self, with_values: bool = False) -> tuple[Picture, HostArray]:
        def copy(picture: Picture, buffer: Buffer) -> tuple[Picture, HostArray]:
            return picture, self.host.download(buffer.reinterpret(picture.nbytes(with_values), "uint8"))

        return self.read(self.host, copy)

    def empty(self) -> None:
        """Frees the pictures, and keeps the ports and the kernels."""
        if self.ring:
            self.ring.close()
        self.ring = self.latest = None

    def close(self) -> None:
        try:
            for painter in self._painters.values():
                painter.close()
        finally:
            self.hub.close()
