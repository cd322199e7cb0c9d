"""A live view sends the latest picture to each browser that asks, and takes the browser's input.

A browser sends small JSON objects, whose `type` is "next", "pause", "resume", "probe" or "input". Each "next" allows
one more picture. It is sent a JSON header, of the type "picture" or "value", with a picture's bytes. viewer.js is the
other end.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

from .._base.errors import TimedOutError, logger
from .encoder import Encoded, Encoder
from .events import Event, Events, Kind
from .feed import Feed

Send = Callable[[dict[str, Any], bytes], None]

_SHORTEST_GAP = 1 / 30  # seconds between two pictures
_STILL_AFTER = 0.5  # A picture that has stayed for this many seconds is sent again, without loss.
_UNASKED_GAP, _UNASKED_GROWTH = 0.2, 1 / 300  # The gap is at least this part of the browser's silence.
_MOST_CREDIT = 2
_LONGEST_NAME = 16


class _Work(NamedTuple):
    is_picture: bool  # Otherwise only the value under the cursor is due.
    is_exact: bool
    is_paused: bool
    was_asked: bool


def _number(given: object) -> float:
    if isinstance(given, int | float) and abs(given) < 1e10:
        return float(given)
    raise ValueError(f"{given!r} is no number")


class LiveView:
    def __init__(self, feed: Feed, events: Events, title: str) -> None:
        self.feed = feed
        self.events = events
        self.title = title
        self.notice = ""  # The page shows this text until the next picture.
        self.encoder = Encoder(feed)
        self.sessions: list[Session] = []
        self.changed = threading.Condition()  # This guards the list, and every session's wishes.
        self.is_closed = False

    def post_notice(self, text: str) -> None:
        with self.changed:
            self.notice = text
            for each in self.sessions:
                each.owes_value = True
            self.changed.notify_all()

    def note_picture(self) -> None:
        if any(each.awaits_picture for each in self.sessions):
            with self.changed:
                self.changed.notify_all()

    def close(self) -> None:
        """A session that is stuck in a send has no more use of the feed."""
        with self.changed:
            self.is_closed = True
            self.changed.notify_all()
            self.changed.wait_for(lambda: not any(each.uses_feed for each in self.sessions))
        self.encoder.close()


class Session:
    """A session serves one browser. Only its own thread waits for that browser.

    Most notebooks hold back a browser's messages while a cell runs. If `sends_unasked`, new pictures go all the same.
    The browser may be gone, and a notebook's server stores what it cannot deliver, so they go less and less often.
    """

    def __init__(self, view: LiveView, send: Send, sends_unasked: bool = False) -> None:
        self._sends_unasked = sends_unasked
        self.awaits_picture = self.uses_feed = False
        self._view = view
        self._send = send
        self._credit = 0
        self._is_paused = self._is_over = False
        self._cursor: tuple[int, int] | None = None
        self.owes_value = self._owes_paused_picture = False
        self._held: set[str] = set()
        self._shown: Encoded | None = None
        self._shown_at = -math.inf
        self._heard_at = time.monotonic()
        with view.changed:
            view.sessions = [*view.sessions, self]
        threading.Thread(target=self._serve, name="gpubaton live view", daemon=True).start()

    def receive(self, message: Any) -> None:
        """Raises ValueError for anything that viewer.js would not send."""
        kind = message.get("type") if isinstance(message, dict) else None
        if kind == "input":
            self._take_input(message)
            return
        with self._view.changed:
            self._heard_at = time.monotonic()
            if kind == "next":
                self._credit = min(self._credit + 1, _MOST_CREDIT)
            elif kind in ("pause", "resume"):
                self._is_paused = self._owes_paused_picture = kind == "pause"
            elif kind == "probe":
                is_over_picture = message.get("x") is not None
                self._cursor = (int(_number(message["x"])), int(_number(message.get("y")))) if is_over_picture else None
                self.owes_value = is_over_picture
            else:
                raise ValueError("the message has no known type")
            self._view.changed.notify_all()

    def _take_input(self, message: dict[str, Any]) -> None:
        kind, name = message.get("kind"), message.get("name", "")
        if kind not in get_args(Kind) or not isinstance(name, str) or len(name) > _LONGEST_NAME:
            raise ValueError("the input is of no known kind")
        x, y, amount = (_number(message.get(each, 0)) for each in ("x", "y", "amount"))
        self._view.events.add(Event(kind, x, y, name, amount))  # type: ignore[arg-type]
        self._held = (self._held | {name} if kind == "press" else self._held) & self._view.events.held()

    def end(self) -> None:
        """A browser that vanishes leaves no key pressed."""
        for name in self._held:
            self._view.events.add(Event("release", 0, 0, name))
        with self._view.changed:
            self._is_over = True
            self._view.changed.notify_all()

    def _next_picture(self) -> tuple[float, bool]:
        """Tells when the next picture is due, and whether it has to be exact."""
        latest, shown = self._view.feed.latest, self._shown
        if latest is None or self._is_paused:
            return (0 if latest and self._owes_paused_picture else math.inf), True
        is_new = shown is None or shown.picture.number < latest.number
        gap = _SHORTEST_GAP if is_new else math.inf if shown and shown.snapshot else _STILL_AFTER
        if not self._credit:
            silence = max(0, self._shown_at - self._heard_at)
            gap = max(gap, _UNASKED_GAP, silence * _UNASKED_GROWTH) if self._sends_unasked else math.inf
        return (self._shown_at + gap if gap < math.inf else gap), not is_new

    def _await_work(self) -> _Work | None:
        """Gives None at the end."""
        with self._view.changed:
            while not self._is_over and not self._view.is_closed:
                self.awaits_picture = True  # A picture that comes after this line is not missed.
                due, is_exact = self._next_picture()
                left = due - time.monotonic()
                is_wanted = self._owes_paused_picture if self._is_paused else bool(self._credit) or self._sends_unasked
                self.awaits_picture = is_wanted and is_exact and left > _SHORTEST_GAP
                if left <= 0 or (self.owes_value and self._shown):
                    work = _Work(left <= 0, is_exact, self._is_paused, left <= 0 and self._credit > 0)
                    self._credit -= work.was_asked
                    self.uses_feed = True
                    self.awaits_picture = self.owes_value = self._owes_paused_picture = False
                    return work
                self._view.changed.wait(left if left < math.inf else None)
        return None

    def _prepare(self, work: _Work) -> tuple[dict[str, Any], bytes]:
        view, cursor = self._view, self._cursor
        if work.is_picture and not (work.is_paused and self._shown and self._shown.snapshot):
            self._shown_at = time.monotonic()
            self._shown = view.encoder.encode(work.is_exact)
        assert self._shown
        value = view.encoder.describe(self._shown, *cursor) if cursor else ""
        if not work.is_picture:
            return {"type": "value", "value": value, "notice": view.notice}, b""
        header = work._asdict() | {"type": "picture", "title": view.title, "value": value, "notice": view.notice}
        header |= {"is_steered": view.events.is_wanted, "shrink": self._shown.picture.job["shrink"]}
        header["is_exact"] = bool(self._shown.snapshot)
        return header, self._shown.data

    def _serve(self) -> None:
        try:
            while work := self._await_work():
                try:
                    message = self._prepare(work)
                except TimedOutError:  # The program's step is a long one.
                    self.receive({"type": "pause" if work.is_paused and self._is_paused else "next"})
                    continue
                finally:
                    with self._view.changed:
                        self.uses_feed = False
                        self._view.changed.notify_all()
                self._send(*message)
        except Exception as error:
            logger.warning("a live view has stopped: %s", error)
        finally:
            with self._view.changed:
                self._view.sessions = [each for each in self._view.sessions if each is not self]
