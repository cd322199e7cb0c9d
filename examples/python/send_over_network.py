"""One process paints frames into a shared buffer, and torch.distributed sends them straight into another's.

OpenGL draws from that buffer, and the last picture is saved as received.png. NCCL carries the frames between GPUs. With
no CUDA, Gloo carries them between CPUs. Start it with `torchrun --nproc-per-node 2`, or once on each of two machines.
"""

import os

import moderngl
import torch
import torch.distributed as distributed
from PIL import Image

import gpubaton

SIZE, FRAMES = 256, 60
VERTEX = """#version 450
void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }"""
FRAGMENT = """#version 450
layout(binding = 0) readonly buffer Frame { float heights[256][256]; };
out vec4 colour;
void main() { colour = vec4(heights[int(gl_FragCoord.y)][int(gl_FragCoord.x)], 0, 0.5, 1); }"""

has_cuda = torch.cuda.is_available()
if torch.cuda.device_count() == 1:  # NCCL refuses two ranks on one GPU, unless it takes them for two machines.
    os.environ["NCCL_HOSTID"] = f"rank-{os.environ['RANK']}"
elif has_cuda:
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
distributed.init_process_group("nccl" if has_cuda else "gloo")

with gpubaton.Hub() as hub:
    port: gpubaton.CudaPort | gpubaton.HostPort = hub.cuda() if has_cuda else hub.host()
    frame = hub.buffer((SIZE, SIZE), "float32", host_visible=not has_cuda, allow_copy=not has_cuda)
    if distributed.get_rank() == 1:
        ramp = torch.linspace(0, 1, SIZE, device="cuda" if has_cuda else "cpu")
        for number in range(1, FRAMES + 1):
            with port.discard(frame) as view:
                heights = torch.from_dlpack(view)
                heights.copy_(ramp * number / FRAMES)  # An engine could draw the frame on another port instead.
                distributed.send(heights, dst=0)
    else:
        context = moderngl.create_context(standalone=True, backend="egl", require=450)
        gl, screen = hub.opengl(context), context.simple_framebuffer((SIZE, SIZE))
        triangle = context.vertex_array(context.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT), [])
        screen.use()
        for _ in range(FRAMES):
            with port.discard(frame) as view:
                distributed.recv(torch.from_dlpack(view), src=1)  # The end of the hold waits for this, on the GPU.
            with gl.read(frame) as drawn:
                drawn.moderngl(context).bind_to_storage_buffer(0)
                triangle.render(vertices=3)
        Image.frombytes("RGB", screen.size, screen.read()).save("received.png")

distributed.destroy_process_group()
