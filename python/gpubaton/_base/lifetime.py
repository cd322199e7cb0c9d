"""How objects end: by `close`, by `with`, or when they are dropped."""

import sys
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from .. import _native
from .errors import Error, logger
from .protocols import HubLike

_Closable = TypeVar("_Closable", bound="Closable")


class Closable:
    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: _Closable) -> _Closable:
        return self

    def _note_failure(self) -> None:
        """An error is ending the object's ``with`` block. Ctrl-C and `sys.exit` are no errors."""

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, Exception):
            self._note_failure()
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


class ClosedWhenDropped(Closable):
    """But not while the interpreter is ending, as the drivers may have gone first."""

    _is_made = False

    def _drop(self) -> None:
        self.close()

    @_native.Unbroken
    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not self._is_made or is_finalizing():
            return
        try:
            self._drop()
        except Error as error:
            logger.warning("a %s that was dropped could not be closed: %s", type(self).__name__, str(error))


class Service(ClosedWhenDropped):
    """This is a part of a hub that has a handle of its own.

    Attributes:
        hub: The object belongs to this `Hub`.
    """

    _destroy: ClassVar[Callable[[_native.Handle], None]]

    def __init__(self, hub: HubLike, handle: _native.Handle) -> None:
        self.hub: Any = hub
        self._hub = hub
        self._handle = handle
        self._is_made = True
        hub._parts.add(self)

    def close(self) -> None:
        """Destroys the object. Leaving a ``with`` block on the object does the same, and so does dropping it.

        Raises:
            BusyError: Another thread has gone on using the object for a second, or a publisher's frame is still being
                written.
            TimedOutError: A publisher's or a decoder's work did not finish in time.

        Threads and blocking:
            Any thread may call this. A publisher or a decoder waits for its own work on the GPU. Other objects do not
            wait.
        """
        type(self)._destroy(self._handle)
