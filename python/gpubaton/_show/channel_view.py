"""This is ``gpubaton view NAME --serve``, which shows a channel in a browser."""

import argparse
import contextlib
import signal
import sys
import time
from typing import Any

from .._base.errors import ClosedError, DeviceMismatchError, Error, PeerLostError, TimedOutError, UnsupportedError
from .._core.resources import Buffer, Texture
from .._hub import Hub
from .._services.frame import Frame
from .window import Window

_GAP = 1 / 60  # seconds between two reads


class _Viewer:
    def __init__(self, hub: Hub, name: str, window: Window, layout: str | None) -> None:
        self._layout = layout
        self._hub = hub
        self._name = name
        self._window = window
        self._subscriber = hub.subscribe(name, observe=True)
        self._host = hub.host()
        self._port: Any = None
        with contextlib.suppress(UnsupportedError):
            self._port = hub.cuda()
        self._port = self._port or hub.vulkan()
        self._pixels: Buffer | None = None

    def _copy(self, texture: Texture) -> Buffer:
        """The copy keeps the texture's values, so the page can tell them."""
        texture._expect_one_plane()
        channels, _, number = texture.format.partition("-")
        is_bytes = channels.endswith("8") and number in ("unorm", "srgb")
        dtype = {"uint": "uint32", "sint": "int32"}.get(number, "uint8" if is_bytes else "float32")
        shape = texture.height, texture.width, len(set(channels) & set("rgba")) or 1
        if not self._pixels or (self._pixels.shape, self._pixels.dtype) != (shape, dtype):
            self._pixels = self._hub.buffer(shape, dtype, ports=[self._port, self._host])
        self._port.from_texture(texture, self._pixels, layout="HWC")
        return self._pixels

    def _show_tensor(self, frame: Frame[Any]) -> None:
        if not frame.size:
            return
        if len(frame.buffer.shape) < 2:
            raise UnsupportedError(
                f"channel '{self._name}' carries buffers of the shape {frame.buffer.shape}, not pictures"
            )
        self._window.show(
            frame.view if self._port.api == "cuda" else self._host.download(frame.buffer), layout=self._layout
        )

    def show_next(self) -> None:
        try:
            with self._subscriber.read(self._port, timeout=0.5) as frame:
                if isinstance(frame.resource, Buffer):
                    self._show_tensor(frame)
                    return
                pixels = self._copy(frame.texture)
        except TimedOutError:
            return
        except (ClosedError, PeerLostError):
            print(f"gpubaton: the publisher of '{self._name}' has gone; waiting for the next", file=sys.stderr)
            assert self._window._live
            self._window._live.post_notice("The publisher has gone.")
            return
        except DeviceMismatchError:
            if self._port.api != "cuda":
                raise
            self._port, self._pixels = self._hub.vulkan(), None
            return
        if self._port.api == "cuda":
            with self._port.read(pixels) as view:
                self._window.show(view, layout="HWC")
        else:
            self._window.show(self._host.download(pixels), layout="HWC")


def main(arguments: list[str]) -> str | None:
    """Gives the message of a failure."""
    parser = argparse.ArgumentParser("gpubaton view", description="Shows a channel's pictures in a browser.")
    parser.add_argument("name", metavar="NAME", nargs="?")
    parser.add_argument("--serve", metavar="[HOST:]PORT", nargs="?", const="0", help="listen there")
    parser.add_argument("--layout", help="read a tensor's axes in this order, such as NHW")
    parser.add_argument("--device", help="use the device whose name has this text")
    given = parser.parse_args(arguments)
    if given.name is None:  # The name has followed --serve.
        if "--serve" not in arguments[:-1] or given.serve not in arguments:
            parser.error("view needs a channel's name")
        given.name, given.serve = given.serve, "0"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            contextlib.suppress(KeyboardInterrupt),
            Hub(given.device) as hub,
            Window(given.name, serve=given.serve) as window,
        ):
            viewer = _Viewer(hub, given.name, window, given.layout)
            while True:
                if window._live and window._live.sessions:
                    viewer.show_next()
                time.sleep(_GAP)
    except Error as error:
        return f"gpubaton: {error}"
    return None
