"""The examples run, and give the right values. Most need torch, and some of those also run on the CPU."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import eventually, hide_vulkan, lacking
from live import Client
from PIL import Image
from screen import needs_a_display

import gpubaton

EXAMPLES = Path(__file__).parents[2] / "examples/python"


def run(name, *arguments, needs="torch"):
    if not importlib.util.find_spec(needs):
        lacking(f"{needs} is not installed")
    result = subprocess.run([sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_window_has_what_the_model_learnt(tmp_path):
    run("live_model.py", "300", tmp_path / "last.png")
    blue = np.asarray(Image.open(tmp_path / "last.png"))[..., 2]
    assert blue.mean(axis=1) == pytest.approx(np.linspace(0, 255, len(blue)), abs=20)


def test_mujoco_draws_a_falling_ball(monkeypatch):
    if not importlib.util.find_spec("mujoco"):
        pytest.skip("mujoco is not installed")
    monkeypatch.setenv("MUJOCO_GL", "egl")
    assert "(8, 84, 84, 3)" in run("mujoco_batch.py", needs="mujoco")


def test_frames_cross_the_network_into_a_drawn_buffer(tmp_path, monkeypatch):
    if not importlib.util.find_spec("torch"):
        lacking("torch is not installed")
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        monkeypatch.setenv(name, "lo")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    subprocess.run([*launcher, EXAMPLES / "send_over_network.py"], cwd=tmp_path, check=True, timeout=100)
    red = np.asarray(Image.open(tmp_path / "received.png"))[..., 0]
    assert np.array_equal(red, np.tile(np.arange(256), (256, 1)))


@pytest.mark.parametrize("start, has_vulkan", [("spawn", True), ("fork", True), ("fork", False)])
def test_workers_feed_one_trainer(start, has_vulkan, request, monkeypatch):
    if not has_vulkan:
        request.getfixturevalue("gpu")
        hide_vulkan(monkeypatch)
    assert "300 batches gave the weights [2.0, -3.0, 0.5]" in run("data_workers.py", start)


def test_the_mandelbrot_set_is_steered():
    if not importlib.util.find_spec("torch"):
        lacking("torch is not installed")
    with subprocess.Popen(
        [sys.executable, EXAMPLES / "steer_in_browser.py"], stderr=subprocess.PIPE, text=True
    ) as program:
        try:
            with Client(program.stderr.readline().split()[-1]) as client:
                first = client.next()[1]
                client.send(type="input", kind="scroll", amount=3)
                eventually(lambda: np.abs(client.next()[1] - first.astype(int)).mean() > 10)
                client.send(type="input", kind="press", name="q")
                assert program.wait(20) == 0
        finally:
            program.kill()


def test_the_model_finds_the_ball():
    assert "pixels; shared/" in run("render_to_model.py")


def test_the_cloud_keeps_its_oldest_points(tmp_path):
    said = run("point_cloud.py", tmp_path / "last.png")
    assert said.startswith("50000 points; shared/") and said.endswith(" 0 bytes copied\n")
    y, x = np.asarray(Image.open(tmp_path / "last.png"))[..., 0].nonzero()
    assert np.quantile(np.hypot(x - 256, y - 256), 0.9) > 256 * 0.045 * 1.03**90


def test_opengl_gets_the_waves_of_another_process(hub, gl, host, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    with hub.subscribe("waves") as channel:
        run("publish_waves.py", "60")
        with channel.read(gl, timeout=10) as frame:
            assert frame.number == 59 and frame.view.name
            heights = np.asarray(host.download(frame.resource))
    assert heights.mean() == pytest.approx(0.5, abs=0.01) and heights.std() > 0.01


def test_opengl_draws_torchs_points(gpu):
    assert int(run("torch_opengl.py").split()[0]) == pytest.approx(128 * 128, rel=0.02)


@needs_a_display
def test_the_moving_points_are_never_copied():
    said = run("moving_points.py")
    assert said.startswith("The route is shared/") and said.endswith(" 0 bytes were copied.\n")


def test_the_last_tensor_that_was_shown_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("show_tensor.py")
    red = np.asarray(Image.open("waves.png"))[0, :, 0]
    assert red == pytest.approx(127.5 + 127.5 * np.sin(np.linspace(-10, 10, 512) + 599 / 20), abs=1)


def test_the_triangle_is_upright_in_the_tensors(gpu):
    assert run("render_to_tensor.py").splitlines() == [
        "The bottom row has red 1.00 and depth 0.25.",
        "The top row has red 0.00 and depth 1.00.",
    ]


def test_the_brightest_frame_of_a_file_is_found(tmp_path):
    pytest.importorskip("av")
    with gpubaton.Window(headless=True) as window, window.record(tmp_path / "clip.mp4"):
        for step in range(40):
            window.show(np.full((144, 192, 3), 250 - 8 * abs(step - 23), "uint8"))
    assert run("read_video.py", tmp_path / "clip.mp4").splitlines() == [
        "The file has 40 frames of 192x144, and 30 play in a second.",
        "The brightest is frame 23.",
    ]


def test_torch_reads_every_decoded_frame(clips, cuda, host):
    clip = clips / "live" / "closed.h264"
    frames = gpubaton.Decoder(cuda, "h264", byte_stream=True).decode([clip.read_bytes()])
    mean = np.mean([np.asarray(host.download(frame.texture))[..., :3].mean() for frame in frames])
    count, *_, brightness = run("decode_video.py", clip).split()
    assert (int(count), float(brightness.rstrip("."))) == (100, pytest.approx(mean, abs=0.1))


def test_the_receiver_gets_every_frame_of_the_sender(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    with subprocess.Popen([sys.executable, EXAMPLES / "send_frames.py"]) as sender:
        try:
            said = subprocess.check_output([sys.executable, EXAMPLES / "receive_frames.py"], text=True, timeout=60)
            assert sender.wait(10) == 0
        finally:
            sender.kill()
    frames = [f"Frame {number} has the value {number}." for number in range(100)]
    assert said.splitlines() == [*frames, "The publisher has closed the channel."]


def test_a_network_runs_between_slangpys_shaders(gpu):
    pytest.importorskip("slangpy")
    assert run("network_in_slangpy.py") == "The route is shared/inline, and the error is 0.0000.\n"
