"""The module as a whole: its names, its errors, and what it needs."""

import ast
import logging
import pickle
import re
from pathlib import Path

import pytest
from helpers import run_python

import gpubaton
from gpubaton import _native
from gpubaton._base import errors

PACKAGE = Path(gpubaton.__file__).parent
HEADER = Path(__file__).parents[2] / "include/gpubaton/gpubaton.h"


def test_it_imports_with_no_gpu_and_no_other_package():
    program = """
        import sys
        before = set(sys.modules)
        import gpubaton
        packages = {name.split(".")[0] for name in set(sys.modules) - before}
        print(gpubaton.__version__, *packages - sys.stdlib_module_names)
        assert not any(name in open("/proc/self/maps").read() for name in ("libcuda", "libvulkan", "libEGL"))
    """
    assert run_python(program, CUDA_VISIBLE_DEVICES="").split() == [_native.version(), "gpubaton"]


def test_each_error_code_has_its_class():
    codes = re.findall(r"GBT_ERROR_(\w+) = (\d+)", HEADER.read_text())
    assert len(codes) == len(errors.BY_STATUS)
    for name, code in codes:
        made = errors.BY_STATUS[int(code)]
        assert made.__name__.upper() == name.replace("_", "").replace("TIMEOUT", "TIMEDOUT") + "ERROR"
        assert getattr(gpubaton, made.__name__) is made


def test_an_error_has_the_librarys_sentence_and_survives_a_pickle(hub, host, vulkan):
    points = hub.buffer(4, label="points")
    with vulkan.write(points), pytest.raises(gpubaton.ConflictError) as caught:
        host.download(points)
    assert re.fullmatch("buffer 'points' on port 'host': .* port 'vulkan' holds it for writing", str(caught.value))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (gpubaton.ConflictError, str(caught.value))


PYTHONS_NAMES = {
    "only with linear=True and one plane; otherwise use download() and upload()": lambda hub: hub.texture(
        4, 4, host_visible=True
    ),
    'a volume is kind="3d"': lambda hub: hub.texture(4, 4, depth=4),
    'repeat=True goes with policy="latest"': lambda hub: hub.ring(gpubaton.BufferDesc(4), repeat=True),
    "is in the hub's disable=": lambda hub: gpubaton.Hub(disable="vulkan").vulkan(),
    "attach one first, or set later=": lambda hub: gpubaton.Hub().buffer(4),
    "list this one in ports=": lambda hub: hub.host().download(hub.buffer(4, ports=[hub.vulkan()])),
    "texture 'GBT_SHAPE_3D'": lambda hub: hub.texture(4, 4, depth=4, label="GBT_SHAPE_3D"),
}


@pytest.mark.parametrize("words", PYTHONS_NAMES)
def test_an_error_uses_pythons_names_and_keeps_the_label(hub, host, words):
    with pytest.raises(gpubaton.Error, match=re.escape(words)):
        PYTHONS_NAMES[words](hub)


def test_a_wrong_format_is_answered_with_formats_that_work(hub, vulkan):
    with pytest.raises(gpubaton.BadArgumentError) as caught:
        hub.texture(4, 4, "rgba32f")
    advised = str(caught.value).partition("one of ")[2].split(", ")
    assert "rgba32-float" in advised and [hub.texture(4, 4, each).format for each in advised] == advised


def test_a_route_uses_pythons_names(hub, host, vulkan):
    assert "host_visible=True" in hub.buffer(4).route(vulkan, host).memory_reason


def test_the_stub_names_what_the_extension_has():
    nodes = ast.parse((PACKAGE / "_native.pyi").read_text()).body
    named = {node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", None) for node in nodes}
    assert named - {None} == {name for name in dir(_native) if not name.startswith("__")}


def test_all_names_every_public_name():
    assert sorted(gpubaton.__all__) == [name for name in dir(gpubaton) if name[0] != "_" and name != "mujoco"]


def test_the_log_goes_to_logging(caplog):
    with caplog.at_level(logging.DEBUG, "gpubaton"), gpubaton.Hub() as hub:
        hub.vulkan(label="mine")
    assert any("mine" in record.message for record in caplog.records)


def test_with_no_cuda_each_way_in_says_so():
    program = """
        import gpubaton
        for call in (gpubaton.Hub().cuda, gpubaton.torch_pool, gpubaton.cupy_pool):
            try:
                call()
            except gpubaton.UnsupportedError as error:
                print(error)
    """
    assert ["CUDA" in line for line in run_python(program, CUDA_VISIBLE_DEVICES="").splitlines()] == [True] * 3


def test_cupy_with_no_gpu_leaves_the_error_to_the_library(cupy):
    program = """
        import cupy, gpubaton
        try:
            gpubaton.Hub().cuda()
        except gpubaton.UnsupportedError as error:
            print(error)
    """
    assert "check CUDA_VISIBLE_DEVICES" in run_python(program, CUDA_VISIBLE_DEVICES="")


BAD_CALLS = {
    "must be one of": lambda hub: hub.buffer(4, "float128"),
    "negative extent": lambda hub: hub.buffer((-2, -2)),
    "size is 0": lambda hub: hub.buffer(0),
    "at most 64 bits": lambda hub: hub.buffer(1 << 64),
    "width must be 0 or more": lambda hub: hub.texture(-1, 4),
    "height must be 0 or more, and of at most 32 bits": lambda hub: hub.texture(4, (1 << 32) + 4),
    "format is 'rgba'": lambda hub: hub.texture(4, 4, "rgba"),
    "usage is 'vertices'": lambda hub: hub.buffer(4, usage="vertices"),
    "label has a NUL": lambda hub: hub.buffer(4, label="a\0b"),
    "ports is empty": lambda hub: hub.buffer(4, ports=[]),
    "timeout is nan": lambda hub: gpubaton.Hub(timeout=float("nan")),
    "byte_limit is 0": lambda hub: hub.pool(0),
    "policy is 'newest'": lambda hub: hub.ring(gpubaton.BufferDesc(4), policy="newest"),
}
WRONG_TYPES = {
    "no option 'linear'": lambda hub: hub.buffer(4, linear=True),
    "width must be an integer": lambda hub: hub.texture(4.0, 4),
    "label must be a str": lambda hub: hub.host(label=3),
    "device must be a str": lambda hub: hub.vulkan(device=0),
    "title must be a str": lambda hub: gpubaton.Window(None),
    "timeout must be a number": lambda hub: gpubaton.Hub(timeout=None),
    "a port is needed": lambda hub: hub.buffer(4, ports=["cuda"]),
    "a gpubaton.Resource is needed": lambda hub: hub.host().read(7),
    "a BufferDesc or a TextureDesc": lambda hub: hub.ring(hub.buffer(4)),
    "cannot be copied or pickled": lambda hub: pickle.dumps(hub.buffer(4)),
}


@pytest.mark.parametrize("words", [*BAD_CALLS, *WRONG_TYPES])
def test_bad_input_is_named_and_leaves_nothing(hub, host, words):
    with pytest.raises(gpubaton.BadArgumentError if words in BAD_CALLS else TypeError, match=words):
        (BAD_CALLS | WRONG_TYPES)[words](hub)
    assert hub.counters.resources == 0
