"""A video file is a sequence of arrays."""

import contextlib
import itertools
import operator
import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._arrays.streams import current_device
from .._base.errors import BadArgumentError, DamagedError, IncompatibleFormatError, StaleHandleError, UnsupportedError
from .._base.layout import dtype_name
from .._base.lifetime import ClosedWhenDropped
from .._hub import Hub
from .._ports.cuda import CudaPort
from .._ports.device_port import DevicePort
from .appearance import Appearance, appearance_of, fits_planes
from .batches import DeviceBatches, HostBatches, Ports, Request
from .decoders import NVDEC_CODECS, DecoderKind, SpareDecoders
from .demuxer import Demuxer, version_of
from .picture_tags import picture_tags
from .reader import Reader, Survey

_LARGEST_SIDE = 16384
_MOST_OPEN, _LEAST_OPEN = 64, 4
_MOST_OPEN_PIXELS = 32 * 1920 * 1080  # NVDEC takes about 32 bytes for each.
_MOST_SPARE_DECODERS = 2
_LARGEST_UNCOUNTED_BATCH = 64
_open_videos: "dict[weakref.ref[Video], None]" = {}  # The one that was used last comes last.
_per_thread = threading.local()
_parents_parts: list[object] = []  # A forked child would hang in freeing the threads of its parent's decoders.


def _ports_with(port: DevicePort[Any], spare_decoders: int = 0) -> Ports:
    return Ports(port, port.hub._shared_host(), port.hub.pool(label="video"), SpareDecoders(spare_decoders))


def _default_ports() -> Ports | None:
    """A thread's videos share a hub, so a new file loads no kernel and allocates no batch."""
    known: dict[object, Ports | None] = vars(_per_thread).setdefault("ports", {})
    key = os.getpid(), current_device() or 0
    if key not in known:
        try:
            known[key] = _ports_with(Hub(disable="vulkan").cuda(device=key[1]), _MOST_SPARE_DECODERS)
        except UnsupportedError:
            known[key] = None
    return known[key]


def _one_of(name: str, given: object, choices: Sequence[object]) -> None:
    if given not in choices:
        raise BadArgumentError(f"{name} is {given!r}, and must be one of {', '.join(map(repr, choices))}")


def _for_each_channel(name: str, given: Any) -> list[float]:
    is_one = not isinstance(given, Iterable) or getattr(given, "ndim", None) == 0
    values = [float(each) for each in ([given] * 3 if is_one else given)]
    if len(values) != 3:
        raise BadArgumentError(f"{name} is one number, or one for each of red, green and blue")
    return values


def _request_for(size: Any, layout: str, dtype: object, mean: Any, std: Any) -> Request:
    """With no size, the sides are 0."""
    is_normalised = mean is not None or std is not None
    element = dtype_name(dtype or ("float32" if is_normalised else "uint8"))
    _one_of("layout", layout, ("CHW", "HWC", "texture"))
    _one_of("dtype", element, ("uint8", "float16", "float32"))
    if is_normalised and element == "uint8":
        raise BadArgumentError("mean and std give floats, so dtype cannot be 'uint8'")
    sides = [operator.index(each) for each in size] if isinstance(size, Iterable) else []
    if size is not None and (len(sides) != 2 or not all(0 < side <= _LARGEST_SIDE for side in sides)):
        raise BadArgumentError(f"size is {size!r}, and must be a height and a width from 1 to {_LARGEST_SIDE}")
    means = _for_each_channel("mean", 0 if mean is None else mean)
    deviations = _for_each_channel("std", 1 if std is None else std)
    if 0 in deviations:
        raise BadArgumentError("std must not be 0")
    scale = tuple(1 / each for each in deviations) if is_normalised else None
    height, width = sides or (0, 0)
    return Request(height, width, layout, element, scale, tuple(-m / s for m, s in zip(means, deviations)), False)


