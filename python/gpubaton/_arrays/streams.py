"""The frameworks' CUDA streams. A framework that the program has not imported is left alone."""

import contextlib
import functools
import operator
import sys
from typing import Any

from .._base.errors import BadArgumentError
from .incoming import LEGACY_STREAM


def handle_of(stream: Any) -> int:
    """From a handle, or a stream of torch, CuPy or cuda.core. The default stream is given as LEGACY_STREAM."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    stream = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not hasattr(stream, "__index__"):
        raise TypeError(f"a CUDA stream or its handle is needed, not {type(stream).__name__}")
    if stream < 0:
        raise BadArgumentError(f"{stream} is no CUDA stream")
    return operator.index(stream) or LEGACY_STREAM


def device_of(stream: object) -> int | None:
    ordinal = getattr(stream, "device_index", getattr(stream, "device_id", None))
    return ordinal if isinstance(ordinal, int) and ordinal >= 0 else None


def _torch() -> Any:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda and cuda.is_initialized() else None


def _cupy() -> Any:
    return getattr(sys.modules.get("cupy"), "cuda", None)


def current_device() -> int | None:
    torch, cupy = _torch(), _cupy()
    if torch:
        return int(torch.current_device())
    if cupy:
        with contextlib.suppress(cupy.runtime.CUDARuntimeError):  # The library itself tells why CUDA cannot start.
            return int(cupy.runtime.getDevice())
    return None


def torch_stream(ordinal: int) -> int:
    """The current one, once torch has started CUDA."""
    torch = sys.modules["torch"]
    quickly = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return (quickly(ordinal) if quickly else torch.cuda.current_stream(ordinal).cuda_stream) or LEGACY_STREAM


def current_streams(ordinal: int) -> dict[int, object]:
    """Each handle, with what keeps its stream alive. torch's streams never end."""
    streams: dict[int, object] = {}
    if _torch():
        streams[torch_stream(ordinal)] = None
    if cupy := _cupy():
        stream = cupy.get_current_stream(ordinal)
        streams[stream.ptr or LEGACY_STREAM] = stream
    return streams


def is_called_by_jax() -> bool:
    """Whether JAX has called the function that asks. Neither array protocol names its consumer."""
    caller = sys._getframe(1).f_back
    return bool("jax" in sys.modules and caller and caller.f_globals.get("__name__", "").startswith("jax"))


@functools.cache
def _jax_step(ordinal: int) -> Any:
    jax = sys.modules["jax"]
    device = next(each for each in jax.local_devices(backend="gpu") if each.local_hardware_id == ordinal)
    return functools.partial(jax.jit(operator.neg), jax.device_put(1.0, device))


def jax_marker(ordinal: int) -> Any:
    """An array that is computed after all of JAX's work so far. JAX has one stream for that, and does not tell it."""
    return _jax_step(ordinal)()
