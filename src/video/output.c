/* The textures of a frame: the caller's, or those of the decoder's pools, one for each of a frame's textures.
 */
#include "video/video.h"

#include <string.h>

#include "core/memory/create.h"
#include "core/state/log.h"
#include "core/state/port.h"
#include "core/state/resource.h"

enum {
    DEFAULT_FRAMES = 8,
    MOST_FRAMES = 1024
};

static gbt_texture_desc texture_desc(const gbti_output *output, const gbt_video_texture *texture) {
    gbt_usage usage = output->desc.usage;
    return (gbt_texture_desc){.struct_size = sizeof(gbt_texture_desc),
                              .format = texture->format,
                              .width = texture->width,
                              .height = texture->height,
                              .usage = usage & ~(gbt_usage)GBT_USAGE_HOST_VISIBLE ? usage | GBT_USAGE_STORAGE
                                                                                  : usage,
                              .flags = output->desc.texture_flags,
                              .label = output->label,
                              .later_apis = output->desc.later_apis};
}

/* A mistake in what the textures are to be shows now, not at the first frame. */
static gbt_status keep_ports(gbt_port *port, const gbt_decoder_desc *desc, gbti_output *output) {
    gbt_texture_desc trial = texture_desc(
        output,
        &(gbt_video_texture){.resource = 0, .format = GBT_FORMAT_RGBA8_UNORM, .width = 1, .height = 1});
    gbti_resource draft;
    trial.ports = desc->ports;
    trial.port_count = desc->port_count;
    GBTI_TRY(gbti_draft_texture(port->hub, &trial, &draft));
    output->desc.port_count = 0;
    gbti_mutex_lock(&port->hub->lock);
    GBTI_EACH_SLOT (slot,
                    desc->port_count ? (draft.listed_ports | GBTI_PORT_BIT(port)) & port->hub->port_slots : 0)
        output->ports[output->desc.port_count++] = port->hub->ports[slot]->serial;
    gbti_mutex_unlock(&port->hub->lock);
    return GBT_OK;
}

gbt_status gbti_output_open(gbt_port *port, const gbt_decoder_desc *desc, gbti_output *output) {
    output->desc = *desc;
    output->desc.label = NULL;
    output->desc.ports = NULL;
    output->desc.extradata = NULL;
    output->desc.assumed = gbti_colour_tidy(desc->assumed);
    output->desc.frame_limit = desc->frame_limit ? desc->frame_limit : DEFAULT_FRAMES;
    gbti_copy_text(output->label, sizeof output->label, desc->label && *desc->label ? desc->label : "video");
    if (desc->output > GBT_OUTPUT_SEPARATE_PLANES)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "output %u is not a GBT_OUTPUT_*", desc->output);
    if (desc->frame_limit > MOST_FRAMES)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "frame_limit is at most %d", MOST_FRAMES);
    GBTI_TRY(keep_ports(port, desc, output));
    for (size_t i = 0; i < GBT_MAX_VIDEO_PLANES; i++)
        GBTI_TRY(
            gbt_pool_create(port->hub, GBT_DESC(gbt_pool_desc, .label = output->label), &output->pools[i]));
    return GBT_OK;
}

void gbti_output_close(gbti_output *output) {
    for (size_t i = 0; i < GBT_MAX_VIDEO_PLANES; i++)
        gbt_pool_destroy(output->pools[i]);
}

static uint32_t list_formats(gbt_video_output output, const gbt_video_format *of, gbt_format *formats) {
    bool is_deep = of->bit_depth > 8;
    formats[0] = formats[1] = formats[2] = is_deep ? GBT_FORMAT_R16_UNORM : GBT_FORMAT_R8_UNORM;
    if (output <= GBT_OUTPUT_RGBA16F) {
        formats[0] = output == GBT_OUTPUT_RGBA8 ? GBT_FORMAT_RGBA8_UNORM : GBT_FORMAT_RGBA16_FLOAT;
        return 1;
    }
    if (of->chroma == GBT_CHROMA_444)
        return 3;
    if (output == GBT_OUTPUT_PLANES && of->chroma == GBT_CHROMA_420) {
        formats[0] = is_deep ? GBT_FORMAT_P010 : GBT_FORMAT_NV12;
        return 1;
    }
    formats[1] = is_deep ? GBT_FORMAT_RG16_UNORM : GBT_FORMAT_RG8_UNORM;
    return 2;
}

void gbti_output_describe(const gbti_output *output, const gbt_picture *picture, gbt_video_frame *frame) {
    gbt_format formats[GBT_MAX_VIDEO_PLANES];
    *frame = (gbt_video_frame){.timestamp = picture->timestamp,
                               .format = picture->format,
                               .colour = gbti_colour_resolve(&picture->format, &output->desc.assumed),
                               .texture_count = list_formats(output->desc.output, &picture->format, formats)};
    for (uint32_t i = 0; i < frame->texture_count; i++) {
        gbti_plane plane = gbti_picture_plane(picture, i);
        frame->textures[i] = (gbt_video_texture){
            .resource = 0, .format = formats[i], .width = plane.width, .height = plane.height};
    }
}

static gbt_status check_target(const gbti_output *output, const gbti_spec *spec, gbt_video_texture *wanted) {
    if (spec->shape != GBT_SHAPE_2D || !(spec->usage & GBT_USAGE_STORAGE))
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "a target must be a 2D texture with GBT_USAGE_STORAGE");
    if (gbti_output_is_rgb(output) ? spec->format->channels != 4 || gbti_format_is_integer(spec->format)
                                   : spec->format->id != wanted->format)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "it is %s, and the frame needs %s",
                         spec->format->name, gbt_format_name(wanted->format));
    if (spec->width < wanted->width || spec->height < wanted->height)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it is %ux%u, and the frame needs %ux%u", spec->width,
                         spec->height, wanted->width, wanted->height);
    wanted->format = spec->format->id;
    return GBT_OK;
}

