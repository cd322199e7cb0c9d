"""NVDEC decodes a raw H.264 file, and torch reads each frame on the GPU. Usage: decode_video.py CLIP.h264"""

import sys

import torch

import gpubaton

with gpubaton.Hub() as hub, open(sys.argv[1], "rb") as file:
    cuda = hub.cuda()
    decoder = gpubaton.Decoder(cuda, "h264", linear=True, byte_stream=True)
    means = []
    for frame in decoder.decode(iter(lambda: file.read(1 << 16), b"")):
        with cuda.read(frame.texture) as view:
            rgba = torch.from_dlpack(view)  # The shape is (height, width, 4), and the dtype is uint8.
            means.append(rgba[..., :3].float().mean())

print(f"{len(means)} frames have a mean brightness of {torch.stack(means).mean():.1f}.")
