/* Runs a conversion: as a CUDA kernel where the port can, else by its own shaders, else on its kernel stream.
 */
#include "convert/borrow.h"
#include "convert/frames.h"
#include "convert/parameters.h"
#include "convert/plan.h"
#include "core/access/accessor.h"
#include "core/job/job.h"
#include "core/job/kernel_stream.h"
#include "core/state/adoption.h"
#include "core/state/fork.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "kernel/module.h"

/* The build leaves these empty if it has no nvcc. The kernels are a fatbin, and PTX that
 * older drivers and cards load. */
extern const gbti_bytes gbti_convert_kernels[2];

typedef struct convert {
    gbti_job job;
    gbt_port *port, *kernel_stream;
    gbt_convert_desc desc;
    bool to_texture;
    bool is_frame;
    const gbti_chroma *chroma;
    gbti_coding coding;
    uint64_t chroma_size, widened_size;
    gbti_conversion plan;
    bool fills_texture, fills_buffer;
    const char *reason; /* why the port's own queue does not run the kernel */
    void *function;     /* NULL for shaders */
} convert;

static uint64_t picture_size(const gbti_conversion *plan) {
    const gbti_conversion_params *params = &plan->params;
    return (uint64_t)plan->count * params->picture_width * params->picture_height * params->picture_channels *
           params->picture_bits / 8;
}

static gbt_arg_kind kind_for(const gbti_view *view) {
    return view->spec->format && !gbti_spec_is_linear(view->spec) ? GBT_ARG_SURFACE : GBT_ARG_POINTER;
}

static void note_reason(convert *made, const gbti_view *view) {
    if (!made->reason && view->context->backend->kernels->operand_reason)
        made->reason = view->context->backend->kernels->operand_reason(view, kind_for(view));
}

static gbt_status survey_texture(gbti_view *view, const gbti_part *part, void *out) {
    convert *made = out;
    bool is_planar = view->replica && view->replica->plane_count > 1;
    const gbti_spec *spec =
        is_planar ? &view->replica->specs[made->desc.matrix ? 0 : part->plane] : view->spec;
    const gbti_conversion_params *params = &made->plan.params;
    GBTI_TRY(gbti_conversion_plan(&made->desc, made->to_texture, spec, &made->coding, &made->plan));
    if (made->chroma)
        made->chroma_size = gbti_conversion_add_chroma(made->chroma, spec, &made->plan);
    made->fills_texture =
        !is_planar && !gbti_shape_is_cube(spec->shape) &&
        (uint64_t)made->plan.count * params->width * params->height * spec->format->texel_size == spec->size;
    note_reason(made, view);
    made->widened_size = view->is_widened ? spec->size : 0;
    return made->to_texture && view->is_widened ? gbti_adoption_expect_two_way_locked(view->adoption)
                                                : GBT_OK;
}

static gbt_status survey_buffer(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    convert *made = out;
    if (made->plan.end > view->spec->size)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the picture of %ux%u ends at byte %llu, and the buffer has %llu",
                         made->plan.params.picture_width, made->plan.params.picture_height,
                         (unsigned long long)made->plan.end, (unsigned long long)view->spec->size);
    made->fills_buffer = picture_size(&made->plan) == view->spec->size;
    note_reason(made, view);
    gbti_operand address = {0}; /* adopted memory may start anywhere */
    if (!made->reason && view->adoption)
        GBTI_TRY(view->context->backend->kernels->operand(view, GBT_ARG_POINTER, &(gbti_part){0}, &address));
    if (address.value % (made->plan.params.picture_bits / 8))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "its address is no multiple of an element's size");
    return GBT_OK;
}

/* The buffer comes first in the job. */
static gbt_status add_resources(convert *made) {
    const gbt_convert_desc *desc = &made->desc;
    gbt_api api = made->port->context->backend->api;
    if (!desc->buffer == !desc->pointer)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "give either a buffer or a pointer");
    gbti_part level = {.plane = desc->plane, .level = desc->level, .layer = GBT_ALL_LAYERS};
    GBTI_TRY(gbti_view_read(made->port, desc->texture,
                            &(gbti_asked){.api = api,
                                          .kind = GBTI_ASK_TEXTURE,
                                          .usage = GBT_USAGE_STORAGE,
                                          .part = &level,
                                          .at_any_time = true},
                            survey_texture, made));
    if (desc->pointer && !made->is_frame)
        GBTI_TRY(gbti_port_expect_mapped(made->port, made->plan.begin, made->plan.end - made->plan.begin));
    if (desc->buffer) {
        GBTI_TRY(gbti_view_read(made->port, desc->buffer,
                                &(gbti_asked){.api = api,
                                              .kind = GBTI_ASK_BUFFER,
                                              .usage = GBT_USAGE_STORAGE,
                                              .part = NULL,
                                              .at_any_time = true},
                                survey_buffer, made));
        GBTI_TRY(gbti_job_add(&made->job, desc->buffer,
                              made->to_texture     ? GBT_READ
                              : made->fills_buffer ? GBT_DISCARD
                                                   : GBT_WRITE,
                              0));
    }
    return gbti_job_add(&made->job, desc->texture,
                        !made->to_texture     ? GBT_READ
                        : made->fills_texture ? GBT_DISCARD
                                              : GBT_WRITE,
                        desc->state);
}

