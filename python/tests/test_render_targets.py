"""OpenGL's ordinary render targets, which are resolved or widened into a twin."""

import numpy as np
import pytest
from helpers import FULL_SCREEN, downloaded, same
from OpenGL import GL

import gpubaton

WIDTH, HEIGHT = 13, 7
COLOUR = (0.25, 0.5, 1.0, 1.0)
COLOURS = {
    GL.GL_RGBA8: "rgba8-unorm",
    GL.GL_RGBA: "rgba8-unorm",
    GL.GL_RGB: "rgba8-unorm",
    GL.GL_RGB8: "rgba8-unorm",
    GL.GL_RGB565: "rgba8-unorm",
    GL.GL_RGB16: "rgba16-unorm",
    GL.GL_RGB10_A2: "rgb10a2-unorm",
    GL.GL_R11F_G11F_B10F: "rgba16-float",
    GL.GL_RGB16F: "rgba16-float",
    GL.GL_RGB32F: "rgba32-float",
}
DEPTHS = [
    GL.GL_DEPTH_COMPONENT,
    GL.GL_DEPTH_COMPONENT16,
    GL.GL_DEPTH_COMPONENT24,
    GL.GL_DEPTH_COMPONENT32,
    GL.GL_DEPTH24_STENCIL8,
    GL.GL_DEPTH32F_STENCIL8,
    GL.GL_DEPTH_STENCIL,
]
KINDS = ["renderbuffer", "renderbuffer-4", "texture", "texture-4"]


@pytest.fixture(params=[(), ("vulkan",)], ids=["with-vulkan", "without"])
def hub(request, context):
    with gpubaton.Hub(validate=True, disable=request.param) as made:
        yield made


class Target:
    def __init__(self, kind, format, point=GL.GL_COLOR_ATTACHMENT0):
        samples, self.is_texture = 4 * kind.endswith("4"), kind.startswith("texture")
        self.framebuffer = GL.glGenFramebuffers(1)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.framebuffer)
        self.name = int((GL.glGenTextures if self.is_texture else GL.glGenRenderbuffers)(1))
        if not self.is_texture:
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, self.name)
            GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, format, WIDTH, HEIGHT)
            GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, point, GL.GL_RENDERBUFFER, self.name)
            return
        target = GL.GL_TEXTURE_2D_MULTISAMPLE if samples else GL.GL_TEXTURE_2D
        GL.glBindTexture(target, self.name)
        if samples:
            GL.glTexImage2DMultisample(target, samples, format, WIDTH, HEIGHT, True)
        else:
            layout = GL.GL_RGBA if point == GL.GL_COLOR_ATTACHMENT0 else GL.GL_DEPTH_COMPONENT
            GL.glTexImage2D(target, 0, format, WIDTH, HEIGHT, 0, layout, GL.GL_FLOAT, None)
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, point, self.name, 0)

    def adopt(self, gl, allow_copy=True):
        return (gl.adopt_texture if self.is_texture else gl.adopt_renderbuffer)(self.name, allow_copy=allow_copy)


def clear_row(row, kind, values):
    GL.glEnable(GL.GL_SCISSOR_TEST)
    GL.glScissor(0, row, WIDTH, 1)
    GL.glClearBufferfv(kind, 0, values)


def converted(hub, host, gl, texture, shape, dtype="float32"):
    buffer = hub.buffer(shape, dtype)
    gl.from_texture(texture, buffer)
    return downloaded(host, buffer)


@pytest.fixture(autouse=True)
def plain_state(context):
    yield
    for setting in (GL.GL_SCISSOR_TEST, GL.GL_DEPTH_TEST, GL.GL_FRAMEBUFFER_SRGB):
        GL.glDisable(setting)


@pytest.mark.parametrize("kind", KINDS)
def test_colour_is_read_by_other_ports(hub, host, gl, kind):
    for format, shared in COLOURS.items():
        target = Target(kind, format)
        texture = target.adopt(gl)
        assert texture.format == shared
        with gl.write(texture):
            for row in range(HEIGHT):
                clear_row(row, GL.GL_COLOR, COLOUR if row == 2 else (0, 0, 0, 1))
        assert GL.glIsEnabled(GL.GL_SCISSOR_TEST)
        assert GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING) == target.framebuffer
        found = converted(hub, host, gl, texture, (HEIGHT, WIDTH, 4))
        np.testing.assert_allclose(found[2], np.tile(COLOUR, (WIDTH, 1)), atol=0.017, err_msg=str(format))
        assert not found[[0, 1, 3, 6], :, :3].any()
        assert downloaded(host, texture)[2].any()


