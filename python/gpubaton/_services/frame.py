"""A frame of a ring or a channel."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .. import _native
from .._base.compilers import outside_compilation
from .._base.errors import ConflictError, IncompatibleFormatError, StaleHandleError
from .._base.names import ACCESSES, C
from .._base.turn import Turn
from .._core.descs import BufferDesc, TextureDesc
from .._core.port import Port, View
from .._core.resources import Buffer, Resource, Texture

POLICIES = {"every": C["RING_EVERY_FRAME"], "latest": C["RING_LATEST_FRAME"]}
_View = TypeVar("_View", bound=View)
_PASSED_ON = ("timestamp", "size", "width", "height", "user")


@dataclass
class Frame(Generic[_View]):
    """This is one frame of a ring or a channel, as the ``with`` block of a write or a read gets it.

    The producer may change `timestamp` and the attributes after it, and the consumers get those values.

    Attributes:
        resource: This resource holds the frame.
        view: This is the resource as the block's port sees it.
        number: This many frames were written before this one.
        timestamp: This value starts as the monotonic clock's time in nanoseconds.
        size: This many bytes of a buffer are valid.
        width: This many columns of a texture are valid.
        height: This many rows of a texture are valid.
        user: Up to 64 bytes are yours. A consumer always gets 64.
    """

    resource: Resource
    view: _View
    number: int
    timestamp: int
    size: int
    width: int
    height: int
    user: bytes

    @property
    def buffer(self) -> Buffer:
        """This is `resource` as a buffer. For a texture, it raises `IncompatibleFormatError`."""
        if not isinstance(self.resource, Buffer):
            raise IncompatibleFormatError(f"frame {self.number} is a texture, not a buffer")
        return self.resource

    @property
    def texture(self) -> Texture:
        """This is `resource` as a texture. For a buffer, it raises `IncompatibleFormatError`."""
        if not isinstance(self.resource, Texture):
            raise IncompatibleFormatError(f"frame {self.number} is a buffer, not a texture")
        return self.resource


def slot_records(desc: BufferDesc | TextureDesc) -> dict[str, Any]:
    if not isinstance(desc, BufferDesc | TextureDesc):
        raise TypeError(f"a BufferDesc or a TextureDesc is needed, not {type(desc).__name__}")
    is_buffer = isinstance(desc, BufferDesc)
    return {"buffer": desc._record if is_buffer else None, "texture": None if is_buffer else desc._record}


@dataclass
class FrameTurn(Turn[Frame[_View]]):
    """Python's side of a hold that `begin` takes. `end` is given what a write passes on, or None if it failed."""

    port: Port[_View]
    access: str
    begin: Callable[[list[Any]], dict[str, Any]]
    resource_of: Callable[[dict[str, Any]], Resource]
    end: Callable[[dict[str, Any] | None], None]

    def __post_init__(self) -> None:
        self._uses: list[dict[str, int]] = []

    @outside_compilation
    def _start(self, taken: list[Any]) -> Frame[_View]:
        self._begun = begun = self.begin(taken)
        self._uses = [{"resource": begun["resource"], "access": ACCESSES[self.access]}]
        self.port._begin(self._uses)
        resource = self.resource_of(begun)
        self._frame = Frame(resource, self.port.view(resource), begun["number"], *(begun[name] for name in _PASSED_ON))
        return self._frame

    @outside_compilation
    def _finish(self, failed: bool) -> None:
        passed = None
        try:
            self.port._end(self._uses)
            if not failed:
                passed = self._begun | {name: getattr(self._frame, name) for name in _PASSED_ON}
        finally:
            self.end(passed)


def end_on(call: Callable[..., None], service: _native.Handle, port: Port[Any], *arguments: object) -> None:
    """Ends a read or a write in the port's turn. One that was closed meanwhile has released the frame."""
    try:
        call(service, port._handle, *arguments)
    except StaleHandleError:
        if port._handle.is_open():
            raise
        call(service, None, *arguments)


def end_or_cancel(
    end: Callable[..., None], cancel: Callable[..., None], passed: object, service: _native.Handle, port: Port[Any]
) -> None:
    if passed is None:
        end_on(cancel, service, port)
        return
    try:
        end_on(end, service, port, passed)
    except Exception:
        end_on(cancel, service, port)
        raise


class ReadEnder:
    """The library refuses to end a read while another port holds the frame, so that end is kept for later."""

    _refused: Callable[[], None] | None = None

    def end(self, call: Callable[[], None]) -> None:
        self._refused = None
        try:
            call()
        except ConflictError:
            self._refused = call
            raise

    def catch_up(self) -> None:
        if self._refused:
            self.end(self._refused)

    def close(self) -> None:
        with contextlib.suppress(StaleHandleError):  # the hub has gone first
            self.catch_up()
