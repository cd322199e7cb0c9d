"""Conversions, holds and windows inside torch.compile, and torch's other allocators."""

import numpy as np
import pytest
from helpers import downloaded, opaque, pattern, run_python, same, saved

import gpubaton

RGB = pattern((6, 9, 3))


@pytest.fixture
def picture(torch):
    yield torch.tensor(RGB / 255, dtype=torch.float32, device="cuda").permute(2, 0, 1).contiguous()
    torch.compiler.reset()


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_conversions_stay_in_one_graph_and_in_order(torch, hub, cuda, host, picture, mode):
    @torch.compile(fullgraph=True, mode=mode)
    def step(x, texture):
        cuda.to_texture(1 - 2 * x, texture, scale=-0.5, bias=(0.5, 0.5, 0.5), flip=True)
        back = torch.empty_like(x)
        cuda.from_texture(texture, back)
        cuda.to_texture(1 - x, texture)
        return back * 255

    for _ in range(12):  # That is more textures than torch would compile a function again for.
        texture = hub.texture(9, 6)
        same(step(picture, texture).round().byte().permute(1, 2, 0).cpu().numpy(), RGB[::-1])
        same(downloaded(host, texture), opaque(255 - RGB))


def test_an_option_may_change_in_each_call(torch, hub, cuda, host, picture):
    atlas = hub.texture(9 * 12, 6)
    place = torch.compile(lambda x, left: cuda.to_texture(x, atlas, at=(left, 0)), fullgraph=True)
    for left in range(0, 9 * 12, 9):
        place(picture, left)
    same(downloaded(host, atlas), opaque(np.tile(RGB, (1, 12, 1))))


def test_a_compiled_training_step_shows_its_output(torch, hub, cuda, host, picture, tmp_path):
    texture, weight = hub.texture(9, 6), torch.ones((), device="cuda", requires_grad=True)

    @torch.compile
    def loss(x):
        y = x * weight
        cuda.to_texture(y, texture)
        window.show(1 - y)
        return y.sum()

    with gpubaton.Window(headless=True) as window:
        loss(picture).backward()
        same(saved(window, tmp_path), opaque(255 - RGB))
    same(downloaded(host, texture), opaque(RGB))
    torch.testing.assert_close(weight.grad, picture.sum())


def test_a_hold_works_in_a_compiled_function(torch, hub, cuda, host, picture):
    buffer = hub.buffer((3, 6, 9), "float32")

    @torch.compile
    def step(x):
        y = x + 1
        with cuda.write(buffer) as view:
            torch.from_dlpack(view).copy_(y * 2)
        return y

    for offset in range(3):
        step(picture + offset)
        same(downloaded(host, buffer), ((picture + offset + 1) * 2).cpu().numpy())


def test_the_output_of_a_cuda_graph_is_shown_before_the_next_replay(torch, picture, tmp_path):
    invert = torch.compile(lambda x: 1 - x, mode="reduce-overhead")
    with gpubaton.Window(headless=True) as window:
        for _ in range(4):
            window.show(invert(picture))
            invert(picture * 0)
            same(saved(window, tmp_path), opaque(255 - RGB))


@pytest.mark.parametrize("setting", ["expandable_segments:True", "backend:cudaMallocAsync"])
def test_another_allocator_converts_and_shares(torch, setting):
    program = """
        import gpubaton, numpy, torch
        with gpubaton.Hub() as hub:
            cuda, vulkan, host = hub.cuda(), hub.vulkan(), hub.host()
            texture, tensor = hub.texture(9, 6), torch.full((3, 6, 9), 0.2, device="cuda")
            cuda.to_texture(tensor, texture)
            print(numpy.asarray(host.download(texture))[5, 8].tolist())
            try:
                shared = cuda.share(tensor)
            except gpubaton.UnsupportedError as error:
                assert "shareable()" in str(error), error
                try:
                    shared = cuda.share(gpubaton.shareable(tensor))
                except gpubaton.UnsupportedError as error:
                    assert "allow_copy=True" in str(error), error
                    shared = cuda.share(tensor, allow_copy=True)
            vulkan.to_texture(shared, texture, scale=2)
            print(numpy.asarray(host.download(texture))[5, 8].tolist())
    """
    assert run_python(program, PYTORCH_CUDA_ALLOC_CONF=setting) == "[51, 51, 51, 255]\n[102, 102, 102, 255]\n"
