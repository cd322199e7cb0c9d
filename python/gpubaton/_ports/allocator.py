"""Pools for torch and CuPy whose memory other APIs can import."""

import functools
import importlib
from typing import Any

from .. import _native
from .._base.errors import OutOfMemoryError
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
        UnsupportedError: There is no NVIDIA driver or GPU.

    Threads and blocking:
        Any thread may call this. The call does not wait for the GPU.
    """
    devices("cuda")
    return importlib.import_module("torch.cuda").MemPool(_torch_allocator().allocator(), **options)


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
