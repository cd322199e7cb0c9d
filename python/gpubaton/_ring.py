"""Resources that rotate between a producer and its consumers."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._descs import BufferDesc, TextureDesc
from ._errors import ConflictError, DroppedError, TimedOutError
from ._frame import Frame, FrameTurn, end_or_cancel, slot_records
from ._lifetime import Service
from ._port import Port, View
from ._resources import Buffer, Resource, Texture
from ._turn import take
from ._waiting import retry

if TYPE_CHECKING:
    from ._hub import Hub

_View = TypeVar("_View", bound=View)


@dataclass(frozen=True)
class RingStats:
    slot_count: int
    written: int
    dropped: int
    skipped: int


class _Changes:
    """What a ring's parties wait for."""

    def __init__(self) -> None:
        self._count = 0
        self._lock = threading.RLock()  # the condition's own `with` can be interrupted half way
        self._condition = threading.Condition(self._lock)

    def announce(self) -> None:
        with self._lock:
            self._count += 1
            self._condition.notify_all()

    def retry(self, attempt: Callable[[bool], dict[str, Any]], timeout: float | None) -> dict[str, Any]:
        """After each change, until it gives a frame."""
        seen = self._count

        def await_change(seconds: float) -> None:
            nonlocal seen
            with self._lock:
                if self._count == seen:
                    self._condition.wait(seconds)
                seen = self._count

        return retry(attempt, (TimedOutError, ConflictError), await_change, timeout)


class Ring(Service):
    _destroy = _native.ring_destroy

    def __init__(self, hub: "Hub", handle: _native.Handle, desc: BufferDesc | TextureDesc) -> None:
        super().__init__(hub, handle)
        self._resizing = threading.Lock()
        self._changes = _Changes()
        self._last_read: dict[int, int] = {}  # by consumer, the frame's number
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

    def write(self, port: Port[_View], *, timeout: float | None = None) -> AbstractContextManager[Frame[_View]]:
        """Holds a slot for a block, which passes it on unless it raises."""

        def begin(taken: list[Any]) -> dict[str, Any]:
            try:
                return self._changes.retry(
                    lambda _: take(taken, _native.ring_begin_write, self._handle, port._handle, 0), timeout
                )
            except DroppedError:
                self._changes.announce()  # so that the consumers see how far their ports are
                raise

        def end(passed: dict[str, Any] | None) -> None:
            try:
                end_or_cancel(_native.ring_end_write, _native.ring_cancel_write, passed, self._handle, port._handle)
            finally:
                self._changes.announce()

        return FrameTurn(port, "discard", begin, self._resource_of, end)

    def read(
        self, port: Port[_View], *, consumer: int = 0, timeout: float | None = None
    ) -> AbstractContextManager[Frame[_View]]:
        """Holds the consumer's next frame for a block. ClosedError says that there will be no more."""

        def attempt(taken: list[Any], may_repeat: bool) -> dict[str, Any]:
            begun = take(taken, _native.ring_begin_read, self._handle, consumer, port._handle, 0)
            if may_repeat or begun["number"] != self._last_read.get(consumer):
                self._last_read[consumer] = begun["number"]
                return begun
            _native.ring_end_read(self._handle, consumer, port._handle)
            taken.clear()
            raise TimedOutError("no new frame has come")

        def begin(taken: list[Any]) -> dict[str, Any]:
            return self._changes.retry(lambda may_repeat: attempt(taken, may_repeat), timeout)

        def end(_: object) -> None:
            try:
                _native.ring_end_read(self._handle, consumer, port._handle)
            finally:
                self._changes.announce()

        return FrameTurn(port, "read", begin, self._resource_of, end)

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
        self._changes.announce()

    def leave(self, consumer: int) -> None:
        """The producer no longer waits for that consumer."""
        _native.ring_leave(self._handle, consumer)
        self._changes.announce()

    @property
    def stats(self) -> RingStats:
        info = _native.ring_get_info(self._handle)
        return RingStats(info["slot_count"], info["written"], info["dropped"], info["skipped"])

    def close(self) -> None:
        super().close()
        self._resources.clear()
