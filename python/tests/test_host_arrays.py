"""NumPy on the host port, in both directions."""

import ctypes
import weakref

import numpy as np
import pytest
from helpers import OldDLPack, OnlyDLPack, downloaded, pattern, same

import gpubaton

DTYPES = ["bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "float64", "complex64", "complex128"]
WAYS = {"interface": lambda array: array, "dlpack": OnlyDLPack, "old": OldDLPack}
VIEWS = {
    "transposed": lambda array: array.transpose(2, 0, 1),
    "stepped": lambda array: array[1::2, 1:, ::3],
    "reversed": lambda array: array[::-1, :, ::-1],
    "scalar": lambda array: array[1, 2, 3, ...],
    "repeated": lambda array: np.lib.stride_tricks.as_strided(array, (3, 4), (0, array.itemsize)),
}


@pytest.mark.parametrize("take", [np.asarray, np.from_dlpack])
def test_a_buffer_of_each_dtype_is_an_array_in_place(hub, host, vulkan, take):
    for dtype in DTYPES:
        buffer, values = hub.buffer((3, 5), dtype, host_visible=True), pattern((3, 5), dtype)
        copied = hub.counters.bytes_copied
        with host.write(buffer) as view:
            array = take(view)
            same(array, np.zeros((3, 5), dtype))
            array[...] = values
        assert hub.counters.bytes_copied == copied
        same(downloaded(host, buffer), values)


def test_the_old_capsule_is_given_unless_a_version_is_named(hub, host):
    with host.write(hub.buffer(4, host_visible=True)) as view:
        assert '"dltensor"' in repr(view.__dlpack__())
        assert '"dltensor"' in repr(view.__dlpack__(max_version=(0, 8)))
        assert '"dltensor_versioned"' in repr(view.__dlpack__(max_version=(2, 0)))
        assert np.from_dlpack(OldDLPack(view)).ctypes.data == np.asarray(view).ctypes.data


@pytest.mark.parametrize("take", [np.asarray, np.from_dlpack])
def test_an_array_of_a_read_is_read_only(hub, host, take):
    with host.read(hub.buffer(4, host_visible=True)) as view:
        assert not take(view).flags.writeable


@pytest.mark.parametrize("options", [{"copy": True}, {"dl_device": (2, 0)}, {"stream": 1}], ids=str)
def test_an_export_never_copies(hub, host, options):
    with host.read(hub.buffer(4, host_visible=True)) as view, pytest.raises(BufferError):
        view.__dlpack__(**options)


def test_a_linear_texture_keeps_its_pitch(hub, host, vulkan):
    texture, pixels = hub.texture(33, 7, "rg16-uint", linear=True, host_visible=True), pattern((7, 33, 2), "uint16")
    host.upload(texture, pixels)
    with host.read(texture) as view:
        array = np.from_dlpack(view)
        same(array, pixels)
        assert array.strides[0] > 33 * 4


def test_what_is_no_array_says_why(hub, host, vulkan):
    with host.read(hub.texture(4, 4)) as view, pytest.raises(BufferError, match="linear=True"):
        np.asarray(view)
    with host.read(hub.buffer(4)) as view, pytest.raises(gpubaton.Error, match="host_visible=True"):
        np.asarray(view)
    with pytest.raises(gpubaton.NotAcquiredError, match="inside a `with` block"):
        np.asarray(host.view(hub.buffer(4, host_visible=True)))


@pytest.mark.parametrize("way", WAYS)
def test_an_incoming_array_may_have_any_strides(hub, host, way):
    for view in VIEWS.values():
        array = view(pattern((5, 4, 7), "float32"))
        buffer = hub.buffer(array.shape, array.dtype)
        host.upload(buffer, WAYS[way](array))
        same(downloaded(host, buffer), array)


@pytest.mark.parametrize("way", WAYS)
def test_an_incoming_array_is_let_go(hub, host, way):
    array = pattern(8)
    watch = weakref.ref(array)
    host.upload(hub.buffer(8), WAYS[way](array))
    del array
    assert watch() is None


class Altered(OnlyDLPack):
    """Changes 64-bit words of a DLManagedTensorVersioned."""

    VERSION, FLAGS, DATA, STRIDES, BYTE_OFFSET = 0, 3, 4, 8, 9

    def __init__(self, array, changes):
        self.array, self.changes = array, changes

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = address_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
        for index, word in self.changes.items():
            ctypes.c_uint64.from_address(address + 8 * index).value = word
        return capsule


def test_a_byte_offset_and_absent_strides_are_honoured(hub, host):
    array, buffer = pattern((2, 4)), hub.buffer((2, 4))
    host.upload(
        buffer, Altered(array, {Altered.DATA: array.ctypes.data - 24, Altered.BYTE_OFFSET: 24, Altered.STRIDES: 0})
    )
    same(downloaded(host, buffer), array)


REFUSED = {
    "DLPack 2": Altered(pattern(8), {Altered.VERSION: 2}),
    "gave a copy": Altered(pattern(8), {Altered.FLAGS: 2}),
    "is \\(8,\\) int8": pattern(8, "int8"),
    "is \\(9,\\) uint8": pattern(9),
    "little-endian": np.zeros(8, ">u2"),
    "mask": np.ma.array(pattern(8)),
    "there are 9 bytes": bytes(9),
    "not list": [0] * 8,
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_refused_array_changes_nothing(hub, host, words):
    buffer = hub.buffer(8)
    host.upload(buffer, pattern(8, seed=1))
    with pytest.raises((gpubaton.BadArgumentError, BufferError, TypeError), match=words):
        host.upload(buffer, REFUSED[words])
    same(downloaded(host, buffer), pattern(8, seed=1))


def test_a_buffer_is_seen_as_another_array(hub, host):
    buffer, words = hub.buffer(16, "int32", host_visible=True), pattern(16, "int32")
    host.upload(buffer, words)
    backward = buffer.reinterpret((2, 3), np.int32, offset=40, strides=(-16, 4))
    wanted = np.array([words[10:13], words[6:9]])
    same(downloaded(host, backward), wanted)
    with host.read(backward) as view:
        same(np.asarray(view), wanted)
        with pytest.raises(BufferError, match="negative"):
            np.from_dlpack(view)
    with pytest.raises(TypeError, match=r"`with port.write\(resource\) as view:`"):
        np.from_dlpack(hub.buffer(4))
    with pytest.raises(TypeError, match="a resource is no array"):
        np.asarray(buffer)
    for options in [{"offset": 4}, {"offset": -4}, {"strides": [8]}, {"strides": [2]}, {"strides": [4, 4]}]:
        with pytest.raises(gpubaton.BadArgumentError):
            buffer.reinterpret(16, "int32", **options)


@pytest.mark.parametrize(
    ("options", "shape"),
    [({"kind": "3d", "depth": 6}, (3, 2, 4, 4)), ({"kind": "2d-array", "layers": 3}, (3, 2, 4, 4)), ({}, (2, 4, 4))],
    ids=["3d", "array", "2d"],
)
def test_a_level_has_its_own_shape(hub, host, vulkan, options, shape):
    texture = hub.texture(9, 5, levels="all", **options)
    host.upload(texture, pattern(shape), level=1)
    same(downloaded(host, texture, level=1), pattern(shape))
