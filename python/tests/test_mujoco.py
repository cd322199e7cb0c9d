"""The renderer for MuJoCo, against MuJoCo's own."""

import gc
import os

import numpy as np
import pytest
from helpers import same

os.environ.setdefault("MUJOCO_GL", "egl")
mujoco = pytest.importorskip("mujoco", reason="mujoco is not installed")

import gpubaton  # noqa: E402
from gpubaton import Pixels  # noqa: E402
from gpubaton.mujoco import Renderer  # noqa: E402

SCENE = """<mujoco>
  <asset>
    <texture type="skybox" builtin="gradient" width="16" height="16" rgb1=".4 .6 .8" rgb2="0 0 0"/>
    <texture name="tiles" type="2d" builtin="checker" width="64" height="64" rgb1=".1 .2 .3" rgb2=".8 .8 .8"/>
    <material name="floor" texture="tiles" texrepeat="4 4" reflectance=".2"/>
  </asset>
  <visual><quality shadowsize="256"/></visual>
  <worldbody>
    <light pos="0 1 3"/>
    <geom type="plane" size="2 2 .1" material="floor"/>
    <geom pos="-.5 0 .6" size=".2" rgba="0 1 0 .5"/>
    <site pos=".5 0 .3" size=".1"/>
    <camera name="front" pos="0 -2 1" xyaxes="1 0 0 0 .4 1"/>
    <camera name="side" pos="2 0 1" xyaxes="0 1 0 -.4 0 1"/>
    <camera name="flat" pos="0 -2 1" xyaxes="1 0 0 0 .4 1" projection="orthographic" fovy="2"/>
    <replicate count="300" offset=".005 0 0"><geom pos="-.8 -.4 .1" size=".03"/></replicate>
    <body pos="0 0 .8" euler="20 30 0"><freejoint/><geom type="box" size=".2 .2 .2" rgba="1 0 0 1"/></body>
  </worldbody>
</mujoco>"""
MODES = ["disable_depth_rendering", "enable_depth_rendering", "enable_segmentation_rendering"]


@pytest.fixture
def model():
    return mujoco.MjModel.from_xml_string(SCENE)


def after(model, steps):
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, steps + 1)
    return data


def picture(renderer, data, camera="front", **options):
    renderer.update_scene(data, camera)
    return renderer.render(**options)


def expect_equal(found, wanted):
    found = np.asarray(found)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(found, wanted, rtol=2e-5 if found.dtype == "float32" else 0)


@pytest.mark.parametrize("samples", [0, 4])
def test_the_values_are_mujocos_own(model, samples):
    """With several samples, MuJoCo's own renderer blends the ids of objects on NVIDIA's driver."""
    data, model.vis.quality.offsamples = after(model, 0), 0
    plain = mujoco.Renderer(model, 84, 83)
    model.vis.quality.offsamples = samples
    with plain, Renderer(model, 84, 83) as ours, mujoco.Renderer(model, 84, 83) as theirs:
        for mode in [*MODES, "disable_segmentation_rendering"]:
            for each in (ours, theirs, plain):
                getattr(each, mode)()
            for camera in ("front", "flat", -1):
                wanted = picture(plain if mode == "enable_segmentation_rendering" else theirs, data, camera)
                assert len(np.unique(wanted)) > 4
                expect_equal(picture(ours, data, camera), wanted)


@pytest.mark.parametrize("mode", MODES)
def test_a_batch_has_each_environment_and_camera(model, mode):
    environments, cameras = [after(model, 60 * each) for each in range(3)], ["front", "side", -1]
    with Renderer(model, 48, 64) as renderer:
        getattr(renderer, mode)()
        for data, camera in [(environments, "front"), (environments[0], cameras), (environments, cameras)]:
            pairs = zip(*(each if isinstance(each, list) else [each] * 3 for each in (data, camera)))
            wanted = np.float64([np.asarray(picture(renderer, *each)) for each in pairs])
            found = np.asarray(renderer.render_batch(data, camera))
            # OpenGL rounds a vertex a little differently in another tile.
            assert np.isclose(found, wanted, rtol=1e-4, atol=2 * (found.dtype == "uint8")).mean() > 0.999
            assert np.isclose(found[::-1], wanted, rtol=1e-4, atol=2 * (found.dtype == "uint8")).mean() < 0.999


def test_depth_comes_with_another_picture(model):
    data = after(model, 0)
    with Renderer(model, 48, 64) as renderer:
        renderer.enable_depth_rendering()
        wanted = np.asarray(picture(renderer, data))
        renderer.disable_depth_rendering()
        out = np.zeros((48, 64, 3), "uint8"), np.zeros((48, 64), "float32")
        renderer.render(with_depth=True, out=out)
        expect_equal(renderer.render(), out[0])
        expect_equal(out[1], wanted)
        of_buffer = np.asarray(renderer.render(with_depth="buffer")[1])
        assert np.median(abs(of_buffer / wanted - 1)) < 0.05 and of_buffer.max() < 0.8 * wanted.max()
        renderer.enable_segmentation_rendering()
        objects, depth = picture(renderer, data, with_depth=True)
        expect_equal(depth, wanted)
        assert np.asarray(objects).max() > 256
        with pytest.raises(gpubaton.BadArgumentError, match="only some of the cameras are orthographic"):
            renderer.render_batch(data, ["front", "flat"], with_depth=True)


def test_out_is_filled_and_mistakes_are_named(model):
    data, out = after(model, 0), np.zeros((48, 64, 3))
    with Renderer(model, 48, 64) as renderer:
        assert picture(renderer, data, out=out) is out
        same(out, np.float64(np.asarray(renderer.render())))
        with pytest.raises(ValueError, match="out.shape"):
            renderer.render(out=out[1:])
        with pytest.raises(gpubaton.BadArgumentError, match="have 1 and 2"):
            renderer.render_batch([data], ["front", "side"])
        with pytest.raises(gpubaton.BadArgumentError, match="do not fit"):
            renderer.render_batch([data] * 100_000)
    with pytest.raises(RuntimeError, match="after close"):
        renderer.render()
    with pytest.raises(ValueError, match="framebuffer width"):
        Renderer(model, 48, 5000)


def test_renderers_close_in_any_order_and_pictures_outlive_them(model):
    data = after(model, 0)
    renderers = [Renderer(model, 24, 32) for _ in range(3)]
    first = picture(renderers[1], data)
    wanted = np.array(first)
    renderers[1].close()
    renderers[1].close()
    expect_equal(picture(renderers[0], data), wanted)
    del renderers[0]
    gc.collect()
    expect_equal(picture(renderers[1], data), wanted)
    picture(renderers[1], after(model, 100))
    renderers[1].close()
    expect_equal(first, wanted)


def test_pictures_stay_on_the_gpu(model, torch):
    environments = [after(model, 30 * each) for each in range(4)]
    with Renderer(model, 48, 64) as ours, mujoco.Renderer(model, 48, 64) as theirs:
        assert isinstance(picture(ours, environments[0]), Pixels)
        tensors = [torch.from_dlpack(picture(ours, each)) for each in environments]
        wanted = np.stack([picture(theirs, each) for each in environments])
        floats = picture(ours, environments[0], out=torch.zeros(48, 64, 3, device="cuda"))
    assert tensors[0].is_cuda
    same(torch.stack(tensors).cpu().numpy(), wanted)
    np.testing.assert_allclose(floats.cpu().numpy(), wanted[0] / 255, atol=1e-6)