static gbt_status get_module(gbt_hub *hub, gbt_module **module) {
    gbti_mutex_lock(&hub->lock);
    *module = hub->converter;
    gbti_mutex_unlock(&hub->lock);
    if (*module)
        return GBT_OK;
    gbti_mutex_lock(&hub->structure_lock);
    *module = hub->converter;
    gbt_status status =
        *module ? GBT_OK
                : gbti_module_of_library(hub, gbti_convert_kernels[0], gbti_convert_kernels[1], module);
    gbti_mutex_lock(&hub->lock);
    hub->converter = *module;
    gbti_mutex_unlock(&hub->lock);
    gbti_mutex_unlock(&hub->structure_lock);
    return status;
}

static bool has_a_thread_for_each_pixel(const convert *made) {
    return made->coding.video || made->plan.params.steps & GBTI_STEPS_OF_RESIZING ||
           made->desc.element > GBT_ELEMENT_F32;
}

static gbt_status find_function(convert *made, const gbt_port *executor) {
    static const char *const names[3][3] = {{"from_texture_8", "from_texture_16", "from_texture_32"},
                                            {"to_texture_8", "to_texture_16", "to_texture_32"},
                                            {"from_video_8", "from_video_16"}};
    gbt_module *module;
    gbt_kernel *kernel;
    if (!gbti_convert_kernels->size)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "this gpubaton was built without nvcc");
    GBTI_TRY(get_module(executor->hub, &module));
    GBTI_TRY(gbti_module_find(
        module,
        made->coding.video ? "ycbcr_pixel"
        : has_a_thread_for_each_pixel(made)
            ? "any_pixel"
            : names[made->chroma ? 2 : made->to_texture][made->plan.params.picture_bits / 16],
        &kernel));
    return gbti_kernel_function(kernel, executor, &made->function);
}

static void take_views(convert *made) {
    made->plan.touches[0] = made->job.touches[0];
    made->plan.touches[1] = made->job.touches[1];
}

static gbt_status choose_shaders(convert *made) {
    gbt_port *port = made->port;
    made->function = NULL;
    if (made->coding.video)
        made->plan.variant = GBTI_VARIANT_YCBCR;
    else if (made->plan.params.steps & (GBTI_STEP_BILINEAR | GBTI_STEP_ANTIALIASED))
        made->plan.variant = GBTI_VARIANT_RESIZED;
    else if (made->is_frame && made->to_texture && !made->chroma)
        made->plan.variant = GBTI_VARIANT_PLANE;
    else if (made->chroma && made->plan.params.texel_number == GBTI_UNORM &&
             made->plan.params.texel_bits == 8)
        made->plan.variant = GBTI_VARIANT_RGBA8;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_job_find_views_locked(port, &made->job);
    take_views(made);
    if (status == GBT_OK)
        status = port->context->backend->conversion->check(port, &made->plan);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

static gbt_status choose_stream(convert *made) {
    GBTI_TRY(gbti_kernel_stream_get(made->port, &made->kernel_stream));
    return find_function(made, made->kernel_stream);
}

static gbt_status choose_route(convert *made) {
    const gbti_backend *backend = made->port->context->backend;
    if (!made->reason) {
        gbt_status status = find_function(made, made->port);
        if (status != GBT_ERROR_UNSUPPORTED || !backend->conversion ||
            made->desc.flags & GBT_CONVERT_INLINE_ONLY)
            return status;
    }
    if (made->desc.flags & GBT_CONVERT_INLINE_ONLY)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "it has to run inline, and cannot: %s", made->reason);
    if (!backend->conversion) {
        gbt_status status = choose_stream(made);
        if (status != GBT_OK)
            gbti_error_append("; this port converts by CUDA, and a Vulkan or OpenGL port needs none");
        return status;
    }
    gbt_status status = choose_shaders(made);
    if (status != GBT_ERROR_UNSUPPORTED || backend->kernels)
        return status;
    gbti_saved_error of_shaders;
    gbti_error_save(&of_shaders);
    if (choose_stream(made) == GBT_OK)
        return GBT_OK;
    gbti_error_restore(&of_shaders);
    return status;
}

