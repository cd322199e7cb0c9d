"""The CUDA port, and its order with the frameworks' streams."""

import collections
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from .. import _native
from .._arrays import incoming, outgoing
from .._arrays.incoming import DLPACK_CUDA, Incoming, note_write
from .._arrays.streams import current_streams, handle_of, is_called_by_jax, jax_marker, torch_stream
from .._base.compilers import is_traced_tensor, number_for
from .._base.errors import BadArgumentError, DeviceMismatchError, UnsupportedError
from .._base.names import C
from .._base.protocols import HubLike
from .._core.descs import SharingOptions, sharing_record
from .._core.devices import devices
from .._core.fence import Fence
from .._core.port import Hold, View
from .._core.resources import Buffer, Lease, Texture
from .conversion import ConversionOptions, conversion_record
from .device_port import Converter, DevicePort
from .loans import Loans

if TYPE_CHECKING:
    from typing_extensions import Unpack


_Result = TypeVar("_Result")
_NO_ORDER = -1


class CudaView(View):
    """This is a resource as a CUDA port sees it.

    Inside a hold, the view of a buffer or of a linear texture is an array. Any ``from_dlpack`` takes it with no
    copy, and it also has ``__cuda_array_interface__``.

    You may keep a torch or CuPy array, but use it only inside holds. Make a JAX array, or an array of an adopted OpenGL
    buffer, anew in each hold. Nothing on CUDA stops a write to an array that was made in a read.

    The hold also orders the stream on which an array is made, so make the array anew on any other stream that is to use
    it. DLPack refuses ``copy=True`` and negative strides.
    """

    port: "CudaPort"

    def _part(self, name: str) -> int:
        part = _native.cuda_get_part(self.port._handle, self.resource._id, self._plane, self._level, self._layer)
        if not part[name]:
            raise BadArgumentError(f"the usage or the tiling of '{self.resource.label}' allows it no {name}")
        return int(part[name])

    @property
    def pointer(self) -> int:
        """The first element of a buffer or of a linear texture lies at this device address."""
        if isinstance(self.resource, Buffer):
            return _native.cuda_pointer(self.port._handle, self.resource._id) + self.resource.offset
        return self._part("pointer")

    @property
    def row_pitch(self) -> int:
        """A linear texture's rows lie this many bytes apart."""
        return self._part("row_pitch")

    @property
    def array(self) -> int:
        """This is the CUarray of one level, which is level 0 unless the view is a part."""
        return self._part("array")

    @property
    def surface(self) -> int:
        """This is a CUsurfObject for one level, as `array` is. The texture needs the "storage" usage."""
        return self._part("surface")

    @property
    def texture(self) -> int:
        """This is a CUtexObject for one level, as `array` is. The texture needs the "sampled" usage."""
        return self._part("texture")

    def _owner_of_arrays(self) -> object:
        return Lease(self.resource)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.port.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if stream is not None and (stream == 0 or stream < _NO_ORDER):
            raise BufferError(f"stream is {stream}; DLPack wants 1 for the default stream, or -1 for no ordering")
        device = self.__dlpack_device__()
        outgoing.expect_in_place(device, dl_device, copy)
        read_only, layout = self._is_read_only(), self._layout()
        capsule = outgoing.capsule(self._owner_of_arrays(), self.pointer, layout, device, read_only, max_version)
        if stream != _NO_ORDER:
            self.port._lend(self.resource._id, handle_of(stream or 0))
        if is_called_by_jax():
            self.port._lent_to_jax.add(self.resource._id)
        return capsule

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self._is_read_only()  # which torch refuses to be told
        layout = self._layout()
        self._keep_memory()
        for stream in current_streams(self.port.ordinal):  # as the consumer does not name its own
            self.port._lend(self.resource._id, stream)
        if is_called_by_jax():
            self.port._lent_to_jax.add(self.resource._id)
        return outgoing.interface(self.pointer, layout, False) | {"stream": self.port.stream}


