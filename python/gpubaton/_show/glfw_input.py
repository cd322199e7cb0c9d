"""This module turns the callbacks of a GLFW window into events."""

import ctypes
import string
from collections.abc import Callable
from typing import Any

from .events import Event, Events, Kind

_BUTTONS = {0: "mouse_left", 1: "mouse_right", 2: "mouse_middle"}
_KEYS = {
    **{ord(each): each.lower() for each in string.ascii_uppercase + string.digits},
    **{32: "space", 257: "enter", 258: "tab", 259: "backspace", 262: "right", 263: "left", 264: "down", 265: "up"},
    **{340: "shift", 341: "control", 342: "alt", 344: "shift", 345: "control", 346: "alt"},
}
_ACTIONS: dict[int, Kind] = {0: "release", 1: "press"}
_ESCAPE = 256


class Input:
    """GLFW calls these methods on the display's thread. `picture_size` gives the array's pixels across and down."""

    def __init__(
        self, glfw_path: str, window: int, events: Events, picture_size: Callable[[], tuple[int, int]]
    ) -> None:
        self._glfw = ctypes.CDLL(glfw_path)
        self._window = ctypes.c_void_p.from_address(window)  # GLFW's handle is the first member of the struct.
        self._events = events
        self._picture_size = picture_size
        self._place = (0.0, 0.0)
        self._callbacks = [
            self._install("CursorPos", self._move, *[ctypes.c_double] * 2),
            self._install("Scroll", self._scroll, *[ctypes.c_double] * 2),
            self._install("MouseButton", self._click, *[ctypes.c_int] * 3),
            self._install("Key", self._type, *[ctypes.c_int] * 4),
        ]

    def _install(self, name: str, method: Callable[..., None], *parameters: Any) -> object:
        callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *parameters)(lambda _, *given: method(*given))
        self._glfw[f"glfwSet{name}Callback"](self._window, callback)
        return callback

    def _move(self, x: float, y: float) -> None:
        width, height = ctypes.c_int(), ctypes.c_int()
        self._glfw.glfwGetWindowSize(self._window, ctypes.byref(width), ctypes.byref(height))
        across, down = self._picture_size()
        scale = max(across / max(1, width.value), down / max(1, height.value))
        self._place = (x - width.value / 2) * scale + across / 2, (y - height.value / 2) * scale + down / 2
        self._events.add(Event("move", *self._place))

    def _scroll(self, _: float, amount: float) -> None:
        self._events.add(Event("scroll", *self._place, amount=amount))

    def _press(self, name: str | None, action: int) -> None:
        if name and action in _ACTIONS:
            self._events.add(Event(_ACTIONS[action], *self._place, name))

    def _click(self, button: int, action: int, _: int) -> None:
        self._press(_BUTTONS.get(button), action)

    def _type(self, key: int, _code: int, action: int, _modifiers: int) -> None:
        if key == _ESCAPE:
            self._glfw.glfwSetWindowShouldClose(self._window, 1)
        self._press(_KEYS.get(key), action)
