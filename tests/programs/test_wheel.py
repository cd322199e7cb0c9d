"""Wheels work in a clean environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]
QUICKLY = ["-Ccmake.define.GBT_NVCC_TARGETS=-arch=sm_75", "-Ccmake.build-type=Debug"]
PROGRAM = """
import gpubaton, PIL.Image, sys, urllib.request
assert gpubaton.__file__.startswith(sys.prefix)
gpubaton.show(PIL.Image.new("RGB", (7, 5), (1, 2, 3)), save="shown.png")
assert b"Viewer" in urllib.request.urlopen(gpubaton.Window(serve=True).url + "viewer.js").read()
print(PIL.Image.open("shown.png").getpixel((6, 4)))
"""


@pytest.fixture
def run(tmp_path):
    def result_of(*command, status=0):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        variables["no_proxy"] = variables.get("no_proxy", "") + ",127.0.0.1"
        result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    result_of(sys.executable, "-m", "venv", "clean")
    return result_of


@pytest.mark.skipif(not shutil.which("micromamba"), reason="there is no micromamba to fetch a compiler for glibc 2.28")
def test_the_manylinux_wheel_needs_no_development_package(run, tmp_path):
    run(SOURCE / "scripts/make-wheel.sh", tmp_path, *QUICKLY)
    (wheel,) = tmp_path.glob("gpubaton-*-cp310-abi3-manylinux_2_28_x86_64.whl")
    assert wheel.stat().st_size < 25e6
    run("clean/bin/pip", "install", wheel)
    assert run("clean/bin/python", "-c", PROGRAM).stdout == "(1, 2, 3)\n"
    doctor = run("clean/bin/gpubaton", "doctor", "--json")
    assert json.loads(doctor.stdout)["version"] == wheel.name.split("-")[1]
    assert "built without" not in doctor.stderr
    run("clean/bin/gpubaton", "demo", "--frames=2", "--particles=1000", "--out=demo.png")
    assert (tmp_path / "demo.png").stat().st_size


def test_a_git_url_needs_no_header_and_says_what_is_left_out(run):
    hidden = "-Ccmake.define.CMAKE_IGNORE_PATH=/usr/include;/usr/include/x86_64-linux-gnu;/usr/include/vkd3d"
    source = f"git+{SOURCE.as_uri()}" if (SOURCE / ".git").exists() else SOURCE
    run("clean/bin/pip", "install", *QUICKLY, hidden, "-Ccmake.define.GBT_WITH_CUDA=OFF", source)
    assert run("clean/bin/python", "-c", PROGRAM).stdout == "(1, 2, 3)\n"
    said = run("clean/bin/gpubaton", "doctor", status=1).stderr
    assert "without Vulkan: it needs the Vulkan 1.3 headers" in said
    assert "without OpenGL" in said
