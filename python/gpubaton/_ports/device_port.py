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
    """Its calls take the resources that the port does not hold, and give them back."""

    def to_texture(self, source: Any, texture: Texture, **options: "Unpack[ConversionOptions]") -> None:
        """Copies `source` into `texture` in one GPU pass, converting the element type and layout.

        `source` is a Buffer or, on a CUDA port, any array on that device.
        """
        self._convert(_native.convert_to_texture, source, texture, options)

    def from_texture(self, texture: Texture, target: Any, **options: "Unpack[ConversionOptions]") -> None:
        """Copies `texture` into `target`, which is like the source of `to_texture`, in one GPU pass."""
        self._convert(_native.convert_from_texture, target, texture, options)

    def _convert(self, convert: Converter, array: Any, texture: Texture, options: ConversionOptions) -> None:
        if not isinstance(array, Buffer):
            raise TypeError(
                f"port '{self.label}' converts a gpubaton.Buffer, not {type(array).__name__}; "
                "use a CUDA port for a CUDA array, and upload one that is on the CPU"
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
        """Runs a CUDA kernel in the port's order. `inline` demands or forbids the port's own queue."""
        record = launch_record(kernel, grid, block, arguments, inline) | {"shared_bytes": shared_bytes}
        self._hub._shared.prepare(self, record["args"])
        self._call_in_order(_native.launch, self._handle, record)
