"""Resources that are used again."""

from dataclasses import dataclass

from .. import _native
from .._base.lifetime import Service
from .._base.protocols import HubLike
from .descs import Maker


@dataclass(frozen=True)
class PoolStats:
    taken: int
    taken_bytes: int
    spare: int
    spare_bytes: int
    reused: int
    created: int
    dropped: int


class Pool(Service, Maker):
    """A resource comes back when it and its arrays are gone, and is given out again with its old contents."""

    _destroy = _native.pool_destroy
    _make_buffer = _native.pool_take_buffer
    _make_texture = _native.pool_take_texture

    def _owner(self) -> HubLike:
        return self._hub

    def trim(self, keep_bytes: int = 0) -> None:
        _native.pool_trim(self._handle, keep_bytes)

    @property
    def stats(self) -> PoolStats:
        return PoolStats(**_native.pool_get_stats(self._handle))