class CudaPort(DevicePort[CudaView]):
    """This port is a stream of a device's primary context, which torch, CuPy and JAX use too. `Hub.cuda` attaches one.

    Like every device port, it has `DevicePort.to_texture`, `DevicePort.from_texture` and `DevicePort.launch`.

    Attributes:
        ordinal: The port's device has this CUDA ordinal.
        stream: This is the port's CUstream.
    """

    api = "cuda"
    _view_type = CudaView
    _keeps_memory = True

    def __init__(self, hub: HubLike, handle: _native.Handle, stream: object) -> None:
        self._in_use: collections.deque[tuple[int, object]] = collections.deque()  # each until _progress has a value
        super().__init__(hub, handle, (stream, self._in_use))
        self.ordinal = [each.uuid for each in devices("cuda")].index(self.device.uuid)
        self.stream = handle_of(0 if stream is None else stream)
        self._follows = stream is None
        self._loans = Loans()
        self._progress = Fence(hub, _native.fence_create(hub._handle, {"label": "arrays in use"}))
        self._signalled = 0
        self._in_use_turn = threading.RLock()
        self._lent_to_jax: set[int] = set()  # held resources
        self._number = number_for(self)

    def _followed(self) -> dict[int, object]:
        return current_streams(self.ordinal) if self._follows else {}

    def _wait_for(self, streams: Iterable[int]) -> None:
        for stream in streams:
            if stream != self.stream:
                _native.stream_join(self._handle, stream, self.stream)

    def _make_wait(self, streams: Iterable[int]) -> None:
        for stream in streams:
            if stream != self.stream:
                _native.stream_join(self._handle, self.stream, stream)

    def _lend(self, resource: int, stream: int) -> None:
        self._make_wait([stream])
        self._loans.add([resource], {stream: current_streams(self.ordinal).get(stream)})

    def _begin(self, uses: list[dict[str, int]]) -> None:
        super()._begin(uses)
        followed = self._followed()
        self._make_wait(followed)
        self._loans.add([use["resource"] for use in uses], followed)

    def _end(self, uses: list[dict[str, int]]) -> None:
        super()._end(uses)
        resources = [use["resource"] for use in uses]
        streams = self._followed() | self._loans.remove(resources)
        lent_to_jax = self._lent_to_jax.intersection(resources)
        self._lent_to_jax -= lent_to_jax
        if self._handle.is_open():
            self._wait_for(streams)
            if lent_to_jax:
                self._take(jax_marker(self.ordinal))

    def _call_in_order(self, call: Callable[..., _Result], *arguments: object) -> _Result:
        streams = self._followed() | self._loans.borrowers()
        self._wait_for(streams)
        if self._lent_to_jax:
            self._take(jax_marker(self.ordinal))
        result = call(*arguments)
        self._make_wait(streams)
        return result

    def _expect_on_device(self, array: Any) -> None:
        ordinal = incoming.cuda_device_of(array)
        if ordinal is None:
            raise BadArgumentError(
                "the array is on the CPU; move it to the GPU, or use a host port's upload() or download()"
            )
        if ordinal not in (self.ordinal, -1):
            raise DeviceMismatchError(f"the array is on cuda:{ordinal}, and port '{self.label}' on cuda:{self.ordinal}")

    def _take(self, array: Any) -> Incoming:
        """The array, with the port's later work after its writes so far."""
        plain = incoming.from_plain_tensor(array, self.ordinal)
        if not plain:
            self._expect_on_device(array)
        for stream in {self.stream, *current_streams(self.ordinal)}:
            _native.stream_expect_no_capture(self._handle, stream)
        if plain:
            self._wait_for([torch_stream(self.ordinal)])
            return plain
        given = incoming.from_cuda(array, self.stream)
        self._wait_for([handle_of(given.unordered_stream)] if given.unordered_stream else [])
        return given

    def wait_for(self, *arrays: Any) -> None:
        """Orders the port's later work, and the end of its holds, after whatever is computing some arrays.

        You need this only for work on a stream that the port does not follow.

        Args:
            arrays: These are CUDA arrays of torch, CuPy, JAX or any other library that has DLPack.

        Raises:
            DeviceMismatchError: An array is on another GPU.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        for array in arrays:
            self._take(array)

    def _keep_until_done(self, owner: object) -> None:
        with self._in_use_turn:
            self._signalled += 1
            _native.fence_signal(self._handle, self._progress._handle, self._signalled)
            self._in_use.append((self._signalled, owner))

    def _let_go(self) -> None:
        with self._in_use_turn:
            while self._in_use and self._in_use[0][0] <= self._progress.value:
                self._in_use.popleft()

    def _convert(self, convert: Converter, array: Any, texture: Texture, options: ConversionOptions) -> None:
        if is_traced_tensor(array):
            from . import torch_operators  # The import registers the operators.

            torch_operators.convert(self._number, convert is _native.convert_from_texture, array, texture, options)
        elif isinstance(array, Buffer):
            super()._convert(convert, array, texture, options)
        else:
            self._convert_array(convert, array, texture, options)

    def _convert_array(self, convert: Converter, array: Any, texture: Texture, options: ConversionOptions) -> None:
        writes = convert is _native.convert_from_texture
        if writes:
            incoming.expect_no_history(array)
        given = self._take(array)
        if writes and given.read_only:
            raise BadArgumentError("the target is read-only")
        record = conversion_record(given.layout, texture, options) | {"pointer": given.pointer}
        self._run_on_taken(given, convert, self._handle, record)
        if writes:
            note_write(given)

    def _run_on_taken(self, given: Incoming, call: Callable[..., None], *arguments: object) -> None:
        """The call enqueues work on an array from `_take`, whose memory then lasts until that work is done."""
        self._let_go()
        self._call_in_order(call, *arguments)
        if not self._follows:
            self._make_wait(current_streams(self.ordinal))
        if not given.is_reused_in_order:
            self._make_wait([handle_of(given.unordered_stream)] if given.unordered_stream else [])
            self._keep_until_done(given.owner)

    def share(self, array: Any, **options: "Unpack[SharingOptions]") -> Buffer:
        """Makes a buffer of a CUDA array's own memory, so that other ports can use the array.

        Sharing counts as a write. The library keeps the array until the buffer is closed and the GPU is done with
        it. To change the array meanwhile, hold the buffer with `Port.write`.

        Shared arrays that overlap are ordered with each other, and conflict if two ports hold them and one writes. For
        autograd, a write to the buffer on any port counts as a change in place.

        Args:
            array: This array must come from `shareable`, `torch_pool`, `cupy_pool` or a capture, unless you allow a
                copy.
            options: `usage`, `ports`, `later`, `allow_copy` and `label` are as in `BufferDesc`.

        Returns:
            The buffer has the array's shape, dtype and strides.

        Raises:
            UnsupportedError: The array's memory cannot be shared, and no copy is allowed.
            DeviceMismatchError: The array is on another GPU.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        given = self._take(array)
        record = sharing_record(options)
        if not given.layout.nbytes:
            raise BadArgumentError("the array is empty, and has no memory to share")
        try:
            allocation = incoming.allocation_of(array, given)
            handle, low, was_shared = self._call_in_order(self._hub._shared.share, self, given, allocation, record)
        except UnsupportedError as error:
            if _native.segment_find(given.pointer):
                raise
            raise UnsupportedError(
                f"{error}. An array from gpubaton.shareable(), torch_pool() or cupy_pool() needs no copy"
            ) from None
        buffer = Buffer(self.hub, handle, given.layout, given.pointer - low)
        if was_shared:  # Adopting what is still adopted does not count as a write.
            with Hold(self, [{"resource": handle, "access": C["WRITE"]}], lambda: None, is_use=False):
                pass
        return buffer

    def finish(self) -> None:
        """Waits for the port's work so far, and for the streams that the port follows.

        Raises:
            TimedOutError: The work took longer than the hub's timeout.

        Threads and blocking:
            Any thread may call this. The call waits for the port.
        """
        super().finish()
        self._let_go()
