"""OpenGL draws a ball in random places. A network learns where it is, from the colour and the depth."""

import random
import sys
from typing import Any

import moderngl
import torch

import gpubaton

SIDE, STEPS = 32, 400
VERTEX = """#version 450
void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }"""
FRAGMENT = f"""#version 450
uniform vec2 centre;
out vec4 colour;
void main() {{
    vec2 away = (gl_FragCoord.xy / {SIDE} - centre) * 4;
    if (length(away) > 1) discard;
    float height = sqrt(1 - dot(away, away));
    colour = vec4(height * vec3(1, 0.5, 0.2), 1);
    gl_FragDepth = 1 - height / 2;
}}"""


def main() -> None:
    on_gpu = torch.cuda.is_available()
    device = "cuda" if on_gpu else "cpu"
    model = torch.nn.Sequential(torch.nn.AvgPool2d(4), torch.nn.Flatten(0), torch.nn.Linear(4 * 8 * 8, 2)).to(device)
    optimizer, errors = torch.optim.Adam(model.parameters(), 0.003), []

    context = moderngl.create_context(standalone=True, backend="egl", require=450)
    ball = context.vertex_array(context.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT), [])
    with gpubaton.Hub() as hub:
        gl = hub.opengl(context)
        tensors: gpubaton.Port[Any]
        converter: gpubaton.DevicePort[Any]
        if on_gpu:
            tensors = converter = hub.cuda()
        else:
            tensors, converter = hub.host(), hub.vulkan()
        colour, depth = hub.texture(SIDE, SIDE), hub.texture(SIDE, SIDE, "depth32-float")
        target = context.detect_framebuffer(gl.framebuffer(colour, depth=depth))
        rgbd = hub.buffer((4, SIDE, SIDE), "float32", host_visible=not on_gpu)
        rgb = rgbd.reinterpret((3, SIDE, SIDE), "float32")
        nearness = rgbd.reinterpret((SIDE, SIDE), "float32", offset=rgb.nbytes)

        for _ in range(STEPS):
            centre = random.uniform(0.25, 0.75), random.uniform(0.25, 0.75)
            with gl.discard(colour, depth), context.scope(target, context.DEPTH_TEST):
                target.clear()
                ball.program["centre"] = centre
                ball.render(vertices=3)
            converter.from_texture(colour, rgb)
            converter.from_texture(depth, nearness, scale=-1, bias=1)
            with tensors.read(rgbd) as view:  # the backward pass reads it too
                loss = (model(torch.from_dlpack(view)) - torch.tensor(centre, device=device)).square().sum()
                optimizer.zero_grad()
                loss.backward()
            optimizer.step()
            errors.append(loss.detach().sqrt())

        error = SIDE * torch.stack(errors[-50:]).mean().item()
        print(f"found to within {error:.2f} pixels; {colour.route(gl, converter)}")
    sys.exit(error > 2)


if __name__ == "__main__":
    main()
