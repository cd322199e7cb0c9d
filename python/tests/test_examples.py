"""They need torch, and run on the CPU where it has no CUDA."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import lacking
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples/python"


def run(name, *arguments):
    if not importlib.util.find_spec("torch"):
        lacking("torch is not installed")
    result = subprocess.run([sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_window_has_what_the_model_learnt(tmp_path):
    run("live_model.py", "300", tmp_path / "last.png")
    blue = np.asarray(Image.open(tmp_path / "last.png"))[..., 2]
    assert blue.mean(axis=1) == pytest.approx(np.linspace(0, 255, len(blue)), abs=20)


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
