"""Pools for torch and CuPy whose memory other APIs can import."""

import contextlib
import ctypes
import functools
import importlib
import sys
from collections.abc import Iterator
from typing import Any

from .. import _native
from .._arrays.incoming import framework_of
from .._base.errors import OutOfMemoryError, UnsupportedError
from .._base.lifetime import ClosedWhenDropped
from .._core.devices import devices


class _Segment(ClosedWhenDropped):
    def __init__(self, base: int) -> None:
        self._base = base
        self._is_made = True

    def close(self) -> None:
        _native.segment_free(self._base)


@functools.cache
def _torch_allocator() -> Any:
    """It must outlive every pool."""
    memory = importlib.import_module("torch.cuda.memory")
    return memory.CUDAPluggableAllocator(_native.__file__, "gpubaton_torch_allocate", "gpubaton_torch_free")


def torch_pool(**options: Any) -> Any:
    """Makes a memory pool for torch whose tensors `CudaPort.share` can share with no copy.

    Args:
        options: These keywords go to ``torch.cuda.MemPool``.

    Returns:
        Pass the pool to ``torch.cuda.use_mem_pool``, and make the tensors inside that block.

    Raises:
        UnsupportedError: There is no NVIDIA driver or GPU, or torch allocates with ``cudaMallocAsync``.

    Threads and blocking:
        Any thread may call this. The call does not wait for the GPU.
    """
    devices("cuda")
    cuda = importlib.import_module("torch.cuda")
    if cuda.get_allocator_backend() != "native":
        raise UnsupportedError(
            f"torch's allocator is {cuda.get_allocator_backend()}, which has no pools; take `backend` out of "
            "PYTORCH_CUDA_ALLOC_CONF, use a hub's buffer as the tensor, or share with allow_copy=True"
        )
    return cuda.MemPool(_torch_allocator().allocator(), **options)


@contextlib.contextmanager
def passing_torch_pool() -> Iterator[Any]:
    """A pool that torch frees like a graph's: at an ``empty_cache()`` after its last tensor and graph have gone.

    The object is kept for good, since its destructor aborts the process inside any capture or ``use_mem_pool``.
    """
    pool, torch = torch_pool(), sys.modules["torch"]
    device = torch.cuda.current_device()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(pool))
    try:
        yield pool
    finally:
        torch._C._cuda_releasePool(device, pool.id)


def cupy_pool() -> Any:
    """Makes a memory pool for CuPy whose arrays `CudaPort.share` can share with no copy.

    Returns:
        Pass the pool's ``malloc`` to ``cupy.cuda.using_allocator``, and make the arrays inside that block.

    Raises:
        UnsupportedError: There is no NVIDIA driver or GPU.

    Threads and blocking:
        Any thread may call this. The call does not wait for the GPU.
    """
    devices("cuda")
    cuda = importlib.import_module("cupy.cuda")

    def allocate(size: int) -> Any:
        device = cuda.runtime.getDevice()
        try:
            base = _native.segment_allocate(size, device)
        except OutOfMemoryError as error:  # as the pool expects it, so that it frees its spare blocks and tries again
            raise cuda.runtime.CUDARuntimeError(error.driver_code or 2) from error
        return cuda.MemoryPointer(cuda.UnownedMemory(base, size, _Segment(base), device), 0)

    return cuda.MemoryPool(allocate)


def _shareable_tensor(tensor: Any) -> Any:
    if tensor.is_cuda and _native.segment_find(tensor.data_ptr()):
        return tensor
    return tensor.detach().to("cuda", copy=True).requires_grad_(tensor.requires_grad)


def _move_module(module: Any) -> None:
    tensor_type = sys.modules["torch"].Tensor
    for part in module.modules():
        others = [each for each in vars(part).values() if isinstance(each, tensor_type) and each.is_cuda]
        for tensor in [*part.parameters(recurse=False), *part.buffers(recurse=False), *others]:
            tensor.data = _shareable_tensor(tensor).detach()
        if hasattr(part, "flatten_parameters"):  # cuDNN wants a recurrent layer's weights in one piece.
            part.flatten_parameters()


def _shareable_in_torch(thing: Any, pool: Any) -> Any:
    torch = sys.modules["torch"]
    with torch.cuda.use_mem_pool(pool):
        if isinstance(thing, torch.nn.Module):
            _move_module(thing)
            return thing
        return _shareable_tensor(thing)


def _shareable_in_cupy(array: Any, pool: Any) -> Any:
    if _native.segment_find(array.data.ptr):
        return array
    with sys.modules["cupy"].cuda.using_allocator(pool.malloc):
        return array.copy(order="A")


def shareable(*things: Any) -> Any:
    """Moves models and arrays into GPU memory that can be shared, as `CudaPort.share` and inline graphs need.

    For example, ``model, x = gpubaton.shareable(model, x)`` takes the place of two calls of ``cuda()``.

    Args:
        things: Each is a ``torch.nn.Module``, a tensor or a CuPy array. A module's weights and buffers are moved in
            place. A tensor or an array is copied to the current GPU, unless it can be shared already.

    Returns:
        The result is the one thing, or a tuple if you give several. Use it in place of what you gave.

    Raises:
        UnsupportedError: There is no NVIDIA driver or GPU.

    Threads and blocking:
        Any thread may call this. The call may wait for the GPU, so call it at start-up.
    """
    movers = {"torch": _shareable_in_torch, "cupy": _shareable_in_cupy}
    for thing in things:
        if framework_of(thing) not in movers:
            raise TypeError(f"a torch module, a tensor or a CuPy array is needed, not {type(thing).__name__}")
    ways: dict[str, Any] = {"torch": passing_torch_pool, "cupy": lambda: contextlib.nullcontext(cupy_pool())}
    with contextlib.ExitStack() as stack:
        pools = {name: stack.enter_context(ways[name]()) for name in set(map(framework_of, things))}
        moved = tuple(movers[framework_of(each)](each, pools[framework_of(each)]) for each in things)
    return moved[0] if len(moved) == 1 else moved
