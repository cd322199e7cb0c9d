#include "tests/stress/life.h"

#include <gpubaton/convert.h>
#include <gpubaton/opencl.h>
#include <gpubaton/share.h>
#include <unistd.h>

#include "core/memory/collect.h"
#include "core/state/context.h"
#include "core/state/objects.h"
#include "support/gl.h"
#include "tests/fixtures/modules.h"

enum {
    SIDE = 16,
    WORDS = SIDE * SIDE,
    FRAME_SIDE = 64
};

static const h264_plan stream = {FRAME_SIDE, FRAME_SIDE, .frames = 2, 1};

static gbt_port *cuda_or(const life *self, gbt_api other) {
    return self->ports[self->ports[GBT_API_CUDA] ? GBT_API_CUDA : other];
}

static gbt_status pass_round(life *self, gbt_resource resource) {
    gbt_port *last = NULL;
    for (gbt_port **port = self->ports; port < self->ports + COUNT_OF(self->ports); port++) {
        gbt_route route = {sizeof route};
        if (!*port)
            continue;
        TRY(gbt_acquire(*port, &resource, 1, GBT_WRITE));
        TRY(gbt_release(*port, &resource, 1));
        if (last)
            TRY(gbt_resource_get_route(last, *port, resource, &route));
        self->routes = (self->routes * 31 + route.memory) * 31 + route.sync;
        last = *port;
    }
    return GBT_OK;
}

static gbt_status fill(const life *self, gbt_resource buffer) {
    uint32_t words[WORDS];
    pattern_bytes(words, sizeof words, false, 7);
    return gbt_host_write(self->ports[GBT_API_HOST], buffer, 0, words, sizeof words);
}

static void expect_words(const uint32_t *words, uint32_t added) {
    for (uint32_t i = 0; i < WORDS; i++)
        assert_int_equal(words[i], pattern_word(i, 7) + added);
}

static gbt_status check(const life *self, gbt_resource buffer, uint32_t added) {
    uint32_t words[WORDS];
    TRY(gbt_host_read(self->ports[GBT_API_HOST], buffer, 0, words, sizeof words));
    expect_words(words, added);
    return GBT_OK;
}

static gbt_status create_buffer(life *self, uint32_t flags) {
    return gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4 * WORDS, .flags = flags),
                             &self->buffer);
}

static gbt_status create_texture(life *self, gbt_port *const *ports, uint32_t port_count) {
    return gbt_texture_create(hub,
                              GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, SIDE, SIDE,
                                       .flags = GBT_RESOURCE_ALLOW_COPY, .ports = ports, port_count),
                              &self->texture);
}

static gbt_status check_texture(life *self) {
    uint32_t words[WORDS];
    TRY(pass_round(self, self->texture));
    TRY(gbt_host_read_texture(self->ports[GBT_API_HOST], self->texture, NULL, words, sizeof words));
    expect_words(words, 0);
    return GBT_OK;
}

static gbt_status run_create_and_convert(life *self) {
    TRY(create_buffer(self, 0));
    TRY(create_texture(self, NULL, 0));
    TRY(fill(self, self->buffer));
    TRY(pass_round(self, self->buffer));
    TRY(gbt_convert_to_texture(self->ports[GBT_API_VULKAN],
                               GBT_DESC(gbt_convert_desc, .buffer = self->buffer, .element = GBT_ELEMENT_U8,
                                        .channels = "rgba", .texture = self->texture)));
    return check_texture(self);
}

static gbt_status pass_buffer(life *self, gbt_resource buffer) {
    TRY(fill(self, buffer));
    TRY(pass_round(self, buffer));
    return check(self, buffer, 0);
}

static gbt_status run_create(life *self) {
    uint32_t words[WORDS];
    pattern_bytes(words, sizeof words, false, 7);
    TRY(create_buffer(self, GBT_RESOURCE_ALLOW_COPY));
    TRY(pass_buffer(self, self->buffer));
    TRY(create_texture(self, NULL, 0));
    TRY(gbt_host_write_texture(self->ports[GBT_API_HOST], self->texture, NULL, words, sizeof words));
    return check_texture(self);
}

