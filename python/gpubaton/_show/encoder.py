"""This module encodes a feed's latest picture for browsers."""

import io
import threading
from typing import NamedTuple

from .._arrays.outgoing import HostArray
from .._base.errors import DriverError, UnsupportedError, logger
from .._core.resources import Buffer
from .feed import Feed
from .nvjpeg import GpuEncoder
from .picture import Picture, save_image

_QUALITY = 85
_MOST_LOSSLESS_PIXELS = 256 * 256  # PNG is quick enough for such a picture, which a browser also enlarges.


class Encoded(NamedTuple):
    picture: Picture
    data: bytes
    snapshot: HostArray | None = None  # A lossless picture keeps its whole buffer, for the values under the cursor.


class Encoder:
    """Any thread may use an encoder. Browsers that ask for the same picture get the same bytes."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._lock = threading.Lock()
        self._last: Encoded | None = None
        self._on_gpus: dict[int, GpuEncoder | None] = {}

    def _on_gpu(self, ordinal: int) -> GpuEncoder | None:
        if ordinal not in self._on_gpus:
            try:
                self._on_gpus[ordinal] = GpuEncoder(self._feed.encoder_ports[ordinal], _QUALITY)
            except (UnsupportedError, DriverError) as error:
                logger.info("%s, so the CPU encodes the live view", error)
                self._on_gpus[ordinal] = None
        return self._on_gpus[ordinal]

    def _encode_on_gpu(self, encoder: GpuEncoder) -> Encoded | None:
        def begin(picture: Picture, buffer: Buffer) -> Picture | None:
            if picture.ordinal != encoder.port.ordinal:  # The program has just moved to another device.
                return None
            encoder.begin(encoder.port.view(buffer).pointer, *picture.size)
            return picture

        picture = self._feed.read(encoder.port, begin)
        return picture and Encoded(picture, encoder.finish())

    def _encode_on_cpu(self, is_exact: bool) -> Encoded:
        picture, data = self._feed.download(with_values=is_exact)
        image, file = picture.image(data), io.BytesIO()
        if is_exact:
            save_image(image, file)
        else:
            save_image(image, file, "JPEG", quality=_QUALITY, subsampling="4:2:0")
        return Encoded(picture, file.getvalue(), data if is_exact else None)

    def encode(self, is_exact: bool) -> Encoded:
        """An exact picture is a PNG. Any other may be a JPEG."""
        with self._lock:
            latest, last = self._feed.catch_up(), self._last
            is_exact = is_exact or latest.pixel_count <= _MOST_LOSSLESS_PIXELS
            if not last or last.picture.number < latest.number or (is_exact and not last.snapshot):
                on_gpu = None if is_exact or latest.ordinal is None else self._on_gpu(latest.ordinal)
                last = self._last = (on_gpu and self._encode_on_gpu(on_gpu)) or self._encode_on_cpu(is_exact)
            return last

    def describe(self, shown: Encoded, x: int, y: int) -> str:
        """Without a snapshot, the picture is moving, and the values are those that were painted last."""
        if snapshot := shown.snapshot:
            return shown.picture.describe(x, y, lambda at, size: bytes(memoryview(snapshot._memory)[at : at + size]))
        host = self._feed.host

        def look_up(picture: Picture, buffer: Buffer) -> str:
            return picture.describe(
                x, y, lambda at, size: host.download(buffer.reinterpret(size, "uint8", offset=at)).tobytes()
            )

        return self._feed.read(host, look_up)

    def close(self) -> None:
        with self._lock:
            for each in filter(None, self._on_gpus.values()):
                each.close()
            self._on_gpus.clear()
