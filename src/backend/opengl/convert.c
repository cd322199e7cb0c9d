/* Conversion by compute shaders. A texture that has no view as integers passes through a buffer, the band. */
#include "opengl_backend.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    PICTURE_BINDING,
    BAND_BINDING,
    CONSTANTS_BINDING
};

static const struct {
    GLenum format;
    const char *name;
} integers[] = {{GL_R8UI, "r8ui"},
                {GL_R16UI, "r16ui"},
                {GL_R32UI, "r32ui"},
                {GL_RG32UI, "rg32ui"},
                {GL_RGBA32UI, "rgba32ui"}};

static bool is_direct(const gbti_conversion *conversion) {
    const gbti_gl_view *texture = (const gbti_gl_view *)gbti_conversion_texture(conversion);
    const gbti_spec *spec = texture->base.spec;
    return !gbti_conversion_chroma_plane(conversion) && !texture->is_mutable &&
           texture->target == gbti_gl_target(spec->shape) &&
           gbti_shape_of_layer(spec->shape) == GBT_SHAPE_2D && !gbti_spec_is_depth(spec) &&
           (texture->order == GBTI_GL_AS_IT_IS || texture->order == GBTI_GL_SWIZZLED);
}

static gbt_status check(const gbt_port *port, const gbti_conversion *conversion) {
    gbti_gl_context *context = gbti_gl_context_of(port->context);
    GBTI_TRY(gbti_gl_expect_compute(context));
    GBTI_TRY(gbti_gl_expect_free_to_compute(&context->gl));
    const gbti_gl_view *buffer = (const gbti_gl_view *)conversion->touches[0].view;
    if (buffer->borrowed)
        GBTI_TRY(gbti_gl_expect_unmapped(&context->gl, buffer->buffer));
    return gbti_conversion_check(conversion, !is_direct(conversion), (uint64_t)context->largest_binding);
}

static gbt_status get_program(gbti_gl_context *context, uint32_t shader, uint32_t variant, GLuint *out) {
    GLuint *program = &context->converters[shader * GBTI_VARIANTS + variant];
    if (!*program) {
        char defines[64];
        snprintf(defines, sizeof defines, "#define VARIANT %uu\n%s%s\n", variant,
                 shader == GBTI_THROUGH_BAND ? "" : "#define TEXEL ",
                 shader == GBTI_THROUGH_BAND ? "" : integers[shader].name);
        GBTI_TRY(gbti_gl_program_create(context, defines, gbti_convert_glsl->data, program));
    }
    *out = *program;
    return GBT_OK;
}

static gbt_status expect_buffer(gbti_gl_context *context, GLuint *buffer, GLsizeiptr size, GLbitfield flags) {
    if (*buffer)
        return GBT_OK;
    GLuint made = 0;
    gbti_gl_clear_errors(context);
    context->gl.CreateBuffers(1, &made);
    context->gl.NamedBufferStorage(made, size, NULL, flags);
    gbt_status status = gbti_gl_check(context, "glNamedBufferStorage");
    if (status == GBT_OK)
        *buffer = made;
    else
        context->gl.DeleteBuffers(1, &made);
    return status;
}

