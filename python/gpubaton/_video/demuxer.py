"""A demuxer gives the packets of a file's video, from its start or from a key frame."""

import bisect
import contextlib
import itertools
import math
import os
import stat
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._base.errors import BadArgumentError, DamagedError, UnsupportedError
from . import pyav
from .units import idr_headers_of, length_size_of

_MOST_KEPT_PACKETS = 64
_SLACK = 0.25  # A Matroska file may end this many seconds, and two frames, before its stated length.


class Timeline(NamedTuple):
    """Both lists are timestamps, in display order. An edit list may leave a key frame out of `frames`."""

    frames: list[int]
    keys: list[int]
    may_be_in_decoding_order: bool

    def key_for(self, number: int) -> int:
        """Times in the order of decoding can misplace a key frame, which shows only when it is not decoded first."""
        find = bisect.bisect_left if self.may_be_in_decoding_order else bisect.bisect_right
        return max(0, find(self.keys, self.frames[number]) - 1)

    def first_frame_of(self, key: int) -> int:
        return bisect.bisect_left(self.frames, self.keys[key])


def version_of(file: Any) -> tuple[int, int] | None:
    """This changes when a named file is written or replaced. A file object, a pipe and a deleted file have none."""
    try:
        status = None if hasattr(file, "read") else os.stat(file)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if status and stat.S_ISREG(status.st_mode) else None


