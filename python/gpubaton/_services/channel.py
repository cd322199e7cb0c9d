"""Rings that other processes open by name."""

import functools
import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

from .. import _native
from .._base.layout import Layout
from .._base.lifetime import Service
from .._base.protocols import HubLike
from .._base.turn import take
from .._base.waiting import retry_after
from .._core.descs import BufferDesc, TextureDesc
from .._core.port import Port, View
from .._core.resources import Buffer, Resource, Texture
from .frame import POLICIES, Frame, FrameTurn, ReadEnder, end_on, end_or_cancel, slot_records

_View = TypeVar("_View", bound=View)
_POLICY_NAMES = {value: name for name, value in POLICIES.items()}


@dataclass(frozen=True)
class ChannelInfo:
    """All after `answers` is None or 0 for a publisher that is stopped, or that speaks another version."""

    name: str
    process: int
    answers: bool
    policy: str | None
    format: str | None  # None for buffers
    width: int
    height: int
    size: int
    written: int
    subscribers: int
    device: str | None


@dataclass(frozen=True)
class PublisherStats:
    subscribers: int
    subscribers_lost: int
    slot_count: int
    written: int
    sync: str | None


@dataclass(frozen=True)
class SubscriberStats:
    process: int | None  # the publisher's, while there is one
    policy: str | None
    skipped: int
    invalid: int
    sync: str | None


def channels() -> list[ChannelInfo]:
    """This user's live ones, by name."""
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
        self._known: dict[int, weakref.ref[Resource]] = {}  # A weak dictionary's callbacks would swallow a Ctrl-C.

    def of(self, layout: Layout | None, begun: dict[str, Any]) -> Resource:
        hub, handle = self._hub, begun["resource"]
        known = self._known[handle]() if handle in self._known else None
        if known is None or not known._reference:
            is_texture = _native.resource_get_info(hub._handle, handle)["format"]
            _native.resource_retain(hub._handle, handle)
            known = Texture(hub, handle) if is_texture else Buffer(hub, handle, layout)
            self._known = {key: each for key, each in self._known.items() if each()} | {handle: weakref.ref(known)}
        return known


def _sync_name(info: dict[str, Any]) -> str | None:
    return _native.sync_route_name(info["sync"]) if info["sync"] else None


class Publisher(Service):
    _destroy = _native.publisher_destroy

    def __init__(self, hub: HubLike, handle: _native.Handle, desc: BufferDesc | TextureDesc) -> None:
        super().__init__(hub, handle)
        self._resources = _SlotResources(hub)
        self._resizing = threading.Lock()
        self._desc = desc

    def write(self, port: Port[_View], *, timeout: float | None = None) -> AbstractContextManager[Frame[_View]]:
        """Holds a slot for a block, which passes it on unless it raises."""
        layout = None

        def attempt(taken: list[Any]) -> dict[str, Any]:
            nonlocal layout
            with self._resizing:
                layout = self._desc._layout if isinstance(self._desc, BufferDesc) else None
                return take(taken, _native.publisher_begin_write, self._handle, port._handle)

        def begin(taken: list[Any]) -> dict[str, Any]:
            wait = functools.partial(_native.publisher_await_slot, self._handle)
            return retry_after(wait, lambda _: attempt(taken), timeout)

        def end(passed: dict[str, Any] | None) -> None:
            end_or_cancel(_native.publisher_end_write, _native.publisher_cancel_write, passed, self._handle, port)

        return FrameTurn(port, "discard", begin, lambda begun: self._resources.of(layout, begun), end)

    def resize(self, desc: BufferDesc | TextureDesc) -> None:
        """Frames that are begun from now on are of this description."""
        with self._resizing:
            _native.publisher_resize(self._handle, *slot_records(desc).values())
            self._desc = desc

    def wait_for_subscribers(self, count: int = 1, *, observers: bool = True, timeout: float | None = None) -> None:
        """With `observers=False`, a preview does not count."""
        wait = _native.publisher_await_subscribers if observers else _native.publisher_await_full_subscribers
        _await(functools.partial(wait, self._handle, count), timeout)

    @property
    def stats(self) -> PublisherStats:
        info = _native.publisher_get_info(self._handle)
        return PublisherStats(
            info["subscriber_count"], info["subscribers_lost"], info["slot_count"], info["written"], _sync_name(info)
        )


class Subscriber(Service):
    _destroy = _native.subscriber_destroy

    def __init__(self, hub: HubLike, handle: _native.Handle) -> None:
        self._ender = ReadEnder()
        self._resources = _SlotResources(hub)
        super().__init__(hub, handle)

    def _read(self, port: Port[_View], take_frame: Callable[[list[Any]], dict[str, Any]]) -> FrameTurn[_View]:
        def begin(taken: list[Any]) -> dict[str, Any]:
            self._ender.catch_up()
            return take_frame(taken)

        def end(_: object) -> None:
            self._ender.end(functools.partial(end_on, _native.subscriber_end_read, self._handle, port))

        return FrameTurn(port, "read", begin, functools.partial(self._resources.of, None), end)

    def read(self, port: Port[_View], *, timeout: float | None = None) -> AbstractContextManager[Frame[_View]]:
        """Holds the next frame for a block. ClosedError or PeerLostError says once that the publisher is gone."""
        attempt = functools.partial(_native.subscriber_begin_read, self._handle, port._handle)
        wait = functools.partial(_native.subscriber_await_frame, self._handle)
        return self._read(port, lambda taken: retry_after(wait, lambda _: take(taken, attempt), timeout))

    def repeat(self, port: Port[_View]) -> AbstractContextManager[Frame[_View]]:
        """Holds the last whole frame: the latest at any time, or the last of a publisher that is gone."""
        return self._read(port, lambda taken: take(taken, _native.subscriber_begin_repeat, self._handle, port._handle))

    def confirm(self, frame: Frame[Any], *, timeout: float | None = None) -> None:
        """Waits until the frame's write has run. PeerLostError says that it never will."""
        _await(functools.partial(_native.subscriber_confirm, self._handle, frame.number), timeout)

    @property
    def stats(self) -> SubscriberStats:
        info = _native.subscriber_get_info(self._handle)
        process, policy = (info["process"], _POLICY_NAMES[info["policy"]]) if info["connected"] else (None, None)
        return SubscriberStats(process, policy, info["skipped"], info["invalid"], _sync_name(info))

    def close(self) -> None:
        self._ender.close()
        super().close()
