#!/usr/bin/env python3
"""channel_rows.py BENCH_JSON: times 4K frames between two processes, by a channel and by torch's CUDA IPC.

The program needs an NVIDIA GPU and torch. docs/performance.md has the method.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.multiprocessing
from report import add_rows, row

import gpubaton

SHAPE, SLOTS, BURST, ROUNDS, PAUSE = (2160, 3840, 4), 3, 100, 21, 0.002
Use = Callable[[Any], object]


class Way(NamedTuple):
    disable: tuple[str, ...] = ()
    keeps_tensors: bool = False
    slots: int = SLOTS


WAYS = {
    "channel": Way(),
    "channel-cuda-alone": Way(disable=("vulkan",)),
    "channel-kept": Way(keeps_tensors=True),
    "channel-kept-8": Way(keeps_tensors=True, slots=8),
}


class SharedSlots:
    """These are torch's own shared tensors. Events order them on the GPU, and a pipe carries a byte each way."""

    def __init__(self, parts: Any, pipe: Any) -> None:
        self.parts, self.pipe, self.count = parts, pipe.fileno(), 0

    def write(self, use: Use) -> None:
        tensor, written, read = self.parts[self.count % SLOTS]
        if self.count >= SLOTS:
            os.read(self.pipe, 1)
            read.wait()
        use(tensor)
        written.record()
        os.write(self.pipe, b"w")
        self.count += 1

    def read(self, use: Use) -> None:
        tensor, written, read = self.parts[self.count % SLOTS]
        os.read(self.pipe, 1)
        written.wait()
        use(tensor)
        read.record()
        os.write(self.pipe, b"r")
        self.count += 1


class Channel:
    def __init__(self, name: str, way: Way, publishes: bool) -> None:
        self.hub = gpubaton.Hub(disable=way.disable)
        self.cuda, self.way = self.hub.cuda(), way
        self.tensors: dict[object, Any] = {}
        desc = gpubaton.BufferDesc(SHAPE)
        self.end: Any = self.hub.publish(name, desc, slots=way.slots) if publishes else self.hub.subscribe(name)

    def tensor_of(self, frame: Any) -> Any:
        if not self.way.keeps_tensors:
            return torch.from_dlpack(frame.view)
        if frame.resource not in self.tensors:
            self.tensors[frame.resource] = torch.from_dlpack(frame.view)
        return self.tensors[frame.resource]

    def write(self, use: Use) -> None:
        with self.end.write(self.cuda) as frame:
            use(self.tensor_of(frame))

    def read(self, use: Use) -> None:
        with self.end.read(self.cuda) as frame:
            use(self.tensor_of(frame))


def consume(parts: Any, pipe: Any, orders: Any) -> None:
    """Copies each frame, and answers each order with the time at which the last copy has run."""
    ways: list[Any] = [SharedSlots(parts, pipe)]
    ways += [Channel(f"{name}-{os.getppid()}", way, False) for name, way in WAYS.items()]
    copy = torch.empty(SHAPE, dtype=torch.uint8, device="cuda")
    while order := orders.recv():
        way, count = order
        for _ in range(count):
            ways[way].read(copy.copy_)
        torch.cuda.synchronize()
        orders.send((time.perf_counter(), int(copy.min()), int(copy.max())))
    for channel in ways[1:]:
        channel.hub.close()


def time_frames(ways: list[Any], orders: Any, count: int, rounds: int) -> list[float]:
    """Gives each way's median microseconds a frame, from the start of the first write to the end of the last read."""
    sources = [torch.full(SHAPE, value, dtype=torch.uint8, device="cuda") for value in range(7)]
    taken: list[list[float]] = [[] for _ in ways]
    value = 0
    for number in range(rounds * len(ways)):
        way = (number + number // len(ways)) % len(ways)
        orders.send((way, count))
        time.sleep(PAUSE)
        start = time.perf_counter()
        for _ in range(count):
            value = (value + 1) % len(sources)
            ways[way].write(lambda slot: slot.copy_(sources[value]))  # noqa: B023
        end, least, most = orders.recv()
        if not least == most == value:
            sys.exit(f"way {way} gave values from {least} to {most}, for {value}")
        taken[way].append((end - start) * 1e6 / count)
    return [statistics.median(each) for each in taken]


def channel_rows() -> list[dict[str, object]]:
    context = torch.multiprocessing.get_context("spawn")
    (pipe, far_pipe), (orders, far_orders) = context.Pipe(), context.Pipe()
    parts = [
        (torch.empty(SHAPE, dtype=torch.uint8, device="cuda"), *(torch.cuda.Event(interprocess=True) for _ in "wr"))
        for _ in range(SLOTS)
    ]
    consumer = context.Process(target=consume, args=(parts, far_pipe, far_orders), daemon=True)
    consumer.start()
    far_orders.close()
    channels = [Channel(f"{name}-{os.getpid()}", way, True) for name, way in WAYS.items()]
    for channel in channels:
        channel.end.wait_for_subscribers(timeout=60)
    ways = [SharedSlots(parts, pipe), *channels]
    time_frames(ways, orders, BURST, 2)
    streamed, single = time_frames(ways, orders, BURST, ROUNDS), time_frames(ways, orders, 1, 15 * ROUNDS)
    orders.send(None)
    consumer.join()
    for channel in channels:
        channel.hub.close()
    baseline = "three shared slots with torch's CUDA IPC"
    return [
        row(f"{name}{kind}-vs-torch", times[index], baseline, times[0], target if index == 1 else None)
        for index, name in enumerate(WAYS, 1)
        for kind, times, target in (("", streamed, 0.7), ("-latency", single, 1.0))
    ]


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        sys.exit("Usage: channel_rows.py BENCH_JSON")
    add_rows(Path(sys.argv[1]), channel_rows())
