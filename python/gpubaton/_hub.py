"""The hub, which makes everything else."""

import atexit
import contextlib
import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

from . import _native
from ._arrays import streams
from ._base.errors import LOG_LEVELS, BadArgumentError, BusyError, Error, logger
from ._base.lifetime import ClosedWhenDropped
from ._base.names import C, api_bits, flags, look_up, milliseconds, words
from ._base.protocols import SharedArraysLike
from ._core.descs import BufferDesc, Maker, TextureDesc
from ._core.devices import devices
from ._core.fence import Fence
from ._core.pool import Pool
from ._core.port import Port
from ._core.sharing import SharedArrays
from ._ports.cuda import CudaPort
from ._ports.host import HostPort
from ._ports.kernels import Module
from ._ports.opencl import OpenCLPort
from ._ports.opengl import OpenGLPort
from ._ports.vulkan import VulkanHandles, VulkanPort
from ._services.channel import Publisher, Subscriber
from ._services.frame import POLICIES, slot_records
from ._services.ring import Ring

_hubs: "weakref.WeakSet[Hub]" = weakref.WeakSet()


@dataclass(frozen=True)
class Counters:
    ports: int
    resources: int
    retired: int
    bytes_allocated: int
    bytes_copied: int
    host_waits: int
    gpu_waits: int
    views_created: int
    stream_launches: int


def _cuda_device_name(device: int | str | None) -> str | None:
    if device is None or isinstance(device, str):
        return device
    visible = devices("cuda")
    if device not in range(len(visible)):
        raise BadArgumentError(f"there is no CUDA device {device!r}; {len(visible)} are visible")
    return str(visible[device].uuid)