@pytest.mark.parametrize("kind", KINDS)
def test_depth_is_read_as_floats(hub, host, gl, kind):
    for format in DEPTHS:
        texture = Target(kind, format, GL.GL_DEPTH_ATTACHMENT).adopt(gl)
        with gl.write(texture):
            for row in range(HEIGHT):
                clear_row(row, GL.GL_DEPTH, [row / 7])
            inside = converted(hub, host, gl, texture, (HEIGHT, WIDTH))
        assert texture.format == "r32-float"
        np.testing.assert_allclose(inside, np.tile(np.arange(7)[:, None] / 7, WIDTH), atol=2e-5, err_msg=str(format))
        same(downloaded(host, texture).reshape(inside.shape), inside)
        with pytest.raises(gpubaton.IncompatibleFormatError, match="only its owner's own commands can write it"):
            host.upload(texture, inside)


def draw_samples(context, kind, code):
    program = context.program(
        vertex_shader=FULL_SCREEN, fragment_shader=f"#version 450\n{kind} void main() {{ {code}; }}"
    )
    GL.glViewport(0, 0, WIDTH, HEIGHT)
    context.vertex_array(program, []).render(vertices=3)


@pytest.mark.parametrize("kind", ["renderbuffer-4", "texture-4"])
def test_colour_is_averaged_and_the_rest_is_sample_0(hub, host, gl, context, kind):
    for format, code, wanted in [
        (GL.GL_RGBA8, "vec4(gl_SampleID == 1)", 64),
        (GL.GL_SRGB8_ALPHA8, "vec4(gl_SampleID % 2)", 187.5),
        (GL.GL_R32UI, "uvec4(16777217 + 2 * gl_SampleID)", 16777217),
        (GL.GL_RG16I, "ivec4(-7 - gl_SampleID)", -7),
    ]:
        texture = Target(kind, format).adopt(gl)
        with gl.write(texture):
            draw_samples(context, f"out {code.partition('(')[0]} value;", f"value = {code}")
        reds = downloaded(host, texture).reshape(HEIGHT, WIDTH, -1)[..., 0]
        np.testing.assert_allclose(reds, wanted, rtol=0, atol=0.6)
    texture = Target(kind, GL.GL_DEPTH_COMPONENT32F, GL.GL_DEPTH_ATTACHMENT).adopt(gl)
    with gl.write(texture):
        GL.glClearBufferfv(GL.GL_DEPTH, 0, [1])
        GL.glEnable(GL.GL_DEPTH_TEST)
        draw_samples(context, "", "gl_FragDepth = 0.5 + 0.1 * (gl_SampleID == 0 ? 0 : gl_SampleID * 2 - 5)")
    assert (downloaded(host, texture) == 0.5).all()


@pytest.mark.parametrize("kind", ["renderbuffer", "texture"])
@pytest.mark.parametrize("format", [GL.GL_RGB8, GL.GL_R11F_G11F_B10F])
def test_colour_of_one_sample_is_written_back(hub, host, gl, kind, format):
    texture = Target(kind, format).adopt(gl)
    picture = np.random.default_rng(1).integers(0, 2, (HEIGHT, WIDTH, 4)).astype("float32")
    copied = hub.counters.bytes_copied
    host.upload(texture, (picture * 255).astype("uint8") if format == GL.GL_RGB8 else picture.astype("float16"))
    with gl.read(texture):
        same(GL.glReadPixels(0, 0, WIDTH, HEIGHT, GL.GL_RGB, GL.GL_FLOAT).reshape(HEIGHT, WIDTH, 3), picture[..., :3])
    assert hub.counters.bytes_copied - copied >= 2 * picture.size
    buffer = hub.buffer(picture.shape, "float32")
    host.upload(buffer, 1 - picture)
    with gl.write(texture):
        gl.to_texture(buffer, texture)
        same(
            GL.glReadPixels(0, 0, WIDTH, HEIGHT, GL.GL_RGB, GL.GL_FLOAT).reshape(HEIGHT, WIDTH, 3), 1 - picture[..., :3]
        )