class Video(ClosedWhenDropped):
    """A video gives the frames of a file as arrays, upright and as a player would show them. It needs PyAV.

    ``len(video)`` counts the frames, and iterating gives each in turn. ``video[i]`` is one frame. A slice or a list of
    indices gives a batch, which has a first axis for its frames. With an NVIDIA GPU, a frame or a batch is `Pixels`.
    Otherwise it is a NumPy array. Either is yours to keep.

    A frame that is damaged or cut off raises `DamagedError`. So does any use after the named file has changed.

    Args:
        file: This is the name of a video, a picture or a pipe, or a file object that is open for reading bytes.
        size: Frames are resized to this height and width, as by torch's antialiased bilinear ``interpolate``.
        layout: A frame is (3, H, W) with "CHW", and (H, W, 3) with "HWC". With "texture" it is an RGBA `Texture` of
            `port`'s hub, and a batch is a list.
        dtype: The elements are "uint8", "float16" or "float32". Floats run from 0 to 1. The default is "uint8", or
            "float32" if you give `mean` or `std`.
        mean: This number, or one for each channel, is subtracted from the floats.
        std: The floats are then divided by this number, or by one for each channel.
        tone_map: If true, HDR and wide primaries are mapped to BT.709, which is done in software. If false, the frames
            have the file's own transfer and primaries.
        decoder: With "nvdec" or "software", only that decoder is used. By default, NVDEC decodes if it can, and a
            warning tells if a GPU is there and NVDEC cannot.
        port: The frames are made on this device port. If it is not CUDA's, an array is a `Buffer` of its hub. The
            default is torch's or CuPy's current device and stream.

    Attributes:
        height: The file's picture is shown with this height, before any resizing.
        width: The file's picture is shown with this width, before any resizing.
        shape: A frame has this shape.
        rate: The file states this many frames a second.

    Raises:
        OSError: The file cannot be read.
        BadArgumentError: The file is no video or picture, or lacks its index, as a half-written MP4 does.
        DamagedError: Neither the first frame nor the next key frame can be decoded.
        UnsupportedError: PyAV is not installed, or `decoder` is "nvdec" and NVDEC cannot decode the file.

    Threads and blocking:
        Any thread may use a video, and threads take turns. A call waits until its frames are decoded. The first ``len``
        or jump reads the file through once, without decoding it.
    """

    def __init__(
        self,
        file: Any,
        size: tuple[int, int] | None = None,
        *,
        layout: str = "CHW",
        dtype: object = None,
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        tone_map: bool = True,
        decoder: str | None = None,
        port: DevicePort[Any] | None = None,
    ) -> None:
        self._request = _request_for(size, layout, dtype, mean, std)
        _one_of("decoder", decoder, (None, "nvdec", "software"))
        if not isinstance(port, DevicePort) and (port is not None or layout == "texture"):
            raise BadArgumentError("port must be a device port, such as hub.cuda(), and textures need one")
        if isinstance(file, bytes | bytearray) and b"\0" in file:
            raise BadArgumentError("file is a name or a file object; to read a file's bytes, give io.BytesIO(file)")
        self._file = file if hasattr(file, "read") else os.path.abspath(file)
        self._version = version_of(self._file)
        self._tone_map = tone_map
        self._decoder = decoder
        self._port = port
        self._survey = Survey()
        self._reader: Any = None  # This is a `Reader` while the file is open.
        self._batches: Any = None
        self._process, self._turn = os.getpid(), threading.RLock()
        self._is_closed, self._is_made = False, True
        with self._in_use():
            name = self._reader.demuxer.name
        for what in self._look.dropped:
            warnings.warn(f"dropping the {what} of {name}", RuntimeWarning, stacklevel=2)

    def _look_at_first_picture(self, is_for_nvdec: bool) -> Appearance:
        """Only a decoded frame tells how the picture is to be shown."""
        demuxer = self._reader.demuxer
        tags = picture_tags(bytes(next(demuxer.from_start(), b"")), demuxer.name) if demuxer.is_picture else None
        try:
            first = (self._reader.peek() if is_for_nvdec else None) or self._read(0)
        except DamagedError:
            timeline = self._reader.timeline()
            if not timeline or len(timeline.keys) < 2:
                raise
            first = self._read(timeline.first_frame_of(1))
        if first is None:
            raise DamagedError(f"{demuxer.name} has no picture that can be decoded")
        self._survey.look, self._survey.fits_planes = appearance_of(first, demuxer.stream, tags), fits_planes(first)
        return self._survey.look

    def _open(self) -> None:
        ports = _ports_with(self._port) if self._port else _default_ports()
        tries_nvdec = bool(ports and isinstance(ports.device, CudaPort) and self._decoder != "software")
        demuxer = Demuxer(self._file, tries_nvdec)
        self._reader = Reader(demuxer, self._survey)
        codec = demuxer.stream.codec_context.codec.canonical_name
        self._look = self._survey.look or self._look_at_first_picture(tries_nvdec and codec in NVDEC_CODECS)
        stream = demuxer.stream
        self.height, self.width = self._look.height, self._look.width
        is_padded = demuxer.container.format.name == "avi"  # Its average counts empty packets.
        self.rate = float((None if is_padded else stream.average_rate) or stream.guessed_rate or 0)
        request = self._request._replace(is_deep=self._look.is_deep and self._request.dtype != "uint8")
        request = request if request.height else request._replace(height=self.height, width=self.width)
        self.shape = request.shape
        maps_colour = self._tone_map and (self._look.is_hdr or self._look.has_wide_gamut)
        # NVDEC's pass does not smooth chroma, and a file gives the same frames whichever decoder reads it.
        rendering = {"smooths_chroma": codec not in NVDEC_CODECS, "maps_colour": maps_colour}
        self._batches = (
            DeviceBatches(ports, request, self._look, **rendering)
            if ports
            else HostBatches(request, self._look, **rendering)
        )
        if ports and tries_nvdec:
            output = "planes" if self._survey.fits_planes else "rgba16f" if request.is_deep else "rgba8"
            self._kind = DecoderKind(codec, stream.codec_context.extradata, output, self._look.colour)
            self._try_nvdec(ports, maps_colour)
        elif self._decoder == "nvdec":
            self._give_up_nvdec("there is no CUDA port, which needs an NVIDIA GPU")

    def _try_nvdec(self, ports: Ports, maps_colour: bool) -> None:
        if maps_colour:
            self._give_up_nvdec("its colours have to be mapped, unless tone_map is false")
        elif self._kind.codec not in NVDEC_CODECS:
            self._give_up_nvdec(f"its codec is {self._kind.codec}")
        else:
            try:
                self._reader.use(ports.spare_decoders.take(ports.device, self._kind))
            except UnsupportedError as error:
                self._give_up_nvdec(str(error))

    def _give_up_nvdec(self, why: str) -> None:
        if self._decoder == "nvdec":
            raise UnsupportedError(f"NVDEC cannot decode {self._reader.demuxer.name}: {why}")
        warnings.warn(f"decoding in software, as NVDEC cannot: {why}", RuntimeWarning, stacklevel=4)
        if nvdec := self._reader.use(None):
            self._batches.ports.spare_decoders.close(nvdec)

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        """A forked child opens the file again, since it would share its place in the file with its parent."""
        if self._is_closed:
            raise StaleHandleError("the video is closed")
        if version_of(self._file) not in (None, self._version):
            raise DamagedError(f"{os.fsdecode(self._file)} has changed since the video was made; make a new Video")
        if self._process != os.getpid():
            _parents_parts.append((self._reader, self._batches))
            self._reader, self._process, self._turn = None, os.getpid(), threading.RLock()
        with self._turn:
            if not self._reader:
                try:
                    self._open()
                except BaseException:
                    self._shut()
                    raise
            if not self._reader.demuxer.is_pipe:
                self._shut_idle_videos()
            yield

    def _shut(self) -> None:
        reader, batches, self._reader, self._batches = self._reader, self._batches, None, None
        _open_videos.pop(weakref.ref(self), None)
        if reader:
            with contextlib.closing(reader.demuxer):
                if nvdec := reader.use(None):
                    batches.ports.spare_decoders.keep(self._kind, nvdec)

    def _shut_idle_videos(self) -> None:
        """A data set has a video for each of its files, and each open one takes a descriptor and a decoder."""
        _open_videos[weakref.ref(self)] = _open_videos.pop(weakref.ref(self), None)
        room = min(_MOST_OPEN, max(_LEAST_OPEN, _MOST_OPEN_PIXELS // (self.height * self.width)))
        for reference in list(_open_videos)[:-room]:
            idle = reference()
            if idle is None or idle._process != os.getpid():
                _open_videos.pop(reference, None)
            elif idle._turn.acquire(blocking=False):
                try:
                    idle._shut()
                finally:
                    idle._turn.release()

    def _read(self, number: int, wanted: Sequence[int] = ()) -> Any:
        try:
            return self._reader.read(number, wanted)
        except DamagedError as error:
            raise DamagedError(f"cannot read frame {number} of {self._reader.demuxer.name}: {error}") from None
        except (UnsupportedError, IncompatibleFormatError) as error:
            if not self._reader.nvdec:
                raise
            self._give_up_nvdec(str(error))
            return self._read(number, wanted)

    @property
    def decoder(self) -> str:
        """The frames are being decoded by "nvdec" or in "software"."""
        with self._in_use():
            return "nvdec" if self._reader.nvdec else "software"

    def __len__(self) -> int:
        with self._in_use():
            if self._reader.demuxer.is_pipe:
                raise TypeError(f"{self._reader.demuxer.name} is a pipe, which has no length; iterate over it")
            return int(self._reader.count())

    def __iter__(self) -> Iterator[Any]:
        for number in itertools.count():
            with self._in_use():
                picture = self._read(number)
                if picture is None:
                    return
                frame = self._batches.make((), [(0, picture)])
            yield frame

    def _number_for(self, index: Any) -> int:
        if not hasattr(index, "__index__"):
            raise TypeError(f"a video takes a frame's number, a slice or a flat list of numbers, and not {index!r}")
        number = operator.index(index)
        if number and not -len(self) <= number < len(self):
            raise IndexError(f"there is no frame {number} in a video of {len(self)} frames")
        return number + len(self) if number < 0 else number

    def _pictures(self, numbers: Sequence[int]) -> Iterator[tuple[int, Any]]:
        """Each frame is decoded once, in the file's order."""
        wanted = sorted(numbers)
        for number, places in itertools.groupby(
            sorted(range(len(numbers)), key=numbers.__getitem__), numbers.__getitem__
        ):
            picture = self._read(number, wanted)
            if picture is None:
                raise IndexError(f"there is no frame {number} in a video of {len(self)} frames")
            yield from ((place, picture) for place in places)

    def __getitem__(self, index: Any) -> Any:
        index = index.tolist() if hasattr(index, "tolist") else index
        with self._in_use():
            if isinstance(index, slice):
                numbers: Sequence[int] = range(len(self))[index]
            elif isinstance(index, list | range):
                if any(isinstance(each, bool) for each in index):
                    raise TypeError("a video takes a list of frame numbers, and not a mask")
                numbers = [self._number_for(each) for each in index]
            else:
                return self._batches.make((), self._pictures([self._number_for(index)]))
            return self._batches.make((len(numbers),), self._pictures(numbers))

    def batches(self, size: int) -> Iterator[Any]:
        """Gives all the frames in order, several at a time.

        Args:
            size: Each batch but the last has this many frames.

        Returns:
            The iterator gives what slices of the video would.

        Threads and blocking:
            Any thread may call this. The iterator waits until each batch is decoded.
        """
        if size < 1:
            raise BadArgumentError(f"size is {size}, and must be at least 1")
        return self._batches_of(operator.index(size))

    def _batches_of(self, size: int) -> Iterator[Any]:
        """Counting the frames reads the whole file, so that is done only where it may save much memory."""
        for start in itertools.count(0, size):
            with self._in_use():
                is_counted = size > _LARGEST_UNCOUNTED_BATCH and not self._reader.demuxer.is_pipe
                room = min(size, max(1, len(self) - start)) if is_counted else size
                pictures = itertools.takewhile(bool, map(self._read, range(start, start + room)))
                first = next(pictures, None)
                if first is None:
                    return
                batch = self._batches.make((room,), enumerate(itertools.chain([first], pictures)))
            yield batch

    def __reduce__(self) -> Any:
        """Another process opens the file at its first use."""
        return object.__new__, (type(self),), vars(self) | dict.fromkeys(("_reader", "_batches", "_turn", "_process"))

    def close(self) -> None:
        """Closes the file, as dropping the video does. Frames that you still have stay valid.

        Threads and blocking:
            Any thread may call this. The call waits for the decoder's work on the GPU.
        """
        self._is_closed = True
        if self._process != os.getpid():
            _parents_parts.append((self._reader, self._batches))
            return
        with self._turn:
            self._shut()
