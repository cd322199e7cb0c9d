"""Ripples, simulated in torch and published. Watch them from another terminal with `gpubaton view waves`.

Usage: publish_waves.py [STEPS]
"""

import sys
import time
from typing import Any

import torch

import gpubaton

SIDE = 256


def main(steps: int) -> None:
    on_gpu = torch.cuda.is_available()
    height = torch.zeros(SIDE, SIDE, device="cuda" if on_gpu else "cpu")
    speed = torch.zeros_like(height)
    hub = gpubaton.Hub()
    port: Any = hub.cuda() if on_gpu else hub.host()
    with hub.publish("waves", gpubaton.TextureDesc(SIDE, SIDE, "r32-float"), policy="latest") as channel:
        for step in range(steps):
            if step % 40 == 0:
                y, x = torch.randint(SIDE - 8, (2,)).tolist()
                height[y : y + 8, x : x + 8] += 1
            around = sum(height.roll(shift, axis) for shift in (-1, 1) for axis in (0, 1))
            speed = 0.995 * speed + 0.2 * (around - 4 * height)
            height = height + speed - height.mean()
            with channel.write(port) as frame:  # it never waits for a viewer
                if isinstance(port, gpubaton.CudaPort):
                    port.to_texture(height, frame.texture, bias=0.5)
                else:
                    port.upload(frame.texture, height + 0.5)
            time.sleep(1 / 120)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