static gbt_status use_targets_locked(const gbti_output *output, gbt_port *port, const gbt_resource *targets,
                                     uint32_t count, gbt_video_frame *frame) {
    if (count != frame->texture_count)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the frame needs %u targets, not %u", frame->texture_count,
                         count);
    for (uint32_t i = 0; i < count; i++) {
        gbti_resource *resource;
        GBTI_TRY(gbti_resource_find_locked(port->hub, port, targets[i], &resource));
        GBTI_TRY(gbti_blame(check_target(output, &resource->spec, &frame->textures[i]), resource, port));
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (targets[earlier] == targets[i])
                return gbti_blame(GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it is a target twice"), resource, port);
        frame->textures[i].resource = targets[i];
    }
    return GBT_OK;
}

static bool is_exhausted(const gbti_output *output, gbt_hub *hub) {
    bool exhausted = false;
    gbti_mutex_lock(&hub->lock);
    for (size_t i = 0; i < GBT_MAX_VIDEO_PLANES; i++)
        exhausted |= output->pools[i]->stats.taken >= output->desc.frame_limit;
    gbti_mutex_unlock(&hub->lock);
    return exhausted;
}

static gbt_status await_caller(const gbti_output *output, gbt_hub *hub) {
    uint64_t timeout_ns = output->desc.timeout_ms * (uint64_t)1000000;
    for (uint64_t start = gbti_now_ns(); is_exhausted(output, hub); gbti_back_off(start))
        if (gbti_now_ns() - start >= timeout_ns)
            return GBTI_FAIL(timeout_ns ? GBT_ERROR_TIMEOUT : GBT_ERROR_BUSY,
                             "all %u frames of its pool are held; destroy one, or raise frame_limit",
                             output->desc.frame_limit);
    return GBT_OK;
}

/* The limit also holds frames that were returned and are still being read, so a producer that runs ahead of
 * the GPU waits here. */
static gbt_status take_when_free(gbt_pool *pool, gbt_port *port, const gbt_texture_desc *desc,
                                 gbt_resource *texture) {
    gbt_status status = gbt_pool_take_texture(pool, desc, texture);
    if (status != GBT_ERROR_BUSY)
        return status;
    gbti_count_host_wait(pool->hub);
    for (uint64_t start = gbti_now_ns(); status == GBT_ERROR_BUSY;) {
        if (gbti_now_ns() - start >= port->timeout_ns)
            return gbti_error_restate(GBT_ERROR_TIMEOUT);
        gbti_back_off(start);
        status = gbt_pool_take_texture(pool, desc, texture);
    }
    return status;
}

static gbt_status take(gbti_output *output, gbt_port *port, uint32_t index, gbt_video_texture *texture) {
    gbt_pool *pool = output->pools[index];
    gbt_port *ports[GBT_MAX_PORTS];
    gbt_texture_desc desc = texture_desc(output, texture);
    gbti_spec spec;
    GBTI_TRY(gbti_spec_from_texture(&desc, &spec));
    gbti_mutex_lock(&pool->hub->lock);
    pool->byte_limit = pool->stats.taken_bytes + (output->desc.frame_limit - pool->stats.taken) * spec.size;
    for (uint32_t i = 0; i < output->desc.port_count; i++) {
        ports[desc.port_count] = gbti_port_by_serial_locked(pool->hub, output->ports[i]);
        desc.port_count += ports[desc.port_count] != NULL;
    }
    gbti_mutex_unlock(&pool->hub->lock);
    desc.ports = desc.port_count ? ports : NULL;
    return take_when_free(pool, port, &desc, &texture->resource);
}

static gbt_status use_pools(gbti_output *output, gbt_port *port, gbt_video_frame *frame) {
    GBTI_TRY(await_caller(output, port->hub));
    if (memcmp(output->last, frame->textures, sizeof output->last) != 0)
        for (size_t i = 0; i < GBT_MAX_VIDEO_PLANES; i++)
            GBTI_TRY(gbt_pool_trim(output->pools[i], 0));
    memcpy(output->last, frame->textures, sizeof output->last);
    gbt_status status = GBT_OK;
    for (uint32_t i = 0; status == GBT_OK && i < frame->texture_count; i++)
        status = take(output, port, i, &frame->textures[i]);
    if (status != GBT_OK)
        gbti_output_take_back(port->hub, frame);
    return status;
}

gbt_status gbti_output_provide(gbti_output *output, gbt_port *port, const gbt_resource *targets,
                               uint32_t target_count, gbt_video_frame *frame) {
    if (gbti_output_is_rgb(output))
        GBTI_TRY(gbti_colour_check_matrix(frame->colour.matrix));
    if (!target_count)
        return use_pools(output, port, frame);
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = use_targets_locked(output, port, targets, target_count, frame);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

void gbti_output_take_back(gbt_hub *hub, const gbt_video_frame *frame) {
    gbti_saved_error before;
    gbti_error_save(&before);
    for (uint32_t i = 0; i < frame->texture_count; i++)
        if (frame->textures[i].resource)
            gbt_resource_destroy(hub, frame->textures[i].resource);
    gbti_error_restore(&before);
}
