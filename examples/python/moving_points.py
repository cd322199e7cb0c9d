"""torch moves a galaxy of points, and OpenGL draws them in a window from the same memory."""

import glfw
import moderngl
import torch

import gpubaton

glfw.init()
window = glfw.create_window(640, 640, "gpubaton", None, None)
if not window:
    raise SystemExit("GLFW could not open a window.")
glfw.make_context_current(window)
context = moderngl.create_context()
program = context.program(
    vertex_shader="#version 330\n in vec2 at; void main() { gl_Position = vec4(at, 0, 1); }",
    fragment_shader="#version 330\n out vec4 colour; void main() { colour = vec4(1, 0.7, 0.3, 1); }",
)

device = "cuda" if torch.cuda.is_available() else "cpu"
radius = torch.rand(20_000, device=device)
angle = torch.randint_like(radius, 2) * torch.pi + 0.2 * torch.randn_like(radius)

# 1. Create a hub, and attach a port for each API.
with gpubaton.Hub() as hub:
    gl = hub.opengl(context)
    tensors: gpubaton.CudaPort | gpubaton.HostPort = hub.cuda() if device == "cuda" else hub.host()

    # 2. Create a buffer that both ports can use.
    points = hub.buffer((20_000, 2), "float32", host_visible=device == "cpu")
    galaxy = context.vertex_array(program, gl.view(points).moderngl(context), "at")

    for _ in range(600):
        # 3. torch takes the buffer for the length of the block, and fills it.
        angle += 0.01 / (radius + 0.3)
        with tensors.discard(points) as view:
            xy = torch.from_dlpack(view)
            xy[:, 0], xy[:, 1] = radius * angle.cos(), radius * angle.sin()

        # 4. OpenGL takes the buffer, and draws it.
        with gl.read(points):
            context.clear()
            galaxy.render(context.POINTS)

        glfw.swap_buffers(window)
        glfw.poll_events()
        if glfw.window_should_close(window):
            break

    print(f"The route is {points.route(tensors, gl)}, and {hub.counters.bytes_copied} bytes were copied.")

# 5. The hub has closed while the OpenGL context still existed.
glfw.terminate()
