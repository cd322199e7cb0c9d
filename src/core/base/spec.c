/* This file checks a descriptor and fills in its defaults. */
#include <string.h>

#include "core/base/registry.h"

enum {
    BUFFER_USES =
        GBT_USAGE_VERTEX | GBT_USAGE_INDEX | GBT_USAGE_INDIRECT | GBT_USAGE_UNIFORM | GBT_USAGE_STORAGE,
    TEXTURE_USES = GBT_USAGE_STORAGE | GBT_USAGE_SAMPLED | GBT_USAGE_RENDER_TARGET,
    LARGEST_SIDE = 1 << 20, /* These limits exceed any device's, and keep sizes from overflowing. */
    MOST_SLICES = 1 << 16
};

static gbt_status check_common(gbti_spec *spec, gbt_usage suitable, const char *kind) {
    GBTI_TRY(gbti_check_flags(spec->usage, BUFFER_USES | TEXTURE_USES | GBT_USAGE_HOST_VISIBLE, "usage"));
    GBTI_TRY(gbti_check_flags(spec->flags, GBT_RESOURCE_ALLOW_COPY | (spec->format ? GBT_RESOURCE_LINEAR : 0),
                              "flags"));
    gbt_usage unsuitable = spec->usage & ~(suitable | GBT_USAGE_HOST_VISIBLE);
    if (unsuitable)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "usage 0x%x is not for a %s", unsuitable, kind);
    spec->usage_is_default = !(spec->usage & suitable);
    if (spec->usage_is_default)
        spec->usage |= suitable;

    uint32_t apis = 0;
    for (gbt_api api = 0; api < GBT_API_SLOTS; api++) {
        const gbti_backend *backend = gbti_backend_for(api);
        apis |= backend && api != GBT_API_NONE ? GBT_API_BIT(api) : 0;
        if (spec->native_usage[api] && !(backend && backend->caps.has_native_usage))
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "native_usage[%u] must be 0: %s has no such flags", api,
                             gbt_api_name(api));
    }
    return gbti_check_flags(spec->later_apis, apis, "later_apis (use GBT_API_BIT)");
}

gbt_status gbti_spec_from_buffer(const gbt_buffer_desc *desc, gbti_spec *spec) {
    if (!desc->size)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "size is 0");
    if (desc->size > GBTI_LARGEST_SIZE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "size %llu is past the limit of 2^48 bytes",
                         (unsigned long long)desc->size);
    if (desc->stride && desc->size % desc->stride)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "stride %u does not divide size %llu", desc->stride,
                         (unsigned long long)desc->size);
    *spec = (gbti_spec){.kind = GBT_KIND_BUFFER,
                        .size = desc->size,
                        .padded_size = (desc->size + 3) & ~(uint64_t)3,
                        .stride = desc->stride,
                        .usage = desc->usage,
                        .flags = desc->flags,
                        .later_apis = desc->later_apis};
    memcpy(spec->native_usage, desc->native_usage, sizeof spec->native_usage);
    return check_common(spec, BUFFER_USES, "buffer");
}

static uint32_t halved(uint32_t side, uint32_t times) {
    return side >> times ? side >> times : 1;
}

gbti_box gbti_spec_level(const gbti_spec *spec, uint32_t level) {
    return (gbti_box){.level = level,
                      .width = halved(spec->width, level),
                      .height = halved(spec->height, level),
                      .depth = halved(spec->depth, level) * spec->layers};
}

uint64_t gbti_spec_level_offset(const gbti_spec *spec, uint32_t level) {
    uint64_t offset = 0;
    while (level--) {
        gbti_box box = gbti_spec_level(spec, level);
        offset += gbti_box_size(spec, &box);
    }
    return offset;
}

uint32_t gbti_spec_plane_count(const gbti_spec *spec) {
    return spec->format && spec->format->planes[0] ? GBTI_MAX_PLANES : 1;
}

gbti_spec gbti_spec_plane(const gbti_spec *spec, uint32_t plane) {
    gbti_spec part = *spec;
    if (gbti_spec_plane_count(spec) == 1)
        return part;
    part.format = gbti_format_find(spec->format->planes[plane]);
    part.width = plane ? (spec->width + 1) / 2 : spec->width;
    part.height = plane ? (spec->height + 1) / 2 : spec->height;
    part.size = part.padded_size = gbti_spec_level_offset(&part, part.levels);
    return part;
}

