"""torch writes 100,000 points, and OpenGL draws them from the same memory."""

import moderngl
import torch

import gpubaton

context = moderngl.create_context(standalone=True, backend="egl")
screen = context.simple_framebuffer((256, 256))
program = context.program(
    vertex_shader="#version 330\n in vec2 at; void main() { gl_Position = vec4(at, 0, 1); }",
    fragment_shader="#version 330\n out vec4 colour; void main() { colour = vec4(1); }",
)

with gpubaton.Hub() as hub:
    cuda, gl = hub.cuda(), hub.opengl(context)
    points = hub.buffer((100_000, 2), "float32")

    with cuda.write(points) as view:
        torch.from_dlpack(view).uniform_(-0.5, 0.5)  # The tensor is the buffer's own memory.

    with gl.read(points) as view:  # The GPU waits for torch; the CPU goes on.
        screen.use()
        screen.clear()
        context.vertex_array(program, view.moderngl(context), "at").render(context.POINTS)

print(screen.read(components=1).count(255), "pixels are lit.")