static uint32_t packing_of(const gbti_convert_parameters *parameters) {
    int64_t element = parameters->params.picture_bits / 8, vector = GBTI_PIXELS_EACH * element;
    int64_t channels = parameters->params.picture_channels;
    if (parameters->picture % (uint64_t)vector || parameters->row_stride % vector ||
        parameters->picture_stride % vector)
        return GBTI_SCATTERED;
    if (parameters->pixel_stride == element && (channels == 1 || parameters->channel_stride % vector == 0))
        return GBTI_PLANAR;
    return channels > 2 && parameters->channel_stride == element &&
                   parameters->pixel_stride == channels * element
               ? GBTI_INTERLEAVED
               : GBTI_SCATTERED;
}

static gbt_status pack_locked(const convert *made, const gbti_kernel_ops *ops, gbti_convert_parameters *out) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_HUB);
    const gbti_conversion *plan = &made->plan;
    gbti_view *texture = gbti_job_view(&made->job, made->desc.texture, plan->part.plane);
    gbti_operand buffer = {0}, texels;
    if (made->desc.buffer)
        GBTI_TRY(ops->operand(made->job.touches[0].view, GBT_ARG_POINTER, &(gbti_part){0}, &buffer));
    GBTI_TRY(ops->operand(texture, kind_for(texture), &plan->part, &texels));
    if (plan->count > 1 && !plan->params.columns && texels.shape == GBT_SHAPE_2D)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "CUDA has this cube only as separate faces; convert them one by one");
    *out = (gbti_convert_parameters){
        .picture = buffer.value + plan->start,
        .pixel_stride = plan->pixel_stride,
        .row_stride = plan->row_stride,
        .channel_stride = plan->channel_stride,
        .picture_stride = plan->picture_stride,
        .texels = texels.value,
        .row_pitch = kind_for(texture) == GBT_ARG_POINTER ? texture->allocation->row_pitch : 0,
        .shape = texels.shape,
        .params = plan->params,
        .chroma = buffer.value + plan->chroma.start,
        .chroma_row_stride = plan->chroma.row_stride,
        .chroma_channel_stride = plan->chroma.channel_stride};
    const gbti_conversion_params *params = &out->params;
    out->params.layer = texels.layer;
    out->packing = packing_of(out);
    out->is_wide = params->texel_number == GBTI_UNORM && params->texel_bits == 8 &&
                   params->texel_channels == 4 && params->x % GBTI_PIXELS_EACH == 0 &&
                   (params->columns < 2 || params->width % GBTI_PIXELS_EACH == 0) &&
                   (!out->row_pitch || (out->texels | out->row_pitch) % 16 == 0);
    if (!(params->video & GBTI_VIDEO_FROM_PLANES))
        return GBT_OK;
    gbti_view *chroma = gbti_job_view(&made->job, made->desc.texture, 1);
    GBTI_TRY(ops->operand(chroma, kind_for(chroma), &(gbti_part){.plane = 1}, &texels));
    out->chroma = texels.value;
    out->chroma_row_stride = kind_for(chroma) == GBT_ARG_POINTER ? (int64_t)chroma->allocation->row_pitch : 0;
    return GBT_OK;
}

static gbt_status enqueue(gbti_job *job, gbt_port *executor, const void **work) {
    convert *made = (convert *)job;
    const gbti_kernel_ops *ops = executor->context->backend->kernels;
    if (!made->function) {
        take_views(made);
        /* Only in the caller's own hold for writing can the object be newer than its twin. */
        made->plan.must_widen =
            made->widened_size && job->own[1].access != GBT_READ &&
            !(job->borrowed_count && job->borrowed_handles[job->borrowed_count - 1] == made->desc.texture);
        made->widened_size *= (uint64_t)made->plan.must_widen + made->to_texture;
        return executor->context->backend->conversion->convert(executor, &made->plan, work);
    }
    gbti_convert_parameters parameters;
    gbti_mutex_lock(&executor->hub->lock);
    gbt_status status = pack_locked(made, ops, &parameters);
    gbti_mutex_unlock(&executor->hub->lock);
    GBTI_TRY(status);
    const gbti_conversion_params *params = &parameters.params;
    uint32_t across = GBTI_THREADS_ACROSS * (has_a_thread_for_each_pixel(made) ? 1 : GBTI_PIXELS_EACH),
             down = GBTI_THREADS_DOWN;
    uint32_t width = made->to_texture ? params->width : params->picture_width,
             height = made->to_texture ? params->height : params->picture_height;
    gbti_launch launch = {
        .function = made->function,
        .grid = {(width + across - 1) / across, (height + down - 1) / down, made->plan.count},
        .block = {GBTI_THREADS_ACROSS, GBTI_THREADS_DOWN, 1},
        .parameters = &parameters,
        .parameter_size = sizeof parameters,
        .touches = job->touches,
        .touch_count = job->count,
        .traced = made->is_frame ? "launches a frame's kernel" : NULL};
    return ops->launch(executor, &launch, work);
}