class Hub(ClosedWhenDropped, Maker):
    """Owns ports and resources. `device` is a UUID or part of a name, and `timeout` bounds each host wait."""

    _make_buffer = _native.buffer_create
    _make_texture = _native.texture_create

    def __init__(
        self,
        device: str | None = None,
        *,
        timeout: float = 10,
        validate: bool = False,
        disable: str | Iterable[str] = (),
    ) -> None:
        self._has_device = device is not None
        self._ports: dict[_native.Handle, tuple[Any, object]] = {}
        self._leases: set[int] = set()
        self._parts: weakref.WeakSet[Any] = weakref.WeakSet()
        self._deferred: list[tuple[_native.Handle, Callable[[_native.Handle], None]]] = []
        record = {
            "device": device,
            "timeout_ms": max(1, milliseconds(timeout)),
            "flags": flags(HUB_VALIDATE=validate),
            "disabled_apis": api_bits(disable),
            "log": sum(logger.isEnabledFor(level) for level in LOG_LEVELS.values()),
        }
        self._handle = _native.hub_create(record)
        self._is_made = True
        self._shared: SharedArraysLike = SharedArrays(self._handle)
        _hubs.add(self)
        if "multiprocessing.util" in sys.modules:
            _end_with_worker(os.getpid())

    def host(self, *, label: str | None = None) -> HostPort:
        return HostPort(self, _native.host_attach(self._handle, {"label": label}))

    def cuda(self, stream: object = None, *, device: int | str | None = None, label: str | None = None) -> CudaPort:
        """With no stream, the port follows torch's and CuPy's current ones."""
        if device is None:
            device = streams.device_of(stream)
        if device is None and not self._has_device and all(kind is HostPort for kind, _ in self._ports.values()):
            devices("cuda")
            device = streams.current_device()
        record = {
            "flags": C["CUDA_PRIMARY_CONTEXT"],
            "stream": None if stream is None else streams.handle_of(stream),
            "device": _cuda_device_name(device),
            "label": label,
        }
        return CudaPort(self, _native.cuda_attach(self._handle, record), stream)

    def opengl(self, context: object = None, *, make_context: bool = False, label: str | None = None) -> OpenGLPort:
        """Attaches the current context, and keeps `context`, its Python object. Or makes one, with no window."""
        record = {"flags": flags(OPENGL_MAKE_CONTEXT=make_context), "label": label}
        return OpenGLPort(self, _native.opengl_attach(self._handle, record), context)

    def vulkan(
        self,
        handles: VulkanHandles | None = None,
        *,
        extensions: Iterable[str] = (),
        instance_extensions: Iterable[str] = (),
        buffer_device_address: bool = False,
        inline_kernels: bool = False,
        device: str | None = None,
        label: str | None = None,
    ) -> VulkanPort:
        """Attaches your device, which was made with those extensions and that feature. Or makes one, on `device`.

        With `inline_kernels`, a device that is made here can run CUDA kernels in its own queue.
        """
        if not isinstance(device, str | None):
            raise TypeError(f"device must be a str, with a UUID or part of a name, not {device!r}")
        if handles and device is not None:
            raise BadArgumentError("give handles, or a device on which to make them, not both")
        record = (asdict(handles) if handles else {"device_name": device}) | {
            "flags": flags(VULKAN_MAKE_DEVICE=not handles, VULKAN_INLINE_KERNELS=inline_kernels),
            "extensions": words(extensions),
            "instance_extensions": words(instance_extensions),
            "features": flags(VULKAN_FEATURE_BUFFER_DEVICE_ADDRESS=buffer_device_address),
            "label": label,
        }
        return VulkanPort(self, _native.vulkan_attach(self._handle, record))

    def opencl(self, queue: object = None, *, label: str | None = None) -> OpenCLPort:
        """Attaches a cl_command_queue, or PyOpenCL's. Or makes one."""
        handle = getattr(queue, "int_ptr", queue)
        record = {"flags": flags(OPENCL_MAKE_CONTEXT=queue is None), "queue": handle, "label": label}
        return OpenCLPort(self, _native.opencl_attach(self._handle, record))

    def _owner(self) -> "Hub":
        return self

    def pool(self, byte_limit: int | None = None, *, label: str | None = None) -> Pool:
        if byte_limit == 0:
            raise BadArgumentError("byte_limit is 0, so nothing would fit; None is no limit")
        return Pool(self, _native.pool_create(self._handle, {"byte_limit": byte_limit, "label": label}))

    def ring(
        self,
        desc: BufferDesc | TextureDesc,
        *,
        policy: str = "every",
        consumers: int = 1,
        slots: int | None = None,
        repeat: bool = False,
        label: str | None = None,
    ) -> Ring:
        record = slot_records(desc) | {
            "policy": look_up(POLICIES, policy, "policy"),
            "consumer_count": consumers,
            "slot_count": slots,
            "flags": flags(RING_REPEAT=repeat),
            "label": label,
        }
        return Ring(self, _native.ring_create(self._handle, record), desc, policy == "latest")

    def publish(
        self, name: str, desc: BufferDesc | TextureDesc, *, policy: str = "every", slots: int | None = None
    ) -> Publisher:
        """A ring that other processes of this user open by name."""
        record = slot_records(desc) | {"name": name, "policy": look_up(POLICIES, policy, "policy"), "slot_count": slots}
        return Publisher(self, _native.publisher_create(self._handle, record), desc)

    def subscribe(self, name: str, *, observe: bool = False, early_frames: bool = False) -> Subscriber:
        """The channel need not exist yet. An observer gets the latest frame, and never holds up the publisher."""
        record = {"name": name, "flags": flags(CHANNEL_OBSERVE=observe, CHANNEL_EARLY_FRAMES=early_frames)}
        return Subscriber(self, _native.subscriber_create(self._handle, record))

    def fence(self, *, label: str | None = None) -> Fence:
        return Fence(self, _native.fence_create(self._handle, {"label": label}))

    def module(self, code: bytes | str, *, port: Port[Any] | None = None, label: str | None = None) -> Module:
        """Loads PTX, a cubin or a fatbin, for the port's device or the hub's."""
        record = {"code": code.encode() if isinstance(code, str) else code, "label": label}
        return Module(self, _native.module_load(self._handle, record | {"port": port and port._handle}))

    @property
    def counters(self) -> Counters:
        return Counters(**_native.hub_get_counters(self._handle))

    def close(self) -> None:
        """Waits for the ports and frees everything, but for the memory of arrays that are still alive."""
        if not self._leases:
            _native.hub_destroy(self._handle)
            self._ports.clear()
            return
        if not self._handle.is_open():
            return
        for port, (kind, _) in list(self._ports.items()):
            if not kind._keeps_memory:
                _native.port_detach(port)
                self._ports.pop(port, None)
        for part in list(self._parts):
            part.close()
        for port in list(self._ports):
            _native.port_finish(port)
        self._defer(self._handle, _native.hub_destroy)

    def _defer(self, handle: _native.Handle, end: Callable[[_native.Handle], None]) -> None:
        handle.close()
        self._deferred.append((handle, end))
        self._end_deferred()

    def _end_deferred(self) -> None:
        with contextlib.suppress(IndexError):
            while not self._leases:
                handle, end = self._deferred.pop(0)
                end(handle)
                self._ports.pop(handle, None)

    def _drop(self) -> None:
        """OpenGL is most likely the main thread's. If its context is not current there, it has probably gone."""
        with contextlib.suppress(BusyError):
            _native.hub_destroy(self._handle)
            return
        if threading.get_ident() != threading.main_thread().ident and _native.call_on_main_thread(self._drop):
            return
        for port, (kind, _) in self._ports.items():
            if kind is OpenGLPort:
                _native.port_abandon(port)
        _native.hub_destroy(self._handle)


@atexit.register
def _let_work_end() -> None:
    """A driver that is unloaded with work in its queue may crash. And an exit is no death to a channel's peers."""
    for hub in list(_hubs):
        for part in list(hub._parts):
            with contextlib.suppress(Error):
                if isinstance(part, Publisher | Subscriber):
                    part.close()
        for port in list(hub._ports):
            with contextlib.suppress(Error):
                _native.port_finish(port)


@functools.cache
def _end_with_worker(process: int) -> None:
    """A forked worker of multiprocessing runs these finalizers as it exits, but not atexit's."""
    sys.modules["multiprocessing.util"].Finalize(None, _let_work_end, exitpriority=0)


def _forget_hubs() -> None:
    """No driver survives a fork."""
    for hub in list(_hubs):
        hub._handle.forget()


os.register_at_fork(after_in_child=_forget_hubs)
