"""moderngl, PyOpenGL, and the raw handles of Vulkan and OpenCL."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from helpers import downloaded, draw, pattern, read_in_opengl, same

import gpubaton

WIDTH, HEIGHT = 37, 21
COORDINATES = "vec4(at, 7, 255) / 255.0"


def coordinates():
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return np.dstack([x, y, 7 + 0 * x, 255 + 0 * x]).astype("uint8")


def test_moderngl_reads_a_buffer(hub, host, gl, context):
    buffer = hub.buffer((5, 3), "float32")
    host.upload(buffer, pattern((5, 3), "float32"))
    same(read_in_opengl(gl, context, buffer), pattern((5, 3), "float32"))


def test_moderngl_samples_a_texture(hub, host, gl, context):
    texture, pixels = hub.texture(WIDTH, HEIGHT), pattern((HEIGHT, WIDTH, 4))
    host.upload(texture, pixels)
    target = context.simple_framebuffer((WIDTH, HEIGHT))
    target.use()
    with gl.read(texture) as view:
        view.moderngl(context).use(0)
        draw(context, "texelFetch(picture, at, 0)", "layout(binding = 0) uniform sampler2D picture;")
    assert target.read(components=4) == pixels.tobytes()


@pytest.mark.parametrize(
    ("name", "dtype", "channels"),
    [
        ("r8-unorm", "uint8", ()),
        ("rg16-unorm", "uint16", (2,)),
        ("rgba16-float", "float16", (4,)),
        ("r32-sint", "int32", ()),
    ],
)
def test_moderngl_is_told_the_format(hub, host, gl, context, name, dtype, channels):
    texture, texels = hub.texture(5, 3, name), pattern((3, 5, *channels), dtype)
    host.upload(texture, texels)
    with gl.read(texture) as view:
        assert view.moderngl(context).read() == texels.tobytes()


def test_a_render_with_its_depth_becomes_arrays(hub, host, vulkan, gl, context):
    colour, depth = hub.texture(WIDTH, HEIGHT), hub.texture(WIDTH, HEIGHT, "depth32-float")
    target = context.detect_framebuffer(gl.framebuffer(colour, depth=depth))
    with gl.discard(colour, depth), context.scope(target, context.DEPTH_TEST):
        target.clear()
        draw(context, COORDINATES)
    tensor, distances = hub.buffer((3, HEIGHT, WIDTH), "float32"), hub.buffer((HEIGHT, WIDTH), "float32")
    vulkan.from_texture(colour, tensor, scale=255)
    np.testing.assert_allclose(downloaded(host, tensor), coordinates()[..., :3].transpose(2, 0, 1), atol=1e-4)
    vulkan.from_texture(depth, distances)
    same(downloaded(host, distances), np.full((HEIGHT, WIDTH), 0.25, "float32"))


def test_moderngls_own_framebuffer_is_read_into_buffers(hub, host, gl, context):
    target = context.simple_framebuffer((WIDTH, HEIGHT))
    with context.scope(target, context.DEPTH_TEST):
        target.clear()
        draw(context, COORDINATES)
    colour, depth = hub.buffer((HEIGHT, WIDTH, 4)), hub.buffer((HEIGHT, WIDTH), "float32")
    with gl.discard(colour, depth) as views:
        target.read_into(views[0].moderngl(context), components=4)
        target.read_into(views[1].moderngl(context), components=1, attachment=-1, dtype="f4")
    same(downloaded(host, colour), coordinates())
    np.testing.assert_allclose(downloaded(host, depth), 0.25, atol=1e-6)


def test_moderngls_objects_are_adopted_and_kept(hub, host, gl, context):
    pixels = pattern((HEIGHT, WIDTH, 4))
    own = context.texture((WIDTH, HEIGHT), 4, pixels.tobytes())
    texture, watch = gl.adopt_texture(own), weakref.ref(own)
    del own
    same(downloaded(host, texture), pixels)
    same(downloaded(host, gl.adopt_buffer(context.buffer(b"abcd"))), np.frombuffer(b"abcd", "uint8"))
    assert gl.adopt_renderbuffer(context.renderbuffer((3, 2))).width == 3
    assert watch() is not None
    texture.close()
    gl.finish()
    assert watch() is None


def test_an_object_of_another_kind_is_not_taken_by_its_name(gl, context):
    with pytest.raises(TypeError, match="a Buffer is not for adopt_texture"):
        gl.adopt_texture(context.buffer(reserve=4))
    with pytest.raises(TypeError, match="a Renderbuffer is not for adopt_buffer"):
        gl.adopt_buffer(context.renderbuffer((2, 2)))


def test_an_object_that_is_adopted_again_and_again_is_let_go(gl, context):
    own = context.buffer(reserve=4)
    watch, buffers = weakref.ref(own), [gl.adopt_buffer(own) for _ in range(100)]
    del own, buffers[1:]
    gl.finish()
    assert watch() is not None
    buffers.clear()
    gl.finish()
    assert watch() is None


def test_a_refused_object_is_not_kept(gl, context):
    own = context.texture((4, 4), 3)
    watch = weakref.ref(own)
    with pytest.raises(gpubaton.IncompatibleFormatError, match="(?i)rgba"):
        gl.adopt_texture(own)
    del own
    gc.collect()
    assert watch() is None


@pytest.mark.parametrize("mode", ["auto", "context_gc"])
def test_moderngl_does_not_collect_our_names(hub, host, gl, context, monkeypatch, mode):
    monkeypatch.setattr(context, "gc_mode", mode)
    texture, buffer = hub.texture(4, 4), hub.buffer(16)
    host.upload(buffer, pattern(16))
    for resource in (texture, buffer):
        gl.view(resource).moderngl(context)
    context.gc()
    same(read_in_opengl(gl, context, buffer), pattern(16))
    with gl.read(texture) as view:
        assert view.moderngl(context).read() == bytes(64)


def test_a_framebuffer_that_cannot_be_is_refused(hub, gl):
    with pytest.raises(gpubaton.IncompatibleFormatError, match="cannot draw into depth32-float"):
        gl.framebuffer(hub.texture(4, 4, "depth32-float"))
    with pytest.raises(gpubaton.BadArgumentError, match="needs a depth texture"):
        gl.framebuffer()
    with pytest.raises(gpubaton.IncompatibleFormatError, match="only sample this bgra8-srgb texture"):
        gl.framebuffer(hub.texture(4, 4), hub.texture(4, 4, "bgra8-srgb", usage="sampled"))


def test_pyopengl_takes_the_names(hub, host, gl):
    opengl = pytest.importorskip("OpenGL.GL")
    buffer, texture, pixels = hub.buffer((3, 5, 4)), hub.texture(5, 3), pattern((3, 5, 4))
    host.upload(buffer, pixels)
    with gl.hold(read=[buffer], discard=[texture]) as (source, target):
        opengl.glBindBuffer(opengl.GL_PIXEL_UNPACK_BUFFER, source.name)
        opengl.glBindTexture(opengl.GL_TEXTURE_2D, target.name)
        opengl.glTexSubImage2D(opengl.GL_TEXTURE_2D, 0, 0, 0, 5, 3, opengl.GL_RGBA, opengl.GL_UNSIGNED_BYTE, None)
        opengl.glBindBuffer(opengl.GL_PIXEL_UNPACK_BUFFER, 0)
    same(downloaded(host, texture), pixels)


def test_vulkan_takes_the_handles(hub, vulkan):
    library, handles, sizes = ctypes.CDLL("libvulkan.so.1"), vulkan.handles, (ctypes.c_uint64 * 3)()
    buffer, texture = hub.buffer(1 << 20), hub.texture(1024, 1024)
    for query, handle, least in [
        (library.vkGetBufferMemoryRequirements, vulkan.view(buffer).buffer, 1 << 20),
        (library.vkGetImageMemoryRequirements, vulkan.view(texture).image, 4 << 20),
    ]:
        query(ctypes.c_void_p(handles.device), ctypes.c_uint64(handle), sizes)
        assert least <= sizes[0] < 2 * least
    assert vulkan.view(texture).image_view != 0


def test_a_vulkan_device_of_ones_own_is_attached(vulkan):
    needs = gpubaton.vulkan_requirements(vulkan.handles.instance, vulkan.handles.physical_device)
    with gpubaton.Hub() as other:
        mine = other.vulkan(vulkan.handles, extensions=needs.extensions)
        host, buffer, texture = other.host(), other.buffer((3, 5, 4)), other.texture(5, 3)
        host.upload(buffer, pattern((3, 5, 4)))
        mine.to_texture(buffer, texture, layout="HWC")
        same(downloaded(host, texture), pattern((3, 5, 4)))


def test_a_vulkan_device_is_made_where_it_is_asked_for(hub, vulkan):
    assert hub.vulkan(device=str(vulkan.device.uuid)).device == vulkan.device
    with pytest.raises(gpubaton.UnsupportedError, match="no vulkan device matches 'Voodoo'"):
        hub.vulkan(device="Voodoo")
    with pytest.raises(gpubaton.BadArgumentError, match="not both"):
        hub.vulkan(vulkan.handles, device="Voodoo")


def test_opencl_takes_the_handles(hub, host, vulkan):
    opencl, buffer = hub.opencl(), hub.buffer(4, "uint32")
    fill = ctypes.CDLL("libOpenCL.so.1").clEnqueueFillBuffer
    fill.argtypes = [ctypes.c_void_p] * 9
    with opencl.discard(buffer) as view:
        assert fill(opencl.queue, view.memory, ctypes.byref(ctypes.c_uint32(9)), 4, 0, 16, 0, None, None) == 0
    same(downloaded(host, buffer), np.full(4, 9, "uint32"))
