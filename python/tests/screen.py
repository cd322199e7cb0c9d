"""What a Window has put on an X screen."""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from helpers import same
from PIL import ImageGrab

from gpubaton import _native

needs_a_display = pytest.mark.skipif(not os.environ.get("DISPLAY"), reason="there is no X display")


def glx_has_mesa():
    program = "import ctypes; ctypes.CDLL('libGLX_mesa.so.0')"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).returncode == 0


def on_display_thread(window, name, *arguments):
    function = ctypes.CDLL(window._display.glfw_path)["glfw" + name]
    handle = ctypes.c_void_p.from_address(window._pane.window)  # the struct's first member
    window._display.run(lambda: function(handle, *arguments))


def xdotool(*arguments):
    if not shutil.which("xdotool"):
        pytest.skip("there is no xdotool")
    subprocess.run(["xdotool", *map(str, arguments)], check=True)


def place_of(window):
    left, top = ctypes.c_int(), ctypes.c_int()
    on_display_thread(window, "GetWindowPos", ctypes.byref(left), ctypes.byref(top))
    return left.value, top.value


def expect_on_screen(window, wanted):
    x, y = place_of(window)
    end = time.monotonic() + 10
    while True:
        found = np.asarray(ImageGrab.grab((x, y, x + wanted.shape[1], y + wanted.shape[0]), xdisplay=""))
        if np.array_equal(found, wanted) or time.monotonic() > end:
            return same(found, wanted)
        time.sleep(0.02)


def enlarged(picture, times):
    return picture.repeat(times, 0).repeat(times, 1)


@contextlib.contextmanager
def stalled_display(window, picture):
    """The display's thread draws, and stays in the swap."""
    stalled, go_on = threading.Event(), threading.Event()
    swap = _native.window_swap
    window.show(picture)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_native, "window_swap", lambda each: (stalled.set(), go_on.wait(), swap(each)))
        try:
            window.show(picture)
            assert stalled.wait(10)
            yield
        finally:
            go_on.set()
