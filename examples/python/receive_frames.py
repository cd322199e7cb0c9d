"""Reads every frame of the channel "counter", until send_frames.py closes it."""

import numpy

import gpubaton

with gpubaton.Hub() as hub, hub.subscribe("counter") as channel:
    host = hub.host()
    try:
        while True:
            with channel.read(host) as frame:
                pixels = numpy.asarray(host.download(frame.texture))
            print(f"Frame {frame.number} has the value {pixels[0, 0, 0]}.")
    except gpubaton.ClosedError:
        print("The publisher has closed the channel.")
