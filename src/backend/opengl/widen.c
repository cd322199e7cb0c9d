/* The pass between an object that is multisampled, or whose format cannot be shared, and its twin. Colour is
 * blitted. Depth can only be blitted to its own format, so a shader then stores that copy as floats. A blit
 * takes any one sample of integers, so a shader takes sample 0 from a copy of them all. */
#include "opengl_backend.h"

enum {
    OBJECT,
    OTHER,
    GROUP_SIZE = 8
};

static const char store_shader[] = "layout(local_size_x = 8, local_size_y = 8) in;\n"
                                   "layout(location = 0) uniform SAMPLER copy;\n"
                                   "layout(binding = 2) writeonly uniform IMAGE twin;\n"
                                   "void main() {\n"
                                   "    ivec2 at = ivec2(gl_GlobalInvocationID.xy);\n"
                                   "    if (all(lessThan(at, imageSize(twin))))\n"
                                   "        imageStore(twin, at, texelFetch(copy, at, 0));\n"
                                   "}\n";
static const char of_depth[] = "#define SAMPLER sampler2D\n#define IMAGE image2D\n";
static const char *const of_integers[] = {"#define SAMPLER usampler2DMS\n#define IMAGE uimage2D\n",
                                          "#define SAMPLER isampler2DMS\n#define IMAGE iimage2D\n"};

gbt_status gbti_gl_expect_compute(gbti_gl_context *context) {
    if (!context->computes)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenGL on %s has no compute shaders; they come with version 4.3",
                         context->base.device.name);
    return context->depth_program
               ? GBT_OK
               : gbti_gl_program_create(context, of_depth, store_shader, &context->depth_program);
}

static void attach(const gbti_gl_functions *gl, GLuint framebuffer, GLenum point, const gbti_gl_view *view,
                   gbt_shape shape, uint32_t level, uint32_t layer) {
    if (view->target == GL_RENDERBUFFER)
        gl->NamedFramebufferRenderbuffer(framebuffer, point, GL_RENDERBUFFER, view->texture);
    else if (shape == GBT_SHAPE_1D || shape == GBT_SHAPE_2D)
        gl->NamedFramebufferTexture(framebuffer, point, view->texture, (GLint)level);
    else
        gl->NamedFramebufferTextureLayer(framebuffer, point, view->texture, (GLint)level, (GLint)layer);
}

