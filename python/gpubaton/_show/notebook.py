"""This module shows pictures in a notebook's cell. They travel on the notebook's own connection to its kernel."""

import importlib
import io
import sys
from importlib import resources
from typing import Any

from .._base.errors import UnsupportedError
from .live import LiveView, Session
from .picture import save_image

_LEAST_SIDE = 256  # A smaller still is enlarged.


def is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def _display(thing: object) -> Any:
    return importlib.import_module("IPython.display").display(thing, display_id=True)


def _still_of(image: Any) -> Any:
    file, times = io.BytesIO(), max(1, _LEAST_SIDE // max(image.size))
    save_image(image.resize((image.width * times, image.height * times), 0), file)
    return importlib.import_module("IPython.display").Image(file.getvalue(), format="png")


def display_image(image: Any) -> None:
    _display(_still_of(image))


class Cell:
    def __init__(self, view: LiveView, size: tuple[int, int]) -> None:
        try:
            anywidget = importlib.import_module("anywidget")
        except ImportError:
            raise UnsupportedError("a window in a notebook needs `pip install 'gpubaton[notebook]'`") from None
        files = resources.files(__package__)
        code = "".join(files.joinpath(name).read_text("utf-8") for name in ("viewer.js", "widget.js"))
        self._view = view
        self._height = size[1]
        self._widget = type("Window", (anywidget.AnyWidget,), {"_esm": code})()
        self._widget.on_msg(self._receive)
        self._session: Session | None = Session(view, self._send, sends_unasked=True)
        self._output = _display(self._widget)

    def _send(self, header: dict[str, Any], data: bytes) -> None:
        self._widget.send(header | {"height": self._height}, [data])

    def _receive(self, _widget: object, message: Any, _buffers: object) -> None:
        if message in ({"type": "join"}, {"type": "leave"}):
            self.close_session()
            self._session = Session(self._view, self._send, sends_unasked=True) if message["type"] == "join" else None
        elif self._session:
            self._session.receive(message)

    def close_session(self) -> None:
        if self._session:
            self._session.end()

    def close(self) -> None:
        """The last picture takes the widget's place, and so is saved with the notebook."""
        self._widget.on_msg(self._receive, remove=True)
        self.close_session()
        if self._view.feed.latest:
            self._output.update(_still_of(self._view.feed.image()))
        self._widget.close()
