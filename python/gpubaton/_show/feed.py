"""A feed paints arrays into a ring of buffers, from which the screen, a file or a browser takes the latest."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from .. import _native
from .._arrays.incoming import Incoming, cuda_device_of, framework_of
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
from .painters import CudaPainter, DeferredCudaPainter, DeferredHostPainter, HostPainter, Painter, can_be_deferred
from .picture import Picture

_Result = TypeVar("_Result")
SCREEN, OTHERS = range(2)  # These are the ring's consumers.
_SLICE = 0.1  # seconds, so that Ctrl-C is noticed
_LONGEST_PAUSE = 5  # After this many seconds, a frame's limits owe nothing to the frame before.
_REMEMBERED_SLOTS = 32
_streams: dict[tuple[int, str], int] = {}  # The key is the ordinal and the label. A stream is never destroyed.


class _Task(NamedTuple):
    painter: Painter
    given: Incoming
    picture: Picture


def _port_with_own_stream(hub: Hub, ordinal: int, label: str) -> CudaPort:
    """Such a port never waits for the program's later work, nor makes that work wait."""
    if (ordinal, label) not in _streams:
        _streams[ordinal, label] = _native.stream_create(hub.cuda(0, device=ordinal)._handle, False)
    return hub.cuda(_streams[ordinal, label], device=ordinal, label=label)


class Feed:
    """One thread at a time may put. Any thread may catch up, and read.

    A live view's feed keeps a copy of the latest array, and paints that only when a reader catches up.
    """

    def __init__(self, hub: Hub, is_for_live_view: bool = False) -> None:
        self.hub = hub
        self.host = hub.host()
        self.readers: list[Port[Any]] = [self.host]
        self.encoder_ports: dict[int, CudaPort] = {}  # The key is the CUDA ordinal.
        self.ring: Ring | None = None
        self.latest: Picture | None = None  # This may not be painted yet.
        self._is_for_live_view = is_for_live_view
        self._painters: dict[tuple[int | None, bool], Painter] = {}
        self._pictures: dict[int, Picture] = {}  # The key is the handle of a slot's buffer.
        self._made_for: tuple[object, ...] = ()
        self._deferred: _Task | None = None
        self._painted: tuple[Painter, Picture] | None = None
        self._painted_at = 0.0
        self._painting = threading.Lock()
        self._reading = threading.Lock()

    def _new_painter(self, ordinal: int | None, is_deferred: bool) -> Painter:
        if ordinal is None:
            return (DeferredHostPainter if is_deferred else HostPainter)(self.hub.host())
        if self._is_for_live_view and ordinal not in self.encoder_ports:
            self.encoder_ports[ordinal] = _port_with_own_stream(self.hub, ordinal, "the JPEG encoder")
        if is_deferred:
            return DeferredCudaPainter(_port_with_own_stream(self.hub, ordinal, "the live view's painter"))
        return CudaPainter(self.hub.cuda(device=ordinal))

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

    def _paint(self, painter: Painter, given: Incoming, picture: Picture) -> None:
        last_painter, last = self._painted or (None, picture)
        now = time.monotonic()
        is_sequel = last_painter is painter and last[1:] == picture[1:] and now - self._painted_at < _LONGEST_PAUSE
        port: Port[Any] = painter.port
        ring = self._ring_for(port, picture.nbytes(self._is_for_live_view))

        def attempt(_: bool) -> None:
            with ring.write(port, timeout=_SLICE) as frame:
                painter.paint(given, picture.job | {"source": given.pointer, "is_sequel": is_sequel}, picture, frame)
                self._remember(frame, picture)

        retry(attempt, DroppedError, lambda _: time.sleep(0.001), None)  # The GPU is four pictures behind.
        self._painted, self._painted_at = (painter, picture), now

    def put(self, array: Any, options: Options) -> None:
        is_image, array = framework_of(array) == "PIL", plain_array(array)
        if is_image and not options.layout:
            options = options._replace(layout="HWC"[: array.ndim])
        ordinal = cuda_device_of(array)
        ordinal = current_device() or 0 if ordinal == -1 else ordinal
        is_deferred = self._is_for_live_view and can_be_deferred(array, ordinal is not None)
        if (ordinal, is_deferred) not in self._painters:
            with self._painting:
                self._painters[ordinal, is_deferred] = self._new_painter(ordinal, is_deferred)
        painter = self._painters[ordinal, is_deferred]
        given = painter.take(array)
        number = self.latest.number + 1 if self.latest else 1
        picture = Picture(number, job_for(given.layout, options), given.layout.dtype, ordinal)
        if is_deferred:
            self._deferred = _Task(painter, given, picture)
        else:
            with self._painting:
                self._paint(painter, given, picture)
                self._deferred = None
        self.latest = picture

    def catch_up(self) -> Picture:
        """Paints the latest picture if that is still to do, and gives it."""
        with self._painting:
            task = self._deferred
            if task and not (self._painted and self._painted[1] is task.picture):
                self._paint(*task)
            if not self._painted:
                raise BadArgumentError("nothing has been shown yet")
            return self._painted[1]

    @contextlib.contextmanager
    def reading(self, port: Port[Any], consumer: int) -> Iterator[tuple[Picture, Buffer]]:
        """The ring repeats its last frame at once, unless the other consumer has its turn."""
        assert self.ring
        with self.ring.read(port, consumer=consumer, timeout=0) as frame:
            yield self._pictures[frame.resource._id], frame.buffer

    def read(self, port: Port[Any], use: Callable[[Picture, Buffer], _Result]) -> _Result:
        """This reads what was painted last."""

        def attempt(_: bool) -> _Result:
            with self._reading, self.reading(port, OTHERS) as (picture, buffer):
                return use(picture, buffer)

        return retry(attempt, TimedOutError, lambda _: time.sleep(0.001), None)

    def download(self, with_values: bool = False) -> tuple[Picture, HostArray]:
        def copy(picture: Picture, buffer: Buffer) -> tuple[Picture, HostArray]:
            return picture, self.host.download(buffer.reinterpret(picture.nbytes(with_values), "uint8"))

        return self.read(self.host, copy)

    def image(self) -> Any:
        """The result is Pillow's, and has the latest picture."""
        self.catch_up()
        picture, pixels = self.download()
        return picture.image(pixels)

    def empty(self) -> None:
        """Frees the pictures, and keeps the ports and the kernels."""
        if self.ring:
            self.ring.close()
        self.ring = self.latest = self._painted = None

    def close(self) -> None:
        self._deferred = None
        try:
            for painter in self._painters.values():
                painter.close()
        finally:
            self.hub.close()
