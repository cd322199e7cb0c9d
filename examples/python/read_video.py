"""A video file becomes batches of torch tensors, ready for a model. Usage: read_video.py FILE"""

import sys

import torch

import gpubaton

video = gpubaton.Video(sys.argv[1], size=(224, 224), mean=0.5, std=0.5)
print(f"The file has {len(video)} frames of {video.width}x{video.height}, and {video.rate:g} play in a second.")

means = []
for batch in video.batches(16):
    frames = torch.from_dlpack(batch)  # The shape is (16, 3, 224, 224), and the values run from -1 to 1.
    means.append(frames.mean(dim=(1, 2, 3)))

print(f"The brightest is frame {torch.cat(means).argmax()}.")
