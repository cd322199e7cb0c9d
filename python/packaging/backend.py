"""scikit-build-core, with NVIDIA's own wheels in place of a CUDA toolkit where the machine has none."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import build_sdist, get_requires_for_build_sdist, prepare_metadata_for_build_wheel

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

# The oldest of 13, as its kernels run on every driver of that series.
CUDA_WHEELS = [f"nvidia-{name}==13.0.*" for name in ("cuda-nvcc", "cuda-crt", "cuda-runtime", "cuda-cccl", "nvvm")]


def _takes_cuda_wheels() -> bool:
    """nvcc needs a C++ compiler, even for code that runs only on the GPU."""
    has_toolkit = shutil.which("nvcc") or os.environ.get("CUDAToolkit_ROOT")  # noqa: SIM112
    return not has_toolkit and bool(shutil.which("g++"))


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return [*build.get_requires_for_build_wheel(config_settings), *(CUDA_WHEELS if _takes_cuda_wheels() else [])]


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    settings = dict(config_settings or {})
    for folder in sys.path if _takes_cuda_wheels() else []:
        if (Path(folder) / "nvidia/cu13/bin/nvcc").exists():
            settings["cmake.define.GBT_CUDA_WHEELS"] = str(Path(folder) / "nvidia/cu13")
    return str(build.build_wheel(wheel_directory, settings, metadata_directory))
