"""Rings that other processes open by name."""

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

from .. import _native
from .._base.errors import BadArgumentError, StaleHandleError
from .._base.layout import ELEMENTS, Layout, dtype_name
from .._base.lifetime import Service
from .._base.names import C
from .._base.protocols import HubLike
from .._base.turn import take
from .._base.waiting import retry_after
from .._core.descs import BufferDesc, TextureDesc
from .._core.port import Port, View
from .._core.resources import Buffer, Resource, Texture
from .frame import POLICIES, Frame, FrameTurn, ReadEnder, end_on, end_or_cancel, slot_records

_View = TypeVar("_View", bound=View)
_POLICY_NAMES = {value: name for name, value in POLICIES.items()}
_DTYPES = {C[element.c_name]: name for name, element in ELEMENTS.items()}


@dataclass(frozen=True)
class ChannelInfo:
    """This class describes a live channel, as `channels` lists it.

    Attributes:
        name: The channel has this name.
        process: This is the publisher's process ID.
        answers: This is false if the publisher is stopped or of another version. The rest is then None or 0.
        policy: The policy is "every" or "latest".
        format: Textures have this format. It is None for buffers.
        width: Textures have this width.
        height: Textures have this height.
        size: A frame has this many bytes.
        written: This many frames have been published.
        subscribers: This many subscribers are connected.
        device: The frames lie on the device of this name.
    """

    name: str
    process: int
    answers: bool
    policy: str | None
    format: str | None
    width: int
    height: int
    size: int
    written: int
    subscribers: int
    device: str | None


@dataclass(frozen=True)
class PublisherStats:
    """This class describes the state of a publisher.

    Attributes:
        subscribers: This many subscribers are connected.
        subscribers_lost: This many subscribers have died or broken the protocol.
        slot_count: This many slots are allocated.
        written: This many frames have been passed on.
        sync: The last write waited on the "gpu" or on the "host". This is None before the first write.
    """

    subscribers: int
    subscribers_lost: int
    slot_count: int
    written: int
    sync: str | None


@dataclass(frozen=True)
class SubscriberStats:
    """This class describes the state of a subscriber.

    Attributes:
        process: This is the publisher's process ID, or None while there is no publisher.
        policy: The subscriber gets "every" frame or the "latest". This is None while there is no publisher.
        skipped: The subscriber has passed over this many frames.
        invalid: The subscriber was given this many early frames that were never finished.
        sync: The last read waited on the "gpu" or on the "host". This is None before the first read.
    """

    process: int | None
    policy: str | None
    skipped: int
    invalid: int
    sync: str | None


def channels() -> list[ChannelInfo]:
    """Lists up to 512 of this user's live channels.

    Returns:
        The list is sorted by name.

    Raises:
        UnsupportedError: The channels' folder cannot be opened, or is not this user's alone.

    Threads and blocking:
        Any thread may call this. The call waits up to half a second for each publisher's answer.
    """
    return [
        ChannelInfo(
            each["name"],
            each["process"],
            not each["status"],
            None if each["status"] else _POLICY_NAMES[each["policy"]],
            _native.format_name(each["format"]) if each["format"] else None,
            each["width"],
            each["height"],
            each["size"],
            each["written"],
            each["subscriber_count"],
            each["device"] or None,
        )
        for each in _native.channel_list()
        if each["name"]
    ]


def _await(wait: Callable[[int], None], timeout: float | None) -> None:
    retry_after(wait, lambda _: wait(0), timeout)


