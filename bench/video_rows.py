#!/usr/bin/env python3
"""video_rows.py CLIP BENCH_JSON: times a file's way to batches of RGB tensors, in turn with PyNvVideoCodec.

CLIP is a 1080p H.264 file with natural motion, in a container. The program needs an NVIDIA GPU, torch, PyAV and
PyNvVideoCodec. docs/performance.md has the method.
"""

import functools
import random
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import PyNvVideoCodec as nvc  # noqa: N813
import torch
from report import add_rows, row, take_turns

import gpubaton

BATCH, CLIP_FRAMES, SIDE, CLIPS, ROUNDS = 16, 8, 224, 16, 7
Reader = Callable[[str], Iterator[Any]]
per_thread = threading.local()


def stacked(frames: list[Any]) -> Any:
    return torch.stack([torch.from_dlpack(each) for each in frames])


def by_gpubaton(path: str) -> Iterator[Any]:
    with gpubaton.Video(path, decoder="nvdec") as video:
        yield from map(torch.from_dlpack, video.batches(BATCH))


def batches_of(decoder: Any) -> Iterator[Any]:
    count = len(decoder)
    return (stacked(decoder.get_batch_frames(min(BATCH, count - start))) for start in range(0, count, BATCH))


def reopened(kind: Any, path: str, *arguments: int) -> Any:
    """Each thread keeps its decoder from file to file, as `Video` does."""
    decoders = vars(per_thread)
    if kind.__name__ in decoders:
        decoders[kind.__name__].reconfigure_decoder(path)
    else:
        decoders[kind.__name__] = kind(path, *arguments, output_color_type=nvc.OutputColorType.RGBP)
    return decoders[kind.__name__]


def by_simple_decoder(path: str) -> Iterator[Any]:
    return batches_of(reopened(nvc.SimpleDecoder, path))


def by_threaded_decoder(path: str) -> Iterator[Any]:
    return batches_of(reopened(nvc.ThreadedDecoder, path, 2 * BATCH))


READERS = (by_gpubaton, by_simple_decoder, by_threaded_decoder)


def expect_alike(ours: Any, theirs: Any) -> None:
    """The two libraries round differently."""
    if ours.shape != theirs.shape or (ours.float() - theirs.float()).abs().mean() > 2:
        raise SystemExit("the two libraries give different frames")


def read_at_once(threads: ThreadPoolExecutor, read: Reader, paths: list[str]) -> None:
    list(threads.map(lambda path: sum(map(len, read(path))), paths))


def whole_file_row(name: str, path: str, at_once: int) -> dict[str, object]:
    frames = at_once * len(gpubaton.Video(path))
    with ThreadPoolExecutor(at_once) as threads:
        trips = [functools.partial(read_at_once, threads, read, [path] * at_once) for read in READERS]
        ours, *theirs = take_turns(trips, [torch.cuda.synchronize] * len(trips), ROUNDS, 1)
    return row(name, ours / frames, "PyNvVideoCodec", min(theirs) / frames, 1.0)


def seek_row(path: str) -> dict[str, object]:
    video = gpubaton.Video(path, size=(SIDE, SIDE), decoder="nvdec")
    decoder = nvc.SimpleDecoder(path, output_color_type=nvc.OutputColorType.RGBP)
    starts = random.Random(1).choices(range(len(video) - CLIP_FRAMES), k=CLIPS)

    def our_clips() -> list[Any]:
        return [torch.from_dlpack(video[start : start + CLIP_FRAMES]) for start in starts]

    def their_clips() -> list[Any]:
        clips = (stacked(decoder[start : start + CLIP_FRAMES]).half() for start in starts)
        return [
            torch.nn.functional.interpolate(each, SIDE, mode="bilinear", antialias=True).round().byte()
            for each in clips
        ]

    expect_alike(torch.stack(our_clips()), torch.stack(their_clips()))
    ours, theirs = take_turns([our_clips, their_clips], [torch.cuda.synchronize] * 2, ROUNDS, 1)
    return row("video-seek-vs-pynvc", ours / CLIPS, "PyNvVideoCodec", theirs / CLIPS, 0.9)


def main(path: str, report: str) -> None:
    for ours, *theirs in zip(*(read(path) for read in READERS), strict=True):
        for each in theirs:
            expect_alike(ours, each)
    rows = [whole_file_row("video-vs-pynvc", path, 1), whole_file_row("video-vs-pynvc-7", path, 7), seek_row(path)]
    add_rows(Path(report), rows)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