static void create_depth_copy(const gbti_gl_functions *gl, gbti_gl_view *view, const gbti_spec *spec,
                              GLenum format) {
    gl->CreateTextures(GL_TEXTURE_2D, 1, &view->layer_copy);
    gl->TextureStorage2D(view->layer_copy, 1, format, (GLsizei)spec->width, (GLsizei)spec->height);
    gl->TextureParameteri(view->layer_copy, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl->TextureParameteri(view->layer_copy, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    gl->NamedFramebufferTexture(view->framebuffers[OTHER], GL_DEPTH_ATTACHMENT, view->layer_copy, 0);
    for (size_t i = 0; i < 2; i++) {
        gl->NamedFramebufferDrawBuffer(view->framebuffers[i], GL_NONE);
        gl->NamedFramebufferReadBuffer(view->framebuffers[i], GL_NONE);
    }
}

static gbt_status create_integer_copy(gbti_gl_context *context, gbti_gl_view *view, const gbti_spec *spec) {
    const gbti_gl_functions *gl = &context->gl;
    bool is_signed = spec->format->number == GBT_NUMBER_SINT;
    GLint samples = 0;
    GBTI_TRY(gbti_gl_expect_compute(context));
    GBTI_TRY(gbti_gl_expect_free_to_compute(gl));
    if (!context->integer_programs[is_signed])
        GBTI_TRY(gbti_gl_program_create(context, of_integers[is_signed], store_shader,
                                        &context->integer_programs[is_signed]));
    if (view->target == GL_RENDERBUFFER)
        gl->GetNamedRenderbufferParameteriv(view->texture, GL_RENDERBUFFER_SAMPLES, &samples);
    else
        gl->GetTextureLevelParameteriv(view->texture, 0, GL_TEXTURE_SAMPLES, &samples);
    gl->CreateTextures(GL_TEXTURE_2D_MULTISAMPLE, 1, &view->layer_copy);
    gl->TextureStorage2DMultisample(view->layer_copy, samples, spec->format->opengl, (GLsizei)spec->width,
                                    (GLsizei)spec->height, GL_TRUE);
    gl->NamedFramebufferTexture(view->framebuffers[OTHER], GL_COLOR_ATTACHMENT0, view->layer_copy, 0);
    return GBT_OK;
}

gbt_status gbti_gl_widening_create(gbti_gl_view *view, const gbti_spec *spec, GLenum depth_format) {
    gbti_gl_context *context = gbti_gl_context_of(view->base.context);
    const gbti_gl_functions *gl = &context->gl;
    if (depth_format) {
        GBTI_TRY(gbti_gl_expect_compute(context));
        GBTI_TRY(gbti_gl_expect_free_to_compute(gl));
    }
    gl->CreateFramebuffers(2, view->framebuffers);
    view->is_depth = depth_format;
    if (depth_format)
        create_depth_copy(gl, view, spec, depth_format);
    else if (view->is_multisampled &&
             (spec->format->number == GBT_NUMBER_UINT || spec->format->number == GBT_NUMBER_SINT))
        GBTI_TRY(create_integer_copy(context, view, spec));
    attach(gl, view->framebuffers[OBJECT], depth_format ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0, view,
           spec->shape, spec->levels - 1, 0);
    bool is_complete = gl->CheckNamedFramebufferStatus(view->framebuffers[OBJECT], GL_READ_FRAMEBUFFER) ==
                       GL_FRAMEBUFFER_COMPLETE;
    GBTI_TRY(gbti_gl_check(context, "a framebuffer for the object"));
    if (is_complete && !(depth_format && gbti_shape_is_1d(spec->shape)))
        return GBT_OK;
    if (view->is_multisampled || view->target == GL_RENDERBUFFER)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "OpenGL on %s cannot draw to the object, and so cannot read it",
                         context->base.device.name);
    /* Pixel transfers widen a texture that cannot be drawn to, for its format or for a lack of further
     * levels. */
    gl->DeleteFramebuffers(2, view->framebuffers);
    gl->DeleteTextures(1, &view->layer_copy);
    view->framebuffers[OBJECT] = view->framebuffers[OTHER] = view->layer_copy = 0;
    return GBT_OK;
}

static void store_copy(gbti_gl_context *context, const gbti_gl_view *view, const gbti_box *box) {
    const gbti_gl_functions *gl = &context->gl;
    const gbti_format *format = view->base.spec->format;
    GLuint program = view->is_depth ? context->depth_program
                                    : context->integer_programs[format->number == GBT_NUMBER_SINT];
    GLenum target = view->is_depth ? GL_TEXTURE_2D : GL_TEXTURE_2D_MULTISAMPLE;
    gbti_gl_compute_state saved;
    GLint unit, texture, sampler;
    gl->GetIntegerv(GL_ACTIVE_TEXTURE, &unit);
    gl->GetIntegerv(view->is_depth ? GL_TEXTURE_BINDING_2D : GL_TEXTURE_BINDING_2D_MULTISAMPLE, &texture);
    gl->GetIntegerv(GL_SAMPLER_BINDING, &sampler);
    unit -= GL_TEXTURE0;
    gl->ProgramUniform1i(program, 0, unit);
    gbti_gl_compute_begin(gl, program, &saved);
    gl->BindTexture(target, view->layer_copy);
    gl->BindSampler((GLuint)unit, 0);
    gl->BindImageTexture(GBTI_GL_IMAGE_UNIT, ((const gbti_gl_view *)view->base.twin)->texture,
                         (GLint)box->level, GL_FALSE, (GLint)box->z, GL_WRITE_ONLY, format->opengl);
    gl->DispatchCompute((box->width + GROUP_SIZE - 1) / GROUP_SIZE,
                        (box->height + GROUP_SIZE - 1) / GROUP_SIZE, 1);
    gl->BindSampler((GLuint)unit, (GLuint)sampler);
    gl->BindTexture(target, (GLuint)texture);
    gbti_gl_compute_end(gl, &saved);
}

static void blit_layer(gbti_gl_context *context, const gbti_gl_view *view, const gbti_box *box,
                       bool to_object) {
    const gbti_gl_functions *gl = &context->gl;
    gbt_shape shape = view->base.spec->shape;
    GLint width = (GLint)box->width, height = (GLint)box->height;
    attach(gl, view->framebuffers[OBJECT], view->is_depth ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0, view,
           shape, box->level, box->z);
    if (!view->layer_copy)
        attach(gl, view->framebuffers[OTHER], GL_COLOR_ATTACHMENT0, (const gbti_gl_view *)view->base.twin,
               shape, box->level, box->z);
    gl->BlitNamedFramebuffer(view->framebuffers[to_object ? OTHER : OBJECT],
                             view->framebuffers[to_object ? OBJECT : OTHER], 0, 0, width, height, 0, 0, width,
                             height, view->is_depth ? GL_DEPTH_BUFFER_BIT : GL_COLOR_BUFFER_BIT, GL_NEAREST);
    if (view->layer_copy)
        store_copy(context, view, box);
}

static void set_enabled(const gbti_gl_functions *gl, GLenum setting, bool is_enabled) {
    (is_enabled ? gl->Enable : gl->Disable)(setting);
}

void gbti_gl_widen(gbti_gl_view *view, bool to_object) {
    static const GLenum settings[] = {GL_FRAMEBUFFER_SRGB, GL_RASTERIZER_DISCARD, GL_DITHER};
    gbti_gl_context *context = gbti_gl_context_of(view->base.context);
    const gbti_gl_functions *gl = &context->gl;
    const gbti_spec *spec = view->base.spec;
    gl->MemoryBarrier(GL_ALL_BARRIER_BITS);
    if (!view->framebuffers[OBJECT]) {
        gbti_gl_copy_view(gl, to_object ? &view->base : view->base.twin,
                          to_object ? view->base.twin : &view->base);
        return;
    }
    bool were_enabled[sizeof settings / sizeof *settings], was_scissored = gl->IsEnabled(GL_SCISSOR_TEST);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        were_enabled[i] = gl->IsEnabled(settings[i]);
        /* Samples of sRGB are averaged as light, and a single one keeps its bytes. */
        set_enabled(gl, settings[i], settings[i] == GL_FRAMEBUFFER_SRGB && view->is_multisampled);
    }
    if (was_scissored) /* Each viewport has its own test, and a blit obeys the first. */
        gl->Disablei(GL_SCISSOR_TEST, 0);
    for (uint32_t level = 0; level < spec->levels; level++)
        for (gbti_box box = gbti_spec_level(spec, level); box.z < box.depth; box.z++)
            blit_layer(context, view, &box, to_object);
    if (was_scissored)
        gl->Enablei(GL_SCISSOR_TEST, 0);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        set_enabled(gl, settings[i], were_enabled[i]);
}
