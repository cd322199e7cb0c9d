"""The thread that owns GLFW and every window's context, so that no caller waits for the display."""

import ctypes
import functools
import importlib
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from ._errors import NotRegisteredError, TimedOutError, UnsupportedError
from ._feed import SCREEN
from ._hub import Hub
from ._opengl import GL_COLOR_ATTACHMENT0
from ._ring import Ring

_Result = TypeVar("_Result")
_GL_COLOR, _GL_COLOR_BUFFER_BIT, _GL_NEAREST, _GL_LINEAR = 0x1800, 0x4000, 0x2600, 0x2601
_BACKGROUND = (ctypes.c_float * 4)(0, 0, 0, 1)
_IDLE_SECONDS = 0.5


def fit(window: tuple[int, int], picture: tuple[int, int]) -> tuple[int, int, int, int]:
    """The picture's left, lower, right and upper edges, in the middle of the window and as large as it allows."""
    scale = min(window[0] / picture[0], window[1] / picture[1])
    width, height = (max(1, round(side * scale)) for side in picture)
    left, lower = (window[0] - width) // 2, (window[1] - height) // 2
    return left, lower, left + width, lower + height


class Display:
    def __init__(self) -> None:
        if the_display.cache_info().currsize:
            raise UnsupportedError(
                "this process was forked from one that has opened a window, and cannot share its connection to the "
                "display; start it with the 'spawn' method"
            )
        if not os.environ.get("DISPLAY") and not os.environ.get("WAYLAND_DISPLAY"):
            raise UnsupportedError("there is no display")
        try:
            self.glfw = importlib.import_module("glfw")
        except ImportError as error:
            raise UnsupportedError(f"GLFW cannot be loaded: {error}") from None
        self.glfw.set_error_callback(lambda *_: None)  # each failure is asked for instead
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
            self.glfw.post_empty_event()

    def _serve(self) -> None:
        while True:
            while not self.panes or not self._requests.empty():
                self._requests.get()()
            is_due = any(pane.is_stale for pane in self.panes)
            self.glfw.poll_events() if is_due else self.glfw.wait_events_timeout(_IDLE_SECONDS)
            for pane in self.panes:
                pane.update()


@functools.cache
def the_display(process: int) -> Display:
    return Display()


class Pane:
    """A window and its ports. Other threads only set `ring` and `is_stale`, and read `failure` and `dismissed`."""

    def __init__(self, display: Display, hub: Hub, title: str, size: tuple[int, int]) -> None:
        self.ring: Ring | None = None
        self.is_stale = True
        self.failure: Exception | None = None
        self.dismissed = threading.Event()
        self._display = display
        self._glfw = glfw = display.glfw
        self.window = self._open(title, size)
        try:
            glfw.make_context_current(self.window)
            glfw.swap_interval(1)
            self.port, self.host = hub.opengl(label="window"), hub.host(label="window's copies")
        except Exception:
            glfw.destroy_window(self.window)
            raise
        number, address = ctypes.c_int, ctypes.c_void_p
        self._framebuffer = number()
        self.port._function("glCreateFramebuffers", number, address)(1, ctypes.byref(self._framebuffer))
        self._attach = self.port._function("glNamedFramebufferTexture", *[number] * 4)
        self._clear = self.port._function("glClearNamedFramebufferfv", number, number, number, address)
        self._blit = self.port._function("glBlitNamedFramebuffer", *[number] * 12)
        glfw.set_window_refresh_callback(self.window, self._note_damage)
        glfw.set_framebuffer_size_callback(self.window, self._note_damage)
        glfw.set_key_callback(self.window, self._note_key)
        display.panes.append(self)

    def _open(self, title: str, size: tuple[int, int]) -> Any:
        glfw, window = self._glfw, None
        if glfw.init():
            glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 4)
            glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 5)
            glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
            window = glfw.create_window(*size, title, None, None)
        if not window:
            raise UnsupportedError(f"no window can be opened: {os.fsdecode(glfw.get_error()[1] or 'GLFW failed')}")
        return window

    def _note_damage(self, *_: object) -> None:
        self.is_stale = True

    def _note_key(self, window: Any, key: int, *_: object) -> None:
        if key == self._glfw.KEY_ESCAPE:
            self._glfw.set_window_should_close(window, True)

    def _draw_texture(self, name: int, size: tuple[int, int]) -> None:
        left, lower, right, upper = fit(self._glfw.get_framebuffer_size(self.window), size)
        sampling = _GL_NEAREST if right - left >= size[0] else _GL_LINEAR
        self._attach(self._framebuffer, GL_COLOR_ATTACHMENT0, name, 0)
        self._blit(self._framebuffer, 0, 0, 0, *size, left, upper, right, lower, _GL_COLOR_BUFFER_BIT, sampling)
        self._attach(self._framebuffer, GL_COLOR_ATTACHMENT0, 0, 0)

    def _draw_copy(self, ring: Ring) -> None:
        with ring.read(self.host, consumer=SCREEN, timeout=0) as frame:
            size, pixels = (frame.width, frame.height), self.host.download(frame.resource)
        with self.port.hub.texture(*size, ports=[self.port, self.host], label="the picture's copy") as copy:
            self.host.upload(copy, pixels)
            with self.port.read(copy) as view:
                self._draw_texture(view.name, size)

    def _draw(self) -> None:
        self._glfw.make_context_current(self.window)
        self.port.finish()  # so that the screen never has more than one of the ring's slots
        self._clear(0, _GL_COLOR, 0, _BACKGROUND)
        if self.ring:
            try:
                with self.ring.read(self.port, consumer=SCREEN, timeout=0) as frame:
                    self._draw_texture(frame.view.name, (frame.width, frame.height))
            except NotRegisteredError:
                self._draw_copy(self.ring)
        self._glfw.swap_buffers(self.window)

    def update(self) -> None:
        is_due, self.is_stale = self.is_stale, False
        if self.dismissed.is_set():
            return
        try:
            if is_due:
                self._draw()
        except TimedOutError:  # a long step on the GPU, or a save
            self.is_stale = True
        except Exception as error:
            self.failure = error
        if self.failure or self._glfw.window_should_close(self.window):
            self._glfw.hide_window(self.window)
            self.dismissed.set()

    def close(self) -> None:
        self._glfw.make_context_current(self.window)
        self.port.close()
        self._display.panes.remove(self)
        self._glfw.destroy_window(self.window)
        self.dismissed.set()
