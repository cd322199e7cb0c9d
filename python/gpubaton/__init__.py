"""gpubaton lets torch, CuPy, JAX, OpenGL, Vulkan, OpenCL and Direct3D work on the same GPU memory, with no copy.

Call `show` to see an array. For anything else, start with a `Hub`.

Any call can raise the common errors: `BadArgumentError` or `TypeError` for a bad argument, `StaleHandleError` for a
closed object, `OutOfMemoryError`, and `DriverError`. A call that uses a port can also raise `PortLostError`,
`WrongThreadError` and `TimedOutError`. Each call lists its other errors. Every call releases the GIL while it is inside
the C library.

In a forked child, the parent's objects raise `StaleHandleError`, and a driver or a display that the parent had opened
raises `UnsupportedError`. Start such workers by the ``spawn`` method.
"""

from . import _native
from ._arrays.outgoing import HostArray
from ._base.errors import (
    AlreadyAcquiredError,
    BadArgumentError,
    BusyError,
    ClosedError,
    ConflictError,
    ContentsLostError,
    DamagedError,
    DeviceMismatchError,
    DriverError,
    DroppedError,
    Error,
    IncompatibleFormatError,
    NeedsInputError,
    NotAcquiredError,
    NotRegisteredError,
    OutOfMemoryError,
    OutOfOrderError,
    PeerLostError,
    PortLostError,
    StaleHandleError,
    TimedOutError,
    UnsupportedError,
    WrongCudaContextError,
    WrongThreadError,
)
from ._core.descs import BufferDesc, TextureDesc
from ._core.devices import Device, devices
from ._core.fence import Fence
from ._core.pool import Pool, PoolStats
from ._core.port import Hold, Port, View
from ._core.resources import Buffer, Resource, Route, Texture
from ._hub import Counters, Hub
from ._ports.allocator import cupy_pool, shareable, torch_pool
from ._ports.cuda import CudaPort, CudaView
from ._ports.device_port import DevicePort
from ._ports.direct3d import D3D11Port, D3D11View, D3D12Port, D3D12View
from ._ports.graphs import Graph
from ._ports.host import HostPort, HostView
from ._ports.kernels import Kernel, KernelArgument, Module, pointer, sampled, surface
from ._ports.opencl import OpenCLPort, OpenCLView
from ._ports.opengl import OpenGLPort, OpenGLView
from ._ports.vulkan import VulkanHandles, VulkanPort, VulkanRequirements, VulkanView, vulkan_requirements
from ._services.channel import (
    ChannelInfo,
    Publisher,
    PublisherStats,
    Subscriber,
    SubscriberStats,
    channels,
    wait_for_frames,
)
from ._services.frame import Frame
from ._services.pixels import Pixels
from ._services.ring import Ring, RingStats
from ._services.video import Colour, Decoder, VideoFrame
from ._show.events import Event
from ._show.window import Window, show
from ._video.recording import Recording
from ._video.video import Video

__version__ = _native.version()

# fmt: off
__all__ = [
    "AlreadyAcquiredError", "BadArgumentError", "Buffer", "BufferDesc", "BusyError", "ChannelInfo", "ClosedError",
    "Colour", "ConflictError", "ContentsLostError", "Counters", "CudaPort", "CudaView", "D3D11Port", "D3D11View",
    "D3D12Port", "D3D12View", "DamagedError", "Decoder", "Device", "DeviceMismatchError", "DevicePort", "DriverError",
    "DroppedError", "Error", "Event", "Fence", "Frame", "Graph", "Hold", "HostArray", "HostPort", "HostView", "Hub",
    "IncompatibleFormatError", "Kernel", "KernelArgument", "Module", "NeedsInputError", "NotAcquiredError",
    "NotRegisteredError", "OpenCLPort", "OpenCLView", "OpenGLPort", "OpenGLView", "OutOfMemoryError", "OutOfOrderError",
    "PeerLostError", "Pixels", "Pool", "PoolStats", "Port", "PortLostError", "Publisher", "PublisherStats", "Recording",
    "Resource", "Ring", "RingStats", "Route", "StaleHandleError", "Subscriber", "SubscriberStats", "Texture",
    "TextureDesc", "TimedOutError", "UnsupportedError", "Video", "VideoFrame", "View", "VulkanHandles", "VulkanPort",
    "VulkanRequirements", "VulkanView", "Window", "WrongCudaContextError", "WrongThreadError", "channels", "cupy_pool",
    "devices", "pointer", "sampled", "shareable", "show", "surface", "torch_pool", "vulkan_requirements",
    "wait_for_frames",
]
# fmt: on

for _name in __all__:  # the private modules' names stay out of tracebacks and pickles
    globals()[_name].__module__ = __name__
