"""Captures the work of torch and CuPy as one CUDA graph, whose new arrays lie in memory that can be shared."""

import contextlib
import ctypes
import functools
import importlib.util
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .. import _native
from .._arrays.streams import handle_of
from .._base.errors import BadArgumentError, UnsupportedError
from .allocator import cupy_pool, passing_torch_pool

_turn = threading.RLock()  # torch allows one capture at a time
_streams: dict[tuple[int, bool], Any] = {}
_underway: list["Capture"] = []
_ended: list["Capture"] = []  # Freeing their memory would wait for the device, which breaks a capture.
_BROKEN = (
    "the block cannot be captured, as it waits for the GPU, or it or another thread uses CUDA's default stream; "
    "item() and copies to the CPU wait, and some extensions launch their kernels on that stream"
)


@functools.cache
def load_cupti() -> None:
    """pip puts CUPTI where the library does not look. torch has loaded it already, and CuPy has not."""
    package = None if "torch" in sys.modules else importlib.util.find_spec("nvidia")
    for folder in (package and package.submodule_search_locations) or ():
        for path in Path(folder).glob("**/cupti64_*.dll" if sys.platform == "win32" else "*/lib/libcupti.so.*"):
            ctypes.CDLL(str(path))


def _stream_for(port: _native.Handle, ordinal: int, cupy: Any) -> Any:
    """The stream is kept, and used for nothing else, as torch gives each stream a cuBLAS workspace for good.

    It is a blocking stream, so CUDA refuses a launch on the default stream, which the graph would silently lack.
    """
    key = ordinal, bool(cupy)
    if key not in _streams:
        _streams[key] = cupy.cuda.Stream(non_blocking=False) if cupy else _native.stream_create(port, True)
    return _streams[key]


@contextlib.contextmanager
def _ended_by(end: Callable[[], None]) -> Iterator[None]:
    """The end of a broken capture fails. The block's own error, if there is one, shows which line broke it."""
    try:
        yield
    finally:
        try:
            end()
        except RuntimeError as error:
            raise UnsupportedError(_BROKEN) from error.__context__ or error


class Capture:
    """The framework's own graph, with the pool that keeps its arrays."""

    def __init__(self, ordinal: int) -> None:
        torch = sys.modules.get("torch")
        self._torch: Any = torch if torch and torch.cuda.is_available() else None
        self._cupy: Any = sys.modules.get("cupy")
        if not self._torch and not self._cupy:
            raise UnsupportedError("a capture records the work of torch or CuPy on a GPU; import one of them first")
        self._ordinal = ordinal
        self._graph: Any = None
        self._cupy_pool: Any = None

    def _on_device(self) -> Any:
        return (self._torch.cuda.device if self._torch else self._cupy.cuda.Device)(self._ordinal)

    @contextlib.contextmanager
    def _by_cupy(self, stream: Any) -> Iterator[None]:
        def end() -> None:
            self._graph = stream.end_capture()

        stream.begin_capture(self._cupy.cuda.runtime.streamCaptureModeRelaxed)
        with _ended_by(end):
            yield

    def _end_in_torch(self, pool: Any) -> None:
        """A failed end leaves torch's allocator and generator in the capture. An empty capture frees the latter."""
        try:
            self._graph.capture_end()
        except RuntimeError:
            with contextlib.suppress(RuntimeError):
                self._torch._C._cuda_endAllocateToPool(self._ordinal, pool.id)
            empty = self._torch.cuda.CUDAGraph(keep_graph=True)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                empty.capture_begin(capture_error_mode="relaxed")
                empty.capture_end()
            raise

    @contextlib.contextmanager
    def _by_torch(self, stream: Any) -> Iterator[None]:
        cuda = self._torch.cuda
        self._graph = cuda.CUDAGraph(keep_graph=True)
        external = cuda.ExternalStream(handle_of(stream), self._ordinal)
        cuda.synchronize()
        cuda.empty_cache()
        # After a broken capture, torch.cuda.graph would leave this stream current.
        with passing_torch_pool() as pool, cuda.stream(external):
            self._graph.capture_begin(pool.id, capture_error_mode="relaxed")
            with _ended_by(functools.partial(self._end_in_torch, pool)):
                yield

    @contextlib.contextmanager
    def recording(self, port: _native.Handle) -> Iterator[None]:
        with _turn, self._on_device(), contextlib.ExitStack() as stack:
            if _underway:
                raise BadArgumentError("a capture cannot begin inside another")
            _underway.append(self)
            stack.callback(_end_capture)
            stream = _stream_for(port, self._ordinal, self._cupy)
            if self._cupy:
                self._cupy_pool = cupy_pool()
                stack.enter_context(self._cupy.cuda.using_allocator(self._cupy_pool.malloc))
                stack.enter_context(stream)
            with self._by_torch(stream) if self._torch else self._by_cupy(stream):
                yield

    @property
    def handle(self) -> int:
        """This is the CUgraph."""
        return int(self._graph.raw_cuda_graph() if self._torch else self._graph.graph)

    def replay(self) -> bool:
        """Runs the graph on the framework's current stream, and tells whether it has drawn torch's random numbers."""
        with self._on_device():
            if not self._torch:
                self._graph.launch()
                return False
            generator = self._torch.cuda.default_generators[self._ordinal]
            before = generator.get_offset()
            self._graph.replay()
            return bool(generator.get_offset() != before)

    def close(self) -> None:
        if _underway:
            _ended.append(self)
            return
        self._graph = self._cupy_pool = None


def _end_capture() -> None:
    _underway.clear()
    while _ended:
        _ended.pop().close()
