import gc
import importlib
import logging
import os
import subprocess
import sys
from pathlib import Path

import moderngl
import pytest
from helpers import lacking

import gpubaton

os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")  # streams that share one cannot race
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(autouse=True)
def nothing_is_logged(caplog):
    """That includes the validation layer, and an object that could not be closed."""
    yield
    gc.collect()
    records = caplog.get_records("call") + caplog.records
    assert [each.message for each in records if each.name == "gpubaton" and each.levelno >= logging.WARNING] == []


@pytest.fixture(scope="session")
def the_context():
    return moderngl.create_context(standalone=True, backend="egl", require=450)


@pytest.fixture
def context(the_context):
    with the_context:
        yield the_context


@pytest.fixture
def hub(context):
    with gpubaton.Hub(validate=True) as made:
        yield made


@pytest.fixture
def host(hub):
    return hub.host()


@pytest.fixture
def vulkan(hub):
    return hub.vulkan()


@pytest.fixture
def gl(hub, context):
    yield hub.opengl(context)
    assert context.error == "GL_NO_ERROR"


@pytest.fixture(scope="session")
def gpu():
    try:
        return gpubaton.devices("cuda")[0]
    except gpubaton.UnsupportedError as error:
        lacking(str(error))


@pytest.fixture
def cuda(gpu, hub):
    return hub.cuda()


def framework(name):
    @pytest.fixture(scope="session", name=name)
    def imported(gpu):
        try:
            return importlib.import_module(name)
        except ImportError:
            lacking(f"{name} is not installed")

    return imported


torch, cupy, jax = map(framework, ["torch", "cupy", "jax"])


@pytest.fixture
def in_pool(torch):
    made = gpubaton.torch_pool()
    with torch.cuda.use_mem_pool(made):
        yield made


@pytest.fixture(scope="session")
def clips(gpu, tmp_path_factory):
    if "GBT_CLIPS" in os.environ:
        return Path(os.environ["GBT_CLIPS"])
    folder = tmp_path_factory.mktemp("clips")
    subprocess.run([sys.executable, Path(__file__).parents[2] / "scripts/clips.py", folder], check=True)
    return folder
