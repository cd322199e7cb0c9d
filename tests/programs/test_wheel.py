"""pip builds a wheel from the last commit, by a git URL, which works in a clean environment outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[2]
PROGRAM = """
import gpubaton, PIL.Image, sys
assert gpubaton.__file__.startswith(sys.prefix)
gpubaton.show(PIL.Image.new("RGB", (7, 5), (1, 2, 3)), save="shown.png")
print(PIL.Image.open("shown.png").getpixel((6, 4)))
"""


def test_a_wheel_installs_with_its_command(tmp_path):
    def output(*command):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    output(sys.executable, "-m", "venv", "clean")
    quickly = ["cmake.define.GBT_NVCC_TARGETS=-arch=sm_75", "cmake.build-type=Debug"]
    source = f"git+{SOURCE.as_uri()}" if (SOURCE / ".git").exists() else SOURCE
    output("clean/bin/pip", "wheel", "--no-deps", *(f"--config-settings={each}" for each in quickly), source)
    (wheel,) = tmp_path.glob("gpubaton-*-cp310-abi3-linux_*.whl")
    output("clean/bin/pip", "install", wheel)
    assert output("clean/bin/python", "-c", PROGRAM) == "(1, 2, 3)\n"
    assert json.loads(output("clean/bin/gpubaton", "doctor", "--json"))["version"] == wheel.name.split("-")[1]
