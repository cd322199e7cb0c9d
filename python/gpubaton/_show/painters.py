"""A painter runs paint jobs on one port, and remembers the limits that they have found."""

import contextlib
import ctypes
from typing import Any

from .. import _native
from .._arrays.incoming import Incoming, from_host
from .._arrays.outgoing import HostArray
from .._base.errors import StaleHandleError
from .._base.layout import Layout
from .._base.lifetime import ClosedWhenDropped
from .._ports.cuda import CudaPort
from .._ports.host import HostPort
from .._services.frame import Frame
from .picture import Picture


class HostPainter:
    def __init__(self, port: HostPort) -> None:
        self.port = port
        self._state = (ctypes.c_uint64 * (_native.paint_state_size() // 8 + 1))()
        self._painted = HostArray(Layout.packed(0, "uint8"))

    def take(self, array: Any) -> Incoming:
        return from_host(array)

    def paint(self, given: Incoming, job: dict[str, Any], picture: Picture, frame: Frame[Any]) -> None:
        if self._painted.shape != frame.buffer.shape:
            self._painted = HostArray(Layout.packed(frame.buffer.shape, "uint8"))
        job = job | _targets(picture, frame, self._painted._pointer) | {"pixel_stride": 4, "channel_stride": 1}
        _native.paint_on_host(job, ctypes.addressof(self._state))
        self.port.upload(frame.buffer, self._painted)

    def close(self) -> None:
        pass


class CudaPainter(ClosedWhenDropped):
    def __init__(self, port: CudaPort) -> None:
        self.port = port
        self._kernels = _native.painter_create(port._handle)
        self._is_made = True

    def take(self, array: Any) -> Incoming:
        return self.port._take(array)

    def paint(self, given: Incoming, job: dict[str, Any], picture: Picture, frame: Frame[Any]) -> None:
        planes = {"pixel_stride": 1, "channel_stride": picture.pixel_count}
        job = job | _targets(picture, frame, frame.view.pointer) | planes
        self.port._run_on_taken(given, _native.painter_run, self.port._handle, self._kernels, job)

    def close(self) -> None:
        if not self._is_made:
            return
        self._is_made = False
        with contextlib.suppress(StaleHandleError):  # A forked child's hub is its parent's.
            _native.port_finish(self.port._handle)
            _native.painter_destroy(self.port._handle, self._kernels)


def _targets(picture: Picture, frame: Frame[Any], address: int) -> dict[str, int]:
    has_values = frame.buffer.nbytes > picture.values_offset
    return {"pixels": address, "values": address + picture.values_offset if has_values else 0}
