"""This module encodes JPEG on the GPU, with NVIDIA's nvJPEG."""

import ctypes
import functools
import importlib.util
from pathlib import Path

from .. import _native
from .._base.errors import DriverError, UnsupportedError
from .._ports.cuda import CudaPort

_INPUT_RGB, _SUBSAMPLING_420 = 3, 2


class _Image(ctypes.Structure):
    _fields_ = (("planes", ctypes.c_void_p * 4), ("pitches", ctypes.c_size_t * 4))


@functools.cache
def _library() -> ctypes.CDLL:
    """pip puts nvJPEG where the loader does not look."""
    package = importlib.util.find_spec("nvidia")
    folders = (package and package.submodule_search_locations) or ()
    from_pip = [str(path) for folder in folders for path in Path(folder).glob("*/lib/libnvjpeg.so.*")]
    for name in [*from_pip, "libnvjpeg.so.13", "libnvjpeg.so.12"]:
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    raise UnsupportedError("nvJPEG is not installed")


def _call(name: str, *arguments: object) -> None:
    if status := _library()[f"nvjpeg{name}"](*arguments):
        raise DriverError(f"nvjpeg{name} gave status {status}")


class GpuEncoder:
    def __init__(self, port: CudaPort, quality: int) -> None:
        self.port = port
        self._stream = ctypes.c_void_p(self.port.stream)
        self._handle, self._state, self._options = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        _native.context_make_current(self.port._handle)
        _call("CreateSimple", ctypes.byref(self._handle))
        _call("EncoderStateCreate", self._handle, ctypes.byref(self._state), self._stream)
        _call("EncoderParamsCreate", self._handle, ctypes.byref(self._options), self._stream)
        _call("EncoderParamsSetQuality", self._options, quality, self._stream)
        _call("EncoderParamsSetSamplingFactors", self._options, _SUBSAMPLING_420, self._stream)

    def begin(self, planes: int, width: int, height: int) -> None:
        """Enqueues the encoding of red, green and blue planes that follow each other."""
        image = _Image((*(planes + at * width * height for at in range(3)),), (width,) * 3)
        _native.context_make_current(self.port._handle)
        given = ctypes.byref(image), _INPUT_RGB, width, height, self._stream
        _call("EncodeImage", self._handle, self._state, self._options, *given)

    def finish(self) -> bytes:
        size = ctypes.c_size_t()
        self.port.finish()
        _call("EncodeRetrieveBitstream", self._handle, self._state, None, ctypes.byref(size), self._stream)
        data = ctypes.create_string_buffer(size.value)
        _call("EncodeRetrieveBitstream", self._handle, self._state, data, ctypes.byref(size), self._stream)
        self.port.finish()
        return data.raw[: size.value]

    def close(self) -> None:
        _call("EncoderParamsDestroy", self._options)
        _call("EncoderStateDestroy", self._state)
        _call("Destroy", self._handle)
