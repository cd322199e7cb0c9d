"""Arrays on the screen."""

import atexit
import contextlib
import functools
import importlib
import os
import sys
import threading
import warnings
from typing import Any

from .._base.compilers import outside_compilation
from .._base.errors import BadArgumentError, StaleHandleError, UnsupportedError
from .._base.lifetime import Closable
from .._hub import Hub
from .._video.recording import Recording
from . import notebook
from .display import Pane, the_display
from .events import Event, Events
from .feed import Feed
from .job import LARGEST_SIDE, Options, colours_of, limits_of
from .live import LiveView
from .picture import save_image

_SIZE = (1280, 720)
_windows: set["Window"] = set()  # each stays until it is closed, as a figure does
_NO_WINDOW = "to see it in a browser, pass serve=True"


def _options(
    *,
    layout: str | None = None,
    channels: str | None = None,
    limits: Any = None,
    cmap: Any = None,
    columns: int | None = None,
    encode_srgb: bool = False,
    flip: bool = False,
    **unknown: object,
) -> Options:
    if unknown:
        raise TypeError(f"there is no option {min(unknown)!r}; there are {', '.join(_options.__kwdefaults__ or ())}")
    return Options(layout, channels, limits_of(limits), colours_of(cmap), columns, bool(encode_srgb), bool(flip))


