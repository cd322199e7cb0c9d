"""Compressed packets in, shared textures out."""

import functools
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
    """This class holds a picture's colour tags.

    Args:
        matrix: The matrix is "untagged", "bt709", "bt601", "bt601-625", "bt2020", "fcc", "smpte240" or "gbr".
        full_range: This is false if 8-bit luma runs from 16 to 235.
        primaries: This is the number of ITU-T H.273, or 0. The library never applies it.
        transfer: This is the number of ITU-T H.273, or 0. The library never applies it.
    """

    matrix: str = "untagged"
    full_range: bool = False
    primaries: int = 0
    transfer: int = 0

    def _record(self) -> dict[str, Any]:
        return vars(self) | {"matrix": look_up(MATRICES, self.matrix, "matrix")}


@functools.lru_cache(64)
def _colour_from(matrix: int, full_range: int, primaries: int, transfer: int) -> Colour:
    return Colour(word_for(MATRICES, matrix), bool(full_range), primaries, transfer)


def _handles_in(frame: dict[str, Any]) -> list[int]:
    return [each["resource"] for each in frame["textures"][: frame["texture_count"]]]


@dataclass(frozen=True)
class VideoFrame:
    """This is a decoded frame. It counts against its decoder's limit until its textures and their arrays are gone.

    Attributes:
        textures: These textures hold the frame. There is one, unless the output is "separate-planes", or is "planes"
            and the frame is not 4:2:0.
        number: This many frames of the stream came before this one.
        timestamp: The frame's packet had this timestamp.
        width: The picture has this width, after cropping.
        height: The picture has this height, after cropping.
        chroma: The subsampling is "420", "422" or "444".
        bit_depth: A sample of the stream has this many bits.
        tags: These are the stream's own colour tags.
        colour: These are the tags that were used, with the assumed matrix and range if the stream names no matrix.
        damaged: If this is true, the picture may be wrong, since it or a picture before it was damaged or missing.
    """

    textures: tuple[Texture, ...]
    number: int
    timestamp: int
    width: int
    height: int
    chroma: str
    bit_depth: int
    tags: Colour
    colour: Colour
    damaged: bool

    @property
    def texture(self) -> Texture:
        """This is the frame's first texture, which for RGB is its only one."""
        return self.textures[0]