/* The one device has to allocate it, and clear it. */
static gbt_status run_create_zeros(life *self) {
    gbt_port *ports[] = {self->ports[GBT_API_HOST], cuda_or(self, GBT_API_OPENCL)};
    uint32_t words[WORDS];
    TRY(create_texture(self, ports, COUNT_OF(ports)));
    TRY(gbt_host_read_texture(ports[0], self->texture, NULL, words, sizeof words));
    for (uint32_t i = 0; i < WORDS; i++)
        assert_int_equal(words[i], 0);
    return GBT_OK;
}

static void note_done(void *self) {
    ((life *)self)->adoptions--;
}

#define ADOPT_DESC(self) \
    GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .done = note_done, .user = (self))

static gbt_status run_adopt_from_vulkan(life *self) {
    TRY(vk_object_adopt(self->ports[GBT_API_VULKAN], self->image, ADOPT_DESC(self), &self->adopted));
    self->adoptions++;
    return pass_round(self, self->adopted);
}

static gbt_status run_adopt_from_opengl(life *self) {
    TRY(gbt_opengl_adopt_buffer(self->ports[GBT_API_OPENGL], self->gl_buffer, ADOPT_DESC(self),
                                &self->adopted));
    self->adoptions++;
    return pass_buffer(self, self->adopted);
}

/* A copy is not allowed, so that no failure can pass for memory that cannot be shared. */
static gbt_status run_adopt_from_cuda(life *self) {
    TRY(gbt_cuda_adopt_buffer(self->ports[GBT_API_CUDA], self->cuda_buffer->pointer, (uint64_t)4 * WORDS,
                              GBT_DESC(gbt_adopt_desc, .done = note_done, .user = self), &self->adopted));
    self->adoptions++;
    TRY(pass_buffer(self, self->adopted));
    TRY(create_texture(self, NULL, 0));
    gbt_port *cuda = self->ports[GBT_API_CUDA];
    TRY(gbt_acquire(cuda, &self->adopted, 1, GBT_READ));
    TRY(gbt_convert_to_texture(cuda, GBT_DESC(gbt_convert_desc, .pointer = self->cuda_buffer->pointer,
                                              .element = GBT_ELEMENT_U8, .channels = "rgba",
                                              .texture = self->texture)));
    TRY(gbt_release(cuda, &self->adopted, 1));
    return check_texture(self);
}

static gbt_status run_export_and_import(life *self) {
    gbt_shared_resource description = {sizeof description};
    gbt_os_handle handles[GBT_MAX_PLANES];
    TRY(create_buffer(self, 0));
    TRY(fill(self, self->buffer));
    TRY(gbt_resource_export(hub, self->buffer, &description, handles));
    gbt_status status = gbt_resource_import(hub,
                                            GBT_DESC(gbt_resource_import_desc, .handle_count = 1,
                                                     .handles = handles, .description = &description),
                                            &self->adopted);
    close((int)handles[0]);
    TRY(status);
    TRY(pass_round(self, self->adopted));
    return check(self, self->adopted, 0);
}

static gbt_status run_use_services(life *self) {
    const gbt_buffer_desc *desc = GBT_DESC(gbt_buffer_desc, .size = 4 * WORDS);
    gbt_frame frame = {sizeof frame};
    TRY(gbt_pool_create(hub, NULL, &self->pool));
    TRY(gbt_pool_take_buffer(self->pool, desc, &self->buffer));
    TRY(gbt_fence_create(hub, NULL, &self->fence));
    TRY(gbt_fence_signal(self->ports[GBT_API_VULKAN], self->fence, 1));
    TRY(gbt_fence_wait(self->ports[GBT_API_HOST], self->fence, 1));
    TRY(gbt_ring_create(hub, GBT_DESC(gbt_ring_desc, .slot_count = 2, .buffer = desc), &self->ring));
    TRY(gbt_ring_begin_write(self->ring, self->ports[GBT_API_VULKAN], 0, &frame));
    return gbt_ring_end_write(self->ring, &frame);
}

static gbt_status create_decoder(life *self, gbt_codec codec) {
    return gbt_decoder_create(cuda_or(self, GBT_API_VULKAN),
                              GBT_DESC(gbt_decoder_desc, .codec = codec, GBT_OUTPUT_SEPARATE_PLANES,
                                       .texture_flags = GBT_RESOURCE_ALLOW_COPY),
                              &self->decoder);
}

