"""Each decoder here turns packets into pictures in display order."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._base.errors import DamagedError, NeedsInputError, UnsupportedError
from .._core.port import Port
from .._services.video import Colour, Decoder, VideoFrame
from . import pyav
from .units import has_broken_lengths

NVDEC_CODECS = ("h264", "hevc", "vp9", "av1")
_MOST_B_FRAMES = 16
_AHEAD = 2  # NVDEC stays busy with this many frames after the one that is read.
_NO_TIME, _LEFT_OUT = -(1 << 63), 1 - (1 << 63)


class Decoded(NamedTuple):
    picture: Any  # This is a frame of PyAV's, or a `VideoFrame`.
    time: int | None
    is_damaged: bool


class DecoderKind(NamedTuple):
    codec: str
    extradata: bytes | None
    output: str
    assumed: Colour


class SpareDecoders:
    """Making an NVDEC decoder waits until the GPU is idle, so a closed video leaves its decoder to one like it."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._spares: dict[DecoderKind, Decoder] = {}  # Any thread may close a video, so each change is one step.
        self._lent: set[Decoder] = set()  # Python would otherwise close a decoder along with a video in a cycle.

    def take(self, port: Port[Any], kind: DecoderKind) -> Decoder:
        decoder = self._spares.pop(kind, None) or Decoder(port, **kind._asdict(), low_latency=True, ports=[port])
        self._lent.add(decoder)
        return decoder

    def close(self, decoder: Decoder) -> None:
        self._lent.discard(decoder)
        decoder.close()

    def keep(self, kind: DecoderKind, decoder: Decoder) -> None:
        self._spares[kind] = decoder
        self._lent.discard(decoder)
        for oldest in list(self._spares)[::-1][self._limit :]:
            if spare := self._spares.pop(oldest, None):
                spare.close()


def _whole(packet: Any, length_size: int = 0) -> Any:
    if packet.is_corrupt or has_broken_lengths(packet, length_size):
        raise DamagedError("a packet is cut off or corrupt")
    return packet


def _with_damage_passed_back(frames: Iterator[Any], b_frame: int) -> Iterator[Decoded]:
    """B-frames are shown before the frame that they are predicted from, so they wait for it."""
    group: list[Any] = []
    for frame in itertools.chain(frames, [None]):
        group += [frame] if frame else []
        if not frame or frame.pict_type != b_frame or len(group) > _MOST_B_FRAMES:
            is_damaged = any(each.is_corrupt for each in group)
            yield from (Decoded(each, each.pts, is_damaged) for each in group)
            group = []


def _frames_of(codec: Any, packets: Iterator[Any]) -> Iterator[Any]:
    """At a bad packet, the decoder still has frames. Those that are due by the last good packet leave no gap."""
    due = None
    try:
        for packet in packets:
            yield from codec.decode(_whole(packet))
            due = packet.dts
    except DamagedError:
        yield from (each for each in codec.decode(None) if None not in (due, each.pts) and each.pts <= due)
        raise
    yield from codec.decode(None)


def decode_in_software(codec: Any, packets: Iterator[Any], may_use_threads: bool) -> Iterator[Decoded]:
    av = pyav.load()
    if not codec.is_open:
        # After a seek, the frame threads of some decoders, such as Theora's, give wrong pictures.
        codec.thread_type = "AUTO" if codec.codec.intra_only or codec.codec.canonical_name in NVDEC_CODECS else "SLICE"
        codec.thread_count = 0 if may_use_threads else 1
        # Most decoders hide damage without a word. H.264 marks it, and TIFF would take any unknown tag for it.
        codec.options = {"flags": "+unaligned"} | ({} if codec.name in ("h264", "tiff") else {"err_detect": "explode"})
    codec.flush_buffers()
    try:
        yield from _with_damage_passed_back(_frames_of(codec, packets), av.video.frame.PictureType.B)
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
        raise DamagedError(f"the file is damaged, or FFmpeg does not read its kind: {error.strerror}") from None


def frame_with_tags(codec: Any, headers: bytes) -> Any:
    """The frame has the size and the tags of a picture whose packet is cut off, and no valid pixels. It may be None."""
    av = pyav.load()
    codec.thread_count, codec.options = 1, {"flags": "+unaligned", "ec": "0"}
    try:
        return next(iter(codec.decode(av.Packet(headers)) + codec.decode(None)), None)
    except av.FFmpegError:
        return None


def _last_frames_of(decoder: Decoder) -> Iterator[VideoFrame]:
    decoder.flush()
    return decoder.frames()


def _nvdec_frames_of(
    decoder: Decoder, packets: Iterator[Any], length_size: int, reads_ahead: Callable[[], bool]
) -> Iterator[VideoFrame]:
    """A packet has at most one frame, so the decoder is not asked for a second. NVDEC passes over a broken packet."""
    decoder.reset()
    due, unanswered, is_flowing = None, 0, False
    try:
        for packet in packets:
            time = _LEFT_OUT if packet.is_discard else _NO_TIME if packet.pts is None else packet.pts
            decoder.send(_whole(packet, length_size), time)
            due, unanswered = packet.dts, unanswered + 1
            try:
                while unanswered > (_AHEAD if is_flowing and reads_ahead() else 0):
                    yield decoder.receive()
                    unanswered, is_flowing = unanswered - 1, True
            except NeedsInputError:
                unanswered, is_flowing = 0, False
    except DamagedError:
        yield from itertools.takewhile(
            lambda each: due is not None and _NO_TIME < each.timestamp <= due, _last_frames_of(decoder)
        )
        raise
    yield from _last_frames_of(decoder)


def decode_on_nvdec(
    decoder: Decoder, packets: Iterator[Any], length_size: int, reads_ahead: Callable[[], bool]
) -> Iterator[Decoded]:
    """While `reads_ahead` gives false, the decoder gets only the packets that the next frame needs."""
    for frame in _nvdec_frames_of(decoder, packets, length_size, reads_ahead):
        if len(frame.textures) > 1:
            raise UnsupportedError("its subsampling changes part of the way")
        if frame.timestamp != _LEFT_OUT:
            yield Decoded(frame, None if frame.timestamp == _NO_TIME else frame.timestamp, frame.damaged)
