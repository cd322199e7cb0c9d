import contextlib
import os
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest
from PIL import Image

FULL_SCREEN = """#version 450
void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, -0.5, 1); }"""


def pattern(shape, dtype="uint8", seed=0):
    """Random, so that no swapped axis or shifted row passes. Floats are whole steps of 1/255."""
    steps = np.random.default_rng(seed).integers(0, 256, shape)
    return (steps / 255 if np.dtype(dtype).kind == "f" else steps).astype(dtype)


def saved(window, folder):
    window.save(folder / "picture.png")
    return np.asarray(Image.open(folder / "picture.png").convert("RGBA"))


def opaque(rgb):
    return np.dstack([rgb, np.full(rgb.shape[:2], 255, "uint8")])


def downloaded(host, resource, **part):
    return np.asarray(host.download(resource, **part))


def same(found, wanted):
    np.testing.assert_array_equal(found, wanted, strict=True)


def eventually(condition, seconds=20):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return result


def lacking(reason):
    """What only a GPU machine has."""
    (pytest.fail if os.environ.get("GBT_REQUIRE_GPU") else pytest.skip)(reason)


def stall(torch):
    """The current stream spins for about 50 ms."""
    torch.cuda._sleep(100_000_000)


def pass_through(turn):
    with turn as frame:
        return frame


def outlast_a_read(turn, port, number):
    """The port still holds the frame when the read ends."""
    with contextlib.ExitStack() as later, turn as frame:
        assert frame.number == number
        later.enter_context(port.read(frame.resource))


def run_python(program, **environment):
    """It must end well, and silently but for what it prints. None takes a variable out."""
    variables = {name: value for name, value in (os.environ | environment).items() if value is not None}
    command = [sys.executable, "-c", textwrap.dedent(program)]
    result = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=100, check=False)
    assert (result.returncode, result.stderr) == (0, ""), f"{result.returncode}: {result.stderr}"
    return result.stdout


def read_in_opengl(gl, context, buffer):
    """By way of a copy, as shared memory cannot be mapped."""
    plain = context.buffer(reserve=buffer.nbytes)
    with gl.read(buffer) as view:
        context.copy_buffer(plain, view.moderngl(context), buffer.nbytes, read_offset=buffer.offset)
    data = plain.read()
    plain.release()
    return np.frombuffer(data, buffer.dtype).reshape(buffer.shape)


def draw(context, body, textures=""):
    """Covers the framebuffer in use at a depth of 0.25. `body` gives the colour of pixel `at`."""
    fragment = f"""#version 450
        {textures} out vec4 colour; void main() {{ ivec2 at = ivec2(gl_FragCoord.xy); colour = {body}; }}"""
    program = context.program(vertex_shader=FULL_SCREEN, fragment_shader=fragment)
    context.vertex_array(program, []).render(vertices=3)


class OnlyDLPack:
    """Hides all of an array but the protocol."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def hide_vulkan(monkeypatch):
    """Programs that are started from now on find no Vulkan driver."""
    for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(name, "/nonexistent.json")
