"""Other libraries' arrays, read in place."""

import ctypes
import functools
import sys
from typing import Any, NamedTuple

from .. import _native
from .._base.errors import BadArgumentError, UnsupportedError
from .._base.layout import ELEMENTS, Layout

DLPACK_CPU, DLPACK_CUDA, DLPACK_CUDA_HOST, DLPACK_CUDA_MANAGED = 1, 2, 3, 13
LEGACY_STREAM = 1

_BY_DLPACK = {(each.dlpack_code, 8 * each.size, 1): name for name, each in ELEMENTS.items()}
_BY_TYPESTR = {f"{each.numpy_kind}{each.size}": name for name, each in ELEMENTS.items() if each.numpy_kind}


class Incoming(NamedTuple):
    pointer: int  # of the first element
    layout: Layout
    read_only: bool
    owner: object  # keeps the memory
    is_reused_in_order: bool = False  # its library frees memory behind the work of the current stream
    unordered_stream: int | None = None  # which its reader must wait for
    tensor: Any = None  # if it is torch's; this shares the array's version


@functools.lru_cache(64)
def _framework_of_type(kind: type) -> str:
    """Also for a subclass that another package defines."""
    packages = {each.__module__.partition(".")[0] for each in kind.__mro__}
    return next(iter(packages & {"torch", "cupy", "jax", "jaxlib", "numpy", "PIL"}), "").removesuffix("lib")


def framework_of(array: object) -> str:
    kind: type = type(array)
    return _framework_of_type(kind)


def cuda_device_of(array: Any) -> int | None:
    """The ordinal; -1 for one on CUDA that does not tell; None for one on the host."""
    if framework_of(array) == "torch" and array.is_cuda:  # Its DLPack answers in Python, and far more slowly.
        return int(array.get_device())
    if hasattr(array, "__dlpack_device__"):
        kind, ordinal = array.__dlpack_device__()
        if kind in (DLPACK_CUDA, DLPACK_CUDA_MANAGED):
            return int(ordinal)
        if kind not in (DLPACK_CPU, DLPACK_CUDA_HOST):
            raise UnsupportedError(f"the array is on DLPack device type {int(kind)}, not on the CPU or CUDA")
        return None
    if hasattr(array, "__cuda_array_interface__"):
        return -1
    if hasattr(array, "__array_interface__"):
        return None
    raise TypeError(f"an array with __dlpack__ or an array interface is needed, not {type(array).__name__}")


def allocation_of(array: Any, given: Incoming) -> tuple[int, int]:
    """The two ends of the memory that the array is a part of, as far as its library tells them."""
    if given.tensor is not None:
        storage = given.tensor.untyped_storage()
        return storage.data_ptr(), storage.data_ptr() + storage.nbytes()
    if framework_of(array) == "cupy":
        return array.data.mem.ptr, array.data.mem.ptr + array.data.mem.size
    return given.pointer + given.layout.span[0], given.pointer + given.layout.span[1]


def note_write(given: Incoming) -> None:
    """Autograd then refuses to use what it had saved of the tensor, as after any change in place."""
    if given.tensor is not None and not given.tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(given.tensor)


def expect_no_history(target: Any) -> None:
    """Gradients would go on flowing to whatever computed the values that are overwritten."""
    if getattr(target, "grad_fn", None) is not None and sys.modules["torch"].is_grad_enabled():
        raise BadArgumentError("the target is a result that autograd tracks; write to a new tensor, or detach() it")


def address_of(data: bytes) -> int:
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def _from_interface(array: object, interface: dict[str, Any]) -> Incoming:
    typestr = interface["typestr"]
    if typestr[0] == ">" or typestr[1:] not in _BY_TYPESTR:
        raise BadArgumentError(f"the array's elements are {typestr}, not little-endian numbers that a GPU has")
    if interface.get("mask") is not None or hasattr(array, "filled"):
        raise BadArgumentError("the array has a mask; fill it first")
    layout = Layout.packed(interface["shape"], _BY_TYPESTR[typestr[1:]])
    if interface.get("strides"):
        layout = layout._replace(strides=tuple(interface["strides"]))
    data = interface["data"]
    pointer, read_only = (address_of(data), True) if isinstance(data, bytes) else data
    return Incoming(pointer, layout, read_only, (array, interface), unordered_stream=interface.get("stream"))


def _from_dlpack(array: Any, stream: int | None) -> Incoming:
    framework = framework_of(array)
    if framework == "torch":
        if array.is_neg():  # the capsule would hide it
            raise BadArgumentError("the tensor is negated lazily; call resolve_neg() first")
        array = array.detach()
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except TypeError:
        capsule = array.__dlpack__(stream=stream)
    owner, pointer, _, dtype, shape, strides, read_only, copied = _native.dlpack_import(capsule)
    if copied:
        raise BufferError("the array's library gave a copy, and not the array")
    if dtype not in _BY_DLPACK:
        raise BadArgumentError(f"the array's DLPack type (code, bits, lanes) is {dtype}, which gpubaton lacks")
    layout = Layout.packed(shape, _BY_DLPACK[dtype])
    if strides:
        # Modulo 64 bits, as CuPy divides a negative stride as if it were unsigned.
        layout = layout._replace(strides=tuple(ctypes.c_int64(each * layout.item_size).value for each in strides))
    read_only, tensor = read_only or framework == "jax", array if framework == "torch" else None
    return Incoming(pointer, layout, read_only, owner, framework in ("torch", "cupy"), tensor=tensor)


@functools.lru_cache(256)
def _torch_layout(shape: tuple[int, ...], dtype: object, strides: tuple[int, ...]) -> Layout | None:
    name = str(dtype).removeprefix("torch.")
    if name not in ELEMENTS:
        return None
    return Layout(tuple(shape), name, tuple(each * ELEMENTS[name].size for each in strides))


def from_plain_tensor(array: Any, ordinal: int) -> Incoming | None:
    """An ordinary torch tensor on that GPU, read directly, as its DLPack takes longer than a 4K conversion does.

    Its reader must wait for torch's current stream. Anything else gives None.
    """
    torch = sys.modules.get("torch")
    if type(array) is not getattr(torch, "Tensor", None) or not array.is_cuda or array.get_device() != ordinal:
        return None
    if array.layout is not sys.modules["torch"].strided or array.is_nested or array.is_neg() or array.is_conj():
        return None
    layout = _torch_layout(array.shape, array.dtype, array.stride())
    detached = array.detach()
    return layout and Incoming(array.data_ptr(), layout, False, detached, True, None, detached)


def from_host(array: Any) -> Incoming:
    if cuda_device_of(array) is not None:
        raise BadArgumentError("the array is on a GPU, and one on the CPU is needed here")
    interface = getattr(array, "__array_interface__", None)
    return _from_interface(array, interface) if interface else _from_dlpack(array, None)


def from_cuda(array: Any, stream: int) -> Incoming:
    """Asks the producer to order `stream` after the array's writes."""
    if framework_of(array) == "torch":  # which exports only from its current device
        with sys.modules["torch"].cuda.device(array.device):
            return _from_dlpack(array, stream)
    if hasattr(array, "__dlpack__"):
        return _from_dlpack(array, stream)
    return _from_interface(array, array.__cuda_array_interface__)
