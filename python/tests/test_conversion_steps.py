"""Batches, integers, resizing and distances, by each means of conversion."""

import numpy as np
import pytest
from helpers import downloaded, pattern, same
from PIL import Image

import gpubaton


@pytest.fixture(params=["vulkan", "gl", "cuda", "inline"])
def port(request, hub):
    if request.param != "inline":
        return request.getfixturevalue(request.param)
    request.getfixturevalue("gpu")
    return hub.vulkan(inline_kernels=True)


@pytest.fixture
def put(hub, host, port):
    def put(array, texture, **options):
        buffer = hub.buffer(array.shape, array.dtype)
        host.upload(buffer, np.ascontiguousarray(array))
        port.to_texture(buffer, texture, **options)
        return texture

    return put


@pytest.fixture
def get(hub, host, port):
    def get(texture, shape, dtype, **options):
        buffer = hub.buffer(shape, dtype)
        port.from_texture(texture, buffer, **options)
        return downloaded(host, buffer)

    return get


# A shader reaches a depth texture only through a band.
FLOATS = ["r32-float", "depth32-float"]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2)])
@pytest.mark.parametrize("kind", ["2d-array", "3d"])
def test_a_batch_fills_layers(hub, host, put, get, order, kind):
    batch = pattern((5, 6, 12, 4))
    given = batch.transpose(order)
    texture = hub.texture(12, 6, kind=kind, **{"depth" if kind == "3d" else "layers": 7})
    put(given, texture, layer=1, flip=True)
    same(downloaded(host, texture), np.pad(batch[:, ::-1], [(1, 1), (0, 0), (0, 0), (0, 0)]))
    same(get(texture, given.shape, "uint8", layer=1, flip=True), given)


