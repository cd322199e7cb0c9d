"""torch adds points to a cloud and turns it, and OpenGL draws them from the same memory.

Usage: point_cloud.py [PNG]
"""

import math
import sys
from typing import Any

import moderngl
import torch
from PIL import Image

import gpubaton

SIDE, FRAMES, BORN = 512, 100, 500
VERTEX = """#version 450
in vec2 at;
void main() { gl_Position = vec4(at, 0, 1); }"""
FRAGMENT = """#version 450
out vec4 colour;
void main() { colour = vec4(1, 0.7, 0.3, 1); }"""


def main(png: str | None) -> None:
    on_gpu = torch.cuda.is_available()
    device = "cuda" if on_gpu else "cpu"
    turn = 1.03 * torch.tensor([[math.cos(0.07), math.sin(0.07)], [-math.sin(0.07), math.cos(0.07)]], device=device)
    arms = torch.tensor([[0.045, 0], [-0.045, 0]], device=device).repeat(BORN // 2, 1)

    context = moderngl.create_context(standalone=True, backend="egl", require=450)
    program = context.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT)
    screen = context.simple_framebuffer((SIDE, SIDE))
    screen.use()
    with gpubaton.Hub() as hub:
        gl = hub.opengl(context)
        tensors: Any = hub.cuda() if on_gpu else hub.host()

        def room_for(count: int) -> tuple[gpubaton.Buffer, moderngl.VertexArray]:
            points = hub.buffer((count, 2), "float32", host_visible=not on_gpu)
            return points, context.vertex_array(program, [(gl.view(points).moderngl(context), "2f", "at")])

        points, vertices = room_for(BORN)
        for count in range(0, FRAMES * BORN, BORN):
            if count + BORN > points.shape[0]:  # the old buffer goes once the GPU is done with it
                vertices.release()
                old, (points, vertices) = points, room_for(2 * points.shape[0])
                with tensors.hold(read=[old], discard=[points]) as (source, target):
                    torch.from_dlpack(target)[:count] = torch.from_dlpack(source)[:count]
            with tensors.write(points) as view:
                cloud = torch.from_dlpack(view)
                cloud[:count] = cloud[:count] @ turn
                cloud[count : count + BORN] = arms + 0.004 * torch.randn_like(arms)
            with gl.read(points), context.query(primitives=True) as drawn:
                screen.clear()
                vertices.render(context.POINTS, count + BORN)
        print(f"{drawn.primitives} points; {points.route(tensors, gl)}, {hub.counters.bytes_copied} bytes copied")
        vertices.release()
    if png:
        Image.frombytes("RGB", screen.size, screen.read()).save(png)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
