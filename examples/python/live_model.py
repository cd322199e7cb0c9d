"""A small network learns a picture, and a window shows its output after every step.

Usage: live_model.py [STEPS [PNG]]
"""

import sys

import torch

import gpubaton

SIDE = 96


def main(steps: int, png: str | None) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    axis = torch.linspace(-1, 1, SIDE, device=device)
    y, x = torch.meshgrid(axis, axis, indexing="ij")
    rings = torch.cos(9 * torch.hypot(x, y)) / 2 + 0.5
    target = torch.stack([rings, rings * (x + 1) / 2, (y + 1) / 2], -1)
    features = torch.sin(torch.stack([x, y], -1) @ (5 * torch.randn(2, 64, device=device)) + torch.rand(64).to(device))
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU(), torch.nn.Linear(64, 3)).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)

    with gpubaton.Window("learning") as window:
        for _ in range(steps):
            picture = model(features)
            window.show(picture)  # on CUDA, this only enqueues one kernel
            loss = torch.nn.functional.mse_loss(picture, target)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if not window.is_open:
                break
        if png:
            window.save(png)
    print(f"the loss is {loss.item():.5f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000, sys.argv[2] if sys.argv[2:] else None)
