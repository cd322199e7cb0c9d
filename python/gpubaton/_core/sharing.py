"""The frameworks' arrays that a hub shares: keeping them, ordering those that overlap, and telling autograd."""

import bisect
import contextlib
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .. import _native
from .._arrays.incoming import Incoming, note_write
from .._base.errors import ConflictError, Error, StaleHandleError
from .._base.names import C
from .._base.protocols import PortLike
from . import collector
from .resources import Buffer

_ALIGNMENT = 64  # of the two ends of a range in a segment


class SharedRange:
    """The bytes of one resource. The library keeps this object, and so the arrays, until it is done with them."""

    def __init__(self, port: PortLike, low: int, high: int, first: Incoming, record: dict[str, Any]) -> None:
        self.low, self.high = low, high
        self.used = high, low  # the part that its arrays cover
        self.allocation = low, high  # of which its latest array is a part
        self.first = self.latest = first
        self.record = record
        self.port, self.held_by_port = port._handle, port._held
        self.resource = 0
        self.is_marked = False  # The library knows that other ranges overlap this one.
        self.cell: object = None
        # The overlapping ranges that were used since this one last followed them, and whether each was written.
        self.awaited: weakref.WeakKeyDictionary[SharedRange, bool] = weakref.WeakKeyDictionary()
        self.overlapping: weakref.WeakSet[SharedRange] = weakref.WeakSet()


