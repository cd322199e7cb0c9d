"""A CUDA port lends its held resources to the frameworks' streams."""

import collections
import threading
from collections.abc import Sequence

Streams = dict[int, object]  # Each handle comes with what keeps its stream alive.


class Loans:
    """The loans are kept by stream, since a program has few streams and may hold thousands of frames."""

    def __init__(self) -> None:
        # A dropped hold may end in the middle of any method, so an empty set is never removed.
        self._resources: dict[int, set[int]] = collections.defaultdict(set)
        self._owners: Streams = {}
        self._lock = threading.RLock()

    def add(self, resources: Sequence[int], streams: Streams) -> None:
        with self._lock:
            for stream, owner in streams.items():
                self._resources[stream].update(resources)
                if owner is not None:
                    self._owners[stream] = owner

    def remove(self, resources: Sequence[int]) -> Streams:
        """The result has the streams that had any of the resources."""
        borrowers: Streams = {}
        with self._lock:
            for stream, lent in self._resources.items():
                if not lent.isdisjoint(resources):
                    lent.difference_update(resources)
                    borrowers[stream] = self._owners.get(stream) if lent else self._owners.pop(stream, None)
        return borrowers

    def borrowers(self) -> Streams:
        with self._lock:
            return {stream: self._owners.get(stream) for stream, lent in self._resources.items() if lent}
