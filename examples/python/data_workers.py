"""Worker processes make batches in GPU memory, and one trainer learns from whichever batch is ready first.

Run it as `data_workers.py spawn` or `data_workers.py fork`. With no CUDA, the batches lie in a Vulkan driver's memory.
"""

import multiprocessing
import os
import sys
from typing import Any

import torch

import gpubaton

WORKERS, BATCHES, WEIGHTS = 3, 100, [2.0, -3.0, 0.5]


def attach(hub: gpubaton.Hub) -> tuple[Any, str]:
    return (hub.cuda(), "cuda") if torch.cuda.is_available() else (hub.host(), "cpu")


def work(name: str, seed: int) -> None:
    torch.manual_seed(seed)
    with gpubaton.Hub() as hub:
        port, device = attach(hub)
        with hub.publish(name, gpubaton.BufferDesc((64, 4), "float32", host_visible=device == "cpu")) as channel:
            channel.wait_for_subscribers(timeout=60)
            for _ in range(BATCHES):
                inputs = torch.randn(int(torch.randint(32, 128, ())), 3)  # A real worker would load its data here.
                batch = torch.column_stack([inputs, inputs @ torch.tensor(WEIGHTS)])
                with channel.write(port, shape=batch.shape) as frame:
                    torch.from_dlpack(frame.view).copy_(batch)


def train(names: list[str]) -> None:
    with gpubaton.Hub() as hub:
        port, device = attach(hub)
        model = torch.nn.Linear(3, 1, bias=False, device=device)
        optimiser, steps = torch.optim.SGD(model.parameters(), 0.1), 0
        channels = [hub.subscribe(name) for name in names]
        while channels:
            for channel in gpubaton.wait_for_frames(channels, timeout=60):
                try:
                    with channel.read(port) as frame:
                        batch = torch.from_dlpack(frame.view)  # It has the shape that the worker gave it.
                        optimiser.zero_grad()
                        torch.nn.functional.mse_loss(model(batch[:, :3]), batch[:, 3:]).backward()
                    optimiser.step()
                    steps += 1
                except gpubaton.ClosedError:  # That worker has finished. One that failed would give PeerLostError.
                    channels.remove(channel)
                    channel.close()
    print(f"{steps} batches gave the weights", [round(each, 2) for each in model.weight[0].tolist()])


if __name__ == "__main__":
    multiprocessing.set_start_method("fork" if "fork" in sys.argv else "spawn")
    names = [f"batches-{os.getpid()}-{number}" for number in range(WORKERS)]
    workers = [multiprocessing.Process(target=work, args=(name, seed), daemon=True) for seed, name in enumerate(names)]
    for worker in workers:  # Fork before the first use of CUDA, which does not work in a child of its user.
        worker.start()
    train(names)
    for worker in workers:
        worker.join()
