"""A client that talks to a live view as its page does."""

import io
import json
from urllib.parse import urlsplit

import numpy as np
from PIL import Image
from websockets.sync.client import connect


def smooth(height, width):
    """JPEG keeps such a picture well, and no two channels are alike."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([255 * x / width, 255 * y / height, 127 + 127 * np.sin((x + y) / 40)]).astype("uint8")


def socket_of(url, **options):
    options = {"origin": f"http://{urlsplit(url).netloc}", "proxy": None, "max_size": None} | options
    return connect(url.replace("http", "ws", 1) + "pictures", **options)


class Client:
    def __init__(self, window):
        self.socket = socket_of(getattr(window, "url", window), close_timeout=0).__enter__()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, **message):
        self.socket.send(json.dumps(message))

    def receive(self, timeout=20):
        header, _, data = self.socket.recv(timeout).partition(b"\n")
        return json.loads(header), np.asarray(Image.open(io.BytesIO(data)).convert("RGBA")) if data else None

    def next(self):
        self.send(type="next")
        return self.receive()

    def value(self):
        return self.receive()[0]["value"]
