"""A browser shows the Mandelbrot set. Drag to move it, and turn the wheel to zoom. The key Q ends the program."""

import time

import torch

import gpubaton

axis = torch.linspace(-1, 1, 512, device="cuda" if torch.cuda.is_available() else "cpu")
plane = axis[None] + 1j * axis[:, None]
centre, radius, pointer = -0.5 + 0j, 1.5, 0j

with gpubaton.Window("mandelbrot", serve=True) as window:  # This prints the URL.
    while "q" not in window.held:
        for event in window.events():
            moved, pointer = complex(event.x, event.y) - pointer, complex(event.x, event.y)
            if event.kind == "move" and "mouse_left" in window.held:
                centre -= moved / 256 * radius
            radius *= 0.8**event.amount
        start = centre + radius * plane
        point, steps = start, torch.zeros_like(start.real)
        for _ in range(64):
            point = point * point + start
            steps += point.abs() < 2
        window.show(steps, cmap="magma")
        time.sleep(0.01)
