"""A window shows a tensor that changes in each step. The last picture is saved as waves.png."""

import torch

import gpubaton

axis = torch.linspace(-10, 10, 512, device="cuda" if torch.cuda.is_available() else "cpu")
y, x = torch.meshgrid(axis, axis, indexing="ij")

with gpubaton.Window("waves", size=(512, 512)) as window:
    for step in range(600):
        time = step / 20
        picture = torch.stack([torch.sin(x + time), torch.sin(y - time), torch.sin(x.hypot(y) - time)])
        window.show(picture, limits=(-1, 1))  # The shape is (3, 512, 512), and -1 is black.
        if not window.is_open:
            break
    window.save("waves.png")
