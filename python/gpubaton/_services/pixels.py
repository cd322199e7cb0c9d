"""A picture that its user owns needs no hold of the user's."""

import importlib
from typing import Any

from .._core.resources import Buffer
from .._ports.cuda import CudaPort, CudaView
from .._ports.host import HostPort


class Pixels(CudaView):
    """This is a picture, or a batch, in CUDA's memory. `Video` and the renderer for MuJoCo give it.

    Pass it to ``torch.from_dlpack``, or to that of CuPy or JAX. ``numpy.asarray`` copies it to the host. The memory is
    yours for as long as this object or an array of it lives, also after its maker is closed.
    """

    resource: Buffer

    def __init__(self, port: CudaPort, buffer: Buffer, host: HostPort) -> None:
        super().__init__(port, buffer)
        self._host = host
        self._hold = port.write(buffer)  # A hold ends when it is dropped.
        self._hold.__enter__()

    def _owner_of_arrays(self) -> object:
        return self, super()._owner_of_arrays()

    @property
    def shape(self) -> tuple[int, ...]:
        """The array has this shape."""
        return self.resource.shape

    @property
    def dtype(self) -> str:
        """The elements have this type, such as "uint8"."""
        return self.resource.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("the pixels are on the GPU, and NumPy needs a copy")
        self._hold.__exit__(None)
        try:
            return importlib.import_module("numpy").asarray(self._host.download(self.resource), dtype)
        finally:
            self._hold.__enter__()
