"""Fences, for work that you order yourself."""

from typing import Any

from .. import _native
from .._base.lifetime import Service
from .port import Port


class Fence(Service):
    """A fence is a value that starts at 0 and only grows. `Hub.fence` makes one."""

    _destroy = _native.fence_destroy

    def signal(self, port: Port[Any], value: int) -> None:
        """Sets the fence's value once the port's work so far is done.

        Args:
            port: This port signals.
            value: The fence takes this value.

        Raises:
            OutOfOrderError: The value is not above every earlier one.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. A host port waits for the fence's
            previous signal. Another port blocks only where `wait` or the end of a hold would.
        """
        port._call_in_order(_native.fence_signal, port._handle, self._handle, value)

    def wait(self, port: Port[Any], value: int) -> None:
        """Makes a port's later work run only once the fence has reached a value.

        Args:
            port: This port waits.
            value: The fence must have at least this value.

        Raises:
            OutOfOrderError: A device port waits for a value that nobody has submitted.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. A host port blocks, and so does a
            port that shares no semaphore with the signaller.
        """
        port._call_in_order(_native.fence_wait, port._handle, self._handle, value)

    @property
    def value(self) -> int:
        """The fence has reached this value so far."""
        return _native.fence_get_value(self._handle)
