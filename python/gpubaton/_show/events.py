"""This module keeps the mouse's and the keyboard's events until the program asks for them."""

import collections
import threading
from typing import Literal, NamedTuple

_MOST_EVENTS = 1024
_MOST_HELD = 32

Kind = Literal["move", "press", "release", "scroll"]


class Event(NamedTuple):
    """An event is one action of the user's in a `Window`, on the screen or in a browser.

    Attributes:
        kind: This is "move", "press", "release" or "scroll".
        x: The pointer is this many of the array's pixels from the picture's left edge.
        y: The pointer is this many of the array's pixels from the picture's top edge.
        name: A press or a release is of this button or key. The buttons are "mouse_left", "mouse_middle" and
            "mouse_right". A key is named by its place on a US keyboard, as a letter, a digit, "space", "enter", "tab",
            "backspace", "left", "right", "up", "down", "shift", "control" or "alt".
        amount: The wheel has turned this many notches, which are positive away from the user.
    """

    kind: Kind
    x: float
    y: float
    name: str = ""
    amount: float = 0


class Events:
    """Any thread may use this queue. It keeps nothing until the program first asks."""

    def __init__(self) -> None:
        self.is_wanted = False
        self._held: set[str] = set()
        self._queue: collections.deque[Event] = collections.deque(maxlen=_MOST_EVENTS)
        self._lock = threading.Lock()

    def add(self, event: Event) -> None:
        with self._lock:
            is_press = event.kind == "press"
            if is_press or event.kind == "release":
                if (event.name in self._held) == is_press or (is_press and len(self._held) == _MOST_HELD):
                    return
                self._held ^= {event.name}
            if event.kind == "move" and self._queue and self._queue[-1].kind == "move":
                self._queue.pop()
            if self.is_wanted:
                self._queue.append(event)

    def take(self) -> list[Event]:
        with self._lock:
            self.is_wanted = True
            taken = list(self._queue)
            self._queue.clear()
        return taken

    def held(self) -> frozenset[str]:
        with self._lock:
            return frozenset(self._held)
