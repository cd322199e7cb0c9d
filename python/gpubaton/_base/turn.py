"""`with` blocks that give back what they took, wherever Ctrl-C falls."""

import contextlib
import itertools
import sys
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from .. import _native
from .errors import Error, NotAcquiredError, StaleHandleError

_Given = TypeVar("_Given")
_Result = TypeVar("_Result")


def take(taken: list[Any], call: Callable[..., _Result], *arguments: object) -> _Result:
    """No Python code, and so no interrupt, comes between the call and the record of its result."""
    taken.extend(itertools.starmap(call, [arguments]))
    result: _Result = taken[-1]
    return result


def give_back(hub: _native.Handle, resources: list[int]) -> None:
    """New ones, which an interrupt may have kept from their owners."""
    for resource in resources:
        with contextlib.suppress(StaleHandleError):
            _native.resource_destroy(hub, resource)


class Turn(Generic[_Given]):
    _is_open = False

    def _start(self, taken: list[Any]) -> _Given:
        raise NotImplementedError

    def _finish(self, failed: bool) -> None:
        """It runs again if it is interrupted."""
        raise NotImplementedError

    def __enter__(self) -> _Given:
        taken: list[Any] = []
        try:
            given = self._start(taken)
            self._is_open = True
            return given
        except BaseException:
            if taken:
                self._is_open = False
                with contextlib.suppress(NotAcquiredError):
                    self._finish(True)
            raise

    @_native.Unbroken
    def __exit__(self, kind: object, /, *_: object) -> None:
        self._is_open = False
        self._finish(kind is not None)

    @_native.Unbroken
    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        """An interrupt may fall in whatever was to end it, such as an ExitStack."""
        if self._is_open and not is_finalizing():
            with contextlib.suppress(Error):
                self._finish(True)