static gbt_status read_luma(life *self, const gbt_video_frame *frame, void *luma, uint64_t size) {
    if (self->texture)
        OK(gbt_resource_destroy(hub, self->texture));
    self->texture = frame->textures[0].resource;
    OK(gbt_resource_destroy(hub, frame->textures[1].resource));
    return gbt_host_read_texture(self->ports[GBT_API_HOST], self->texture, NULL, luma, size);
}

static gbt_status run_take_a_picture(life *self) {
    gbt_video_frame frame = {sizeof frame};
    uint32_t luma[WORDS / 4];
    TRY(create_buffer(self, 0));
    TRY(fill(self, self->buffer));
    TRY(create_decoder(self, 0));
    TRY(gbt_decoder_copy_picture(self->decoder,
                                 GBT_DESC(gbt_picture, .format = {SIDE, SIDE, GBT_CHROMA_420, 8},
                                          .buffer = self->buffer, .planes = {0, WORDS}),
                                 NULL, 0, &frame));
    TRY(read_luma(self, &frame, luma, sizeof luma));
    for (uint32_t i = 0; i < COUNT_OF(luma); i++)
        assert_int_equal(luma[i], pattern_word(i, 7));
    return GBT_OK;
}

static gbt_status check_frame(life *self, uint32_t index) {
    gbt_video_frame frame = {sizeof frame};
    uint8_t luma[FRAME_SIDE * FRAME_SIDE];
    TRY(gbt_decoder_receive(self->decoder, NULL, 0, &frame));
    assert_int_equal(frame.flags, 0);
    TRY(read_luma(self, &frame, luma, sizeof luma));
    for (uint32_t i = 0; i < sizeof luma; i++)
        assert_int_equal(luma[i], h264_sample(&stream, index, 0, i % FRAME_SIDE, i / FRAME_SIDE));
    return GBT_OK;
}

static gbt_status run_decode(life *self) {
    TRY(create_decoder(self, GBT_CODEC_H264));
    for (uint32_t i = 0; i < stream.frames; i++)
        TRY(gbt_decoder_send(self->decoder, self->packets[i].data, self->packets[i].size, i));
    TRY(gbt_decoder_flush(self->decoder));
    for (uint32_t i = 0; i < stream.frames; i++)
        TRY(check_frame(self, i));
    return GBT_OK;
}

static gbt_status launch_from(const blob *code, life *self) {
    gbt_kernel *kernel;
    uint32_t factor = 1;
    TRY(gbt_module_load(hub, GBT_DESC(gbt_module_desc, .code = code->data, code->size), &self->module));
    TRY(gbt_module_get_kernel(self->module, "step", &kernel));
    TRY(create_buffer(self, 0));
    TRY(fill(self, self->buffer));
    gbt_arg args[] = {GBT_POINTER(self->buffer, GBT_WRITE), GBT_VALUE(factor)};
    for (gbt_api i = GBT_API_CUDA; i <= GBT_API_OPENGL; i++)
        TRY(gbt_launch(self->ports[i], GBT_DESC(gbt_launch_desc, 0, kernel, {1}, {WORDS}, 0, 2, args)));
    return check(self, self->buffer, 3);
}

static gbt_status run_launch(life *self) {
    return launch_from(&kernels_module, self);
}

/* The driver's compiler and its cache are files. */
static gbt_status run_launch_ptx(life *self) {
    return launch_from(&kernels_ptx_module, self);
}

/* No failure may pass for something that the device lacks. */
static gbt_status run_attach(life *self) {
    gbt_api api = self->stage->attaches;
    static gbt_device_info first[GBT_API_SLOTS];
    TRY(make_port(hub, api, &self->ports[api]));
    const gbti_context *context = self->ports[api]->context;
    if (!*first[api].name)
        first[api] = context->device;
    assert_memory_equal(&context->device, &first[api], sizeof *first);
    assert_true(context->private_device || !(context->caps.imports & GBTI_HANDLE_OPAQUE));
    self->routes =
        context->caps.imports << 2 | context->caps.shares_timelines << 1 | context->caps.shares_binaries;
    return GBT_OK;
}

/* vkd3d has its own copy of a buffer. Only the loss of the library's queue there may cost the contents. */
static gbt_status run_detach_with_contents(life *self) {
    gbt_port **d3d12 = &self->ports[GBT_API_D3D12];
    TRY(create_buffer(self, GBT_RESOURCE_ALLOW_COPY));
    TRY(fill(self, self->buffer));
    TRY(pass_round(self, self->buffer));
    forget_log();
    TRY(gbt_port_detach(*d3d12));
    *d3d12 = NULL;
    gbt_status status = check(self, self->buffer, 0);
    bool was_hopeless = times_logged("contents cannot be saved") && times_logged("gpubaton's own' is lost");
    return status == GBT_ERROR_CONTENTS_LOST && was_hopeless ? GBT_OK : status;
}

