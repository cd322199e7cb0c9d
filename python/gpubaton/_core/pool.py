"""Resources that are used again."""

from dataclasses import dataclass

from .. import _native
from .._base.lifetime import Service
from .._base.protocols import HubLike
from .descs import Maker


@dataclass(frozen=True)
class PoolStats:
    """These counters say what a pool has and what it has done.

    Attributes:
        taken: This many resources are in use.
        taken_bytes: The resources in use total this many bytes.
        spare: The pool keeps this many spares.
        spare_bytes: The spares total this many bytes.
        reused: This many requests got a spare.
        created: This many requests created a resource.
        dropped: This many spares were trimmed, or gave way to another resource.
    """

    taken: int
    taken_bytes: int
    spare: int
    spare_bytes: int
    reused: int
    created: int
    dropped: int


class Pool(Service, Maker):
    """A pool keeps resources for reuse. `Hub.pool` makes one.

    A resource comes back as a spare once it and its arrays are gone. A request that would pass the pool's limit raises
    `BusyError`, or `OutOfMemoryError` if the request alone is larger than the limit.
    """

    _destroy = _native.pool_destroy
    _make_buffer = _native.pool_take_buffer
    _make_texture = _native.pool_take_texture

    def _owner(self) -> HubLike:
        return self._hub

    def trim(self, keep_bytes: int = 0) -> None:
        """Frees the pool's spares, the oldest first.

        Args:
            keep_bytes: The remaining spares total at most this many bytes.

        Threads and blocking:
            Any thread may call this. The call does not wait for the GPU.
        """
        _native.pool_trim(self._handle, keep_bytes)

    @property
    def stats(self) -> PoolStats:
        """These are the pool's counters at this moment."""
        return PoolStats(**_native.pool_get_stats(self._handle))
