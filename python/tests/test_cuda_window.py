"""Arrays on CUDA in a Window."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import OnlyDLPack, opaque, pattern, run_python, same, saved, stall
from live import Client, smooth
from looks import LOOKS
from PIL import Image
from screen import enlarged, expect_on_screen, glx_has_mesa, needs_a_display, stalled_display

import gpubaton


def rgb(seed):
    return pattern((6, 9, 3), seed=seed)


def chw(torch, seed):
    return torch.tensor(rgb(seed) / 255, dtype=torch.float32, device="cuda").permute(2, 0, 1).contiguous()


@pytest.fixture
def window(gpu):
    with gpubaton.Window(size=(90, 60)) as made:
        yield made
        assert made.on_screen


def test_a_window_takes_cuda_and_cpu_arrays_in_turn(torch, tmp_path):
    with gpubaton.Window(headless=True) as window:
        for seed, device, dtype in [(1, "cuda", "float32"), (2, "cpu", "uint8"), (3, "cuda", "int64")]:
            window.show(torch.tensor(pattern((3, 6, 9), dtype, seed), device=device))
            torch.cuda.synchronize()
            same(saved(window, tmp_path), opaque(pattern((3, 6, 9), seed=seed).transpose(1, 2, 0)))


@pytest.mark.parametrize("case", LOOKS)
def test_cuda_paints_as_the_cpu_does(cupy, tmp_path, case):
    array, options, _ = LOOKS[case]
    with gpubaton.Window(headless=True) as window:
        window.show(array, **options)
        wanted = saved(window, tmp_path)
        window.show(cupy.asarray(array), **options)
        np.testing.assert_allclose(saved(window, tmp_path).astype(int), wanted, atol=1)


def test_limits_come_from_the_data_with_no_wait(torch, tmp_path):
    depth = torch.linspace(2, 7, 256, device="cuda").expand(300, 256).to(torch.float32)
    with gpubaton.Window(headless=True) as window:
        window.show(depth)
        for _ in range(10):
            stall(torch)
        window.show(depth)
        assert not torch.cuda.current_stream().query()
        same(saved(window, tmp_path)[299, :, 0], np.arange(256, dtype="uint8"))


def test_bfloat16_is_shown(torch, tmp_path):
    gpubaton.show(torch.tensor([[0, 0.5, 1]], dtype=torch.bfloat16, device="cuda"), save=tmp_path / "a.png")
    assert np.asarray(Image.open(tmp_path / "a.png"))[0, :, 0].tolist() == [0, 128, 255]


def test_a_live_view_is_encoded_on_the_gpu(torch):
    picture = smooth(301, 403)
    with gpubaton.Window(serve=True) as window, Client(window) as client:
        window.show(torch.tensor(picture, device="cuda"))
        header, found = client.next()
        assert not header["is_exact"]
        assert np.abs(found[..., :3] - picture.astype(int)).mean() < 2
        assert window._live.encoder._on_gpus[0]
        client.send(type="probe", x=400, y=3)
        assert client.value() == "row 3, column 400: " + ", ".join(map(str, picture[3, 400]))
        same(client.next()[1], opaque(picture))


def test_a_late_browser_sees_each_frameworks_array_as_it_was_shown(torch, cupy, jax, monkeypatch):
    run, painted = gpubaton._native.painter_run, []
    monkeypatch.setattr(gpubaton._native, "painter_run", lambda *given: painted.append(run(*given)))
    ways = [
        (lambda array: torch.tensor(array, device="cuda"), torch.Tensor.zero_),
        (cupy.asarray, lambda array: array.fill(0)),
        (jax.numpy.asarray, lambda array: array.delete()),
        (torch.tensor, torch.Tensor.zero_),
    ]
    with gpubaton.Window(serve=True) as window, Client(window) as client:
        for make, spoil in ways:
            before = len(painted)
            for seed in range(5):
                array = make(rgb(seed))
                window.show(array)
                spoil(array)
            assert len(painted) == before
            same(client.next()[1], opaque(rgb(4)))
        assert len(painted) == 3
        other = cupy.asarray(rgb(7))
        window.show(OnlyDLPack(other))
        other.fill(0)
        same(client.next()[1], opaque(rgb(7)))


def test_a_browser_waits_for_a_slow_tensor_and_the_loop_does_not(torch):
    side, tensor, pictures = torch.cuda.Stream(), chw(torch, 0), [chw(torch, seed) for seed in range(4)]
    torch.cuda.synchronize()
    with gpubaton.Window(serve=True) as window, Client(window) as client:
        for seed, picture in enumerate(pictures):
            with torch.cuda.stream(side):
                for _ in range(10):
                    stall(torch)
                window.show(tensor.copy_(picture))
                tensor.zero_()
            assert not side.query() or seed == 0  # The first call loads kernels, which waits for the GPU.
            same(client.next()[1], opaque(rgb(seed)))


def test_a_watched_loop_gives_whole_pictures_in_flat_memory(torch):
    """Each picture is flat, so one whose copy was reused too early would show."""
    tensor, seen = torch.empty(3, 1080, 1920, device="cuda"), []
    with gpubaton.Window(serve=True) as window, Client(window) as client, ThreadPoolExecutor(1) as browser:
        before = torch.cuda.memory_allocated()
        watching = browser.submit(lambda: seen.extend(client.next()[1][..., 0] for _ in range(30)))
        for step in itertools.takewhile(lambda _: not watching.done(), itertools.count()):
            window.show(tensor.fill_(step % 5 / 4))
            assert torch.cuda.memory_allocated() - before < 6 * tensor.nbytes
        watching.result()
    assert max(np.ptp(each) for each in seen) <= 2
    assert len({each[0, 0] for each in seen}) > 1


@pytest.mark.parametrize("height", [60, 600])
def test_a_browser_does_not_break_a_capture(torch, height):
    picture, graph = smooth(height, 403), torch.cuda.CUDAGraph()
    tensor, total = torch.tensor(picture, device="cuda"), torch.zeros(1, device="cuda")
    with gpubaton.Window(serve=True) as window, Client(window) as client:
        window.show(tensor)
        with torch.cuda.graph(graph):
            total += 1
            found = client.next()[1]
            client.send(type="probe", x=4, y=3)
            assert client.value().startswith("row 3, column 4")
            total += 2
    graph.replay()
    assert total.item() == 3
    assert np.abs(found[..., :3] - picture.astype(int)).mean() < 2


@needs_a_display
def test_each_framework_reaches_the_screen(window, torch, cupy, jax):
    makers = [lambda array: torch.tensor(array, device="cuda"), cupy.asarray, np.asarray, jax.numpy.asarray]
    for seed, (make, times) in enumerate(zip(makers, [10, 5, 2, 1], strict=True)):
        picture = pattern((60 // times, 90 // times, 3), seed=seed)
        window.show(make(picture))
        expect_on_screen(window, enlarged(picture, times))


@needs_a_display
def test_the_screen_waits_for_a_slow_tensor_and_the_loop_does_not(window, torch):
    side, tensor, pictures = torch.cuda.Stream(), chw(torch, 0), [chw(torch, seed) for seed in range(4)]
    torch.cuda.synchronize()
    for seed, picture in enumerate(pictures):
        with torch.cuda.stream(side):
            for _ in range(10):
                stall(torch)
            window.show(tensor.copy_(picture))
            tensor.zero_()
        assert not side.query() or seed == 0  # the first loads kernels, which waits for the GPU
        expect_on_screen(window, enlarged(rgb(seed), 10))
    assert window._pane._staging is None


@needs_a_display
def test_a_stalled_display_does_not_hold_the_gpu(window, torch):
    with stalled_display(window, chw(torch, 0)):
        for seed in range(50):
            window.show(chw(torch, seed))
        torch.cuda.synchronize()
    expect_on_screen(window, enlarged(rgb(49), 10))


@needs_a_display
def test_a_long_loop_leaves_its_last_tensor_on_the_screen(window, torch):
    pictures = [chw(torch, seed) for seed in range(7)]
    for step in range(2000):
        window.show(pictures[step % 6])
    window.show(pictures[6])
    expect_on_screen(window, enlarged(rgb(6), 10))


NO_VULKAN = {"VK_DRIVER_FILES": os.devnull, "VK_ICD_FILENAMES": os.devnull}
MESA = {"__GLX_VENDOR_LIBRARY_NAME": "mesa", "LIBGL_ALWAYS_SOFTWARE": "1"}


@needs_a_display
@pytest.mark.parametrize(("is_mesa", "has_vulkan"), [(False, False), (True, True), (True, False)])
def test_a_screen_that_cannot_share_gets_a_copy(torch, is_mesa, has_vulkan):
    drivers = (MESA if is_mesa else {}) | ({} if has_vulkan else NO_VULKAN)
    if is_mesa and not glx_has_mesa():
        pytest.skip("there is no libGLX_mesa.so.0")
    program = """
        import gpubaton, logging, torch
        from helpers import pattern
        from screen import enlarged, expect_on_screen
        logging.disable(logging.WARNING)
        with gpubaton.Window(size=(90, 60)) as window:
            for device, times in [("cpu", 10), ("cuda", 10), ("cuda", 5), ("cpu", 2)]:
                for seed in range(20):
                    picture = pattern((60 // times, 90 // times, 3), seed=seed)
                    window.show(torch.tensor(picture, device=device))
                expect_on_screen(window, enlarged(picture, times))
            print(window.on_screen, window._pane.port.device.software, window._pane._staging is not None)
    """
    path = os.pathsep.join([os.path.dirname(__file__), os.environ.get("PYTHONPATH", "")])
    assert run_python(program, PYTHONPATH=path, **drivers) == f"True {is_mesa} True\n"


@needs_a_display
def test_a_program_may_end_while_its_tensor_is_on_the_way(torch):
    program = """
        import gpubaton, torch
        window, picture = gpubaton.Window(), torch.ones(5, 5, device="cuda")
        for _ in range(2):
            torch.cuda._sleep(500_000_000)
            window.show(picture)
        print(window.on_screen)
    """
    assert run_python(program) == "True\n"