class _SlotResources:
    """Gives one object for a slot's resource for as long as the caller keeps that, so it can be a key."""

    def __init__(self, hub: HubLike) -> None:
        self._hub = hub
        # A weak dictionary's callbacks would swallow a Ctrl-C.
        self._known: dict[tuple[int, Layout | None], weakref.ref[Resource]] = {}

    def of(self, layout: Layout | None, begun: dict[str, Any]) -> Resource:
        hub, handle = self._hub, begun["resource"]
        known = self._known[handle, layout]() if (handle, layout) in self._known else None
        if known is None or not known._reference:
            is_texture = not layout and _native.resource_get_info(hub._handle, handle)["format"]
            _native.resource_retain(hub._handle, handle)
            known = Texture(hub, handle) if is_texture else Buffer(hub, handle, layout)
            self._known = {key: each for key, each in self._known.items() if each()}
            self._known[handle, layout] = weakref.ref(known)
        return known

    def as_sent(self, begun: dict[str, Any]) -> Resource:
        element, shape = begun["element"], tuple(begun["shape"][: begun["rank"]])
        return self.of(_packed(shape, _DTYPES[element]) if element else None, begun)


_packed = functools.lru_cache(Layout.packed)


def _tensor_fields(layout: Layout) -> dict[str, Any]:
    return {"element": C[ELEMENTS[layout.dtype].c_name], "rank": len(layout.shape), "shape": layout.shape}


def _sync_name(info: dict[str, Any]) -> str | None:
    return _native.sync_route_name(info["sync"]) if info["sync"] else None