/* It goes with a port that still holds a buffer. */
static gbt_status run_destroy_a_hub(life *self) {
    gbt_port *port;
    gbt_resource buffer;
    TRY(gbt_hub_create(NULL, &self->own_hub));
    TRY(make_port(self->own_hub, GBT_API_HOST, &port));
    TRY(gbt_buffer_create(self->own_hub,
                          GBT_DESC(gbt_buffer_desc, .size = 4, .later_apis = GBT_API_BIT(GBT_API_VULKAN)),
                          &buffer));
    return gbt_acquire(port, &buffer, 1, GBT_WRITE);
}

#define BIT(api) GBT_API_BIT(GBT_API_##api)
#define USUAL (BIT(HOST) | BIT(CUDA) | BIT(VULKAN) | BIT(OPENGL) | BIT(OPENCL))
const stage create_and_convert = {run_create_and_convert, USUAL},
            create_without_vulkan = {run_create, USUAL & ~BIT(VULKAN), BIT(VULKAN)},
            create_zeros = {run_create_zeros, BIT(HOST) | BIT(CUDA) | BIT(OPENCL), BIT(VULKAN)},
            create_with_d3d12 = {run_create, BIT(HOST) | BIT(CUDA) | BIT(D3D12)},
            adopt_from_vulkan = {run_adopt_from_vulkan, USUAL},
            adopt_from_opengl = {run_adopt_from_opengl, USUAL},
            adopt_from_cuda = {run_adopt_from_cuda, BIT(HOST) | BIT(CUDA) | BIT(VULKAN), .needs_cuda = true},
            use_services = {run_use_services, USUAL}, take_a_picture = {run_take_a_picture, USUAL},
            decode = {run_decode, BIT(HOST) | BIT(CUDA), .needs_cuda = true},
            launch = {run_launch, USUAL, .needs_cuda = true},
            launch_ptx = {run_launch_ptx, USUAL, .needs_cuda = true},
            export_and_import = {run_export_and_import, USUAL},
            detach_with_contents = {run_detach_with_contents, BIT(HOST) | BIT(VULKAN) | BIT(D3D12)},
            destroy_a_hub = {run_destroy_a_hub}, attach_cuda = {run_attach, .needs_cuda = true, GBT_API_CUDA},
            attach_vulkan = {run_attach, .attaches = GBT_API_VULKAN},
            attach_opengl = {run_attach, .attaches = GBT_API_OPENGL},
            attach_opencl = {run_attach, .attaches = GBT_API_OPENCL},
            attach_d3d12 = {run_attach, .attaches = GBT_API_D3D12};

static gbt_hub *lender;
static struct _cl_command_queue *lent_queue;

void life_open_contexts(const stage *tested) {
    gbt_port *port;
    OK(gbt_hub_create(GBT_DESC(gbt_hub_desc, .disabled_apis = tested->disabled), &lender));
    if (tested->apis & BIT(CUDA) && has_cuda())
        OK(make_port(lender, GBT_API_CUDA, &port)); /* which retains the primary context */
    if (tested->apis & BIT(OPENCL)) {
        OK(make_port(lender, GBT_API_OPENCL, &port));
        lent_queue = gbt_opencl_queue(port);
    }
    /* The lender's threads would free its trial imports later, while the test counts objects. */
    gbti_collect_retired(lender, GBTI_COLLECT_ALL);
    gbti_mutex_lock(&lender->collect_lock);
    for (gbti_context *context = lender->contexts; context; context = context->next)
        gbti_context_await_idle(context, 10000000000);
    gbti_mutex_unlock(&lender->collect_lock);
}

void life_close_contexts(void) {
    OK(gbt_hub_destroy(lender));
    lender = NULL;
}

static gbt_status attach(gbt_api api, gbt_port **port) {
    return api == GBT_API_OPENCL
               ? gbt_opencl_attach(hub, GBT_DESC(gbt_opencl_desc, .queue = lent_queue), port)
               : make_port(hub, api, port);
}

