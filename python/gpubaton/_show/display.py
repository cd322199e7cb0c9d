"""The thread that owns every window and its context, so that no caller waits for the display."""

import ctypes
import functools
import hashlib
import importlib
import os
import queue
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from .. import _native
from .._base.errors import NotRegisteredError, TimedOutError, UnsupportedError
from .._core.resources import Buffer, Texture
from .events import Events
from .feed import SCREEN, Feed
from .glfw_input import Input
from .picture import Picture

_Result = TypeVar("_Result")
_IDLE_MILLISECONDS = 500
_RTLD_DI_LINKMAP = 2
_MFD_CLOEXEC = 1


def _private_copy(library: ctypes.CDLL) -> str:
    """A copy has state of its own, so the program's own GLFW windows, events and `terminate` do not meet ours."""
    if sys.platform == "win32":  # A loaded file cannot be deleted, so all processes use one copy.
        code = Path(library._name).read_bytes()
        path = Path(tempfile.gettempdir(), f"gpubaton-glfw-{hashlib.sha256(code).hexdigest()[:16]}.dll")
        if not path.exists() or path.read_bytes() != code:
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(code)
            draft.replace(path)
        return str(path)
    system, link_map = ctypes.CDLL(None), ctypes.POINTER(ctypes.c_char_p)()
    system.dlinfo(ctypes.c_void_p(library._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    # Conda's Python has no os.memfd_create. The file stays open, since the loader knows a library by its path.
    copy = system.memfd_create(b"glfw", _MFD_CLOEXEC)
    with open(link_map[1], "rb") as original, open(copy, "wb", closefd=False) as file:
        shutil.copyfileobj(original, file)
    return f"/proc/self/fd/{copy}"


class Display:
    def __init__(self) -> None:
        if the_display.cache_info().currsize:
            raise UnsupportedError(
                "this process was forked from one that has opened a window, and cannot share its connection to the "
                "display; start it with the 'spawn' method"
            )
        if sys.platform != "win32" and not os.environ.get("DISPLAY") and not os.environ.get("WAYLAND_DISPLAY"):
            raise UnsupportedError("there is no display")
        try:
            glfw = importlib.import_module("glfw")  # Its wheel brings the library.
        except ImportError as error:
            raise UnsupportedError(f"GLFW cannot be loaded: {error}") from None
        self.glfw_path = _private_copy(glfw.library.glfw)
        self.panes: list[Pane] = []
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        threading.Thread(target=self._serve, name="gpubaton display", daemon=True).start()

    def run(self, function: Callable[[], _Result]) -> _Result:
        """On the display's thread."""
        future: Future[_Result] = Future()

        def request() -> None:
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

        self._requests.put(request)
        self.wake()
        return future.result()

    def wake(self) -> None:
        if self.panes:
            _native.window_wake()

    def _serve(self) -> None:
        while True:
            while not self.panes or not self._requests.empty():
                self._requests.get()()
            is_due = any(pane.is_stale for pane in self.panes)
            _native.window_handle_events(0 if is_due else _IDLE_MILLISECONDS)
            for pane in self.panes:
                pane.update()


@functools.cache
def the_display(process: int) -> Display:
    return Display()


class Pane:
    """A window and its ports. Other threads only set `is_stale`, and read `failure` and `dismissed`."""

    def __init__(self, display: Display, feed: Feed, events: Events, title: str, size: tuple[int, int]) -> None:
        self.is_stale = True
        self.failure: Exception | None = None
        self.dismissed = threading.Event()
        self._display = display
        self._feed = feed
        self._texture: Texture | None = None
        self._staging: Buffer | None = None
        self.window = _native.window_create(display.glfw_path, title, *size)
        try:
            self._input = Input(display.glfw_path, self.window, events, self._picture_size)
            self.port, self.host = feed.hub.opengl(label="window"), feed.hub.host(label="window's copies")
        except Exception:
            _native.window_destroy(self.window)
            raise
        feed.readers += [self.port, self.host]
        display.panes.append(self)

    def _picture_size(self) -> tuple[int, int]:
        latest = self._feed.latest
        return (latest.job["grid_width"], latest.job["grid_height"]) if latest else (1, 1)

    def _convert(self, picture: Picture, buffer: Buffer) -> None:
        if not self._texture or (self._texture.width, self._texture.height) != picture.size:
            self._texture = self._feed.hub.texture(*picture.size, ports=[self.port], label="the window's picture")
        self.port.to_texture(buffer.reinterpret(picture.shape, "uint8"), self._texture, layout=picture.layout)

    def _convert_copy(self) -> None:
        with self._feed.reading(self.host, SCREEN) as (picture, buffer):
            pixels = self.host.download(buffer.reinterpret(picture.shape, "uint8"))
        if not self._staging or self._staging.shape != picture.shape:
            self._staging = self._feed.hub.buffer(
                picture.shape, ports=[self.port, self.host], label="the picture's copy"
            )
        self.host.upload(self._staging, pixels)
        self._convert(picture, self._staging)

    def _draw(self) -> None:
        _native.window_make_current(self.window)
        self.port.finish()  # so that the screen never has more than one of the ring's slots
        if self._feed.latest:
            try:
                with self._feed.reading(self.port, SCREEN) as (picture, buffer):
                    self._convert(picture, buffer)
            except NotRegisteredError:
                self._convert_copy()
        if self._texture:
            with self.port.read(self._texture) as view:
                _native.window_draw_texture(self.window, view.name, self._texture.width, self._texture.height)
        else:
            _native.window_draw_texture(self.window, 0, 0, 0)
        _native.window_swap(self.window)

    def update(self) -> None:
        is_due, self.is_stale = self.is_stale, False
        if self.dismissed.is_set():
            return
        try:
            if _native.window_take_damage(self.window) or is_due:
                self._draw()
        except TimedOutError:  # a long step on the GPU, or a save
            self.is_stale = True
        except Exception as error:
            self.failure = error
        if self.failure or _native.window_is_dismissed(self.window):
            _native.window_hide(self.window)
            self.dismissed.set()

    def close(self) -> None:
        _native.window_make_current(self.window)
        self._texture = self._staging = None
        self.port.close()
        self._display.panes.remove(self)
        _native.window_destroy(self.window)
        self.dismissed.set()