static gbt_status get_integer_view(gbti_gl_context *context, gbti_gl_view *texture, uint32_t level,
                                   GLenum format, GLuint *out) {
    const gbti_gl_functions *gl = &context->gl;
    const gbti_spec *spec = texture->base.spec;
    if (!texture->integer_views)
        texture->integer_views = calloc(spec->levels, sizeof *texture->integer_views);
    if (!texture->integer_views)
        return GBTI_NO_MEMORY();
    *out = texture->integer_views[level];
    if (*out)
        return GBT_OK;
    gbti_gl_clear_errors(context);
    gl->GenTextures(1, out);
    gl->TextureView(*out, GL_TEXTURE_2D_ARRAY, texture->texture, format, level, 1, 0, spec->layers);
    gl->TextureParameteri(*out, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl->TextureParameteri(*out, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    gbt_status status = gbti_gl_check(context, "glTextureView");
    if (status == GBT_OK)
        texture->integer_views[level] = *out;
    else
        gl->DeleteTextures(1, out);
    return status;
}

static void run_passes(gbti_gl_context *context, const gbti_conversion *conversion,
                       const gbti_gl_view *texture) {
    const gbti_gl_functions *gl = &context->gl;
    const gbti_gl_view *chroma = (const gbti_gl_view *)gbti_conversion_chroma_plane(conversion);
    bool uses_band = !is_direct(conversion), to_texture = conversion->params.steps & GBTI_STEP_TO_TEXTURE;
    for (gbti_pass pass = {0}; gbti_conversion_next_pass(conversion, uses_band, &pass);) {
        gbti_copy copy = {.to_staging = !to_texture, .box = pass.box};
        if (uses_band && !to_texture)
            gbti_gl_copy_texels(gl, texture, &copy, context->band);
        if (chroma)
            gbti_gl_copy_texels(
                gl, chroma,
                &(gbti_copy){.to_staging = true, .staging_offset = GBTI_BAND_CHROMA, .box = pass.chroma_box},
                context->band);
        gl->NamedBufferSubData(context->constants, 0, sizeof pass.constants, &pass.constants);
        gl->DispatchCompute(pass.groups[0], pass.groups[1], pass.groups[2]);
        if (uses_band)
            gl->MemoryBarrier(GL_ALL_BARRIER_BITS);
        if (uses_band && to_texture)
            gbti_gl_copy_texels(gl, texture, &copy, context->band);
    }
}

static gbt_status convert(gbt_port *port, const gbti_conversion *conversion, const void **work) {
    (void)work;
    gbti_gl_context *context = gbti_gl_context_of(port->context);
    const gbti_gl_functions *gl = &context->gl;
    gbti_gl_view *texture = (gbti_gl_view *)gbti_conversion_texture(conversion),
                 *object = (gbti_gl_view *)conversion->touches[1].view;
    bool direct = is_direct(conversion);
    uint32_t shader = direct ? gbti_lowest_bit(texture->base.spec->format->texel_size) : GBTI_THROUGH_BAND;
    GLuint program, image = 0;
    GBTI_TRY(get_program(context, shader, conversion->variant, &program));
    GBTI_TRY(
        expect_buffer(context, &context->constants, sizeof(gbti_shader_constants), GL_DYNAMIC_STORAGE_BIT));
    GBTI_TRY(direct
                 ? get_integer_view(context, texture, conversion->part.level, integers[shader].format, &image)
                 : expect_buffer(context, &context->band, GBTI_BAND_SIZE, 0));

    if (conversion->must_widen)
        gbti_gl_widen(object, false);
    gbti_gl_compute_state saved;
    gbti_window window = gbti_conversion_window(conversion);
    gbti_gl_compute_begin(gl, program, &saved);
    gl->BindBufferRange(GL_SHADER_STORAGE_BUFFER, PICTURE_BINDING,
                        ((const gbti_gl_view *)conversion->touches[0].view)->buffer, (GLintptr)window.offset,
                        (GLsizeiptr)window.size);
    gl->BindBufferBase(GL_SHADER_STORAGE_BUFFER, CONSTANTS_BINDING, context->constants);
    if (direct)
        gl->BindImageTexture(GBTI_GL_IMAGE_UNIT, image, 0, GL_TRUE, 0, GL_READ_WRITE,
                             integers[shader].format);
    else
        gl->BindBufferBase(GL_SHADER_STORAGE_BUFFER, BAND_BINDING, context->band);
    run_passes(context, conversion, texture);
    gbti_gl_compute_end(gl, &saved);
    if (object->base.is_widened && conversion->params.steps & GBTI_STEP_TO_TEXTURE)
        gbti_gl_widen(object, true);
    return GBT_OK;
}

const gbti_conversion_ops gbti_gl_conversion_ops = {.check = check, .convert = convert};

void gbti_gl_converter_free(gbti_gl_context *context) {
    if (context->base.gone || !context->depth_program)
        return;
    for (size_t i = 0; i < sizeof context->converters / sizeof *context->converters; i++)
        context->gl.DeleteProgram(context->converters[i]);
    context->gl.DeleteProgram(context->depth_program);
    context->gl.DeleteProgram(context->integer_programs[0]);
    context->gl.DeleteProgram(context->integer_programs[1]);
    context->gl.DeleteBuffers(1, &context->constants);
    context->gl.DeleteBuffers(1, &context->band);
}