def test_every_layer_and_level_is_widened(host, gl):
    for format, layout, shape in [
        (GL.GL_RGB32F, GL.GL_RGB, (3,)),
        (GL.GL_RGB9_E5, GL.GL_RGB, (3,)),
        (GL.GL_DEPTH_COMPONENT24, GL.GL_DEPTH_COMPONENT, (1,)),
    ]:
        name = int(GL.glGenTextures(1))
        GL.glBindTexture(GL.GL_TEXTURE_2D_ARRAY, name)
        levels = [
            np.float32(np.random.default_rng(side).integers(0, 9, (3, side, side, *shape)) / 8) for side in (4, 2)
        ]
        for level, each in enumerate(levels):
            GL.glTexImage3D(GL.GL_TEXTURE_2D_ARRAY, level, format, *each.shape[2::-1], 0, layout, GL.GL_FLOAT, each)
        texture = gl.adopt_texture(name, allow_copy=True)
        for level, each in enumerate(levels):
            found = downloaded(host, texture, level=level).reshape(*each.shape[:3], -1)
            np.testing.assert_allclose(found[..., : shape[0]], each, atol=1e-6)


def test_the_callers_state_is_left_as_it_was(hub, host, gl, context):
    texture = Target("renderbuffer", GL.GL_DEPTH24_STENCIL8, GL.GL_DEPTH_ATTACHMENT).adopt(gl)
    program = context.program(vertex_shader=FULL_SCREEN)
    image, storage, sampler = context.texture((1, 1), 4), context.buffer(reserve=1024), context.sampler()
    GL.glUseProgram(program.glo)
    GL.glActiveTexture(GL.GL_TEXTURE3)
    GL.glBindTexture(GL.GL_TEXTURE_2D, image.glo)
    sampler.use(3)
    image.bind_to_image(2, write=False)
    storage.bind_to_storage_buffer(0, offset=256, size=64)

    def state():
        plain = (
            GL.GL_CURRENT_PROGRAM,
            GL.GL_ACTIVE_TEXTURE,
            GL.GL_TEXTURE_BINDING_2D,
            GL.GL_SAMPLER_BINDING,
            GL.GL_SHADER_STORAGE_BUFFER_BINDING,
        )
        indexed = (
            GL.GL_SHADER_STORAGE_BUFFER_BINDING,
            GL.GL_SHADER_STORAGE_BUFFER_START,
            GL.GL_SHADER_STORAGE_BUFFER_SIZE,
            GL.GL_IMAGE_BINDING_NAME,
            GL.GL_IMAGE_BINDING_ACCESS,
        )
        found = np.zeros((len(plain) + 3 * len(indexed), 1), "int32")
        for each, into in zip(plain, found):
            GL.glGetIntegerv(each, into)
        for at, into in enumerate(found[len(plain) :]):
            GL.glGetIntegeri_v(indexed[at // 3], at % 3, into)
        return found

    before = state()
    with gl.write(texture):
        converted(hub, host, gl, texture, (HEIGHT, WIDTH))
    same(state(), before)
    assert 256 in before
    with gl.write(texture):
        program.release()
        with pytest.raises(gpubaton.UnsupportedError, match="program in use has been deleted"):
            gl.from_texture(texture, hub.buffer((HEIGHT, WIDTH), "float32", ports=[gl]))
        GL.glUseProgram(0)


def test_what_stays_refused_is_named_in_words(gl):
    for kind, format, words in [("renderbuffer-4", GL.GL_RGBA8, "multisampled"), ("texture", GL.GL_RGB8, "its format")]:
        with pytest.raises(gpubaton.IncompatibleFormatError, match=f"{words}.*allow_copy"):
            Target(kind, format).adopt(gl, allow_copy=False)
    for kind, format, words in [
        ("renderbuffer", GL.GL_STENCIL_INDEX8, "only stencil"),
        ("texture", GL.GL_COMPRESSED_RED_RGTC1, "is compressed"),
    ]:
        with pytest.raises(gpubaton.IncompatibleFormatError, match=words):
            Target(kind, format).adopt(gl)


@pytest.mark.parametrize("samples", [0, 4])
def test_a_target_that_the_engine_has_deleted_gives_an_error_and_no_old_picture(host, gl, context, samples):
    early, late = (context.renderbuffer((8, 8), 3, samples=samples) for _ in range(2))
    before, during = (gl.adopt_renderbuffer(each, allow_copy=True) for each in (early, late))
    early.release()
    with pytest.raises(gpubaton.BadArgumentError, match="deleted or resized"), gl.write(before):
        pass
    with gl.write(during):
        late.release()
        context.renderbuffer((9, 8), 3, samples=samples)
    with pytest.raises(gpubaton.ContentsLostError, match="deleted or resized"):
        host.download(during)
    assert context.error == "GL_NO_ERROR"