static gbt_status check_extent(const gbti_spec *spec) {
    const char *shape = gbt_shape_name(spec->shape);
    if (spec->shape > GBT_SHAPE_CUBE_ARRAY)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "shape %u is not a gbt_shape", spec->shape);
    if (!spec->width || !spec->height || spec->width > LARGEST_SIDE || spec->height > LARGEST_SIDE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the size is %ux%u; each side must be from 1 to %d",
                         spec->width, spec->height, LARGEST_SIDE);
    if (spec->depth > MOST_SLICES || spec->layers > MOST_SLICES)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "depth and layers are %u and %u; each can be at most %d",
                         spec->depth, spec->layers, MOST_SLICES);
    if (spec->height > 1 && gbti_shape_is_1d(spec->shape))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the height is %u, and a %s texture has one row",
                         spec->height, shape);
    if (spec->depth > 1 && spec->shape != GBT_SHAPE_3D)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the depth is %u, and the shape is %s; a volume is GBT_SHAPE_3D", spec->depth,
                         shape);
    if (gbti_shape_is_cube(spec->shape) && (spec->width != spec->height || spec->layers % 6 ||
                                            (spec->shape == GBT_SHAPE_CUBE && spec->layers != 6)))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "a %s has square faces and six layers for each cube, not %ux%u with %u", shape,
                         spec->width, spec->height, spec->layers);
    if (spec->layers > 1 && !gbti_shape_is_array(spec->shape) && spec->shape != GBT_SHAPE_CUBE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it has %u layers, and the shape is %s; give an array's",
                         spec->layers, shape);
    return GBT_OK;
}

uint32_t gbti_spec_most_levels(const gbti_spec *spec) {
    uint32_t most = 0;
    while ((spec->width | spec->height | spec->depth) >> most)
        most++;
    return most;
}

static gbt_status resolve_levels(gbti_spec *spec) {
    uint32_t most = gbti_spec_most_levels(spec);
    if (spec->levels == GBT_ALL_LEVELS)
        spec->levels = most;
    if (spec->levels > most)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%ux%ux%u texels have at most %u levels, not %u",
                         spec->width, spec->height, spec->depth, most, spec->levels);
    return GBT_OK;
}

static gbt_status check_layout(const gbti_spec *spec) {
    bool flat = spec->shape == GBT_SHAPE_2D && spec->levels == 1, planar = gbti_spec_plane_count(spec) > 1;
    if (planar && !flat)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "%s is for 2D textures of one level",
                         spec->format->name);
    if (gbti_spec_is_linear(spec) && (!flat || gbti_spec_is_depth(spec)))
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "a linear texture is 2D, has one level, and is not for depth");
    if (gbti_spec_is_depth(spec) && spec->shape == GBT_SHAPE_3D)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "%s cannot be 3D; use r32-float", spec->format->name);
    if (spec->usage & GBT_USAGE_HOST_VISIBLE && (!gbti_spec_is_linear(spec) || planar))
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "a texture is host-visible only with GBT_RESOURCE_LINEAR and one plane; otherwise use "
            "gbt_host_read_texture and gbt_host_write_texture");
    return GBT_OK;
}

static uint32_t or_else(uint32_t value, uint32_t fallback) {
    return value ? value : fallback;
}

gbt_status gbti_spec_from_texture(const gbt_texture_desc *desc, gbti_spec *spec) {
    const gbti_format *format;
    GBTI_TRY(gbti_format_get(desc->format, &format));
    GBTI_TRY(gbti_check_flags(desc->reserved, 0, "gbt_texture_desc.reserved"));
    if (desc->samples > 1)
        return GBTI_FAIL(
            GBT_ERROR_INCOMPATIBLE_FORMAT,
            "it has %u samples, and no route can share a multisampled texture; resolve yours into a "
            "shared one that has one",
            desc->samples);
    *spec = (gbti_spec){.kind = GBT_KIND_TEXTURE,
                        .format = format,
                        .shape = or_else(desc->shape, GBT_SHAPE_2D),
                        .width = desc->width,
                        .height = or_else(desc->height, gbti_shape_is_1d(desc->shape)),
                        .depth = or_else(desc->depth, 1),
                        .layers = or_else(desc->layers, gbti_shape_is_cube(desc->shape) ? 6 : 1),
                        .levels = or_else(desc->levels, 1),
                        .usage = desc->usage,
                        .flags = desc->flags,
                        .later_apis = desc->later_apis};
    memcpy(spec->native_usage, desc->native_usage, sizeof spec->native_usage);
    GBTI_TRY(check_extent(spec));
    GBTI_TRY(resolve_levels(spec));
    GBTI_TRY(check_layout(spec));
    uint64_t size = 0;
    for (uint32_t plane = 0; plane < gbti_spec_plane_count(spec); plane++) {
        gbti_spec part = gbti_spec_plane(spec, plane);
        size += gbti_spec_level_offset(&part, part.levels);
    }
    spec->size = spec->padded_size = size;
    return check_common(spec, TEXTURE_USES, "texture");
}

bool gbti_spec_same_contents(const gbti_spec *a, const gbti_spec *b) {
    return a->kind == b->kind && a->size == b->size && a->format == b->format && a->shape == b->shape &&
           a->width == b->width && a->height == b->height && a->depth == b->depth && a->layers == b->layers &&
           a->levels == b->levels;
}

bool gbti_spec_equal(const gbti_spec *a, const gbti_spec *b) {
    return gbti_spec_same_contents(a, b) && a->stride == b->stride && a->usage == b->usage &&
           a->usage_is_default == b->usage_is_default && a->flags == b->flags &&
           a->later_apis == b->later_apis &&
           memcmp(a->native_usage, b->native_usage, sizeof a->native_usage) == 0;
}
