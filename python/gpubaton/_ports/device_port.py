"""What every port but the host's can do."""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

from .. import _native
from .._base.names import C
from .._core.port import Port, View
from .._core.resources import Buffer, Resource, Route, Texture, route_from
from .conversion import ConversionOptions, conversion_record
from .graphs import Graph, capturing
from .kernels import Kernel, Module, launch_record

if TYPE_CHECKING:
    from typing_extensions import Unpack

_View = TypeVar("_View", bound=View)
Converter = Callable[[_native.Handle, dict[str, Any]], None]


class DevicePort(Port[_View]):
    """This is the base of every port but the host's. A device port can convert pictures and run CUDA code.

    Its methods need no hold. If the port does not hold a resource, a method holds the resource for the call.
    """

    def to_texture(self, source: Any, texture: Texture, **options: "Unpack[ConversionOptions]") -> None:
        """Copies `source` into `texture` in one GPU pass, converting the element type and layout.

        The dtype must be uint8, uint16, uint32, int32, float16, bfloat16 or float32. uint8 and uint16 stand for 0 to 1,
        except beside an integer texture. Each value is decoded from sRGB, resized, scaled and biased, clamped, and
        encoded to sRGB, in that order, as far as the options ask. For example, this call shows values from -1 to 1::

            cuda.to_texture(tensor, texture, scale=0.5, bias=0.5)

        Args:
            source: This is a `Buffer` or, on a CUDA port, any array on that GPU. Its shape is HW, HWC or CHW, with 1 to
                4 channels and any strides. A batch has an axis N before those, and fills layers or tiles.
            texture: The picture goes into this texture, which needs the "storage" usage.
            options: These are the keywords below.

        Keyword Args:
            layout: This is "HW", "HWC" or "CHW", or "NHW", "NHWC" or "NCHW" for a batch. You need it only for NHW, and
                if the shape could be either of two.
            channels: This text has a letter for each channel, such as "bgr". The default is "l" for grey, "rg", "rgb"
                or "rgba".
            scale: Each value is multiplied by this number, or by one each for red, green, blue and perhaps alpha,
                whatever the order of `channels`. One number leaves alpha alone.
            bias: This number is then added. It may be given for each colour, as `scale` may.
            clamp: Each value is then clamped to this (low, high) pair.
            decode_srgb: If true, colour is first decoded from sRGB.
            encode_srgb: If true, colour is last encoded to sRGB.
            flip: If true, the array's first row is the texture's last.
            at: The picture's corner lies at this (x, y) of the texture. Without it, the two sizes must be equal.
            matrix: The array is the RGB of an NV12 or P010 texture, by this matrix. It is "bt709", "bt601", "bt2020" or
                another that a `Colour` names.
            full_range: If true, that texture has the full range. By default its 8-bit luma runs from 16 to 235.
            plane: The picture lies in this plane of the texture. NV12 and P010 need this keyword or `matrix`.
            level: The picture lies in this mip level.
            layer: The picture lies in this layer, or in this slice of a 3D texture. A batch starts there.
            columns: The texture is an atlas, and the batch fills rows of this many tiles, starting at `at`.
            resize: The picture is resized, by "nearest", "bilinear" or "antialiased" as in torch's ``interpolate``.
                True means "nearest" beside an integer texture, and otherwise "antialiased".
            region: A resized picture has this (width, height) in the texture. By default it has all the room there is.
            distances: `from_texture` turns depth into distance. Give the distances at a depth of 0 and of 1, which are
                usually those of the near and the far plane.

        Raises:
            BadArgumentError: The shape is no picture's or batch's, or does not match the texture.
            IncompatibleFormatError: The dtype is not one that a conversion takes, or a resource lacks the
                "storage" usage.
            ConflictError: Another port holds the texture or the buffer, and one of the two ports writes it.
            UnsupportedError: The port is OpenCL's, and there is no NVIDIA driver.
            NotAcquiredError: This port holds the destination for reading only.
            DeviceMismatchError: The array is on another GPU.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The first call loads the code. Later
            calls block only if the route's sync is "host".
        """
        self._convert(_native.convert_to_texture, source, texture, options)

    def from_texture(self, texture: Texture, target: Any, **options: "Unpack[ConversionOptions]") -> None:
        """Copies `texture` into `target` in one GPU pass, converting the element type and layout.

        For example, this call reads an OpenGL render into a CHW tensor with its top row first::

            cuda.from_texture(colour, tensor, flip=True)

        Args:
            texture: The picture comes from this texture, which needs the "storage" usage.
            target: This is a `Buffer` or a CUDA array, like the source of `to_texture`. Autograd counts the call as a
                change in place.
            options: These are the keywords of `to_texture`, whose steps run in the same order.

        Raises:
            BadArgumentError: The shape is no picture's or batch's, or does not match the texture. A target that is
                read-only, or that is a result which autograd tracks, is refused too.
            IncompatibleFormatError: The dtype is not one that a conversion takes, or a resource lacks the
                "storage" usage.
            ConflictError: Another port holds the texture or the buffer, and one of the two ports writes it.
            UnsupportedError: The port is OpenCL's, and there is no NVIDIA driver.
            NotAcquiredError: This port holds the destination for reading only.
            DeviceMismatchError: The array is on another GPU.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The first call loads the code. Later
            calls block only if the route's sync is "host".
        """
        self._convert(_native.convert_from_texture, target, texture, options)

    def _convert(self, convert: Converter, array: Any, texture: Texture, options: ConversionOptions) -> None:
        if not isinstance(array, Buffer):
            raise TypeError(
                f"port '{self.label}' converts a gpubaton.Buffer, not {type(array).__name__}; "
                "use a CUDA port for a CUDA array, and a host port's upload() or download() for an array on the CPU"
            )
        record = conversion_record(array._layout, texture, options) | {"buffer": array._id, "offset": array.offset}
        access = C["READ" if convert is _native.convert_to_texture else "WRITE"]
        self._hub._shared.prepare(self, [{"resource": array._id, "access": access}])
        self._call_in_order(convert, self._handle, record)

    def launch(
        self,
        kernel: Kernel,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        *arguments: object,
        shared_bytes: int = 0,
        inline: bool | None = None,
    ) -> None:
        """Launches a CUDA kernel in the port's order.

        A number is converted to its parameter's type if the module tells that type, as PTX does. Otherwise a float
        is passed as a float and a plain int is refused, so pass ``numpy.int32(n)`` or ``ctypes.c_int(n)``. Any other
        value is passed as its bytes.

        Args:
            kernel: The port runs this kernel.
            grid: The grid has this many blocks, on one to three axes.
            block: A block has this many threads, on one to three axes.
            arguments: Give one for each parameter. Pass a resource with `pointer`, `surface` or `sampled`.
            shared_bytes: Each block gets this many bytes of dynamic shared memory.
            inline: True demands the port's own queue, and False forbids it on any but a CUDA port. By default the
                kernel runs there if it can.

        Raises:
            UnsupportedError: The kernel has to run inline, and cannot.
            ConflictError: Another port holds one of the resources, and one of the two ports writes it.
            NotAcquiredError: The kernel writes a resource that this port holds for reading only.
            IncompatibleFormatError: A resource lacks the usage or the tiling that its argument needs.
            DeviceMismatchError: The kernel's module is for another device.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The first call loads the code. Later
            calls block only if the route's sync is "host".
        """
        record = launch_record(kernel, grid, block, arguments, inline) | {"shared_bytes": shared_bytes}
        self._hub._shared.prepare(self, record["args"])
        self._call_in_order(_native.launch, self._handle, record)

    def launch_route(
        self,
        kernel: Kernel,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        *arguments: object,
        shared_bytes: int = 0,
    ) -> Route:
        """Tells where `launch` would run a kernel, and runs nothing.

        Args:
            kernel: The port would run this kernel.
            grid: This is as for `launch`.
            block: This is as for `launch`.
            arguments: These are as for `launch`.
            shared_bytes: This is as for `launch`.

        Returns:
            The route's `sync` is "inline" for the port's own queue. Otherwise its `sync_reason` says why not.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The first call loads the code.
        """
        record = launch_record(kernel, grid, block, arguments, None) | {"shared_bytes": shared_bytes}
        return route_from(_native.launch_query(self._handle, record))

    def write_variable(self, module: Module, name: str, value: Any, *, offset: int = 0) -> None:
        """Writes a ``__constant__`` or ``__device__`` variable of a module, after the port's work so far.

        Write constants before the module's first launch on a Vulkan port. After a later change, the kernels that read
        constants no longer run inline.

        Args:
            module: The variable belongs to this module.
            name: This is the variable's name in the source.
            value: The variable gets the bytes of this object, such as a NumPy array of the variable's type.
            offset: The bytes start this far into the variable.

        Raises:
            BadArgumentError: There is no such variable, or the bytes do not fit.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The call waits for the port.
        """
        data = bytes(memoryview(value))
        self._call_in_order(_native.module_write, self._handle, module._handle, name, offset, data)

    def read_variable(self, module: Module, name: str, size: int, *, offset: int = 0) -> bytes:
        """Reads a ``__constant__`` or ``__device__`` variable of a module, after the port's work so far.

        Args:
            module: The variable belongs to this module.
            name: This is the variable's name in the source.
            size: The call reads this many bytes.
            offset: The bytes start this far into the variable.

        Returns:
            Pass the bytes to ``numpy.frombuffer`` or ``struct.unpack``.

        Raises:
            BadArgumentError: There is no such variable, or it has fewer bytes.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The call waits for the port.
        """
        data = ctypes.create_string_buffer(size)
        self._call_in_order(
            _native.module_read, self._handle, module._handle, name, offset, ctypes.addressof(data), size
        )
        return data.raw

    def capture(
        self, *, read: Iterable[Resource] = (), write: Iterable[Resource] = (), label: str | None = None
    ) -> AbstractContextManager[Graph]:
        """Captures the GPU work of torch and CuPy in a ``with`` block, so that `run` can repeat it.

        For example, these lines run a model in a Vulkan queue::

            model, x = gpubaton.shareable(model, x)
            model(x)  # Libraries set themselves up in their first call.
            with vulkan.capture() as graph:
                y = model(x)
            vulkan.run(graph)

        The block's work runs once, when the block ends. Its new arrays lie in memory that can be shared. The rules are
        those of any CUDA graph: the block must not wait for the GPU or read its results, and later runs repeat only its
        GPU work, with the same arrays and numbers. No thread may use CUDA's default stream while the block runs.

        Args:
            read: The work only reads these resources, so other ports may read them during a run.
            write: The work writes these resources, whose addresses you store in its arrays after the capture.
            label: Messages use this name for the new object.

        Returns:
            The block gets the `Graph`, which you can use once the block has ended.

        Raises:
            UnsupportedError: There is no NVIDIA driver of version 550 or later, or neither torch nor CuPy is imported.
                Or the block has waited for the GPU, or has used the default stream. You can then capture again.
            ConflictError: A port other than the hub's first CUDA port holds a resource that the work uses.

        Threads and blocking:
            Any thread may call this, and captures take turns. A capture waits for all of the GPU's work, so capture at
            start-up.
        """
        return capturing(self._hub._cuda_port_on(str(self.device.uuid)), read, write, label)

    def run(self, graph: Graph, *, inline: bool | None = None) -> None:
        """Runs a captured graph in the port's order.

        A Vulkan port with ``inline_kernels=True`` runs the graph in its own queue if it can, and `Graph.route` tells
        whether it does. Otherwise the graph runs on a CUDA stream, which costs a round trip.

        Args:
            graph: The port runs this graph.
            inline: True demands the port's own queue, and False forbids it on any but a CUDA port.

        Raises:
            UnsupportedError: The graph has to run inline, and cannot.
            ConflictError: Another port holds one of the graph's resources.
            NotAcquiredError: The graph writes a resource that this port holds for reading only.
            DeviceMismatchError: The graph was captured on another GPU.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The first call loads the code. Later
            calls block only if the route's sync is "host".
        """
        graph._run(self, inline)
