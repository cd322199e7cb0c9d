"""Publishes 100 frames on the channel "counter". Run receive_frames.py in another terminal."""

import numpy

import gpubaton

with gpubaton.Hub() as hub:
    host = hub.host()
    with hub.publish("counter", gpubaton.TextureDesc(640, 480, "rgba8-unorm")) as channel:
        channel.wait_for_subscribers()
        for number in range(100):
            with channel.write(host) as frame:
                host.upload(frame.texture, numpy.full((480, 640, 4), number, "uint8"))