class Window(Closable):
    """A window shows the latest array that it was given, on the screen, in a browser or in a notebook's cell.

    Other threads draw and send the pictures, so your loop never waits for a display or a browser.

    With none of the three, the window warns, shows nothing and can still `save`. If its thread fails, the window leaves
    the screen, and the next call raises the error.

    Args:
        title: The window has this title.
        size: The window starts with this width and height. A picture is scaled to fit.
        headless: If true, nothing goes on the screen or in a cell, and there is no warning.
        serve: If true, the window is a web page, and prints its URL. It listens on a free port of the loopback address,
            unless you give a port, or "HOST:PORT".

    Attributes:
        url: The window's page has this address, or there is no page and this is None.

    Raises:
        UnsupportedError: The window cannot listen on the port that you gave.

    Threads and blocking:
        Any thread may call this. The call waits until the window is open.
    """

    def __init__(
        self,
        title: str = "gpubaton",
        size: tuple[int, int] = _SIZE,
        *,
        headless: bool = False,
        serve: bool | int | str = False,
    ) -> None:
        why_not = self._open(title, size, headless, serve)
        if why_not:
            warnings.warn(f"{why_not}, so nothing is shown; {_NO_WINDOW}", RuntimeWarning, stacklevel=2)

    def _open(self, title: str, size: tuple[int, int], headless: bool, serve: bool | int | str) -> str | None:
        """Returns why nothing can be seen, if something was wanted."""
        if len(size) != 2 or not all(isinstance(side, int) and 0 < side <= LARGEST_SIDE for side in size):
            raise BadArgumentError(f"size is {size}, and must be a width and a height from 1 to {LARGEST_SIDE}")
        if not isinstance(title, str):
            raise TypeError(f"title must be a str, not {title!r}")
        self.url: str | None = None
        self._turn = threading.RLock()
        self._events = Events()
        self._pane: Pane | None = None
        self._live: LiveView | None = None
        self._outlet: Any = None  # This is the live view's server or cell.
        self._closed = threading.Event()
        self._recording: Recording | None = None
        why_not = None
        if serve is not False or (notebook.is_in_notebook() and not headless):
            why_not = self._open_live_view(title, size, serve)
            if not why_not:
                return None
        # Only a screen needs the Vulkan device that a hub would make to share through.
        self._feed = Feed(Hub(disable="vulkan" if headless else ()))
        if headless:
            return None
        try:
            self._display = the_display(os.getpid())
            self._pane = self._display.run(lambda: Pane(self._display, self._feed, self._events, title, size))
        except UnsupportedError as error:
            return why_not or str(error)
        _windows.add(self)
        return None

    def _open_live_view(self, title: str, size: tuple[int, int], serve: bool | int | str) -> str | None:
        self._feed = Feed(Hub(disable="vulkan"), is_for_live_view=True)
        live = LiveView(self._feed, self._events, title)
        if serve is not False:
            server = importlib.import_module(".server", __package__)  # Its library is slow to import.
            self._outlet = server.Server(live, server.address_of(serve))
            self.url = self._outlet.url
            print(f"{title}: {self.url}", file=sys.stderr, flush=True)
        else:
            try:
                self._outlet = notebook.Cell(live, size)
            except UnsupportedError as error:
                return str(error)
        self._live = live
        _windows.add(self)
        return None

    @property
    def on_screen(self) -> bool:
        """This is true while the window is on a display."""
        return self._pane is not None and not self._pane.dismissed.is_set()

    @property
    def is_open(self) -> bool:
        """This is true until you call `close`, or the user closes the window on the screen or presses Escape there."""
        return self._feed.hub._handle.is_open() and (self._pane is None or self.on_screen)

    @property
    def held(self) -> frozenset[str]:
        """The user is holding down these keys and buttons, which are named as in `Event`."""
        self._events.is_wanted = True
        return self._events.held()

    def events(self) -> list[Event]:
        """Takes what the user has done with the mouse and the keyboard since the last call.

        The window starts to keep events at the first call, and keeps the last 1,024. Moves in a row become one.

        Returns:
            The list has the oldest event first.

        Threads and blocking:
            Any thread may call this. The call never blocks.
        """
        return self._events.take()

    def _check(self) -> None:
        if not self._feed.hub._handle.is_open():
            raise StaleHandleError("the window is closed")
        self._raise_failure()

    def _raise_failure(self) -> None:
        """The display thread's, once."""
        if self._pane and self._pane.failure:
            failure, self._pane.failure = self._pane.failure, None
            raise failure

    @outside_compilation
    def show(
        self,
        array: Any,
        *,
        layout: str | None = None,
        channels: str | None = None,
        limits: tuple[float, float] | str | None = None,
        cmap: Any = None,
        columns: int | None = None,
        encode_srgb: bool = False,
        flip: bool = False,
    ) -> None:
        """Makes an array the window's picture.

        The shape alone decides the layout. The last axis is the channels if it has at most four, and otherwise the axis
        before the rows is. All other axes count pictures, which are shown as a grid. A picture or a grid with a side of
        over 16,384 pixels is scaled down.

        Args:
            array: This is an array of torch, CuPy, JAX or NumPy, on CUDA or the CPU, a list of such arrays,
                or anything that NumPy takes. It has two to four axes, and holds real numbers.
            layout: This overrides the shape's layout. It is "HW", "HWC", "CHW", "NHW", "NHWC", "NCHW" or "NNHW".
            channels: This text has a letter for each channel, such as "bgr". By default, one channel is grey, and two
                are red and green.
            limits: These two values are shown as black and white. "auto" takes them from the array's finite values, and
                keeps them steady from frame to frame. By default, an ordinary picture has its dtype's usual limits, and
                any other array has "auto".
            cmap: This colour map shows one channel. It is a name such as "viridis", a colour map of Matplotlib's, or a
                list of colours. Its default limits are "auto". "labels" gives each integer a colour of its own.
            columns: A grid has this many pictures in each row. By default it has as many rows as columns.
            encode_srgb: If true, the values are linear light, and are encoded to sRGB.
            flip: If true, each picture's first row is the bottom one.

        Raises:
            BadArgumentError: The shape is not that of a picture or a batch.
            IncompatibleFormatError: The array is complex.

        Threads and blocking:
            Any thread may call this. For a CUDA array the call only enqueues kernels, and waits only if the GPU is
            four pictures behind. For an array on the CPU, the calling thread makes the picture. A live view only copies
            the array, and another thread makes the picture if a browser asks.
        """
        options = _options(
            layout=layout,
            channels=channels,
            limits=limits,
            cmap=cmap,
            columns=columns,
            encode_srgb=encode_srgb,
            flip=flip,
        )
        with self._turn:
            self._check()
            if self._live:
                self._live.notice = ""
            self._feed.put(array, options)
            if self._live:
                self._live.note_picture()
            if self._pane:
                was_stale, self._pane.is_stale = self._pane.is_stale, True
                if not was_stale:
                    self._display.wake()
            if self._recording and not self._recording._is_closed:
                self._recording._add(self._feed.image())

    @outside_compilation
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the latest picture, at the picture's own size.

        Args:
            path: The picture goes into this file, in the format that its suffix names. That may be any format that
                Pillow writes. Any other suffix gives a PNG.

        Raises:
            BadArgumentError: Nothing has been shown yet.

        Threads and blocking:
            Any thread may call this. The call waits for the picture, and copies it to the CPU.
        """
        with self._turn:
            self._check()
            image = self._feed.image()
        save_image(image, path)

    def record(self, path: str | os.PathLike[str], rate: float = 30) -> Recording:
        """Writes each picture that is shown from now on as a frame of a video file. This needs PyAV.

        The video has the first picture's size, and later pictures are fitted into that. The file plays even if your
        program is killed. An earlier recording of this window is finished.

        Args:
            path: The name ends in ".mp4", ".mov", ".mkv" or ".ts" for H.264, or in ".webm" for VP9.
            rate: The video plays this many pictures a second, however fast you show them.

        Returns:
            The recording lasts until it or the window is closed.

        Raises:
            BadArgumentError: The name has another suffix, or the file cannot be written.
            UnsupportedError: PyAV is not installed.

        Threads and blocking:
            Any thread may call this. While a window records, `show` waits for its picture, and encodes it.
        """
        with self._turn:
            self._check()
            earlier, self._recording = self._recording, Recording(path, rate)
            _windows.add(self)
            if earlier:
                earlier.close()
            return self._recording

    def wait(self) -> None:
        """Waits until the user closes the window. A web page lasts until Ctrl-C, or until another thread closes it.

        Threads and blocking:
            Any thread may call this. The call blocks while the window is on the screen or is served.
        """
        if self._pane:
            self._pane.dismissed.wait()
            self._raise_failure()
        while self.url and not self._closed.wait(1):  # Windows does not interrupt a wait that has no limit.
            pass

    def close(self) -> None:
        """Takes the window off the screen or ends its live view, and frees it.

        If the window's thread has failed, the call then raises that error.

        Threads and blocking:
            Any thread may call this. The call waits for the window's work on the GPU, and never for a browser.
        """
        with self._turn, contextlib.ExitStack() as closing:
            closing.callback(self._raise_failure)
            closing.callback(self._closed.set)
            closing.callback(self._feed.close)
            if self._recording:
                closing.callback(self._recording.close)
            if self in _windows:
                _windows.discard(self)
                if self._live:
                    closing.callback(self._live.close)
                    self._outlet.close()
                if self._pane:
                    self._display.run(self._pane.close)


@functools.cache
def _spare_feed(process: int) -> tuple[Feed, threading.Lock]:
    """A new hub and its kernels would take longer than writing a small file does."""
    return Feed(Hub(disable="vulkan")), threading.Lock()


def _image_of(array: Any, options: Options) -> Any:
    feed, lock = _spare_feed(os.getpid())
    with lock:
        try:
            feed.put(array, options)
            return feed.image()
        finally:
            feed.empty()


@outside_compilation
def show(
    array: Any,
    *,
    save: str | os.PathLike[str] | None = None,
    serve: bool | int | str = False,
    title: str = "gpubaton",
    **options: Any,
) -> None:
    """Shows one array in a window, in a browser or in a notebook's cell, or writes it to a file.

    Args:
        array: This is any array that `Window.show` takes.
        save: The picture goes into this file, as in `Window.save`, and no window opens.
        serve: The picture is a web page, as for `Window`, until you press Ctrl-C.
        title: The window has this title.
        options: These are the keywords of `Window.show`, such as `limits`.

    Raises:
        UnsupportedError: There is no display or notebook, and neither `save` nor `serve` is given.

    Threads and blocking:
        Any thread may call this. The call blocks until the window is closed, or the picture is in its file or cell.
    """
    if not isinstance(save, str | os.PathLike | None) and not hasattr(save, "write"):
        raise TypeError(f"save is {save!r}, and must be the name of a file")
    if save is not None:
        save_image(_image_of(array, _options(**options)), save)
    elif serve is False and notebook.is_in_notebook():
        notebook.display_image(_image_of(array, _options(**options)))
    else:
        window = Window.__new__(Window)
        why_not = window._open(title, _SIZE, False, serve)
        with window:
            if why_not:
                raise UnsupportedError(f"{why_not}; {_NO_WINDOW}, and to write a file, save='picture.png'")
            window.show(array, **options)
            window.wait()


@atexit.register
def _close_windows() -> None:
    with contextlib.ExitStack() as closing:
        for window in list(_windows):
            closing.push(window)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_windows.clear)