class Publisher(Service):
    """A publisher is the end of a channel that writes frames. `Hub.publish` makes one.

    If an error ends the ``with`` block of the publisher or of its hub, the subscribers get `PeerLostError` in place of
    `ClosedError`.

    Attributes:
        name: The channel has this name.
    """

    _destroy = _native.publisher_destroy

    def __init__(self, hub: HubLike, handle: _native.Handle, name: str, desc: BufferDesc | TextureDesc) -> None:
        super().__init__(hub, handle)
        self.name = name
        self._resources = _SlotResources(hub)
        self._resizing = threading.Lock()
        self._desc = desc
        self._slot_size = desc._record.get("size", 0)

    def _note_failure(self) -> None:
        with contextlib.suppress(StaleHandleError):
            _native.publisher_mark_failed(self._handle)

    def _make_room(self, shape: int | Iterable[int] | None, dtype: object) -> Layout | None:
        """Gives the layout of the next frame, which then fits its slot."""
        if not isinstance(self._desc, BufferDesc):
            if shape is None and dtype is None:
                return None
            raise BadArgumentError("the channel carries textures, and only a buffer takes a shape and a dtype")
        layout = self._desc._layout
        if shape is None and dtype is None:
            return layout
        layout = Layout.packed(
            layout.shape if shape is None else shape, layout.dtype if dtype is None else dtype_name(dtype)
        )
        if len(layout.shape) > C["MAX_RANK"]:
            raise BadArgumentError(f"the shape {layout.shape} has more than {C['MAX_RANK']} axes")
        if layout.nbytes > self._slot_size:
            size = max(layout.nbytes, self._slot_size * 5 // 4)  # Frames that grow slowly do not each allocate.
            _native.publisher_resize(self._handle, self._desc._record | {"size": size}, None)
            self._slot_size = size
        return layout

    def write(
        self,
        port: Port[_View],
        *,
        shape: int | Iterable[int] | None = None,
        dtype: object = None,
        timeout: float | None = None,
    ) -> AbstractContextManager[Frame[_View]]:
        """Holds the next frame for a ``with`` block, which writes the whole frame.

        The subscribers get the frame when the block ends, unless the block raises. A buffer reaches them with its
        shape and dtype. If the block lowers the frame's `size`, they get that size, and the whole slot as bytes.

        Args:
            port: This port writes the frame.
            shape: This frame has this shape, in place of the description's. The slots grow if they are too small.
            dtype: This frame has this dtype, in place of the description's.
            timeout: The call waits at most this many seconds. None means for ever.

        Returns:
            The block gets a `Frame`.

        Raises:
            TimedOutError: A subscriber of every frame has not ended its read of the slot.
            PeerLostError: A subscriber of every frame has died. This is raised once for each, and the channel goes on.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. With the policy "every", the block's
            start waits for the slowest subscriber. With "latest", it waits only if the GPU is four frames behind. It
            also blocks where the start of a hold would.
        """
        layout = None
        shape = tuple(shape) if isinstance(shape, Iterable) else shape

        def attempt(taken: list[Any]) -> dict[str, Any]:
            nonlocal layout
            with self._resizing:
                layout = self._make_room(shape, dtype)
                begun = take(taken, _native.publisher_begin_write, self._handle, port._handle)
            return begun | {"size": layout.nbytes} if layout else begun

        def begin(taken: list[Any]) -> dict[str, Any]:
            wait = functools.partial(_native.publisher_await_slot, self._handle)
            return retry_after(wait, lambda _: attempt(taken), timeout)

        def end(passed: dict[str, Any] | None) -> None:
            if passed and layout and passed["size"] == layout.nbytes and len(layout.shape) <= C["MAX_RANK"]:
                passed |= _tensor_fields(layout)
            end_or_cancel(_native.publisher_end_write, _native.publisher_cancel_write, passed, self._handle, port)

        return FrameTurn(port, "discard", begin, lambda begun: self._resources.of(layout, begun), end)

    def resize(self, desc: BufferDesc | TextureDesc) -> None:
        """Changes the size, the format or the kind of the frames that are begun from now on.

        Args:
            desc: The new frames have this description.

        Raises:
            UnsupportedError: A port cannot share the resource, and the message gives the remedy.
            DeviceMismatchError: The ports are on different devices.

        Threads and blocking:
            Any thread may call this. The call allocates one slot, and waits until the device has filled that slot with
            zeros.
        """
        with self._resizing:
            _native.publisher_resize(self._handle, *slot_records(desc).values())
            self._desc = desc
            self._slot_size = desc._record.get("size", 0)

    def wait_for_subscribers(self, count: int = 1, *, observers: bool = True, timeout: float | None = None) -> None:
        """Waits until enough subscribers are connected, so that they miss no frame.

        Args:
            count: The call waits for this many subscribers.
            observers: If false, observers do not count.
            timeout: The call waits at most this many seconds. None means for ever.

        Raises:
            TimedOutError: Too few subscribers came.

        Threads and blocking:
            Any thread may call this. The call waits for up to `timeout`.
        """
        wait = _native.publisher_await_subscribers if observers else _native.publisher_await_full_subscribers
        _await(functools.partial(wait, self._handle, count), timeout)

    @property
    def stats(self) -> PublisherStats:
        """This is the publisher's state at this moment."""
        info = _native.publisher_get_info(self._handle)
        return PublisherStats(
            info["subscriber_count"], info["subscribers_lost"], info["slot_count"], info["written"], _sync_name(info)
        )


class Subscriber(Service):
    """A subscriber is an end of a channel that reads frames. `Hub.subscribe` makes one.

    Attributes:
        name: The channel has this name.
    """

    _destroy = _native.subscriber_destroy

    def __init__(self, hub: HubLike, handle: _native.Handle, name: str) -> None:
        self.name = name
        self._ender = ReadEnder()
        self._resources = _SlotResources(hub)
        super().__init__(hub, handle)

    def _read(self, port: Port[_View], take_frame: Callable[[list[Any]], dict[str, Any]]) -> FrameTurn[_View]:
        def begin(taken: list[Any]) -> dict[str, Any]:
            self._ender.catch_up()
            return take_frame(taken)

        def end(_: object) -> None:
            self._ender.end(functools.partial(end_on, _native.subscriber_end_read, self._handle, port))

        return FrameTurn(port, "read", begin, self._resources.as_sent, end)

    def read(self, port: Port[_View], *, timeout: float | None = None) -> AbstractContextManager[Frame[_View]]:
        """Holds the next frame for a ``with`` block, which may only read the frame.

        When the publisher goes, one read raises after the last whole frame. The next read waits for a new publisher.

        A buffer has the shape and dtype that the publisher gave its frame. If you keep a frame's resource, you keep its
        slot's memory. The channel takes new memory after a resize or a lost peer.

        Args:
            port: This port reads the frame.
            timeout: The call waits at most this many seconds. None means for ever.

        Returns:
            The block gets a `Frame`.

        Raises:
            TimedOutError: No frame came.
            ClosedError: The publisher has closed the channel.
            PeerLostError: The publisher has died or failed.
            DeviceMismatchError: The port is on another device than the publisher.
            UnsupportedError: This process lacks the driver that the publisher shares through, the port cannot share the
                frame, or the publisher is of another version.
            BusyError: The publisher cannot take another subscriber.
            DamagedError: The publisher broke the protocol.
            ConflictError: Another port still holds the frame when the block ends. The read then ends at the next read,
                or at `close`.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The block's start waits until a
            frame has been written.
        """
        attempt = functools.partial(_native.subscriber_begin_read, self._handle, port._handle)
        wait = functools.partial(_native.subscriber_await_frame, self._handle)
        return self._read(port, lambda taken: retry_after(wait, lambda _: take(taken, attempt), timeout))

    def repeat(self, port: Port[_View]) -> AbstractContextManager[Frame[_View]]:
        """Holds the last whole frame again, for a ``with`` block.

        With the policy "latest", this works at any time. With "every", it works once the publisher has gone.

        Args:
            port: This port reads the frame.

        Returns:
            The block gets a `Frame`.

        Raises:
            ContentsLostError: There is no frame to repeat.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The call does not wait for a new
            frame.
        """
        return self._read(port, lambda taken: take(taken, _native.subscriber_begin_repeat, self._handle, port._handle))

    def confirm(self, frame: Frame[Any], *, timeout: float | None = None) -> None:
        """Waits until the write of an early frame has run. You need this only with ``early_frames=True``.

        Args:
            frame: This frame came from `read`.
            timeout: The call waits at most this many seconds. None means for ever.

        Raises:
            PeerLostError: The write will never run, so the frame and all that you made of it are invalid.
            TimedOutError: The write has not run yet.

        Threads and blocking:
            Any thread may call this. The call waits for up to `timeout`.
        """
        _await(functools.partial(_native.subscriber_confirm, self._handle, frame.number), timeout)

    @property
    def stats(self) -> SubscriberStats:
        """This is the subscriber's state at this moment."""
        info = _native.subscriber_get_info(self._handle)
        process, policy = (info["process"], _POLICY_NAMES[info["policy"]]) if info["connected"] else (None, None)
        return SubscriberStats(process, policy, info["skipped"], info["invalid"], _sync_name(info))

    def close(self) -> None:
        """Leaves the channel.

        Raises:
            BusyError: A block is still reading a frame.
            TimedOutError: The reads did not run in time.

        Threads and blocking:
            Any thread may call this. The call waits for the subscriber's reads to run, up to the hub's timeout.
        """
        self._ender.close()
        super().close()


def wait_for_frames(subscribers: Iterable[Subscriber], *, timeout: float | None = None) -> list[Subscriber]:
    """Waits until at least one of several subscribers can read with no wait.

    A subscriber is also ready when its publisher has gone, and its next `Subscriber.read` then raises.

    Args:
        subscribers: The call waits for these subscribers, of which there are 1 to 64.
        timeout: The call waits at most this many seconds. None means for ever.

    Returns:
        The list holds the subscribers that are ready, in the order that they were given.

    Raises:
        TimedOutError: No frame came.

    Threads and blocking:
        Any thread may call this. The call waits for up to `timeout`.
    """
    given = list(subscribers)
    for each in given:
        if not isinstance(each, Subscriber):
            raise TypeError(f"a Subscriber is needed, not {type(each).__name__}")
    wait = functools.partial(_native.subscribers_await_frame, [each._handle for each in given])
    ready = retry_after(wait, lambda _: wait(0), timeout)
    return [each for index, each in enumerate(given) if ready >> index & 1]