class SharedArrays:
    def __init__(self, hub: _native.Handle) -> None:
        self._hub = hub
        self._lock = threading.RLock()
        self._by_bytes: weakref.WeakValueDictionary[tuple[int, int], SharedRange] = weakref.WeakValueDictionary()
        self._by_resource: weakref.WeakValueDictionary[int, SharedRange] = weakref.WeakValueDictionary()
        # For each power of two, the ranges of about that length, by which multiple of it they start in.
        self._cells: dict[int, weakref.WeakValueDictionary[int, weakref.WeakSet[SharedRange]]] = {}
        self._importers: dict[int, tuple[int, set[_native.Handle]]] = {}  # by segment, with its anchor
        self._whole_segments: weakref.WeakValueDictionary[int, Buffer] = (
            weakref.WeakValueDictionary()
        )  # graphs use them
        self.generation = 0  # It grows whenever an array gets a new resource.

    def _import_segment(self, base: int, port: PortLike, importers: Iterable[_native.Handle]) -> None:
        anchor = _native.segment_anchor(self._hub, port._handle, base)
        if self._importers.get(base, (0,))[0] != anchor:
            self._importers[base] = anchor, set()
        done = self._importers[base][1]
        for importer in set(importers) - done:
            with contextlib.suppress(Error):  # A port that cannot import it says so when it is used.
                _native.resource_register(importer, anchor)
                done.add(importer)

    def _near(self, low: int, high: int) -> Iterator[SharedRange]:
        for power, cells in self._cells.items():
            keys = range((low >> power) - 1, (high >> power) + 1)
            for key in keys if len(keys) < len(cells) else [each for each in cells if each in keys]:
                yield from cells.get(key, ())

    def _enter(self, shared: SharedRange, low: int, high: int) -> None:
        if low >= shared.used[0] and high <= shared.used[1]:
            return
        low, high = shared.used = min(low, shared.used[0]), max(high, shared.used[1])
        for other in self._near(low, high):
            if other is not shared and other.used[0] < high and low < other.used[1]:
                shared.overlapping.add(other)
                other.overlapping.add(shared)
                shared.awaited[other] = True
        power = (shared.high - shared.low).bit_length()
        if power not in self._cells:
            self._cells[power] = weakref.WeakValueDictionary()
        cell = shared.cell = self._cells[power].setdefault(shared.low >> power, weakref.WeakSet())
        cell.add(shared)

    def _adopt(self, shared: SharedRange, port: _native.Handle) -> int:
        """Gives a new reference, also if the resource was closed."""
        flags = shared.record["flags"] | (C["ADOPT_ALIASED"] if shared.overlapping else 0)
        record = shared.record | {"done": shared, "flags": flags}
        resource = _native.cuda_adopt_buffer(port, shared.low, shared.high - shared.low, record)
        shared.is_marked = bool(shared.overlapping)
        if resource != shared.resource:
            self._by_resource.pop(shared.resource, None)
            self._by_resource[resource], shared.resource = shared, resource
            self.generation += 1
        return resource

    def whole_segment(self, port: PortLike, base: int) -> Buffer:
        """The buffer is not ordered with the arrays in it, so whoever uses it must use them too."""
        with self._lock:
            whole = self._whole_segments.get(base) or Buffer(port._hub, _native.segment_adopt(port._handle, base))
            self._whole_segments[base] = whole
            return whole

    def reached_by(self, pointers: Sequence[int]) -> list[int]:
        """The open resources whose arrays are parts of what some of these sorted pointers point into."""
        found = []
        with self._lock:
            for resource, shared in list(self._by_resource.items()):
                if bisect.bisect_left(pointers, shared.allocation[0]) < bisect.bisect_left(
                    pointers, shared.allocation[1]
                ):
                    with contextlib.suppress(StaleHandleError):
                        _native.resource_get_info(self._hub, resource)
                        found.append(resource)
        return found

    def _follow_graphs(self, port: PortLike, segment: int) -> None:
        """A graph may have written the array before it had a resource."""
        whole = self._whole_segments.get(segment)
        if whole and whole._id not in port._held:
            _native.acquire(port._handle, [{"resource": whole._id, "access": C["WRITE"]}])
            _native.release(port._handle, [whole._id])

    def share(
        self, port: PortLike, given: Incoming, allocation: tuple[int, int], record: dict[str, Any]
    ) -> tuple[int, int, bool]:
        """Gives a reference to the resource, the address of its first byte, and whether it was shared before."""
        used = low, high = given.pointer + given.layout.span[0], given.pointer + given.layout.span[1]
        with self._lock:
            if segment := _native.segment_find(low):
                low, high = low - low % _ALIGNMENT, high + -high % _ALIGNMENT
                graphics = [each for each, (kind, _) in list(port._hub._ports.items()) if not kind._keeps_memory]
                self._import_segment(segment, port, record["ports"] or graphics)
                self._follow_graphs(port, segment)
            known = self._by_bytes.get((low, high))
            shared = self._by_bytes[low, high] = known or SharedRange(port, low, high, given, record)
            shared.latest, shared.allocation, shared.record = given, allocation, record
            shared.port, shared.held_by_port = port._handle, port._held
            resource = self._adopt(shared, port._handle)
            self._enter(shared, *used)
            self._mark_aliases(shared, port._handle)
            self._note_use(shared, True)
        collector.watch(self._hub, self)
        return resource, low, known is not None

    def _mark_aliases(self, shared: SharedRange, port: _native.Handle) -> None:
        """Adopting a range again gives it the flag. A closed range gets the flag if it is ever adopted again."""
        for each in [shared, *shared.overlapping] if shared.overlapping else []:
            if not each.is_marked:
                with contextlib.suppress(StaleHandleError):
                    _native.resource_get_info(self._hub, each.resource)
                    _native.resource_destroy(self._hub, self._adopt(each, port))
                each.is_marked = True

    def _note_use(self, shared: SharedRange, writes: bool) -> None:
        for other in shared.overlapping:
            other.awaited[shared] = writes or other.awaited.get(shared, False)

    def _follow_overlapping(self, shared: SharedRange, port: PortLike, writes: bool) -> None:
        """CUDA takes a turn with each, and then with this range, so the access rule orders the two."""
        for other, was_written in list(shared.awaited.items()):
            if not (writes or was_written) or other.resource in port._held:
                continue
            held = shared.held_by_port.get(other.resource)
            if held is None:
                self._take_turn(other, shared.port, C["WRITE" if writes else "READ"])
            elif writes or held != C["READ"]:
                raise ConflictError("two shared arrays overlap, and the CUDA port holds one of them")
            if shared.resource not in shared.held_by_port:
                self._take_turn(shared, shared.port, C["WRITE"])
            del shared.awaited[other]

    def _take_turn(self, shared: SharedRange, port: _native.Handle, access: int) -> None:
        resource = self._adopt(shared, port)
        try:
            _native.acquire(port, [{"resource": resource, "access": access}])
            _native.release(port, [resource])
        except ConflictError as error:
            raise ConflictError(f"two shared arrays overlap: {error}") from None
        finally:
            _native.resource_destroy(self._hub, resource)

    def prepare(self, port: PortLike, uses: Iterable[dict[str, Any]]) -> None:
        """Comes before every use of a buffer that may be a shared array."""
        for use in uses if self._cells else ():
            shared = self._by_resource.get(use.get("resource", 0))
            if not shared:
                continue
            writes = use["access"] != C["READ"]
            if shared.overlapping and shared.resource not in port._held:
                with self._lock:
                    self._follow_overlapping(shared, port, writes)
                    self._note_use(shared, writes)
            if writes:
                note_write(shared.first)
                note_write(shared.latest)
