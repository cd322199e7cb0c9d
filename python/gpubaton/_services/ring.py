"""Resources that rotate between a producer and its consumers."""

import functools
import threading
from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

from .. import _native
from .._base.lifetime import Service
from .._base.names import milliseconds
from .._base.protocols import HubLike
from .._base.turn import take
from .._base.waiting import retry_after
from .._core.descs import BufferDesc, TextureDesc
from .._core.port import Port, View
from .._core.resources import Buffer, Resource, Texture
from .frame import Frame, FrameTurn, ReadEnder, end_on, end_or_cancel, slot_records

_View = TypeVar("_View", bound=View)
_NO_LIMIT = 2**32 - 1  # milliseconds


@dataclass(frozen=True)
class RingStats:
    """This class describes the state of a ring.

    Attributes:
        slot_count: The ring has this many slots.
        written: This many frames have been passed on.
        dropped: The producer got no slot this many times.
        skipped: The consumers have together passed over this many frames.
    """

    slot_count: int
    written: int
    dropped: int
    skipped: int


class Ring(Service):
    """A ring passes frames from one producer to its consumers in this process. `Hub.ring` makes one.

    The producer and each consumer may have a thread of its own.
    """

    _destroy = _native.ring_destroy

    def __init__(self, hub: HubLike, handle: _native.Handle, desc: BufferDesc | TextureDesc, is_latest: bool) -> None:
        self._is_latest = is_latest
        self._consumers: dict[int, ReadEnder] = defaultdict(ReadEnder)
        super().__init__(hub, handle)
        self._resizing = threading.Lock()
        self._descs = self._coming(desc)  # by handle, for the resources that frames may have
        self._written: dict[int, int] = {}  # by slot, the handle of its last frame
        self._resources: dict[tuple[int | None, int], Resource] = {}  # by consumer and slot: each may close its own

    def _coming(self, desc: BufferDesc | TextureDesc) -> dict[int, BufferDesc | TextureDesc]:
        return dict.fromkeys(filter(None, _native.ring_get_info(self._handle)["resources"]), desc)

    def _forget_others(self, slot: int, handle: int) -> None:
        """A consumer that reads no more would keep what the slot had before a resize."""
        for place, known in list(self._resources.items()):
            if place[1] == slot and known._reference != [handle]:
                self._resources.pop(place, None)

    def _resource_of(self, consumer: int | None, frame: dict[str, Any]) -> Resource:
        place, handle = (consumer, frame["slot"]), frame["resource"]
        known = self._resources.get(place)
        if known is None or known._reference != [handle]:
            with self._resizing:
                desc = self._descs[handle]
            _native.resource_retain(self._hub._handle, handle)
            known = (
                Buffer(self.hub, handle, desc._layout) if isinstance(desc, BufferDesc) else Texture(self.hub, handle)
            )
            self._forget_others(frame["slot"], handle)
            self._resources[place] = known
        return known

    def write(self, port: Port[_View], *, timeout: float | None = None) -> AbstractContextManager[Frame[_View]]:
        """Holds the next frame for a ``with`` block, which writes the whole frame.

        The consumers get the frame when the block ends, unless the block raises.

        Args:
            port: This port writes the frame.
            timeout: The call waits at most this many seconds. None means for ever.

        Returns:
            The block gets a `Frame`.

        Raises:
            TimedOutError: A ring of every frame stayed full.
            DroppedError: A ring of the latest frame has no free slot, or the GPU stayed four frames behind, so skip
                this frame.
            ClosedError: The stream has ended.

        Threads and blocking:
            Only one thread at a time may write. With the policy "every", the block's start waits for the slowest
            consumer. With "latest", it waits only if the GPU is four frames behind. It also blocks where the start of a
            hold would.
        """
        # Only a ring of the latest frame waits in the library, for the producer's own device.
        patience = 0 if not self._is_latest else _NO_LIMIT if timeout is None else milliseconds(timeout)

        def attempt(taken: list[Any]) -> dict[str, Any]:
            with self._resizing:
                begun = take(taken, _native.ring_begin_write, self._handle, port._handle, patience)
                self._written[begun["slot"]] = begun["resource"]
            return begun

        def begin(taken: list[Any]) -> dict[str, Any]:
            wait = functools.partial(_native.ring_await_slot, self._handle)
            return retry_after(wait, lambda _: attempt(taken), timeout)

        def end(passed: dict[str, Any] | None) -> None:
            end_or_cancel(_native.ring_end_write, _native.ring_cancel_write, passed, self._handle, port)

        return FrameTurn(port, "discard", begin, functools.partial(self._resource_of, None), end)

    def read(
        self, port: Port[_View], *, consumer: int = 0, timeout: float | None = None
    ) -> AbstractContextManager[Frame[_View]]:
        """Holds a consumer's next frame for a ``with`` block.

        Args:
            port: This port reads the frame.
            consumer: This is the consumer's number.
            timeout: The call waits at most this many seconds. None means for ever.

        Returns:
            The block gets a `Frame`.

        Raises:
            TimedOutError: No frame came. A ring with ``repeat=True`` gives its last frame instead, if it has one.
            ClosedError: The stream has ended, and no frame is left.
            ConflictError: Another port still holds the frame when the block ends. The read then ends at the consumer's
                next read, or at `close`.

        Threads and blocking:
            Only one thread at a time may read as one consumer. The block's start waits for a frame.
        """
        own = self._consumers[consumer]
        end_read = functools.partial(end_on, _native.ring_end_read, self._handle, port, consumer)

        wait = functools.partial(_native.ring_await_frame, self._handle, consumer)

        def attempt(taken: list[Any], is_last: bool) -> dict[str, Any]:
            if not is_last:  # A begin would repeat the last frame at once.
                wait(0)
            return take(taken, _native.ring_begin_read, self._handle, consumer, port._handle, 0)

        def begin(taken: list[Any]) -> dict[str, Any]:
            own.catch_up()
            return retry_after(wait, lambda is_last: attempt(taken, is_last), timeout)

        return FrameTurn(
            port, "read", begin, functools.partial(self._resource_of, consumer), lambda _: own.end(end_read)
        )

    def resize(self, desc: BufferDesc | TextureDesc) -> None:
        """Changes the size, the format or the kind of the frames that are begun from now on.

        Args:
            desc: The new frames have this description.

        Raises:
            UnsupportedError: A port cannot share the resource, and the message gives the remedy.
            DeviceMismatchError: The ports are on different devices.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        with self._resizing:
            before = _native.ring_get_info(self._handle)["resources"]
            _native.ring_resize(self._handle, *slot_records(desc).values())
            in_use = {*before, *self._written.values()}
            self._descs = {handle: old for handle, old in self._descs.items() if handle in in_use} | self._coming(desc)

    def end(self) -> None:
        """Ends the stream. The consumers get the frames that are left, and every waiter then gets `ClosedError`.

        Threads and blocking:
            Any thread may call this. The call never blocks.
        """
        _native.ring_close(self._handle)

    def leave(self, consumer: int) -> None:
        """Ends the stream for one consumer, so the producer no longer waits for that consumer.

        Args:
            consumer: This is the consumer's number.

        Threads and blocking:
            Any thread may call this. The call never blocks.
        """
        _native.ring_leave(self._handle, consumer)

    @property
    def stats(self) -> RingStats:
        """This is the ring's state at this moment."""
        info = _native.ring_get_info(self._handle)
        return RingStats(info["slot_count"], info["written"], info["dropped"], info["skipped"])

    def close(self) -> None:
        """Destroys the ring. A thread that is waiting in it gets `StaleHandleError`, so call `end` first.

        Raises:
            BusyError: A block is still reading or writing a frame.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        for consumer in list(self._consumers.values()):
            consumer.close()
        super().close()
        self._resources.clear()
