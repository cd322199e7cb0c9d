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
from ._ports.direct3d import D3D11Port, D3D12Port, address_of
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
    """These counters say what a hub has and what it has done. The last five only grow.

    Attributes:
        ports: The hub has this many ports.
        resources: This many resources are alive.
        retired: This many resources are closed and not yet freed.
        bytes_allocated: The resources take this much memory, retired ones included.
        bytes_copied: The library has copied or converted this many bytes.
        host_waits: The CPU has had to wait for a device this many times.
        gpu_waits: The library has put this many waits on devices' queues.
        views_created: The library has made this many native views.
        stream_launches: This many kernels, graphs and conversions ran on the library's CUDA stream instead of inline.
    """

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
    """A hub owns ports and resources, and makes every other object.

    Attach the ports first, and then create the resources. Use the hub in a ``with`` block, or call `close`.

    The hub logs to the ``gpubaton`` logger, at the level that the logger has when the hub is made. The DEBUG
    level shows each hand-off. Threads may share a port, and their calls then take turns.

    Args:
        device: A UUID or a part of a name picks the device for the contexts that the hub makes. By default the hub
            takes the device of its first device port.
        timeout: Each wait for a device ends after this many seconds.
        validate: If true, the hub logs an error when a resource was written outside a hold, and the Vulkan devices that
            it makes run under the validation layer. Each hand-off then copies its resources to the host.
        disable: The hub never loads these APIs' drivers: "cuda", "vulkan", "opengl", "opencl", "d3d11" or "d3d12".

    Threads and blocking:
        Any thread may call this. The call never blocks.
    """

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
        self._cuda_ports: list[weakref.ref[CudaPort]] = []
        self._own_cuda_ports: dict[str, _native.Handle] = {}  # by device
        self._own_host_port: _native.Handle | None = None
        self._leases: set[int] = set()
        self._parts: weakref.WeakSet[Any] = weakref.WeakSet()
        self._deferred: list[tuple[_native.Handle, Callable[[_native.Handle], None]]] = []
        record = {
            "device": device,
            "timeout_ms": max(1, milliseconds(timeout)),
            "flags": flags(HUB_VALIDATE=validate, HUB_LOG_HAND_OFFS=logger.isEnabledFor(LOG_LEVELS[4])),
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
        """Attaches the CPU as a port.

        Args:
            label: Messages use this name for the new object.

        Returns:
            The new port lasts until it or the hub is closed.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        return HostPort(self, _native.host_attach(self._handle, {"label": label}))

    def _shared_host(self) -> HostPort:
        """A port lasts as long as its hub, so objects that come and go share one."""
        self._own_host_port = self._own_host_port or self.host(label="gpubaton's host port")._handle
        return HostPort(self, self._own_host_port)

    def cuda(self, stream: object = None, *, device: int | str | None = None, label: str | None = None) -> CudaPort:
        """Attaches a CUDA stream of a device's primary context as a port.

        Args:
            stream: The port orders this stream, which is torch's, CuPy's or an integer handle. By default the port
                follows torch's and CuPy's current streams.
            device: An ordinal, a UUID or a part of a name picks the GPU. The default is the stream's device, the hub's,
                or else the framework's current one.
            label: Messages use this name for the new object.

        Returns:
            The new port lasts until it or the hub is closed.

        Raises:
            UnsupportedError: There is no NVIDIA driver or GPU.
            WrongCudaContextError: The stream does not belong to that device's primary context.
            DeviceMismatchError: CUDA does not offer the hub's device.

        Threads and blocking:
            Any thread may call this. The call starts drivers, which takes time, so attach at start-up.
        """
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
        port = CudaPort(self, _native.cuda_attach(self._handle, record), stream)
        self._cuda_ports = [each for each in self._cuda_ports if each()] + [weakref.ref(port)]
        return port

    def _cuda_port_on(self, uuid: str) -> CudaPort:
        """The program's own port comes first, as a resource may list it."""
        for port in [each() for each in self._cuda_ports]:
            if port and port._handle.is_open() and str(port.device.uuid) == uuid:
                return port
        if uuid not in self._own_cuda_ports:
            self._own_cuda_ports[uuid] = self.cuda(device=uuid, label="gpubaton's CUDA port")._handle
        port = CudaPort(self, self._own_cuda_ports[uuid], None)
        self._cuda_ports.append(weakref.ref(port))
        return port

    def opengl(self, context: object = None, *, make_context: bool = False, label: str | None = None) -> OpenGLPort:
        """Attaches the current OpenGL context as a port, or makes a context.

        Args:
            context: The port keeps this object alive, such as the moderngl context that is current.
            make_context: If true, the hub makes a context with no window, and makes it current.
            label: Messages use this name for the new object.

        Returns:
            The new port lasts until it or the hub is closed.

        Raises:
            WrongThreadError: No context is current.
            UnsupportedError: The context lacks what the message names.
            DeviceMismatchError: The hub is to make a context, and OpenGL does not offer the hub's device.

        Threads and blocking:
            Call this on the thread where the context is current. The call starts drivers, which takes time, so attach
            at start-up.
        """
        record = {"flags": flags(OPENGL_MAKE_CONTEXT=make_context), "label": label}
        return OpenGLPort(self, _native.opengl_attach(self._handle, record), context)

    def vulkan(
        self,
        handles: VulkanHandles | None = None,
        *,
        extensions: Iterable[str] = (),
        instance_extensions: Iterable[str] = (),
        buffer_device_address: bool = False,
        address_capture_replay: bool = False,
        inline_kernels: bool = False,
        device: str | None = None,
        label: str | None = None,
    ) -> VulkanPort:
        """Attaches a Vulkan queue of yours as a port, or makes a device.

        Args:
            handles: These handles name your queue. By default the hub makes a device.
            extensions: Your device was made with these extensions. On a device that the hub makes, it enables them too.
            instance_extensions: The hub enables these extensions on an instance that it makes.
            buffer_device_address: Pass True if your device was made with that feature.
            address_capture_replay: Pass True if your device was made with bufferDeviceAddressCaptureReplay.
            inline_kernels: If true, a device that the hub makes can run CUDA kernels and graphs in its own queue.
            device: A UUID or a part of a name picks the GPU for a device that the hub makes.
            label: Messages use this name for the new object.

        Returns:
            The new port lasts until it or the hub is closed.

        Raises:
            UnsupportedError: The driver or the device lacks what the message names.
            DeviceMismatchError: Vulkan does not offer the hub's device.

        Threads and blocking:
            Any thread may call this. The call starts drivers, which takes time, so attach at start-up.
        """
        if not isinstance(device, str | None):
            raise TypeError(f"device must be a str, with a UUID or part of a name, not {device!r}")
        if handles and device is not None:
            raise BadArgumentError("give handles, or a device on which to make them, not both")
        record = (asdict(handles) if handles else {"device_name": device}) | {
            "flags": flags(VULKAN_MAKE_DEVICE=not handles, VULKAN_INLINE_KERNELS=inline_kernels),
            "extensions": words(extensions),
            "instance_extensions": words(instance_extensions),
            "features": flags(
                VULKAN_FEATURE_BUFFER_DEVICE_ADDRESS=buffer_device_address,
                VULKAN_FEATURE_ADDRESS_CAPTURE_REPLAY=address_capture_replay,
            ),
            "label": label,
        }
        return VulkanPort(self, _native.vulkan_attach(self._handle, record))

    def opencl(self, queue: object = None, *, label: str | None = None) -> OpenCLPort:
        """Attaches an OpenCL queue of yours as a port, or makes a context.

        Args:
            queue: This is a PyOpenCL queue or an integer cl_command_queue. By default the hub makes a queue.
            label: Messages use this name for the new object.

        Returns:
            The new port lasts until it or the hub is closed.

        Raises:
            UnsupportedError: There is no suitable OpenCL driver.
            DeviceMismatchError: OpenCL does not offer the hub's device.

        Threads and blocking:
            Any thread may call this. The call starts drivers, which takes time, so attach at start-up.
        """
        handle = getattr(queue, "int_ptr", queue)
        record = {"flags": flags(OPENCL_MAKE_CONTEXT=queue is None), "queue": handle, "label": label}
        return OpenCLPort(self, _native.opencl_attach(self._handle, record))

    def d3d11(self, context: object = None, *, label: str | None = None) -> D3D11Port:
        """Attaches a Direct3D 11 immediate context of yours as a port, or makes a device.

        Args:
            context: This ID3D11DeviceContext is an int or a pointer of ctypes. By default the hub makes a device.
            label: Messages use this name for the new object.

        Returns:
            The new port lasts until it or the hub is closed.

        Raises:
            UnsupportedError: The system has no Direct3D 11.
            DeviceMismatchError: Direct3D does not offer the hub's device.

        Threads and blocking:
            Any thread may call this. The call starts drivers, which takes time, so attach at start-up.
        """
        record = {"flags": flags(D3D11_MAKE_DEVICE=context is None), "context": address_of(context), "label": label}
        return D3D11Port(self, _native.d3d11_attach(self._handle, record))

    def d3d12(self, queue: object = None, *, label: str | None = None) -> D3D12Port:
        """Attaches a Direct3D 12 queue of yours as a port, or makes a device.

        Args:
            queue: This ID3D12CommandQueue is an int or a pointer of ctypes. By default the hub makes a device.
            label: Messages use this name for the new object.

        Returns:
            The new port lasts until it or the hub is closed.

        Raises:
            UnsupportedError: The system has no Direct3D 12.
            DeviceMismatchError: Direct3D does not offer the hub's device.

        Threads and blocking:
            Any thread may call this. The call starts drivers, which takes time, so attach at start-up.
        """
        record = {"flags": flags(D3D12_MAKE_DEVICE=queue is None), "queue": address_of(queue), "label": label}
        return D3D12Port(self, _native.d3d12_attach(self._handle, record))

    def _owner(self) -> "Hub":
        return self

    def pool(self, byte_limit: int | None = None, *, label: str | None = None) -> Pool:
        """Creates a pool, which keeps resources for reuse.

        Args:
            byte_limit: The pool's taken and spare resources may total this many bytes. With None, the pool keeps a
                bounded number of spares.
            label: Messages use this name for the new object.

        Returns:
            The new pool is empty.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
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
        """Creates a ring, which passes frames from one producer to its consumers in this process.

        Args:
            desc: Each slot has a resource of this description.
            policy: With "every", each consumer gets every frame and may hold up the producer. With "latest", each
                consumer gets the newest frame.
            consumers: The ring has this many consumers, which are numbered from 0.
            slots: The ring has this many slots. The default is two more than its consumers, and "latest" needs at least
                that many.
            repeat: If true, a read of the latest frame that times out gives the last frame again.
            label: Messages use this name for the new object.

        Returns:
            The new ring has no frame yet.

        Raises:
            UnsupportedError: A port cannot share the resource, and the message gives the remedy.
            DeviceMismatchError: The ports are on different devices.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        record = slot_records(desc) | {
            "policy": look_up(POLICIES, policy, "policy"),
            "consumer_count": consumers,
            "slot_count": slots,
            "flags": flags(RING_REPEAT=repeat),
            "label": label,
        }
        return Ring(self, _native.ring_create(self._handle, record), desc, record["policy"] == POLICIES["latest"])

    def publish(
        self, name: str, desc: BufferDesc | TextureDesc, *, policy: str = "every", slots: int | None = None
    ) -> Publisher:
        """Opens a channel, which passes frames to other processes of this user.

        Args:
            name: Subscribers find the channel by this name, which has up to 63 bytes, no slash, and no dot at its
                start.
            desc: Each frame is a resource of this description.
            policy: With "every", each subscriber gets every frame and may hold up the publisher. With "latest", each
                subscriber gets the newest frame.
            slots: A channel of every frame has this many slots, by default 3.

        Returns:
            The publisher writes the channel's frames.

        Raises:
            ConflictError: A live publisher has the name.
            UnsupportedError: No driver can share the frames, or a port cannot. With CUDA and no Vulkan driver, a
                channel carries only buffers.
            DeviceMismatchError: The ports are on different devices.

        Threads and blocking:
            Any thread may call this. The call allocates one slot, and waits until the device has filled that slot with
            zeros.
        """
        record = slot_records(desc) | {"name": name, "policy": look_up(POLICIES, policy, "policy"), "slot_count": slots}
        return Publisher(self, _native.publisher_create(self._handle, record), name, desc)

    def subscribe(self, name: str, *, observe: bool = False, early_frames: bool = False) -> Subscriber:
        """Subscribes to a channel, which need not exist yet.

        Args:
            name: The channel has this name.
            observe: If true, the subscriber gets the latest frame, and never holds up or fails the publisher.
            early_frames: If true, a read returns as soon as the frame's write is submitted. Call `Subscriber.confirm`
                before you trust such a frame.

        Returns:
            The subscriber reads the channel's frames.

        Raises:
            UnsupportedError: The channels' folder cannot be opened, or is not this user's alone.

        Threads and blocking:
            Any thread may call this. The call does not wait for a publisher.
        """
        record = {"name": name, "flags": flags(CHANNEL_OBSERVE=observe, CHANNEL_EARLY_FRAMES=early_frames)}
        return Subscriber(self, _native.subscriber_create(self._handle, record), name)

    def fence(self, *, label: str | None = None) -> Fence:
        """Creates a fence, for work that you order yourself.

        Args:
            label: Messages use this name for the new object.

        Returns:
            The new fence has the value 0.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        return Fence(self, _native.fence_create(self._handle, {"label": label}))

    def module(self, code: bytes | str, *, port: Port[Any] | None = None, label: str | None = None) -> Module:
        """Loads compiled CUDA code, whose kernels any device port can launch.

        Args:
            code: This is PTX, a cubin or a fatbin.
            port: The module is for this port's device. The default is the hub's device.
            label: Messages use this name for the new object.

        Returns:
            Index the module by a kernel's name to get that kernel.

        Raises:
            UnsupportedError: There is no NVIDIA driver, or the code is for another architecture or a later driver.
            DeviceMismatchError: CUDA does not offer the module's device.

        Threads and blocking:
            Any thread may call this. CUDA waits for all of the context's work when it loads code, so load modules at
            start-up.
        """
        record = {"code": code.encode() if isinstance(code, str) else code, "label": label}
        return Module(self, _native.module_load(self._handle, record | {"port": port and port._handle}))

    @property
    def counters(self) -> Counters:
        """These are the hub's counters at this moment."""
        return Counters(**_native.hub_get_counters(self._handle))

    def close(self) -> None:
        """Closes every port and frees everything.

        An array that is still alive keeps its memory, which is then yours alone.

        Raises:
            BusyError: A port did not finish in time, an OpenGL port's context is not current, or another thread has
                gone on using the hub for a second.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The call waits for the work of every
            port.
        """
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

    def _note_failure(self) -> None:
        for part in list(self._parts):
            if isinstance(part, Publisher):
                part._note_failure()

    def _defer(self, handle: _native.Handle, end: Callable[[_native.Handle], None]) -> None:
        handle.close()
        self._deferred.append((handle, end))
        self._end_deferred()

    def _end_deferred(self) -> None:
        while self._deferred and not self._leases:
            with contextlib.suppress(IndexError):  # Another thread may have taken the last one.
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
    uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)  # A prompt outlives its errors.
    for hub in list(_hubs):
        if isinstance(sys.exc_info()[1] or uncaught, Exception):
            hub._note_failure()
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


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_hubs)
