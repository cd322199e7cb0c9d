"""OpenGL draws a triangle, and its colour and depth become torch tensors on the GPU."""

import moderngl
import torch

import gpubaton

WIDTH, HEIGHT = 640, 480
VERTEX = """#version 330
const vec2 corners[3] = vec2[](vec2(-1, -1), vec2(1, -1), vec2(0, 1));
void main() { gl_Position = vec4(corners[gl_VertexID], -0.5, 1); }"""
FRAGMENT = """#version 330
out vec4 colour;
void main() { colour = vec4(1, 0.2, 0, 1); }"""

context = moderngl.create_context(standalone=True, backend="egl")
triangle = context.vertex_array(context.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT), [])
rgb = torch.empty(3, HEIGHT, WIDTH, device="cuda")
z = torch.empty(HEIGHT, WIDTH, device="cuda")

with gpubaton.Hub() as hub:
    cuda, gl = hub.cuda(), hub.opengl(context)
    colour = hub.texture(WIDTH, HEIGHT, "rgba8-unorm")
    depth = hub.texture(WIDTH, HEIGHT, "depth32-float")
    target = context.detect_framebuffer(gl.framebuffer(colour, depth=depth))

    with gl.discard(colour, depth):
        target.use()
        target.clear()
        context.enable(context.DEPTH_TEST)
        triangle.render(vertices=3)

    cuda.from_texture(colour, rgb, flip=True)  # OpenGL's first row is the bottom one.
    cuda.from_texture(depth, z, flip=True)

print(f"The bottom row has red {rgb[0, -1, 100]:.2f} and depth {z[-1, 100]:.2f}.")
print(f"The top row has red {rgb[0, 0, 100]:.2f} and depth {z[0, 100]:.2f}.")
