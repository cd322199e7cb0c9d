#!/usr/bin/env python3
"""window_rows.py BENCH_JSON: times a served window, a saved picture and a compiled conversion, for a report.

The program needs an NVIDIA GPU, torch and torchvision. docs/performance.md has the method.
"""

import multiprocessing
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import torch
import torchvision
from report import ROUNDS, WARM_UP_ROUNDS, add_rows, row, take_turns
from websockets.sync.client import connect

import gpubaton

STEP_SECONDS, STEPS, STEP_ROUNDS, LEAST_FRAME_RATE = 0.01, 40, 9, 25


def watch(url: str, received: Any) -> None:
    """This process asks for pictures as the page does."""
    origin: Any = f"http://{urlsplit(url).netloc}"
    with connect(url.replace("http", "ws", 1) + "pictures", origin=origin, proxy=None, max_size=None) as socket:
        socket.send('{"type": "next"}')
        while True:
            socket.send('{"type": "next"}')
            socket.recv(20)
            received.value += 1


def noisy_picture(height: int, width: int) -> Any:
    coarse = torch.rand(1, 3, height // 16, width // 16, device="cuda")
    smooth = torch.nn.functional.interpolate(coarse, (height, width), mode="bilinear")[0]
    return (smooth + 0.02 * torch.randn_like(smooth)).clamp(0, 1)


def training_step(batch: int, layers: int) -> Any:
    model = torch.nn.Sequential(*(torch.nn.Linear(2048, 2048) for _ in range(layers))).cuda()
    optimiser, data = torch.optim.SGD(model.parameters(), 1e-4), torch.randn(batch, 2048, device="cuda")

    def step() -> None:
        optimiser.zero_grad()
        loss = model(data).square().mean()
        loss.backward()
        optimiser.step()
        loss.item()  # The GPU is then idle while the CPU shows the picture, which is the costlier case.

    return step


def step_of_the_wanted_length() -> Any:
    """A step's time rises in jumps with its batch, so this takes the longest step that is not too long."""
    steps = [training_step(batch, layers) for batch in range(1536, 2817, 128) for layers in (7, 8, 9)]
    times = take_turns(steps, [torch.cuda.synchronize] * len(steps), 3, 2)
    return max(zip(steps, times), key=lambda each: each[1] if each[1] <= STEP_SECONDS * 1e6 else -each[1])[0]


def window_rows() -> list[dict[str, object]]:
    step, picture = step_of_the_wanted_length(), noisy_picture(1080, 1920)
    spawning = multiprocessing.get_context("spawn")
    received = spawning.Value("i", 0)
    with gpubaton.Window(serve=True) as window:

        def shown_step() -> None:
            step()
            window.show(picture)

        unwatched, first_alone = take_turns([shown_step, step], [torch.cuda.synchronize] * 2, STEP_ROUNDS, STEPS)
        watcher = spawning.Process(target=watch, args=(window.url, received), daemon=True)
        watcher.start()
        while received.value < 10 and watcher.is_alive():
            shown_step()
        before = received.value
        ours, alone = take_turns([shown_step, step], [torch.cuda.synchronize] * 2, STEP_ROUNDS, STEPS)
        rate = (received.value - before) / (STEP_ROUNDS * STEPS * ours / 1e6)
        watcher.terminate()
        watcher.join()
    if rate < LEAST_FRAME_RATE:
        sys.exit(f"the watcher got only {rate:.1f} pictures a second, in steps of {ours:.0f} and {alone:.0f} us")
    return [
        row("window-overhead", ours, "the training step alone", alone, 1.03) | {"frames_a_second": round(rate, 1)},
        row("window-unwatched", unwatched, "the training step alone", first_alone, None),
    ]


def save_row() -> dict[str, object]:
    picture = noisy_picture(512, 512)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "picture.png")
        trips = [lambda: gpubaton.show(picture, save=path), lambda: torchvision.utils.save_image(picture, path)]
        ours, theirs = take_turns(trips, [time.time] * 2, 15, 1)
    return row("save-png", ours, "torchvision's save_image", theirs, 1.0)


def compiled_row() -> dict[str, object]:
    picture = noisy_picture(512, 512)
    with gpubaton.Hub() as hub:
        cuda, texture = hub.cuda(), hub.texture(512, 512)
        invert = torch.compile(lambda x: 1 - x)
        inside = torch.compile(lambda x: cuda.to_texture(1 - x, texture), fullgraph=True)
        trips = [lambda: inside(picture), lambda: cuda.to_texture(invert(picture), texture)]
        take_turns(trips, [torch.cuda.synchronize] * 2, WARM_UP_ROUNDS, 24)
        ours, eager = take_turns(trips, [torch.cuda.synchronize] * 2, ROUNDS, 24)
    return row("torch-compiled-conversion", ours, "the same conversion after the compiled function", eager, 1.0)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        sys.exit("Usage: window_rows.py BENCH_JSON")
    add_rows(Path(sys.argv[1]), [save_row(), compiled_row()])
    add_rows(Path(sys.argv[1]), window_rows())
