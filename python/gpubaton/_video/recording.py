"""A recording encodes pictures into a video file, which plays even if it is never finished."""

import contextlib
import importlib
import math
import os
import threading
from fractions import Fraction
from typing import Any

from .._base.errors import BadArgumentError, UnsupportedError
from .._base.lifetime import Closable
from . import pyav

# No encoder holds frames back, since a recording may be killed.
_H264 = {
    "h264_nvenc": {"rc": "vbr", "cq": "19", "b": "0", "bf": "0", "delay": "0"},
    "libx264": {"preset": "veryfast", "tune": "zerolatency", "crf": "18"},
}
_VP9 = {"libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0", "crf": "24", "b": "0"}}
_ENCODERS = {".mp4": _H264, ".mov": _H264, ".mkv": _H264, ".ts": _H264, ".webm": _VP9}
_TAGS = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "iec61966-2-1", "color_range": "tv"}
# Each container takes the options that it knows, and so writes out what it has twice a second.
_MUXING = {
    "movflags": "empty_moov+default_base_moof",
    "frag_duration": "500000",
    "cluster_time_limit": "500",
    "flush_packets": "1",
}


def _with_even_sides(image: Any) -> Any:
    """The last row and column are repeated, since black would bleed into their colour."""
    numpy = importlib.import_module("numpy")
    return numpy.pad(image, [(0, image.height % 2), (0, image.width % 2), (0, 0)], "edge")


class Recording(Closable):
    """A recording writes each of a window's pictures as one frame of a video file. `Window.record` starts one."""

    def __init__(self, path: str | os.PathLike[str], rate: float) -> None:
        suffix = os.path.splitext(path)[1].lower()
        if suffix not in _ENCODERS:
            raise BadArgumentError(f"cannot record to {path}: the name must end in one of {', '.join(_ENCODERS)}")
        if not (math.isfinite(rate) and 0.01 <= rate <= 1000):
            raise BadArgumentError(f"rate is {rate}, and must be from 0.01 to 1,000 frames a second")
        self._av = pyav.load()
        self._path = os.path.abspath(path)
        if not os.access(self._path if os.path.exists(path) else os.path.dirname(self._path), os.W_OK):
            raise BadArgumentError(f"cannot record to {path}: its folder is missing, or it may not be written")
        self._encoders = _ENCODERS[suffix]
        self._rate = Fraction(rate).limit_denominator(1001)
        self._file: Any = None  # The file is opened at the first picture.
        self._count = 0
        self._is_closed = False
        self._process = os.getpid()
        self._turn = threading.Lock()

    def _takes(self, name: str, options: dict[str, str], size: tuple[int, int]) -> bool:
        """Only trying tells whether the card has NVENC, and whether that takes the size."""
        with contextlib.suppress(self._av.FFmpegError, ValueError):
            trial = self._av.CodecContext.create(name, "w")
            trial.width, trial.height = size
            trial.pix_fmt, trial.time_base, trial.options = "yuv420p", 1 / self._rate, options
            trial.open()
            return True
        return False

    def _begin(self, size: tuple[int, int]) -> None:
        self._size, even = size, (size[0] + size[0] % 2, size[1] + size[1] % 2)
        name = next((each for each in self._encoders if self._takes(each, self._encoders[each], even)), None)
        if name is None:
            raise UnsupportedError(f"this FFmpeg has no encoder for {self._path} that takes {size[0]}x{size[1]}")
        self._file = self._av.open(f"file:{self._path}", "w", container_options=_MUXING)
        self._stream = self._file.add_stream(name, self._rate, self._encoders[name] | _TAGS | {"g": "60"})
        self._stream.width, self._stream.height, self._stream.pix_fmt = *even, "yuv420p"
        self._converter = self._av.video.reformatter.VideoReformatter()

    def _add(self, image: Any) -> None:
        """The image is Pillow's."""
        with self._turn:
            if self._is_closed:
                return
            if not self._count:
                self._begin(image.size)
            image = image.convert("RGB")
            if image.size != self._size:
                image = importlib.import_module("PIL.ImageOps").pad(image, self._size)
            frame = self._converter.reformat(
                self._av.VideoFrame.from_ndarray(_with_even_sides(image)),
                format="yuv420p",
                dst_colorspace="itu709",
                dst_color_range="MPEG",
            )
            frame.pts, self._count = self._count, self._count + 1
            self._file.mux(self._stream.encode(frame))

    def close(self) -> None:
        """Finishes the file. Leaving a ``with`` block on the recording does the same, and so does closing the window.

        Threads and blocking:
            Any thread may call this. The call waits until the file is written.
        """
        with self._turn:
            was_closed, self._is_closed = self._is_closed, True
            if self._file and not was_closed and self._process == os.getpid():
                with self._file:
                    self._file.mux(self._stream.encode())
