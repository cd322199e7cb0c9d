"""Compressed packets in, shared textures out."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import _native
from .._base.errors import BadArgumentError, BusyError, ClosedError, NeedsInputError, TimedOutError
from .._base.lifetime import Service
from .._base.names import CHROMAS, CODECS, MATRICES, OUTPUTS, C, flags, look_up, milliseconds, word_for
from .._base.turn import give_back, take
from .._base.waiting import retry
from .._core.descs import SharingOptions, sharing_record
from .._core.port import Port
from .._core.resources import Buffer, Texture, id_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

_POLL = 0.0005  # seconds


@dataclass(frozen=True)
class Colour:
    """`primaries` and `transfer` are the numbers of ITU-T H.273, or 0."""

    matrix: str = "untagged"
    full_range: bool = False
    primaries: int = 0
    transfer: int = 0

    def _record(self) -> dict[str, Any]:
        return vars(self) | {"matrix": look_up(MATRICES, self.matrix, "matrix")}


def _colour_from(record: dict[str, Any]) -> Colour:
    return Colour(
        word_for(MATRICES, record["matrix"]), bool(record["full_range"]), record["primaries"], record["transfer"]
    )


def _handles_in(frame: dict[str, Any]) -> list[int]:
    return [each["resource"] for each in frame["textures"][: frame["texture_count"]]]


@dataclass(frozen=True)
class VideoFrame:
    """It counts against the decoder's limit until its textures and their arrays are gone."""

    textures: tuple[Texture, ...]
    number: int
    timestamp: int
    width: int
    height: int
    chroma: str
    bit_depth: int
    tags: Colour  # the stream's own
    colour: Colour  # with what is assumed in place of missing tags
    damaged: bool

    @property
    def texture(self) -> Texture:
        return self.textures[0]


class Decoder(Service):
    """NVDEC on a CUDA port. With no codec, it only takes pictures, on any port that converts."""

    _destroy = _native.decoder_destroy

    def __init__(
        self,
        port: Port[Any],
        codec: str | None,
        *,
        output: str = "rgba8",
        linear: bool = False,
        assumed: Colour | None = None,
        frame_limit: int = 8,
        timeout: float | None = 0,
        low_latency: bool = False,
        byte_stream: bool = False,
        **options: "Unpack[SharingOptions]",
    ) -> None:
        record = sharing_record(options)
        record |= {
            "flags": flags(DECODER_LOW_LATENCY=low_latency, DECODER_BYTE_STREAM=byte_stream),
            "texture_flags": record["flags"] | flags(RESOURCE_LINEAR=linear),
            "codec": None if codec is None else look_up(CODECS, codec, "codec"),
            "output": look_up(OUTPUTS, output, "output"),
            "assumed": assumed and assumed._record(),
            "frame_limit": frame_limit,
        }
        self._timeout = None if timeout is None else milliseconds(timeout) / 1000
        super().__init__(port.hub, _native.decoder_create(port._handle, record))
        self.port = port
        self._stream = object()  # A reset replaces it.
        self._is_under_way = False

    def send(self, packet: Any, timestamp: int = 0) -> None:
        """Takes one packet, as bytes or anything that has a buffer of them."""
        data = packet if isinstance(packet, bytes) else bytes(memoryview(packet))
        _native.decoder_send(self._handle, data, timestamp)

    def flush(self) -> None:
        """Ends the stream, so that its last frames can be received."""
        self._is_under_way = True
        _native.decoder_flush(self._handle)

    def reset(self) -> None:
        """Forgets the stream, for a seek."""
        _native.decoder_reset(self._handle)
        self._stream, self._is_under_way = object(), False

    def _call_with_room(self, taken: list[Any], call: Any, *arguments: object) -> Any:
        def attempt(_: bool) -> Any:
            return self.port._call_in_order(take, taken, call, self._handle, *arguments)

        try:
            return retry(attempt, BusyError, lambda left: time.sleep(min(left, _POLL)), self._timeout)
        except BusyError as error:
            if self._timeout:
                raise TimedOutError(str(error)) from None
            raise

    def _frame_by(self, call: Any, *arguments: object, into: Sequence[Texture]) -> VideoFrame:
        targets = [id_of(each, Texture) for each in into]
        taken: list[dict[str, Any]] = []
        try:
            return self._frame_of(self._call_with_room(taken, call, *arguments, targets), into)
        except BaseException:
            for made in [] if into else taken:
                give_back(self._hub._handle, _handles_in(made))
            raise

    def _frame_of(self, made: dict[str, Any], into: Sequence[Texture]) -> VideoFrame:
        shown = made["format"]
        return VideoFrame(
            tuple(into) or tuple(Texture(self.hub, handle) for handle in _handles_in(made)),
            made["number"],
            made["timestamp"],
            shown["width"],
            shown["height"],
            word_for(CHROMAS, shown["chroma"]),
            shown["bit_depth"],
            _colour_from(shown["colour"]),
            _colour_from(made["colour"]),
            bool(made["flags"] & C["VIDEO_FRAME_DAMAGED"]),
        )

    def receive(self, *into: Texture) -> VideoFrame:
        """The next frame in display order, in the pool's textures or in yours."""
        self._is_under_way = True
        return self._frame_by(_native.decoder_receive, into=into)

    def frames(self) -> Iterator[VideoFrame]:
        """The frames that the packets so far give."""
        try:
            while True:
                yield self.receive()
        except (NeedsInputError, ClosedError):
            return

    def _frames_of(self, stream: object) -> Iterator[VideoFrame]:
        for frame in self.frames():
            yield frame
            del frame
            if self._stream is not stream:
                raise ClosedError("the decoder has begun another stream")

    def decode(self, packets: Iterable[Any]) -> Iterator[VideoFrame]:
        """Decodes a whole stream, and forgets any earlier one. Each packet may be a pair, with its timestamp."""
        if self._is_under_way:  # Otherwise the stream's headers may have been sent ahead.
            self.reset()
        stream, self._is_under_way = self._stream, True
        for packet in packets:
            self.send(*(packet if isinstance(packet, tuple) else (packet,)))
            yield from self._frames_of(stream)
        self.flush()
        yield from self._frames_of(stream)

    def copy_picture(
        self,
        buffer: Buffer,
        width: int,
        height: int,
        offsets: Sequence[int],
        *,
        row_pitches: Sequence[int] = (),
        chroma: str = "420",
        bit_depth: int = 8,
        low_bits: bool = False,
        colour: Colour | None = None,
        timestamp: int = 0,
        into: Sequence[Texture] = (),
    ) -> VideoFrame:
        """Makes a frame of a picture that someone else decoded. `offsets` are those of its two or three planes."""
        handle = id_of(buffer, Buffer)
        picture = {
            "flags": flags(PICTURE_THREE_PLANES=len(offsets) == 3, PICTURE_LOW_BITS=low_bits),
            "timestamp": timestamp,
            "format": {
                "width": width,
                "height": height,
                "chroma": look_up(CHROMAS, chroma, "chroma"),
                "bit_depth": bit_depth,
                "colour": colour and colour._record(),
            },
            "buffer": handle,
            "planes": [buffer.offset + offset for offset in offsets],
            "row_pitches": row_pitches,
        }
        if len(offsets) not in ((3,) if chroma == "444" else (2, 3)):
            raise BadArgumentError(f"a {chroma} picture cannot have {len(offsets)} planes")
        self._hub._shared.prepare(self.port, [{"resource": handle, "access": C["READ"]}])
        return self._frame_by(_native.decoder_copy_picture, picture, into=into)
