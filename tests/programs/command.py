"""Runs the built command as a user would."""

import json
import os
import subprocess
from pathlib import Path

PROGRAM = Path(os.environ["GPUBATON"]).resolve()
NO_VULKAN = {"VK_DRIVER_FILES": "/none.json", "VK_ICD_FILENAMES": "/none.json"}
NO_OPENGL = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/none.json"}
NO_OPENCL = {"OCL_ICD_VENDORS": "/none.icd"}
NO_CUDA = {"CUDA_VISIBLE_DEVICES": ""}


def run(*arguments, env=None, cwd=None, wrapper=()):
    headless = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY")}
    return subprocess.run(
        [*wrapper, PROGRAM, *map(str, arguments)],
        env=headless | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return result.stdout


def report(*arguments, **options):
    return json.loads(succeed(*arguments, "--json", **options))


def refuse(status, words, *arguments, **options):
    """The command says one line that has those words, and exits with that status."""
    result = run(*arguments, **options)
    assert result.returncode == status, (result.returncode, result.stderr)
    assert result.stderr.count("\n") == 1 and words in result.stderr, result.stderr
    return result
