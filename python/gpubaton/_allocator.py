"""Pools for torch and CuPy whose memory other APIs can import."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._devices import devices
from ._errors import Error, OutOfMemoryError
from ._lifetime import ClosedWhenDropped

if TYPE_CHECKING:
    from ._hub import Hub

ALIGNMENT = 64  # of a shared range's two ends
_ANCHOR_SIZE = 4  # which no such range has


class _Segment(ClosedWhenDropped):
    def __init__(self, base: int, end: Callable[[int], None]) -> None:
        self._base = base
        self._end = end
        self._is_made = True

    def close(self) -> None:
        self._end(self._base)


@functools.cache
def _torch_allocator() -> Any:
    """It must outlive every pool."""
    memory = importlib.import_module("torch.cuda.memory")
    return memory.CUDAPluggableAllocator(_native.__file__, "gpubaton_torch_allocate", "gpubaton_torch_free")


def torch_pool(**options: Any) -> Any:
    """A `torch.cuda.MemPool`, which takes the options. What is made under `torch.cuda.use_mem_pool` can be shared."""
    devices("cuda")
    return importlib.import_module("torch.cuda").MemPool(_torch_allocator().allocator(), **options)


def cupy_pool() -> Any:
    """A `cupy.cuda.MemoryPool`. What is made under `cupy.cuda.using_allocator(pool.malloc)` can be shared."""
    devices("cuda")
    cuda = importlib.import_module("cupy.cuda")

    def allocate(size: int) -> Any:
        device = cuda.runtime.getDevice()
        try:
            base = _native.segment_allocate(size, device)
        except OutOfMemoryError as error:  # as the pool expects it, so that it frees its spare blocks and tries again
            raise cuda.runtime.CUDARuntimeError(error.driver_code or 2) from error
        return cuda.MemoryPointer(cuda.UnownedMemory(base, size, _Segment(base, _native.segment_free), device), 0)

    return cuda.MemoryPool(allocate)


@dataclass
class KeptArrays:
    """One for each shared range, however often it is shared."""

    first: object
    latest: object = None


class Anchors:
    """A few bytes of each segment stay adopted, so that the other APIs import it once, and not for each tensor."""

    def __init__(self, hub: "Hub", port: _native.Handle) -> None:
        self._hub = hub._handle
        self._port = port
        self._anchors: dict[int, tuple[int, set[_native.Handle]]] = {}

    def cover(self, base: int, ports: Iterable[_native.Handle]) -> None:
        if base not in self._anchors:
            _native.segment_add_pins(base, 1)
            pin = _Segment(base, lambda pinned: _native.segment_add_pins(pinned, -1))
            record = {"label": "a segment", "ports": [self._port], "done": pin}
            self._anchors[base] = _native.cuda_adopt_buffer(self._port, base, _ANCHOR_SIZE, record), set()
        anchor, covered = self._anchors[base]
        for port in set(ports) - covered:
            with contextlib.suppress(Error):  # a port that cannot import it says so when it is used
                _native.resource_register(port, anchor)
                covered.add(port)

    def sweep(self) -> None:
        """Lets go of the segments that the framework has freed."""
        for base in [base for base in list(self._anchors) if not _native.segment_find(base)]:
            if anchored := self._anchors.pop(base, None):
                _native.resource_destroy(self._hub, anchored[0])
