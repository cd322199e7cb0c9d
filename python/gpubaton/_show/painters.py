"""A painter runs paint jobs on one port, and remembers the limits that they have found."""

import contextlib
import copy
import ctypes
import importlib
import math
import types
from typing import Any

from .. import _native
from .._arrays.incoming import Incoming, framework_of, from_host
from .._arrays.outgoing import HostArray
from .._base.errors import StaleHandleError
from .._base.layout import Layout
from .._base.lifetime import ClosedWhenDropped
from .._ports.cuda import CudaPort
from .._ports.host import HostPort
from .._services.frame import Frame
from .picture import Picture

_MOST_COPIED_ELEMENTS = 1 << 28  # A larger array may be most of the memory that there is.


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


class DeferredHostPainter(HostPainter):
    """This painter takes a copy, which any thread may paint later."""

    def take(self, array: Any) -> Incoming:
        """NumPy makes the copy, since torch's threads would hang in a forked child."""
        given = from_host(array)
        layout = given.layout
        interface = {"shape": layout.shape, "strides": layout.strides, "typestr": f"|V{layout.item_size}"}
        elements = types.SimpleNamespace(__array_interface__=interface | {"version": 3, "data": (given.pointer, True)})
        copied = importlib.import_module("numpy").array(elements if layout.nbytes else [], order="K")
        return Incoming(copied.ctypes.data, layout._replace(strides=copied.strides), True, copied)


class CudaPainter(ClosedWhenDropped):
    def __init__(self, port: CudaPort) -> None:
        self.port = port
        self._kernels = _native.painter_create(port._handle)
        self._is_made = True

    def take(self, array: Any) -> Incoming:
        return self.port._take(array)

    def paint(self, given: Incoming, job: dict[str, Any], picture: Picture, frame: Frame[Any]) -> None:
        planes = {"pixel_stride": 1, "channel_stride": picture.pixel_count}
        self._launch(given, job | _targets(picture, frame, frame.view.pointer) | planes)

    def _launch(self, given: Incoming, job: dict[str, Any]) -> None:
        self.port._run_on_taken(given, _native.painter_run, self.port._handle, self._kernels, job)

    def close(self) -> None:
        if not self._is_made:
            return
        self._is_made = False
        with contextlib.suppress(StaleHandleError):  # A forked child's hub is its parent's.
            _native.port_finish(self.port._handle)
            _native.painter_destroy(self.port._handle, self._kernels)


class DeferredCudaPainter(CudaPainter):
    """This painter takes a copy, which any thread may paint later. Its port has a stream of its own."""

    def take(self, array: Any) -> Incoming:
        return self.port._take(array.detach().clone() if framework_of(array) == "torch" else copy.copy(array))

    def _launch(self, given: Incoming, job: dict[str, Any]) -> None:
        """The program may be capturing a graph, so none of its streams is touched."""
        self.port._let_go()
        _native.painter_run(self.port._handle, self._kernels, job)
        self.port._keep_until_done(given.owner)


Painter = HostPainter | CudaPainter


def can_be_deferred(array: Any, is_on_cuda: bool) -> bool:
    has_copies = not is_on_cuda or framework_of(array) in ("torch", "cupy", "jax")
    return has_copies and math.prod(getattr(array, "shape", ())) <= _MOST_COPIED_ELEMENTS


def _targets(picture: Picture, frame: Frame[Any], address: int) -> dict[str, int]:
    has_values = frame.buffer.nbytes > picture.values_offset
    return {"pixels": address, "values": address + picture.values_offset if has_values else 0}
