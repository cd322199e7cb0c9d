"""Tensors that are born shareable."""

import numpy as np
import pytest
from helpers import downloaded, pattern, read_in_opengl, same, stall

import gpubaton


def test_a_models_output_is_read_by_opengl_in_place(torch, hub, cuda, gl, context):
    model, pool = torch.nn.Conv2d(3, 4, 3).cuda(), gpubaton.torch_pool()
    with torch.cuda.use_mem_pool(pool):
        output = model(torch.rand(1, 3, 20, 30, device="cuda"))
    buffer = cuda.share(output)
    same(read_in_opengl(gl, context, buffer), output.detach().cpu().numpy())
    assert (str(buffer.route(cuda, gl)), hub.counters.bytes_copied) == ("shared/gpu", 0)


def test_a_cupy_array_is_read_by_vulkan_in_place(cupy, hub, host, cuda, vulkan):
    pool, texture = gpubaton.cupy_pool(), hub.texture(9, 6, "r32-float")
    with cupy.cuda.using_allocator(pool.malloc):
        array = cupy.asarray(pattern((9, 6), "float32")) * 2
    buffer = cuda.share(array.T)
    vulkan.to_texture(buffer, texture)
    assert str(buffer.route(cuda, vulkan)) == "shared/gpu"
    same(downloaded(host, texture), pattern((9, 6), "float32").T * 2)


def test_a_slice_has_its_offset_and_size(torch, in_pool, host, cuda):
    tensor = torch.arange(1000, dtype=torch.int32, device="cuda")
    buffer = cuda.share(tensor[101:201])
    assert (buffer.offset, buffer.nbytes) == (404 % 64, 400)
    same(downloaded(host, buffer), np.arange(101, 201, dtype="int32"))


def test_sharing_again_comes_after_the_new_writes(torch, in_pool, host, cuda):
    tensor = torch.zeros(1000, device="cuda")
    first = cuda.share(tensor)
    stall(torch)
    tensor.fill_(5)
    same(downloaded(host, cuda.share(tensor)), np.full(1000, 5, "float32"))
    first.close()


def test_sharing_in_a_loop_keeps_no_more(torch, in_pool, cuda):
    tensor = torch.zeros(1000, device="cuda")
    buffers = [cuda.share(tensor) for _ in range(3)]
    before = torch._C._storage_Use_Count(tensor.untyped_storage()._cdata)
    buffers += [cuda.share(tensor) for _ in range(50)]
    assert torch._C._storage_Use_Count(tensor.untyped_storage()._cdata) == before


def test_a_block_is_not_reused_under_a_slow_reader(torch, hub, host, cuda):
    pool, side = gpubaton.torch_pool(), torch.cuda.Stream()
    reader, texture = hub.cuda(side), hub.texture(1024, 1024, "r32-float")
    for number in (1, 2, 3):
        with torch.cuda.use_mem_pool(pool):
            tensor = torch.full((1024, 1024), float(number), device="cuda")
        address, buffer = tensor.data_ptr(), cuda.share(tensor)
        with torch.cuda.stream(side):
            stall(torch)
        reader.to_texture(buffer, texture)
        del tensor, buffer
        with torch.cuda.use_mem_pool(pool):
            assert torch.zeros(1024, 1024, device="cuda").data_ptr() != address or number == 1
        assert downloaded(host, texture).min() == number


def test_an_ordinary_tensor_is_refused_or_copied_on_request(torch, hub, cuda, gl, context):
    tensor = torch.tensor(pattern(100, "float32"), device="cuda")
    with pytest.raises(gpubaton.UnsupportedError, match="torch_pool"):
        cuda.share(tensor)
    buffer = cuda.share(tensor, allow_copy=True)
    same(read_in_opengl(gl, context, buffer), pattern(100, "float32"))
    assert buffer.route(cuda, gl).memory == "device-copy"


def test_no_room_is_the_frameworks_own_error(torch, cupy):
    with torch.cuda.use_mem_pool(pool := gpubaton.torch_pool()), pytest.raises(torch.OutOfMemoryError):
        torch.empty(1 << 40, device="cuda")
    del pool
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        gpubaton.cupy_pool().malloc(1 << 42)
