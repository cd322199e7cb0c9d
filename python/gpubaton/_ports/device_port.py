"""What every port but the host's can do."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from .. import _native
from .._base.names import C
from .._core.port import Port, View
from .._core.resources import Buffer, Texture
from .conversion import ConversionOptions, conversion_record
from .kernels import Kernel, launch_record

if TYPE_CHECKING:
    from typing_extensions import Unpack

_View = TypeVar("_View", bound=View)
Converter = Callable[[_native.Handle, dict[str, Any]], None]


class DevicePort(Port[_View]):
    """This is the base of every port but the host's. A device port can convert pictures and launch CUDA kernels.

    Its methods need no hold. If the port does not hold a resource, a method holds the resource for the call.
    """

    def to_texture(self, source: Any, texture: Texture, **options: "Unpack[ConversionOptions]") -> None:
        """Copies `source` into `texture` in one GPU pass, converting the element type and layout.

        The dtype must be uint8, uint16, float16, bfloat16 or float32. Unsigned integers stand for 0 to 1, except
        beside an integer texture. Each value is decoded from sRGB, scaled and biased, clamped, and encoded to sRGB,
        in that order, as far as the options ask. For example, this call shows values from -1 to 1::

            cuda.to_texture(tensor, texture, scale=0.5, bias=0.5)

        Args:
            source: This is a `Buffer` or, on a CUDA port, any array on that GPU. Its shape is HW, HWC or CHW, with 1 to
                4 channels and any strides.
            texture: The picture goes into this texture, which needs the "storage" usage.
            options: These are the keywords below.

        Keyword Args:
            layout: This is "HW", "HWC" or "CHW". You need it only if the shape could be either.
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
            plane: The picture lies in this plane of the texture. NV12 and P010 need this keyword.
            level: The picture lies in this mip level.
            layer: The picture lies in this layer, or in this slice of a 3D texture.

        Raises:
            BadArgumentError: The shape is not that of one picture, or does not match the texture.
            IncompatibleFormatError: The dtype is not one of the five that a conversion takes, or a resource lacks the
                "storage" usage.
            ConflictError: Another port holds the texture or the buffer, and one of the two ports writes it.
            UnsupportedError: The port is OpenGL's or OpenCL's, and there is no NVIDIA driver.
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
            BadArgumentError: The shape is not that of one picture, or does not match the texture. A target that is
                read-only, or that is a result which autograd tracks, is refused too.
            IncompatibleFormatError: The dtype is not one of the five that a conversion takes, or a resource lacks the
                "storage" usage.
            ConflictError: Another port holds the texture or the buffer, and one of the two ports writes it.
            UnsupportedError: The port is OpenGL's or OpenCL's, and there is no NVIDIA driver.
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