class Demuxer:
    """Only the iterator that was made last may be used.

    FFmpeg probes H.264 by decoding up to 20 frames. NVDEC needs nothing from that if the file is an MP4 with an index.
    """

    def __init__(self, file: Any, is_for_nvdec: bool) -> None:
        self._av = pyav.load()
        self._file = file
        self.container: Any = None
        if hasattr(file, "read"):
            self.name = str(getattr(file, "name", "the file"))
            self.is_pipe = not (hasattr(file, "seekable") and file.seekable())
        else:
            self.name = os.fsdecode(file)
            self._file = None
            self._path = os.path.abspath(self.name)
            self.is_pipe = stat.S_ISFIFO(os.stat(self.name).st_mode)
        self._skips_probe = is_for_nvdec and not self.is_pipe
        self._open()

    def _open_container(self, **options: str) -> None:
        self.close()
        if self._file is not None and not self.is_pipe:
            self._file.seek(0)
        # The name is only ever a file's, and so is anything that the file refers to.
        options |= {"protocol_whitelist": "file", "pattern_type": "none"}
        source = f"file:{self._path}" if self._file is None else self._file
        self.container = self._av.open(source, "r", container_options=options, metadata_errors="ignore")

    def _opens_without_probe(self) -> bool:
        try:
            self._open_container(format_whitelist="mov", codec_whitelist="none")
        except self._av.FFmpegError:
            return False
        streams = self.container.streams.video
        codec = streams[0].codec_context if len(streams) == 1 and streams[0].frames else None
        return bool(codec and codec.name == "h264" and length_size_of(codec.name, codec.extradata))

    def _open(self) -> None:
        self._skips_probe = self._skips_probe and self._opens_without_probe()
        self.has_spoilt_decoder = False  # A peek sets the stream's software decoder up for one picture.
        try:
            if not self._skips_probe:
                self._open_container()
        except (self._av.InvalidDataError, self._av.EOFError) as error:
            raise BadArgumentError(f"cannot open {self.name} as a video or a picture: {error.strerror}") from None
        format, streams = self.container.format.name, self.container.streams
        self.is_picture = format == "image2" or format.endswith("_pipe")
        # An icon has the same picture at several sizes.
        self.stream: Any = max(streams.video, key=lambda each: each.width) if format == "ico" else streams.best("video")
        if self.stream is None:
            raise BadArgumentError(f"{self.name} has no video")
        if self.stream.codec_context is None:
            raise UnsupportedError(f"FFmpeg has no decoder for the video of {self.name}")
        self.length_size = length_size_of(
            self.stream.codec_context.codec.canonical_name, self.stream.codec_context.extradata
        )
        # The first packets are kept, so that a second decoder can start without a seek.
        self._kept: list[Any] | None = []
        self._rest = self._read_from_first_key()

    def _read(self) -> Iterator[Any]:
        is_matroska = "matroska" in self.container.format.name
        # Where transport streams are joined, a whole packet is called corrupt. Some decoders can tell for themselves.
        is_broadcast = self.container.format.name == "mpegts"
        marks_own_damage = is_broadcast and self.stream.codec_context.name in ("h264", "mpeg2video")
        end = 0.0
        try:
            for packet in self.container.demux(() if is_matroska else self.stream):
                if is_matroska and packet.pts is not None:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.size and packet.stream_index == self.stream.index:
                    packet.is_corrupt = packet.is_corrupt and not marks_own_damage
                    yield packet
        except self._av.InvalidDataError as error:
            raise DamagedError(f"the file is damaged or cut off: {error.strerror}") from None
        slack = _SLACK + 2 / (self.stream.average_rate or 1)
        if is_matroska and end + slack < (self.container.duration or 0) / self._av.time_base:
            raise DamagedError(f"the file is cut off after {end:.1f} seconds")

    def _read_from_first_key(self) -> Iterator[Any]:
        """A recording of a broadcast starts between key frames. An animated PNG does not mark its first one."""
        marks_keys = self.container.format.name != "apng"
        return itertools.dropwhile(lambda packet: marks_keys and not packet.is_keyframe, self._read())

    def _replay(self, kept: list[Any]) -> Iterator[Any]:
        yield from list(kept)
        self._kept = None  # An error in the next packet must come again.
        for packet in self._rest:
            if len(kept) < _MOST_KEPT_PACKETS:
                kept.append(packet)
                self._kept = kept
            yield packet
            self._kept = None

    @property
    def has_start(self) -> bool:
        """`from_start` would not have to open the file again."""
        return self._kept is not None

    def prepare_for_software(self) -> None:
        """Opens the file again if its stream's decoder is not fit for every frame. That ends the last iterator."""
        if self._skips_probe or self.has_spoilt_decoder:
            self._skips_probe = False
            self._open()

    def from_start(self) -> Iterator[Any]:
        if self._kept is None:
            if self.is_pipe:
                raise UnsupportedError(f"{self.name} is a pipe, which can be read only once and in order")
            self._open()
        return self._replay(self._kept or [])

    def from_key(self, timeline: Timeline, key: int) -> Iterator[Any]:
        """Some formats seek by the time of decoding, or only roughly, so an earlier key frame is tried too."""
        self._kept, wanted = None, timeline.keys[key]
        for aim in reversed(timeline.keys[max(0, key - 2) : key + 1]):
            with contextlib.suppress(self._av.FFmpegError):
                self.container.seek(aim, stream=self.stream)
                if packets := _starting_at(wanted, self._read()):
                    return packets
        return _starting_at(wanted, self.from_start()) or iter(())

    def scan(self) -> Timeline | None:
        """This reads every packet, and decodes none. The result is None if the timestamps do not name the frames."""
        frames: list[int] = []
        keys, latest, before_key, may_reorder = [], -math.inf, -math.inf, False
        with contextlib.suppress(DamagedError):  # Whoever reads as far as the damage gets the error.
            for packet in self.from_start():
                before_key = latest if packet.is_keyframe else before_key
                if packet.pts is None or packet.pts <= before_key:
                    return None  # Where clips are joined, the times of one may overlap the next one's.
                if packet.is_keyframe:
                    keys.append(packet.pts)
                    # With no probe, it is unknown whether there are B-frames. None can misplace an IDR picture.
                    may_reorder |= self._skips_probe and not idr_headers_of(packet, self.length_size)
                if not packet.is_discard:
                    frames.append(packet.pts)
                    latest = max(latest, packet.pts)
        format, reorders = self.container.format.name, may_reorder or self.stream.codec_context.has_b_frames
        if format in ("gif", "apng") or (format == "avi" and reorders):
            return None  # An animation's packet may be no frame. AVI does not tell its packets' order on the screen.
        if not keys or keys != sorted(keys) or len(set(frames)) < len(frames):
            return None
        shown = sorted(frames)
        return Timeline([each for each in shown if each >= keys[0]], keys, reorders and shown == frames)

    def close(self) -> None:
        if self.container is not None:
            self.container.close()
        self.container = self.stream = self._kept = None
        self._rest = iter(())


def _starting_at(key_time: int, packets: Iterator[Any]) -> Iterator[Any] | None:
    first = next((each for each in packets if each.is_keyframe and (each.pts or 0) >= key_time), None)
    return itertools.chain([first], packets) if first is not None and first.pts == key_time else None