class Decoder(Service):
    """A decoder turns compressed video packets into shared textures, with NVDEC.

    Args:
        port: The decoder works on this CUDA port. With no codec, any device port will do.
        codec: The packets are "h264", "hevc", "vp9" or "av1". With None, the decoder serves only `copy_picture`.
        extradata: This is the stream's header as its container has it. H.264 and HEVC from MP4 and Matroska need it.
        output: A frame is "rgba8", "rgba16f", "planes" or "separate-planes".
        linear: If true, the frames are linear textures, which can be arrays.
        assumed: RGB is made with this matrix and range if the stream names no matrix.
        frame_limit: You may keep this many frames at once.
        timeout: At that limit, a call waits this many seconds for a frame to be dropped. None means for ever.
        low_latency: If true, the decoder gives each frame as soon as the stream allows.
        byte_stream: If true, H.264 and HEVC packets may be cut anywhere, and timestamps are 0.
        options: `usage`, `ports`, `later`, `allow_copy` and `label` are as in `TextureDesc`.

    Attributes:
        port: The decoder works on this port.

    Raises:
        UnsupportedError: The card or the machine lacks what the message names.

    Threads and blocking:
        Only one thread at a time may use the decoder. The call does not wait for the GPU.
    """

    _destroy = _native.decoder_destroy

    def __init__(
        self,
        port: Port[Any],
        codec: str | None,
        *,
        extradata: bytes | None = None,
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
            "extradata": extradata and bytes(extradata),
        }
        self._timeout = None if timeout is None else milliseconds(timeout) / 1000
        super().__init__(port.hub, _native.decoder_create(port._handle, record))
        self.port = port
        self._stream = object()  # A reset replaces it.
        self._is_under_way = False

    def send(self, packet: Any, timestamp: int = 0) -> None:
        """Gives the decoder one packet, as a demuxer gives it.

        Args:
            packet: This is bytes, or any object that has the buffer protocol.
            timestamp: This integer comes back with the packet's picture.

        Raises:
            ClosedError: The decoder was flushed, and has not been reset.
            BadArgumentError: The packet has lengths in place of start codes, and the decoder has no `extradata`.

        Threads and blocking:
            Only one thread at a time may use the decoder. The call does not wait for the GPU.
        """
        data = packet if isinstance(packet, bytes) else bytes(memoryview(packet))
        _native.decoder_send(self._handle, data, timestamp)

    def flush(self) -> None:
        """Ends the stream, so that you can receive its last frames.

        Threads and blocking:
            Only one thread at a time may use the decoder. The call does not wait for the GPU.
        """
        self._is_under_way = True
        _native.decoder_flush(self._handle)

    def reset(self) -> None:
        """Makes the decoder forget its stream. To seek, call this, and then send a key frame with its headers.

        Threads and blocking:
            Only one thread at a time may use the decoder. The call does not wait for the GPU.
        """
        _native.decoder_reset(self._handle)
        self._stream, self._is_under_way = object(), False

    def _call_with_room(self, taken: list[Any], call: Any, *arguments: object) -> Any:
        def attempt(_: bool) -> Any:
            if not any(arguments):  # The call touches nothing of the caller's, so no framework's stream matters.
                return take(taken, call, self._handle, *arguments)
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
            _colour_from(**shown["colour"]),
            _colour_from(**made["colour"]),
            bool(made["flags"] & C["VIDEO_FRAME_DAMAGED"]),
        )

    def receive(self, *into: Texture) -> VideoFrame:
        """Gives the next frame in display order. If the call fails, the same frame stays the next one.

        Args:
            into: The frame goes into these textures of yours. By default it goes into the decoder's own.

        Returns:
            Any port can hold the frame's textures.

        Raises:
            NeedsInputError: The decoder needs another packet, or `flush`.
            ClosedError: The flushed stream has ended.
            DamagedError: The stream has ended, and could not all be decoded.
            BusyError: You have `frame_limit` frames. With a timeout, this is `TimedOutError`.
            UnsupportedError: The card cannot decode the next picture.
            IncompatibleFormatError: The library cannot make RGB with the picture's matrix, or a texture of `into` has
                the wrong format, shape or usage.

        Threads and blocking:
            Only one thread at a time may use the decoder. The call waits until NVDEC has decoded each frame.
        """
        self._is_under_way = True
        return self._frame_by(_native.decoder_receive, into=into)

    def frames(self) -> Iterator[VideoFrame]:
        """Gives every frame that the packets so far allow.

        Returns:
            The iterator stops when the decoder needs another packet, or when the stream has ended.

        Raises:
            DamagedError: The stream has ended, and could not all be decoded.
            BusyError: You have `frame_limit` frames. With a timeout, this is `TimedOutError`.
            UnsupportedError: The card cannot decode the next picture.

        Threads and blocking:
            Only one thread at a time may use the decoder. The call waits until NVDEC has decoded each frame.
        """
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
        """Decodes a whole stream, and forgets any earlier one.

        Args:
            packets: Each item is a packet as for `send`, or a tuple of a packet and its timestamp.

        Returns:
            The iterator gives the frames in display order.

        Raises:
            DamagedError: The stream has ended, and could not all be decoded.
            BusyError: You have `frame_limit` frames. With a timeout, this is `TimedOutError`.
            UnsupportedError: The card cannot decode the next picture.

        Threads and blocking:
            Only one thread at a time may use the decoder. The call waits until NVDEC has decoded each frame.
        """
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
        """Makes a frame of a Y'CbCr picture that another decoder has left in a buffer.

        Args:
            buffer: The picture lies in this buffer.
            width: The picture has this width.
            height: The picture has this height.
            offsets: The planes start at these bytes: Y and interleaved chroma, or Y, Cb and Cr.
            row_pitches: Each plane's rows lie this many bytes apart. By default the rows are packed.
            chroma: The subsampling is "420", "422" or "444".
            bit_depth: A sample has 8 to 16 bits.
            low_bits: If true, a deeper sample lies in the low bits of its two bytes, and not in the top bits.
            colour: The picture has these colour tags.
            timestamp: The frame gets this timestamp.
            into: The frame goes into these textures of yours. By default it goes into the decoder's own.

        Returns:
            Any port can hold the frame's textures.

        Raises:
            BusyError: You have `frame_limit` frames. With a timeout, this is `TimedOutError`.
            IncompatibleFormatError: The library cannot make RGB with the picture's matrix, or a texture of `into` has
                the wrong format, shape or usage.

        Threads and blocking:
            Only one thread at a time may use the decoder. The call waits only for a free texture, or where a conversion
            would.
        """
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
