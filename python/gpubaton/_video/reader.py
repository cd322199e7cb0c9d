"""A reader gives a video's pictures by their numbers, and seeks only where that is quicker than reading on."""

import bisect
import contextlib
import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from .._base.errors import DamagedError
from .._services.video import Decoder
from .appearance import Appearance
from .decoders import Decoded, decode_in_software, decode_on_nvdec, frame_with_tags
from .demuxer import Demuxer, Timeline
from .units import idr_headers_of, is_unreferenced


@dataclasses.dataclass
class Survey:
    """This is what reading the file has shown. It outlasts a reader."""

    look: Appearance | None = None
    fits_planes: bool = False
    first_time: int | None = None  # With intra refresh, the first packets may give no frame.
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
        self._end: int | None = None  # Decoding from the start has shown that there are this many frames.
        self._first: Any = None  # The first picture is read when a file is opened, and is often wanted next.
        self._expected_times: list[int] | None = None  # After a seek, only timestamps tell which frame has come.
        self._wanted: Sequence[int] = ()
        self._jumped_for: Sequence[int] | None = None  # This batch began with the last jump.
        self._latest_time = -math.inf  # No packet that the decoder was given is shown later.
        self._left_out: set[int] = set()  # These are the times of packets that the decoder was not given.
        self._survey = survey

    def use(self, nvdec: Decoder | None) -> Decoder | None:
        """The result is the decoder that was in use."""
        earlier, self.nvdec, self._pictures, self._first = self.nvdec, nvdec, None, None
        return earlier

    def timeline(self) -> Timeline | None:
        if not self._survey.is_scanned and not self.demuxer.is_pipe:
            self._pictures = None
            timeline, first_time = self.demuxer.scan(), self._survey.first_time
            is_shifted = timeline and first_time is not None and timeline.frames[:1] != [first_time]
            self._survey.timeline, self._survey.is_scanned = None if is_shifted else timeline, True
        return self._survey.timeline

    def count(self) -> int:
        if timeline := self.timeline():
            return len(timeline.frames)
        if self._survey.count is None:
            self._pictures = None
            self.demuxer.prepare_for_software()
            try:
                self._survey.count = sum(1 for _ in self._decode(self.demuxer.from_start(), None))
            except DamagedError:
                self._survey.count = self._count_packets()
        return self._survey.count

    def _count_packets(self) -> int:
        """A damaged file still has a length. Whoever reads as far as the damage gets the error."""
        count = 0
        with contextlib.suppress(DamagedError):
            for packet in self.demuxer.from_start():
                count += not packet.is_discard
        return count

    def _decode(self, packets: Iterator[Any], nvdec: Decoder | None, may_use_threads: bool = True) -> Iterator[Decoded]:
        """The pictures that are shown before the first key frame are predicted from others that never came."""
        first = next(packets, None)
        if first is None:
            return
        packets, start = itertools.chain([first], packets), first.pts
        if start is not None and self._survey.first_time is not None:
            start = max(start, self._survey.first_time)
        codec = self.demuxer.stream.codec_context
        if nvdec:
            pictures = decode_on_nvdec(nvdec, packets, self.demuxer.length_size, self._reads_ahead)
        else:
            pictures = decode_in_software(codec, packets, may_use_threads)
        yield from itertools.dropwhile(lambda each: None not in (each.time, start) and each.time < start, pictures)

    def peek(self) -> Any:
        """Gives a frame with the first picture's size and tags, or None if the first packet alone does not."""
        self._pictures, demuxer = None, self.demuxer
        try:
            packets = list(itertools.islice(demuxer.from_start(), 1))
            codec, demuxer.has_spoilt_decoder = demuxer.stream.codec_context, not demuxer.is_pipe
            is_plain = packets and codec.name == "h264" and not (demuxer.is_pipe or packets[0].is_discard)
            if is_plain and (headers := idr_headers_of(packets[0], demuxer.length_size)):
                return frame_with_tags(codec, headers)
            # Threads take longer to start than one picture takes. But a pipe cannot be opened again to get them.
            pictures = list(self._decode(iter(packets), None, demuxer.is_pipe))
        except DamagedError:
            return None
        return pictures[0].picture if pictures and not pictures[0].is_damaged else None

    def _is_passed_over(self, time: int | None) -> bool:
        """A frame after the last wanted one is kept, since the next call may ask for it."""
        if not self._expected_times or time is None:
            return False
        number = bisect.bisect_left(self._expected_times, time)
        at = bisect.bisect_left(self._wanted, number)
        return at < len(self._wanted) and self._wanted[at] != number

    def _reads_ahead(self) -> bool:
        """After one jump another is likely, and would have to wait for frames that nobody wants."""
        times, wanted = self._expected_times, self._wanted
        if not times or not wanted or wanted is not self._jumped_for:
            return True
        return bisect.bisect_right(times, self._latest_time) <= wanted[-1]

    def _needed(self, packets: Iterator[Any]) -> Iterator[Any]:
        is_h264 = self.demuxer.stream.codec_context.name == "h264"
        self._latest_time = previous = -math.inf
        for packet in packets:
            # A muxer that lacks true times counts up in the order of decoding, and they then name other frames.
            time = math.inf if packet.pts is None else packet.pts
            is_reordered = time < self._latest_time and time != previous + 1
            self._latest_time, previous = max(self._latest_time, time), time
            is_unwanted = is_h264 and is_reordered and self._is_passed_over(packet.pts)
            if is_unwanted and is_unreferenced(packet, self.demuxer.length_size):
                self._left_out.add(packet.pts)
            else:
                yield packet

    def _start(self, packets: Iterator[Any], number: int) -> None:
        self._left_out.clear()
        self._pictures, self._next = self._decode(self._needed(packets), self.nvdec), number

    def _can_read_on_to(self, number: int) -> bool:
        times = self._expected_times or []
        return bool(self._pictures) and self._next <= number and self._left_out.isdisjoint(times[number : number + 1])

    def _seek(self, number: int) -> None:
        if not self.nvdec:
            self.demuxer.prepare_for_software()
        timeline = self.timeline() if number else None
        key = timeline.key_for(min(number, len(timeline.frames) - 1)) if timeline and timeline.frames else 0
        first = timeline.first_frame_of(key) if timeline else 0
        if first > self._next or not self._can_read_on_to(number):
            self._pictures, self._jumped_for = None, self._wanted
            if timeline and (first or not self.demuxer.has_start):
                self._start(self.demuxer.from_key(timeline, key), first)
            else:
                self._start(self.demuxer.from_start(), first)
        self._expected_times = timeline and timeline.frames

    def _read_on(self, number: int) -> Decoded | None:
        """An error, or Ctrl-C, leaves the reader with no place."""
        pictures, self._pictures, times = self._pictures, None, self._expected_times
        for each in pictures or ():
            while times and self._next < len(times) and times[self._next] in self._left_out:
                self._left_out.remove(times[self._next])
                self._next += 1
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
                self._end = None if times else self._next
                return None
        raise DamagedError(f"frame {self._next} is missing")

    def read(self, number: int, wanted: Sequence[int] = ()) -> Any:
        """The result is None past the end. `wanted` has the numbers of the caller's whole batch, in rising order."""
        if number == 0 and self._first:
            return self._first
        if self._end is not None and number >= self._end:
            return None
        self._wanted = wanted
        if number != self._next or not self._can_read_on_to(number):
            self._seek(number)
        try:
            found = self._read_on(number)
        except DamagedError:
            if not self._expected_times:
                raise
            self._expected_times = None
            self._start(self.demuxer.from_start(), 0)  # Not every key frame is one that decoding can start at.
            found = self._read_on(number)
        if self._survey.timeline and self._survey.timeline.frames[number : number + 1] != (
            [found.time] if found else []
        ):
            self._survey.timeline = self._expected_times = None  # Not every packet of this file is a frame.
        self._first = found.picture if found and number == 0 else None
        if found and number == 0 and not self.nvdec:
            self._survey.first_time = found.time
        return found and found.picture