static gbt_status prepare(convert *made) {
    gbt_port *port = made->port;
    const gbti_context *context = port->context;
    GBTI_TRY(gbti_port_check(port));
    if (context->caps.is_host)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the host has no queue; convert on a device's port");
    made->reason = !context->backend->kernels ? "this API cannot run CUDA kernels"
                   : context->backend->conversion && made->desc.flags & GBT_CONVERT_NO_INLINE
                       ? "GBT_CONVERT_NO_INLINE is set"
                       : context->caps.kernel_reason;
    GBTI_TRY(gbti_job_begin(&made->job, port, 2));
    GBTI_TRY(add_resources(made));
    return choose_route(made);
}

static gbt_status run(convert *made) {
    gbt_port *port = made->port;
    GBTI_TRY(prepare(made));
    GBTI_TRY(gbti_job_run(port, made->kernel_stream, &made->job));
    gbti_mutex_lock(&port->hub->lock);
    port->hub->counters.bytes_copied +=
        picture_size(&made->plan) + made->chroma_size + (made->function ? 0 : made->widened_size);
    gbti_mutex_unlock(&port->hub->lock);
    return GBT_OK;
}

static gbt_status run_for_plane(convert made, uint32_t plane, const gbti_spec *whole,
                                gbt_status (*action)(convert *)) {
    made.desc.plane = plane;
    GBTI_TRY(gbti_coding_of_texture(&made.desc, made.to_texture, whole, &made.coding));
    return action(&made);
}

static gbt_status run_with_matrix(const convert *made) {
    const gbt_convert_desc *desc = &made->desc;
    gbti_spec whole;
    if (desc->plane)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a matrix converts both planes, so `plane` must be 0");
    GBTI_TRY(gbti_resource_get_spec(made->port, desc->texture, &whole));
    if (whole.kind != GBT_KIND_TEXTURE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`texture` is a buffer");
    if (!made->to_texture)
        return run_for_plane(*made, 0, &whole, run);
    GBTI_TRY(run_for_plane(*made, 0, &whole, prepare)); /* A refusal then changes nothing. */
    gbti_borrowed borrowed;
    GBTI_TRY(
        gbti_borrow(made->port,
                    (gbt_use[]){{.resource = desc->buffer, .access = GBT_READ},
                                {.resource = desc->texture, .access = GBT_WRITE, .entry_state = desc->state}},
                    2, &borrowed));
    gbt_status status = run_for_plane(*made, 0, &whole, run);
    return gbti_borrowed_return(made->port, &borrowed,
                                status == GBT_OK ? run_for_plane(*made, 1, &whole, run) : status);
}

static gbt_status convert_on(gbt_port *port, const gbt_convert_desc *desc, bool to_texture) {
    convert made = {.job.enqueue = enqueue, .port = port, .to_texture = to_texture};
    GBTI_TRY(gbti_desc_read_grown(&made.desc, sizeof made.desc, offsetof(gbt_convert_desc, count), desc,
                                  "gbt_convert_desc"));
    gbt_status status = made.desc.matrix ? run_with_matrix(&made) : run(&made);
    if (status != GBT_OK)
        gbti_error_prefix("converting: ");
    return status;
}

gbt_status gbti_convert_frame(gbt_port *port, const gbt_convert_desc *desc, const gbti_chroma *chroma) {
    return run(&(convert){.job.enqueue = enqueue,
                          .port = port,
                          .desc = *desc,
                          .to_texture = true,
                          .is_frame = true,
                          .chroma = chroma});
}

gbt_status gbti_convert_to_plane(gbt_port *port, const gbt_convert_desc *desc, gbti_coding coding) {
    return run(
        &(convert){.job.enqueue = enqueue, .port = port, .desc = *desc, .is_frame = true, .coding = coding});
}

gbt_status gbt_convert_to_texture(gbt_port *port, const gbt_convert_desc *desc) {
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE(desc);
    return convert_on(port, desc, true);
}

gbt_status gbt_convert_from_texture(gbt_port *port, const gbt_convert_desc *desc) {
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE(desc);
    return convert_on(port, desc, false);
}
