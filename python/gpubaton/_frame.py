"""A frame of a ring or a channel."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ._descs import BufferDesc, TextureDesc
from ._errors import IncompatibleFormatError
from ._names import ACCESSES, C
from ._port import Port, View
from ._resources import Buffer, Resource, Texture

POLICIES = {"every": C["RING_EVERY_FRAME"], "latest": C["RING_LATEST_FRAME"]}
_View = TypeVar("_View", bound=View)
_PASSED_ON = ("timestamp", "size", "width", "height", "user")


@dataclass
class Frame(Generic[_View]):
    """The producer may change `timestamp` and the rest after it. `user` is read as 64 bytes."""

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
        """`resource`, if it is one."""
        if not isinstance(self.resource, Buffer):
            raise IncompatibleFormatError(f"frame {self.number} is a texture, not a buffer")
        return self.resource

    @property
    def texture(self) -> Texture:
        """`resource`, if it is one."""
        if not isinstance(self.resource, Texture):
            raise IncompatibleFormatError(f"frame {self.number} is a buffer, not a texture")
        return self.resource


def slot_records(desc: BufferDesc | TextureDesc) -> dict[str, Any]:
    if not isinstance(desc, BufferDesc | TextureDesc):
        raise TypeError(f"a BufferDesc or a TextureDesc is needed, not {type(desc).__name__}")
    is_buffer = isinstance(desc, BufferDesc)
    return {"buffer": desc._record if is_buffer else None, "texture": None if is_buffer else desc._record}


@contextlib.contextmanager
def held(
    port: Port[_View], begun: dict[str, Any], access: str, resource_of: Callable[[dict[str, Any]], Resource]
) -> Iterator[Frame[_View]]:
    """Python's side of a hold that the library has taken."""
    uses = [{"resource": begun["resource"], "access": ACCESSES[access]}]
    try:
        port._begin(uses)
        resource = resource_of(begun)
        yield Frame(resource, port.view(resource), begun["number"], *(begun[name] for name in _PASSED_ON))
    finally:
        port._end(uses)


def passed_on(begun: dict[str, Any], frame: Frame[Any]) -> dict[str, Any]:
    return begun | {name: getattr(frame, name) for name in _PASSED_ON}
