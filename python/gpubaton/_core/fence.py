"""Fences, for work that you order yourself."""

from typing import Any

from .. import _native
from .._base.lifetime import Service
from .port import Port


class Fence(Service):
    """A value that starts at 0 and only grows."""

    _destroy = _native.fence_destroy

    def signal(self, port: Port[Any], value: int) -> None:
        """Sets it once the port's work so far is done."""
        port._call_in_order(_native.fence_signal, port._handle, self._handle, value)

    def wait(self, port: Port[Any], value: int) -> None:
        """The port's later work runs once it has at least that value. The host port blocks."""
        port._call_in_order(_native.fence_wait, port._handle, self._handle, value)

    @property
    def value(self) -> int:
        return _native.fence_get_value(self._handle)
