"""A reader gives a video's pictures by their numbers, and seeks only where that is quicker than reading on."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from .._base.errors import DamagedError
from .._services.video import Decoder
from .decoders import Decoded, decode_in_software, decode_on_nvdec
from .demuxer import Demuxer, Timeline


@dataclasses.dataclass
class Survey:
    """This is what reading the whole file has shown. It outlasts a reader."""

    is_scanned: bool = False
    timeline: Timeline | None = None
    count: int | None = None  # Without a timeline, the frames are counted by decoding them.


class Reader:
    """A frame's number is its place when the file is decoded from its start."""

    def __init__(self, demuxer: Demuxer, survey: Survey) -> None:
        self.demuxer = demuxer
        self.nvdec: Decoder | None = None
        self._pictures: Iterator[Decoded] | None = None
        self._next = 0
        self._first: Any = None  # The first picture is read when a file is opened, and is often wanted next.
        self._expected_times: list[int] | None = None  # After a seek, only timestamps tell which frame has come.
        self._survey = survey

    def use(self, nvdec: Decoder | None) -> None:
        if self.nvdec:
            self.nvdec.close()
        self.nvdec, self._pictures, self._first = nvdec, None, None

    def timeline(self) -> Timeline | None:
        if not self._survey.is_scanned and not self.demuxer.is_pipe:
            self._pictures = None
            self._survey.timeline, self._survey.is_scanned = self.demuxer.scan(), True
        return self._survey.timeline

    def count(self) -> int:
        if timeline := self.timeline():
            return len(timeline.frames)
        if self._survey.count is None:
            self._pictures = None
            self._survey.count = sum(1 for _ in self._decode(self.demuxer.from_start(), None))
        return self._survey.count

    def _decode(self, packets: Iterator[Any], nvdec: Decoder | None) -> Iterator[Decoded]:
        """The pictures that are shown before the first key frame are predicted from others that never came."""
        first = next(packets, None)
        if first is None:
            return
        packets, key_time = itertools.chain([first], packets), first.pts
        codec = self.demuxer.stream.codec_context
        pictures = decode_on_nvdec(nvdec, packets) if nvdec else decode_in_software(codec, packets)
        yield from itertools.dropwhile(
            lambda each: None not in (each.time, key_time) and each.time < key_time, pictures
        )

    def _start(self) -> None:
        self._pictures, self._next, self._expected_times = self._decode(self.demuxer.from_start(), self.nvdec), 0, None

    def _seek(self, number: int) -> None:
        timeline = self.timeline() if number else None
        key = timeline.key_for(min(number, len(timeline.frames) - 1)) if timeline and timeline.frames else 0
        first = timeline.first_frame_of(key) if timeline else 0
        if self._pictures and first <= self._next <= number:
            return
        if not timeline or not first:
            self._start()
            return
        self._pictures = None
        self._pictures = self._decode(self.demuxer.from_key(timeline, key), self.nvdec)
        self._next, self._expected_times = first, timeline.frames

    def _read_on(self, number: int) -> Decoded | None:
        """An error, or Ctrl-C, leaves the reader with no place."""
        pictures, self._pictures, times = self._pictures, None, self._expected_times
        for each in pictures or ():
            if each.is_damaged:
                raise DamagedError(f"frame {self._next} has errors")
            if times and times[self._next : self._next + 1] != [each.time]:
                break
            self._next += 1
            if self._next > number:
                self._pictures = pictures
                return each
        else:
            if not times or self._next == len(times):
                return None
        raise DamagedError(f"frame {self._next} is missing")

    def read(self, number: int) -> Any:
        """The result is None past the end."""
        if number == 0 and self._first:
            return self._first
        if not self._pictures or number != self._next:
            self._seek(number)
        try:
            found = self._read_on(number)
        except DamagedError:
            if not self._expected_times:
                raise
            self._start()  # Not every key frame is one that decoding can start at.
            found = self._read_on(number)
        if self._survey.timeline and self._survey.timeline.frames[number : number + 1] != (
            [found.time] if found else []
        ):
            self._survey.timeline = self._expected_times = None  # Not every packet of this file is a frame.
        self._first = found.picture if found and number == 0 else None
        return found and found.picture

    def close(self) -> None:
        self.use(None)
        self.demuxer.close()
