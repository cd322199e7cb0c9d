"""Resources that rotate between a producer and its consumers."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native
from ._descs import BufferDesc, TextureDesc
from ._errors import ConflictError, TimedOutError
from ._lifetime import Service
from ._names import ACCESSES, milliseconds
from ._port import Port, View
from ._resources import Buffer, Resource, Texture

if TYPE_CHECKING:
    from ._hub import Hub

_View = TypeVar("_View", bound=View)
_LONGEST_WAIT = 0.25  # seconds between looks at the keyboard's interrupt
_PASSED_ON = ("timestamp", "size", "width", "height", "user")


@dataclass
class Frame(Generic[_View]):
    """The producer may change `timestamp` and the rest after it. `user` is read as 64 bytes."""

    resource: Resource
    view: _View
    number: int
    timestamp: int
    size: int
    width: int
    height: int
    user: bytes


@dataclass(frozen=True)
class RingStats:
    slot_count: int
    written: int
    dropped: int
    skipped: int


def slot_records(desc: BufferDesc | TextureDesc) -> dict[str, Any]:
    if not isinstance(desc, BufferDesc | TextureDesc):
        raise TypeError(f"a BufferDesc or a TextureDesc is needed, not {type(desc).__name__}")
    is_buffer = isinstance(desc, BufferDesc)
    return {"buffer": desc._record if is_buffer else None, "texture": None if is_buffer else desc._record}


def _await(begin: Callable[[int], dict[str, Any]], timeout: float | None) -> dict[str, Any]:
    left = math.inf if timeout is None else timeout
    end = time.monotonic() + left
    while left > _LONGEST_WAIT:
        with contextlib.suppress(TimedOutError, ConflictError):
            return begin(milliseconds(_LONGEST_WAIT))
        left = max(0.0, end - time.monotonic())
    return begin(milliseconds(left))


class Ring(Service):
    _destroy = _native.ring_destroy

    def __init__(self, hub: "Hub", handle: _native.Handle, desc: BufferDesc | TextureDesc) -> None:
        super().__init__(hub, handle)
        self._resizing = threading.Lock()
        self._descs = self._coming(desc)  # by handle, for the resources that frames may have
        self._written: dict[int, int] = {}  # by slot, the handle of its last frame
        self._resources: dict[int, Resource] = {}  # likewise

    def _coming(self, desc: BufferDesc | TextureDesc) -> dict[int, BufferDesc | TextureDesc]:
        return dict.fromkeys(filter(None, _native.ring_get_info(self._handle)["resources"]), desc)

    def _resource_of(self, frame: dict[str, Any]) -> Resource:
        slot, handle = frame["slot"], frame["resource"]
        known = self._resources.get(slot)
        if known is None or known._reference != [handle]:
            with self._resizing:
                desc, self._written[slot] = self._descs[handle], handle
            _native.resource_retain(self.hub._handle, handle)
            known = (
                Buffer(self.hub, handle, desc._layout) if isinstance(desc, BufferDesc) else Texture(self.hub, handle)
            )
            self._resources[slot] = known
        return known

    @contextlib.contextmanager
    def _held(self, port: Port[_View], begun: dict[str, Any], access: str) -> Iterator[Frame[_View]]:
        uses = [{"resource": begun["resource"], "access": ACCESSES[access]}]
        try:
            port._begin(uses)
            resource = self._resource_of(begun)
            yield Frame(resource, port.view(resource), begun["number"], *(begun[name] for name in _PASSED_ON))
        finally:
            port._end(uses)

    @contextlib.contextmanager
    def _write(self, port: Port[_View], timeout: float | None) -> Iterator[Frame[_View]]:
        begun = _await(lambda wait: _native.ring_begin_write(self._handle, port._handle, wait), timeout)
        try:
            with self._held(port, begun, "discard") as frame:
                yield frame
            _native.ring_end_write(
                self._handle, port._handle, begun | {name: getattr(frame, name) for name in _PASSED_ON}
            )
        except BaseException:
            _native.ring_cancel_write(self._handle, port._handle)
            raise

    @contextlib.contextmanager
    def _read(self, port: Port[_View], consumer: int, timeout: float | None) -> Iterator[Frame[_View]]:
        begun = _await(lambda wait: _native.ring_begin_read(self._handle, consumer, port._handle, wait), timeout)
        try:
            with self._held(port, begun, "read") as frame:
                yield frame
        finally:
            _native.ring_end_read(self._handle, consumer, port._handle)

    def write(self, port: Port[_View], *, timeout: float | None = None) -> AbstractContextManager[Frame[_View]]:
        """Holds a slot for a block, which passes it on unless it raises."""
        return self._write(port, timeout)

    def read(
        self, port: Port[_View], *, consumer: int = 0, timeout: float | None = None
    ) -> AbstractContextManager[Frame[_View]]:
        """Holds the consumer's next frame for a block. ClosedError says that there will be no more."""
        return self._read(port, consumer, timeout)

    def resize(self, desc: BufferDesc | TextureDesc) -> None:
        """Frames that are begun from now on are of this description."""
        with self._resizing:
            before = _native.ring_get_info(self._handle)["resources"]
            _native.ring_resize(self._handle, *slot_records(desc).values())
            in_use = {*before, *self._written.values()}
            self._descs = {handle: old for handle, old in self._descs.items() if handle in in_use} | self._coming(desc)

    def end(self) -> None:
        """Ends the stream, from any thread. Consumers get the frames that are left."""
        _native.ring_close(self._handle)

    def leave(self, consumer: int) -> None:
        """The producer no longer waits for that consumer."""
        _native.ring_leave(self._handle, consumer)

    @property
    def stats(self) -> RingStats:
        info = _native.ring_get_info(self._handle)
        return RingStats(info["slot_count"], info["written"], info["dropped"], info["skipped"])

    def close(self) -> None:
        super().close()
        self._resources.clear()
