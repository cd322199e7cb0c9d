"""What the frameworks see of the library's writes, and of arrays that are shared."""

import gc
import time

import numpy as np
import pytest
from helpers import downloaded, read_in_opengl, run_python, same, stall

import gpubaton


def hold_for_writing(port, buffer):
    with port.write(buffer):
        pass


@pytest.mark.parametrize("way", ["from_texture", "view", "buffer", "hold", "upload"])
def test_autograd_refuses_a_tensor_that_was_overwritten(torch, in_pool, hub, host, cuda, gl, vulkan, way):
    texture, weight = hub.texture(4, 4, "r32-float"), torch.ones(4, 4, device="cuda", requires_grad=True)
    tensor = torch.ones(4, 4, device="cuda")
    buffer = cuda.share(tensor)
    loss = (tensor * weight).sum()
    cuda.share(tensor)
    cuda.to_texture(tensor, texture)
    host.download(buffer)
    loss.backward(retain_graph=True)
    {
        "from_texture": lambda: cuda.from_texture(texture, tensor),
        "view": lambda: cuda.from_texture(texture, tensor.T),
        "buffer": lambda: vulkan.from_texture(texture, buffer),
        "hold": lambda: hold_for_writing(gl, buffer),
        "upload": lambda: host.upload(buffer, np.zeros((4, 4), "float32")),
    }[way]()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_result_with_a_history_is_no_target(torch, hub, cuda):
    texture, weight = hub.texture(4, 4, "r32-float"), torch.ones(4, 4, device="cuda", requires_grad=True)
    with pytest.raises(gpubaton.BadArgumentError, match="autograd"):
        cuda.from_texture(texture, weight * 2)
    with torch.inference_mode():
        target = torch.ones(4, 4, device="cuda")
        cuda.from_texture(texture, target)
    assert target.sum() == 0


@pytest.mark.parametrize("copied", [False, True])
def test_arrays_that_overlap_are_ordered(torch, hub, host, cuda, copied):
    pool, side = gpubaton.torch_pool(), torch.cuda.Stream()
    slow, texture = hub.cuda(side), hub.texture(1024, 1, "r32-float")
    with torch.cuda.use_mem_pool(pool):
        tensor = torch.zeros(2048, device="cuda")
    tensor = torch.zeros(2048, device="cuda") if copied else tensor
    whole, half = cuda.share(tensor, allow_copy=copied), cuda.share(tensor[None, 1024:], allow_copy=copied)
    for number in (1, 2):
        host.upload(texture, np.full((1, 1024), number, "float32"))
        with torch.cuda.stream(side):
            stall(torch)
        slow.from_texture(texture, half)
        same(downloaded(host, whole), np.repeat(np.float32([0, number]), 1024))
    with torch.cuda.stream(side):
        stall(torch)
    slow.to_texture(half, texture)
    half.close()
    host.upload(whole, np.full(2048, 9, "float32"))
    assert downloaded(host, texture).max() == 2


def test_arrays_that_overlap_conflict_and_neighbours_do_not(torch, in_pool, cuda, gl):
    tensor = torch.zeros(100, device="cuda")
    first, second, both = (cuda.share(each) for each in (tensor[:50], tensor[50:], tensor[10:]))
    with gl.write(first), cuda.write(second):
        pass
    with gl.read(first, both), cuda.read(second):
        pass
    with gl.write(first), pytest.raises(gpubaton.ConflictError, match="overlap"):
        hold_for_writing(cuda, both)


def test_the_memory_goes_back_with_no_call_of_the_librarys(torch, cuda, vulkan, gl, context):
    def free_bytes():
        gc.collect()
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info()[0]

    for turn in range(3):
        before, pool = free_bytes(), gpubaton.torch_pool()
        with torch.cuda.use_mem_pool(pool):
            tensor = torch.ones(256 << 20, device="cuda")
        with cuda.share(tensor[:16]) as buffer:
            read_in_opengl(gl, context, buffer)
            stall(torch)
            hold_for_writing(cuda, buffer)
        del tensor, pool
        time.sleep(0.3)
        assert before - free_bytes() < 256 << 20 or turn == 0


def test_showing_an_array_of_the_cpu_leaves_cuda_to_forked_children(torch, tmp_path):
    program = f"""
        import multiprocessing, warnings, gpubaton, torch
        warnings.simplefilter("ignore")
        gpubaton.show(torch.rand(8, 8), save={str(tmp_path / "picture.png")!r})
        child = multiprocessing.get_context("fork").Process(target=lambda: print(int(torch.ones(3).cuda().sum())))
        child.start()
        child.join()
    """
    assert run_python(program) == "3\n"
