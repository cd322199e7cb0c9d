"""Arrays on the screen."""

import atexit
import contextlib
import importlib
import os
import threading
import warnings
from typing import Any

from .._base.errors import BadArgumentError, StaleHandleError, UnsupportedError
from .._base.lifetime import Closable
from .._hub import Hub
from .display import Pane, the_display
from .feed import Feed

_windows: set["Window"] = set()  # each stays until it is closed, as a figure does


class Window(Closable):
    """Shows the latest picture that it was given, and never makes the caller wait for the display."""

    def __init__(self, title: str = "gpubaton", size: tuple[int, int] = (1280, 720), *, headless: bool = False) -> None:
        why_not = self._open(title, size, headless)
        if why_not:
            warnings.warn(f"{why_not}, so nothing is shown; Window.save still works", RuntimeWarning, stacklevel=2)

    def _open(self, title: str, size: tuple[int, int], headless: bool) -> str | None:
        """Returns why there is no window on the screen, if one was wanted."""
        if len(size) != 2 or not all(isinstance(side, int) and 0 < side <= 16384 for side in size):
            raise BadArgumentError(f"size is {size}, and must be a width and a height from 1 to 16384")
        if not isinstance(title, str):
            raise TypeError(f"title must be a str, not {title!r}")
        self._hub = Hub()
        self._turn = threading.RLock()
        self._pane: Pane | None = None
        why_not = None
        try:
            if not headless:
                self._display = the_display(os.getpid())
                self._pane = self._display.run(lambda: Pane(self._display, self._hub, title, size))
        except UnsupportedError as error:
            why_not = str(error)
        self._feed = Feed(self._hub, [self._pane.port, self._pane.host] if self._pane else [])
        if self._pane:
            _windows.add(self)
        return why_not

    @property
    def on_screen(self) -> bool:
        return self._pane is not None and not self._pane.dismissed.is_set()

    @property
    def is_open(self) -> bool:
        """Until `close`, or until the user closes it or presses Escape."""
        return self._hub._handle.is_open() and (self._pane is None or self.on_screen)

    def _check(self) -> None:
        if not self._hub._handle.is_open():
            raise StaleHandleError("the window is closed")
        self._raise_failure()

    def _raise_failure(self) -> None:
        """The display thread's, once."""
        if self._pane and self._pane.failure:
            failure, self._pane.failure = self._pane.failure, None
            raise failure

    def show(
        self,
        array: Any,
        *,
        layout: str | None = None,
        channels: str | None = None,
        limits: tuple[float, float] | None = None,
        encode_srgb: bool = False,
        flip: bool = False,
    ) -> None:
        """Takes an HW, HWC or CHW array on CUDA or the CPU. `limits` are the values of black and white."""
        with self._turn:
            self._check()
            self._feed.put(
                array, limits, {"layout": layout, "channels": channels, "encode_srgb": encode_srgb, "flip": flip}
            )
            if self._pane:
                self._pane.ring = self._feed.ring
                was_stale, self._pane.is_stale = self._pane.is_stale, True
                if not was_stale:
                    self._display.wake()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the latest picture, at its own size, as a PNG."""
        with self._turn:
            self._check()
            pixels = self._feed.latest()
        height, width, _ = pixels.shape
        importlib.import_module("PIL.Image").frombytes("RGBA", (width, height), pixels.tobytes()).save(path, "PNG")

    def wait(self) -> None:
        """Blocks while it is on the screen."""
        if self._pane:
            self._pane.dismissed.wait()
            self._raise_failure()

    def close(self) -> None:
        """Then raises what took it off the screen, if that was a failure that no other call has raised."""
        with self._turn:
            if self in _windows and self._pane:
                self._display.run(self._pane.close)
                _windows.discard(self)
            self._hub.close()
            self._raise_failure()


def show(array: Any, *, save: str | os.PathLike[str] | None = None, title: str = "gpubaton", **options: Any) -> None:
    """Shows an array until the window is closed, or with `save` writes it as a PNG. The options are `Window.show`'s."""
    window = Window.__new__(Window)
    why_not = window._open(title, (1280, 720), headless=save is not None)
    with window:
        if why_not:
            raise UnsupportedError(f"{why_not}; to write a PNG instead, pass save='picture.png'")
        window.show(array, **options)
        if save is not None:
            window.save(save)
        window.wait()


@atexit.register
def _close_windows() -> None:
    with contextlib.ExitStack() as closing:
        for window in list(_windows):
            closing.push(window)


os.register_at_fork(after_in_child=_windows.clear)
