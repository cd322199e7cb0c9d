"""Gives shared arrays back to their frameworks while the program makes no call of its own."""

import atexit
import contextlib
import functools
import os
import threading
import weakref

from .. import _native
from .._base.errors import Error

_PAUSE = 0.025  # seconds


def _collect(hub: _native.Handle) -> None:
    with contextlib.suppress(Error):  # It may be closed by now.
        _native.hub_collect(hub)


class _Collector:
    def __init__(self) -> None:
        self.counters: weakref.WeakKeyDictionary[object, tuple[_native.Handle, object]] = weakref.WeakKeyDictionary()
        self._is_stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="gpubaton collector", daemon=True)
        self._thread.start()
        atexit.register(self._stop)

    def _visit(self, key: object) -> None:
        """A hub that is in use collects by itself."""
        hub, before = self.counters[key]
        now = _native.hub_get_counters(hub)
        self.counters[key] = hub, now
        if now["retired"] and now == before:
            _collect(hub)
            # OpenGL is most likely current on the main thread.
            _native.call_on_main_thread(_native.Unbroken(functools.partial(_collect, hub)))

    def _run(self) -> None:
        while not self._is_stopped.wait(_PAUSE):
            for key in self.counters.keyrefs():
                with contextlib.suppress(Error, KeyError, TypeError):
                    self._visit(key())

    def _stop(self) -> None:
        if self._thread.is_alive():  # It is not in a forked child.
            self._is_stopped.set()
            self._thread.join()


@functools.cache
def _collector_of(process: int) -> _Collector:
    return _Collector()


def watch(hub: _native.Handle, owner: object) -> None:
    """For as long as `owner` lives."""
    _collector_of(os.getpid()).counters.setdefault(owner, (hub, None))
