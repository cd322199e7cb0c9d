"""What lower modules know of the hub and of a port, whose classes lie above them."""

import weakref
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from .. import _native


class PortLike(Protocol):
    _handle: _native.Handle
    _held: dict[int, int]  # the access, by resource
    _hub: "HubLike"


class SharedArraysLike(Protocol):
    def share(self, port: PortLike, given: Any, record: dict[str, Any]) -> tuple[int, int, bool]: ...
    def prepare(self, port: PortLike, uses: Iterable[dict[str, Any]]) -> None: ...


class HubLike(Protocol):
    _handle: _native.Handle
    _ports: dict[_native.Handle, tuple[Any, object]]  # each port's class, and what must outlive the port
    _leases: set[int]
    _parts: weakref.WeakSet[Any]
    _shared: SharedArraysLike

    def _defer(self, handle: _native.Handle, end: Callable[[_native.Handle], None]) -> None: ...
    def _end_deferred(self) -> None: ...
