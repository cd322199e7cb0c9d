"""show and Window: what they save, and what they put on an X screen."""

import ctypes

import numpy as np
import pytest
from helpers import OnlyDLPack, eventually, opaque, pattern, run_python, same, saved
from PIL import Image
from screen import enlarged, expect_on_screen, needs_a_display, on_display_thread, place_of, stalled_display, xdotool

import gpubaton

RGB = pattern((6, 9, 3))
RGBA = pattern((6, 9, 4))
GREY = RGB[..., 1]


def wide_grey(mode):
    return Image.frombytes(mode, (9, 6), (GREY.astype("uint16") * 257).tobytes())


PICTURES = {
    "hwc": (RGB, {}, opaque(RGB)),
    "chw-float": ((RGB / 255).astype("float32").transpose(2, 0, 1).copy(), {}, opaque(RGB)),
    "hw": (RGB[..., 1], {}, opaque(RGB[..., [1, 1, 1]])),
    "reversed": (RGB[::-1, :, ::-1], {"flip": True, "channels": "bgr"}, opaque(RGB)),
    "float64": (RGBA / 255, {}, RGBA),
    "int64": (RGBA.astype("int64"), {}, RGBA),
    "uint16": (RGB.astype("uint16") * 257, {}, opaque(RGB)),
    "bool": (RGB > 99, {}, opaque((RGB > 99) * np.uint8(255))),
    "limits": (RGB.astype("float32") * 2 - 100, {"limits": (-100, 410)}, opaque(RGB)),
    "inverted": (RGB, {"limits": (255, 0)}, opaque(255 - RGB)),
    "not-finite": (np.float32([[np.nan, np.inf, -np.inf]]), {}, opaque(np.uint8([[[0] * 3, [255] * 3, [0] * 3]]))),
    "dlpack": (OnlyDLPack(RGB), {}, opaque(RGB)),
    "pillow": (Image.fromarray(RGB), {}, opaque(RGB)),
    "pillow-palette": (Image.fromarray(RGB).quantize(), {}, opaque(RGB)),
    "pillow-bits": (Image.fromarray(GREY > 99), {}, opaque(np.dstack([GREY > 99] * 3) * np.uint8(255))),
    "pillow-int32": (Image.fromarray(GREY.astype("int32")), {}, opaque(RGB[..., [1, 1, 1]])),
    "pillow-float": (Image.fromarray((GREY / 255).astype("float32")), {}, opaque(RGB[..., [1, 1, 1]])),
    "pillow-16": (wide_grey("I;16"), {}, opaque(RGB[..., [1, 1, 1]])),
    "pillow-16-little": (wide_grey("I;16L"), {}, opaque(RGB[..., [1, 1, 1]])),
    "pillow-16-big": (wide_grey("I;16B"), {}, opaque(RGB[..., [1, 1, 1]])),
    "pillow-cmyk": (Image.fromarray(RGB).convert("CMYK"), {}, opaque(RGB)),
    "pillow-grey-alpha": (Image.fromarray(RGBA[..., 2:]), {}, RGBA[..., [2, 2, 2, 3]]),
}


@pytest.fixture(scope="module")
def headless():
    with gpubaton.Window(headless=True) as window:
        yield window


@pytest.mark.parametrize("case", PICTURES)
def test_each_kind_of_array_is_a_picture(headless, tmp_path, case):
    array, options, wanted = PICTURES[case]
    headless.show(array, **options)
    same(saved(headless, tmp_path), wanted)


def test_a_picture_can_be_saved_again(headless, tmp_path):
    headless.show(RGBA)
    for _ in range(2):
        same(saved(headless, tmp_path), RGBA)


