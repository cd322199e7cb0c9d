"""Our memory as the frameworks' arrays, and theirs as our pictures."""

import gc

import numpy as np
import pytest
from helpers import OldDLPack, OnlyDLPack, downloaded, draw, opaque, pattern, same

import gpubaton

RGB = pattern((6, 9, 3))


class OnlyInterface:
    def __init__(self, array):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__


def on_host(array):
    return array.cpu().numpy() if hasattr(array, "cpu") else array.get() if hasattr(array, "get") else np.array(array)


WAYS_OUT = {
    "torch-dlpack": lambda torch, view: torch.from_dlpack(view),
    "torch-old-capsule": lambda torch, view: torch.from_dlpack(view.__dlpack__()),
    "torch-interface": lambda torch, view: torch.as_tensor(OnlyInterface(view), device="cuda"),
    "cupy-dlpack": lambda cupy, view: cupy.from_dlpack(view),
    "cupy-interface": lambda cupy, view: cupy.asarray(view),
    "jax-dlpack": lambda jax, view: jax.numpy.from_dlpack(view),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_a_buffer_is_an_array_in_place(request, hub, host, cuda, way):
    framework = request.getfixturevalue(way.split("-")[0])
    buffer = hub.buffer((5, 7), "float32")
    host.upload(buffer, pattern((5, 7), "float32"))
    with cuda.read(buffer) as view:
        array = WAYS_OUT[way](framework, view)
        assert array.__cuda_array_interface__["data"][0] == view.pointer
        same(on_host(array), pattern((5, 7), "float32"))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", "bfloat16", "float64", "complex64"])
def test_each_dtype_reaches_torch(torch, hub, cuda, dtype):
    with cuda.discard(hub.buffer((2, 3), getattr(torch, dtype))) as view:
        tensor = torch.from_dlpack(view)
    assert (tensor.dtype, tensor.shape) == (getattr(torch, dtype), (2, 3))


def test_a_linear_texture_is_a_pitched_tensor(torch, hub, host, cuda):
    texture = hub.texture(9, 6, linear=True)
    with cuda.discard(texture) as view:
        tensor = torch.from_dlpack(view)
        assert tensor.stride() == (view.row_pitch, 4, 1)
        tensor.copy_(torch.from_numpy(opaque(RGB)))
    same(downloaded(host, texture), opaque(RGB))
    with cuda.read(hub.texture(9, 6)) as view, pytest.raises(BufferError, match="is tiled"):
        torch.from_dlpack(view)


def test_each_plane_is_a_tensor(torch, hub, host, cuda):
    texture, chroma = hub.texture(10, 6, "nv12", linear=True), pattern((3, 5, 2))
    host.upload(texture, chroma, plane=1)
    with cuda.read(texture) as view:
        same(on_host(torch.from_dlpack(view.part(plane=1))), chroma)
        with pytest.raises(gpubaton.IncompatibleFormatError, match="name one of its planes"):
            torch.from_dlpack(view)


def test_a_tensor_keeps_its_memory(torch, gpu):
    hub = gpubaton.Hub()
    with hub.cuda().discard(hub.buffer(1 << 20, "int32")) as view:
        tensor = torch.from_dlpack(view).fill_(7)
    hub.close()
    del view, hub
    gc.collect()
    assert tensor.sum().item() == 7 << 20


def test_offsets_pass_four_gibibytes(torch, hub, host, cuda):
    buffer = hub.buffer((1 << 30) + 1024, "int32")
    offsets = [0, 1 << 31, (1 << 32) - 4, 1 << 32, buffer.nbytes - 4]
    with cuda.discard(buffer) as view:
        for mark, offset in enumerate(offsets, 1):
            torch.from_dlpack(view)[offset // 4] = mark
    for mark, offset in enumerate(offsets, 1):
        same(downloaded(host, buffer.reinterpret(1, "int32", offset=offset)), np.full(1, mark, "int32"))


def test_dlpack_names_the_local_ordinal(torch, hub, cuda):
    with cuda.read(hub.buffer(4)) as view:
        assert view.__dlpack_device__() == (2, torch.cuda.current_device())
        assert torch.from_dlpack(view).device.index == torch.cuda.current_device()


SOURCES = {
    "torch-chw": lambda torch: torch.tensor(RGB / 255, device="cuda").float().permute(2, 0, 1).contiguous(),
    "torch-permuted": lambda torch: torch.tensor(RGB, device="cuda").permute(2, 0, 1),
    "torch-sliced": lambda torch: torch.tensor(np.pad(RGB, 2).repeat(2, 1), device="cuda")[2:-2, 4:-4:2, 2:-2],
    "torch-with-grad": lambda torch: torch.tensor(RGB / 255, device="cuda").half().requires_grad_(),
    "torch-subclass": lambda torch: torch.nn.Parameter(torch.tensor(RGB / 255, device="cuda").float()),
    "cupy-reversed": lambda cupy: cupy.asarray(RGB[::-1, ::-1] / 255, "float32")[::-1, ::-1],
    "cupy-unknown-library": lambda cupy: OnlyDLPack(cupy.asarray(RGB)),
    "cupy-old-capsule": lambda cupy: OldDLPack(cupy.asarray(RGB)),
    "cupy-interface": lambda cupy: OnlyInterface(cupy.asarray(RGB)),
    "jax-computed": lambda jax: jax.numpy.asarray(RGB) / 255,
}


@pytest.mark.parametrize("source", SOURCES)
def test_any_array_is_converted_where_it_lies(request, hub, host, cuda, source):
    texture = hub.texture(9, 6)
    cuda.to_texture(SOURCES[source](request.getfixturevalue(source.split("-")[0])), texture)
    same(downloaded(host, texture), opaque(RGB))


def test_an_array_that_does_not_suit_is_refused(torch, jax, hub, cuda):
    texture = hub.texture(9, 6)
    for array, words in [(torch.zeros(6, 9), "on the CPU"), (torch.zeros(6, 9, device="cuda").double(), "float64")]:
        with pytest.raises(gpubaton.Error, match=words):
            cuda.to_texture(array, texture)
    with pytest.raises(gpubaton.BadArgumentError, match="negated lazily"):
        cuda.to_texture(torch.zeros(6, 9, dtype=torch.complex64, device="cuda").conj().imag, texture)
    with pytest.raises(gpubaton.BadArgumentError, match="read-only"):
        cuda.from_texture(texture, jax.numpy.zeros((6, 9)))


def test_a_render_with_its_depth_becomes_tensors(torch, hub, cuda, gl, context):
    colour, depth = hub.texture(37, 21), hub.texture(37, 21, "depth32-float")
    target = context.detect_framebuffer(gl.framebuffer(colour, depth=depth))
    with gl.discard(colour, depth), context.scope(target, context.DEPTH_TEST):
        target.clear()
        draw(context, "vec4(at, 7, 255) / 255.0")
    picture, distances = torch.empty(3, 21, 37, device="cuda"), torch.empty(21, 37, device="cuda")
    cuda.from_texture(colour, picture, scale=255)
    cuda.from_texture(depth, distances)
    y, x = np.mgrid[:21, :37]
    np.testing.assert_allclose(on_host(picture), [x, y, 7 + 0 * x], atol=1e-4)
    same(on_host(distances), np.full((21, 37), 0.25, "float32"))
    assert (str(depth.route(gl, cuda)), hub.counters.host_waits) == ("shared/gpu", 0)