@pytest.mark.parametrize("format", [*FLOATS, "rgba8-unorm"])
@pytest.mark.parametrize(("count", "height", "width"), [(7, 5, 9), (7, 6, 8), (2, 3, 4), (8, 600, 700), (4, 1000, 900)])
def test_a_batch_fills_tiles_and_nothing_else(hub, host, put, get, format, count, height, width):
    batch = pattern((count, height, width), "uint8" if format == "rgba8-unorm" else "float32")
    texture = put(batch, hub.texture(3 * width + 5, 3 * height + 2, format), layout="NHW", columns=3, at=(4, 1))
    found = downloaded(host, texture).reshape(3 * height + 2, 3 * width + 5, -1)[..., 0]
    wanted = np.zeros_like(found)
    for index, picture in enumerate(batch):
        wanted[1 + index // 3 * height :][:height, 4 + index % 3 * width :][:, :width] = picture
    same(found, wanted)
    same(get(texture, batch.shape, batch.dtype, layout="NHW", columns=3, at=(4, 1)), batch)


def test_a_batch_of_depth_passes_in_several_bands(hub, host, put, get):
    batch = pattern((5, 1000, 1000), "float32")
    texture = put(batch, hub.texture(1000, 1000, "depth32-float", kind="2d-array", layers=5), layout="NHW")
    same(downloaded(host, texture).reshape(batch.shape), batch)
    same(get(texture, batch.shape, "float32", layout="NHW"), batch)


NUMBERS = np.int64([[0, 1, -1, 200, -200, 70000, 16777217, -16777217, 2**31 - 1, -(2**31), 2**31 + 1, 2**32 - 1]])


def saturated(numbers, dtype):
    return np.int64(numbers).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
@pytest.mark.parametrize("texel", ["int32", "uint32", "int16", "uint16", "int8", "uint8"])
def test_integers_pass_exactly_or_saturate(hub, host, put, get, dtype, texel):
    given = saturated(np.dstack([NUMBERS, NUMBERS[:, ::-1]]), dtype)
    format = f"rg{8 * np.dtype(texel).itemsize}-{'uint' if texel[0] == 'u' else 'sint'}"
    texture = put(given, hub.texture(12, 1, format), layout="HWC", channels="gr")
    stored = saturated(given[..., ::-1], texel)
    same(downloaded(host, texture), stored)
    for back in ("int32", "uint32"):
        wanted = np.dstack([saturated(stored, back), np.zeros((1, 12), back), np.ones((1, 12), back)])
        same(get(texture, (1, 12, 4), back, layout="HWC"), wanted)
        same(get(texture, (1, 6, 4), back, layout="HWC", resize=True), wanted[:, ::2])


def test_integers_beside_floats_stand_for_themselves(hub, host, put, get):
    texture = put(np.int32([[-7, 300]]), hub.texture(2, 1, "r32-float"), scale=0.5)
    same(downloaded(host, texture).ravel(), np.float32([-3.5, 150]))
    same(get(texture, (1, 2), "int32"), np.int32([[-4, 150]]))


def resized(picture, size, filter):
    if filter == "antialiased":
        return np.asarray(Image.fromarray(picture).resize(size[::-1], Image.Resampling.BILINEAR))
    for count in size:
        length = len(picture)
        if filter == "nearest":
            picture = picture[
                (np.arange(count, dtype="float32") * (np.float32(length) / np.float32(count))).astype(int)
            ].T
            continue
        at = ((np.arange(count) + 0.5) * length / count - 0.5).clip(0, length - 1)
        first, part = at.astype(int), (at % 1)[:, None]
        picture = (picture[first] * (1 - part) + picture[(first + 1).clip(0, length - 1)] * part).T
    return picture


FILTERS = ["nearest", "bilinear", "antialiased"]
SIZES = [((37, 50), (11, 23)), ((9, 14), (40, 31)), ((30, 7), (8, 21)), ((1, 1), (3, 2)), ((128, 128), (2, 2))]


@pytest.mark.parametrize("format", FLOATS)
@pytest.mark.parametrize("filter", FILTERS)
def test_a_picture_is_resized_each_way(hub, host, put, get, format, filter):
    for before, after in SIZES:
        picture = pattern(before, "float32")
        wanted = resized(picture, after, filter)
        texture = put(picture, hub.texture(*after[::-1], format), resize=filter, flip=True)
        np.testing.assert_allclose(downloaded(host, texture).reshape(after)[::-1], wanted, atol=1e-5)
        texture = put(picture, hub.texture(*before[::-1], format), flip=True)
        np.testing.assert_allclose(get(texture, after, "float32", resize=filter, flip=True), wanted, atol=1e-5)


@pytest.mark.parametrize("filter", FILTERS)
def test_resizing_has_no_seams_between_bands(hub, host, put, get, filter):
    picture = pattern((1201, 2000), "float32")
    texture = put(picture, hub.texture(2000, 1201, "depth32-float"), flip=True)
    found = get(texture, (173, 40), "float32", resize=filter, flip=True)
    np.testing.assert_allclose(found, resized(picture, (173, 40), filter), atol=3e-4)
    put(picture[:50, :30], texture, resize=filter)
    wanted = resized(picture[:50, :30], (1201, 2000), filter)
    np.testing.assert_allclose(downloaded(host, texture).reshape(wanted.shape), wanted, atol=1e-5)


@pytest.mark.parametrize("filter", FILTERS)
def test_resizing_matches_torch(hub, put, get, torch, filter):
    batch = pattern((4, 3, 45, 70), "float32")
    texture = put(batch, hub.texture(140, 90, "rgba32-float"), columns=2)
    mode = {"mode": "nearest"} if filter == "nearest" else {"mode": "bilinear", "antialias": filter == "antialiased"}
    for size in [(16, 21), (100, 30), (46, 71)]:
        wanted = torch.nn.functional.interpolate(torch.from_numpy(batch), size, **mode).numpy()
        found = get(texture, (4, 3, *size), "float32", layout="NCHW", columns=2, resize=filter)
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_srgb_is_averaged_as_light(hub, put, get):
    texture = put(np.uint8([[0, 255]]), hub.texture(2, 1, "rgba8-srgb"))
    same(
        get(texture, (1, 1, 4), "uint8", layout="HWC", resize=True, decode_srgb=True, encode_srgb=True).ravel(),
        np.uint8([188, 188, 188, 255]),
    )


@pytest.mark.parametrize("format", FLOATS)
@pytest.mark.parametrize("planes", [(0.1, 100), (100, 0.1), (np.inf, 0.1)])
def test_depth_becomes_distance(hub, put, get, format, planes):
    distances = np.geomspace(0.1, 100, 16).reshape(2, 8)
    depths = np.float32((1 / distances - 1 / planes[0]) / (1 / planes[1] - 1 / planes[0]))
    texture = put(depths, hub.texture(8, 2, format))
    np.testing.assert_allclose(get(texture, (2, 8), "float32", distances=planes), distances, rtol=1e-4)
    with pytest.raises(gpubaton.BadArgumentError, match="must differ and be above 0"):
        get(texture, (2, 8), "float32", distances=(0, 1))


@pytest.mark.parametrize(("full_range", "codes"), [(False, [91, 101, 191]), (True, [88, 97, 199])])
def test_rgb_goes_through_nv12_by_its_matrix(hub, host, put, get, full_range, codes):
    orange, colour = np.tile(np.uint8([200, 60, 30]), (6, 10, 1)), {"matrix": "bt709", "full_range": full_range}
    texture = put(orange, hub.texture(10, 6, "nv12"), **colour)
    assert [*get(texture, (6, 10), "uint8", plane=0)[5, 9:], *get(texture, (3, 5, 2), "uint8", plane=1)[2, 4]] == codes
    small = get(texture, (3, 5, 7), "float32", resize=True, scale=255, **colour)
    assert np.abs(small - np.float32([200, 60, 30])[:, None, None]).max() < 1.5
    with pytest.raises(gpubaton.IncompatibleFormatError, match="give matrix="):
        get(texture, (6, 10, 3), "uint8")
    with pytest.raises(gpubaton.BadArgumentError, match="bt601"):
        get(texture, (6, 10, 3), "uint8", matrix="gbr")


def test_options_that_change_in_place_are_read_again(hub, put, get):
    texture, scale = put(np.ones((2, 2), "float32"), hub.texture(2, 2, "r32-float")), np.array(2.0)
    assert get(texture, (2, 2), "float32", scale=scale)[0, 0] == 2
    scale += 1
    assert get(texture, (2, 2), "float32", scale=scale)[0, 0] == 3