@pytest.mark.parametrize(
    ("array", "options", "words"),
    [
        (np.zeros(5), {}, "not that of a picture"),
        (np.zeros((0, 5)), {}, "not that of a picture"),
        (np.zeros((2, 2), "complex64"), {}, "its real part"),
        (np.broadcast_to(np.uint8(0), (1, 1 << 32)), {}, "a side must be under"),
        (RGB, {"limits": (1, 1)}, "two finite values"),
        (RGB, {"limits": (0, 1, 2)}, "two finite values"),
        (RGB[1:], {"channels": "rgz"}, "rgz"),
        (GREY, {"cmap": "viridiss"}, "no colour map"),
        (RGB, {"cmap": "viridis"}, "for one channel"),
        (GREY / 2, {"cmap": "labels"}, "labels are integers"),
        (RGB, {"layout": "WHC"}, "must be one of"),
        (RGB, {"columns": 0}, "above 0"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_refused_array_leaves_the_last_picture(headless, tmp_path, array, options, words):
    headless.show(RGB)
    with pytest.raises(gpubaton.Error, match=words):
        headless.show(array, **options)
    same(saved(headless, tmp_path), opaque(RGB))


def test_without_a_display_it_says_so_and_saves(tmp_path):
    program = f"""
        import gpubaton, numpy, warnings
        picture = numpy.full((2, 5), 0.2)
        try:
            gpubaton.show(picture)
        except gpubaton.UnsupportedError as error:
            print(error)
        with warnings.catch_warnings(record=True) as warned:
            window = gpubaton.Window()
        print(warned[0].message, window.on_screen)
        window.show(picture)
        gpubaton.show(picture, save="{tmp_path}/saved.png")
    """
    assert run_python(program, DISPLAY=None, WAYLAND_DISPLAY=None).splitlines() == [
        "there is no display; to see it in a browser, pass serve=True, and to write a file, save='picture.png'",
        "there is no display, so nothing is shown; to see it in a browser, pass serve=True False",
    ]
    assert Image.open(tmp_path / "saved.png").getpixel((4, 1)) == (51, 51, 51)


@needs_a_display
def test_the_screen_has_the_latest_picture_at_any_size():
    with gpubaton.Window(size=(90, 60)) as window:
        window.show(RGB)
        expect_on_screen(window, enlarged(RGB, 10))
        on_display_thread(window, "SetWindowSize", 200, 120)
        expect_on_screen(window, np.pad(enlarged(RGB, 20), [(0, 0), (10, 10), (0, 0)]))
        for seed in range(20):
            window.show(pattern((12, 20, 3), seed=seed))
        expect_on_screen(window, enlarged(pattern((12, 20, 3), seed=19), 10))


@needs_a_display
def test_a_stalled_display_does_not_hold_the_loop():
    with gpubaton.Window(size=(90, 60)) as window:
        with stalled_display(window, RGB):
            for seed in range(50):
                window.show(pattern((6, 9, 3), seed=seed))
        expect_on_screen(window, enlarged(pattern((6, 9, 3), seed=49), 10))


@needs_a_display
def test_the_mouse_and_the_keys_of_a_local_window_reach_the_program():
    with gpubaton.Window(size=(180, 60)) as window:
        window.show(RGB)
        expect_on_screen(window, np.pad(enlarged(RGB, 10), [(0, 0), (45, 45), (0, 0)]))
        assert window.events() == []
        left, top = place_of(window)
        xdotool("mousemove", left + 70, top + 40, "mousedown", 1, "mouseup", 1, "click", 4, "keydown", "w")
        try:
            eventually(lambda: window.held == {"w"})
        finally:
            xdotool("keyup", "w", "mousemove", 1000, 1000)
        assert [each for each in window.events() if each.kind != "move"][:4] == [
            gpubaton.Event("press", 2.5, 4, "mouse_left"),
            gpubaton.Event("release", 2.5, 4, "mouse_left"),
            gpubaton.Event("scroll", 2.5, 4, amount=1),
            gpubaton.Event("press", 2.5, 4, "w"),
        ]


@needs_a_display
def test_the_user_closes_one_of_two_windows(tmp_path):
    with gpubaton.Window(size=(90, 60)) as first, gpubaton.Window(size=(90, 60)) as second:
        second.show(255 - RGB)
        on_display_thread(second, "SetWindowShouldClose", True)
        second.wait()
        assert (first.is_open, second.is_open) == (True, False)
        first.show(RGB)
        expect_on_screen(first, enlarged(RGB, 10))
        same(saved(second, tmp_path), opaque(255 - RGB))
    with pytest.raises(gpubaton.StaleHandleError, match="the window is closed"):
        first.show(RGB)


@needs_a_display
def test_a_screen_that_the_ring_is_not_for_gets_a_copy():
    with gpubaton.Window(size=(90, 60)) as window:
        window._feed.readers.remove(window._pane.port)
        for times in (10, 5):
            picture = pattern((60 // times, 90 // times, 3))
            window.show(picture)
            expect_on_screen(window, enlarged(picture, times))


@needs_a_display
def test_a_failure_of_the_display_does_not_pass_for_a_closed_window(monkeypatch):
    def fail(*_):
        raise RuntimeError("the blit failed")

    with pytest.raises(RuntimeError, match="the blit failed"), gpubaton.Window(size=(90, 60)) as window:
        monkeypatch.setattr(gpubaton._native, "window_draw_texture", fail)
        window.show(RGB)
        assert window._pane.dismissed.wait(10)
    with pytest.raises(gpubaton.StaleHandleError):
        window.show(RGB)
    window.close()


@needs_a_display
def test_the_callers_context_stays_current(context):
    current = ctypes.CDLL("libEGL.so.1").eglGetCurrentContext
    with gpubaton.Window(size=(90, 60)) as window:
        before = current()
        window.show(RGB)
        expect_on_screen(window, enlarged(RGB, 10))
        assert current() == before != 0


@needs_a_display
def test_a_program_may_end_with_its_window_open():
    program = """
        import gpubaton, numpy
        window = gpubaton.Window()
        window.show(numpy.ones((5, 5)))
        print(window.on_screen)
    """
    assert run_python(program) == "True\n"


@needs_a_display
def test_a_window_lives_beside_the_programs_own_glfw():
    program = """
        import glfw, gpubaton, numpy, threading, time
        glfw.init()
        own, threads = glfw.create_window(50, 50, "own", None, None), set()
        glfw.set_window_size_callback(own, lambda *_: threads.add(threading.current_thread().name))
        with gpubaton.Window() as window:
            for size in range(60, 80):
                glfw.set_window_size(own, size, size)
                window.show(numpy.ones((5, 5)))
                time.sleep(0.02)
                glfw.poll_events()
            glfw.terminate()
            window.show(numpy.zeros((5, 5)))
            time.sleep(0.1)
            print(threads, window.is_open)
    """
    assert run_python(program) == "{'MainThread'} True\n"


@needs_a_display
def test_a_display_that_does_not_answer_is_named():
    program = """
        import gpubaton, numpy
        try:
            gpubaton.show(numpy.ones((5, 5)))
        except gpubaton.UnsupportedError as error:
            print(error)
    """
    assert "Failed to open display nonsense" in run_python(program, DISPLAY="nonsense")