void life_prepare(life *self) {
    gbt_port **ports = self->ports;
    for (size_t i = has_cuda() ? 0 : 1; i < API_COUNT; i++)
        if (self->stage->apis & GBT_API_BIT(all_apis[i]) && !ports[all_apis[i]])
            OK(attach(all_apis[i], &ports[all_apis[i]]));
    if (ports[GBT_API_OPENGL])
        gl_load(ports[GBT_API_OPENGL]);
    if (self->stage == &adopt_from_opengl && !self->gl_buffer)
        self->gl_buffer = gl_object_create(NULL, 4 * WORDS);
    if (self->stage == &adopt_from_vulkan && !self->image)
        self->image = vk_object_create(
            ports[GBT_API_VULKAN],
            GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, SIDE, SIDE, GBT_SHAPE_2D, 1, 1, 1), 0,
            IN_A_BLOCK, 0);
#ifdef HAVE_CUDA
    if (self->stage == &adopt_from_cuda && !self->cuda_buffer)
        self->cuda_buffer = cu_object_create(ports[GBT_API_CUDA], 4 * WORDS, IN_DEDICATED_MEMORY);
#endif
    if (self->stage == &decode && !self->packets)
        self->packets = h264_write(&stream);
}

gbt_status life_clean_up(life *self) {
    gbt_resource *resources[] = {&self->buffer, &self->texture, &self->adopted};
    TRY(gbt_hub_destroy(self->own_hub));
    self->own_hub = NULL;
    if (self->ring)
        gbt_ring_cancel_write(self->ring);
    TRY(gbt_ring_destroy(self->ring));
    self->ring = NULL;
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        gbt_holder holder;
        uint32_t count = 0;
        if (!*resources[i])
            continue;
        TRY(gbt_resource_get_holders(hub, *resources[i], &holder, 1, &count));
        if (count)
            TRY(gbt_release(holder.port, resources[i], 1));
        TRY(gbt_resource_destroy(hub, *resources[i]));
        *resources[i] = 0;
    }
    TRY(gbt_decoder_destroy(self->decoder));
    self->decoder = NULL;
    OK(gbt_pool_destroy(self->pool));
    OK(gbt_fence_destroy(self->fence));
    OK(gbt_module_destroy(self->module));
    self->pool = NULL, self->fence = NULL, self->module = NULL;
    for (int round = 0; round < 2; round++) /* the second time, all have finished */
        for (size_t i = 0; i < COUNT_OF(self->ports); i++)
            if (self->ports[i])
                TRY(gbt_port_finish(self->ports[i]));
    gbt_port **attached = &self->ports[self->stage->attaches];
    if (*attached)
        TRY(gbt_port_detach(*attached));
    *attached = NULL;
    return GBT_OK;
}

/* The library labels its buffers and textures, but for its utility queue's staging buffer. */
static void expect_no_opengl_objects(const life *self) {
    PFNGLISBUFFERPROC is_memory =
        (PFNGLISBUFFERPROC)gbt_opengl_get_function(self->ports[GBT_API_OPENGL], "glIsMemoryObjectEXT");
    int unlabelled = 0;
    for (GLuint name = 1; name < 64; name++) {
        assert_false(gl.IsTexture(name) || is_memory(name));
        GLsizei length = 0;
        if (gl.IsBuffer(name))
            gl.GetObjectLabel(GL_BUFFER, name, 0, &length, NULL);
        assert_int_equal(length, 0);
        unlabelled += gl.IsBuffer(name) && name != self->gl_buffer;
    }
    assert_in_range(unlabelled, 0, 1);
}

static void destroy_image(life *self) {
    if (self->image)
        vk_object_destroy(self->image);
    self->image = NULL;
}

void life_drop_port(life *self, gbt_api api) {
    if (api == GBT_API_VULKAN) /* its device goes with it */
        destroy_image(self);
    if (api == GBT_API_OPENGL) /* and so does its context */
        self->gl_buffer = 0;
    OK(gbt_port_detach(self->ports[api]));
    self->ports[api] = NULL;
}

void life_end(life *self) {
    if (self->ports[GBT_API_OPENGL])
        expect_no_opengl_objects(self);
    destroy_image(self);
#ifdef HAVE_CUDA
    if (self->cuda_buffer)
        cu_object_destroy(self->cuda_buffer);
#endif
    if (self->packets)
        h264_free(&stream, self->packets);
    restart_hub(self->stage->disabled);
}
